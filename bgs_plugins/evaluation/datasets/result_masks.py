"""Finding the masks that another program wrote for each sequence."""

from pathlib import Path

from ...contract.migrations import earlier_mask_folders
from .files import DatasetError, entries, holds_images, is_image, numbered
from .sequence import Sequence


def find_results(root: Path, sequences: list[Sequence]) -> list[dict[int, Path]]:
    """For each sequence, the masks below `root` of its scored frames, by frame number."""
    owners: dict[Path, Sequence] = {}
    for sequence in sequences:
        places = _places(root, sequence) + [root] * (len(sequences) == 1)
        if (folder := next(filter(holds_images, places), None)) is None:
            raise DatasetError(f"found no masks for {sequence.name} in {places[0]}")
        if (other := owners.setdefault(folder, sequence)) is not sequence:
            raise DatasetError(f"{folder} could hold the masks of {other.name} or {sequence.name}")
    return [_scored_masks(folder, sequence) for folder, sequence in owners.items()]


def _places(root: Path, sequence: Sequence) -> list[Path]:
    names = [Path(sequence.category, sequence.folder_name), Path(sequence.name)]
    if sequence.is_video:
        names += earlier_mask_folders(next(iter(sequence.frame_files.values())))
    return [parent / name for name in names for parent in (root, root / "results")]


def _scored_masks(folder: Path, sequence: Sequence) -> dict[int, Path]:
    files = numbered(list(filter(is_image, entries(folder))), folder)
    scored = sequence.ground_truth_files
    if 0 in files and 0 not in sequence.frame_files:
        raise DatasetError(f"{files[0]} is numbered from 0, but {sequence.name}'s frames are not")
    if 0 in sequence.frame_files and (last := max(files)) == max(sequence.frame_files) + 1:
        raise DatasetError(f"{files[last]} has no frame: {sequence.name}'s are numbered from 0")
    if missing := [number for number in scored if number not in files]:
        raise DatasetError(
            f"{folder} has no mask for frame {missing[0]}; "
            f"it lacks {len(missing)} of the {len(scored)} that are scored"
        )
    return {number: files[number] for number in scored}

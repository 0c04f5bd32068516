"""Finding labelled sequences, naming them, and pairing their frames and masks by number."""

import os
from collections import Counter
from dataclasses import replace
from pathlib import Path

from .boxes import read_boxes
from .files import DatasetError, count_frames, entries, is_video, numbered
from .layouts import FRAME_FOLDER, Location, box_file, frames_in, locate, masks_in
from .limits import find_region, within_period
from .sequence import Sequence


def find_sequences(
    dataset: str | os.PathLike[str],
    truth: str | os.PathLike[str] | None = None,
    first_frame: int | None = None,
) -> list[Sequence]:
    """The sequences of a dataset, a category, one sequence, or a video or folder of frames.

    `truth` is the mask folder or the file of boxes, where it is not found by its name.
    `first_frame` is the number that the labels give to a video's first frame.
    """
    root = _existing(dataset)
    if not (locations := locate(root, None if truth is None else _existing(truth))):
        raise DatasetError(
            f"found no labelled sequence in {root}: it needs frames or a video beside a folder "
            "named groundtruth, gt or masks, with masks or gt.txt in it; or give that with --truth"
        )
    return _with_unique_names([_sequence(location, first_frame) for location in locations])


def _existing(path: str | os.PathLike[str]) -> Path:
    # Links stay unresolved: people link sequences into folders that name their category.
    absolute = Path(os.path.abspath(path))  # noqa: PTH100
    if not absolute.exists():
        raise DatasetError(f"{path} does not exist")
    return absolute


def _sequence(location: Location, first_frame: int | None) -> Sequence:
    (source, labels), boxes = location, None
    if file := box_file(labels):
        # MOTChallenge counts from 1, also beside images that are named from 0, as CVAT's are.
        frames = _frames(source, {}, first := 1 if first_frame is None else first_frame)
        boxes = {n - first * (0 in frames): own for n, own in read_boxes(file).items()}
        masks, location = dict.fromkeys(boxes, file), Location(source, file.parent)
    else:
        frames = _frames(source, masks := numbered(masks_in(location), labels), first_frame)
    for number, path in masks.items():
        if number not in frames:
            raise DatasetError(
                f"{path} has no frame {number} to pair with: the frames of {source.name} are "
                f"numbered from {min(frames)} to {max(frames)}; see --first-frame"
            )
    if file and boxes:  # A frame without a row has no object.
        masks = dict.fromkeys(range(min(boxes), max(boxes) + 1), file)
    home = source if source in (location.masks, location.masks.parent) else source.parent
    named = home if _is_named_after_its_folder(location) else source
    name = named.name if named.is_dir() else named.stem
    category = (home.parent if name == home.name else home).name
    folders = filter(Path.is_dir, dict.fromkeys((home, *location)))
    nearby = [path for folder in folders for path in entries(folder)]
    masks = within_period(masks, frames, nearby)
    region = find_region(nearby)
    return Sequence(name, category, name, frames, masks, region, source.is_file(), boxes)


def _is_named_after_its_folder(location: Location) -> bool:
    """True for `fall/input`, and for `fall/video.mp4` if it is the one video beside its masks."""
    source, masks = location
    if source.is_dir() or masks.parent != source.parent:
        return bool(FRAME_FOLDER.fullmatch(source.stem))
    others = [path for path in entries(source.parent) if is_video(path) and path != source]
    return bool(FRAME_FOLDER.fullmatch(source.stem)) or not others


def _frames(source: Path, masks: dict[int, Path], first: int | None) -> dict[int, Path]:
    if source.is_dir():
        return numbered(frames_in(source), source)
    if not (length := count_frames(source)):
        raise DatasetError(f"{source} holds no frames")
    if first is None and 0 not in masks and max(masks) < length:
        raise DatasetError(
            f"{masks[min(masks)]} could count the frames of {source.name} from 0 or from 1; "
            "say which with --first-frame"
        )
    first = int(0 not in masks) if first is None else first
    return dict.fromkeys(range(first, first + length), source)


def _with_unique_names(sequences: list[Sequence]) -> list[Sequence]:
    uses = Counter(sequence.name for sequence in sequences)
    unique: dict[str, Sequence] = {}
    for sequence in sequences:
        name = f"{sequence.category}/{sequence.name}" if uses[sequence.name] > 1 else sequence.name
        if name in unique:
            one, other = (min(s.frame_files.values()).parent for s in (unique[name], sequence))
            raise DatasetError(f"{one} and {other} are both {name}; choose one of them")
        unique[name] = replace(sequence, name=name)
    return list(unique.values())

"""The folder layouts of labelled datasets: which frames belong to which masks."""

import re
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from .files import DatasetError, entries, holds_images, is_image, is_video
from .limits import is_region_file

FRAME_FOLDER = re.compile(r"(input|frame|image|img)s?|img1", re.I)
MASK_FOLDER = re.compile(
    r"(?:(?P<sequence>.*)[-_ ])?(ground[-_ ]?truth|truth|gt|mask|label|annotation)s?", re.I
)
_MASK_AMONG_FRAMES = re.compile(r"(hand[-_ ]?segmented|ground[-_ ]?truth|gt)[-_ ]?\d+", re.I)
_BOX_FILE = re.compile(r"gt(\.txt)+", re.I)  # Windows hides extensions, so people add a second.

_DAVIS_FRAMES = "JPEGImages"
_DAVIS_MASKS = ("Annotations", "Annotations_unsupervised")
_DAVIS_RESOLUTION = "480p"  # The size at which DAVIS is scored. Its downloads can hold a second.
_MAX_DEPTH = 3  # Enough for archive/dataset/category/sequence.


class Location(NamedTuple):
    """Where a sequence is. Both paths are the same folder if its masks lie among its frames."""

    frames: Path
    """A folder or a video."""
    masks: Path
    """A folder of masks or with `gt.txt`, or a file of boxes."""


def locate(root: Path, masks: Path | None) -> list[Location]:
    """Every sequence in `root`, or the one whose mask folder is `masks`."""
    if masks:
        is_source = root.is_file() or frames_in(root)
        return [Location(root if is_source else _frames_for(masks, root), masks)]
    if davis := next((p for p in (root, *root.parents[:2]) if _is_davis_frames(p)), None):
        return list(_davis(davis, root))
    if root.is_dir() and (found := list(_search(root, _MAX_DEPTH))):
        return found
    # A video or a folder of frames was named, and its masks stand beside it.
    if not (root.is_file() or holds_images(root)):
        return []
    folders = [folder for folder in _mask_folders(root.parent) if folder != root]
    own = [folder for folder in folders if _namesake(folder) == root]
    labels = _only(own or [f for f in folders if not _namesake(f)])
    return [Location(root, one) for one in labels]


def frames_in(folder: Path) -> list[Path]:
    """The images of a folder, except for a region of interest and masks."""
    return [path for path in _images_in(folder) if not _MASK_AMONG_FRAMES.fullmatch(path.stem)]


def masks_in(location: Location) -> list[Path]:
    """The ground-truth files of a sequence."""
    images = _images_in(location.masks)
    if location.masks == location.frames:
        return [path for path in images if _MASK_AMONG_FRAMES.fullmatch(path.stem)]
    return images


def _images_in(folder: Path) -> list[Path]:
    return [path for path in entries(folder) if is_image(path) and not is_region_file(path)]


def _search(folder: Path, depth: int) -> Iterator[Location]:
    mask_folders = _mask_folders(folder)
    pairs = [Location(frames, masks) for masks in mask_folders if (frames := _namesake(masks))]
    if pairs and len(pairs) == len(mask_folders):  # LASIESTA: NAME beside NAME-GT.
        _warn_of_unlabelled(folder, pairs)
        yield from pairs
    elif mask_folders:  # CDnet, and most others.
        yield from (Location(_frames_for(masks, folder), masks) for masks in _only(mask_folders))
    elif _is_davis_frames(frames := folder / _DAVIS_FRAMES):
        yield from _davis(frames, frames)
    elif masks_in(Location(folder, folder)) and frames_in(folder):  # Wallflower.
        yield Location(folder, folder)
    elif holds_images(folder / "input"):  # Skipping it would silently change every mean.
        raise DatasetError(f"{folder} has frames, but no masks in a folder named groundtruth")
    elif depth:
        children = (path for path in entries(folder) if not is_image(path) and path.is_dir())
        found = [location for child in children for location in _search(child, depth - 1)]
        if any(folder in location.frames.parents[:2] for location in found):
            _warn_of_unlabelled(folder, found)
        yield from found


def box_file(labels: Path) -> Path | None:
    """The file of boxes that `labels` is, or that it holds in place of masks."""
    if labels.is_file():
        return labels
    files = [] if holds_images(labels) else entries(labels)
    return next((path for path in files if _BOX_FILE.fullmatch(path.name)), None)


def _mask_folders(folder: Path) -> list[Path]:
    folders = (path for path in entries(folder) if MASK_FOLDER.fullmatch(path.name))
    found = [path for path in folders if path.is_dir() and (holds_images(path) or box_file(path))]
    # Beside `groundtruth` or `gt`, a folder such as `masks` is some program's output.
    named = [path for path in found if re.search("truth|gt", path.name, re.I)]
    return list(filter(holds_images, named)) or named or found


def _only(mask_folders: list[Path]) -> list[Path]:
    if len(mask_folders) > 1:
        one, other, *_ = mask_folders
        raise DatasetError(f"{one} and {other.name} could both be the ground truth; use --truth")
    return mask_folders


def _namesake(masks: Path) -> Path | None:
    """The folder of frames or the video that is named NAME, if `masks` is named like NAME-GT."""
    match = MASK_FOLDER.fullmatch(masks.name)
    name = match and match["sequence"]
    for path in entries(masks.parent) if name else ():
        if (path.name == name and holds_images(path)) or (path.stem == name and is_video(path)):
            return path
    return None


def _frames_for(masks: Path, folder: Path) -> Path:
    others = [path for path in entries(folder) if path != masks]
    found = [path for path in others if is_video(path) or holds_images(path)]
    if len(frames_in(folder)) > 1:
        found.append(folder)
    found = [path for path in found if FRAME_FOLDER.fullmatch(path.stem)] or found
    if not found:
        raise DatasetError(f"found no frames or video beside {masks}")
    if len(found) > 1:
        raise DatasetError(
            f"{found[0]} and {found[1].name} could both be the frames of {masks.name}; "
            "name the right one as the dataset"
        )
    return found[0]


def _warn_of_unlabelled(folder: Path, found: list[Location]) -> None:
    """Name the footage that stands beside sequences and has no masks, since means leave it out."""
    used = {place for location in found for path in location for place in (path, *path.parents)}
    for path in entries(folder):
        if path in used or MASK_FOLDER.fullmatch(path.name):
            continue
        contents = [path, *entries(path)] if path.is_dir() else [path]
        if holds_images(path) or holds_images(path / "img1") or any(map(is_video, contents)):
            warnings.warn(f"left out {path}, which has no ground truth", stacklevel=2)


def _is_davis_frames(folder: Path) -> bool:
    return folder.name == _DAVIS_FRAMES and folder.is_dir() and not holds_images(folder)


def _davis(all_frames: Path, chosen: Path) -> Iterator[Location]:
    """The sequences in `chosen`, which is a part of `JPEGImages/RESOLUTION/NAME`."""
    if (chosen / _DAVIS_RESOLUTION).is_dir():
        chosen /= _DAVIS_RESOLUTION
    if not holds_images(chosen):
        for child in filter(Path.is_dir, entries(chosen)):
            yield from _davis(all_frames, child)
        return
    places = [all_frames.with_name(name) / chosen.relative_to(all_frames) for name in _DAVIS_MASKS]
    if (masks := next(filter(holds_images, places), None)) is None:
        raise DatasetError(f"{chosen} has frames, but there are no masks in {places[0]}")
    yield Location(chosen, masks)

"""Searching a folder and its subfolders for footage. What is left out is named in a warning."""

import re
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path

from ..contract.errors import InputError
from .files import IMAGE_SUFFIXES, VIDEO_SUFFIXES, in_natural_order, numbers_in
from .tags import is_ours

_FOOTAGE_SUFFIXES = (*VIDEO_SUFFIXES, *IMAGE_SUFFIXES, ".npy")
# Files that are known to hold no footage, and so need no mention.
_OTHER_SUFFIXES = (
    *(".txt", ".md", ".log", ".csv", ".json", ".xml", ".yaml", ".yml", ".html", ".pdf"),
    *(".db", ".ini", ".idx", ".srt", ".thm", ".xmp", ".m3u8", ".py", ".ipynb", ".npz"),
)
_NAMES_SHOWN = 3


def footage_in(root: Path) -> dict[Path, list[Path]]:
    """The videos, stacks and images in `root` and in each folder below it, in natural order."""
    files = list(_files_below(root, set()))
    footage = [path for path in files if path.suffix.lower() in _FOOTAGE_SUFFIXES]
    unknown = [p for p in files if p.suffix.lower() not in (*_FOOTAGE_SUFFIXES, *_OTHER_SUFFIXES)]
    warn_left_out(unknown, "as the type is unknown; name a file to have it read")
    # A folder that holds nothing but clips or masks was named on purpose.
    if originals := [path for path in footage if not is_ours(path)]:
        warn_left_out(sorted({*footage} - {*originals}), "as the output of an earlier run")
    folders: dict[Path, list[Path]] = {}
    for path in originals or footage:
        folders.setdefault(path.parent, []).append(path)
    if not folders:
        raise InputError(f"the folder {root} holds no images and no videos")
    return folders


def one_sequence(folder: Path, images: list[Path]) -> list[Path]:
    """The images that make up a folder's sequence. A few unnumbered ones are left out."""
    unnumbered = [path for path in images if not numbers_in(path)]
    if 2 * len(unnumbered) < len(images):
        warn_left_out(unnumbered, "as the other images have frame numbers")
        images = [path for path in images if numbers_in(path)]
    # Frames beside their masks have each number twice, under different names.
    seen: dict[tuple[int, ...], Path] = {}
    for path in filter(numbers_in, images):
        other = seen.setdefault(numbers_in(path), path)
        if re.sub(r"\d", "", other.name) != re.sub(r"\d", "", path.name):
            raise InputError(
                f"{folder} holds more than one sequence, such as {other.name} and {path.name}; "
                "name the files of one, with a * pattern"
            )
    return images


def warn_left_out(paths: Sequence[Path], reason: str) -> None:
    """Name the first few of `paths`, if there are any."""
    if paths:
        warnings.warn(f"left out {abbreviated(paths)}, {reason}", stacklevel=3)


def abbreviated(names: Sequence[object]) -> str:
    """`a, b, c and 4 more`."""
    shown, rest = ", ".join(map(str, names[:_NAMES_SHOWN])), len(names) - _NAMES_SHOWN
    return f"{shown} and {rest} more" if rest > 0 else shown


def _files_below(folder: Path, visited: set[Path]) -> Iterator[Path]:
    if folder.resolve() in visited:  # Links can lead in a circle.
        return
    visited.add(folder.resolve())
    try:
        entries = in_natural_order(p for p in folder.iterdir() if not p.name.startswith("."))
    except PermissionError:
        warn_left_out([folder], "as it may not be read")
        return
    # A labelled sequence keeps its frames in input/, beside its region and its ground truth.
    has_input = (folder / "input").is_dir()
    for path in entries:
        if not path.is_dir() and not (has_input and path.stem == "ROI"):
            yield path
    for path in entries:
        if path.is_dir() and path.name != "groundtruth":
            yield from _files_below(path, visited)

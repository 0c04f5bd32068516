"""The two optional files that limit what is scored: the region of interest, and the period."""

import re
import warnings
from pathlib import Path

import numpy as np

from .files import DatasetError, is_image, is_jpeg
from .masks import read_region

# Windows hides extensions, so people save `temporalROI.txt.txt`. Browsers add ` (1)`.
_REGION = re.compile(r"roi( ?\(\d+\))?(\..*)?", re.I)
_PERIOD = re.compile(r"temporal[-_ ]?roi.*", re.I)


def is_region_file(path: Path) -> bool:
    return bool(_REGION.fullmatch(path.name)) and path.is_file()


def find_region(files: list[Path]) -> Path | None:
    """The image among `files` that is black where pixels are not scored."""
    named = list(filter(is_region_file, files))
    jpegs = list(filter(is_jpeg, named))
    found = [path for path in named if is_image(path) and path not in jpegs]
    found = found or list(filter(_is_mask, jpegs))  # CDnet's ROI.jpg is a photo, for illustration.
    if not found and (unread := [path for path in named if path not in jpegs]):
        warnings.warn(f"ignored {unread[0]}: save a region of interest as ROI.png", stacklevel=2)
    for other in found[1:]:
        if not np.array_equal(read_region(found[0]), read_region(other)):
            raise DatasetError(f"{found[0]} and {other.name} mark different regions; remove one")
    return found[0] if found else None


def within_period(
    masks: dict[int, Path], frames: dict[int, Path], files: list[Path]
) -> dict[int, Path]:
    """Those of `masks` that lie in the period of `temporalROI.txt`, if it is among `files`."""
    named = [path for path in files if _PERIOD.fullmatch(path.name) and path.is_file()]
    if not named:
        return masks
    file, *others = [path for path in named if path.name.lower() == "temporalroi.txt"] or named
    first, last = _read_period(file)
    for other in others:
        if _read_period(other) != (first, last):
            raise DatasetError(f"{file} and {other.name} give different periods; remove one")
    if first < min(frames) or last > max(frames):
        raise DatasetError(
            f"{file} gives frames {first} to {last}, but the frames are numbered from "
            f"{min(frames)} to {max(frames)}"
        )
    if scored := {number: path for number, path in masks.items() if first <= number <= last}:
        return scored
    raise DatasetError(f"{file} gives frames {first} to {last}, and none of them has a mask")


def _is_mask(path: Path) -> bool:
    try:
        read_region(path)
    except DatasetError:
        return False
    return True


def _read_period(file: Path) -> tuple[int, int]:
    text = file.read_text("utf-8-sig", errors="replace")
    if not (match := re.fullmatch(r"\s*(\d{1,18})[\s,;]+(\d{1,18})\s*", text)):
        raise DatasetError(
            f"{file} must be UTF-8 text with two numbers: the first and the last frame to score"
        )
    return int(match[1]), int(match[2])

"""File types, and the order and frame numbers that file names imply."""

import re
from collections.abc import Iterable
from decimal import Decimal
from itertools import pairwise
from pathlib import Path

TIFF_SUFFIXES = (".tif", ".tiff")
JPEG_SUFFIXES = (".jpg", ".jpeg")
IMAGE_SUFFIXES = (
    *(".png", *JPEG_SUFFIXES, *TIFF_SUFFIXES, ".bmp", ".webp", ".pgm", ".ppm", ".jp2"),
    *(".heic", ".heif", ".hif"),
)
# Only for finding the videos in a folder. A file that is named may be of any type.
VIDEO_SUFFIXES = (
    *(".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".wmv", ".asf", ".flv", ".f4v", ".ogv"),
    *(".mpg", ".mpeg", ".m2v", ".vob", ".ts", ".mts", ".m2ts", ".3gp", ".3g2", ".mxf", ".dav"),
    *(".h264", ".264", ".h265", ".265", ".hevc", ".mjpeg", ".mjpg", ".y4m", ".dv", ".gif", ".apng"),
)
WRITTEN_VIDEO_SUFFIXES = (".mp4", ".mov", ".mkv")

DEFAULT_FPS = 25.0
"""The rate of frames that have none of their own."""


def in_natural_order(paths: Iterable[Path]) -> list[Path]:
    """Sort by number, ignoring case: frame2 before frame10, and t0.25 before t0.5."""
    stems = {path: str(path.parent / path.stem).casefold() for path in paths}
    # Digits after a dot are a counter if they end in 0, as in v1.10, or if more dots follow.
    has_counters = any(re.search(r"\d\.\d+(0(?!\d)|\.\d)", path.stem) for path in stems)
    number = re.compile(r"(\d+)" if has_counters else r"(\d+(?:\.\d+)?)")

    def key(path: Path) -> tuple[list[Decimal | str], Path]:
        parts = number.split(stems[path])
        return [Decimal(part) if index % 2 else part for index, part in enumerate(parts)], path

    return sorted(stems, key=key)


def numbers_in(path: Path) -> tuple[int, ...]:
    """The numbers in a file's name: (2, 17, 1) for `cam2_0017_v1.png`."""
    return tuple(map(int, re.findall(r"\d+", path.stem)))


def numberings(paths: Iterable[Path]) -> list[list[int]]:
    """Each way to read frame numbers from these names, which are in playing order.

    A frame number is a number in the name that rises from file to file. The last comes first.
    """
    fields = zip(*(reversed(numbers_in(path)) for path in paths), strict=False)
    return [list(one) for one in dict.fromkeys(fields) if all(a < b for a, b in pairwise(one))]

"""Evidence that one video is the next segment of another: their clocks, names and pictures."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime
from itertools import pairwise, starmap
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from ...kernels.arrays import Array
from ..files import numbers_in
from ..frame import Frame

EDGE_FRAMES = 8
"""Frames compared on each side of a join."""

_DATE = re.compile(r"(20\d\d)\D?(\d\d)\D?(\d\d)(?:\D{0,4}(\d\d)\D?(\d\d)(?:\D?(\d\d))?)?")
_CLOCK_TOLERANCE = 2.0  # Dates are in whole seconds, and files end at key frames.
_THUMBNAIL = (160, 90)  # Small enough to average noise away.
_CHANGED_LEVELS = 12  # More than a new key frame changes a thumbnail's pixel.
# A join may change this many times as many pixels as the steps beside it. Its key frame alone can
# double the change. The quieter side counts too, or a vanishing object would pass for a fast one.
_BUSIER_SIDE_RATIO, _QUIETER_SIDE_RATIO = 2.5, 6.0
# Motion that continues changes less across the join than over the frames on either side of it.
# Unrelated pictures of water or traffic do not, although they pass the ratios above.
_MAX_FRACTION_OF_EDGE_CHANGE = 0.6
_CLOCK_OVERLAY_PIXELS = 20  # The digits of a clock in the picture may change at the join alone.


class Date(NamedTuple):
    """A date from a file's name or header."""

    moment: datetime
    tolerance: float
    """Seconds by which it may be off."""


def date_in(text: str) -> Date | None:
    """The first date in `text`, with its time of day if it has one."""
    if match := _DATE.search(text):
        lacks_seconds = match[5] and not match[6]
        with suppress(ValueError):
            moment = datetime.strptime("".join(match.groups("00")), "%Y%m%d%H%M%S")
            return Date(moment, 60 if lacks_seconds else _CLOCK_TOLERANCE)
    return None


def dates_run_on(first: Date | None, second: Date | None, lengths: list[float]) -> bool | None:
    """Whether two videos of these `lengths` adjoin by their dates, or `None` if those cannot tell.

    A date may be that of a video's start or of its end, or just the time when it was converted.
    """
    if not first or not second or not all(lengths):
        return None
    step = (second.moment - first.moment).total_seconds()
    if not -first.tolerance <= step <= max(lengths) + first.tolerance:
        return False
    return (step > 0 and any(abs(step - length) <= first.tolerance for length in lengths)) or None


def are_numbered_in_turn(first: Path, second: Path) -> bool:
    """Whether two paths differ only in a counter that rises by one, as `seg09` and `seg10` do."""
    patterns = {(path.parent, re.sub(r"\d+", "0", path.name)) for path in (first, second)}
    steps = [b - a for a, b in zip(numbers_in(first), numbers_in(second), strict=False) if a != b]
    return len(patterns) == 1 and steps == [1]


def picture_runs_on(before: Iterable[Frame], after: Iterable[Frame]) -> bool | None:
    """Whether motion continues across a join, or `None` if the pictures cannot tell."""
    end, start = (list(map(_thumbnail, frames)) for frames in (before, after))
    if not end or not start:
        return False
    # Two steps on each side, as one of them may repeat a frame.
    steps = [max(starmap(_change, pairwise(side))) for side in (end[-3:], start[:3]) if side[1:]]
    busier, quieter = max(steps, default=0), min(steps, default=0)
    allowed = min(_BUSIER_SIDE_RATIO * busier, _QUIETER_SIDE_RATIO * quieter)
    if (jump := _change(end[-1], start[0])) > allowed + _CLOCK_OVERLAY_PIXELS:
        return False
    edge_change = min(_change(side[0], side[-1]) for side in (end, start))
    return 0 < jump < _MAX_FRACTION_OF_EDGE_CHANGE * edge_change or None


def _change(one: Array, other: Array) -> int:
    """How many pixels differ between two thumbnails."""
    return int(np.count_nonzero(abs(one - other) > _CHANGED_LEVELS))


def _thumbnail(frame: Frame) -> Array:
    small = cv2.resize(frame.image, _THUMBNAIL, interpolation=cv2.INTER_AREA)
    levels = np.atleast_3d(small).mean(axis=2)
    return np.asarray(levels if small.dtype == np.uint8 else levels * 255 / max(levels.max(), 1))

"""For how many seconds each object has been still, from the pictures and masks of any method."""

import math

import cv2
import numpy as np

from ..kernels.arrays import Array, Image, Mask
from .objects import Blob, foreground_of

STOPPED_AFTER = 5.0
"""Seconds for which an object must be still to have stopped, and not just paused."""

_MAX_CELLS = 80_000
_MIN_CHANGE = 16  # Grey levels, after smoothing: over four deviations of a dim camera's noise.
_MEMORY = 1.0  # Seconds. Slower changes of light, and shorter gaps in a mask, are not motion.
_MOVED_FRACTION = 0.1  # A blob has moved when this much of it, or the minimum area, has changed.
_NEW_FRACTION = 0.25  # A stopped blob is another object if this much of it has not stopped before.


class RestTimer:
    """Keeps, for each cell of a grid, when it last changed in brightness or became foreground."""

    def __init__(self, min_area: int) -> None:
        self._min_area, self._time, self._last_blob = min_area, -_MEMORY, -math.inf

    def update(self, time: float, picture: Image, mask: Mask, factor: int, has_blobs: bool) -> None:
        """Take a frame's `picture` and `mask`, which are `factor` times smaller than it."""
        earlier, self._time = self._time, time
        remembered = min(time - _MEMORY, earlier)
        has_forgotten = self._last_blob < remembered
        if has_blobs:
            self._last_blob = time
        elif has_forgotten:
            return
        step = math.ceil(math.sqrt(mask.size / _MAX_CELLS))
        grey, foreground = (
            cv2.resize(plane, None, fx=1 / step, fy=1 / step, interpolation=cv2.INTER_AREA)
            for plane in (cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY), foreground_of(mask))
        )
        grey = cv2.blur(grey, (3, 3)).astype(np.float32)
        if has_forgotten:
            self._side, self._reference = step * factor, grey.copy()
            self._changed_at, self._seen_at = np.full((2, *grey.shape), -math.inf)
            self._has_stopped = np.zeros(grey.shape, bool)
        is_new = self._seen_at < remembered
        changed = is_new | (cv2.absdiff(grey, self._reference) > _MIN_CHANGE)
        cv2.accumulateWeighted(grey, self._reference, min((time - earlier) / _MEMORY, 1))
        np.copyto(self._reference, grey, where=changed)
        self._changed_at[changed], self._has_stopped[is_new] = time, False
        self._seen_at[foreground > 0] = time

    def measure(self, blob: Blob) -> tuple[Array, Array]:
        """Set a blob's `still_for`. Return its box of `_has_stopped`, and the foreground in it."""
        x, y, width, height = (value / self._side for value in blob.box)
        box = np.s_[int(y) : math.ceil(y + height), int(x) : math.ceil(x + width)]
        inside = self._seen_at[box] == self._time
        if len(times := self._changed_at[box][inside]):
            moved = math.ceil(min(_MOVED_FRACTION * len(times), self._min_area / self._side**2))
            blob.still_for = round(self._time - float(np.partition(times, -moved)[-moved]), 6)
        return self._has_stopped[box], inside

    def has_stopped(self, blob: Blob) -> bool:
        """Measure a blob, and return whether it has stopped and has not been reported yet."""
        reported, inside = self.measure(blob)
        if blob.still_for < STOPPED_AFTER or np.mean(~reported[inside]) < _NEW_FRACTION:
            return False
        reported |= inside
        return True

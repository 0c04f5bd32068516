"""From a frame to its mask, and to the objects in that mask."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import cv2
import numpy as np

from ..contract.errors import InputError
from ..contract.masks import checked_mask
from ..fine.stage import CELL
from ..kernels.arrays import Array, Mask, mask_of
from ..media.frame import Frame
from ..subtractor import Subtractor
from .objects import Blob, Blobs, find_blobs, foreground_of

# A person 40 pixels tall covers about 0.02% of a 1080p frame.
_MIN_AREA_FRACTION = 0.00015
_MIN_AREA_PIXELS = 100
_UNTRAINED_FRACTION = 0.9  # OpenCV's methods flag nearly everything until they have a model.
# Up to standard definition, work at full size costs little beside the method's own.
_LARGE_FRAME_PIXELS = 800 * 600
_NEIGHBOURS = np.ones((3, 3), np.uint8)


@dataclass(frozen=True)
class Detection:
    """What was found in one frame."""

    frame: Frame
    mask: Mask
    """(H, W), as the method made it, and 0 outside the watched area. Only 255 is foreground."""
    blobs: Blobs
    """The pieces of foreground of at least the minimum area."""
    scene_state: str = "normal"
    """The method's `getSceneState()`, if it has one."""
    event_blobs: list[Blob] = field(default_factory=list, repr=False)
    """What events are made of: `blobs`, or for a large frame those found at the working size."""
    has_foreground: bool = field(default=False, repr=False)
    """Whether there was any foreground before the minimum area was applied."""


class Detector:
    """A subtractor, limited to the watched area.

    Large frames reach our own methods at the working size, and events are found at that size.
    Unless `needs_full_size`, their detections then have no `blobs`, and a mask of that size.
    """

    def __init__(
        self,
        subtractor: Any,
        size: tuple[int, int],
        watched: Mask | None,
        min_area: int | None,
        needs_full_size: bool = True,
    ) -> None:
        pixels = size[0] * size[1]
        if min_area is None:
            usual = max(round(_MIN_AREA_FRACTION * pixels), _MIN_AREA_PIXELS)
            min_area = min(usual, pixels // 100 + 1)
        if not 1 <= min_area <= pixels:
            raise InputError(f"min area must be from 1 to {pixels} pixels, not {min_area}")
        if watched is not None and (area := cv2.countNonZero(watched)) < min_area:
            raise InputError(
                f"only {area} pixels are watched, so nothing can reach the min area of {min_area}"
            )
        self.min_area = min_area
        self.brightest = 0
        """The highest value in any mask so far."""
        self._subtractor, self._size, self._needs_full_size = subtractor, size, needs_full_size
        self._is_ours, self._is_untrained = isinstance(subtractor, Subtractor), True
        is_large = self._is_ours and pixels > _LARGE_FRAME_PIXELS
        self._factor = subtractor.reduction(size[::-1]) if is_large else 1
        self.watched = watched
        self._watched_cells = None if watched is None else _cells_of(watched, self._factor)

    def prepare(self, frame: Frame) -> tuple[Frame, Sequence[Array]]:
        """The arguments of `detect`. This converts the pixels, and may run on another thread."""
        is_reduced = self._factor > 1 and frame.is_8_bit
        if self._needs_full_size or not is_reduced:
            _ = frame.image
        return frame, (frame.reduced(self._factor), frame.reduced(CELL)) if is_reduced else ()

    def detect(self, frame: Frame, reduced: Sequence[Array] = ()) -> Detection:
        """Apply the subtractor to the next frame, which `prepare` may have `reduced`."""
        if reduced:
            return self._detect_reduced(frame, *reduced)
        mask = self._subtractor.apply(frame.image)
        if not self._is_ours:
            mask = checked_mask(mask, frame.image)
            self.brightest = max(self.brightest, int(mask.max()))
            self._is_untrained &= cv2.countNonZero(mask) > _UNTRAINED_FRACTION * mask.size
        mask = _within(mask, self.watched)
        if self._is_untrained and not self._is_ours:
            return Detection(frame, mask, Blobs())
        blobs = find_blobs(mask, self.min_area)
        return Detection(frame, mask, blobs, self._state(), blobs, _has_foreground(mask, blobs))

    def _detect_reduced(self, frame: Frame, small: Array, half: Array) -> Detection:
        cells, spots, mask = self._subtractor.apply_reduced(
            small, half, lambda: frame.image, self._needs_full_size
        )
        cells = _within(cells, self._watched_cells)
        found = self._enlarged_blobs(cells, self._factor)
        if len(spots):
            found += self._small_objects(spots, cells, half.shape[:2])
        blobs = Blobs()
        if mask is not None:
            blobs = find_blobs(mask := _within(mask, self.watched), self.min_area)
        mask = cells if mask is None else mask
        return Detection(frame, mask, blobs, self._state(), found, _has_foreground(cells, found))

    def _small_objects(self, spots: Array, cells: Mask, shape: tuple[int, ...]) -> list[Blob]:
        """The blobs of the fine stage's `spots` that lie apart from `cells`, which gains them."""
        x, y = np.minimum(spots, np.array(self._size) - 1).T
        is_new = cv2.dilate(cells, _NEIGHBOURS)[y // self._factor, x // self._factor] == 0
        is_new &= self.watched is None or self.watched[y, x] != 0
        x, y = x[is_new], y[is_new]
        cells[y // self._factor, x // self._factor] = 255
        if len(x) * CELL**2 < self.min_area:
            return []
        mask = np.zeros(shape, np.uint8)
        mask[y // CELL, x // CELL] = 255
        return self._enlarged_blobs(mask, CELL)

    def _enlarged_blobs(self, mask: Mask, factor: int) -> list[Blob]:
        """The blobs of a `mask` that is shrunk by `factor`, in the frame's pixels."""
        blobs = []
        for blob in find_blobs(mask, self.min_area / factor**2):
            x, y, width, height = (value * factor for value in blob.box)
            width, height = min(width, self._size[0] - x), min(height, self._size[1] - y)
            blobs.append(Blob(x, y, width, height, min(blob.area * factor**2, width * height)))
        return blobs

    def _state(self) -> str:
        get_state = getattr(self._subtractor, "getSceneState", None)
        return get_state() if get_state else "normal"


def _within(mask: Mask, watched: Mask | None) -> Mask:
    return mask if watched is None else mask & watched


def _has_foreground(mask: Mask, blobs: list[Blob]) -> bool:
    return bool(blobs) or cv2.hasNonZero(foreground_of(mask))


def _cells_of(watched: Mask, factor: int) -> Mask:
    """The cells of `factor` x `factor` pixels that are at least half watched."""
    padded = np.pad(watched, [(0, -side % factor) for side in watched.shape], "edge")
    means = cv2.resize(padded, None, fx=1 / factor, fy=1 / factor, interpolation=cv2.INTER_AREA)
    return mask_of(means >= min(means.max(), 127))  # A thin region keeps its best cells.

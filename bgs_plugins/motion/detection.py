"""From a frame to its mask, and to the objects in that mask."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import cv2
import numpy as np

from ..contract.conversion import Converter
from ..contract.errors import InputError
from ..contract.masks import checked_mask
from ..fine.stage import cell_side
from ..kernels.arrays import Array, Image, Mask, mask_of
from ..media.frame import Frame
from ..media.views import is_same_view, miniature
from ..subtractor import Subtractor
from .objects import Blob, Blobs, find_blobs
from .stillness import RestTimer

# A person 40 pixels tall covers about 0.02% of a 1080p frame.
_MIN_AREA_FRACTION = 0.00015
_MIN_AREA_PIXELS = 100
_UNTRAINED_FRACTION = 0.9  # OpenCV's methods flag nearly everything until they have a model.
# Up to standard definition, work at full size costs little beside the method's own.
_LARGE_FRAME_PIXELS = 800 * 600
_NEIGHBOURS = np.ones((3, 3), np.uint8)

Outcome = Literal["returned", "recoloured", "unknown"]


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
    largest_small: int = field(default=0, repr=False)
    """The area of the largest piece of foreground that is under the minimum area."""
    stopped: list[Blob] = field(default_factory=list, repr=False)
    """Those of `event_blobs` that have just come to count as stopped."""
    outcome: Outcome | None = field(default=None, repr=False)
    """What has become of the view, if a change of scene ends here."""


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
        is_photos: bool = False,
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
        self._side, self.watched = cell_side(size), watched
        self._watched_cells = None if watched is None else _cells_of(watched, self._factor)
        self._is_photos, self._stillness = is_photos, RestTimer(min_area)
        self._converter: Converter | None = None
        self._pictures: list[Image] = []  # The last before a change of scene, and the first of it.

    def prepare(self, frame: Frame) -> tuple[Frame, Sequence[Array]]:
        """The arguments of `detect`. This converts the pixels, and may run on another thread."""
        is_reduced = self._factor > 1 and frame.is_8_bit
        if self._needs_full_size or not is_reduced:
            _ = frame.image
        return frame, (frame.reduced(self._factor), frame.reduced(self._side)) if is_reduced else ()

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
        found = Detection(frame, mask, blobs, self._state(), blobs, blobs.largest_small)
        return self._followed(found, self._8_bit(frame.image), mask, 1)

    def _detect_reduced(self, frame: Frame, small: Array, half: Array) -> Detection:
        cells, spots, mask = self._subtractor.apply_reduced(
            small, half, lambda: frame.image, self._needs_full_size
        )
        cells = _within(cells, self._watched_cells)
        coarse, blobs = self._enlarged_blobs(cells, self._factor), Blobs()
        fine = self._small_objects(spots, cells, half.shape[:2]) if len(spots) else Blobs()
        if mask is not None:
            blobs = find_blobs(mask := _within(mask, self.watched), self.min_area)
        mask = cells if mask is None else mask
        largest_small = max(coarse.largest_small, fine.largest_small)
        found = Detection(frame, mask, blobs, self._state(), coarse + fine, largest_small)
        return self._followed(found, small, cells, self._factor)

    def _followed(self, found: Detection, picture: Image, mask: Mask, factor: int) -> Detection:
        """Add what earlier frames tell. `picture` and `mask` are `factor` times reduced."""
        is_changed = found.scene_state == "changed"
        if self._is_photos and self._is_ours and found.scene_state in ("changed", "blocked"):
            # An animal that fills several photos must not pass for a cut, and become background.
            background = self._subtractor.getBackgroundImage()
            if not is_same_view(miniature(self._8_bit(background)), miniature(picture)):
                self._subtractor.apply(background)
        if self._is_photos:  # Each may be the only one of a visitor, who need not move.
            return replace(found, outcome="unknown") if is_changed else found
        if not is_changed and self._pictures[1:]:
            found = replace(found, outcome=_outcome(*[*self._pictures, picture]))
        self._pictures = [*self._pictures, picture][:2] if is_changed else [picture]
        self._stillness.update(found.frame.time, picture, mask, factor, bool(found.event_blobs))
        stopped = list(filter(self._stillness.has_stopped, found.event_blobs))
        for blob in found.blobs if found.event_blobs and factor > 1 else ():
            self._stillness.measure(blob)
        return replace(found, stopped=stopped) if stopped else found

    def _8_bit(self, image: Array) -> Image:
        self._converter = self._converter or Converter(image.shape, image.dtype.name)
        return self._converter.convert(image, None, True)[0]

    def _small_objects(self, spots: Array, cells: Mask, shape: tuple[int, ...]) -> Blobs:
        """The blobs of the fine stage's `spots` that lie apart from `cells`, which gains them."""
        x, y = np.minimum(spots, np.array(self._size) - 1).T
        is_new = cv2.dilate(cells, _NEIGHBOURS)[y // self._factor, x // self._factor] == 0
        is_new &= self.watched is None or self.watched[y, x] != 0
        x, y = x[is_new], y[is_new]
        cells[y // self._factor, x // self._factor] = 255
        mask = np.zeros(shape, np.uint8)
        mask[y // self._side, x // self._side] = 255
        return self._enlarged_blobs(mask, self._side)

    def _enlarged_blobs(self, mask: Mask, factor: int) -> Blobs:
        """The blobs of a `mask` that is shrunk by `factor`, in the frame's pixels."""
        reduced, blobs = find_blobs(mask, self.min_area / factor**2), Blobs()
        blobs.largest_small = reduced.largest_small * factor**2
        for blob in reduced:
            x, y, width, height = (value * factor for value in blob.box)
            width, height = min(width, self._size[0] - x), min(height, self._size[1] - y)
            blobs.append(Blob(x, y, width, height, min(blob.area * factor**2, width * height)))
        return blobs

    def _state(self) -> str:
        get_state = getattr(self._subtractor, "getSceneState", None)
        return get_state() if get_state else "normal"


def _within(mask: Mask, watched: Mask | None) -> Mask:
    return mask if watched is None else mask & watched


def _outcome(before: Image, during: Image, after: Image) -> Outcome:
    if not is_same_view(miniature(before), miniature(after)):
        return "unknown"
    return "returned" if 2 * cv2.norm(before, after) < cv2.norm(before, during) else "recoloured"


def _cells_of(watched: Mask, factor: int) -> Mask:
    """The cells of `factor` x `factor` pixels that are at least half watched."""
    padded = np.pad(watched, [(0, -side % factor) for side in watched.shape], "edge")
    means = cv2.resize(padded, None, fx=1 / factor, fy=1 / factor, interpolation=cv2.INTER_AREA)
    return mask_of(means >= min(means.max(), 127))  # A thin region keeps its best cells.

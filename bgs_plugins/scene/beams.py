"""Light with sharp edges, such as the sun through blinds, whose outline is like an object's.

An object moves into its place. Light appears there at once, stays, and multiplies the background.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from ..contract.model_file import stored
from ..kernels.arrays import Image, Mask, mask_of

_MIN_GAIN, _MIN_LEVELS = 1.08, 3  # A pixel is brighter by this factor and these grey levels.
_MIN_AREA = 0.06  # Of the view. An object's leading edge covers less in one frame.
_MIN_REGION = 0.002  # Of the view. The sky between swaying leaves brightens smaller regions.
_MIN_FLOODED = 0.35  # Of the view. What the method itself takes for light counts twice.
_MOVED = 1.3  # A larger factor between two frames is motion, and not the exposure settling.
_WAIT_FRAMES = 30  # By then, an object that did cover as much has moved on.
_CLIPPED, _DARK_OFFSET = 248, np.float32(4)
_MAX_LOG_ERROR = 0.25  # Of a channel's gain from the region's. It allows for tinted light.
_MIN_AGREEMENT = 0.7  # Of a region. The rest may be someone who passes.
_RIM = np.ones((3, 3), np.uint8)


@dataclass
class Beams:
    """The pixels that lately grew brighter all at once."""

    brightened: Mask = stored("brightened")
    before: Image = stored("before")  # The background then, as the model may learn a part.
    half_way: Image = stored("half_way")  # The frame in the middle of the wait.
    frames_left: int = stored("frames_left", default=0)

    def advance(self, image: Image, background: Image, clear: Mask, disturbed: bool) -> Mask | None:
        """The (H, W) pixels, if any, at which (H, W, 3) `image` is `background` in a new light.

        `clear` is where the frame before had no foreground.
        """
        if disturbed or self.frames_left:
            brightened = _brighter(image, background) & clear
            # A light that fades in reaches more pixels, until the method flags them.
            least = (
                cv2.countNonZero(self.brightened) if self.frames_left else _MIN_AREA * clear.size
            )
            if cv2.countNonZero(brightened) > least:
                self.brightened = brightened | self.brightened if self.frames_left else brightened
                if not self.frames_left:
                    self.before, self.frames_left = background.copy(), _WAIT_FRAMES
        if self.frames_left == _WAIT_FRAMES // 2:
            self.half_way = image.copy()
        is_due, self.frames_left = self.frames_left == 1, max(self.frames_left - 1, 0)
        if not is_due:
            return None
        flooded, regions = self._flooded(image, clear), self._lit_regions(image, self.before)
        return regions if flooded is None else flooded if regions is None else flooded | regions

    def _flooded(self, image: Image, clear: Mask) -> Mask | None:
        """Where much of the view has brightened at once, all of it that does not move.

        A floodlight shows surfaces that lay in the dark, which no gain explains.
        """
        lit = self.brightened & _brighter(image, self.before)
        area, unflagged = np.mean(lit != 0), np.mean((lit & clear) != 0)
        # A pale object that covers as much is flagged all over.
        if unflagged < _MIN_AREA or area + unflagged < _MIN_FLOODED:
            return None
        moved = _brighter(image, self.half_way, _MOVED) | _brighter(self.half_way, image, _MOVED)
        return np.asarray(cv2.subtract(cv2.dilate(lit, _RIM), cv2.dilate(moved, _RIM)), np.uint8)

    def _lit_regions(self, image: Image, background: Image) -> Mask | None:
        count, labels = cv2.connectedComponents(brighter := _brighter(image, background))
        inside = brighter != 0
        regions, seen = labels[inside], image[inside]
        logs = np.log((seen + _DARK_OFFSET) / (background[inside] + _DARK_OFFSET))
        # Clipped values, and the half-lit pixels of the rim, say nothing about the gain.
        is_exact = (seen < _CLIPPED) & (cv2.erode(brighter, _RIM)[inside, None] != 0)
        totals, counts = (
            np.bincount(regions, x.sum(1), count) for x in (logs * is_exact, is_exact)
        )
        errors = np.abs(logs - (totals / np.maximum(counts, 1))[regions, None]) * is_exact
        agrees = (errors.max(axis=1) < _MAX_LOG_ERROR) & (self.brightened[inside] != 0)
        areas = np.bincount(regions, minlength=count)
        is_lit = np.bincount(regions, agrees, count) > _MIN_AGREEMENT * areas
        is_lit &= areas > _MIN_REGION * brighter.size
        if areas[is_lit].sum() < _MIN_AREA / 2 * brighter.size:
            return None
        lit = mask_of(is_lit.take(np.asarray(labels, np.int32)))
        return np.asarray(cv2.dilate(lit, _RIM), np.uint8)


def _brighter(image: Image, background: Image, gain: float = _MIN_GAIN) -> Mask:
    seen, expected = (cv2.cvtColor(each, cv2.COLOR_BGR2GRAY) for each in (image, background))
    return mask_of(seen > cv2.convertScaleAbs(expected, alpha=gain, beta=_MIN_LEVELS))

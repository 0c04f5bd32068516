"""Earlier backgrounds of a moving camera, from which it fills the parts that it comes back to.

Filled from the frame, such a part would hide whoever has come to stand in it meanwhile.
"""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from ...contract.model_file import stored
from ...kernels.arrays import Array, Image, Mask
from ..exposure import exposure_gain, relit, thumbnail, window_statistics
from ..warping import IDENTITY, coverage, resampled
from .registration import register

_COUNT = 6  # Enough for a sweep of about three times the frame's width.
# Distances are in lengths of the frame's longer side.
_SPACING = 0.35  # Neighbours overlap enough to be registered.
_MAX_DISTANCE = 4  # Further off, the chain of homographies is too inexact.
# Larger errors of the registration mean parallax, or a scene that has changed.
_MAX_ERROR, _MAX_BEST_ERROR = 0.7, 0.35
_DRIFT = 0.06  # Of the shorter side: how far a keyframe is looked for.
_MAX_SHRINKING = 2  # A keyframe with finer pixels than the model's, by more than this, would alias.
_MAX_TRIES = 2  # Zooming out uncovers a ring, of which one keyframe may hold only a side.
_SAMPLES = 32  # Uncovered pixels that choose the keyframe.
_MIN_HELD = 0.4  # Of those. A camera that wobbles as it pans always uncovers a few known pixels.


@dataclass
class Keyframes:
    """A few backgrounds, and where each lies relative to the model."""

    images: Array = stored("images")  # (_COUNT, H, W, 3)
    homographies: Array = stored("homographies")  # (_COUNT, 3, 3), from the model's pixels.
    ages: Array = stored("ages")  # (_COUNT,): the keyframes kept since. Negative if unused.

    @classmethod
    def start(cls, shape: tuple[int, ...]) -> Self:
        """No keyframes, for images of `shape` (H, W, 3)."""
        homographies = np.tile(IDENTITY, (_COUNT, 1, 1))
        return cls(np.zeros((_COUNT, *shape), np.uint8), homographies, np.full(_COUNT, -1))

    def leave(self, background: Image, move: Array, has_rested: bool) -> None:
        """Note that the model, now `background`, is about to `move`.

        It is kept if no keyframe is near, or in place of a near one if the camera `has_rested`,
        as it is then at its best.
        """
        height, width = background.shape[:2]
        corners = np.array([(0, width, 0, width), (0, 0, height, height), (1, 1, 1, 1)], np.float64)
        moved = self.homographies @ corners
        distances = np.abs(moved / moved[:, 2:] - corners).max(axis=(1, 2)) / max(height, width)
        self.ages[distances > _MAX_DISTANCE] = -1
        unused = self.ages < 0
        distances[unused] = np.inf
        if has_rested or distances.min() > _SPACING:
            oldest = unused.argmax() if unused.any() else self.ages.argmax()
            slot = distances.argmin() if distances.min() < _SPACING / 4 else oldest
            self.ages += ~unused
            self.images[slot], self.homographies[slot], self.ages[slot] = background, IDENTITY, 0
        self.homographies = self.homographies @ move
        self.homographies[self.ages < 0] = IDENTITY

    def fill(self, background: Image, uncovered: Mask) -> None:
        """Put what is remembered into the `uncovered` pixels of the model's new `background`."""
        untried = self.ages >= 0
        for _ in range(_MAX_TRIES):
            if (slot := self._best_for(uncovered, untried)) is None:
                return
            untried[slot] = False
            uncovered = uncovered & ~self._fill_from(slot, background, uncovered)

    def _fill_from(self, slot: int, background: Image, uncovered: Mask) -> Mask:
        """Fill `background` from one keyframe, and return the pixels that it holds."""
        # The homography has drifted since, and registering again also shows whether it still fits.
        found = register(self.images[slot], background, self.homographies[slot], reach=_DRIFT)
        if found.error > _MAX_ERROR or found.best_error > _MAX_BEST_ERROR:
            return np.zeros_like(uncovered)
        self.homographies[slot] = found.homography
        known = coverage(found.homography, background.shape)
        remembered = resampled(self.images[slot], found.homography)
        thumbnails = thumbnail(background), thumbnail(remembered)
        gain = exposure_gain(*thumbnails, window_statistics(*thumbnails), ~known)
        lit = remembered if gain is None else relit(remembered, gain)
        cv2.copyTo(lit, known & uncovered, background)
        return known

    def _best_for(self, uncovered: Mask, allowed: Array) -> int | None:
        """The keyframe that holds most of the `uncovered` pixels, and of those the latest."""
        if (pixels := cv2.findNonZero(uncovered)) is None:
            return None
        sample = pixels.reshape(-1, 2)[:: -(-len(pixels) // _SAMPLES) | 1]
        projected = self.homographies[:, :, :2] @ sample.T + self.homographies[:, :, 2:]
        places, depths = projected[:, :2], projected[:, 2:]
        limits = np.array(uncovered.shape[::-1])[:, None] - 1
        counts = ((places >= 0) & (places <= limits * depths)).all(axis=1).sum(axis=1) * allowed
        if counts.max() < _MIN_HELD * len(sample):
            return None
        areas = np.linalg.det(self.homographies[:, :2, :2] / depths.max(axis=2, keepdims=True))
        counts[areas > _MAX_SHRINKING**2] = 0
        best = int(np.lexsort((self.ages, -counts))[0])
        return best if counts[best] else None

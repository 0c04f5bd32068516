"""The background that an absorbed object hides, kept so that it leaves no ghost when it goes."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from ...contract.model_file import stored
from ...kernels.arrays import Array, Floats, Image, Mask

_WINDOW = (3, 3)
# The background is back where the frame has left the model by more than noise would, and is both
# near the kept background and three times nearer to it than to the model.
_LEAST_CHANGE, _LARGEST_DIFFERENCE, _NEARER = 8, 24, 3


@dataclass
class OccludedBackground:
    """An (H, W, 3) image, valid where `known` is 255."""

    image: Image = stored("image")
    known: Mask = stored("known")

    @classmethod
    def start(cls, image: Image) -> Self:
        """Nothing hidden, at the size of (H, W, 3) `image`."""
        return cls(np.zeros_like(image), np.zeros(image.shape[:2], np.uint8))

    def keep(self, background: Image, region: Mask) -> None:
        """Remember `background` in (H, W) `region`, which is about to be absorbed."""
        cv2.copyTo(background, region, self.image)
        self.known |= region

    def relight(self, gain: Floats, offset: float = 0.0) -> None:
        """Change the image as if it had been (3,) `gain` x image + `offset`."""
        cv2.transform(self.image, np.column_stack([np.diag(gain), [offset] * 3]), self.image)

    def uncovered(self, image: Image, background: Image) -> Mask | None:
        """Give up the pixels, if any, where `image` is far more like this than `background`.

        This image then holds their colours: those of `image`, except at the object's own edge.
        """
        if not self.known.any():
            return None
        kept = np.where(self.known[..., None] != 0, self.image, background)
        from_kept, from_model = _distance(image, kept), _distance(image, background)
        limit = np.minimum(from_model // _NEARER, _LARGEST_DIFFERENCE)
        back = (from_model > _LEAST_CHANGE) & (from_kept < limit)
        cv2.copyTo(image, back.view(np.uint8), self.image)
        near = np.asarray(cv2.dilate(back.view(np.uint8), np.ones(_WINDOW, np.uint8)), np.uint8)
        found: Mask = near * self.known
        self.known &= ~found
        return found if found.any() else None


def _distance(image: Image, other: Image) -> Array:
    return cv2.blur(cv2.cvtColor(cv2.absdiff(image, other), cv2.COLOR_BGR2GRAY), _WINDOW)

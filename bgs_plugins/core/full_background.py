"""The background at the frame's own size, beside a model that works at a reduced size."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from ..contract.model_file import stored
from ..kernels.arrays import Floats, Image, Mask, mask_of
from ..kernels.full_background import (
    learn_full_background,
    replace_full_background,
    sharpen_background,
)
from ..kernels.scaling import enlarge


@dataclass
class FullBackground:
    """The fine detail of a background that is modelled at a reduced size.

    A moving camera's is its last frame. The objects are removed only when it is read, or when the
    camera stops, because the next frame usually replaces it first.
    """

    image: Image = stored("image")  # (H, W, 3)
    objects: Mask = stored("objects")  # At the working size: those that `image` still shows.
    factor: int = stored(None)

    def learn(self, frame: Image, foreground: Mask, frame_number: int) -> None:
        """Learn a fixed camera's `frame`, but not the blurred outline of a slow object."""
        learn_full_background(self.image, frame, foreground, frame_number, with_margin=True)

    def replace(self, frame: Image, log_odds: Floats, held: Mask) -> None:
        """Take a moving camera's `frame`. The other two are at the working size."""
        np.copyto(self.image, frame)
        self.objects = mask_of(log_odds > 0) | held

    def remove_objects(self, background: Callable[[], Image]) -> None:
        """Put the model's small `background` in the place of any objects."""
        if cv2.countNonZero(self.objects):
            self.image = self._without_objects(background())
            self.objects.fill(0)

    def picture(self, background: Image) -> Image:
        """The model's small `background` at full size."""
        full = self._without_objects(background) if cv2.countNonZero(self.objects) else self.image
        return sharpen_background(background, full, self.factor)

    def _without_objects(self, background: Image) -> Image:
        full = np.empty_like(self.image)
        objects = enlarge(self.objects, self.factor, full.shape)
        replace_full_background(full, self.image, objects, background, self.factor)
        return full

"""What the scene stage tells a method about one frame."""

from dataclasses import dataclass
from typing import Literal

import cv2

from ..kernels.arrays import Array, Floats, Image, Mask
from .warping import ModelWarp, enlarged, inverse, resampled, translation

SceneState = Literal["normal", "moving", "blocked", "changed"]

SURE = 8.0
"""The log-odds of a certain decision."""
# The frame's margin beyond the model takes the log-odds of the model's edge, up to this share of
# the shorter side. That covers jitter; only a frozen model is left further behind.
_MARGIN = 0.1


@dataclass(frozen=True)
class View:
    """One frame, as a method should see it."""

    image: Image
    """(H, W, 3): the frame, registered to the model."""
    state: SceneState = "normal"
    moving: bool = False
    """Whether the camera pans, tilts, zooms or travels, as opposed to resting or jittering."""
    velocity: Array | None = None
    """(2,): the mean motion of the background in pixels a frame, if the camera is `moving`."""
    learnable: bool = True
    """False if the frame as a whole does not show the model's scene, and must not be learnt."""
    ignored: bool = False
    """Whether comparing with the model says nothing, as in a corrupt frame. No method sees it."""
    disturbed: bool = False
    """Whether the frame differs from the model more than usual, so that checks are worthwhile."""
    lit: Mask | None = None
    """(H, W): where the light has changed, so that the model must take the frame's colours."""
    pose: Array | None = None
    """(3, 3), from the model's pixels to the frame's, unless they are the same."""

    # What was done to the model for this frame, in this order.
    new_background: Image | None = None
    """The image from which it was restarted."""
    gain: Floats | None = None
    """(3,): the change of exposure by which it was relit."""
    warp: ModelWarp | None = None

    @property
    def is_warped(self) -> bool:
        """Whether `image` was resampled, so that its pixels are not the frame's."""
        return self.pose is not None

    def in_model(self, plane: Array, factor: int = 1, outside: float | None = 0) -> Array:
        """Move `plane`, which is `factor` times the size of `image`, from the frame's coordinates
        to the model's. Beyond the frame is `outside`, or with `None` the frame's edge."""
        if self.pose is None:
            return plane
        interpolation = cv2.INTER_CUBIC if plane.ndim == 3 else cv2.INTER_LINEAR
        return resampled(plane, enlarged(self.pose, factor), interpolation, outside)

    def in_frame(self, log_odds: Floats) -> Floats:
        """Move (H, W) `log_odds` from the model's coordinates to the frame's."""
        if self.pose is None:
            return log_odds
        margin = round(_MARGIN * min(log_odds.shape)) + 1
        padded: Array = cv2.copyMakeBorder(log_odds, *(margin,) * 4, cv2.BORDER_REPLICATE)
        to_padded = translation(margin, margin) @ inverse(self.pose)
        return resampled(padded, to_padded, outside=-SURE, shape=log_odds.shape)

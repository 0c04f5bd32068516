"""What `stshbm` and its variants keep from frame to frame, and the arrays that they work in."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import cv2
import numpy as np

from ...contract.model_file import stored
from ...core.model import SceneModel
from ...kernels import planes
from ...kernels.arrays import Array, Floats, Image, Mask, mask_of
from ...scene.warping import ModelWarp
from ..extensions.blobs import LabelledBlobs
from ..extensions.illumination import unlit_pixels
from ..extensions.noise import NoiseEstimate
from ..extensions.update_policy import UpdatePolicy
from . import mixture
from .dynamics import BackgroundDynamics
from .flow import Flow
from .hierarchy import Hierarchy
from .spanning_tree import TreeSmoother

if TYPE_CHECKING:
    from .subtractor import STSHBM

_CONFIDENT_EVIDENCE = 0.4  # Moving leaves seldom reach this after smoothing, and objects do.


class STSHBMBuffers:
    """Work space for one frame. Arrays are (H, W) unless they hold colours."""

    # What `classify` leaves for `learn`.
    observation: mixture.Observation
    mask: Mask

    def __init__(self, shape: tuple[int, ...]) -> None:
        self.smoother, self.flow = TreeSmoother(shape), Flow(shape)
        self.match = mixture.MixtureMatch.empty(shape)
        self.image, self.median = np.zeros((2, *shape, 3), np.uint8)
        self.ycrcb = np.zeros((3, *shape), np.uint8)
        self.evidence, self.pixel_evidence, self.log_odds = np.zeros((3, *shape), np.float32)
        self.texture_change, self.spare = np.zeros((2, *shape), np.float32)
        self.static_weight = np.ones(shape, np.float32)
        self.blobs = LabelledBlobs(shape)


@dataclass
class STSHBMState(SceneModel):
    """The background model. Arrays are (H, W) unless they say otherwise."""

    modes: Floats = stored("modes")  # (FIELDS, H, MODES, W): every pixel's mixture.
    mean: Array = stored("background")  # (3, H, W): the background modes' mean, in YCrCb.
    hierarchy: Hierarchy | None = stored("hierarchy")
    dynamics: BackgroundDynamics = stored("dynamics")
    policy: UpdatePolicy = stored("policy")
    noise: NoiseEstimate = stored("noise")
    # The rest describes the frame before.
    local_gain: Floats = stored("local_gain")
    luma: Array = stored("luma")
    mask: Mask = stored("mask")
    confident: Mask = stored("confident")  # The foreground with strong evidence.
    votes: Floats = stored("votes")  # (passes, 2, H, W), for `Flow.vote`.
    scratch: STSHBMBuffers = stored("scratch")
    settings: "STSHBM" = stored(None)

    @classmethod
    def start(
        cls, image: Image, hierarchy: Hierarchy | None, passes: int, settings: "STSHBM"
    ) -> Self:
        """The state after the first (H, W, 3) image, for `passes` votes in each frame."""
        height, width = shape = image.shape[:2]
        state = cls(
            modes=np.empty((mixture.FIELDS, height, mixture.MODES, width), np.float32),
            mean=np.empty((3, *shape), np.uint8),
            hierarchy=hierarchy,
            dynamics=BackgroundDynamics.start(shape),
            policy=UpdatePolicy.start(shape),
            noise=NoiseEstimate.start(image),
            local_gain=np.empty(shape, np.float32),
            luma=np.empty(shape, np.uint8),
            mask=np.empty(shape, np.uint8),
            confident=np.empty(shape, np.uint8),
            votes=np.empty((passes, 2, *shape), np.float32),
            scratch=STSHBMBuffers(shape),
            settings=settings,
        )
        state.restart(image, image)
        return state

    def background(self) -> Image:
        return planes.to_bgr(self.mean)

    def reference(self) -> tuple[Image, Mask]:
        return planes.to_bgr(self.mean, self.scratch.median), self.mask

    def restart(self, background: Image, image: Image) -> None:
        planes.to_ycrcb(background, self.mean, self.scratch.image)
        self.blur_first_frame()
        self.dynamics = BackgroundDynamics.start(self.mask.shape)
        self.policy = UpdatePolicy.start(self.mask.shape)
        self.local_gain[:] = 1
        self.mask[:] = self.confident[:] = self.votes[:] = 0
        if self.hierarchy:
            self.hierarchy.mixtures[:] = 0

    def blur_first_frame(self) -> None:
        """Start the mixtures from the background image, blurred as the noisy frames will be."""
        self.noise.blur(self.mean)
        mixture.restart(self.modes, self.mean)
        self.luma[:] = self.mean[0]

    def warp(self, warp: ModelWarp) -> None:
        """Move the model with the camera."""
        seen, fresh = self.scratch.ycrcb, np.empty_like(self.modes)
        planes.to_ycrcb(warp.image, seen, self.scratch.image)
        mixture.restart(fresh, seen)
        # Neighbouring pixels keep their modes in different orders, so a pixel takes its nearest
        # one's mixture, and then the difference to the properly interpolated background.
        warp.planes(self.modes.swapaxes(1, 2), fresh.swapaxes(1, 2), cv2.INTER_NEAREST)
        if not warp.is_whole_shift:
            exact = self.mean.astype(np.float32)
            warp.planes(exact, seen, cv2.INTER_CUBIC)
            mixture.mean_colour(self.modes, self.mean)
            self.modes[mixture.LUMA : mixture.BLUE + 1] += (exact - self.mean)[:, :, None]
        mixture.mean_colour(self.modes, self.mean)
        warp.fields(self.dynamics, BackgroundDynamics.start(self.mask.shape))
        warp.fields(self.policy, UpdatePolicy.start(self.mask.shape))
        warp.planes(self.local_gain, 1)
        warp.planes(self.luma, seen[0], cv2.INTER_LINEAR)
        for array in (self.mask, self.confident, self.votes):
            warp.planes(array)
        if self.hierarchy:  # Superpixels belong to fixed tiles, so they are built anew.
            self.hierarchy.mixtures[:] = 0

    def remember(self, mask: Mask) -> None:
        """Keep what the next frame needs of this one, whose foreground is `mask`."""
        self.luma[:], self.mask = self.scratch.ycrcb[0], mask
        if self.hierarchy:
            self.confident = mask_of(self.scratch.evidence > _CONFIDENT_EVIDENCE)

    def rescale(self, gain: float, offset: float) -> None:
        self.relight(np.full(3, gain, np.float32), None, offset)

    def relight(self, gain: Floats, seen: Image | None, offset: float = 0) -> None:
        """Multiply the background's BGR channels by (3,) `gain`, and add `offset`.

        `seen`, a frame in the new exposure, shows where the change did not reach, and what clipping
        hid. The superpixels' mixtures follow as their tiles are rebuilt.
        """
        colours, unlit = np.zeros_like(self.mean), np.zeros_like(self.mask)
        if seen is not None:
            planes.split(seen, colours)
            self.policy.relearn(gain, self.dynamics.static)
            unlit = unlit_pixels(seen, planes.to_bgr(self.mean), gain)
        cv2.convertScaleAbs(self.luma, self.luma, float(gain.mean()), offset)  # This is no motion.
        mixture.relight(self.modes, gain, offset, colours, unlit)
        mixture.mean_colour(self.modes, self.mean)

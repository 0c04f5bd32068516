"""What `stshbm` and its variants keep from frame to frame, and the arrays that they work in."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from ...contract.model_file import stored
from ...kernels import planes
from ...kernels.arrays import Array, Floats, Image, Mask, mask_of
from ...scene.blobs import LabelledBlobs
from ...scene.illumination import unlit_pixels
from ...scene.noise import NoiseEstimate
from ...scene.stage import SceneStage
from ...scene.subtractor import StagedState
from ...scene.update_policy import UpdatePolicy
from ...scene.warping import ModelWarp
from . import mixture
from .dynamics import BackgroundDynamics
from .flow import Flow
from .hierarchy import Hierarchy
from .spanning_tree import TreeSmoother

_CONFIDENT_EVIDENCE = 0.4  # Moving leaves seldom reach this after smoothing, and objects do.


class STSHBMBuffers:
    """Work space for one frame. Arrays are (H, W) unless they hold colours."""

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
class STSHBMState(StagedState):
    """The background model. Arrays are (H, W) unless they say otherwise."""

    modes: Floats = stored("modes")  # (FIELDS, H, MODES, W): every pixel's mixture.
    background: Array = stored("background")  # (3, H, W): the background modes' mean, in YCrCb.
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

    @classmethod
    def start(cls, image: Image, hierarchy: Hierarchy | None, passes: int) -> Self:
        """The state after the first (H, W, 3) image, for `passes` votes in each frame."""
        height, width = shape = image.shape[:2]
        state = cls(
            stage=SceneStage.start(image),
            modes=np.empty((mixture.FIELDS, height, mixture.MODES, width), np.float32),
            background=np.empty((3, *shape), np.uint8),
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
        )
        state.restart(image)
        return state

    def restart(self, image: Image) -> None:
        """Take (H, W, 3) `image` for the background, and forget all else about the scene."""
        planes.to_ycrcb(image, self.background, self.scratch.image)
        self.blur_first_frame()
        self.dynamics = BackgroundDynamics.start(self.mask.shape)
        self.policy = UpdatePolicy.start(self.mask.shape)
        self.local_gain[:] = 1
        self.mask[:] = self.confident[:] = self.votes[:] = 0
        if self.hierarchy:
            self.hierarchy.mixtures[:] = 0

    def blur_first_frame(self) -> None:
        """Start the mixtures from the background image, blurred as the noisy frames will be."""
        self.noise.blur(self.background)
        mixture.restart(self.modes, self.background)
        self.luma[:] = self.background[0]

    def warp(self, warp: ModelWarp) -> None:
        """Move the model with the camera."""
        seen, fresh = self.scratch.ycrcb, np.empty_like(self.modes)
        planes.to_ycrcb(warp.image, seen, self.scratch.image)
        mixture.restart(fresh, seen)
        # Neighbouring pixels keep their modes in different orders, so a pixel takes its nearest
        # one's mixture, and then the difference to the properly interpolated background.
        warp.planes(self.modes.swapaxes(1, 2), fresh.swapaxes(1, 2), cv2.INTER_NEAREST)
        if not warp.is_whole_shift:
            exact = self.background.astype(np.float32)
            warp.planes(exact, seen, cv2.INTER_CUBIC)
            mixture.mean_colour(self.modes, self.background)
            self.modes[mixture.LUMA : mixture.BLUE + 1] += (exact - self.background)[:, :, None]
        mixture.mean_colour(self.modes, self.background)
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

    def relight(self, gain: Floats, offset: float = 0, seen: Image | None = None) -> None:
        """Multiply the background's BGR channels by (3,) `gain`, and add `offset`.

        `seen`, a frame in the new exposure, shows where the change did not reach, and what clipping
        hid. The superpixels' mixtures follow as their tiles are rebuilt.
        """
        colours, unlit = np.zeros_like(self.background), np.zeros_like(self.mask)
        if seen is not None:
            planes.split(seen, colours)
            self.policy.relearn(gain, self.dynamics.static)
            unlit = unlit_pixels(seen, planes.to_bgr(self.background), gain)
        cv2.convertScaleAbs(self.luma, self.luma, float(gain.mean()), offset)  # This is no motion.
        mixture.relight(self.modes, gain, offset, colours, unlit)
        mixture.mean_colour(self.modes, self.background)

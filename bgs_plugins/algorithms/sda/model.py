"""`sda`'s background model: the paper's for patches, and another for pixels."""

import math
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Self

import cv2
import numpy as np

from ...contract.errors import InputError
from ...contract.model_file import stored
from ...core.model import Learning, SceneModel
from ...kernels.arrays import Floats, Image, Mask
from ...kernels.full_background import sharpen_background
from ...kernels.scaling import shrink_mask
from ...kernels.threads import together
from ...scene.view import View
from ...scene.warping import ModelWarp
from .encoder import Encoder
from .patch_model import PatchModel
from .pixel_stage import PixelStage
from .tilings import HALF, Tilings
from .weights import chosen_encoder

if TYPE_CHECKING:
    from .subtractor import SDA

_MEMORY = 0.2  # The time constant of the means, 1 / alpha, as a share of `history`.
_LOG_ODDS = 4.0  # The log-odds of evidence 1.


class _PatchBuffers:
    """Work space for one frame."""

    def __init__(self, shape: tuple[int, ...], count: int, encoder: Encoder) -> None:
        self.tilings = Tilings(shape, count, encoder)
        self.codes = self.tilings.new_codes()
        self.foreground, self.covered = self.tilings.new_flags(), self.tilings.new_flags()


@dataclass
class SDAModel(SceneModel):
    """Patches vote on each pixel, and the vote snaps to the outlines that the pixels show."""

    patches: PatchModel = stored("patches")
    first_codes: Floats = stored("first_codes")  # Those of the first `medianFrames` frames.
    pixels: PixelStage = stored("pixels")
    scratch: _PatchBuffers = stored("scratch")
    settings: "SDA" = stored(None)

    scene_factor = HALF

    @classmethod
    def start(cls, image: Image, settings: "SDA") -> Self:
        """The model of one (H, W, 3) image."""
        work = _PatchBuffers(image.shape, settings.M, chosen_encoder(settings.encoder))
        pixels = PixelStage.start(image)
        work.tilings.encode(pixels.model.image, image, work.codes)
        variance = work.tilings.encoder.variance * np.float32(settings.startDeviation**2)
        patches = PatchModel.start(work.codes, variance)
        first_codes = np.repeat(work.codes[None], settings.medianFrames, axis=0)
        return cls(patches, first_codes, pixels, work, settings)

    def classify(self, image: Image, view: View, learning: Learning) -> Floats:
        alpha = learning.rate
        pixels, work, tilings = self.pixels, self.scratch, self.scratch.tilings
        learns = alpha > 0 and view.learnable
        pixels.measure_noise(image, view, alpha)

        encode = partial(tilings.encode, view.image, None if view.is_warped else image, work.codes)
        compare = partial(pixels.compare, view, alpha, self.settings.recover)
        together(view.image.shape, encode, compare)  # Equation 5.
        if learns and (relit := pixels.relit_background()) is not None:
            tilings.encode(relit, None, self.patches.mean)
        floor = tilings.encoder.variance * np.float32(self.settings.leastDeviation**2)
        K = self.settings.K * math.sqrt(learning.sensitivity)
        self.patches.classify(work.codes, floor, K, self.settings.C, work.foreground)  # Equation 8.

        vote = tilings.vote(work.foreground)
        if self.settings.snap:
            evidence = pixels.snap(vote, self.settings.tau, learning.sensitivity)
        else:
            evidence = pixels.accept(vote, self.settings.tau)
        pixels.validate_blobs(view, self.settings.recover)
        interpolation = cv2.INTER_LINEAR if self.settings.snap else cv2.INTER_NEAREST
        log_odds = view.in_frame(evidence * np.float32(_LOG_ODDS))
        doubled = cv2.resize(log_odds, None, fx=HALF, fy=HALF, interpolation=interpolation)
        return np.asarray(doubled[: image.shape[0], : image.shape[1]], np.float32)

    def learn(self, image: Image, view: View, learning: Learning) -> None:
        if (alpha := learning.rate) == 0 or not view.learnable:
            return
        pixels, work, patches = self.pixels, self.scratch, self.patches
        no_update = np.zeros_like(pixels.mask)
        if cv2.countNonZero(learning.held):
            no_update = shrink_mask(learning.held, HALF)
        if self.settings.recover and pixels.policy.is_occluded(pixels.mask):
            no_update |= ~pixels.mask
        if pixels.frames < self.settings.medianFrames:
            work.tilings.touching(no_update, work.covered)
            patches.take_median(self.first_codes[: pixels.frames + 1], work.codes, work.covered)
        elif view.warp is None:  # The variances stay in place, and would learn a followed object.
            # A flagged patch in which snapping found no object was a false alarm, and learns.
            work.tilings.touching(
                no_update | pixels.mask if self.settings.snap else no_update, work.covered
            )
            if not self.settings.snap:
                work.covered |= work.foreground
            patches.learn(work.codes, work.covered, alpha)  # Equations 6 and 7.
        replaced = pixels.learn(image, view, no_update, alpha, learning.absorbed)
        if replaced is not None:
            # A patch waits for the last of its foreground, or the rest would never be replaced.
            work.tilings.touching(no_update | (pixels.mask & ~replaced), work.covered)
            work.tilings.touching(replaced, work.foreground)
            patches.adopt(work.codes, work.foreground & ~work.covered)

    def automatic_rate(self, frames: int) -> float:
        memory = max(_MEMORY * self.settings.history, 2)
        # The count of frames is the pixel stage's, which starts again when the scene changes.
        return 1 / (memory if self.settings.medianFrames else min(self.pixels.frames + 1, memory))

    @property
    def follows_camera(self) -> bool:
        return self.settings.recover

    def is_check_due(self, learning: Learning) -> bool:
        return self.pixels.is_scene_check_due(learning.rate)

    def reference(self) -> tuple[Image, Mask]:
        return self.pixels.model.image, self.pixels.mask

    def restart(self, background: Image, image: Image) -> None:
        sharp = sharpen_background(background, image, HALF)
        vars(self).update(vars(self.start(sharp, self.settings)))

    def relight(self, gain: Floats, seen: Image | None) -> None:
        self.pixels.relight(gain, seen=seen)

    def warp(self, warp: ModelWarp) -> None:
        self.pixels.warp(warp)
        # A code cannot be interpolated, so the means are encoded anew. The variances stay.
        self.scratch.tilings.encode(self.pixels.model.image, None, self.patches.mean)

    def check(self) -> None:
        if not 1 <= self.pixels.frames < 2**62:
            raise InputError(f"a model cannot have learnt from {self.pixels.frames} frames")

    def background(self) -> Image:
        return self.pixels.background()

    def rescale(self, gain: float, offset: float) -> None:
        self.pixels.relight(np.full(3, gain, np.float32), offset)
        self.scratch.tilings.encode(self.pixels.model.image, None, self.patches.mean)
        self.first_codes[:] = self.patches.mean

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
from .patch_model import PatchModel
from .pixel_stage import PixelStage
from .tilings import HALF, Tilings
from .weights import chosen_encoder

if TYPE_CHECKING:
    from .subtractor import SDA

_MEMORY = 0.2  # The time constant of the means, 1 / alpha, as a share of `history`.
_LOG_ODDS = 4.0  # The log-odds of evidence 1.


@dataclass
class SDAModel(SceneModel):
    """Patches vote on each pixel, and the vote snaps to the outlines that the pixels show."""

    patches: PatchModel = stored("patches")
    first_codes: Floats = stored("first_codes")  # Those of the first `medianFrames` frames.
    pixels: PixelStage = stored("pixels")
    tilings: Tilings = stored(None)
    codes: Floats = stored(None)  # The last frame's.
    flagged: Mask = stored(None)  # Its foreground patches.
    settings: "SDA" = stored(None)

    scene_factor = HALF

    @classmethod
    def start(cls, image: Image, settings: "SDA") -> Self:
        """The model of one (H, W, 3) image."""
        tilings = Tilings(image.shape, settings.M, chosen_encoder(settings.encoder))
        pixels, codes = PixelStage.start(image), tilings.new_codes()
        tilings.encode(pixels.model.image, image, codes)
        variance = tilings.encoder.variance * np.float32(settings.startDeviation**2)
        patches, flagged = PatchModel.start(codes, variance), tilings.touching(pixels.mask)
        first_codes = np.repeat(codes[None], settings.medianFrames, axis=0)
        return cls(patches, first_codes, pixels, tilings, codes, flagged, settings)

    def classify(self, image: Image, view: View, learning: Learning) -> Floats:
        alpha, pixels, tilings = learning.rate, self.pixels, self.tilings
        pixels.measure_noise(image, view, alpha)

        encode = partial(tilings.encode, view.image, None if view.is_warped else image, self.codes)
        compare = partial(pixels.compare, view, alpha, self.settings.recover)
        together(view.image.shape, encode, compare)  # Equation 5.
        if alpha > 0 and view.learnable and (relit := pixels.relit_background()) is not None:
            tilings.encode(relit, None, self.patches.mean)
        floor = tilings.encoder.variance * np.float32(self.settings.leastDeviation**2)
        K = self.settings.K * math.sqrt(learning.sensitivity)
        self.flagged = self.patches.classify(self.codes, floor, K, self.settings.C)  # Equation 8.

        vote = tilings.vote(self.flagged)
        if self.settings.snap:
            evidence = pixels.snap(vote, self.settings.tau, learning.sensitivity)
        else:
            evidence = vote - np.float32(self.settings.tau - 1e-6)  # A vote of tau is enough.
        pixels.find_blobs(evidence, view, self.settings.recover)
        interpolation = cv2.INTER_LINEAR if self.settings.snap else cv2.INTER_NEAREST
        log_odds = view.in_frame(evidence * np.float32(_LOG_ODDS))
        doubled = cv2.resize(log_odds, None, fx=HALF, fy=HALF, interpolation=interpolation)
        return np.asarray(doubled[: image.shape[0], : image.shape[1]], np.float32)

    def learn(self, image: Image, view: View, learning: Learning) -> None:
        if (alpha := learning.rate) == 0 or not view.learnable:
            return
        pixels, patches, touching = self.pixels, self.patches, self.tilings.touching
        no_update = np.zeros_like(pixels.mask)
        if cv2.countNonZero(learning.held):
            no_update = shrink_mask(learning.held, HALF)
        if self.settings.recover and pixels.policy.is_occluded(pixels.mask):
            no_update |= ~pixels.mask
        if pixels.frames < self.settings.medianFrames:
            first = self.first_codes[: pixels.frames + 1]
            patches.take_median(first, self.codes, touching(no_update))
        elif view.warp is None:  # The variances stay in place, and would learn a followed object.
            # A flagged patch in which snapping found no object was a false alarm, and learns.
            if self.settings.snap:
                skipped = touching(no_update | pixels.mask)
            else:
                skipped = touching(no_update) | self.flagged
            patches.learn(self.codes, skipped, alpha)  # Equations 6 and 7.
        replaced = pixels.learn(image, view, no_update, alpha, learning.absorbed)
        if replaced is not None:
            # A patch waits for the last of its foreground, or the rest would never be replaced.
            waiting = touching(no_update | (pixels.mask & ~replaced))
            patches.adopt(self.codes, touching(replaced) & ~waiting)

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
        self.tilings.encode(self.pixels.model.image, None, self.patches.mean)

    def check(self) -> None:
        if not 1 <= self.pixels.frames < 2**62:
            raise InputError(f"a model cannot have learnt from {self.pixels.frames} frames")

    def background(self) -> Image:
        return self.pixels.background()

    def rescale(self, gain: float, offset: float) -> None:
        self.pixels.relight(np.full(3, gain, np.float32), offset)
        self.tilings.encode(self.pixels.model.image, None, self.patches.mean)
        self.first_codes[:] = self.patches.mean

"""Shifted tilings of a stacked denoising autoencoder (García-González et al.)."""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import ClassVar

import cv2
import numpy as np

from ...contract.errors import InputError
from ...contract.model_file import stored
from ...kernels.arrays import Floats, Image, Mask
from ...kernels.full_background import sharpen_background
from ...kernels.scaling import shrink_mask
from ...kernels.threads import together
from ...scene.stage import SceneStage
from ...scene.subtractor import SceneSubtractor, StagedState
from ...scene.update_policy import absorption_time
from ...scene.view import View
from ...scene.warping import ModelWarp
from ...subtractor import Learning, Parameter
from .encoder import FEATURES, Encoder
from .patch_model import PatchModel
from .pixel_stage import PixelStage
from .tilings import HALF, Tilings
from .weights import EncoderChoice, chosen_encoder

_MEMORY = 0.2  # The time constant of the means, 1 / alpha, as a share of `history`.
_LOG_ODDS = 4.0  # The log-odds of evidence 1.


class _PatchBuffers:
    """Work space for one frame."""

    def __init__(self, shape: tuple[int, ...], count: int, encoder: Encoder) -> None:
        self.tilings = Tilings(shape, count, encoder)
        self.codes = self.tilings.new_codes()
        self.foreground, self.covered = self.tilings.new_flags(), self.tilings.new_flags()


@dataclass
class SDAState(StagedState):
    """The background model: the paper's for patches, and another for pixels."""

    patches: PatchModel = stored("patches")
    first_codes: Floats = stored("first_codes")  # Those of the first `medianFrames` frames.
    pixels: PixelStage = stored("pixels")
    scratch: _PatchBuffers = stored("scratch")


class SDA(SceneSubtractor[SDAState]):
    """Overlapping patches vote, each by an autoencoder's code, which noise hardly changes."""

    name = "sda"
    sensitivity_exponent = 1 / 3
    working_pixels = 960 * 540  # Any fewer, and distant people at 1080p are lost.
    scene_switch, scene_factor = "recover", HALF

    M = Parameter(4, "The number of shifted tilings", choices=(1, 4, 16, 64), restarts=True)
    C = Parameter(
        4,
        "A foreground patch has more features than this far from their means",
        low=0,
        high=FEATURES - 1,
    )
    K = Parameter(
        2.0, "A feature is far from its mean beyond this many deviations", low=0, high=1000
    )
    tau = Parameter(
        0.5, "The share of its M patches that makes a pixel foreground", low=0.001, high=1
    )
    encoder = EncoderChoice("compact", "The trained network", restarts=True)
    startDeviation = Parameter(
        0.2, "Each deviation at the start, as a share of the training set's", low=0, high=10
    )
    leastDeviation = Parameter(
        0.08, "Added to each deviation, as a share of the training set's", low=0, high=10
    )
    medianFrames = Parameter(
        0,
        "Start from the median of this many frames; 0 starts with a running mean",
        low=0,
        high=31,
        restarts=True,
    )
    snap = Parameter(True, "Snap the vote to the outlines in the frame")
    recover = Parameter(True, "Follow the camera and illumination, and remove ghosts")
    absorbAfter = Parameter(
        3000,
        "Frames after which an object that has stopped becomes background",
        low=1,
        high=2**31 - 1,
    )

    presets: ClassVar = {
        "paper": {
            "encoder": "paper",
            "history": 5000,
            "M": 16,
            "C": 5,
            "K": 1.0,
            "startDeviation": 1.0,
            "leastDeviation": 0.0,
            "medianFrames": 15,
            "snap": False,
            "recover": False,
            "absorbAfter": 2**31 - 1,
            "downscale": 1,
        }
    }

    def _start(self, image: Image) -> SDAState:
        work = _PatchBuffers(image.shape, self.M, chosen_encoder(self.encoder))
        pixels = PixelStage.start(image)
        work.tilings.encode(pixels.model.image, image, work.codes)
        variance = work.tilings.encoder.variance * np.float32(self.startDeviation**2)
        patches = PatchModel.start(work.codes, variance)
        first_codes = np.repeat(work.codes[None], self.medianFrames, axis=0)
        return SDAState(SceneStage.start(pixels.model.image), patches, first_codes, pixels, work)

    def _step(self, state: SDAState, image: Image, learning: Learning) -> Floats:
        # The count of frames is the pixel stage's, which starts again when the scene changes.
        if learning.automatic:
            learning = replace(learning, rate=self._automatic_rate(state.pixels.frames))
        return super()._step(state, image, learning)

    def _is_check_due(self, state: SDAState, learning: Learning) -> bool:
        return state.pixels.is_scene_check_due(learning.rate)

    def _reference(self, state: SDAState) -> tuple[Image, Mask]:
        return state.pixels.model.image, state.pixels.mask

    def _restart(self, state: SDAState, background: Image, image: Image) -> None:
        vars(state).update(vars(self._start(sharpen_background(background, image, HALF))))

    def _relight(self, state: SDAState, gain: Floats, seen: Image | None) -> None:
        state.pixels.relight(gain, seen=seen)

    def _warp(self, state: SDAState, warp: ModelWarp) -> None:
        state.pixels.warp(warp)
        # A code cannot be interpolated, so the means are encoded anew. The variances stay.
        state.scratch.tilings.encode(state.pixels.model.image, None, state.patches.mean)

    def _segment(self, state: SDAState, image: Image, view: View, learning: Learning) -> Floats:
        alpha = learning.rate
        pixels, work, tilings = state.pixels, state.scratch, state.scratch.tilings
        learns = alpha > 0 and view.learnable
        pixels.measure_noise(image, view, alpha)

        encode = partial(tilings.encode, view.image, None if view.is_warped else image, work.codes)
        compare = partial(pixels.compare, view, alpha, self.recover)
        together(view.image.shape, encode, compare)  # Equation 5.
        if learns and (relit := pixels.relit_background()) is not None:
            tilings.encode(relit, None, state.patches.mean)
        floor = tilings.encoder.variance * np.float32(self.leastDeviation**2)
        K = self.K * math.sqrt(learning.sensitivity)
        state.patches.classify(work.codes, floor, K, self.C, work.foreground)  # Equation 8.

        vote = tilings.vote(work.foreground)
        if self.snap:
            evidence = pixels.snap(vote, self.tau, learning.sensitivity)
        else:
            evidence = pixels.accept(vote, self.tau)
        pixels.validate_blobs(view, self.recover)
        if learns:
            learning.deferred_updates.append(
                partial(self._learn, state, image, view, learning, alpha)
            )
        interpolation = cv2.INTER_LINEAR if self.snap else cv2.INTER_NEAREST
        log_odds = view.in_frame(evidence * np.float32(_LOG_ODDS))
        doubled = cv2.resize(log_odds, None, fx=HALF, fy=HALF, interpolation=interpolation)
        return np.asarray(doubled[: image.shape[0], : image.shape[1]], np.float32)

    def _learn(
        self, state: SDAState, image: Image, view: View, learning: Learning, alpha: float
    ) -> None:
        pixels, work, patches = state.pixels, state.scratch, state.patches
        no_update = np.zeros_like(pixels.mask)
        if cv2.countNonZero(learning.held):
            no_update = shrink_mask(learning.held, HALF)
        if self.recover and pixels.policy.is_occluded(pixels.mask):
            no_update |= ~pixels.mask
        if pixels.frames < self.medianFrames:
            work.tilings.touching(no_update, work.covered)
            patches.take_median(state.first_codes[: pixels.frames + 1], work.codes, work.covered)
        elif view.warp is None:  # The variances stay in place, and would learn a followed object.
            # A flagged patch in which snapping found no object was a false alarm, and learns.
            work.tilings.touching(no_update | pixels.mask if self.snap else no_update, work.covered)
            if not self.snap:
                work.covered |= work.foreground
            patches.learn(work.codes, work.covered, alpha)  # Equations 6 and 7.
        frames = absorption_time(self.absorbAfter, learning) if self.recover else self.absorbAfter
        replaced = pixels.learn(image, view, no_update, alpha, frames)
        if replaced is not None:
            # A patch waits for the last of its foreground, or the rest would never be replaced.
            work.tilings.touching(no_update | (pixels.mask & ~replaced), work.covered)
            work.tilings.touching(replaced, work.foreground)
            patches.adopt(work.codes, work.foreground & ~work.covered)

    def _check_state(self, state: SDAState) -> None:
        super()._check_state(state)
        if not 1 <= state.pixels.frames < 2**62:
            raise InputError(f"a model cannot have learnt from {state.pixels.frames} frames")

    def _background(self, state: SDAState) -> Image:
        return state.pixels.background()

    def _rescale(self, state: SDAState, gain: float, offset: float) -> None:
        state.pixels.relight(np.full(3, gain, np.float32), offset)
        state.scratch.tilings.encode(state.pixels.model.image, None, state.patches.mean)
        state.first_codes[:] = state.patches.mean

    def _automatic_rate(self, frames: int) -> float:
        memory = max(_MEMORY * self.history, 2)
        return 1 / (memory if self.medianFrames else min(frames + 1, memory))

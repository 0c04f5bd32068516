"""A Gaussian mixture, smoothed along a spanning tree and the flow, over a superpixel hierarchy.

Chen, Wei, Yang, Li, Wang and Yang, "Spatiotemporal GMM for Background Subtraction with Superpixel
Hierarchy", TPAMI 2018. Equation numbers are the paper's; docs/stshbm.md lists what differs.
"""

from itertools import repeat
from typing import ClassVar

import cv2
import numpy as np

from ...contract.errors import InputError
from ...kernels import planes
from ...kernels.arrays import Floats, Image, Mask, mask_of
from ...kernels.threads import together
from ...scene.blobs import SETTLING_FRAMES, attached_ghosts, clean_up
from ...scene.illumination import is_uneven, texture_change, update_local_gain
from ...scene.noise import temporal_variance
from ...scene.update_policy import absorption_time
from ...scene.view import View
from ...scene.warping import ModelWarp
from ...subtractor import Learning
from . import evidence, mixture, update_rules
from .flow import vote_weights
from .hierarchy import Hierarchy
from .mixture import Observation
from .parameters import PAPER, STSHBMParameters
from .state import STSHBMState

_THRESHOLD = 12.0  # The squared distance of foreground, at the default sensitivity.
_STATIC_BETA = 0.65  # Superpixels count even on static background, for the first gust of wind.
_MIN_FILL_EVIDENCE = -0.4  # The clean-up never fills pixels with less evidence.
_CLEAN_UP_SIZE = 3  # Pixels. A distant person is no wider.
_LEAF_AREA = 3200  # Pixels. Until the mixtures have learnt it, a whole bough may be foreground.
_OUTLIER_EVIDENCE = -0.2  # About where a colour no longer matches any background mode.
_YOUNG_FRAMES = 10  # Until then, the mixtures have not learnt the size of the noise.
_MAX_STEADY_GAIN = 0.04  # A larger change of exposure clips pixels, which would pass for motion.
_OBJECT_MARGIN = np.ones((3, 3), np.uint8)
_TIME_CONSTANTS = 5  # `history` is this many time constants of the running means.


class STSHBM(STSHBMParameters):
    """Mixture, spanning tree, optical flow and superpixel hierarchy (Chen et al., 2018)."""

    name = "stshbm"
    sensitivity_exponent = 1 / 3
    knows_shadows = True
    scene_switch = "steady"
    presets: ClassVar = {"paper": PAPER}

    def _start(self, image: Image) -> STSHBMState:
        if not self.hierarchy:
            return STSHBMState.start(image, None, int(self.flow))
        hierarchy = Hierarchy.empty(image.shape[:2], self.scales, self.tiles)
        passes = 1 + self.smoothEveryScale * len(hierarchy.regions)
        return STSHBMState.start(image, hierarchy, self.flow * passes)

    def _segment(self, state: STSHBMState, image: Image, view: View, learning: Learning) -> Floats:
        work, threshold = state.scratch, _THRESHOLD * learning.sensitivity
        observation = self._observe(state, image, view, learning)
        is_due = view.disturbed or learning.is_check_due
        together(
            image.shape,
            lambda: self._pixel_evidence(state, observation, threshold, is_due),
            lambda: self._guide_and_flow(state, view.image),
            lambda: self._update_superpixels(state, learning),
        )
        if state.hierarchy:
            self._blend_scales(state, state.hierarchy, observation, threshold)
        if self.texture:
            texture = work.texture_change, state.dynamics.texture_change, state.dynamics.static
            evidence.weigh_texture(work.match.shaded_distance, threshold, *texture, work.evidence)
        self._smooth(state, -1)

        mask = self._mask(state, learning.frames < SETTLING_FRAMES and not view.moving)
        if learning.rate > 0 and view.learnable:
            learning.deferred_updates.append(
                lambda: self._learn(state, observation, mask, learning, view.gain)
            )
        else:
            state.remember(mask)
        evidence.log_odds(work.evidence, mask, work.log_odds)
        return view.in_frame(work.log_odds)

    def _reference(self, state: STSHBMState) -> tuple[Image, Mask]:
        return planes.to_bgr(state.background, state.scratch.median), state.mask

    def _restart(self, state: STSHBMState, background: Image, image: Image) -> None:
        state.restart(background)

    def _relight(self, state: STSHBMState, gain: Floats, seen: Image | None) -> None:
        state.relight(gain, seen=seen)

    def _warp(self, state: STSHBMState, warp: ModelWarp) -> None:
        state.warp(warp)

    def _observe(
        self, state: STSHBMState, image: Image, view: View, learning: Learning
    ) -> Observation:
        work, noise = state.scratch, np.zeros(2, np.float32)
        planes.to_ycrcb(view.image, work.ycrcb, work.image)
        if self.denoise:
            if view.disturbed or learning.is_check_due or state.noise.is_young:
                state.noise.measure(image, view.moving)
            if learning.frames == 1 and learning.rate > 0:  # Only now is the noise known.
                state.blur_first_frame()
            # The mean of few frames is noisy too.
            noise[:] = (
                state.noise.variances * state.noise.blur(work.ycrcb) * (1 + 1 / learning.frames)
            )
            if learning.frames < _YOUNG_FRAMES:  # Compressed noise is blotchy, and outlasts a blur.
                luma, red, blue = map(temporal_variance, work.ycrcb, state.background)
                np.maximum(noise, (luma, red + blue), out=noise)
        return Observation(work.ycrcb, state.local_gain, noise)

    def _pixel_evidence(
        self, state: STSHBMState, observation: Observation, threshold: float, is_due: bool
    ) -> None:
        """Section 2.1: each pixel's own evidence. Also the local gain and the texture."""
        work, image, noise = state.scratch, observation.image, observation.deviation
        change, gain = work.texture_change, state.local_gain
        if self.texture or self.unevenLight:
            texture_change(image[0], state.background[0], noise, work.spare, change)
        if not self.unevenLight:
            gain.fill(1)
        elif (is_due or is_uneven(gain)) and not state.policy.is_occluded(state.mask):
            update_local_gain(image, state.background, change, state.mask, gain)
        mixture.compare(state.modes, observation, work.match)
        evidence.from_distance(work.match.distance, threshold, work.pixel_evidence)
        self._decide(work.pixel_evidence)
        np.copyto(work.evidence, work.pixel_evidence)

    def _update_superpixels(self, state: STSHBMState, learning: Learning) -> None:
        """Section 3: the superpixels, and their weight."""
        if state.hierarchy:
            if learning.rate > 0:
                state.hierarchy.rebuild_next_tile(state.modes, self.tiles)
            state.dynamics.static_weight(state.confident, state.scratch.static_weight)

    def _guide_and_flow(self, state: STSHBMState, image: Image) -> None:
        """Algorithm 1, lines 2 and 3: the picture that the tree will span, and the flow."""
        work = state.scratch
        if self.denoise:
            blurred = planes.to_bgr(work.ycrcb, work.image) if state.noise.is_strong else image
            image = np.asarray(cv2.medianBlur(blurred, 3, work.median))
        work.smoother.set_guide(image)
        if self.flow:
            work.flow.track(work.ycrcb[0], state.luma, self.flowStride)

    def _blend_scales(
        self, state: STSHBMState, hierarchy: Hierarchy, observation: Observation, threshold: float
    ) -> None:
        """Equations 20-23: from pixels up to the largest superpixels."""
        work, as_published = state.scratch, self.blendBy == "colour"
        own, blended = work.pixel_evidence.ravel(), work.evidence.ravel()
        if as_published:
            weights = hierarchy.betas(self._background(state))
        else:  # Superpixels only take foreground away, and mostly where the background moves.
            pixels = np.flatnonzero(own > 0)
            weights = repeat((pixels, work.static_weight.take(pixels) * np.float32(_STATIC_BETA)))
        for scale, (regions, (pixels, beta)) in enumerate(
            zip(hierarchy.regions, weights, strict=False)
        ):
            if self.smoothEveryScale:
                self._smooth(state, scale)
            regional = mixture.region_distances(hierarchy.mixtures, regions, *observation, pixels)
            evidence.from_distance(regional, threshold, regional)
            self._decide(regional)
            if not as_published:
                np.minimum(regional, own[pixels], out=regional)
            blended[pixels] = regional + beta * (blended[pixels] - regional)  # Equation 23.

    def _smooth(self, state: STSHBMState, scale: int) -> None:
        """The paper's F: along the tree (equations 3-11), then along the flow (12-18)."""
        work = state.scratch
        evidence.steepen(work.evidence, self.steepness)
        work.smoother.smooth(work.evidence, 255 * self.sigma, self.stepCost, self.skipCalm)
        self._decide(work.evidence)
        if self.flow:
            weights = vote_weights(self.voteDecay, self.voteTolerance, self.binary)
            first_vote = self.restartVotes and self.binary
            work.flow.vote(
                work.evidence, state.votes[scale], weights, self.restartVotes, first_vote
            )
            self._decide(work.evidence)

    def _decide(self, values: Floats) -> None:
        """End a stage. With `binary`, its evidence becomes the paper's b, written as 1 and -1."""
        if self.binary:
            np.subtract(2 * (values > 0).view(np.int8), 1, out=values)
        elif self.steepness != 1:
            evidence.steepen(values, self.steepness)

    def _mask(self, state: STSHBMState, is_settling: bool) -> Mask:
        """Threshold the evidence, and score and validate the blobs."""
        work = state.scratch
        mask = mask_of(work.evidence > 0)
        if self.cleanUp:
            mask = clean_up(mask, mask_of(work.evidence > _MIN_FILL_EVIDENCE), _CLEAN_UP_SIZE)
        is_guarded, images = self.update == "guarded", (work.ycrcb, state.background)
        if not (self.cleanUp or is_guarded) or not mask.any() or state.policy.is_occluded(mask):
            work.blobs.accept(mask)
            return mask
        young = state.policy.young if is_guarded else np.zeros_like(mask)
        work.blobs.score(mask, *images, attached_ghosts(mask, young, *images, state.luma))
        if self.cleanUp:
            leaf_area = _LEAF_AREA if is_settling else 0
            work.blobs.drop_unclear(mask, work.evidence, state.dynamics.static, leaf_area)
        return mask

    def _learn(
        self,
        state: STSHBMState,
        observation: Observation,
        mask: Mask,
        learning: Learning,
        gain: Floats | None,
    ) -> None:
        work, rates = state.scratch, state.scratch.spare
        if self.update == "guarded":
            outliers = mask_of(work.pixel_evidence > _OUTLIER_EVIDENCE) & state.dynamics.static
            frames = absorption_time(self.absorbAfter, learning)
            state.policy.plan(work.blobs, outliers, learning.held, learning.rate, frames, rates)
        else:
            if self.update == "agreed":
                chosen = update_rules.agreed(mask_of(work.pixel_evidence > 0), mask)
            else:
                image, chosen = update_rules.from_neighbours(
                    observation.image, mask | learning.held, learning.frames
                )
                observation = observation._replace(image=image)
                mixture.compare(state.modes, observation, work.match)
            rate = np.float32(max(learning.rate, 1 / (learning.frames + 1)))
            np.multiply(chosen & (learning.held == 0), rate, rates)
        mixture.learn(state.modes, observation, work.match.slot, rates, state.background)
        motion = cv2.absdiff(work.ycrcb[0], state.luma)
        if gain is not None and np.abs(gain - 1).max() > _MAX_STEADY_GAIN:
            motion.fill(0)
        # An object's rim and shadow move too, and a blob that was dropped may be an object.
        objects = state.mask.copy()
        objects.ravel()[work.blobs.pixels] = 255
        cv2.dilate(objects, _OBJECT_MARGIN, objects)
        state.dynamics.learn(rates, work.texture_change, motion, objects, observation.deviation)
        if learning.is_check_due:
            state.dynamics.find_static()
        state.remember(mask)

    def _automatic_rate(self, frames: int) -> float:
        return -float(np.expm1(-_TIME_CONSTANTS / self.history))

    def _background(self, state: STSHBMState) -> Image:
        return planes.to_bgr(state.background)

    def _rescale(self, state: STSHBMState, gain: float, offset: float) -> None:
        state.relight(np.full(3, gain, np.float32), offset)

    def _check_state(self, state: STSHBMState) -> None:
        super()._check_state(state)
        if state.hierarchy and state.hierarchy.regions.max() >= len(state.hierarchy.mixtures):
            raise InputError("a pixel belongs to a superpixel that does not exist")


class SSHBM(STSHBM):
    """Mixture, spanning tree and superpixel hierarchy, without the flow (Chen et al., 2018)."""

    name = "sshbm"
    flow = STSHBM.flow.with_default(False)


class STBM(STSHBM):
    """Mixture, spanning tree and optical flow, without the hierarchy (Chen et al., 2018)."""

    name = "stbm"
    hierarchy = STSHBM.hierarchy.with_default(False)


class SBM(STBM):
    """A Gaussian mixture, smoothed along a spanning tree (Chen et al., 2018)."""

    name = "sbm"
    flow = STSHBM.flow.with_default(False)

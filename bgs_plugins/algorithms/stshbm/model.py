"""The steps by which `stshbm` and its variants classify a frame and learn from it."""

from itertools import repeat

import cv2
import numpy as np

from ...contract.errors import InputError
from ...core.model import Learning
from ...kernels import planes
from ...kernels.arrays import Floats, Image, Mask, mask_of
from ...kernels.threads import together
from ...scene.view import View
from ..extensions.blobs import SETTLING_FRAMES, attached_ghosts, clean_up
from ..extensions.illumination import is_uneven, texture_change, update_local_gain
from ..extensions.noise import temporal_variance
from . import evidence, mixture, update_rules
from .flow import vote_weights
from .hierarchy import Hierarchy
from .mixture import Observation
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


class STSHBMModel(STSHBMState):
    """Equation numbers are the paper's."""

    def classify(self, image: Image, view: View, learning: Learning) -> Floats:
        work, threshold = self.scratch, _THRESHOLD * learning.sensitivity
        observation = self._observe(image, view, learning)
        is_due = view.disturbed or learning.is_check_due
        together(
            image.shape,
            lambda: self._pixel_evidence(observation, threshold, is_due),
            lambda: self._guide_and_flow(view.image),
            lambda: self._update_superpixels(learning),
        )
        if self.hierarchy:
            self._blend_scales(self.hierarchy, observation, threshold)
        if self.settings.texture:
            texture = work.texture_change, self.dynamics.texture_change, self.dynamics.static
            evidence.weigh_texture(work.match.shaded_distance, threshold, *texture, work.evidence)
        self._smooth(-1)

        mask = self._mask(learning.frames < SETTLING_FRAMES and not view.moving)
        work.observation, work.mask = observation, mask
        evidence.log_odds(work.evidence, mask, work.log_odds)
        return view.in_frame(work.log_odds)

    def _observe(self, image: Image, view: View, learning: Learning) -> Observation:
        work, noise = self.scratch, np.zeros(2, np.float32)
        planes.to_ycrcb(view.image, work.ycrcb, work.image)
        if self.settings.denoise:
            if view.disturbed or learning.is_check_due or self.noise.is_young:
                self.noise.measure(image, view.moving)
            if learning.frames == 1 and learning.rate > 0:  # Only now is the noise known.
                self.blur_first_frame()
            # The mean of few frames is noisy too.
            noise[:] = (
                self.noise.variances * self.noise.blur(work.ycrcb) * (1 + 1 / learning.frames)
            )
            if learning.frames < _YOUNG_FRAMES:  # Compressed noise is blotchy, and outlasts a blur.
                luma, red, blue = map(temporal_variance, work.ycrcb, self.mean)
                np.maximum(noise, (luma, red + blue), out=noise)
        return Observation(work.ycrcb, self.local_gain, noise)

    def _pixel_evidence(self, observation: Observation, threshold: float, is_due: bool) -> None:
        """Section 2.1: each pixel's own evidence. Also the local gain and the texture."""
        work, image, noise = self.scratch, observation.image, observation.deviation
        change, gain = work.texture_change, self.local_gain
        if self.settings.texture or self.settings.unevenLight:
            texture_change(image[0], self.mean[0], noise, work.spare, change)
        if not self.settings.unevenLight:
            gain.fill(1)
        elif (is_due or is_uneven(gain)) and not self.policy.is_occluded(self.mask):
            update_local_gain(image, self.mean, change, self.mask, gain)
        mixture.compare(self.modes, observation, work.match)
        evidence.from_distance(work.match.distance, threshold, work.pixel_evidence)
        self._decide(work.pixel_evidence)
        np.copyto(work.evidence, work.pixel_evidence)

    def _update_superpixels(self, learning: Learning) -> None:
        """Section 3: the superpixels, and their weight."""
        if self.hierarchy:
            if learning.rate > 0:
                self.hierarchy.rebuild_next_tile(self.modes, self.settings.tiles)
            self.dynamics.static_weight(self.confident, self.scratch.static_weight)

    def _guide_and_flow(self, image: Image) -> None:
        """Algorithm 1, lines 2 and 3: the picture that the tree will span, and the flow."""
        work = self.scratch
        if self.settings.denoise:
            blurred = planes.to_bgr(work.ycrcb, work.image) if self.noise.is_strong else image
            image = np.asarray(cv2.medianBlur(blurred, 3, work.median))
        work.smoother.set_guide(image)
        if self.settings.flow:
            work.flow.track(work.ycrcb[0], self.luma, self.settings.flowStride)

    def _blend_scales(
        self, hierarchy: Hierarchy, observation: Observation, threshold: float
    ) -> None:
        """Equations 20-23: from pixels up to the largest superpixels."""
        work, as_published = self.scratch, self.settings.blendBy == "colour"
        own, blended = work.pixel_evidence.ravel(), work.evidence.ravel()
        if as_published:
            weights = hierarchy.betas(self.background())
        else:  # Superpixels only take foreground away, and mostly where the background moves.
            pixels = np.flatnonzero(own > 0)
            weights = repeat((pixels, work.static_weight.take(pixels) * np.float32(_STATIC_BETA)))
        for scale, (regions, (pixels, beta)) in enumerate(
            zip(hierarchy.regions, weights, strict=False)
        ):
            if self.settings.smoothEveryScale:
                self._smooth(scale)
            regional = mixture.region_distances(hierarchy.mixtures, regions, *observation, pixels)
            evidence.from_distance(regional, threshold, regional)
            self._decide(regional)
            if not as_published:
                np.minimum(regional, own[pixels], out=regional)
            blended[pixels] = regional + beta * (blended[pixels] - regional)  # Equation 23.

    def _smooth(self, scale: int) -> None:
        """The paper's F: along the tree (equations 3-11), then along the flow (12-18)."""
        work = self.scratch
        evidence.steepen(work.evidence, self.settings.steepness)
        work.smoother.smooth(
            work.evidence, 255 * self.settings.sigma, self.settings.stepCost, self.settings.skipCalm
        )
        self._decide(work.evidence)
        if self.settings.flow:
            weights = vote_weights(
                self.settings.voteDecay, self.settings.voteTolerance, self.settings.binary
            )
            first_vote = self.settings.restartVotes and self.settings.binary
            work.flow.vote(
                work.evidence, self.votes[scale], weights, self.settings.restartVotes, first_vote
            )
            self._decide(work.evidence)

    def _decide(self, values: Floats) -> None:
        """End a stage. With `binary`, its evidence becomes the paper's b, written as 1 and -1."""
        if self.settings.binary:
            np.subtract(2 * (values > 0).view(np.int8), 1, out=values)
        elif self.settings.steepness != 1:
            evidence.steepen(values, self.settings.steepness)

    def _mask(self, is_settling: bool) -> Mask:
        """Threshold the evidence, and score and validate the blobs."""
        work = self.scratch
        mask = mask_of(work.evidence > 0)
        if self.settings.cleanUp:
            mask = clean_up(mask, mask_of(work.evidence > _MIN_FILL_EVIDENCE), _CLEAN_UP_SIZE)
        is_guarded, images = self.settings.update == "guarded", (work.ycrcb, self.mean)
        if (
            not (self.settings.cleanUp or is_guarded)
            or not mask.any()
            or self.policy.is_occluded(mask)
        ):
            work.blobs.accept(mask)
            return mask
        young = self.policy.young if is_guarded else np.zeros_like(mask)
        work.blobs.score(mask, *images, attached_ghosts(mask, young, *images, self.luma))
        if self.settings.cleanUp:
            leaf_area = _LEAF_AREA if is_settling else 0
            work.blobs.drop_unclear(mask, work.evidence, self.dynamics.static, leaf_area)
        return mask

    def learn(self, image: Image, view: View, learning: Learning) -> None:
        observation, mask, gain = self.scratch.observation, self.scratch.mask, view.gain
        if learning.rate == 0 or not view.learnable:
            self.remember(mask)
            return
        work, rates = self.scratch, self.scratch.spare
        if self.settings.update == "guarded":
            outliers = mask_of(work.pixel_evidence > _OUTLIER_EVIDENCE) & self.dynamics.static
            self.policy.plan(
                work.blobs, outliers, learning.held, learning.rate, learning.absorbed, rates
            )
        else:
            if self.settings.update == "agreed":
                chosen = update_rules.agreed(mask_of(work.pixel_evidence > 0), mask)
            else:
                image, chosen = update_rules.from_neighbours(
                    observation.image, mask | learning.held, learning.frames
                )
                observation = observation._replace(image=image)
                mixture.compare(self.modes, observation, work.match)
            rate = np.float32(max(learning.rate, 1 / (learning.frames + 1)))
            np.multiply(chosen & (learning.held == 0), rate, rates)
        mixture.learn(self.modes, observation, work.match.slot, rates, self.mean)
        motion = cv2.absdiff(work.ycrcb[0], self.luma)
        if gain is not None and np.abs(gain - 1).max() > _MAX_STEADY_GAIN:
            motion.fill(0)
        # An object's rim and shadow move too, and a blob that was dropped may be an object.
        objects = self.mask.copy()
        objects.ravel()[work.blobs.pixels] = 255
        cv2.dilate(objects, _OBJECT_MARGIN, objects)
        self.dynamics.learn(rates, work.texture_change, motion, objects, observation.deviation)
        if learning.is_check_due:
            self.dynamics.find_static()
        self.remember(mask)

    def automatic_rate(self, frames: int) -> float:
        return -float(np.expm1(-_TIME_CONSTANTS / self.settings.history))

    @property
    def follows_camera(self) -> bool:
        return self.settings.steady

    def check(self) -> None:
        if self.hierarchy and self.hierarchy.regions.max() >= len(self.hierarchy.mixtures):
            raise InputError("a pixel belongs to a superpixel that does not exist")

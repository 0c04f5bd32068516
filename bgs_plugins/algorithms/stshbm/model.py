"""The background model of `stshbm` and its variants. Equation numbers are the paper's."""

from dataclasses import dataclass
from itertools import repeat
from typing import TYPE_CHECKING, Self

import cv2
import numpy as np

from ...contract.errors import InputError
from ...contract.model_file import stored
from ...core.model import Learning, SceneModel
from ...kernels.arrays import Array, Floats, Image, Mask, mask_of
from ...kernels.threads import together
from ...scene.view import View
from ...scene.warping import ModelWarp
from ..extensions.blobs import SETTLING_FRAMES, LabelledBlobs, attached_ghosts, clean_up
from ..extensions.illumination import is_uneven, texture_change, unlit_pixels, update_local_gain
from ..extensions.noise import NoiseEstimate, temporal_variance
from ..extensions.update_policy import UpdatePolicy
from . import evidence, mixture, update_rules
from .dynamics import BackgroundDynamics
from .flow import Flow, vote_weights
from .hierarchy import Hierarchy
from .mixture import Observation
from .spanning_tree import TreeSmoother

if TYPE_CHECKING:
    from .subtractor import STSHBM

_THRESHOLD = 12.0  # The squared distance of foreground, at the default sensitivity.
_STATIC_BETA = 0.65  # Superpixels count even on static background, for the first gust of wind.
_MIN_FILL_EVIDENCE = -0.4  # The clean-up never fills pixels with less evidence.
_CLEAN_UP_SIZE = 3  # Pixels. A distant person is no wider.
_LEAF_AREA = 3200  # Pixels. Until the mixtures have learnt it, a whole bough may be foreground.
_OUTLIER_EVIDENCE = -0.2  # About where a colour no longer matches any background mode.
_CONFIDENT_EVIDENCE = 0.4  # Moving leaves seldom reach this after smoothing, and objects do.
_YOUNG_FRAMES = 10  # Until then, the mixtures have not learnt the size of the noise.
_MAX_STEADY_GAIN = 0.04  # A larger change of exposure clips pixels, which would pass for motion.
_OBJECT_MARGIN = np.ones((3, 3), np.uint8)
_TIME_CONSTANTS = 5  # `history` is this many time constants of the running means.


class _Buffers:
    """Work space for one frame. Arrays are (H, W)."""

    # What `classify` leaves for `learn`.
    observation: Observation
    mask: Mask

    def __init__(self, shape: tuple[int, ...]) -> None:
        self.smoother, self.flow = TreeSmoother(shape), Flow(shape)
        self.match, self.blobs = mixture.MixtureMatch.empty(shape), LabelledBlobs(shape)
        self.evidence, self.pixel_evidence, self.log_odds = np.zeros((3, *shape), np.float32)
        self.texture_change, self.spare = np.zeros((2, *shape), np.float32)


@dataclass
class STSHBMModel(SceneModel):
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
    scratch: _Buffers = stored("scratch")
    settings: "STSHBM" = stored(None)

    @classmethod
    def start(cls, image: Image, settings: "STSHBM") -> Self:
        """The model of one (H, W, 3) image."""
        shape, mean, hierarchy, passes = image.shape[:2], mixture.to_ycrcb(image), None, 1
        if settings.hierarchy:
            hierarchy = Hierarchy.empty(shape, settings.scales, settings.tiles)
            passes += settings.smoothEveryScale * len(hierarchy.regions)
        return cls(
            modes=mixture.start(mean),
            mean=mean,
            hierarchy=hierarchy,
            dynamics=BackgroundDynamics.start(shape),
            policy=UpdatePolicy.start(shape),
            noise=NoiseEstimate.start(image),
            local_gain=np.ones(shape, np.float32),
            luma=mean[0].copy(),
            mask=np.zeros(shape, np.uint8),
            confident=np.zeros(shape, np.uint8),
            votes=np.zeros((settings.flow * passes, 2, *shape), np.float32),
            scratch=_Buffers(shape),
            settings=settings,
        )

    def classify(self, image: Image, view: View, learning: Learning) -> Floats:
        work, threshold = self.scratch, _THRESHOLD * learning.sensitivity
        work.observation = observation = self._observe(image, view, learning)
        is_due = view.disturbed or learning.is_check_due
        together(
            image.shape,
            lambda: self._pixel_evidence(observation, threshold, is_due),
            lambda: self._guide_and_flow(view.image, observation.image),
            lambda: self._rebuild_superpixels(learning),
        )
        if self.hierarchy:
            self._blend_scales(self.hierarchy, observation, threshold)
        if self.settings.texture:
            texture = work.texture_change, self.dynamics.texture_change, self.dynamics.static
            evidence.weigh_texture(work.match.shaded_distance, threshold, *texture, work.evidence)
        self._smooth(-1)

        work.mask = self._mask(learning.frames < SETTLING_FRAMES and not view.moving)
        evidence.log_odds(work.evidence, work.mask, work.log_odds)
        return view.in_frame(work.log_odds)

    def _observe(self, image: Image, view: View, learning: Learning) -> Observation:
        planes, noise = mixture.to_ycrcb(view.image), np.zeros(2, np.float32)
        if self.settings.denoise:
            if view.disturbed or learning.is_check_due or self.noise.is_young:
                self.noise.measure(image, view.moving)
            if learning.frames == 1 and learning.rate > 0:  # Only now is the noise known.
                self._blur_first_frame()
            # The mean of few frames is noisy too.
            noise[:] = self.noise.variances * self.noise.blur(planes) * (1 + 1 / learning.frames)
            if learning.frames < _YOUNG_FRAMES:  # Compressed noise is blotchy, and outlasts a blur.
                luma, red, blue = map(temporal_variance, planes, self.mean)
                np.maximum(noise, (luma, red + blue), out=noise)
        return Observation(planes, self.local_gain, noise)

    def _blur_first_frame(self) -> None:
        """Start the mixtures from the background image, blurred as the noisy frames will be."""
        self.noise.blur(self.mean)
        self.modes, self.luma = mixture.start(self.mean), self.mean[0].copy()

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
        evidence.from_distance(work.match.distance.ravel(), threshold, work.pixel_evidence.ravel())
        self._decide(work.pixel_evidence)
        np.copyto(work.evidence, work.pixel_evidence)

    def _rebuild_superpixels(self, learning: Learning) -> None:
        """Section 3."""
        if self.hierarchy and learning.rate > 0:
            self.hierarchy.rebuild_next_tile(self.modes, self.settings.tiles)

    def _guide_and_flow(self, image: Image, planes: Array) -> None:
        """Algorithm 1, lines 2 and 3: the picture that the tree will span, and the flow."""
        if self.settings.denoise:
            blurred = mixture.to_bgr(planes) if self.noise.is_strong else image
            image = np.asarray(cv2.medianBlur(blurred, 3))
        self.scratch.smoother.set_guide(image)
        if self.settings.flow:
            self.scratch.flow.track(planes[0], self.luma, self.settings.flowStride)

    def _blend_scales(self, hierarchy: Hierarchy, seen: Observation, threshold: float) -> None:
        """Equations 20-23: from pixels up to the largest superpixels."""
        work, as_published = self.scratch, self.settings.blendBy == "colour"
        own, blended = work.pixel_evidence.ravel(), work.evidence.ravel()
        if as_published:
            weights = hierarchy.betas(self.background())
        else:  # Superpixels only take foreground away, and mostly where the background moves.
            pixels, static = np.flatnonzero(own > 0), self.dynamics.static_weight(self.confident)
            weights = repeat((pixels, static.take(pixels) * np.float32(_STATIC_BETA)))
        for scale, regions in enumerate(hierarchy.regions):
            pixels, beta = next(weights)
            if self.settings.smoothEveryScale:
                self._smooth(scale)
            distances = mixture.region_distances(hierarchy.mixtures, regions, seen, pixels)
            evidence.from_distance(distances, threshold, regional := np.empty_like(distances))
            self._decide(regional)
            if not as_published:
                np.minimum(regional, own[pixels], out=regional)
            blended[pixels] = regional + beta * (blended[pixels] - regional)  # Equation 23.

    def _smooth(self, scale: int) -> None:
        """The paper's F: along the tree (equations 3-11), then along the flow (12-18)."""
        values, settings, work = self.scratch.evidence, self.settings, self.scratch
        evidence.steepen(values, settings.steepness)
        work.smoother.smooth(values, 255 * settings.sigma, settings.stepCost, settings.skipCalm)
        self._decide(values)
        if settings.flow:
            weights = vote_weights(settings.voteDecay, settings.voteTolerance, settings.binary)
            restart = settings.restartVotes
            work.flow.vote(values, self.votes[scale], weights, restart, restart and settings.binary)
            self._decide(values)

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
        is_guarded, images = self.settings.update == "guarded", (work.observation.image, self.mean)
        needs_scores = self.settings.cleanUp or is_guarded
        if not (needs_scores and mask.any()) or self.policy.is_occluded(mask):
            work.blobs.accept(mask)
            return mask
        young = self.policy.young if is_guarded else np.zeros_like(mask)
        work.blobs.score(mask, *images, attached_ghosts(mask, young, *images, self.luma))
        if self.settings.cleanUp:
            leaf_area = _LEAF_AREA if is_settling else 0
            work.blobs.drop_unclear(mask, work.evidence, self.dynamics.static, leaf_area)
        return mask

    def learn(self, image: Image, view: View, learning: Learning) -> None:
        work = self.scratch
        if learning.rate > 0 and view.learnable:
            self._learn_mixtures(learning, work.spare)
            self._learn_dynamics(view.gain, work.spare)
            if learning.is_check_due:
                self.dynamics.find_static()
        self.luma, self.mask = work.observation.image[0], work.mask
        if self.hierarchy:
            self.confident = mask_of(work.evidence > _CONFIDENT_EVIDENCE)

    def _learn_mixtures(self, learning: Learning, rates: Floats) -> None:
        """Fill (H, W) `rates` by the chosen rule, and learn at them."""
        work, observation, held = self.scratch, self.scratch.observation, learning.held
        if self.settings.update == "guarded":
            outliers = mask_of(work.pixel_evidence > _OUTLIER_EVIDENCE) & self.dynamics.static
            self.policy.plan(work.blobs, outliers, held, learning.rate, learning.absorbed, rates)
        else:
            if self.settings.update == "agreed":
                chosen = update_rules.agreed(mask_of(work.pixel_evidence > 0), work.mask)
            else:
                final, frames = work.mask | held, learning.frames
                image, chosen = update_rules.from_neighbours(observation.image, final, frames)
                observation = observation._replace(image=image)
                mixture.compare(self.modes, observation, work.match)
            rate = np.float32(max(learning.rate, 1 / (learning.frames + 1)))
            np.multiply(chosen & (held == 0), rate, rates)
        mixture.learn(self.modes, observation, work.match.slot, rates, self.mean)

    def _learn_dynamics(self, gain: Floats | None, rates: Floats) -> None:
        work, observation = self.scratch, self.scratch.observation
        motion = cv2.absdiff(observation.image[0], self.luma)
        if gain is not None and np.abs(gain - 1).max() > _MAX_STEADY_GAIN:
            motion.fill(0)
        # An object's rim and shadow move too, and a blob that was dropped may be an object.
        objects = self.mask.copy()
        objects.ravel()[work.blobs.pixels] = 255
        cv2.dilate(objects, _OBJECT_MARGIN, objects)
        self.dynamics.learn(rates, work.texture_change, motion, objects, observation.deviation)

    def automatic_rate(self, frames: int) -> float:
        return -float(np.expm1(-_TIME_CONSTANTS / self.settings.history))

    @property
    def follows_camera(self) -> bool:
        return self.settings.steady

    def check(self) -> None:
        if self.hierarchy and self.hierarchy.regions.max() >= len(self.hierarchy.mixtures):
            raise InputError("a pixel belongs to a superpixel that does not exist")

    def background(self) -> Image:
        return mixture.to_bgr(self.mean)

    def reference(self) -> tuple[Image, Mask]:
        return self.background(), self.mask

    def restart(self, background: Image, image: Image) -> None:
        fresh = self.start(background, self.settings)
        if fresh.hierarchy and self.hierarchy:
            fresh.hierarchy.next_tile = self.hierarchy.next_tile
        vars(self).update(vars(fresh), noise=self.noise)
        self._blur_first_frame()

    def warp(self, warp: ModelWarp) -> None:
        seen = mixture.to_ycrcb(warp.image)
        mixture.move(self.modes, self.mean, warp, seen)
        warp.fields(self.dynamics, BackgroundDynamics.start(self.mask.shape))
        warp.fields(self.policy, UpdatePolicy.start(self.mask.shape))
        warp.planes(self.local_gain, 1)
        warp.planes(self.luma, seen[0], cv2.INTER_LINEAR)
        for array in (self.mask, self.confident, self.votes):
            warp.planes(array)
        if self.hierarchy:  # Superpixels belong to fixed tiles, so they are built anew.
            self.hierarchy.mixtures[:] = 0

    def rescale(self, gain: float, offset: float) -> None:
        self.relight(np.full(3, gain, np.float32), None, offset)

    def relight(self, gain: Floats, seen: Image | None, offset: float = 0) -> None:
        """Multiply the background's BGR channels by (3,) `gain`, and add `offset`.

        `seen`, a frame in the new exposure, shows where the change did not reach, and what clipping
        hid. The superpixels' mixtures follow as their tiles are rebuilt.
        """
        colours, unlit = np.zeros_like(self.mean), np.zeros_like(self.mask)
        if seen is not None:
            colours = mixture.to_planes(seen)
            self.policy.relearn(gain, self.dynamics.static)
            unlit = unlit_pixels(seen, self.background(), gain)
        cv2.convertScaleAbs(self.luma, self.luma, float(gain.mean()), offset)  # This is no motion.
        mixture.relight(self.modes, gain.astype(np.float32), np.float32(offset), colours, unlit)
        mixture.mean_colour(self.modes, self.mean)

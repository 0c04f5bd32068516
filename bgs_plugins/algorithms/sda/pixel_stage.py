"""What `sda` adds to the paper: a background model for each pixel, at half the frame's size.

It gives the background image, and the outlines to which the vote snaps. It also shows changes of
illumination and ghosts, about which a patch's code says nothing. These change slowly, so at a low
learning rate each is checked only every few frames, or when a frame differs more than usual.
"""

import math
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from ...contract.model_file import stored
from ...kernels.arrays import Array, Floats, Image, Mask, mask_of
from ...kernels.full_background import (
    learn_full_background,
    replace_full_background,
    sharpen_background,
)
from ...kernels.scaling import enlarge_mask, shrink
from ...scene.view import View
from ...scene.warping import ModelWarp
from ..extensions.blobs import SETTLING_FRAMES, LabelledBlobs, attached_ghosts
from ..extensions.illumination import is_uneven, texture_change, unlit_pixels, update_local_gain
from ..extensions.noise import NoiseEstimate
from ..extensions.update_policy import MAX_OUTLIER_AGE, UpdatePolicy
from .pixel_model import PixelComparison, PixelModel
from .snapping import snap
from .tilings import HALF

# The period of each periodic task, in frames, and its phase. No two fall on one frame.
_UPDATE, _NOISE_CHECK, _SCENE_CHECK, _GAIN_CHECK = (3, 0), (6, 1), (12, 4), (12, 10)
_MAX_PERIODIC_RATE = 0.04  # At any higher learning rate, every task runs on every frame.
# The background is dynamic where this share of the pixels in a window has a higher variance.
_MAX_STATIC_VARIANCE, _DYNAMIC_SHARE, _DYNAMIC_WINDOW = 25, 0.25, 15
_OUTLIER_DISTANCE = 3.0  # Deviations.
_THRESHOLD = 3.5  # A foreground pixel's least distance from its mean, in deviations.
_LEAF_AREA = 160  # Pixels. The patches ignore larger moving parts of the background from the start.
# The patches' means are encoded again when this share of the background has become brighter or
# darker by this share plus these grey levels. Smaller changes do not pass equation 8.
_RELIT_AREA, _RELIT_SHARE, _RELIT_LEVELS = 0.03, 0.06, 2


class _PixelBuffers:
    """Work space for one frame."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self.comparison = PixelComparison(shape)
        self.blobs = LabelledBlobs(shape, HALF)
        self.rates: Floats = np.zeros(shape, np.float32)
        self.has_measured_gain = False


@dataclass
class PixelStage:
    """Arrays are at half the frame's size, but for `full_background`."""

    model: PixelModel = stored("model")
    full_background: Image = stored("full_background")
    noise: NoiseEstimate = stored("noise")
    policy: UpdatePolicy = stored("policy")
    mask: Mask = stored("mask")  # The last frame's foreground.
    luma: Array = stored("luma")  # The last frame's brightness.
    static: Mask = stored("static")  # Where the background does not move.
    local_gain: Floats = stored("local_gain")  # The last frame's, on the model's brightness.
    encoded_brightness: Floats = stored("encoded_brightness")  # Of the last `relit_background`.
    frames: int = stored("frames")
    scratch: _PixelBuffers = stored("scratch")

    @classmethod
    def start(cls, image: Image) -> Self:
        """The state after the first (H, W, 3) frame."""
        small = shrink(image, HALF)
        shape = small.shape[:2]
        work, gain = _PixelBuffers(shape), np.ones(shape, np.float32)
        work.comparison.load(small, small)
        return cls(
            model=PixelModel.start(small),
            full_background=image.copy(),
            noise=NoiseEstimate.start(small),
            policy=UpdatePolicy.start(shape),
            mask=np.zeros(shape, np.uint8),
            luma=work.comparison.seen[0].copy(),
            static=np.full(shape, 255, np.uint8),
            local_gain=gain,
            encoded_brightness=_brightness(work.comparison, gain),
            frames=1,
            scratch=work,
        )

    def background(self) -> Image:
        """The background image, sharp and at the frame's size."""
        return sharpen_background(self.model.image, self.full_background, HALF)

    def is_scene_check_due(self, rate: float) -> bool:
        """Whether the scene stage should check this frame, at this learning rate."""
        return self._is_due(_SCENE_CHECK, rate)

    def measure_noise(self, image: Image, view: View, rate: float) -> None:
        """Update the noise estimate from the (H, W, 3) frame, if that is due."""
        if rate > 0 and self._is_due(_NOISE_CHECK, rate):
            self.noise.measure(shrink(image, HALF) if view.is_warped else view.image, view.moving)

    def relight(self, gain: Floats, offset: float = 0.0, seen: Image | None = None) -> None:
        """Change the model as if each frame had been (3,) `gain` x frame + `offset`."""
        matrix = np.column_stack([np.diag(gain), np.full(3, offset)])
        unlit = None if seen is None else unlit_pixels(seen, self.model.image, gain)
        self.model.relight(matrix, seen, unlit)
        cv2.transform(self.full_background, matrix, self.full_background)

    def warp(self, warp: ModelWarp) -> None:
        """Move the model with the camera. `learn` then replaces the full background."""
        model = self.model
        warp.picture(model.mean)
        cv2.convertScaleAbs(model.mean.clip(0, None, out=model.mean), model.image)
        warp.planes(model.variance)
        warp.planes(self.mask)
        warp.planes(self.luma, interpolation=cv2.INTER_LINEAR)
        warp.planes(self.static)
        warp.planes(self.local_gain, 1)
        warp.fields(self.policy, UpdatePolicy.start(self.mask.shape))

    def compare(self, view: View, rate: float, recover: bool) -> None:
        """Measure each pixel's distance from the model, with a local gain if `recover`."""
        work, comparison = self.scratch, self.scratch.comparison
        comparison.load(view.image, self.model.image)
        noise_left = self.noise.blur(comparison.seen)
        self.noise.blur(comparison.expected)
        # The mean of few frames is noisy too.
        noise = self.noise.variances * np.float32(noise_left * (1 + 1 / self.frames))
        comparison.noise = math.sqrt(noise[0])
        seen, expected, change = comparison.seen, comparison.expected, comparison.texture_change
        texture_change(seen[0], expected[0], comparison.noise, comparison.spare, change)
        changing = (view.disturbed and view.new_background is None) or is_uneven(self.local_gain)
        due = changing or self._is_due(_GAIN_CHECK, rate)
        work.has_measured_gain = recover and due and not self.policy.is_occluded(self.mask)
        if work.has_measured_gain:
            update_local_gain(seen, expected, change, self.mask, self.local_gain)
        elif not recover:
            self.local_gain.fill(1)
        self.model.compare(comparison, self.local_gain, noise)

    def relit_background(self) -> Image | None:
        """The background times the local gain, if that has changed since the last call."""
        if not self.scratch.has_measured_gain:
            return None
        now = _brightness(self.scratch.comparison, self.local_gain)
        before = self.encoded_brightness
        changed = cv2.absdiff(now, before) > _RELIT_SHARE * before + _RELIT_LEVELS
        if np.count_nonzero(changed) <= _RELIT_AREA * changed.size:
            return None
        self.encoded_brightness = now
        gain = cv2.merge([self.local_gain] * 3)
        return np.asarray(cv2.multiply(self.model.image, gain, dtype=cv2.CV_8U))

    def snap(self, vote: Floats, tau: float, sensitivity: float) -> Floats:
        """Evidence that is above 0 inside the outlines that lie within the vote."""
        # The patches adapt to an object that creeps, so lasting outliers need no vote.
        vote[(self.policy.foreground_age > MAX_OUTLIER_AGE) & (self.static != 0)] = 1
        evidence = np.full_like(vote, -1)
        if vote.max() >= tau:
            threshold = _THRESHOLD * math.sqrt(sensitivity)
            snap(vote, tau, threshold, self.scratch.comparison, self.model.variance[0], evidence)
        return evidence

    def find_blobs(self, evidence: Floats, view: View, recover: bool) -> None:
        """Threshold `evidence`. To `recover`, take ghosts and unclear blobs out of it."""
        self.mask = mask = mask_of(evidence > 0)
        blobs = self.scratch.blobs
        images = self.scratch.comparison.seen, self.scratch.comparison.expected
        if recover and cv2.countNonZero(mask) and not self.policy.is_occluded(mask):
            blobs.score(mask, *images, attached_ghosts(mask, self.policy.young, *images, self.luma))
            is_settling = self.frames < SETTLING_FRAMES and not view.moving
            blobs.drop_unclear(mask, evidence, self.static, _LEAF_AREA if is_settling else 0)
            evidence.ravel()[blobs.pixels[mask.take(blobs.pixels) == 0]] *= -1
        else:
            blobs.accept(mask)
        self.luma[:] = images[0][0]

    def learn(
        self, image: Image, view: View, no_update: Mask, rate: float, absorbed: Mask | None
    ) -> Mask | None:
        """Learn the frame outside the foreground and `no_update`. Return the pixels, if any, that
        were replaced outright: absorbed objects and ghosts."""
        work, comparison = self.scratch, self.scratch.comparison
        due, period = self._is_due(_UPDATE, rate), _UPDATE[0] if _is_periodic(rate) else 1
        self.frames += 1
        if view.warp is not None:
            seen, hidden = view.in_model(image, HALF, None), _doubled(self.mask, image.shape)
            replace_full_background(self.full_background, seen, hidden, self.model.image, HALF)
        if not due and absorbed is None:
            return None
        # What a moving camera follows raises the variance too, and must not pass for leaves.
        limit = np.inf if view.moving else _MAX_STATIC_VARIANCE
        varying = cv2.blur(mask_of(self.model.variance[0] > limit), (_DYNAMIC_WINDOW,) * 2)
        self.static = mask_of(varying < round(255 * _DYNAMIC_SHARE))
        outliers = mask_of(comparison.distance > _OUTLIER_DISTANCE) & self.static
        self.policy.plan(work.blobs, outliers, no_update, rate * period, absorbed, work.rates)
        self.model.learn(view.image, comparison, work.rates)
        replaced = mask_of(work.rates == 1) if work.rates.max() == 1 else None
        if not view.is_warped:  # A resampled frame has lost its fine detail.
            hidden = _doubled(mask_of(work.rates == 0), image.shape)
            learn_full_background(self.full_background, image, hidden, self.frames // period)
        if replaced is not None:
            cv2.copyTo(image, _doubled(replaced, image.shape), self.full_background)
        return replaced

    def _is_due(self, task: tuple[int, int], rate: float) -> bool:
        return not _is_periodic(rate) or self.frames % task[0] == task[1]


def _is_periodic(rate: float) -> bool:
    return 0 < rate <= _MAX_PERIODIC_RATE


def _doubled(mask: Mask, shape: tuple[int, ...]) -> Mask:
    return enlarge_mask(mask, HALF, np.empty(shape[:2], np.uint8))


def _brightness(comparison: PixelComparison, gain: Floats) -> Floats:
    smooth = cv2.blur(comparison.expected[0], (4, 4), anchor=(0, 0))
    return np.asarray(smooth[::4, ::4] * gain[::4, ::4], np.float32)

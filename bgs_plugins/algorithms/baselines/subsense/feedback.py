"""SuBSENSE's feedback: each pixel's threshold and update period, and the whole frame's resets."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from ....contract.model_file import stored
from ....kernels.arrays import Array, Floats, Image, Mask
from ....kernels.jit import kernel
from ....kernels.threads import in_bands

_LONG_MEAN, _SHORT_MEAN = 100, 25  # Frames.
_COLOUR_LIMIT, _STABLE_COLOUR_CUT = 30, 6  # For one channel, at a threshold factor of 1.
_PATTERN_LIMIT = 3  # Bits for one channel. An unstable pixel gets twice this.
_UNSTABLE_FACTOR, _UNSTABLE_NOISE = 3, 0.1  # Beyond either, a pixel is unstable.
_GHOST_FOREGROUND, _GHOST_CHANGE = 0.995, 0.01  # A ghost is always foreground, and never changes.
_FIRST_STEP = 10
_DYNAMIC_DISTANCE = np.float32(0.1)  # A mean distance above this marks dynamic background.
_PERIOD_RISE, _PERIOD_FALL = np.array([0.5, 0.25], np.float32)
_STEP_RISE, _STEP_FALL, _FACTOR_CHANGE = np.array([1, 0.1, 0.01], np.float32)
_HALF, _ONE = np.array([0.5, 1], np.float32)
_TINY = np.float32(1e-20)  # Left to shrink towards zero, a mean becomes denormal and slow.

_CELL = 8  # The whole frame is compared at this reduction.
_SLOW_CHANGE, _RESET_CHANGE, _REARM_CHANGE = 7, 15, 30  # Grey levels.
_ARMED_FRAMES, _COOLDOWN = 1000, 25
_PERIOD_BOUNDS = 2, 256


def mean_rates(time: int) -> Floats:
    """The rates of a long and of a short running mean, at frame number `time`."""
    return np.asarray(1 / np.minimum(time, [_LONG_MEAN, _SHORT_MEAN]), np.float32)


def move_means(means: Floats, values: Array, rates: Floats, free: Mask | None = None) -> None:
    """Move (2, ...) long and short `means` towards `values`, where `free` is non-zero."""
    for mean, rate in zip(means, rates, strict=False):
        cv2.accumulateWeighted(values + _TINY, mean, float(rate), free)


@dataclass
class PixelFeedback:
    """(H, W) planes. Those with a first axis of 2 are a long and a short running mean."""

    factor: Floats = stored("factor")  # R, on the thresholds of distance.
    step: Floats = stored("step")  # v, by which R and T change.
    period: Floats = stored("period")  # T: one frame in this many is stored.
    unstable: Array = stored("unstable")
    distances: Floats = stored("distances")  # (2, H, W), from the samples.
    raw_labels: Floats = stored("raw_labels")  # (2, H, W)
    final_labels: Floats = stored("final_labels")  # (2, H, W)
    change: Floats = stored("change")  # The short mean of the distance between frames.

    @classmethod
    def start(cls, shape: tuple[int, ...], period: int) -> Self:
        """The feedback of (H, W) pixels that have seen one frame."""
        return cls(
            factor=np.ones(shape, np.float32),
            step=np.full(shape, _FIRST_STEP, np.float32),
            period=np.full(shape, period, np.float32),
            unstable=np.zeros(shape, np.bool_),
            distances=np.zeros((2, *shape), np.float32),
            raw_labels=np.zeros((2, *shape), np.float32),
            final_labels=np.zeros((2, *shape), np.float32),
            change=np.zeros(shape, np.float32),
        )

    def limits(self, scale: float, is_grey: bool) -> Array:
        """(2, H, W): the largest sums of colour and of pattern differences in a match."""
        limits = np.empty((2, *self.factor.shape), np.int32)
        in_bands(_limits, self.factor.shape, self.factor, self.unstable, np.float32(scale), limits)
        if is_grey:  # One channel gets half the threshold.
            limits[0] = limits[0] // 6 * 3
        return limits

    def observe(
        self, raw: Mask, distance: Floats, change: Floats, rates: Floats, free: Mask
    ) -> None:
        """Judge which pixels are unstable, and then add a frame's (H, W) results to the means."""
        is_noisy = (self.raw_labels - self.final_labels > _UNSTABLE_NOISE).any(axis=0)
        self.unstable = (self.factor > _UNSTABLE_FACTOR) | is_noisy
        move_means(self.distances, distance, rates, free)
        move_means(self.raw_labels, raw & 1, rates, free)
        move_means(self.change[None], change, rates[1:], free)

    def ghosts(self) -> Array:
        """(H, W): whether a pixel has long been foreground without changing."""
        return np.asarray((self.raw_labels[1] > _GHOST_FOREGROUND) & (self.change < _GHOST_CHANGE))

    def adjust(
        self, raw: Mask, previous: Mask, blinks: Mask, held: Mask, bounds: tuple[int, int]
    ) -> None:
        """Raise the thresholds where labels blink, and slow the update where objects are."""
        controls, masks = (self.factor, self.step, self.period), (raw, previous, blinks, held)
        low, high = np.array(bounds, np.float32)
        in_bands(_adjust, raw.shape, controls, self.unstable, self.distances, masks, low, high)


@dataclass
class FrameFeedback:
    """Detects a change of the whole scene, after which the samples must be renewed quickly."""

    means: Floats = stored("means")  # (2, H / 8, W / 8, 3), long and short.
    change: float = stored("change")  # G: how far they differ, in grey levels.
    frames_armed: int = stored("frames_armed")  # Since the last reset.
    cooldown: int = stored("cooldown")

    @classmethod
    def start(cls, image: Image) -> Self:
        """The state after the first (H, W, 3) image."""
        return cls(np.stack([_reduced(image)] * 2).astype(np.float32), 0.0, 0, 0)

    @property
    def period_bounds(self) -> tuple[int, int]:
        """The shortest and the longest update period."""
        if self.change < _SLOW_CHANGE:
            return _PERIOD_BOUNDS
        return 1, max(_PERIOD_BOUNDS[1] >> int(min(self.change, 255) / 2), 1)

    def needs_reset(self, image: Image, rates: Floats, is_grey: bool = False) -> bool:
        """Take in a frame, and return whether the scene has just changed."""
        move_means(self.means, _reduced(image), rates)
        gaps = np.abs(self.means[0] - self.means[1]).max(axis=2)
        self.change = float(np.floor(gaps / (2 if is_grey else 1)).mean())
        is_armed = self.frames_armed <= _ARMED_FRAMES
        fires = is_armed and self.change >= _RESET_CHANGE and self.cooldown == 0
        rearms = not is_armed and self.change >= _REARM_CHANGE
        self.frames_armed = 0 if fires or rearms else self.frames_armed + is_armed
        self.cooldown = max((_COOLDOWN if fires else self.cooldown) - 1, 0)
        return fires


def _reduced(image: Image) -> Image:
    size = max(image.shape[1] // _CELL, 1), max(image.shape[0] // _CELL, 1)
    return np.asarray(cv2.resize(image, size, interpolation=cv2.INTER_AREA))


@kernel
def _limits(
    top: int, bottom: int, factor: Floats, unstable: Array, scale: np.float32, limits: Array
) -> None:
    for y in range(top, bottom):
        for x in range(factor.shape[1]):
            bounded = min(factor[y, x], np.float32(16))  # Here every sample matches already.
            colour = _COLOUR_LIMIT * bounded - (0 if unstable[y, x] else _STABLE_COLOUR_CUT)
            limits[0, y, x] = 3 * np.int32(colour * scale)
            bits = (1 << np.int32(bounded + _HALF)) + _PATTERN_LIMIT * (1 + unstable[y, x])
            limits[1, y, x] = 3 * np.int32(bits * scale)


@kernel
def _adjust(
    top: int,
    bottom: int,
    controls: tuple[Floats, Floats, Floats],
    unstable: Array,
    distances: Floats,
    masks: tuple[Mask, Mask, Mask, Mask],
    low: np.float32,
    high: np.float32,
) -> None:
    raw, previous, blinks, held = masks
    factors, steps, periods = controls
    for y in range(top, bottom):
        for x in range(raw.shape[1]):
            if held[y, x]:
                continue
            factor, step, period = factors[y, x], steps[y, x], periods[y, x]
            smaller = min(distances[0, y, x], distances[1, y, x])
            larger = max(distances[0, y, x], distances[1, y, x], _TINY)
            was_object = previous[y, x] != 0
            is_object = was_object | ((raw[y, x] != 0) & (smaller < _DYNAMIC_DISTANCE))
            period += (_PERIOD_RISE / step if is_object else -_PERIOD_FALL * step) / larger
            periods[y, x] = min(max(period, low), high)

            fall = _STEP_FALL * np.float32(0.25 if was_object else 0.5 if unstable[y, x] else 1)
            is_dynamic = (blinks[y, x] != 0) & (larger > _DYNAMIC_DISTANCE)
            steps[y, x] = step = step + _STEP_RISE if is_dynamic else max(step - fall, _STEP_FALL)

            rises = factor < np.square(_ONE + smaller + smaller)
            change = step - _STEP_FALL if rises else -_ONE / step
            factors[y, x] = max(factor + _FACTOR_CHANGE * change, _ONE)

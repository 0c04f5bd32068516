"""Background dynamics: where the background itself moves, as leaves and water do."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from ...contract.model_file import stored
from ...kernels.arrays import Array, Floats, Mask, mask_of
from ...kernels.jit import kernel

# A pixel has moved if it changed by this many grey levels, plus this many deviations of the noise.
_MIN_MOTION, _NOISE_DEVIATIONS = 6, 3
# The highest learning rates. Motion is learnt slowly, so that one missed object does not count.
_MAX_TEXTURE_RATE, _MAX_MOTION_RATE = np.array([0.1, 0.01], np.float32)
# Motion is averaged over 7 x 7 samples, 3 pixels apart. Leaves move over areas, and edges do not.
_WINDOW, _STEP = 7, 3
_EDGE_FREQUENCY = 0.04  # The motion frequency that the flickering edges of a static scene reach.
_MAX_STATIC_FREQUENCY = 0.075  # A busy road stays below this, and a tree in the wind does not.
_FREQUENCY_SIGMA = 0.12  # At this much more, the static weight has fallen to 0.6.
# Exclude confident foreground, so that heavy traffic is not taken for dynamic background.
_OBJECT_DISCOUNT = 0.5
_ZERO, _ONE = np.array([0, 1], np.float32)
_NEGLIGIBLE = np.float32(1e-9)  # Keeps decaying means away from denormal numbers, which are slow.


@dataclass
class BackgroundDynamics:
    """Arrays are (H, W). The running means are over the frames in which a pixel is background."""

    texture_change: Floats = stored("texture_change")
    motion_frequency: Floats = stored("motion_frequency")  # The share of frames in which it moves.
    static: Mask = stored("static")  # As of the last `find_static`.

    @classmethod
    def start(cls, shape: tuple[int, ...]) -> Self:
        static = np.full(shape, 255, np.uint8)
        return cls(np.zeros(shape, np.float32), np.zeros(shape, np.float32), static)

    def learn(
        self, rates: Floats, texture_change: Floats, motion: Array, objects: Array, noise: float
    ) -> None:
        """Learn one frame at (H, W) `rates`. `motion` is its difference from the frame before,
        which says nothing of the background under `objects`."""
        limit = np.float32(_MIN_MOTION + _NOISE_DEVIATIONS * noise)
        means = self.texture_change, self.motion_frequency
        _learn(rates, texture_change, motion, objects, limit, *means)

    def find_static(self) -> None:
        """Set `static` to 255 where the background around a pixel seldom moves."""
        cells = mask_of(_local_mean(self.motion_frequency) < _MAX_STATIC_FREQUENCY)
        cv2.resize(cells, self.static.shape[::-1], self.static, interpolation=cv2.INTER_NEAREST)

    def static_weight(self, objects: Mask) -> Array:
        """(H, W): 1 on static background and around `objects`, and down to 0 where it moves."""
        discount = _local_mean(objects) * (_OBJECT_DISCOUNT / 255)
        excess = np.maximum(_local_mean(self.motion_frequency) - discount - _EDGE_FREQUENCY, 0)
        weight = np.exp(excess * excess * (-0.5 / _FREQUENCY_SIGMA**2))
        return np.asarray(cv2.resize(weight, self.static.shape[::-1]))


def _local_mean(plane: Array) -> Floats:
    return np.asarray(cv2.boxFilter(plane[::_STEP, ::_STEP], cv2.CV_32F, (_WINDOW, _WINDOW)))


@kernel
def _learn(
    rates: Floats,
    change: Floats,
    motion: Array,
    objects: Mask,
    limit: np.float32,
    usual: Floats,
    frequency: Floats,
) -> None:
    for y in range(rates.shape[0]):
        for x in range(rates.shape[1]):
            rate = rates[y, x]
            usual[y, x] += min(rate, _MAX_TEXTURE_RATE) * (change[y, x] + _NEGLIGIBLE - usual[y, x])
            moved = _ONE if np.float32(motion[y, x]) > limit else _NEGLIGIBLE
            step = _ZERO if objects[y, x] else min(rate, _MAX_MOTION_RATE)
            updated = frequency[y, x] + step * (moved - frequency[y, x])
            frequency[y, x] = _ZERO if rate == _ONE else updated

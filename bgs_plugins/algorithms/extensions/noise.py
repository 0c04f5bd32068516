"""Estimating a camera's noise, and blurring as much as it calls for."""

import math
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from ...contract.model_file import stored
from ...kernels.arrays import Array, Floats, Image
from ...kernels.jit import inline

_SAMPLES = 1200  # Their median is within about 4% of the whole frame's.
_MEMORY = 8  # Measurements in the running mean.
_MEDIAN_ABSOLUTE = 0.6745  # The median of |x| for a normal variable, in deviations.
_MIN_CHANGED_SHARE = 0.25  # Where fewer samples change, the frame is a repeat and shows no noise.
_NOISE_OF_UNIT_BLUR = 11.0  # The deviation of brightness that a blur of one pixel is right for.
_MIN_BLUR = 0.5  # Pixels. A narrower Gaussian removes too little noise to be worth its time.
# Compression and small changes of illumination shift brightness and colour by these grey levels,
# or by these shares of the brightness if that is more.
_LUMA_LEVELS, _LUMA_SHARE = np.array([2, 0.06], np.float32)
_CHROMA_LEVELS, _CHROMA_SHARE = np.array([1.8, 0.018], np.float32)
_TINT_SHARE = np.float32(0.08)  # A lamp shifts colour by this share of the brightness that it adds.


@inline
def least_variances(luma: np.float32, lit: np.float32) -> tuple[np.float32, np.float32]:
    """What to add to the variances of brightness and of colour, for background of brightness `luma`
    that the local gain takes to `lit`. Even without noise, a real pixel is never constant."""
    brightness = max(_LUMA_LEVELS, _LUMA_SHARE * max(luma, lit))
    colour, tint = max(_CHROMA_LEVELS, _CHROMA_SHARE * luma), _TINT_SHARE * (lit - luma)
    return brightness * brightness, colour * colour + tint * tint


@dataclass
class NoiseEstimate:
    """Noise is what differs both from the next pixel and from the frame before."""

    last_gradients: Array = stored("last_gradients")  # (3, N), at sample points, in YCrCb.
    deviations: Floats = stored("deviations")  # (3,), of Y, Cr and Cb.
    measurements: int = stored("measurements", default=0)

    @classmethod
    def start(cls, image: Image) -> Self:
        return cls(_sample_gradients(image), np.zeros(3, np.float32))

    def measure(self, image: Image, is_camera_moving: bool = False) -> None:
        """Bring the estimate up to date with the next (H, W, 3) frame."""
        gradients = _sample_gradients(image)
        change = np.abs(gradients - self.last_gradients)
        self.last_gradients = gradients
        if np.count_nonzero(change[0]) > _MIN_CHANGED_SHARE * change.shape[1]:
            change.sort()
            # Each change sums four noisy values, so its deviation is twice theirs.
            measured = change[:, change.shape[1] // 2] / (2 * _MEDIAN_ABSOLUTE)
            if is_camera_moving and self.measurements:  # Motion can only add to a measurement.
                measured, self.measurements = np.minimum(measured, self.deviations), 0
            self.measurements = min(self.measurements + 1, _MEMORY)
            self.deviations += (measured - self.deviations) / self.measurements

    @property
    def is_young(self) -> bool:
        """Whether the estimate still rests on few frames."""
        return self.measurements < _MEMORY

    @property
    def is_strong(self) -> bool:
        """Whether there is enough noise for `blur` to do anything."""
        return bool(self.deviations[0] >= _NOISE_OF_UNIT_BLUR * _MIN_BLUR**2)

    @property
    def variances(self) -> Floats:
        """The variance of brightness, and the sum of the two colour channels' variances."""
        squares = self.deviations**2
        return np.array([squares[0], squares[1] + squares[2]])

    def blur(self, planes: Array) -> float:
        """Blur (3, H, W) `planes` in place. Return the share of the noise's variance left."""
        if not self.is_strong:
            return 1.0
        sigma = math.sqrt(self.deviations[0] / _NOISE_OF_UNIT_BLUR)
        size = 2 * math.ceil(2 * sigma - 0.3) + 1  # About two deviations to each side.
        for plane in planes:
            cv2.GaussianBlur(plane, (size, size), sigma, plane)
        return float(np.square(cv2.getGaussianKernel(size, sigma)).sum() ** 2)


def temporal_variance(plane: Array, earlier: Array) -> float:
    """The variance of noise of any grain, from the quartiles of (H, W) `plane` less `earlier`."""
    step = _step(plane)
    change = np.subtract(plane[::step, ::step], earlier[::step, ::step], dtype=np.int16).ravel()
    change.sort()
    spread = change[3 * len(change) // 4] - change[len(change) // 4]
    return float(spread / (2 * _MEDIAN_ABSOLUTE)) ** 2 / 2


def _step(image: Array) -> int:
    return max(1, round(math.sqrt(image.shape[0] * image.shape[1] / _SAMPLES)))


def _sample_gradients(image: Image) -> Array:
    step = _step(image)
    rows = cv2.cvtColor(image[::step], cv2.COLOR_BGR2YCrCb)
    pairs = np.subtract(rows[:, :-1:step], rows[:, 1::step], dtype=np.int16)
    return np.ascontiguousarray(pairs.reshape(-1, 3).T)

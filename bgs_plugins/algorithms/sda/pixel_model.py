"""A running Gaussian for each pixel, and a frame's distance from it."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from ...contract.model_file import stored
from ...kernels.arrays import Array, Floats, Image, Mask
from ...kernels.jit import kernel
from ..extensions.illumination import NEAR_WHITE
from ..extensions.noise import least_variances

_GAIN_ERROR = np.float32(0.25)  # The share of a local change of brightness that may be wrong.
_DARK_OFFSET = np.float32(8)  # Keeps the ratio of two dark pixels near 1.
_MAX_RATIO = np.float32(1.5)  # A larger brightness ratio would amplify a dark pixel's colour noise.
# In variances. Errors are capped, so that a missed object does not blind the pixel to the next one.
_MAX_ERROR = np.float32(2)
_MAX_MEAN = 1000  # A mean may exceed white, so that it is right again when the light dims.
_NEGLIGIBLE = np.float32(1e-20)  # Keeps running means away from denormal numbers, which are slow.
_CHROMA_SCALE = np.float32(0.7)  # Fits colour differences into 8 bits.


class PixelComparison:
    """Work space: a frame and the background image, in planes of (H, W)."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self.seen, self.expected = np.zeros((2, 3, *shape), np.uint8)  # As `_to_planes`.
        self.distance = np.zeros(shape, np.float32)  # In deviations.
        self.errors = np.zeros((2, *shape), np.float32)  # Squared, of brightness and of colour.
        self.texture_change, self.spare = np.zeros((2, *shape), np.float32)
        self.noise = 0.0  # The deviation of the noise in `seen[0]`.

    def load(self, image: Image, background: Image) -> None:
        """Split two (H, W, 3) images into `seen` and `expected`."""
        _to_planes(image.ravel(), self.seen.reshape(3, -1))
        _to_planes(background.ravel(), self.expected.reshape(3, -1))


@dataclass
class PixelModel:
    """Each pixel's running mean and variance."""

    mean: Floats = stored("mean")  # (H, W, 3), BGR.
    variance: Floats = stored("variance")  # (2, H, W), of brightness and of one colour channel.
    image: Image = stored("image")  # `mean` in 8 bits.

    @classmethod
    def start(cls, image: Image) -> Self:
        """The model of one (H, W, 3) image."""
        return cls(
            image.astype(np.float32), np.zeros((2, *image.shape[:2]), np.float32), image.copy()
        )

    def compare(self, comparison: PixelComparison, gain: Floats, noise: Floats) -> None:
        """Fill in the distance from the mean times (H, W) `gain`, and the errors.

        No variance counts as less than `noise`: that of brightness, and of both colours together.
        """
        planes = (comparison.seen, comparison.expected, self.variance, comparison.errors)
        seen, expected, variance, errors = (each.reshape(len(each), -1) for each in planes)
        _compare(seen, expected, gain.ravel(), variance, noise, errors, comparison.distance.ravel())

    def learn(self, image: Image, comparison: PixelComparison, rates: Floats) -> None:
        """Move each pixel towards `image` at its (H, W) rate."""
        _learn_mean(image.ravel(), rates.ravel(), self.mean.ravel(), self.image.ravel())
        self.variance += rates * (comparison.errors - self.variance)

    def relight(self, matrix: Array, seen: Image | None = None, unlit: Mask | None = None) -> None:
        """Change the model as if each image had passed through the (3, 4) affine `matrix`.

        `seen`, a frame in the new exposure, shows what clipping hid. `unlit` means stay the same.
        """
        clipped = (self.image > NEAR_WHITE) & (self.mean <= 255)
        before, self.mean = self.mean, np.asarray(cv2.transform(self.mean, matrix), np.float32)
        self.mean.clip(0, _MAX_MEAN, out=self.mean)
        if seen is not None:
            np.maximum(self.mean, seen, out=self.mean, where=clipped)
        if unlit is not None:
            cv2.copyTo(before, unlit, self.mean)
        self.variance *= min(matrix.diagonal().mean(), 255) ** 2
        self.variance.clip(0, 255**2, out=self.variance)
        cv2.convertScaleAbs(self.mean, self.image)


@kernel
def _to_planes(image: Array, planes: Array) -> None:
    """BGR to brightness, and red and blue less brightness around 128. Brightness is the plain mean
    of the channels, which has the least noise."""
    for i in range(planes.shape[1]):
        blue, green = np.float32(image[3 * i]), np.float32(image[3 * i + 1])
        red = np.float32(image[3 * i + 2])
        luma = (blue + green + red) * np.float32(1 / 3)
        planes[0, i] = np.int32(luma + np.float32(0.5))
        planes[1, i] = np.int32((red - luma) * _CHROMA_SCALE + np.float32(128.5))
        planes[2, i] = np.int32((blue - luma) * _CHROMA_SCALE + np.float32(128.5))


@kernel
def _compare(
    seen: Array,
    expected: Array,
    gain: Floats,
    variance: Floats,
    noise: Floats,
    errors: Floats,
    distance: Floats,
) -> None:
    half, grey = np.float32(0.5), np.float32(128)
    luma_noise, chroma_noise = noise[0], noise[1] * half
    for i in range(len(distance)):
        luma, known = np.float32(seen[0, i]), np.float32(expected[0, i])
        lit = min(known * gain[i], np.float32(255))
        # Colour differences grow and shrink with the brightness.
        ratio = min((luma + _DARK_OFFSET) / (known + _DARK_OFFSET), _MAX_RATIO)
        red = np.float32(seen[1, i]) - grey - ratio * (np.float32(expected[1, i]) - grey)
        blue = np.float32(seen[2, i]) - grey - ratio * (np.float32(expected[2, i]) - grey)
        luma_error, chroma_error = (luma - lit) * (luma - lit), red * red + blue * blue
        luma_floor, chroma_floor = least_variances(known, lit)
        luma_floor += np.square(_GAIN_ERROR * (lit - known))
        luma_variance = max(variance[0, i], luma_noise) + luma_floor
        chroma_variance = max(variance[1, i], chroma_noise) + chroma_floor
        distance[i] = np.sqrt(luma_error / luma_variance + chroma_error / chroma_variance)
        errors[0, i] = min(luma_error + _NEGLIGIBLE, _MAX_ERROR * luma_variance)
        errors[1, i] = min(chroma_error * half + _NEGLIGIBLE, _MAX_ERROR * chroma_variance)


@kernel
def _learn_mean(image: Array, rates: Floats, mean: Floats, rounded: Array) -> None:
    for pixel in range(len(rates)):
        rate = rates[pixel]
        for channel in range(3):
            i = 3 * pixel + channel
            value, old = np.float32(image[i]), mean[i]
            # A clipped value says only that the true one is at least as bright.
            target = max(value, old) if value > NEAR_WHITE and old > 255 else value
            new = old + rate * (target + _NEGLIGIBLE - old)
            mean[i] = new
            rounded[i] = np.int32(min(new, np.float32(255)) + np.float32(0.5))

"""Gaussian mixtures over YCrCb, with one variance for brightness and one for colour.

A pixel's mixture is `modes[:, y, :, x]`: (FIELDS, MODES) numbers. Each field of each mode is a
contiguous row, so that the kernels work on many pixels at once. Images are (3, H, W) `uint8`.
Kernels avoid `x**2`, which Numba compiles to code that is several times slower.
"""

from typing import NamedTuple

import cv2
import numpy as np

from ...kernels.arrays import Array, Floats, Image, Mask
from ...kernels.jit import inline, kernel
from ...kernels.threads import in_bands
from ...scene.warping import ModelWarp
from ..extensions.illumination import NEAR_WHITE
from ..extensions.noise import least_variances

MODES, FIELDS = 4, 6
WEIGHT, LUMA, RED, BLUE, LUMA_VARIANCE, CHROMA_VARIANCE = range(FIELDS)
BACKGROUND_WEIGHT = np.float32(0.1)
"""A mode at least this heavy is background."""

_ZERO, _ONE, _GREY, _WHITE, _INFINITY = np.array([0, 1, 128, 255, np.inf], np.float32)
# OpenCV's YCrCb.
_RED_SHARE, _GREEN_SHARE, _BLUE_SHARE = np.array([0.299, 0.587, 0.114], np.float32)
_RED_SCALE, _BLUE_SCALE = np.array([0.713, 0.564], np.float32)
# Of brightness: in the first frame's modes, and in later ones.
_FIRST_VARIANCE, _NEW_VARIANCE = np.array([16, 36], np.float32)
# Until more is known, an edge may vary by this share of its contrast.
_FIRST_JITTER = np.float32(0.1)
_CHROMA_SHARE = np.float32(0.5)  # A new mode's variance of colour, over that of brightness.
_MATCH_DISTANCE = np.float32(9)  # The squared distance within which a colour belongs to a mode.
_DARKEST_SHADOW = np.float32(0.45)  # As a share of the lit brightness.
_DARK_OFFSET = np.float32(16)  # Added to both sides of a brightness ratio, to steady it near black.
_NEGLIGIBLE = np.float32(1e-6)  # Left to shrink, numbers become denormal, which is slow.

_Colour = tuple[np.float32, np.float32, np.float32]
_Pair = tuple[np.float32, np.float32]


def to_planes(image: Image) -> Array:
    """The (3, H, W) channels of (H, W, 3) `image`."""
    planes = np.empty((3, *image.shape[:2]), np.uint8)
    cv2.split(image, list(planes))
    return planes


def to_ycrcb(image: Image) -> Array:
    """The (3, H, W) YCrCb planes of BGR `image`."""
    return to_planes(np.asarray(cv2.cvtColor(image, cv2.COLOR_BGR2YCrCb)))


def to_bgr(planes: Array) -> Image:
    """The image of YCrCb `planes`."""
    return np.asarray(cv2.cvtColor(cv2.merge(list(planes)), cv2.COLOR_YCrCb2BGR))


class MixtureMatch(NamedTuple):
    """How each pixel of an image compares with its mixture. All are (H, W)."""

    distance: Floats
    """Squared, to the nearest background mode."""
    shaded_distance: Floats
    """The same, if any shadow may have fallen on the pixel."""
    slot: Array
    """The mode that the pixel matches; or, plus MODES, the lightest mode, if it matches none."""

    @classmethod
    def empty(cls, shape: tuple[int, ...]) -> "MixtureMatch":
        distance, shaded_distance = np.empty((2, *shape), np.float32)
        return cls(distance, shaded_distance, np.empty(shape, np.int32))


def start(image: Array) -> Floats:
    """(FIELDS, H, MODES, W) mixtures that each have one mode, at `image`."""
    modes = np.empty((FIELDS, image.shape[1], MODES, image.shape[2]), np.float32)
    contrast = cv2.morphologyEx(image[0], cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    modes[WEIGHT], modes[WEIGHT, :, 0] = 0, 1
    modes[LUMA : BLUE + 1] = image[:, :, None]
    modes[LUMA_VARIANCE] = (_FIRST_VARIANCE + np.square(contrast * _FIRST_JITTER))[:, None]
    modes[CHROMA_VARIANCE] = _FIRST_VARIANCE * _CHROMA_SHARE
    return modes


def move(modes: Floats, mean: Array, warp: ModelWarp, seen: Array) -> None:
    """Move the mixtures and their `mean_colour`. What is uncovered starts from `seen`."""
    # Neighbouring pixels keep their modes in different orders, so a pixel takes its nearest
    # one's mixture, and then the difference to the properly interpolated background.
    warp.planes(modes.swapaxes(1, 2), start(seen).swapaxes(1, 2), cv2.INTER_NEAREST)
    if not warp.is_whole_shift:
        exact = mean.astype(np.float32)
        warp.planes(exact, seen, cv2.INTER_CUBIC)
        mean_colour(modes, mean)
        modes[LUMA : BLUE + 1] += (exact - mean)[:, :, None]
    mean_colour(modes, mean)


class Observation(NamedTuple):
    """A (3, H, W) image, with its illumination and its noise."""

    image: Array
    gain: Floats
    """(H, W). A mode may be lit by any gain between 1 and this."""
    noise: Floats
    """The variances of brightness and of colour that noise alone gives a mode."""

    @property
    def deviation(self) -> float:
        """Of the noise in brightness."""
        return float(np.sqrt(self.noise[0]))


def compare(modes: Floats, observation: Observation, result: MixtureMatch) -> None:
    """Fill `result`."""
    in_bands(_compare, observation.gain.shape, modes, observation, result)


@inline
def _relit(value: np.float32, gain: np.float32, offset: np.float32, seen: np.float32) -> np.float32:
    return min(max(value * gain + offset, seen if value > NEAR_WHITE else _ZERO), _WHITE)


@kernel
def relight(modes: Floats, gain: Floats, offset: np.float32, seen: Array, unlit: Mask) -> None:
    """Multiply the modes' BGR channels by (3,) `gain` and add `offset`, except in (H, W) `unlit`.

    A channel that was clipped becomes no darker than it is in the (3, H, W) BGR planes `seen`.
    """
    blue_gain, green_gain, red_gain = gain[0], gain[1], gain[2]
    for y in range(modes.shape[1]):
        for k in range(MODES):
            for x in range(modes.shape[3]):
                luma, is_lit, colour = modes[LUMA, y, k, x], unlit[y, x] == 0, _colour(seen, y, x)
                red = luma + (modes[RED, y, k, x] - _GREY) / _RED_SCALE
                blue = luma + (modes[BLUE, y, k, x] - _GREY) / _BLUE_SCALE
                green = (luma - _RED_SHARE * red - _BLUE_SHARE * blue) / _GREEN_SHARE
                blue = _relit(blue, blue_gain, offset, colour[0]) if is_lit else blue
                green = _relit(green, green_gain, offset, colour[1]) if is_lit else green
                red = _relit(red, red_gain, offset, colour[2]) if is_lit else red
                luma = _RED_SHARE * red + _GREEN_SHARE * green + _BLUE_SHARE * blue
                modes[LUMA, y, k, x] = luma
                modes[RED, y, k, x] = (red - luma) * _RED_SCALE + _GREY
                modes[BLUE, y, k, x] = (blue - luma) * _BLUE_SCALE + _GREY
                factor = green_gain * green_gain if is_lit else _ONE
                for field in (LUMA_VARIANCE, CHROMA_VARIANCE):
                    variance = modes[field, y, k, x] * factor + _NEGLIGIBLE
                    modes[field, y, k, x] = min(variance, _WHITE * _WHITE)


def learn(
    modes: Floats, observation: Observation, slot: Array, rates: Floats, expected: Array
) -> None:
    """Learn the image at (H, W) `rates`, and put the background modes' mean colour in `expected`.

    A colour that matches no mode replaces the lightest. Rate 1 starts anew.
    """
    in_bands(_learn, rates.shape, modes, observation, slot, rates, expected)


def mean_colour(modes: Floats, expected: Array) -> None:
    """Put the background modes' mean colour in (3, H, W) `expected`."""
    in_bands(_mean_colour, expected.shape[1:], modes, expected)


@inline
def _distances(seen: _Colour, mean: _Colour, variances: _Pair, gain: np.float32) -> _Pair:
    """Squared distances from a colour to a mode: as it is lit, and allowing for a shadow."""
    luma, lit = seen[0], mean[0] * gain
    too_bright = max(luma - max(mean[0], lit), _ZERO)
    apart = max(min(mean[0], lit) - luma, too_bright)
    apart_in_shade = max(_DARKEST_SHADOW * mean[0] - luma, too_bright)
    luma_floor, chroma_floor = least_variances(mean[0], lit)
    per_luma = _ONE / (variances[0] + luma_floor)
    # Colour differences grow and shrink with the brightness.
    ratio = (luma + _DARK_OFFSET) / (mean[0] + _DARK_OFFSET)
    red = seen[1] - _GREY - (mean[1] - _GREY) * ratio
    blue = seen[2] - _GREY - (mean[2] - _GREY) * ratio
    chroma = (red * red + blue * blue) / (variances[1] + chroma_floor)
    in_shade = min(apart, apart_in_shade)
    return apart * apart * per_luma + chroma, in_shade * in_shade * per_luma + chroma


@inline
def _colour(image: Array, y: int, x: int) -> _Colour:
    return np.float32(image[0, y, x]), np.float32(image[1, y, x]), np.float32(image[2, y, x])


@kernel
def _compare(
    top: int, bottom: int, modes: Floats, observation: Observation, result: MixtureMatch
) -> None:
    (image, gain, noise), (distance, shaded_distance, slot) = observation, result
    luma_noise, chroma_noise = noise[0], noise[1]
    for y in range(top, bottom):
        for x in range(modes.shape[3]):
            seen = _colour(image, y, x)
            background, shaded, nearest, lightest = _INFINITY, _INFINITY, _MATCH_DISTANCE, _INFINITY
            match, spare = np.int32(-1), np.int32(0)
            for k in range(MODES):
                weight = modes[WEIGHT, y, k, x]
                mean = modes[LUMA, y, k, x], modes[RED, y, k, x], modes[BLUE, y, k, x]
                variances = (
                    max(modes[LUMA_VARIANCE, y, k, x], luma_noise),
                    max(modes[CHROMA_VARIANCE, y, k, x], chroma_noise),
                )
                apart, in_shade = _distances(seen, mean, variances, gain[y, x])
                counts = weight >= BACKGROUND_WEIGHT
                background = min(background, apart if counts else _INFINITY)
                shaded = min(shaded, in_shade if counts else _INFINITY)
                nearer = (apart < nearest) & (weight > _ZERO)
                match, nearest = np.int32(k) if nearer else match, apart if nearer else nearest
                spare, lightest = np.int32(k) if weight < lightest else spare, min(weight, lightest)
            distance[y, x], shaded_distance[y, x] = background, shaded
            slot[y, x] = match if match >= 0 else spare + MODES


@kernel
def _learn(
    top: int, bottom: int, modes: Floats, seen: Observation, slot: Array, rates: Floats, mean: Array
) -> None:
    image, gain, _ = seen
    for y in range(top, bottom):
        for k in range(MODES):
            for x in range(modes.shape[3]):
                rate, matched, replaced = rates[y, x], slot[y, x] == k, slot[y, x] == k + MODES
                gained = rate if matched | replaced else _ZERO
                kept = _ZERO if replaced & (rate > _ZERO) else _ONE - rate
                weight = modes[WEIGHT, y, k, x] * kept + gained
                modes[WEIGHT, y, k, x] = weight if weight >= _NEGLIGIBLE else _ZERO
                new = (gained == weight) & (gained > _ZERO)
                step = _ONE if new else gained / max(weight, _NEGLIGIBLE)
                luma, red, blue = _colour(image, y, x)
                # What the light explains moves the mean, but must not widen the mode.
                unexplained = luma - gain[y, x] * modes[LUMA, y, k, x]
                luma -= modes[LUMA, y, k, x]
                red -= modes[RED, y, k, x]
                blue -= modes[BLUE, y, k, x]
                modes[LUMA, y, k, x] += step * luma
                modes[RED, y, k, x] += step * red
                modes[BLUE, y, k, x] += step * blue
                square = _NEW_VARIANCE if new else min(np.square(luma), np.square(unexplained))
                change = max(square, _NEGLIGIBLE) - modes[LUMA_VARIANCE, y, k, x]
                modes[LUMA_VARIANCE, y, k, x] += step * change
                square = _NEW_VARIANCE * _CHROMA_SHARE if new else red * red + blue * blue
                change = max(square, _NEGLIGIBLE) - modes[CHROMA_VARIANCE, y, k, x]
                modes[CHROMA_VARIANCE, y, k, x] += step * change
        _mean_colour(y, y + 1, modes, mean)  # While the row is in the cache.


@kernel
def _mean_colour(top: int, bottom: int, modes: Floats, expected: Array) -> None:
    for y in range(top, bottom):
        for channel in range(3):
            for x in range(modes.shape[3]):
                total, mass = _ZERO, _NEGLIGIBLE
                for k in range(MODES):
                    weight = modes[WEIGHT, y, k, x]
                    weight = weight if weight >= BACKGROUND_WEIGHT else _ZERO
                    total += weight * modes[LUMA + channel, y, k, x]
                    mass += weight
                expected[channel, y, x] = min(max(total / mass + np.float32(0.5), _ZERO), _WHITE)


@kernel
def region_distances(
    mixtures: Floats, regions: Array, observation: Observation, pixels: Array
) -> Floats:
    """For the `pixels` of these flat indices, the squared distance to their region's nearest mode.

    (H, W) `regions` index (R, FIELDS, K) `mixtures`, which list background modes, then unused ones.
    """
    planes, gain = observation.image.reshape(3, 1, -1), observation.gain.reshape(-1)
    noise, region_of = observation.noise, regions.reshape(-1)
    distance = np.empty(len(pixels), np.float32)
    for i in range(len(pixels)):
        pixel = pixels[i]
        seen, at, nearest = _colour(planes, 0, pixel), region_of[pixel], _INFINITY
        for k in range(mixtures.shape[2]):
            if mixtures[at, WEIGHT, k] == 0:
                break
            mean = mixtures[at, LUMA, k], mixtures[at, RED, k], mixtures[at, BLUE, k]
            variances = (
                max(mixtures[at, LUMA_VARIANCE, k], noise[0]),
                max(mixtures[at, CHROMA_VARIANCE, k], noise[1]),
            )
            nearest = min(nearest, _distances(seen, mean, variances, gain[pixel])[0])
        distance[i] = nearest
    return distance

"""Each pixel's recent samples, as brightness and two colour ratios, and their bandwidths.

Pixels are taken in reading order and cut into tiles, so that a kernel works on a whole tile at
once and finds all its samples side by side. A frame's features are (tiles, 3, TILE) `uint8`, and
the samples are (tiles, N, 3, TILE).
"""

import numpy as np

from ....kernels.arrays import Array, Image, Mask
from ....kernels.jit import kernel
from ....kernels.threads import in_bands

TILE = 64
BANDWIDTH_UNIT = np.float32(0.25)
"""Bandwidths are kept as bytes, in units of this many levels, since memory limits the speed."""
MIN_BANDWIDTH = np.array([6, 2, 2], np.float32)
"""The smallest bandwidth of each feature, in those units."""
DARK_OFFSET = np.float32(10)
"""Added to each channel, so that noise does not swing the ratios of dark pixels."""

_HALF, _WHITE = np.array([0.5, 255], np.float32)
# The median of |a - b|, for two draws from a normal distribution of deviation 1.
_MEDIAN_DIFFERENCE = np.float32(0.68 * np.sqrt(2))


def tiled(shape: tuple[int, ...], dtype: type, *between: int) -> Array:
    """Zeros of shape (tiles, *between, TILE), for an image of `shape` (H, W, ...)."""
    return np.zeros((-(-shape[0] * shape[1] // TILE), *between, TILE), dtype)


def untiled(tiles: Array, shape: tuple[int, ...]) -> Array:
    """The (H, W) view of a (tiles, TILE) array."""
    return tiles.reshape(-1)[: shape[0] * shape[1]].reshape(shape[:2])


def to_features(image: Image) -> tuple[Array, bool]:
    """The features of (H, W, 3) `image`, and whether any of its pixels has colour."""
    features = tiled(image.shape, np.uint8, 3)
    return features, any(in_bands(_convert, (len(features), TILE), image.reshape(-1), features))


def rescale(samples: Array, gain: float, offset: float) -> None:
    """Change `samples` as if their images had been `gain * image + offset`."""
    for index in range(samples.shape[1]):
        brightness, green, red = samples[:, index].astype(np.float32).transpose(1, 0, 2)
        ratios = np.stack([_WHITE - green - red, green, red], axis=-1) / _WHITE
        colours = 3 * (brightness[..., None] + DARK_OFFSET) * ratios - DARK_OFFSET
        image = np.rint(gain * colours + offset).clip(0, 255).astype(np.uint8)
        samples[:, index] = to_features(image)[0]


def estimate_bandwidths(samples: Array, count: int, bandwidths: Array) -> None:
    """Fill (tiles, 3, TILE) `bandwidths` from the first `count` samples, of which there are 2+.

    Consecutive samples mostly come from the same one of a pixel's distributions, so the median
    of their differences measures that distribution's width and not the gaps between them.
    """
    in_bands(_estimate, (len(samples), TILE * count), samples, count, bandwidths)


@kernel
def _convert(first: int, last: int, levels: Array, features: Array) -> bool:
    colour = np.uint8(0)
    for tile in range(first, last):
        pixels, tile_features = levels[3 * TILE * tile : 3 * TILE * (tile + 1)], features[tile]
        for x in range(len(pixels) // 3):
            blue, green, red = pixels[3 * x], pixels[3 * x + 1], pixels[3 * x + 2]
            colour = np.uint8(colour | (blue ^ green) | (green ^ red))
            total = np.float32(blue) + np.float32(green) + np.float32(red)
            scale = _WHITE / (total + np.float32(3) * DARK_OFFSET)
            tile_features[0, x] = np.int32(total * np.float32(1 / 3) + _HALF)
            tile_features[1, x] = np.int32((np.float32(green) + DARK_OFFSET) * scale + _HALF)
            tile_features[2, x] = np.int32((np.float32(red) + DARK_OFFSET) * scale + _HALF)
    return bool(colour)


@kernel
def select_updates(
    top: int, bottom: int, detected: Mask, held: Mask, chosen: Mask, ages: Array, limit: int
) -> None:
    """Mark the pixels to learn: background, and foreground that is older than `limit`.

    All are (H, W). `ages` counts the calls in a row in which a pixel was detected.
    """
    for y in range(top, bottom):
        row_detected, row_held = detected[y], held[y]
        row_ages, row_chosen = ages[y], chosen[y]
        for x in range(len(row_held)):
            before, is_free = row_ages[x], row_held[x] == 0
            age = np.uint16(min(before + 1, limit + 1) if row_detected[x] else 0)
            row_ages[x] = age if is_free else before
            row_chosen[x] = is_free & ((age == 0) | (age > limit))


@kernel
def _estimate(first: int, last: int, samples: Array, count: int, bandwidths: Array) -> None:
    pairs, width = count - 1, 3 * TILE
    differences = np.empty((pairs, width), np.uint8)
    median, trial = np.empty(width, np.uint8), np.empty(width, np.uint8)
    below, up_to = np.empty_like(median), np.empty_like(median)
    for tile in range(first, last):
        series = samples[tile].reshape(-1, width)
        for pair in range(pairs):
            for x in range(width):
                one, other = series[pair, x], series[pair + 1, x]
                differences[pair, x] = max(one, other) - min(one, other)
        # The median is found bit by bit, by counting: unlike sorting, that is vector work.
        median[:] = 0
        for bit in (32, 16, 8, 4, 2, 1):
            for x in range(width):
                trial[x] = median[x] + bit
            _count_below(differences, trial, below)
            for x in range(width):
                median[x] += bit * (below[x] <= pairs // 2)
        _count_below(differences, median, below)
        for x in range(width):
            trial[x] = median[x] + 1
        _count_below(differences, trial, up_to)
        # A whole difference stands for all that round to it, so the median lies in between.
        for feature in range(3):
            for x in range(TILE):
                at = np.uintp(feature * TILE + x)
                level, lower = np.float32(median[at]), np.float32(below[at])
                ties = max(np.float32(up_to[at]) - lower, np.float32(1))
                part = min((np.float32(pairs) * _HALF - lower) / ties, np.float32(1))
                units = (level - _HALF + part) / (_MEDIAN_DIFFERENCE * BANDWIDTH_UNIT)
                units = min(max(units, MIN_BANDWIDTH[feature]), _WHITE)
                bandwidths[tile, feature, x] = np.int32(units + _HALF)


@kernel
def _count_below(values: Array, limits: Array, counts: Array) -> None:
    counts[:] = 0
    for row in range(len(values)):
        for x in range(3 * TILE):
            counts[x] += values[row, x] < limits[x]

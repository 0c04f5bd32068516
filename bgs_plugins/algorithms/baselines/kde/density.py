"""The kernel density of a pixel's features among its samples, laid out as in `samples.py`."""

from typing import Any, NamedTuple

import cv2
import numpy as np

from ....kernels.arrays import Array, Floats, Indices, Mask
from ....kernels.jit import inline, kernel
from ....kernels.threads import in_bands
from .samples import BANDWIDTH_UNIT, DARK_OFFSET, TILE, tiled, untiled

MAX_DENSITY = np.float32(100)
"""At this many times the threshold a pixel is surely background, and its sum may stop."""
NEIGHBOURS = np.array(
    [(dy, dx) for dy in (0, -1, 1, -2, 2) for dx in (0, -1, 1, -2, 2) if 0 < dy**2 + dx**2 <= 4]
)
"""The other pixels of a disc of diameter 5."""

_ZERO, _ONE, _WHITE, _LN_2 = np.array([0, 1, 255, np.log(2)], np.float32)
_MAX_LOG_ODDS = np.float32(16)  # Log-odds are squashed to lie within plus and minus this.
# Far below any threshold a kernel's tail falls slowly, so that it ranks colours without underflow.
_TAIL_START, _TAIL_SLOPE, _TAIL_END = np.array([64, 1 / 128, 100], np.float32)
_PER_SQUARE = np.float32(0.5 / np.log(2))  # Turns a squared distance into a base-2 exponent.
_TWO_PI = np.float32(2 * np.pi)
_FLOAT_ONE, _FLOAT_DOUBLING = np.array([127 << 23, 1 << 23], np.int32)  # In the bits of a float32.
_SUPPRESSED = np.float32(-1)  # The log-odds of a detection that its neighbours explain.
_RECENT = 2  # This many of the newest samples are summed without the range test.
_NEGLIGIBLE = np.float32(1e-4)  # A kernel below this fraction of the threshold is skipped.
_EXPLAINED = 1  # Marks a detected pixel that a neighbour's samples explain.
_STEPS = 256  # Logarithms are summed as whole numbers, so that their order cannot matter.

_Triple = tuple[np.float32, np.float32, np.float32]  # One value for each feature.


class DensityEstimator(NamedTuple):
    """The samples, and how to turn them into a density."""

    samples: Array  # (tiles, N, 3, TILE)
    bandwidths: Array  # (tiles, 3, TILE)
    in_use: int  # How many of the N samples.
    newest: int
    threshold: np.float32
    widening: np.float32  # A factor on the kernels' variance, though not on their height.
    tolerance: np.float32  # The fraction by which brightness may differ from a sample's at no cost.


def detect(
    estimator: DensityEstimator, features: Array, shape: tuple[int, ...]
) -> tuple[Floats, Mask]:
    """The (H, W) log-odds of an image of `shape`, and a mask of 255 where they are above 0."""
    log_odds, detected = tiled(shape, np.float32), tiled(shape, np.uint8)
    in_bands(_detect, log_odds.shape, estimator, features, log_odds, detected)
    return untiled(log_odds, shape), untiled(detected, shape)


def suppress(
    estimator: DensityEstimator, features: Array, floor: float, log_odds: Floats, detected: Mask
) -> None:
    """Clear the detections that are background displaced by a pixel or two. Arrays are (H, W).

    A pixel is cleared if a neighbour's samples explain it, and if its connected component is
    explained too: the product of its pixels' best densities, each as a fraction of the threshold
    and at most 1, must be above `floor`. So the edges of real objects stay.
    """
    count, labels = cv2.connectedComponents(detected, connectivity=8)
    if count > 1:
        limit = round(-np.log(floor) * _STEPS)
        arguments = estimator, features, labels, count, limit, detected
        costs = np.sum(in_bands(_explain_by_neighbours, labels.shape, *arguments), axis=0)
        explained = np.flatnonzero(detected == _EXPLAINED)
        is_cleared = costs[labels.take(explained)] < limit
        detected.put(explained, np.where(is_cleared, 0, 255))
        log_odds.put(explained[is_cleared], _SUPPRESSED)


@inline
def _exp2_negative(exponent: np.float32) -> np.float32:
    """2 ** -exponent, within 0.3%, built from a float's bits: `exp` would not be vectorised."""
    exponent = min(exponent, _TAIL_START + _TAIL_SLOPE * exponent, _TAIL_END)
    whole = np.int32(exponent)
    part = exponent - np.float32(whole)
    power = np.int32(_FLOAT_ONE - whole * _FLOAT_DOUBLING).view(np.float32)
    # A quadratic fit of 2 ** -part, which is exact at 0 and 1.
    return np.float32(power * (_ONE + part * (np.float32(-0.67) + part * np.float32(0.17))))


@inline
def _log2(value: np.float32) -> np.float32:
    """Within 0.09 and with the exact sign, read from a float's bits."""
    bits = np.float32(value).view(np.int32)
    return np.float32(np.int32(bits - _FLOAT_ONE)) / np.float32(_FLOAT_DOUBLING)


@inline
def _negative_log(density: np.float32) -> np.float32:
    """Minus the logarithm of a density that is given as a fraction of the threshold."""
    return np.float32(-_LN_2 * _log2(min(density, MAX_DENSITY)))


@inline
def _kernel_shape(
    estimator: DensityEstimator, tile: Any, x: Any, brightness: np.float32
) -> tuple[_Triple, np.float32]:
    """For each feature of a pixel, the factor that turns a squared difference into a kernel's
    base-2 exponent. Also the kernel's peak over the two ratios, as a fraction of the threshold."""
    bandwidths, scale = estimator.bandwidths, _PER_SQUARE / estimator.widening
    # A ratio's bandwidth is at least half of one level's step, which is large in the dark.
    least = np.float32(255 / 6) / (brightness + DARK_OFFSET)
    width = np.float32(bandwidths[tile, 0, x]) * BANDWIDTH_UNIT
    green = max(np.float32(bandwidths[tile, 1, x]) * BANDWIDTH_UNIT, least)
    red = max(np.float32(bandwidths[tile, 2, x]) * BANDWIDTH_UNIT, least)
    peak = _ONE / (_TWO_PI * green * red * np.float32(estimator.in_use) * estimator.threshold)
    return (scale / (width * width), scale / (green * green), scale / (red * red)), peak


@inline
def _kernel(seen: _Triple, sample: Any, precision: _Triple, tolerance: np.float32) -> np.float32:
    """The kernel of a `sample` of three bytes at the features `seen`, as a fraction of its peak."""
    gap = max(abs(seen[0] - sample[0]) - tolerance * sample[0], _ZERO)
    green, red = seen[1] - sample[1], seen[2] - sample[2]
    exponent = gap * gap * precision[0] + green * green * precision[1]
    return _exp2_negative(exponent + red * red * precision[2])


@inline
def _bounding_box(
    observed: Floats,
    precision: Floats,
    height: Floats,
    tolerance: np.float32,
    lowest: Array,
    span: Array,
) -> None:
    """Fill (3, TILE) `lowest` and `span` with the box outside which a sample is negligible."""
    for feature in range(3):
        slack = tolerance if feature == 0 else _ZERO
        for x in range(len(height)):
            exponent = max(_log2(height[x] / _NEGLIGIBLE) + _ONE, _ZERO)
            radius = np.sqrt(exponent / precision[feature, x])
            low = np.int32(max((observed[feature, x] - radius) / (_ONE + slack), _ZERO))
            high = min((observed[feature, x] + radius) / max(_ONE - slack, _NEGLIGIBLE), _WHITE)
            lowest[feature, x], span[feature, x] = low, np.int32(high) - low


@inline
def _is_in_box(sample: Array, lowest: Array, span: Array, undecided: Array) -> bool:
    """Whether (3, TILE) `sample` lies in any undecided pixel's box. This needs only bytes."""
    found = False
    for x in range(TILE):
        inside = undecided[x]
        for feature in range(3):  # Below the box, the difference wraps round to a large one.
            inside &= np.uint8(sample[feature, x] - lowest[feature, x]) <= span[feature, x]
        found |= inside
    return found


@kernel
def _detect(
    first: int,
    last: int,
    estimator: DensityEstimator,
    features: Array,
    log_odds: Floats,
    detected: Mask,
) -> None:
    samples, count, tolerance = estimator.samples, estimator.in_use, estimator.tolerance
    observed, precision = np.empty((3, TILE), np.float32), np.empty((3, TILE), np.float32)
    lowest, span = np.empty((3, TILE), np.uint8), np.empty((3, TILE), np.uint8)
    height, undecided = np.empty(TILE, np.float32), np.empty(TILE, np.bool_)
    lanes = log_odds.shape[1]  # With the constant TILE here, the loops are not vectorised.
    for tile in range(first, last):
        for feature in range(3):
            for x in range(lanes):
                observed[feature, x] = features[tile, feature, x]
        for x in range(lanes):
            factors, height[x] = _kernel_shape(estimator, tile, x, observed[0, x])
            precision[0, x], precision[1, x], precision[2, x] = factors
        density = log_odds[tile]
        density[:] = _ZERO
        # Recent samples settle most pixels, but memory is read fastest forwards.
        at = (estimator.newest - _RECENT) % count
        for done in range(count):
            at = at + 1 if at + 1 < count else 0
            if done == _RECENT:
                _bounding_box(observed, precision, height, tolerance, lowest, span)
            if done >= _RECENT and not _is_in_box(samples[tile, at], lowest, span, undecided):
                continue
            any_undecided = False
            for x in range(lanes):
                seen = observed[0, x], observed[1, x], observed[2, x]
                sample = samples[tile, at, 0, x], samples[tile, at, 1, x], samples[tile, at, 2, x]
                factors = precision[0, x], precision[1, x], precision[2, x]
                density[x] += height[x] * _kernel(seen, sample, factors, tolerance)
                undecided[x] = is_undecided = density[x] < MAX_DENSITY
                any_undecided |= is_undecided
            if not any_undecided:
                break
        for x in range(lanes):
            detected[tile, x] = 255 if density[x] < _ONE else 0
        for x in range(lanes):
            cost = _negative_log(density[x])
            density[x] = _MAX_LOG_ODDS * cost / (_MAX_LOG_ODDS + abs(cost))


@inline
def _density_at(
    estimator: DensityEstimator, features: Any, pixel: int, gathered: Array
) -> np.float32:
    """The density of three `features` among one pixel's samples, as a fraction of the threshold."""
    tile, x = np.uintp(pixel // TILE), np.uintp(pixel % TILE)
    for index in range(estimator.in_use):  # Side by side, they can be summed as vectors.
        for feature in range(3):
            gathered[feature, index] = estimator.samples[tile, index, feature, x]
    seen = np.float32(features[0]), np.float32(features[1]), np.float32(features[2])
    precision, peak = _kernel_shape(estimator, tile, x, seen[0])
    total = _ZERO
    for index in range(gathered.shape[1]):
        sample = gathered[0, index], gathered[1, index], gathered[2, index]
        value = _kernel(seen, sample, precision, estimator.tolerance)
        total += value * np.float32(index < estimator.in_use)
    return np.float32(total * peak)


@kernel
def _explain_by_neighbours(
    top: int,
    bottom: int,
    estimator: DensityEstimator,
    features: Array,
    labels: Indices,
    count: int,
    limit: int,
    detected: Mask,
) -> Indices:
    """Mark `_EXPLAINED` pixels in `detected`; return each component's summed negative log-density.

    A component is left as soon as it passes `limit`, so a large object costs a few pixels.
    """
    height, width = labels.shape
    costs = np.zeros(count, np.int32)
    costs[0] = limit
    gathered = np.zeros((3, -(-estimator.in_use // TILE) * TILE), np.uint8)
    for y in range(top, bottom):
        for x in range(width):
            label = np.uintp(labels[y, x])
            if costs[label] >= limit:
                continue
            tile, lane = divmod(y * width + x, TILE)
            seen = features[tile, 0, lane], features[tile, 1, lane], features[tile, 2, lane]
            best = _ZERO
            for dy, dx in NEIGHBOURS:
                if best < _ONE and 0 <= y + dy < height and 0 <= x + dx < width:
                    neighbour = (y + dy) * width + x + dx
                    best = max(best, _density_at(estimator, seen, neighbour, gathered))
            if best >= _ONE:
                detected[y, x] = _EXPLAINED
            costs[label] += np.int32(_negative_log(min(best, _ONE)) * _STEPS)
    return costs

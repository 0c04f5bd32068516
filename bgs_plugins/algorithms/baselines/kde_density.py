"""The kernel density of a pixel's features among its samples, laid out as in `kde_samples.py`."""

from typing import NamedTuple

import cv2
import numpy as np

from ...kernels.arrays import Array, Floats, Indices, Mask
from ...kernels.jit import inline, kernel
from ...kernels.threads import in_bands
from .kde_samples import BANDWIDTH_UNIT, DARK_OFFSET, TILE, tiled, untiled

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
def _width(bandwidth: Array) -> np.float32:
    return np.float32(bandwidth) * BANDWIDTH_UNIT


@inline
def _ratio_width(bandwidth: Array, brightness: Array) -> np.float32:
    """A ratio's bandwidth is at least half of one level's step, which is large in the dark."""
    return max(_width(bandwidth), np.float32(255 / 6) / (np.float32(brightness) + DARK_OFFSET))


@inline
def _precision(estimator: DensityEstimator, bandwidth: np.float32) -> np.float32:
    """The factor that turns a squared difference into the base-2 exponent of a kernel."""
    return _PER_SQUARE / (bandwidth * bandwidth * estimator.widening)


@inline
def _peak(estimator: DensityEstimator, green: np.float32, red: np.float32) -> np.float32:
    """A kernel's peak over the two ratios, as a fraction of the threshold."""
    return np.float32(
        _ONE / (_TWO_PI * green * red * np.float32(estimator.in_use) * estimator.threshold)
    )


@inline
def _gap(observed: Array, sample: Array) -> np.float32:
    return np.float32(observed) - np.float32(sample)


@inline
def _brightness_gap(observed: Array, sample: Array, tolerance: np.float32) -> np.float32:
    return max(abs(_gap(observed, sample)) - tolerance * np.float32(sample), _ZERO)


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
    samples, bandwidths, count = estimator.samples, estimator.bandwidths, estimator.in_use
    observed, precision = np.empty((3, TILE), np.float32), np.empty((3, TILE), np.float32)
    lowest, span = np.empty((3, TILE), np.uint8), np.empty((3, TILE), np.uint8)
    height, undecided = np.empty(TILE, np.float32), np.empty(TILE, np.bool_)
    lanes = log_odds.shape[1]  # With the constant TILE here, the loops are not vectorised.
    for tile in range(first, last):
        for feature in range(3):
            for x in range(lanes):
                observed[feature, x] = features[tile, feature, x]
        for x in range(lanes):
            green = _ratio_width(bandwidths[tile, 1, x], observed[0, x])
            red = _ratio_width(bandwidths[tile, 2, x], observed[0, x])
            precision[0, x] = _precision(estimator, _width(bandwidths[tile, 0, x]))
            precision[1, x] = _precision(estimator, green)
            precision[2, x] = _precision(estimator, red)
            height[x] = _peak(estimator, green, red)
        density = log_odds[tile]
        density[:] = _ZERO
        # Recent samples settle most pixels, but memory is read fastest forwards.
        index = (estimator.newest - _RECENT) % count
        for done in range(count):
            index = index + 1 if index + 1 < count else 0
            if done == _RECENT:
                _bounding_box(observed, precision, height, estimator.tolerance, lowest, span)
            if done >= _RECENT and not _is_in_box(samples[tile, index], lowest, span, undecided):
                continue
            any_undecided = False
            for x in range(lanes):
                gap = _brightness_gap(
                    observed[0, x], samples[tile, index, 0, x], estimator.tolerance
                )
                green = _gap(observed[1, x], samples[tile, index, 1, x])
                red = _gap(observed[2, x], samples[tile, index, 2, x])
                exponent = gap * gap * precision[0, x] + green * green * precision[1, x]
                density[x] += height[x] * _exp2_negative(exponent + red * red * precision[2, x])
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
    estimator: DensityEstimator, observed: tuple[Array, Array, Array], pixel: int, gathered: Array
) -> np.float32:
    """The density of `observed` among one pixel's samples, as a fraction of the threshold."""
    samples, bandwidths = estimator.samples, estimator.bandwidths
    tile, x = np.uintp(pixel // TILE), np.uintp(pixel % TILE)
    for index in range(estimator.in_use):  # Side by side, they can be summed as vectors.
        for feature in range(3):
            gathered[feature, index] = samples[tile, index, feature, x]
    green_width = _ratio_width(bandwidths[tile, 1, x], observed[0])
    red_width = _ratio_width(bandwidths[tile, 2, x], observed[0])
    precision = _precision(estimator, _width(bandwidths[tile, 0, x]))
    green_precision = _precision(estimator, green_width)
    red_precision = _precision(estimator, red_width)
    total = _ZERO
    for index in range(gathered.shape[1]):
        gap = _brightness_gap(observed[0], gathered[0, index], estimator.tolerance)
        green, red = _gap(observed[1], gathered[1, index]), _gap(observed[2], gathered[2, index])
        exponent = (
            gap * gap * precision + green * green * green_precision + red * red * red_precision
        )
        total += _exp2_negative(exponent) * np.float32(index < estimator.in_use)
    return np.float32(total * _peak(estimator, green_width, red_width))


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
            observed = features[tile, 0, lane], features[tile, 1, lane], features[tile, 2, lane]
            best = _ZERO
            for dy, dx in NEIGHBOURS:
                if best < _ONE and 0 <= y + dy < height and 0 <= x + dx < width:
                    neighbour = (y + dy) * width + x + dx
                    best = max(best, _density_at(estimator, observed, neighbour, gathered))
            if best >= _ONE:
                detected[y, x] = _EXPLAINED
            costs[label] += np.int32(_negative_log(min(best, _ONE)) * _STEPS)
    return costs

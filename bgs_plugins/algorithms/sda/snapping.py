"""Snapping the patches' blocky vote to the outlines of what is in the frame."""

import cv2
import numpy as np

from ...kernels.arrays import Array, Floats
from ...kernels.jit import kernel
from .pixel_model import PixelComparison

_EDGE_SHARE = np.float32(0.5)  # Blur puts an outline where about half of the contrast is left.
_VOTE_WEIGHT = np.float32(0.8)  # The evidence that a vote of 0 would cost, beside a unanimous one.
_MAX_EVIDENCE = np.float32(1.5)  # Above 1, so that a thin object outweighs its surroundings.
_RADIUS = 2  # Of the bilateral filter.
# A neighbour's weight falls to 0 at this colour distance, summed over the channels, plus this many
# deviations of the noise.
_COLOUR_RANGE, _NOISE_DEVIATIONS = 20.0, 4
_TEXTURE_WEIGHT = np.float32(1.5)  # Enough for lost texture to make a pixel foreground by itself.
_DYNAMIC_VARIANCE = np.float32(25)  # At this variance, changed texture counts half, as leaves move.
_ZERO, _ONE = np.array([0, 1], np.float32)


def snap(
    vote: Floats,
    tau: float,
    threshold: float,
    comparison: PixelComparison,
    variance: Floats,
    evidence: Floats,
) -> None:
    """Fill (H, W) `evidence`, which is above 0 for foreground and not below -1.

    Where `vote` reaches `tau`, each pixel's distance from the background is weighed against
    `threshold`, and its texture change is added, less so where its `variance` is high. A joint
    bilateral filter then moves the outlines to the frame's edges.
    """
    distance, change, unfiltered = comparison.distance, comparison.texture_change, comparison.spare
    peak = cv2.dilate(distance, None, evidence)  # type: ignore[call-overload]
    is_positive, limits = np.empty(len(vote), np.bool), (np.float32(tau), np.float32(threshold))
    _weigh(vote, *limits, distance, peak, change, variance, unfiltered, is_positive)
    colour_range = _COLOUR_RANGE + _NOISE_DEVIATIONS * comparison.noise
    rows = np.zeros((10, vote.shape[1] + 2 * _RADIUS), np.float32)
    is_near = np.convolve(is_positive, np.ones(2 * _RADIUS + 1, np.bool))[_RADIUS:-_RADIUS]
    _bilateral_filter(
        unfiltered, comparison.seen, is_near, np.float32(1 / colour_range), rows, evidence
    )


@kernel
def _weigh(
    vote: Floats,
    tau: np.float32,
    threshold: np.float32,
    distance: Floats,
    peak: Floats,
    change: Floats,
    variance: Floats,
    evidence: Floats,
    is_positive: Array,
) -> None:
    for y in range(vote.shape[0]):
        found = False
        for x in range(vote.shape[1]):
            limit = max(threshold, _EDGE_SHARE * peak[y, x])
            own = min(distance[y, x] / limit - _ONE, _MAX_EVIDENCE)
            static = _DYNAMIC_VARIANCE / (_DYNAMIC_VARIANCE + variance[y, x])
            own += _TEXTURE_WEIGHT * change[y, x] * (static if change[y, x] > _ZERO else _ONE)
            own = max(own - _VOTE_WEIGHT * (_ONE - vote[y, x]), -_ONE)
            evidence[y, x] = own if vote[y, x] >= tau else -_ONE
            found |= evidence[y, x] > _ZERO
        is_positive[y] = found


@kernel
def _bilateral_filter(
    evidence: Floats,
    guide: Array,
    is_near: Array,
    per_level: np.float32,
    rows: Floats,
    filtered: Floats,
) -> None:
    """A joint bilateral filter over 5 x 5 pixels, for the rows where foreground `is_near`."""
    height, width = evidence.shape
    # One row of the frame and one of neighbours, padded with neighbours of weight 0.
    own, near, totals, weights = rows[:3], rows[3:8], rows[8], rows[9]
    for y in range(height):
        if not is_near[y]:
            for x in range(width):
                filtered[y, x] = evidence[y, x]
            continue
        for x in range(width):
            own[0, x], own[1, x], own[2, x] = guide[0, y, x], guide[1, y, x], guide[2, y, x]
            totals[x] = weights[x] = 0
        for row in range(max(y - _RADIUS, 0), min(y + _RADIUS + 1, height)):
            for x in range(width):
                for channel in range(3):
                    near[channel, x + _RADIUS] = guide[channel, row, x]
                near[3, x + _RADIUS], near[4, x + _RADIUS] = evidence[row, x], 1
            for x in range(width):
                total, weight = totals[x], weights[x]
                for offset in range(2 * _RADIUS + 1):
                    at = x + offset
                    apart = abs(own[0, x] - near[0, at]) + abs(own[1, x] - near[1, at])
                    apart += abs(own[2, x] - near[2, at])
                    likeness = max(near[4, at] - apart * per_level, np.float32(0))
                    total, weight = total + likeness * near[3, at], weight + likeness
                totals[x], weights[x] = total, weight
        for x in range(width):
            filtered[y, x] = totals[x] / weights[x]

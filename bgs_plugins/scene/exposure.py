"""Comparing thumbnails of a frame and its background: their local statistics, and the gain."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from ..kernels.arrays import Array, Floats, Image, Mask

_CELLS = 1200  # In a thumbnail: 40 x 30.
_NEAR_WHITE, _NEAR_BLACK = 240, 4  # Beyond these, clipping hides a change of light.
_MIN_LOG_GAIN = 0.008  # Less is one grey level at mid-grey, which rounding can cause.
_MIN_CORRELATION = 0.85  # Above this, a window shows the same texture in both images.
_UNCORRELATED_WEIGHT = 0.02  # So that on a bare wall, every uncovered cell still counts a little.
_VARIANCE_FLOOR = 0.5  # Squared grey levels. It keeps flat windows from correlating by chance.
_MIN_AGREEMENT = 0.75  # Of the weight. A cloud's shadow leaves more of the view as it was.
_CHANNEL_MEAN = np.full((1, 3), 1 / 3)


class WindowStatistics(NamedTuple):
    """(h, w) planes that describe the 3 x 3 window around each cell of two thumbnails."""

    frame_variance: Floats  # Of brightness, like the next two.
    background_variance: Floats
    correlation: Floats
    squared_error: Floats  # The mean squared difference of colour.


def thumbnail(image: Image) -> Image:
    """(H, W, 3) averaged down to about 40 x 30 cells, which leaves little noise."""
    height, width = image.shape[:2]
    factor = max(1, round(math.sqrt(height * width / _CELLS)))
    size = -(-width // factor), -(-height // factor)
    small: Array = image
    while small.shape[1] >= 2 * size[0] and small.shape[0] >= 2 * size[1]:  # Halving is fastest.
        small = cv2.resize(small, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return np.asarray(cv2.resize(small, size, interpolation=cv2.INTER_AREA))


def median_level(image: Array) -> float:
    """The median of a thumbnail's values, several times as fast as `np.median` finds it."""
    return float(np.sort(image, None, "stable")[image.size // 2])


def window_statistics(frame: Image, background: Image) -> WindowStatistics:
    """Compare two (h, w, 3) thumbnails."""
    colours = frame.astype(np.float32), background.astype(np.float32)
    seen, expected = (cv2.transform(each, _CHANNEL_MEAN) for each in colours)
    error = cv2.transform(np.square(colours[0] - colours[1]), _CHANNEL_MEAN)
    terms = seen, expected, seen * seen, expected * expected, seen * expected, error
    a, b, aa, bb, ab, error = (cv2.blur(x, (3, 3), borderType=cv2.BORDER_REPLICATE) for x in terms)
    variances = np.maximum(aa - a * a, 0), np.maximum(bb - b * b, 0)
    spread = np.sqrt((variances[0] + _VARIANCE_FLOOR) * (variances[1] + _VARIANCE_FLOOR))
    return WindowStatistics(*variances, np.asarray((ab - a * b) / spread), np.asarray(error))


def exposure_gain(
    frame: Image, background: Image, statistics: WindowStatistics, covered: Mask
) -> Floats | None:
    """The (3,) factor that takes thumbnail `background` to `frame`, or `None` if there is none.

    `covered` marks the pixels to leave out, at any size.

    The cells that decide are those whose surroundings show the same texture in both, so an object
    that fills most of the frame is not taken for a change of light. The gain is the weighted
    median of their ratios.
    """
    is_clear = cv2.resize(covered, frame.shape[1::-1], interpolation=cv2.INTER_NEAREST) == 0
    trust = np.where(statistics.correlation > _MIN_CORRELATION, 1, _UNCORRELATED_WEIGHT) * is_clear
    seen, expected = frame.reshape(-1, 3).T.copy(), background.reshape(-1, 3).T.copy()
    usable = (np.maximum(seen, expected) < _NEAR_WHITE) & (np.minimum(seen, expected) > _NEAR_BLACK)
    weights = trust.ravel() * usable
    totals = weights.sum(axis=1)
    agreeing = np.maximum(np.vecdot(weights, seen > expected), np.vecdot(weights, seen < expected))
    is_measured = totals >= _UNCORRELATED_WEIGHT * trust.size / 4
    has_changed = is_measured & (agreeing > _MIN_AGREEMENT * totals)
    if not has_changed.any():
        return None
    gain = np.ones(3, np.float32)
    for channel in np.flatnonzero(is_measured):
        ratios = seen[channel] / np.maximum(expected[channel], 1)
        order = ratios.argsort()
        middle = weights[channel, order].cumsum().searchsorted(totals[channel] / 2)
        gain[channel] = ratios[order[middle]]
    return gain if (has_changed & (np.abs(np.log(gain)) > _MIN_LOG_GAIN)).any() else None


def relit(image: Image, gain: Floats) -> Image:
    """(H, W, 3) `image` times a (3,) gain."""
    return np.asarray(cv2.transform(image, np.diag(gain)))

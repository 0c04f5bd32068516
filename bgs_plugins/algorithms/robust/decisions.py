"""From the network's log-odds to the mask, and to what the background model must not learn."""

import cv2
import numpy as np

from ...kernels.arrays import Array, Floats, Indices, Mask
from ...kernels.jit import kernel
from ...scene.view import SURE

# Log-odds for hysteresis thresholding. Dark trousers may pass for a shadow, but seldom the shirt.
# A blob is kept out of the background from when it is strong until it falls to the last value.
# Both are high, as a false blob that is kept out gains an outline, and then looks like an object.
_WEAK, _STRONG, _RELEASED = np.array([-3, 7, 5], np.float32)
_NEARLY = -1.5  # The log-odds of what is nearly foreground.
_SHOWN = np.float32(4.5)  # A blob is in the mask if it is this far above the threshold somewhere.
# Dynamic background is measured from 0 to 1 in cells of this side. It is a half at this deviation.
# Beyond a tolerance, it raises a threshold at this slope.
_CELL, _HALF_WAY_DEVIATION, _DYNAMIC_TOLERANCE, _DYNAMIC_SLOPE = 4, 8, 0.15, 20
# Deviations by which a pixel changes in a frame.
_NOISE_MOTION, _CLEAR_MOTION, _SURE_MOTION = 1.2, 2.5, 3.8
_MARGIN = np.ones((5, 5), np.uint8)


def is_static(motion: Floats, last_log_odds: Floats) -> bool:
    """Whether nothing was nearly foreground in the last frame, and no 3 x 3 patch has changed."""
    if last_log_odds.max() > _NEARLY:
        return False
    return not cv2.hasNonZero(cv2.medianBlur((motion > _CLEAR_MOTION).view(np.uint8), 3))


def smoothed(log_odds: Floats, last: Floats, motion: Floats, persistence: float) -> Floats:
    """(H, W) `log_odds`, in which still pixels keep the share `persistence` of the `last` ones."""
    slope = persistence / (_SURE_MOTION - _NOISE_MOTION)
    kept = np.minimum(np.maximum(_SURE_MOTION - motion, 0) * slope, persistence)
    bounded = np.minimum(np.maximum(log_odds, -SURE), SURE)
    return np.asarray(bounded + kept * (last - bounded))


def protected(log_odds: Floats, last: Mask) -> Mask:
    """The (H, W) pixels to keep out of the background, given the `last` frame's."""
    strong = (log_odds > _STRONG) | ((log_odds > _RELEASED) & (last > 0))
    return with_margin(hysteresis(log_odds, _WEAK, strong))


def with_margin(blobs: Mask) -> Mask:
    """(H, W) `blobs`, and the two pixels around them, which an object's blur may reach."""
    return np.asarray(cv2.dilate(blobs, _MARGIN), np.uint8)


def without_specks(log_odds: Floats, threshold: np.float32, variance: Floats) -> Floats:
    """(H, W) `log_odds` less `threshold`, and below 0 in blobs that are nowhere clear of it."""
    shifted, least = log_odds - threshold, max(min(threshold + _SHOWN, _STRONG), threshold)
    if (is_above := shifted > 0).any():
        strong = log_odds > dynamic_threshold(variance, float(least), float(max(least, _STRONG)))
        np.negative(shifted, out=shifted, where=is_above > hysteresis(log_odds, threshold, strong))
    return np.asarray(shifted)


def dynamic_threshold(
    variance: Floats, least: float, most: float, tolerance: float = _DYNAMIC_TOLERANCE
) -> Array:
    """(H, W) thresholds that rise where the background varies more than its calmest quarter does.

    So leaves raise them, and noise does not.
    """
    deviation = np.sqrt(variance[::_CELL, ::_CELL])
    level = cv2.blur(deviation / (deviation + _HALF_WAY_DEVIATION), (4, 4))
    ranked = np.sort(level[::2, ::2], axis=None)
    raised = least + _DYNAMIC_SLOPE * (level - (ranked[(len(ranked) + 2) // 4] + tolerance))
    bounded = np.minimum(np.maximum(raised, least), most)
    return np.asarray(cv2.resize(bounded, variance.shape[::-1], interpolation=cv2.INTER_NEAREST))


def hysteresis(values: Floats, weak: np.float32, strong: Array) -> Mask:
    """The 8-connected blobs of (H, W) `values` above `weak` in which `strong` is true somewhere."""
    kept = np.zeros(values.shape, np.uint8)
    _flood(values, weak, strong, np.empty((values.size, 2), np.int32), kept)
    return kept


@kernel
def _flood(values: Floats, weak: np.float32, strong: Array, stack: Indices, kept: Mask) -> None:
    height, width = values.shape
    for row in range(height):
        for column in range(width):
            if not strong[row, column] or kept[row, column]:
                continue
            kept[row, column], stack[0, 0], stack[0, 1], count = 255, row, column, 1
            while count:
                count -= 1
                top, left = stack[count, 0] - 1, stack[count, 1] - 1
                for y in range(top + (top < 0), top + 3 - (top + 2 == height)):
                    for x in range(left + (left < 0), left + 3 - (left + 2 == width)):
                        if not kept[y, x] and values[y, x] > weak:
                            kept[y, x], stack[count, 0], stack[count, 1] = 255, y, x
                            count += 1

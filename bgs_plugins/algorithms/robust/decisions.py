"""From the network's log-odds to the mask, and to what the background model must not learn."""

import cv2
import numpy as np

from ...kernels.arrays import Floats, Indices, Mask
from ...kernels.jit import kernel
from ...scene.view import SURE

# Log-odds for hysteresis thresholding. Dark trousers may pass for a shadow, but seldom the shirt.
_WEAK, _STRONG = np.float32(-1.5), np.float32(1)
# On dynamic background the strong threshold rises by this much for each unit of `dynamics`, up to a
# cap. Otherwise a leaf that is once taken for an object would never be learnt.
_DYNAMIC_SLOPE, _MAX_STRONG = 20, 6
_LEAF_DEVIATION = 8  # Grey levels: about that of swaying leaves.
_CELL, _NEARBY = 4, (4, 4)  # Dynamics are sampled this many pixels apart, and averaged over these.
_NOISE_MOTION, _SURE_MOTION = 1.2, 3.8  # Deviations by which a pixel changes in a frame.
_MARGIN = np.ones((5, 5), np.uint8)


def smoothed(log_odds: Floats, last: Floats, motion: Floats, persistence: float) -> Floats:
    """(H, W) `log_odds`, in which still pixels keep the share `persistence` of the `last` ones."""
    slope = persistence / (_SURE_MOTION - _NOISE_MOTION)
    kept = np.minimum(np.maximum(_SURE_MOTION - motion, 0) * slope, persistence)
    bounded = np.minimum(np.maximum(log_odds, -SURE), SURE)
    return np.asarray(bounded + kept * (last - bounded))


def protected(log_odds: Floats, variance: Floats) -> Mask:
    """The (H, W) pixels that may show an object, given the `variance` of their brightness.

    Those are the blobs of weak foreground that hold some strong foreground, with a margin.
    """
    strong = np.minimum(_STRONG + _DYNAMIC_SLOPE * dynamics(variance), _MAX_STRONG)
    return np.asarray(cv2.dilate(hysteresis(log_odds, _WEAK, strong), _MARGIN), np.uint8)


def dynamics(variance: Floats) -> Floats:
    """For each cell, by how much the deviation nearby exceeds that of the frame's quiet parts.

    This is 0 where only sensor noise changes a pixel, and about 0.3 on swaying leaves.
    """
    deviation = np.sqrt(variance[::_CELL, ::_CELL])
    level = cv2.blur(deviation / (deviation + _LEAF_DEVIATION), _NEARBY)
    sample = np.sort(level[::2, ::2], axis=None)
    return np.asarray(np.maximum(level - sample[len(sample) // 4], 0))


def without_specks(log_odds: Floats) -> Floats:
    """(H, W) `log_odds`, changed in place so that each blob holds some strong foreground."""
    strong = np.full([-(-side // _CELL) for side in log_odds.shape], _STRONG)
    specks = (log_odds > 0) > hysteresis(log_odds, np.float32(0), strong)
    return np.negative(log_odds, out=log_odds, where=specks)


def hysteresis(values: Floats, weak: np.float32, strong: Floats) -> Mask:
    """The 8-connected blobs of (H, W) `values` above `weak` that exceed a cell's `strong` value."""
    kept = np.zeros(values.shape, np.uint8)
    _flood(values, weak, strong, np.empty((values.size, 2), np.int32), kept)
    return kept


@kernel
def _flood(values: Floats, weak: np.float32, strong: Floats, stack: Indices, kept: Mask) -> None:
    height, width = values.shape
    for row in range(height):
        for column in range(width):
            if values[row, column] <= strong[row // _CELL, column // _CELL] or kept[row, column]:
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

"""From the network's two outputs to the mask, and to what the background model learns."""

import cv2
import numpy as np

from ...kernels.arrays import Array, Floats, Mask
from .summaries import dynamics

# Log-odds for hysteresis thresholding. Dark trousers may pass for a shadow, but seldom the shirt.
_WEAK, _STRONG = -1.5, 1.0
# On dynamic background the strong threshold rises by this much for each unit of `dynamics`, up to a
# cap. Otherwise a leaf that is once taken for an object would never be learnt.
_DYNAMIC_SLOPE, _MAX_STRONG = 20, 6
_MARGIN = np.ones((5, 5), np.uint8)
# The rate for a stale background rises from 0 at even odds to this, at these log-odds.
_STALE_RATE, _SURELY_STALE = 0.2, 3


def protected(log_odds: Floats, features: Floats) -> Mask:
    """The (H, W) pixels that may show an object, and so are not learnt at the base rate.

    Those are the blobs of weak foreground that hold some strong foreground, with a margin.
    """
    strong = _STRONG + _DYNAMIC_SLOPE * dynamics(features, log_odds.shape)
    objects = _hysteresis(log_odds > _WEAK, log_odds > np.minimum(strong, _MAX_STRONG))
    return np.asarray(cv2.dilate(objects, _MARGIN), np.uint8)


def without_specks(log_odds: Floats) -> Floats:
    """(H, W) `log_odds`, changed in place so that each blob holds some strong foreground."""
    found = log_odds > 0
    log_odds[found & (_hysteresis(found, log_odds > _STRONG) == 0)] *= -1
    return log_odds


def _hysteresis(weak: Array, strong: Array) -> Mask:
    """The blobs of (H, W) `weak` that hold a pixel of `strong`, which lies inside it."""
    labels = np.empty(weak.shape, np.int32)
    count, _ = cv2.connectedComponents(weak.view(np.uint8), labels)
    kept, result = np.zeros(count, np.uint8), np.zeros(weak.shape, np.uint8)
    kept[labels[strong]] = 255
    result[weak] = kept[labels[weak]]
    return result


def stale_rates(stale: Floats) -> Floats:
    """The (H, W) learning rates for the log-odds of a `stale` background. Negative means none."""
    return np.asarray(np.minimum(stale * (_STALE_RATE / _SURELY_STALE), _STALE_RATE))

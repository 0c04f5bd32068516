"""From the network's two outputs to what the background model learns, and how fast."""

import cv2
import numpy as np

from ...kernels.arrays import Floats, Mask, mask_of
from .features import dynamics

# Log-odds for hysteresis thresholding. Dark trousers may pass for a shadow, but seldom the shirt.
_WEAK, _STRONG = -1.5, 1.0
# On dynamic background the strong threshold rises by this much for each unit of `dynamics`, up to a
# cap. Otherwise a leaf that is once taken for an object would never be learnt.
_DYNAMIC_SLOPE, _MAX_STRONG = 20, 6
_MARGIN = np.ones((5, 5), np.uint8)
_STALE_RATE, _SURELY_STALE = (
    0.2,
    3,
)  # The rate rises from 0 at even odds to this, at these log-odds.


def protected(log_odds: Floats, features: Floats) -> Mask:
    """The (H, W) pixels that may show an object, and so are not learnt at the base rate.

    Those are the blobs of weak foreground that hold some strong foreground, with a margin.
    """
    weak = mask_of(log_odds > _WEAK)
    if not weak.any():
        return weak
    strong = np.minimum(_STRONG + _DYNAMIC_SLOPE * dynamics(features, weak.shape), _MAX_STRONG)
    count, labels = cv2.connectedComponents(weak)
    kept = np.zeros(count, np.uint8)
    kept[labels[log_odds > strong]] = 255
    return np.asarray(cv2.dilate(kept.take(labels.astype(np.intp)), _MARGIN), np.uint8)


def stale_rates(stale: Floats) -> Floats:
    """The (H, W) learning rates for the log-odds of a `stale` background. Negative means none."""
    return np.asarray(np.minimum(stale * (_STALE_RATE / _SURELY_STALE), _STALE_RATE))

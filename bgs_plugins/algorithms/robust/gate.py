"""Where a network that was trained on windows must look.

In a window, it takes a plain box for a lamp's light. On the whole frame, it keeps ghosts and learns
creeping animals. So it sees the whole frame only while something clearly moves.
"""

import cv2
import numpy as np

from ...kernels.arrays import Array, Floats
from ...kernels.windows import Window, whole, windows_around
from .features import DEVIATION_SCALE, FEATURES, LEVELS, SIZE_SCALE

_SURELY_BACKGROUND = -2.0  # Log-odds below which the network need not look at a static pixel.
_CONTEXT = 4  # The fewest pixels that the network sees on each side of what it must classify.
_PATCH = (3, 3)
_CLEAR_MOTION = 4  # Deviations in a frame, in most of a patch.


def _squashed(value: float, scale: float) -> float:
    return LEVELS * value / (value + scale)


_BRIGHTNESS = FEATURES.index("brightness difference over its deviation")
_COLOUR = FEATURES.index("colour difference over its deviation")
_SIZE = FEATURES.index("size of the difference")
# A patch differs from the background beyond these many deviations.
_BRIGHTNESS_NOISE, _COLOUR_NOISE = (
    _squashed(1.97, DEVIATION_SCALE),
    _squashed(2.67, DEVIATION_SCALE),
)
# Daylight drifts by less than these grey levels in all, and these deviations in a frame.
_DRIFT, _DRIFT_MOTION = _squashed(10.7, SIZE_SCALE), 2.15


def suspect_windows(features: Array, motion: Floats, last_log_odds: Floats) -> list[Window]:
    """Around what differs from the background, unless faint and still, or was nearly foreground."""
    if cv2.hasNonZero(cv2.medianBlur((motion > _CLEAR_MOTION).view(np.uint8), _PATCH[0])):
        return whole(motion.shape)
    planes = features[:, : len(motion), : motion.shape[1]]
    brightness, colour = (cv2.blur(planes[n].astype("f"), _PATCH) for n in (_BRIGHTNESS, _COLOUR))
    changed = (np.abs(brightness) > _BRIGHTNESS_NOISE) | (colour > _COLOUR_NOISE)
    changed &= (planes[_SIZE] > int(_DRIFT)) | (motion >= _DRIFT_MOTION)
    return windows_around(changed | (last_log_odds > _SURELY_BACKGROUND), _CONTEXT)

"""What `robust` reads from its features without the network."""

import cv2
import numpy as np

from ...kernels.arrays import Array, Floats
from .features import FEATURES

_BRIGHTNESS = FEATURES.index("brightness difference over its deviation")
_COLOUR = FEATURES.index("colour difference over its deviation")
_BEYOND_BRIGHTNESS_NOISE, _BEYOND_COLOUR_NOISE = 0.33, 0.4  # 2 and 2.7 deviations, squashed.
_MOTION = FEATURES.index("difference from the last frame")
_NOISE_MOTION, _SURE_MOTION = 0.25, 0.5  # 1.3 and 4 deviations, squashed.
_SIZE = FEATURES.index("size of the difference")
_DRIFT, _DRIFT_MOTION = 0.3, 0.35  # Eleven grey levels, and 2.2 deviations, squashed.
_DEVIATION, _NEARBY = FEATURES.index("deviation"), (15, 15)


def differing(features: Floats, shape: tuple[int, ...]) -> Array:
    """(H, W): whether the 3 x 3 patch there is further from the background than noise would be."""
    brightness, colour = (cv2.blur(features[index], (3, 3)) for index in (_BRIGHTNESS, _COLOUR))
    differs: Array = np.abs(brightness) > _BEYOND_BRIGHTNESS_NOISE
    differs |= colour > _BEYOND_COLOUR_NOISE
    return differs[: shape[0], : shape[1]]


def drifting(features: Floats, shape: tuple[int, ...]) -> Array:
    """(H, W): whether the pixel is still, and differs only as much as daylight drifts."""
    size, motion = (features[index, : shape[0], : shape[1]] for index in (_SIZE, _MOTION))
    return np.asarray((size < _DRIFT) & (motion < _DRIFT_MOTION))


def stillness(features: Floats, shape: tuple[int, ...]) -> Floats:
    """(H, W): 1 where only noise has changed since the last frame, falling to 0 with motion."""
    motion = features[_MOTION, : shape[0], : shape[1]]
    return np.asarray(((_SURE_MOTION - motion) / (_SURE_MOTION - _NOISE_MOTION)).clip(0, 1))


def dynamics(features: Floats, shape: tuple[int, ...]) -> Floats:
    """(H, W): by how much the deviation nearby exceeds that of the frame's quiet parts, squashed.

    This is 0 where only sensor noise changes a pixel, and about 0.3 on swaying leaves.
    """
    deviation = cv2.blur(features[_DEVIATION, : shape[0], : shape[1]], _NEARBY)
    sample = np.sort(deviation[::8, ::8], axis=None)
    return np.asarray(np.maximum(deviation - sample[len(sample) // 4], 0))

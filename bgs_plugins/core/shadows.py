"""Cast shadows, by the test that OpenCV's MOG2 uses: darker, and of the same colour."""

import cv2
import numpy as np

from ..kernels.arrays import Array, Floats, Image, Mask
from ..kernels.jit import kernel
from ..kernels.threads import in_bands

# A shadow may shift a colour by this share of its brightness, as skylight is blue, plus noise.
_COLOUR_TOLERANCE, _NOISE_LEVELS = 0.06, 4.0
# A pixel that the method calls background is a shadow only if it is darker by this ratio and
# these grey levels. Otherwise noise and clouds would be marked.
_MAX_BACKGROUND_RATIO, _MIN_BACKGROUND_DROP = 0.85, 20.0
_UNCHANGED = 0.03  # How far from 1 the brightness ratio of an unchanged pixel may be.
_CONFIDENT_LOG_ODDS = 1.5  # A probability of 0.8.
_MAX_SHADED_SHARE = 0.95  # Of a blob. On a plain floor, a deep shadow can pass for an object.


def find_shadows(image: Image, background: Image, log_odds: Floats, darkest: float) -> Mask:
    """(H, W) mask of pixels that are `background` times a factor between `darkest` and 1.

    `log_odds` are above 0 where a method found foreground.
    """
    shadows, rim = np.empty(log_odds.shape, np.uint8), np.empty(log_odds.shape, np.uint8)
    rows = [cv2.blur(picture, (3, 3)).reshape(len(rim), -1) for picture in (image, background)]
    in_bands(_mark_shadows, image.shape, *rows, log_odds, np.float32(darkest), shadows, rim)
    shadows = np.asarray(cv2.medianBlur(shadows, 3))
    # Methods draw outlines generously, which would leave a ring of foreground round a shadow.
    rim &= np.asarray(cv2.dilate(shadows, np.ones((7, 7), np.uint8)))
    return shadows | rim


def confident_objects(log_odds: Floats, shadows: Array) -> Array:
    """(H, W): whether `log_odds` are high, in a blob that is not `shadows` throughout.

    By its colour alone, grey clothing or a dark windscreen is a shadow.
    """
    found = log_odds > 0
    count, labels = cv2.connectedComponents(found.view(np.uint8))
    blobs = np.asarray(labels[found], np.intp)
    shaded, areas = np.bincount(blobs, shadows[found], count), np.bincount(blobs, minlength=count)
    found[found] = (shaded < _MAX_SHADED_SHARE * areas)[blobs]
    return found & (log_odds > _CONFIDENT_LOG_ODDS)


@kernel
def _mark_shadows(
    top: int,
    bottom: int,
    image: Array,
    background: Array,
    log_odds: Floats,
    darkest: np.float32,
    shadows: Mask,
    rim: Mask,
) -> None:
    one = np.float32(1)
    for y in range(top, bottom):
        seen, expected = image[y], background[y]
        for x in range(log_odds.shape[1]):
            product, seen_square, expected_square = np.float32(0), np.float32(0), np.float32(1e-3)
            for channel in range(3):
                value, usual = (
                    np.float32(seen[3 * x + channel]),
                    np.float32(expected[3 * x + channel]),
                )
                product += value * usual
                seen_square += value * value
                expected_square += usual * usual
            ratio = product / expected_square
            allowed = np.float32(_COLOUR_TOLERANCE**2) * seen_square + np.float32(_NOISE_LEVELS**2)
            same_colour = seen_square - ratio * product <= allowed
            drop_square = (one - ratio) * (one - ratio) * expected_square
            clearly = (ratio < np.float32(_MAX_BACKGROUND_RATIO)) & (
                drop_square > np.float32(_MIN_BACKGROUND_DROP**2)
            )
            flagged = log_odds[y, x] > 0
            possible = same_colour & (ratio >= darkest) & (ratio <= np.float32(1 + _UNCHANGED))
            darker = clearly | (flagged & (ratio < np.float32(1 - _UNCHANGED)))
            shadows[y, x] = 255 if possible & darker else 0
            rim[y, x] = 255 if possible & flagged else 0

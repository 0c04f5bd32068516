"""Evidence that the camera is fixed, although most of its view moves as if it panned.

Beside a belt, some texture stays still. A river fills the view, but is not rigid.
"""

import cv2
import numpy as np

from ...kernels.arrays import Array, Image
from ..warping import resampled, translation
from .registration import evidence_grey, register

MIN_STILL = 0.015
"""The share of a view that proves a camera to be fixed. Captions and followed objects gave less
than 0.01, and the room beside a belt more than 0.02."""
_ANY_SHIFT = translation(3, 3)
# A still window has lost less than this share of its gradients, and fits a camera at rest this
# many times better than one that moved, with a margin for rounding.
_WINDOW, _MAX_CHANGE, _STILL_RATIO, _STILL_MARGIN = (5, 5), 0.5, 2, 2
# Captions have at least this contrast, against one ground colour within a tolerance.
_CAPTION_WINDOW, _CAPTION_CONTRAST, _GROUND_TOLERANCE = np.ones((9, 9), np.uint8), 40, 6
# Corners are tracked, and those that stray most from the homography are left out as objects.
_CORNERS, _MIN_CORNERS, _KEPT_QUANTILE = 200, 30, 0.6
# Pixels from the epipolar lines, plus a share of the distance travelled. Over five frames, rigid
# footage had about 0.04, and ripples 0.12 or more.
_MIN_RIPPLE, _RIPPLE_PER_PIXEL, _RIPPLE_QUANTILE = 0.06, 0.01, 0.4
_MAX_TRAVEL = 30  # Pixels. Over more, corners are lost, which would pass for ripples.
_TRIALS = 50  # Of the fundamental matrix. Few suffice, as the objects were left out.
_FROM_GUESSES = cv2.OPTFLOW_USE_INITIAL_FLOW


def still_fraction(image: Image, earlier: Image, homography: Array = _ANY_SHIFT) -> float:
    """The share of (H, W, 3) `image` that has texture and is where it was in `earlier`, not where
    `homography` would take it. Captions and black bars do not count."""
    (seen, scale), (expected, _) = evidence_grey(image), evidence_grey(earlier)
    new, old = (np.float32(1) * cv2.merge(cv2.spatialGradient(each)) for each in (seen, expected))
    others = np.zeros_like(old), new, resampled(new, homography * scale)
    texture, at_rest, in_motion = (cv2.blur(cv2.absdiff(each, old), _WINDOW) for each in others)
    # Both gradients must be as they were, as the edge of a black bar has only one.
    is_kept, gains = at_rest < _MAX_CHANGE * texture, in_motion - _STILL_RATIO * at_rest
    is_still = is_kept[..., 0] & is_kept[..., 1] & (gains[..., 0] + gains[..., 1] > _STILL_MARGIN)
    darkest, brightest = cv2.erode(seen, _CAPTION_WINDOW), cv2.dilate(seen, _CAPTION_WINDOW)
    is_bold = is_still & (brightest - darkest > _CAPTION_CONTRAST)
    for levels in (darkest, brightest):
        counts = np.bincount(levels[is_bold], minlength=256)
        ground = np.convolve(counts, np.ones(_GROUND_TOLERANCE + 1), "same").argmax()
        is_still &= ~is_bold | (np.abs(levels - ground) > _GROUND_TOLERANCE)
    return int(np.count_nonzero(is_still)) / is_still.size


def is_rippling(image: Image, earlier: Image, guess: Array) -> bool:
    """Whether no motion of a camera through a rigid scene takes `earlier` to (H, W, 3) `image`.

    Parallax, too, strays from the homography near `guess`, but only along the epipolar lines.
    """
    (seen, scale), (expected, _) = evidence_grey(image), evidence_grey(earlier)
    if (starts := cv2.goodFeaturesToTrack(expected, _CORNERS, 0.01, 5)) is None:
        return False
    guesses = cv2.perspectiveTransform(starts, register(image, earlier, guess).homography * scale)
    ends, is_found, _ = cv2.calcOpticalFlowPyrLK(
        expected, seen, starts, guesses.copy(), None, None, (7, 7), 1, flags=_FROM_GUESSES
    )
    strays = np.linalg.norm(ends - guesses, axis=2)
    is_kept = (is_found != 0) & (strays < np.quantile(strays, _KEPT_QUANTILE))
    starts, ends = starts[is_kept], ends[is_kept]
    if len(starts) < _MIN_CORNERS:
        return False
    if (
        fundamental := cv2.findFundamentalMat(starts, ends, cv2.FM_LMEDS, 0, 0.99, _TRIALS)[0]
    ) is None:
        return False
    lines = cv2.computeCorrespondEpilines(starts, 1, fundamental).reshape(-1, 3)
    ripple = np.quantile(np.abs(np.vecdot(lines[:, :2], ends) + lines[:, 2]), _RIPPLE_QUANTILE)
    travel = np.median(np.hypot(*(ends - starts).T))
    return bool(ripple > _MIN_RIPPLE + _RIPPLE_PER_PIXEL * travel and travel < _MAX_TRAVEL)

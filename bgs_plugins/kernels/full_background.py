"""A full-size picture of the background, for models that are kept at a reduced size."""

import cv2
import numpy as np

from .arrays import Image, Mask
from .scaling import enlarge, shrink

_ROWS_APART = 8  # Fine detail changes slowly, so each frame refreshes one row in eight.
_MARGIN = np.ones((3, 2 * _ROWS_APART + 1), np.uint8)  # Eight pixels each way, in those rows.


def learn_full_background(
    full: Image, image: Image, foreground: Mask, frame_number: int, with_margin: bool = False
) -> None:
    """Outside `foreground`, move some rows of (H, W, 3) `full` a quarter towards `image`."""
    rows = slice(frame_number % _ROWS_APART, None, _ROWS_APART)
    if rows.start < len(full):
        hidden = cv2.dilate(foreground[rows], _MARGIN) if with_margin else foreground[rows]
        blended = cv2.addWeighted(full[rows], 0.75, image[rows], 0.25, 0)
        cv2.copyTo(blended, cv2.bitwise_not(hidden), full[rows])


def replace_full_background(
    full_background: Image, image: Image, foreground: Mask, background: Image, factor: int
) -> None:
    """Take `image` for the full background, with the small `background` under `foreground`.

    After the camera has moved, this is sharper and far cheaper than warping the old one.
    """
    np.copyto(full_background, image)
    if cv2.countNonZero(foreground):
        hidden = cv2.dilate(foreground, np.ones((5, 5), np.uint8))  # With the blurred outline.
        cv2.copyTo(enlarge(background, factor, image.shape), hidden, full_background)


def sharpen_background(small: Image, full: Image, factor: int) -> Image:
    """The model's `small` background at full size, with its fine detail taken from `full`."""
    # Halved, so that any difference fits 8 bits, in which OpenCV resizes fastest.
    correction = cv2.addWeighted(small, 0.5, shrink(full, factor), -0.5, 128)
    return np.asarray(cv2.addWeighted(full, 1, enlarge(correction, factor, full.shape), 2, -256))

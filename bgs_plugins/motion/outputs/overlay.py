"""Frames in 8-bit colour for display, with what was found drawn on them."""

from collections.abc import Sequence

import cv2
import numpy as np

from ...kernels.arrays import Array, Image, Mask
from ...media.images import EightBit
from ..detection import Detection
from ..objects import foreground_of

_TINT = (60, 40, 255)
_BOX = (60, 255, 60)
_REGION = (255, 200, 0)


class Painter:
    """Draws the frames of one recording, with one steady value range for 16-bit and float ones."""

    def __init__(self, watched: Mask | None = None) -> None:
        self.plain = EightBit()
        """Gives an image as (H, W, 3) `uint8`; itself, if it is that already."""
        self._outlines: Sequence[Array] = ()
        if watched is not None:
            self._outlines = cv2.findContours(watched, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]

    def overlay(self, detection: Detection) -> Image:
        """The frame with its foreground tinted, its blobs boxed and the watched area outlined."""
        picture = self.plain(detection.frame.image).copy()
        foreground = foreground_of(detection.mask)
        x, y, width, height = cv2.boundingRect(foreground)
        if width:
            part = np.s_[y : y + height, x : x + width]
            halfway_to_tint = np.column_stack([np.eye(3), _TINT]) / 2
            tinted = cv2.transform(picture[part], halfway_to_tint)
            cv2.copyTo(tinted, foreground[part], picture[part])
        cv2.polylines(picture, self._outlines, True, _REGION, _line_width(picture))
        for blob in detection.blobs:
            draw_box(picture, blob.box)
        return picture


def draw_box(picture: Image, box: tuple[int, int, int, int]) -> None:
    """Outline (x, y, width, height) on `picture`."""
    cv2.rectangle(picture, box, _BOX, _line_width(picture))


def _line_width(picture: Image) -> int:
    return 1 + int(max(picture.shape)) // 1000

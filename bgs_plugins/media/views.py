"""Whether pictures show the same view, whatever the light and whatever small thing has moved."""

from functools import partial

import cv2
import numpy as np

from ..kernels.arrays import Array, Image

MINIATURE_SIZE = 96, 72

_MIN_CORRELATION = 0.4  # Of the edges, in the median of nine tiles.
_MAX_SHIFT = 0.15  # Pixels of a miniature. Photos further apart give a blurred background.
_MIN_VIEW_PHOTOS = 5  # Fewer may be one burst of an animal at the lens.
_LOOK_AHEAD = 20  # Photos within which a view that was only hidden is seen again.


def miniature(image: Image) -> Array:
    """The edges of a small grey copy, as `int8`, by which views are compared."""
    small = cv2.resize(image, MINIATURE_SIZE, interpolation=cv2.INTER_AREA)
    grey = cv2.cvtColor(small, cv2.COLOR_BGR2GRAY)
    return cv2.subtract(grey, cv2.blur(grey, (7, 7)), dtype=cv2.CV_8S)


def is_same_view(*pair: Array, max_shift: float = np.inf) -> bool:
    """Whether most tiles of two miniatures match in place. Infrared may invert a tile."""
    a, b = (edges.astype(np.float32) for edges in pair)
    down, across = np.gradient(a + b)

    def by_tile(p: Array, q: Array) -> Array:
        return np.asarray(cv2.resize(p * q, (3, 3), interpolation=cv2.INTER_AREA))

    correlation = np.median(np.abs(by_tile(a, b)) / np.sqrt(by_tile(a, a) * by_tile(b, b) + 1e-6))
    # One Lucas-Kanade step along each axis.
    x, y = [2 * np.median(by_tile(a - b, d) / (by_tile(d, d) + 1e-3)) for d in (across, down)]
    return bool(correlation > _MIN_CORRELATION and np.hypot(x, y) < max_shift)


def camera_moves(photos: Array) -> list[int]:
    """The index of each miniature from which on the camera shows another view."""
    starts, latest, matches = [], None, partial(is_same_view, max_shift=_MAX_SHIFT)
    for index, photo in enumerate(photos):
        coming = photos[index : index + _LOOK_AHEAD]
        if latest is not None and any(matches(latest, later) for later in coming):
            latest = photo if matches(latest, photo) else latest
        elif sum(matches(photo, later) for later in coming) >= _MIN_VIEW_PHOTOS:
            starts.append(index)
            latest = photo
    return starts[1:]

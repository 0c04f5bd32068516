"""The connected objects of a mask, in the forms that trackers take."""

from typing import Any, NamedTuple

import cv2
import numpy as np

from ..contract.errors import InputError
from ..contract.masks import checked_mask
from ..kernels.arrays import Array, Mask


class _BoxAndArea(NamedTuple):
    x: int
    y: int
    width: int
    height: int
    area: int


class Blob(_BoxAndArea):
    """A connected piece of foreground. It unpacks as (x, y, width, height, area), in pixels."""

    centroid: tuple[float, float]
    """The mean (x, y) of its pixels."""
    contour: Array
    """(N, 1, 2) `int32`: its outer outline, as `cv2.findContours` gives it."""
    still_for: float = 0.0
    """In a run: the seconds since it last moved."""

    @property
    def box(self) -> tuple[int, int, int, int]:
        """(x, y, width, height), as `cv2.rectangle` takes it."""
        return self.x, self.y, self.width, self.height


class Blobs(list[Blob]):
    """A list of blobs that also gives their measures as arrays, which may have no rows."""

    largest_small = 0
    """The area of the largest piece that was under the minimum area."""

    @property
    def xyxy(self) -> Array:
        """(N, 4) `float32`: the left, top, right and bottom edge of each box."""
        edges = [(blob.x, blob.y, blob.x + blob.width, blob.y + blob.height) for blob in self]
        return np.array(edges, np.float32).reshape(-1, 4)

    @property
    def centroids(self) -> Array:
        """(N, 2) `float64`: x and y."""
        return np.array([blob.centroid for blob in self], np.float64).reshape(-1, 2)

    @property
    def areas(self) -> Array:
        """(N,) `int64`: the number of pixels in each."""
        return np.array([blob.area for blob in self], np.int64)


def find_objects(mask: Any, min_area: int = 1) -> Blobs:
    """Return the 8-connected objects of an (H, W) mask that have `min_area` pixels, left to right.

    Foreground is 255, or true, or 1 in a mask of zeros and ones. Shadows (127) are not.

    >>> objects = find_objects(subtractor.apply(frame), min_area=100)
    >>> detections = supervision.Detections(objects.xyxy, confidence=np.ones(len(objects)))
    """
    mask = np.asarray(mask.get() if isinstance(mask, cv2.UMat) else mask)
    if mask.ndim != 2 or not mask.size:
        raise InputError(f"a mask must have the shape (H, W), not {mask.shape}")
    return find_blobs(checked_mask(mask, mask), min_area)


def find_blobs(mask: Mask, min_area: float) -> Blobs:
    """`find_objects` for a mask that is known to be valid.

    Tracing outlines takes a fraction of the time of labelling every pixel.
    """
    left, top, width, height = cv2.boundingRect(mask)
    if not width:
        return Blobs()
    foreground = foreground_of(mask[top : top + height, left : left + width])
    contours, hierarchy = cv2.findContours(
        foreground, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE, offset=(left, top)
    )
    if not contours:
        return Blobs()
    outlines: dict[int, list[Array]] = {}  # Each object's outer contour, and then its holes.
    for index, parent in enumerate(hierarchy[0, :, 3].tolist()):
        outlines.setdefault(index if parent < 0 else parent, []).append(contours[index])
    blobs = Blobs()
    for index, outline in outlines.items():
        x, y, width, height = cv2.boundingRect(contours[index])
        if width * height < min_area and width * height <= blobs.largest_small:
            continue
        pixels = np.zeros((height, width), np.uint8)
        cv2.fillPoly(pixels, outline, 1, offset=(-x, -y))
        moments = cv2.moments(pixels)
        if (area := round(moments["m00"])) >= min_area:
            blobs.append(blob := Blob(x, y, width, height, area))
            blob.centroid = x + moments["m10"] / area, y + moments["m01"] / area
            blob.contour = contours[index]
        else:
            blobs.largest_small = max(blobs.largest_small, area)
    blobs.sort()
    return blobs


def box_around(blobs: list[Blob]) -> tuple[int, int, int, int]:
    """The (x, y, width, height) that holds all of `blobs`."""
    x, y, width, height = cv2.boundingRect(Blobs(blobs).xyxy.reshape(-1, 2))
    return x, y, width - 1, height - 1  # OpenCV counts the right and bottom edges as pixels.


def foreground_of(mask: Mask) -> Mask:
    """`mask` without its shadows."""
    return np.asarray(cv2.threshold(mask, 254, 255, cv2.THRESH_BINARY)[1])

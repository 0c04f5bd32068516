"""Moving images and models by homographies.

A homography here takes the pixels of the result to those of the source.
"""

from dataclasses import dataclass, fields
from functools import cache, cached_property, lru_cache
from typing import Any, TypeVar, cast

import cv2
import numpy as np

from ..kernels.arrays import Array, Image, Mask

Moved = TypeVar("Moved", bound=Array)
Aligned = tuple[Image, Mask | None]

IDENTITY = np.eye(3)
IDENTITY.flags.writeable = False


def is_identity(homography: Array) -> bool:
    """Whether `homography` moves nothing. On nine values, lists compare faster than arrays."""
    return bool(homography.tolist() == IDENTITY.tolist())


def is_whole_shift(homography: Array) -> bool:
    """Whether `homography` is a shift by whole pixels."""
    (a, b, x), (c, d, y), last = homography.tolist()
    return [a, b, x % 1, c, d, y % 1, *last] == [1, 0, 0, 0, 1, 0, 0, 0, 1]


def inverse(homography: Array) -> Array:
    """The opposite homography, many times as fast as `np.linalg.inv` finds it."""
    return np.asarray(cv2.invert(homography)[1])


def translation(x: float, y: float) -> Array:
    """The (3, 3) homography of a shift."""
    return np.array([[1, 0, x], [0, 1, y], [0, 0, 1]], np.float64)


def enlarged(homography: Array, factor: float) -> Array:
    """The same homography for images that are `factor` times as large."""
    if factor == 1:
        return homography
    to_large, to_small = _scalings(factor)
    return np.asarray(to_large @ homography @ to_small)


@cache
def _scalings(factor: float) -> tuple[Array, Array]:
    to_large = translation((factor - 1) / 2, (factor - 1) / 2) @ np.diag([factor, factor, 1])
    return to_large, inverse(to_large)


def corner_shifts(homography: Array, shape: tuple[int, ...]) -> Array:
    """(4, 2): how far `homography` moves each corner of an image of `shape`, as x and y."""
    corners = _corners(*shape[:2])
    return np.asarray(cv2.perspectiveTransform(corners, homography)[0] - corners[0])


@lru_cache
def _corners(height: int, width: int, inset: float = 0) -> Array:
    far = np.array([width, height]) - 1 - 2 * inset
    return np.asarray(np.array([[(0, 0), (1, 0), (1, 1), (0, 1)]], np.float64) * far + inset)


def resampled(
    source: Moved,
    homography: Array,
    interpolation: int = cv2.INTER_LINEAR,
    outside: float | None = None,
    shape: tuple[int, ...] | None = None,
) -> Moved:
    """(H, W) or (H, W, 3) `source`, moved. Beyond its edge is `outside`, or else the edge.

    The result has the source's size, or else `shape`.
    """
    is_shift = is_whole_shift(homography)  # Then a third of the time gives the same result.
    moved = (cv2.warpAffine if is_shift else cv2.warpPerspective)(
        source,
        homography[:2] if is_shift else homography,
        (shape or source.shape)[1::-1],
        flags=(cv2.INTER_NEAREST if is_shift else interpolation) | cv2.WARP_INVERSE_MAP,
        borderMode=cv2.BORDER_REPLICATE if outside is None else cv2.BORDER_CONSTANT,
        borderValue=(outside or 0,) * 4,
    )
    return cast(Moved, moved)


def coverage(homography: Array, shape: tuple[int, ...]) -> Mask:
    """(H, W): 255 at the pixels that `resampled` takes from inside its source."""
    return resampled(np.full(shape[:2], 255, np.uint8), homography, cv2.INTER_NEAREST, outside=0)


def aligned(image: Image, pose: Array, interpolation: int = cv2.INTER_LINEAR) -> Aligned:
    """`image` in the model's coordinates, and the part that it covers if it had to be moved."""
    if is_identity(pose):
        return image, None
    # Many sources darken their outermost pixels, which would move over the model as a line.
    outline = cv2.perspectiveTransform(_corners(*image.shape[:2], inset=1.5), inverse(pose))
    visible = np.zeros(image.shape[:2], np.uint8)
    cv2.fillConvexPoly(visible, (16 * outline.clip(-1e4, 1e4)).astype(np.int32), 255, shift=4)
    return resampled(image, pose, interpolation), visible


@dataclass(frozen=True)
class ModelWarp:
    """A move of the model that keeps it under the camera's view. Its methods work in place."""

    homography: Array
    """(3, 3), from the new model's pixels to the old one's. Mostly a shift by whole pixels."""
    uncovered: Mask
    """(H, W), 255 at the new model's pixels that the old one did not hold."""
    image: Image
    """(H, W, 3): the background from which to fill them: remembered, or else the frame."""
    frame: Image
    """(H, W, 3): the frame in the new model's coordinates, for planes that hold recent frames."""

    def planes(
        self, array: Array, fill: Array | float = 0, interpolation: int | None = None
    ) -> None:
        """Move each plane of a (..., H, W) `array`, which may be a view. Fill what is uncovered.

        `fill` is broadcast to the shape of `array`. By default, floats are interpolated linearly,
        and integers not at all. Colours need `cv2.INTER_CUBIC` to stay sharp; it can overshoot.
        """
        if interpolation is None:
            interpolation = cv2.INTER_LINEAR if array.dtype.kind == "f" else cv2.INTER_NEAREST
        if self.is_whole_shift:
            (rows, columns), (old_rows, old_columns) = self._slices
            array[..., rows, columns] = array[..., old_rows, old_columns]
        else:
            for index in np.ndindex(array.shape[:-2]):
                array[index] = resampled(array[index], self.homography, interpolation)
        new = (..., *self._uncovered_pixels)
        array[new] = np.broadcast_to(fill, array.shape)[new]

    def picture(self, array: Array) -> None:
        """Move an (H, W, 3) `array` of BGR colours, and fill what is uncovered from `image`."""
        self.planes(array.transpose(2, 0, 1), self.image.transpose(2, 0, 1), cv2.INTER_CUBIC)

    def fields(self, state: Any, fresh: Any) -> None:
        """Move each (..., H, W) field of dataclass `state`, and fill it from that of `fresh`."""
        for field in fields(state):
            if np.shape(array := getattr(state, field.name))[-2:] == self.uncovered.shape:
                self.planes(array, getattr(fresh, field.name))

    @cached_property
    def _uncovered_pixels(self) -> tuple[Array, Array]:
        return np.divmod(np.flatnonzero(self.uncovered != 0), self.uncovered.shape[1])

    @cached_property
    def is_whole_shift(self) -> bool:
        """Whether the move needs no interpolation."""
        return is_whole_shift(self.homography)

    @cached_property
    def _slices(self) -> tuple[tuple[slice, ...], tuple[slice, ...]]:
        """Where the pixels of a whole shift go, and where they come from."""
        x, y = (round(value) for value in self.homography[:2, 2])

        def remaining(shift: int) -> slice:
            return slice(shift, None) if shift >= 0 else slice(None, shift)

        return (remaining(-y), remaining(-x)), (remaining(y), remaining(x))

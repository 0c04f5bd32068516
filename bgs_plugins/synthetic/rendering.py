"""A scene is a backdrop and layers that paint over it, in order, frame by frame."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import repeat
from typing import Any

import cv2
import numpy as np

from ..kernels.arrays import Array, Image, Mask


@dataclass
class SyntheticFrame:
    """One frame, with its exact ground truth."""

    index: int
    image: Image  # (H, W, 3)
    ground_truth: Mask  # (H, W), 255 on objects. Their shadows are background.


Layer = Callable[[SyntheticFrame], None]
"""Changes a frame in place, as a function of its index alone, so that scenes repeat exactly."""


def render(
    backdrop: Image | Iterable[Image], layers: Sequence[Layer], indices: int | Iterable[int]
) -> Iterator[SyntheticFrame]:
    """Yield so many frames, or those with these indices, of a picture or footage under `layers`."""
    indices = range(indices) if isinstance(indices, int) else indices
    pictures = repeat(backdrop) if isinstance(backdrop, np.ndarray) else backdrop
    for index, picture in zip(indices, pictures, strict=False):
        frame = SyntheticFrame(index, picture.copy(), np.zeros(picture.shape[:2], np.uint8))
        for layer in layers:
            layer(frame)
        yield frame


def during(first: int, last: float, layer: Layer) -> Layer:
    """`layer`, on frames `first` to `last` only."""

    def paint(frame: SyntheticFrame) -> None:
        if first <= frame.index <= last:
            layer(frame)

    return paint


def composite(sprite: Image, image: Image) -> Mask:
    """Lay BGRA `sprite`, whose colours are multiplied by alpha, over `image`. Return the alpha."""
    alpha = cv2.extractChannel(sprite, 3)
    cv2.multiply(image, cv2.cvtColor(255 - alpha, cv2.COLOR_GRAY2BGR), image, 1 / 255)
    cv2.add(image, cv2.cvtColor(sprite, cv2.COLOR_BGRA2BGR), image)
    return np.asarray(alpha)


def warped(picture: Array, matrix: Array, interpolation: int = cv2.INTER_LINEAR) -> Array:
    """`picture` under a (2, 3) affine `matrix`, mirrored beyond its edges."""
    size = picture.shape[1::-1]
    return cv2.warpAffine(picture, matrix, size, None, interpolation, cv2.BORDER_REFLECT)


def shifted(picture: Array, step: Array) -> Array:
    """`picture` moved by (2,) `step`, mirrored beyond its edges."""
    return warped(picture, np.column_stack([np.eye(2), step]))


def remapped(picture: Array, source: Array) -> Array:
    """`picture` at the (H, W, 2) points `source`, mirrored beyond its edges."""
    no_map: Any = None  # What OpenCV needs, and its type stubs refuse.
    return cv2.remap(picture, source, no_map, cv2.INTER_LINEAR, None, cv2.BORDER_REFLECT)

"""A scene is a backdrop and layers that paint over it, in order, frame by frame."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count, islice

import cv2
import numpy as np

from ..kernels.arrays import Image, Mask


@dataclass
class SyntheticFrame:
    """One frame, with its exact ground truth."""

    index: int
    image: Image  # (H, W, 3)
    ground_truth: Mask  # (H, W), 255 on objects. Their shadows are background.


Layer = Callable[[SyntheticFrame], None]
"""Changes a frame in place, as a function of its index alone, so that scenes repeat exactly."""


def render(
    backdrop: Image | Iterable[SyntheticFrame], layers: Sequence[Layer], length: int | None = None
) -> Iterator[SyntheticFrame]:
    """Yield up to `length` frames: a still (H, W, 3) picture, or other footage, under `layers`."""
    if isinstance(backdrop, np.ndarray):
        picture, nothing = backdrop, np.zeros(backdrop.shape[:2], np.uint8)
        backdrop = (SyntheticFrame(index, picture, nothing) for index in count())
    for source in islice(backdrop, length):
        frame = SyntheticFrame(source.index, source.image.copy(), source.ground_truth.copy())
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

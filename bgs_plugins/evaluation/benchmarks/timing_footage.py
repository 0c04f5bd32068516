"""The frames that methods are timed on: a video or a generated street, in any size and layout."""

import math
import re
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from itertools import count, islice

import cv2
import numpy as np

from ...contract.errors import InputError
from ...contract.inputs import check_format
from ...kernels.arrays import Array, Image
from ...media.images import EightBit
from ...media.source import Source
from ...synthetic import effects
from ...synthetic.catalogue.scene import Backdrop, Scene
from ...synthetic.catalogue.street import traffic, wind
from ...synthetic.rendering import render

Size = tuple[int, int]
"""Width and height."""

LAYOUTS: dict[str, Callable[[Image], Array]] = {
    "bgr": lambda image: image,
    "grey": lambda image: cv2.cvtColor(image, cv2.COLOR_BGR2GRAY),
    "bgra": lambda image: cv2.cvtColor(image, cv2.COLOR_BGR2BGRA),
    "uint16": lambda image: image * np.uint16(257),
    "float32": lambda image: image / np.float32(255),
    "strided": lambda image: np.pad(image, ((0, 0), (8, 8), (0, 0)))[:, 8:-8],  # As a crop is.
}
CAMERAS = ("fixed", "moving")

_NAMED_SIZES = {"720p": (1280, 720), "1080p": (1920, 1080), "4k": (3840, 2160), "8k": (7680, 4320)}
_NOISE = 2.0  # Grey levels.


def parse_size(text: str) -> Size:
    """Read `640x480`, or a name such as `1080p`."""
    if text.lower() in _NAMED_SIZES:
        return _NAMED_SIZES[text.lower()]
    if not (sides := re.fullmatch(r"\s*(\d{1,9})\s*[xX]\s*(\d{1,9})\s*", text)):
        raise InputError(f"write a size as 640x480 or {', '.join(_NAMED_SIZES)}, not {text!r}")
    width, height = map(int, sides.groups())
    check_format((height, width), np.dtype(np.uint8))
    return width, height


@dataclass(frozen=True)
class Footage:
    """The first `frames` frames of `source`, or of a generated street if that is None."""

    source: Source | None
    frames: int

    @property
    def count(self) -> int:
        """About how many frames there are."""
        return min(self.frames, (self.source and self.source.frame_count) or self.frames)

    def own_size(self) -> Size:
        """The size of the frames when they are not scaled."""
        height, width = next(self._originals()).shape[:2]
        return width, height

    def at(self, size: Size, camera: str = "fixed") -> Iterator[Image]:
        """Yield 8-bit BGR frames, scaled to `size`. A moving camera pans over them."""
        images = (_scaled(image, size) for image in self._originals())
        if camera == "moving":
            images = (_panned(image, index) for index, image in enumerate(images))
        if self.source:
            return images
        # Noise comes after scaling, which would smooth it and flatter every method.
        return (frame.image for frame in render(images, [effects.sensor_noise(0, _NOISE)], count()))

    def _originals(self) -> Iterator[Image]:
        if self.source is None:
            backdrop = Backdrop.drawn()
            layers = [wind(backdrop, 0.5), *traffic(backdrop, 1, self.frames)]
            yield from (image for image, _ in Scene(backdrop, self.frames, layers))
        else:
            with closing(iter(self.source)) as frames:
                yield from map(EightBit(), (frame.image for frame in islice(frames, self.frames)))


def _panned(image: Image, index: int) -> Image:
    """Four fifths of each side, swinging to and fro by up to 0.5% of the frame at a step."""
    (height, width), phase = image.shape[:2], index / 20
    left, top = 0.1 * width * (1 + math.sin(phase)), 0.1 * height * (1 + math.cos(phase))
    window = np.array([[0.8, 0, left], [0, 0.8, top]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return np.asarray(cv2.warpAffine(image, window, (width, height), flags=flags))


def _scaled(image: Image, size: Size) -> Image:
    how = cv2.INTER_AREA if size[0] < image.shape[1] else cv2.INTER_LINEAR
    return np.asarray(cv2.resize(image, size, interpolation=how))

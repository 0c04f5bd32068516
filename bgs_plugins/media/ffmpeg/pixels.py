"""Converting a decoded picture to upright BGR, at full size or straight to a reduced one."""

import threading
from dataclasses import dataclass
from typing import NamedTuple, Self

import av
import cv2
import numpy as np
from av.video.reformatter import VideoReformatter

from ...contract.errors import InputError
from ...kernels.arrays import Array

_converters = threading.local()  # Setting up a converter costs more than using it.


class Orientation(NamedTuple):
    """What a player does to a picture: swap its axes, then mirror it along either."""

    transpose: bool = False
    flip_x: bool = False
    flip_y: bool = False

    @classmethod
    def of(cls, picture: av.VideoFrame) -> Self:
        """From the display matrix, to the nearest quarter turn."""
        if (matrix := picture.side_data.get("DISPLAYMATRIX")) is None:
            return cls()
        # A pixel at (x, y) is shown at (a x + c y, b x + d y).
        a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
        return cls(True, c < 0, b < 0) if abs(b) > abs(a) else cls(False, a < 0, d < 0)

    def apply(self, pixels: Array) -> Array:
        """`pixels` as they are shown."""
        if self.transpose:
            pixels = cv2.transpose(pixels)
        if self.flip_x or self.flip_y:
            pixels = cv2.flip(pixels, -1 if self.flip_x and self.flip_y else int(self.flip_x))
        return np.ascontiguousarray(pixels)


@dataclass(frozen=True)
class DecodedPicture:
    """A picture in the decoder's own pixel format."""

    raw: av.VideoFrame
    orientation: Orientation
    file: str

    @property
    def size(self) -> tuple[int, int]:
        """The upright (width, height)."""
        width, height = self.raw.width, self.raw.height
        return (height, width) if self.orientation.transpose else (width, height)

    @property
    def is_deep_grey(self) -> bool:
        """Whether it is grey with more than 8 bits, as from a thermal camera."""
        return self.raw.format.name.startswith("gray") and self.raw.format.components[0].bits > 8

    def full(self) -> Array:
        """(H, W, 3) BGR `uint8`, or (H, W) `uint16` for grey video of more than 8 bits."""
        pixels = self._converted(self.raw, "gray16le" if self.is_deep_grey else "bgr24", "full")
        return self.orientation.apply(pixels)

    def reduced(self, factor: int) -> Array | None:
        """BGR averaged over cells of `factor` x `factor` pixels, without a full-size conversion.

        Returns `None` unless the picture is 8-bit 4:2:0 and each cell holds whole chroma samples.
        """
        from ...kernels.scaling import shrink

        raw = self.raw
        if raw.format.name not in ("yuv420p", "yuvj420p") or factor % 2:
            return None
        if raw.width % 2 or raw.height % 2:
            return None
        luma, *chroma = (
            np.frombuffer(plane, np.uint8).reshape(-1, plane.line_size)[:, : plane.width]  # type: ignore[call-overload]
            for plane in raw.planes
        )
        half = cv2.resize(luma, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        small = shrink(self.orientation.apply(cv2.merge([half, *chroma])), factor // 2)
        # FFmpeg rounds each pixel format differently, and these levels must match `full`'s. So
        # each cell becomes 2 x 2 pixels of the source's own format.
        luma, *chroma = cv2.split(small)
        doubled = cv2.resize(luma, None, fx=2, fy=2, interpolation=cv2.INTER_NEAREST)
        planes: Array = np.concatenate([doubled, *chroma], axis=None).reshape(-1, doubled.shape[1])
        picture = av.VideoFrame.from_numpy_buffer(planes, raw.format.name)
        picture.colorspace, picture.color_range = raw.colorspace, raw.color_range
        pixels = self._converted(picture, "bgr24", "reduced")
        return np.asarray(cv2.resize(pixels, luma.shape[::-1], interpolation=cv2.INTER_NEAREST))

    def _converted(self, picture: av.VideoFrame, layout: str, purpose: str) -> Array:
        if (converter := vars(_converters).get(purpose)) is None:
            converter = vars(_converters)[purpose] = VideoReformatter()
        try:
            pixels: Array = converter.reformat(picture, format=layout, threads=1).to_ndarray()
        except OSError:
            space = f"{picture.format.name} with matrix coefficients {picture.colorspace}"
            raise InputError(f"cannot convert the colour space of {self.file}: {space}") from None
        return pixels

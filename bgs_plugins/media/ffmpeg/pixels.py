"""Converting a decoded picture to upright BGR, at full size or straight to a reduced one."""

import threading
from dataclasses import dataclass
from typing import NamedTuple, Self

import av
import cv2
import numpy as np
from av.video.reformatter import ColorRange, VideoReformatter

from ...contract.errors import InputError
from ...kernels.arrays import Array

_converters = threading.local()  # Setting up a converter costs more than using it.
_matrices: dict[tuple[str, int, int], Array] = {}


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
    def shape(self) -> tuple[int, int]:
        """The upright (H, W)."""
        width, height = self.raw.width, self.raw.height
        return (width, height) if self.orientation.transpose else (height, width)

    @property
    def dtype(self) -> type:
        """`uint16` for grey with more than 8 bits, as from a thermal camera, and else `uint8`."""
        is_deep = self.raw.format.name.startswith("gray") and self.raw.format.components[0].bits > 8
        return np.uint16 if is_deep else np.uint8

    @property
    def is_encodable(self) -> bool:
        """Whether H.264 takes it as it is: upright 4:2:0 of even size and the usual range."""
        raw = self.raw
        is_plain = raw.format.name == "yuv420p" and raw.color_range != ColorRange.JPEG
        return is_plain and not any((*self.orientation, raw.width % 2, raw.height % 2))

    def full(self) -> Array:
        """(H, W, 3) BGR `uint8`, or (H, W) `uint16` for grey video of more than 8 bits."""
        layout = "bgr24" if self.dtype is np.uint8 else "gray16le"
        return self.orientation.apply(self._converted(self.raw, layout, "full"))

    def halved(self) -> Array | None:
        """BGR averaged over cells of 2 x 2 pixels, without a full-size conversion.

        Returns `None` unless the picture is 8-bit 4:2:0 with even sides.
        """
        raw = self.raw
        if raw.format.name not in ("yuv420p", "yuvj420p") or raw.width % 2 or raw.height % 2:
            return None
        luma, *chroma = (
            np.frombuffer(plane, np.uint8).reshape(-1, plane.line_size)[:, : plane.width]  # type: ignore[call-overload]
            for plane in raw.planes
        )
        half = cv2.resize(luma, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        if (kind := (raw.format.name, raw.colorspace, raw.color_range)) not in _matrices:
            _matrices[kind] = self._matrix()
        return self.orientation.apply(cv2.transform(cv2.merge([half, *chroma]), _matrices[kind]))

    def _matrix(self) -> Array:
        """(3, 4), from YUV to BGR. It is fitted to FFmpeg's results, to round as `full` does."""
        yuv = np.random.default_rng(0).integers(96, 160, (3, 32, 32), np.uint8)  # Never clipped.
        planes = np.concatenate([yuv[0].repeat(2, 0).repeat(2, 1), *yuv[1:]], axis=None)
        picture = av.VideoFrame.from_numpy_buffer(planes.reshape(-1, 64), self.raw.format.name)
        picture.colorspace, picture.color_range = self.raw.colorspace, self.raw.color_range
        bgr = self._converted(picture, "bgr24", "matrix")[::2, ::2].reshape(-1, 3)
        terms = np.column_stack([*yuv.reshape(3, -1), np.ones(len(bgr))])
        return np.asarray(np.linalg.lstsq(terms, bgr)[0].T)

    def _converted(self, picture: av.VideoFrame, layout: str, purpose: str) -> Array:
        if (converter := vars(_converters).get(purpose)) is None:
            converter = vars(_converters)[purpose] = VideoReformatter()
        try:
            pixels: Array = converter.reformat(picture, format=layout, threads=1).to_ndarray()
        except OSError:
            space = f"{picture.format.name} with matrix coefficients {picture.colorspace}"
            raise InputError(f"cannot convert the colour space of {self.file}: {space}") from None
        return pixels

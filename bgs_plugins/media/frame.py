"""One frame of a source: its place in time, and its pixels, converted only when asked for."""

from dataclasses import dataclass, field
from fractions import Fraction
from typing import TYPE_CHECKING

import cv2
import numpy as np

from ..kernels.arrays import Array

if TYPE_CHECKING:
    from .ffmpeg.packets import TimedPacket, Tracks
    from .ffmpeg.pixels import DecodedPicture


@dataclass
class Frame:
    """A picture, and when it is shown."""

    number: int
    """From 1; an image keeps the number in its file's name."""
    time: float
    """Seconds from the start of the recording."""
    duration: float
    """Seconds until the next frame is due."""
    picture: "DecodedPicture | Array" = field(repr=False)
    """As it was decoded."""
    pixel_aspect: Fraction = Fraction(1)
    """A pixel's width over its height."""
    file: str | None = None
    """The file, camera or stream that it came from."""
    file_time: float = 0.0
    """Seconds from the start of that file."""
    colour: tuple[int, int] = (0, 0)
    """The H.273 codes of the primaries and transfer function of `image`, or 0 for none."""
    scaled_to: tuple[int, int] | None = None
    """The (width, height) of the recording, if this picture has another."""
    packets: "list[TimedPacket]" = field(default_factory=list, repr=False)
    """The compressed video and sound read since the frame before, from which clips are copied."""
    tracks: "Tracks | None" = field(default=None, repr=False)
    """The codecs of those packets."""
    _image: Array | None = field(default=None, init=False, repr=False)
    _half: Array | None = field(default=None, init=False, repr=False)

    @property
    def image(self) -> Array:
        """The upright picture: (H, W, 3) BGR `uint8`, unless the source has more bits."""
        if self._image is None:
            image = self.picture if isinstance(self.picture, np.ndarray) else self.picture.full()
            if self.scaled_to:
                image = cv2.resize(image, self.scaled_to, interpolation=cv2.INTER_AREA)
            self._image = image
        return self._image

    @property
    def size(self) -> tuple[int, int]:
        """The (width, height) of `image`."""
        return self.scaled_to or (self.picture.shape[1], self.picture.shape[0])

    @property
    def is_8_bit(self) -> bool:
        """Whether `image` is (H, W, 3) `uint8`."""
        return bool(self.picture.dtype == np.uint8)

    def reduced(self, factor: int) -> Array:
        """An 8-bit `image` averaged over cells of `factor` x `factor` pixels."""
        from ..kernels.scaling import shrink  # Reading frames alone does not wait for Numba.

        if factor % 2:
            return shrink(self.image, factor)
        if self._half is None and not (isinstance(self.picture, np.ndarray) or self.scaled_to):
            self._half = self.picture.halved()
        if self._half is None:
            self._half = shrink(self.image, 2)
        return shrink(self._half, factor // 2)

    def delay(self, seconds: float) -> None:
        """Move the frame and its packets later in the recording."""
        self.time += seconds
        for packet in self.packets:
            packet.offset += seconds

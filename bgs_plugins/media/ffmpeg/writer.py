"""Writing H.264 video that plays in a browser."""

import os
from fractions import Fraction

import av
import cv2
from av.video.frame import PictureType
from av.video.reformatter import ColorRange, Colorspace, Interpolation, VideoReformatter

from ...contract.conversion import to_bgr
from ...contract.errors import InputError
from ...kernels.arrays import Array
from .muxing import TICK, Muxer

_MAX_SIDE = 16_384  # x264's limit.
_BT709, _LAST_UNSPECIFIED = 1, 3  # Code points of ITU-T H.273.
_KEY_FRAME_SECONDS = 2  # The most that a crash loses.
# A third of the time of `veryfast`, for files that are a third larger at the same quality.
_FAST = {"preset": "ultrafast", "x264-params": "cabac=1:deblock=0,0"}


class VideoWriter(Muxer):
    """An H.264 file, which stays playable up to its last two seconds if it is never closed.

    H.264 needs even sizes, so an odd side gains a copy of its last row or column. `colour`
    is a `Frame.colour`, with which HDR and wide-gamut pictures are shown as in their source.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        fps: float = 25,
        *,
        pixel_aspect: Fraction = Fraction(1),
        colour: tuple[int, int] = (0, 0),
        crf: int = 21,
        fast: bool = False,
    ) -> None:
        super().__init__(path)
        self._fps, self._pixel_aspect, self._crf = fps, pixel_aspect, crf
        self._speed = _FAST if fast else {"preset": "veryfast"}
        self._colour = [code if code > _LAST_UNSPECIFIED else _BT709 for code in colour]
        self._stream: av.VideoStream | None = None
        self._converter = VideoReformatter()
        self._last_tick, self._next_time = -1, 0.0

    def write(self, image: Array, time: float | None = None, duration: float | None = None) -> None:
        """Add a grey or BGR `uint8` image, shown from `time` seconds or else after the last."""
        height, width = image.shape[:2]
        if height % 2 or width % 2:
            image = cv2.copyMakeBorder(image, 0, height % 2, 0, width % 2, cv2.BORDER_REPLICATE)
        stream = self._stream or self.add_stream((width, height))
        frame = self._converter.reformat(
            av.VideoFrame.from_numpy_buffer(to_bgr(image), "bgr24"),
            stream.codec_context.width,
            stream.codec_context.height,
            "yuv420p",
            dst_colorspace=Colorspace.ITU709,
            dst_color_range=ColorRange.MPEG,
            interpolation=Interpolation.BILINEAR | Interpolation.ACCURATE_RND,  # Grey stays grey.
            threads=1,
        )
        self.encode(frame, time, duration)

    def encode(self, frame: av.VideoFrame, time: float | None, duration: float | None) -> None:
        """Add a picture that has the track's size and pixel format already."""
        assert self._stream
        frame.pict_type = PictureType.NONE  # A decoded frame's type would be forced on the encoder.
        time = self._next_time if time is None else time
        duration = duration or 1 / self._fps
        self._next_time = time + duration
        frame.pts = self._last_tick = max(round(time / TICK), self._last_tick + 1)
        frame.time_base, frame.duration = TICK, max(round(duration / TICK), 1)
        self.store(self._stream.encode(frame))

    def add_stream(self, size: tuple[int, int]) -> av.VideoStream:
        """Add the track for images of this (width, height). The first `write` does so itself."""
        width, height = (side + side % 2 for side in size)
        if max(width, height) > _MAX_SIDE:
            raise InputError(f"{self.path}: H.264 allows at most {_MAX_SIDE} pixels a side")
        # Without B-frames, packets come in the order shown and the file can end after any of them.
        options = {**self._speed, "crf": str(self._crf), "bf": "0"}
        rate = Fraction(self._fps).limit_denominator(1001) or Fraction(1, 1000)
        stream = self.container.add_stream("libx264", rate, options)
        assert isinstance(stream, av.VideoStream)
        codec = stream.codec_context
        codec.width, codec.height, codec.pix_fmt = width, height, "yuv420p"
        stream.time_base = codec.time_base = TICK
        codec.sample_aspect_ratio = self._pixel_aspect
        codec.color_primaries, codec.color_trc = self._colour
        codec.colorspace, codec.color_range = _BT709, ColorRange.MPEG
        codec.gop_size = max(round(_KEY_FRAME_SECONDS * self._fps), 1)
        codec.thread_type, codec.thread_count = "FRAME", cv2.getNumThreads()
        self._stream = stream
        self.encoders.append(stream)
        return stream

"""Cutting clips, with their sound, while the frames go by. A clip holds only what it shows."""

from collections import deque
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import av

from ..frame import Frame
from ..images import EightBit
from ..source import Source
from ..tags import TAG
from .copying import MAX_SOUND_LEAD, SoundCopy, VideoCopy
from .muxing import ROUNDING
from .packets import TimedPacket, is_idr
from .pixels import DecodedPicture
from .writer import VideoWriter

_MAX_LEAD_IN = 2.0  # Seconds by which a clip may start early, so that it can be a copy.


class Clip:
    """One file, which begins at `start` seconds in the recording."""

    def __init__(self, file: VideoCopy | VideoWriter, start: float, frames: list[Frame]) -> None:
        self.path, self.start = file.path, round(start, 6)
        self._file, self._earlier, self._to_8_bit = file, frames, EightBit()
        self._sound: SoundCopy | None = None
        file.container.metadata["comment"] = TAG
        if (tracks := frames[-1].tracks) and tracks.sound:
            with suppress(av.FFmpegError, ValueError):  # Bad sound must not cost the pictures.
                self._sound = SoundCopy(file, tracks.sound, start)

    def add(self, frame: Frame, until: float) -> None:
        """Take the next frame, beginning with the one at which the clip was opened.

        What is shown from `until` seconds on waits, and is dropped unless a later call raises that.
        """
        self._file.keep_until = until - self.start
        frames, self._earlier = self._earlier or [frame], []
        for one in frames:
            if isinstance(self._file, VideoWriter):
                times = one.time - self.start, one.duration
                if raw := _encodable(one):
                    self._file.encode(raw, *times)
                else:
                    self._file.write(self._to_8_bit(one.image), *times)
            for packet in one.packets:
                if packet.is_video and isinstance(self._file, VideoCopy):
                    self._file.add(packet)
                elif not packet.is_video and self._sound:
                    self._sound.add(packet, frame.time)
        self._file.store([])  # The limit may have risen, although this frame brought no packet.

    def close(self) -> bool:
        """Finish the file, and return whether there is a whole one."""
        self._file.close()
        return not self._file.has_failed and self.path.exists()


class ClipBuffer:
    """The frames and packets of the last `seconds`, in which a clip can begin."""

    def __init__(self, source: Source, seconds: float) -> None:
        self._source, self._seconds = source, seconds
        self._frames: deque[Frame] = deque()
        self._packets: deque[TimedPacket] = deque()

    def add(self, frame: Frame) -> None:
        """Take the next frame."""
        self._frames.append(replace(frame, packets=[]))  # A copy lacks the large converted image.
        while self._frames[0].time < frame.time - self._seconds - ROUNDING:
            self._frames.popleft()
        self._packets += frame.packets
        earliest = self._frames[0].time - _MAX_LEAD_IN - ROUNDING
        while self._packets and not earliest < self._packets[0].time < frame.time + MAX_SOUND_LEAD:
            self._packets.popleft()

    def open_clip(self, path: Path, start: float) -> Clip:
        """A copy from an IDR frame shortly before `start`, or else a clip encoded from `start`."""
        frames = [replace(frame) for frame in self._frames if frame.time >= start - ROUNDING]
        video = [packet for packet in self._packets if packet.is_video]
        sound = [packet for packet in self._packets if not packet.is_video]
        earliest = max(start - _MAX_LEAD_IN, self._source.span.start)
        for index, key in reversed(list(enumerate(video))):
            is_near = earliest - ROUNDING <= key.time <= start + ROUNDING
            stream = key.tracks.video if self._source.has_one_encoding else None
            if is_near and stream and is_idr(key.packet, stream):
                frames[0].packets = video[index:] + sound
                return Clip(VideoCopy(path, stream, key.time), key.time, frames)
        first, fps = frames[0], self._source.fps
        file = VideoWriter(
            path, fps, pixel_aspect=first.pixel_aspect, colour=first.colour, fast=True
        )
        codec = file.add_stream(first.size).codec_context
        if raw := _encodable(first):
            codec.colorspace = raw.colorspace
        first.packets = sound
        return Clip(file, start, frames)


def _encodable(frame: Frame) -> av.VideoFrame | None:
    """The decoded picture, if it can skip the conversions to BGR and back."""
    picture = frame.picture
    if isinstance(picture, DecodedPicture) and picture.is_encodable and not frame.scaled_to:
        return picture.raw
    return None

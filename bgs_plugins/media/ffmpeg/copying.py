"""Copying a source's compressed video and sound into another file."""

import math
import os
from contextlib import suppress

import av

from .muxing import TICK, Muxer
from .packets import Packet, TimedPacket, codec_signature, detached, is_idr

_MIN_RATES = {"aac": 0, "opus": 0, "mp3": 16_000}  # The sound that browsers play from an MP4.
_AAC_RATE = 48_000
MAX_SOUND_LEAD = 30.0
"""Seconds. Sound further ahead of the video has a stray timestamp."""


class VideoCopy(Muxer):
    """Video from the IDR frame that is shown at `start` on."""

    def __init__(self, path: str | os.PathLike[str], video: av.VideoStream, start: float) -> None:
        super().__init__(path)
        self._original, self._start, self._signature = video, start, codec_signature(video)
        self._stream = self.container.add_stream_from_template(video, opaque=True)
        self._stream.time_base = TICK
        self._depth = video.codec_context.reorder_depth
        self._last_dts: int | None = None

    def add(self, timed: TimedPacket) -> None:
        """Take the next video packet. One that is encoded in another way is left out."""
        source = timed.packet
        if source.pts is None or codec_signature(timed.tracks.video) != self._signature:
            return
        packet = _copy(source, self._stream)
        packet.is_keyframe = is_idr(source, self._original)  # Browsers can seek to no others.
        packet.time_base, ticks = TICK, timed.tick / TICK
        packet.duration = round((source.duration or 0) * ticks)
        pts = round((timed.time - self._start) / TICK)
        if source.dts is not None:
            dts = pts - round((source.pts - source.dts) * ticks)
        elif self._last_dts is None:  # Matroska gives the first few packets no decoding time.
            dts = pts - self._depth * max(packet.duration, 1)
        else:
            dts = self._last_dts
        # MP4 refuses decoding times that do not rise, or that come after the frame is shown.
        packet.dts = self._last_dts = (
            dts if self._last_dts is None else max(dts, self._last_dts + 1)
        )
        packet.pts = max(pts, packet.dts)
        self.store([packet])


class SoundCopy:
    """A sound track from `start` on. It is converted to AAC if a copy would not play."""

    def __init__(self, file: Muxer, sound: av.AudioStream, start: float) -> None:
        self._file, self._start, self._signature = file, start, codec_signature(sound)
        self._original = detached(sound)
        codec = self._original.codec_context
        self._is_copied = codec.sample_rate >= _MIN_RATES.get(codec.codec.canonical_name, math.inf)
        # MPEG-TS gives each AAC packet a header, which FFmpeg does not remove for a fragmented MP4.
        self._filter = av.BitStreamFilterContext(
            "aac_adtstoasc" if codec.name == "aac" else "null", sound
        )
        if self._is_copied:
            self._stream = file.container.add_stream_from_template(sound, opaque=True)
        else:
            layout = "mono" if codec.channels == 1 else "stereo"
            self._stream = file.container.add_stream("aac", _AAC_RATE, layout=layout)
            file.encoders.append(self._stream)

    def add(self, timed: TimedPacket, video_time: float) -> None:
        """Take the next packet of sound, which was read with the frame at `video_time`."""
        time, source = timed.time - self._start, timed.packet
        if source.pts is None or time < 0 or timed.time > video_time + MAX_SOUND_LEAD:
            return
        if codec_signature(timed.tracks.sound) != self._signature:
            return
        packet = _copy(source, self._stream)
        packet.time_base, packet.duration = source.time_base, source.duration
        packet.pts = packet.dts = round(time / timed.tick)
        self._file.store(self._converted(packet))

    def _converted(self, packet: Packet) -> list[Packet]:
        with suppress(av.FFmpegError, ValueError):  # Damaged sound must not cost the pictures.
            # A copy is decoded too, because a browser stops at the first packet that it cannot.
            frames = self._original.codec_context.decode(packet)
            if self._is_copied:
                return self._filter.filter(packet)
            return [encoded for frame in frames for encoded in self._stream.encode(frame)]
        return []


def _copy(source: Packet, stream: av.stream.Stream) -> Packet:
    """Muxing changes a packet's timestamps, and overlapping clips share their packets."""
    packet = av.Packet(bytes(source))
    packet.stream, packet.is_keyframe = stream, source.is_keyframe
    return packet

"""Compressed packets on one rising clock, which decoding, skipping and clips all share."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeAlias, TypeVar

import av
from av.stream import Stream

Packet: TypeAlias = "av.Packet[Any]"
AnyStream = TypeVar("AnyStream", bound=Stream)

_MAX_JITTER = 0.5  # Seconds. A timestamp further than this from its due time is a jump.


def detached(stream: AnyStream) -> AnyStream:
    """A copy of a stream's codec parameters, with its own decoder, that outlives its file."""
    return av.open("", "w", format="null").add_stream_from_template(stream, opaque=True)


@dataclass(frozen=True)
class Tracks:
    """What a clip must know about a file or connection to copy its packets."""

    video: av.VideoStream | None
    """`None` if a copy would not play."""
    sound: av.AudioStream | None


@dataclass
class TimedPacket:
    """A packet of video or sound, and its place in the recording."""

    packet: Packet
    tracks: Tracks
    is_video: bool
    tick: float
    """Seconds per unit of its timestamps."""
    offset: float
    """The time in the recording of timestamp 0."""

    @property
    def time(self) -> float:
        """When it is shown or heard."""
        return (self.packet.pts or 0) * self.tick + self.offset


def codec_signature(stream: Stream | None) -> tuple[object, ...] | None:
    """Equal for streams whose packets can follow one another in one track."""
    if stream is None:
        return None
    codec: Any = stream.codec_context
    names = ("name", "extradata", "width", "height", "sample_rate", "channels")
    return tuple(getattr(codec, name, None) for name in names)


def is_idr(packet: Packet, video: av.VideoStream) -> bool:
    """Whether this is a key frame beyond which no later frame refers back.

    H.264 also flags the recovery points of open groups and of intra refresh as key frames.
    """
    if not packet.is_keyframe or video.codec_context.name != "h264":
        return packet.is_keyframe
    with suppress(av.FFmpegError):
        idr_slices = av.BitStreamFilterContext("filter_units=pass_types=5", video)
        return bool(idr_slices.filter(av.Packet(bytes(packet))))
    return False


class TimestampRepair:
    """Makes a video stream's decoding timestamps rise.

    A gap is kept, as players keep it. A clock that is reset continues from where it was, and a
    single stray timestamp is put back between its neighbours. Sound moves with the video.
    """

    def __init__(self, video: av.VideoStream, period: float) -> None:
        self._index, self._tick = video.index, float(video.time_base or 1)
        self._period = max(round(period / self._tick), 1)
        self._shift = 0
        self._last: int | None = None
        self._due = 0

    def apply(self, packets: Iterable[Packet]) -> Iterator[Packet]:
        """Yield `packets`. After a jump, one waits for the next to show which kind it was."""
        held: Packet | None = None
        for packet in packets:
            if packet.stream_index != self._index:
                tick = float(packet.time_base or 1)
                yield _moved(packet, round(self._shift * self._tick / tick))
                continue
            if held is not None:
                yield self._resolve(held, packet.dts)
                held = None
            if packet.dts is None and packet.pts is None:
                packet.dts = packet.pts = self._due - self._shift
            if self._is_jump(packet.dts):
                held = packet
            else:
                yield self._accept(packet, self._shift)
        if held is not None:
            yield self._resolve(held, None)

    def _is_jump(self, dts: int | None) -> bool:
        if dts is None or self._last is None:
            return False
        return abs(dts + self._shift - self._due) * self._tick > _MAX_JITTER

    def _resolve(self, held: Packet, next_dts: int | None) -> Packet:
        assert held.dts is not None and self._last is not None
        last = self._last - self._shift
        if last < held.dts and (next_dts is None or not last < next_dts < held.dts):
            return self._accept(held, self._shift)  # A gap.
        if next_dts is not None and next_dts > last:  # A stray timestamp.
            return self._accept(held, self._shift + (last + next_dts) // 2 - held.dts)
        self._shift = self._due - held.dts  # A reset.
        return self._accept(held, self._shift)

    def _accept(self, packet: Packet, shift: int) -> Packet:
        if (dts := _moved(packet, shift).dts) is not None:
            self._last, self._due = dts, dts + self._period
        return packet


def _moved(packet: Packet, ticks: int) -> Packet:
    if ticks and packet.pts is not None:
        packet.pts += ticks
    if ticks and packet.dts is not None:
        packet.dts += ticks
    return packet

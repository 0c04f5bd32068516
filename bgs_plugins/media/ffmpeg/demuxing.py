"""Opening one file or connection, and reading its packets without decoding them."""

import errno
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import av
from av.container import InputContainer
from av.format import Flags

from ...contract.errors import InputError
from ...contract.inputs import MAX_PIXELS
from ...passwords import public_address
from ..files import DEFAULT_FPS
from .damage import DamageLog
from .packets import Packet, TimestampRepair

_READ_PAST_DAMAGE = {"resync_size": str(2**31 - 1)}  # By default, MPEG-TS ends at 64 kB of it.
# UDP loses packets, and the smears that follow would be taken for motion.
_NETWORK = {"rtsp_flags": "prefer_tcp", "analyzeduration": "1000000", **_READ_PAST_DAMAGE}
# PyAV 18, the last for Python 3.11, needs this for titles that are not UTF-8. 19 lacks the option.
_ANY_METADATA: dict[str, Any] = (
    {"metadata_errors": "replace"} if av.__version__.startswith("18.") else {}
)
_TIMEOUT = 10  # Seconds of silence after which a connection counts as lost.
_LONG_PROBE_SECONDS = 30  # A probe ends as soon as the stream is known.
_LONG_PROBE = {"analyzeduration": str(_LONG_PROBE_SECONDS * 10**6), "probesize": "100M"}
_CLOCK_RATE = 90_000  # Of RTP and MPEG-TS. FFmpeg gives it as the frame rate when it finds none.
_NO_TIMESTAMPS: Any = Flags.no_timestamps.value
_TEXT_FORMATS = ("tty", "bin", "xbin", "adf", "idf")  # FFmpeg would draw these as pictures.
_DECODING_TIMES_ONLY = ("avi", "asf")  # These do not store when a reordered frame is shown.
# These are live whatever their size or name: playlists, snapshots and multipart JPEG.
_ENDLESS_FORMATS = ("hls", "dash", "sdp", "image2", "_pipe", "mpjpeg")


class Demuxer:
    """The main video stream of a file or URL, and its sound.

    `fps` times a raw stream, which has no timestamps. Other video ignores it.
    """

    container: InputContainer

    def __init__(self, location: Path | str, fps: float | None = None) -> None:
        if isinstance(location, Path):
            # FFmpeg would take the start of a relative name such as 12:00:00.mp4 for a protocol.
            address, self.name, options = str(location.absolute()), str(location), _READ_PAST_DAMAGE
        else:
            address, self.name, options = location, public_address(location), _NETWORK
        video = self._open(address, options, _TIMEOUT)
        if not video.codec_context.width or video.guessed_rate == _CLOCK_RATE:
            # Without parameter sets in its header, a stream describes itself only at a key frame.
            self.close()
            video = self._open(address, options | _LONG_PROBE, _TIMEOUT + _LONG_PROBE_SECONDS)
        self.video = video
        sound = self.container.streams.best("audio")
        is_decodable = sound and bool(getattr(sound.codec_context, "sample_rate", 0))
        self.sound = sound if is_decodable and isinstance(sound, av.AudioStream) else None

        layout = self.container.format
        self.has_clock = not layout.flags & _NO_TIMESTAMPS
        self.has_display_times = self.has_clock and layout.name not in _DECODING_TIMES_ONLY
        stated = (video.guessed_rate or video.average_rate) if self.has_clock else None
        rate = (stated != _CLOCK_RATE and stated) or fps or video.codec_context.framerate
        self.has_rate, self.fps = bool(rate), float(rate or DEFAULT_FPS)
        self.tick = float(video.time_base or 0)
        self.duration = self._stated_duration() if self.has_clock else 0.0
        """In seconds; 0 for a live or raw stream."""
        self.origin = video.start_time if self.has_display_times else None
        """The timestamp of time 0. If the header has none, it is that of the first packet."""
        self.damage = DamageLog(self.container, video, self.fps)

    def packets(self) -> Iterator[Packet]:
        """Yield the packets of the video and the sound from here on, with repaired timestamps."""
        for packet in TimestampRepair(self.video, 1 / self.fps).apply(self._raw_packets()):
            if self.origin is None and self.is_video(packet):
                self.origin = packet.pts
            yield packet

    def is_video(self, packet: Packet) -> bool:
        """Whether `packet` is of the video, and not of the sound."""
        return packet.stream_index == self.video.index

    def seconds(self, timestamp: int | None) -> float:
        """A timestamp of the video as seconds from its start."""
        return ((timestamp or 0) - (self.origin or 0)) * self.tick

    def is_a_file(self, is_named_as_one: bool) -> bool:
        """Whether a URL is a file on a server, by its duration, its length or its name."""
        has_an_end = (self.container.size or 0) > 0 or is_named_as_one
        layout = self.container.format.name
        # Cameras send MP4 as fragments, and its duration is then that of the first few.
        is_whole = bool(self.duration and (self.video.frames or "mp4" not in layout))
        return is_whole or (has_an_end and not layout.endswith(_ENDLESS_FORMATS))

    def close(self) -> None:
        """Close the file or connection."""
        self.container.close()

    def _open(self, address: str, options: dict[str, str], patience: float) -> av.VideoStream:
        try:
            self.container = av.open(
                address, "r", options=options, timeout=(patience, _TIMEOUT), **_ANY_METADATA
            )
        except av.FFmpegError as error:
            # Not chained, because FFmpeg's error holds the address with its password.
            raise InputError(f"cannot read {self.name}: {_reason(error)}") from None
        stream = self.container.streams.best("video")
        if (
            not isinstance(stream, av.VideoStream)
            or stream.codec_context is None
            or stream.disposition & av.stream.Disposition.attached_pic
            or self.container.format.name in _TEXT_FORMATS
        ):
            problem = "holds no video that can be decoded"
        elif stream.disposition & av.stream.Disposition.dependent:  # FFmpeg would give one tile.
            problem = "is a tiled photo; convert it to JPEG or HEIC"
        elif (codec := stream.codec_context).width * codec.height > MAX_PIXELS:
            problem = f"is {codec.width}x{codec.height}; the limit is {MAX_PIXELS:,} pixels"
        else:
            return stream
        self.close()
        raise InputError(f"{self.name} {problem}")

    def _stated_duration(self) -> float:
        if self.video.duration:
            return self.video.duration * self.tick
        length, start = self.container.duration or 0, self.container.start_time or 0
        # Matroska states where it ends, which is not its length in a segment that starts late.
        is_an_end = "matroska" in self.container.format.name and length > start
        return (length - start * is_an_end) / av.time_base

    def _raw_packets(self) -> Iterator[Packet]:
        try:
            for packet in self.container.demux():
                if not packet.size:
                    continue
                self.damage.add(packet)
                if self.is_video(packet):
                    if not self.has_clock:
                        packet.dts, packet.duration = None, round(1 / (self.fps * self.tick))
                    if not self.has_display_times:
                        packet.pts = packet.dts
                    yield packet
                elif self.sound and packet.stream_index == self.sound.index:
                    yield packet
        except av.FFmpegError as error:
            # A server that states no length ends by closing, which FFmpeg reports as an I/O error.
            self.damage.is_damaged |= error.errno != errno.EIO or (self.container.size or 0) > 0


def _reason(error: av.FFmpegError) -> str:
    if isinstance(error, av.InvalidDataError | av.EOFError):
        return "it is not a video, or was cut off before its index was written"
    return "it did not answer" if isinstance(error, av.ExitError) else str(error.strerror)

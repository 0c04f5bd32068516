"""An output file for packets, which stays playable if it is never closed."""

import math
import os
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from fractions import Fraction
from pathlib import Path
from typing import Self

import av

from ...contract.errors import InputError
from ..files import WRITTEN_VIDEO_SUFFIXES
from .packets import Packet

TICK = Fraction(1, 90_000)
"""The unit of the timestamps of written video."""
ROUNDING = 1e-4
"""Seconds. A packet this close to a limit is at the limit."""
_MIN_SOUND_STEP = 0.001  # Seconds. Shorter than any packet, and longer than any sample.

_MP4 = {
    # A hybrid file is a series of fragments, each playable, until closing makes it an ordinary one.
    "movflags": "hybrid_fragmented+frag_keyframe+delay_moov",
    "use_editlist": "1",  # With B-frames, the first frame would otherwise be shown late.
    "frag_duration": "2000000",  # Microseconds: the most that a crash loses.
}


class Muxer:
    """An .mp4, .mov or .mkv file. Nothing is left on disk if no packet is stored."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path)
        if self.path.suffix.lower() not in WRITTEN_VIDEO_SUFFIXES:
            suffixes = ", ".join(WRITTEN_VIDEO_SUFFIXES)
            raise InputError(f"{path}: a video's name must end in {suffixes}")
        self.keep_until = math.inf
        """Packets from this time on wait, and are dropped unless it is raised."""
        self.encoders: list[av.VideoStream | av.AudioStream] = []
        """The tracks whose encoders are drained when the file is closed."""
        self._is_mp4, self.has_failed = self.path.suffix.lower() != ".mkv", False
        self._last_sound = -math.inf
        self._whole_length = 0  # Bytes. Each write to the file is one whole fragment.
        self._waiting: defaultdict[int, deque[Packet]] = defaultdict(deque)
        options = {"flush_packets": "1", **(_MP4 if self._is_mp4 else {})}
        self.container = av.open(str(self.path.absolute()), "w", container_options=options)

    def store(self, packets: Iterable[Packet]) -> None:
        """Take packets in decoding order, and write those needed to play up to `keep_until`."""
        for packet in packets:
            if self.container.streams[packet.stream_index].type == "audio":
                # Cameras' sound often steps back, and one packet out of order would end the file.
                if _seconds(packet) < self._last_sound + _MIN_SOUND_STEP:
                    continue
                self._last_sound = _seconds(packet)
            self._waiting[packet.stream_index].append(packet)
        limit = self.keep_until - ROUNDING
        with self._naming_the_file():
            for queue in self._waiting.values():
                # A frame before the limit may refer to later ones, which precede it in the queue.
                counts = (count for count, one in enumerate(queue, 1) if _seconds(one) < limit)
                for _ in range(max(counts, default=0)):
                    self.container.mux(queue.popleft())
                    self._whole_length = Path(self.container.name).stat().st_size

    def close(self) -> None:
        """Finish the file."""
        try:
            with self._naming_the_file(), self.container:
                while self.encoders and not self.has_failed:
                    with suppress(av.FFmpegError):  # An encoder may refuse the last of bad sound.
                        self.store(self.encoders.pop().encode())
        finally:
            if self.has_failed and self._is_mp4:  # Players stumble over a partial fragment.
                with suppress(OSError):
                    os.truncate(self.path, self._whole_length)
                    if not self._whole_length:
                        self.path.unlink()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @contextmanager
    def _naming_the_file(self) -> Iterator[None]:
        try:
            yield
        except av.FFmpegError as error:
            self.has_failed = True
            raise OSError(error.errno, error.strerror, str(self.path)) from error


def _seconds(packet: Packet) -> float:
    return (packet.pts or 0) * float(packet.time_base or 0)

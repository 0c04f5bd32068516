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

_MP4 = {
    # A hybrid file is a series of fragments, each playable, until closing makes it an ordinary one.
    "movflags": "hybrid_fragmented+frag_keyframe+delay_moov",
    "use_editlist": "1",  # Players then skip the frames before time 0, which a copy may need.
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
        self._is_mp4, self._has_failed = self.path.suffix.lower() != ".mkv", False
        self._whole_length = 0  # Bytes. Each write to the file is one whole fragment.
        self._waiting: defaultdict[int, deque[Packet]] = defaultdict(deque)
        options = {"flush_packets": "1", **(_MP4 if self._is_mp4 else {})}
        self.container = av.open(str(self.path.absolute()), "w", container_options=options)

    def store(self, packets: Iterable[Packet]) -> None:
        """Take packets in decoding order, and write those needed to play up to `keep_until`."""
        for packet in packets:
            self._waiting[packet.stream_index].append(packet)
        with self._naming_the_file():
            for queue in self._waiting.values():
                # A frame before the limit may refer to later ones, which precede it in the queue.
                counts = (count for count, packet in enumerate(queue, 1) if self._is_kept(packet))
                for _ in range(max(counts, default=0)):
                    self.container.mux(queue.popleft())
                    self._whole_length = self.path.stat().st_size

    def close(self) -> None:
        """Finish the file."""
        try:
            with self._naming_the_file(), self.container:
                while self.encoders and not self._has_failed:
                    self.store(self.encoders.pop().encode())
        finally:
            if self._has_failed and self._is_mp4:  # Players stumble over a partial fragment.
                with suppress(OSError):
                    os.truncate(self.path, self._whole_length)
                    if not self._whole_length:
                        self.path.unlink()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _is_kept(self, packet: Packet) -> bool:
        return (packet.pts or 0) * float(packet.time_base or 0) + ROUNDING < self.keep_until

    @contextmanager
    def _naming_the_file(self) -> Iterator[None]:
        try:
            yield
        except av.FFmpegError as error:
            self._has_failed = True
            raise OSError(error.errno, error.strerror, str(self.path)) from error

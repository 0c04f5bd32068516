"""Noticing that frames were lost. FFmpeg passes over most damage without an error."""

import math

import av
from av.container import InputContainer

from .packets import Packet

_TS_PACKET_SIZES = (188, 192, 204)
# These formats skip damage in silence. The headers between two of their packets take less.
_MIN_LOST_BYTES = {"matroska,webm": 1000, "flv": 1000, "mpegts": 10_000}
_HEADER_FRACTION = 0.1  # MPEG-TS also has headers within a packet.
_GAP_FRAMES = 1.5  # A longer step between frames leaves room for a lost one.
_REORDERED_FRAMES = 4  # With B-frames, a gap shows in the times this much later than in the bytes.
# A header's length may exceed the last frame's end by the reordering delay, or by rounding.
_SLACK_FRAMES, _SLACK_SECONDS = 4, 0.5


class DamageLog:
    """Follows the packets of a file, and says at its end what is missing."""

    def __init__(self, container: InputContainer, video: av.VideoStream, fps: float) -> None:
        self.is_damaged = False
        self._container, self._video, self._fps = container, video, fps
        self._min_hole = _MIN_LOST_BYTES.get(container.format.name, math.inf)
        self._next_position, self._slack = 0, 0.0
        self._frames, self._last_time = 0, math.inf
        self._suspect_until = -1  # The last frame in which a hole in the bytes may yet show.
        self._reached = -math.inf  # By any stream, on the file's own clock.

    def add(self, packet: Packet) -> None:
        """Take the next packet of any stream, with its timestamps as they are in the file."""
        tick = float(packet.time_base or 0)
        if packet.pts is not None:
            self._reached = max(self._reached, (packet.pts + (packet.duration or 0)) * tick)
        has_hole = packet.is_corrupt
        if packet.pos is not None:
            has_hole |= 0 < self._next_position < packet.pos - self._min_hole - self._slack
            self._next_position = max(self._next_position, packet.pos) + packet.size
            self._slack = max(self._slack, _HEADER_FRACTION * packet.size)
        if has_hole:
            self._suspect_until = self._frames + _REORDERED_FRAMES
        if packet.stream_index == self._video.index:
            if packet.dts is not None:
                # A pause in recording skips time. Damage skips time where bytes are missing too.
                is_gap = (packet.dts * tick - self._last_time) * self._fps > _GAP_FRAMES
                self.is_damaged |= is_gap and self._frames <= self._suspect_until
                self._last_time = packet.dts * tick
            self._frames += 1

    def problem(self, reached: float, duration: float) -> str | None:
        """What is wrong with a file of `duration` whose frames ended at `reached` seconds."""
        container, video = self._container, self._video
        stated = duration
        if container.format.name == "avi":  # FFmpeg has fitted the duration to what is left.
            stated = video.frames * float(video.time_base or 0)
        elif not video.duration:  # The length is that of the longest stream, perhaps the sound.
            reached = max(reached, self._reached - (container.start_time or 0) / av.time_base)
        slack = max(_SLACK_FRAMES / self._fps, _SLACK_SECONDS)
        if reached < stated - slack and self._frames != video.frames:
            return f"is cut short: it ends at {reached:.1f} s of {stated:.1f} s"
        size = max(container.size or 0, 0)
        if container.format.name == "mpegts" and all(size % unit for unit in _TS_PACKET_SIZES):
            return f"is cut short: it ends within a packet, at {reached:.1f} s"
        return "is damaged: some frames were left out" if self.is_damaged else None

"""A clip of each event, with its sound, written while the frames go by."""

import math
from collections import deque
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from ...media.ffmpeg.copying import MAX_SOUND_LEAD, SoundCopy, VideoCopy
from ...media.ffmpeg.muxing import ROUNDING
from ...media.ffmpeg.packets import TimedPacket
from ...media.ffmpeg.writer import VideoWriter
from ...media.frame import Frame
from ...media.tags import TAG
from ..events import Event
from .destinations import unfinished
from .overlay import Painter

# A copy starts at a key frame. From further back than this, it would be mostly hidden frames.
_MAX_LEAD_IN = 30.0  # Seconds.
_SOUND_MARGIN = 1.0  # Seconds of sound kept before the oldest frame, as packets are long.


class Clips:
    """Buffers the most recent frames and packets, and a clip for each open event."""

    def __init__(self, folder: Path, fps: float, padding: float, may_copy: bool) -> None:
        self._folder, self._fps, self._padding, self._may_copy = folder, fps, padding, may_copy
        self._painter = Painter()
        self._frames: deque[Frame] = deque()
        self._groups: deque[list[TimedPacket]] = deque()  # Each begins with a key frame.
        self._sound: deque[TimedPacket] = deque()
        self._clips: dict[float, _Clip] = {}  # By the start of the event's motion.

    def add(self, frame: Frame, events: list[Event]) -> None:
        """Take the next frame, and the events that are open after it."""
        self._remember(frame)
        for event in events:
            if clip := self._clips.get(event.motion_start):
                frames, packets = [frame], frame.packets
            else:
                video = [packet for group in self._groups for packet in group]
                can_copy = bool(video) and video[0].time <= event.start + ROUNDING
                frames = [replace(f) for f in self._frames if f.number >= event.start_frame]
                packets = [*video, *self._sound]
                path = unfinished(self._folder, ".mp4")
                key = video[0] if can_copy else None
                clip = _Clip(path, event.start, key, frame, self._fps, self._painter)
                self._clips[event.motion_start] = clip
            # What lies past the padding belongs to the clip only if the motion resumes.
            clip.add(frames, packets, event.end - event.start if event.number else -math.inf)

    def finish(self, event: Event) -> None:
        """Close an event's clip, if it has one."""
        if clip := self._clips.pop(event.motion_start, None):
            try:
                clip.file.close()
            finally:
                if event.number and clip.file.path.exists():
                    event.clip = clip.file.path

    def close(self) -> None:
        """Close the clips that an error kept from being finished."""
        with ExitStack() as stack:
            for clip in self._clips.values():
                stack.callback(clip.file.close)

    def _remember(self, frame: Frame) -> None:
        self._frames.append(replace(frame))  # Without its converted image, which is twice as large.
        while self._frames[0].time < frame.time - self._padding - ROUNDING:
            self._frames.popleft()
        for packet in frame.packets:
            if not packet.is_video:
                self._sound.append(packet)
            elif packet.packet.is_keyframe and packet.tracks.video and self._may_copy:
                self._groups.append([packet])
            elif self._groups:
                self._groups[-1].append(packet)
        oldest = self._frames[0].time + ROUNDING
        while len(self._groups) > 1 and self._groups[1][0].time <= oldest:
            self._groups.popleft()
        if self._groups and self._groups[0][0].time < oldest - _MAX_LEAD_IN:
            self._groups.popleft()
        earliest, latest = oldest - _SOUND_MARGIN, frame.time + MAX_SOUND_LEAD
        while self._sound and not earliest < self._sound[0].time < latest:
            self._sound.popleft()


class _Clip:
    """One file. Its video is copied from the packet `key` on, or encoded if there is none."""

    def __init__(
        self,
        path: Path,
        start: float,
        key: TimedPacket | None,
        frame: Frame,
        fps: float,
        painter: Painter,
    ) -> None:
        self._start, self._painter = start, painter
        self._first_time = key.time if key else start
        self._sound: SoundCopy | None = None
        self.file: VideoCopy | VideoWriter
        if key and key.tracks.video:
            self.file = VideoCopy(path, key.tracks.video, start)
        else:
            self.file = VideoWriter(path, fps, pixel_aspect=frame.pixel_aspect)
            self.file.add_stream(frame.size)
        self.file.container.metadata["comment"] = TAG
        if frame.tracks and frame.tracks.sound:
            self._sound = SoundCopy(self.file, frame.tracks.sound, start)

    def add(self, frames: list[Frame], packets: list[TimedPacket], keep_until: float) -> None:
        self.file.keep_until = keep_until
        if isinstance(self.file, VideoWriter):
            for frame in frames:
                image = self._painter.plain(frame.image)
                self.file.write(image, frame.time - self._start, frame.duration)
        for packet in packets:
            if not packet.is_video:
                if self._sound:
                    self._sound.add(packet, frames[-1].time)
            # Frames shown before the key frame refer to the group before it, which is not copied.
            elif isinstance(self.file, VideoCopy) and packet.time >= self._first_time:
                self.file.add(packet)
        self.file.store([])  # The limit may have risen, although this frame brought no packet.

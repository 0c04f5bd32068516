"""A clip of each event, with its sound, written while the frames go by."""

import math
from pathlib import Path

from ...media.ffmpeg.clips import Clip, ClipBuffer
from ...media.frame import Frame
from ...media.source import Source
from ..events import Event
from .destinations import unfinished


class Clips:
    """A clip for each open event."""

    def __init__(self, folder: Path, source: Source, padding: float) -> None:
        self._folder, self._buffer = folder, ClipBuffer(source, padding)
        self._clips: dict[int, Clip] = {}  # By the event's `id`.

    def add(self, frame: Frame, events: list[Event]) -> None:
        """Take the next frame, and the events that are open after it."""
        self._buffer.add(frame)
        for event in events:
            if not (clip := self._clips.get(id(event))):
                clip = self._buffer.open_clip(unfinished(self._folder, ".mp4"), event.start)
                self._clips[id(event)] = clip
            # What lies past the padding belongs to the clip only if the motion resumes.
            clip.add(frame, event.end if event.number else -math.inf)

    def finish(self, event: Event) -> None:
        """Close an event's clip, if it has one. The event names it only if it is whole."""
        if (clip := self._clips.pop(id(event), None)) and clip.close():
            event.clip, event.clip_start = clip.path, clip.start

"""Motion events: frames with motion, merged across gaps and padded."""

import math
from collections import deque
from dataclasses import dataclass, field, fields
from datetime import datetime
from pathlib import Path

from ..contract.errors import InputError
from ..media.frame import Frame
from .objects import Blob, box_around

_EPSILON = 1e-5  # Seconds. Times are rounded, and must not fall on the wrong side of a limit.


@dataclass(frozen=True)
class EventRules:
    """What makes an event, in seconds."""

    min_length: float = 0.2
    merge_gap: float = 2.0
    padding: float = 1.0

    def __post_init__(self) -> None:
        for rule in fields(self):
            if not 0 <= (value := getattr(self, rule.name)) < math.inf:
                name = rule.name.replace("_", " ")
                raise InputError(f"{name} must be 0 seconds or more, not {value}")


@dataclass
class Event:
    """A stretch of motion. Times are seconds from the start of the recording."""

    start: float
    """With the padding, as are `end` and the two frame numbers."""
    end: float
    start_frame: int
    end_frame: int
    """The last frame that is part of the event."""
    motion_start: float
    motion_end: float
    peak_time: float = 0.0
    """When the blobs covered the most pixels."""
    peak_frame: int = 0
    peak_area: int = 0
    box: tuple[int, int, int, int] = (0, 0, 0, 0)
    """(x, y, width, height) around all blobs at the peak."""
    number: int = 0
    """From 1; it is 0 until there has been enough motion for an event."""
    clip: Path | None = None
    thumbnail: Path | None = None
    kind: str = "motion"
    """`"blocked"` if the view was blocked at any time during the event."""
    file: str | None = None
    """The file, camera or stream in which the motion began; `None` for an array."""
    file_time: float = 0.0
    """`start`, in seconds from the start of that file; 0 if the padding begins before it."""
    files: list[str] = field(default_factory=list)
    """Every file with motion in the event, in order."""
    clock: datetime | None = None
    """The local date and time of `start`, for a live source and for photos that state it."""
    clip_start: float | None = None
    """When the clip begins: at `start`, or at a key frame up to two seconds earlier."""
    picture: bytes | None = field(default=None, repr=False, compare=False)
    """A small JPEG of the peak, for a report or a notebook."""


class EventFinder:
    """Follows the frames, and hands back each event as soon as nothing can change it."""

    def __init__(self, rules: EventRules) -> None:
        self.open: list[Event] = []
        """Oldest first. There are several only where the padding is longer than the gap."""
        self.too_short = 0
        """Stretches of motion that ended without becoming an event."""
        self.too_small = 0
        """Frames outside the events that had foreground but no blob."""
        self._small_times: deque[float] = deque()  # The next event's padding may yet cover these.
        self._rules = rules
        self._recent: deque[tuple[int, float]] = deque()  # Frame numbers and times.
        self._count = 0
        self._was_moving = False
        self._seconds_of_motion = 0.0

    def add(
        self,
        frame: Frame,
        blobs: list[Blob],
        has_foreground: bool = False,
        is_blocked: bool = False,
    ) -> list[Event]:
        """Take the next frame, and return the events that ended before it.

        Those with number 0 were too short to count.
        """
        self._recent.append((frame.number, frame.time))
        while self._recent[0][1] < frame.time - self._rules.padding - _EPSILON:
            self._recent.popleft()
        while self._small_times and self._small_times[0] < self._recent[0][1]:
            self._small_times.popleft()
        ended = self.advance(frame.time)

        if blobs:
            self._add_motion(frame, blobs)
            self.too_small -= len(self._small_times)
            self._small_times.clear()
            if is_blocked:
                self.open[-1].kind = "blocked"
        self._was_moving = bool(blobs)
        for event in self.open:
            if frame.time < event.motion_end + self._rules.padding - _EPSILON:
                event.end, event.end_frame = round(frame.time + frame.duration, 6), frame.number
        if has_foreground and not (self.open and self.open[-1].end_frame == frame.number):
            self.too_small += 1
            self._small_times.append(frame.time)
        return ended

    def advance(self, time: float) -> list[Event]:
        """Return the events that no frame at `time` or later can change."""
        horizon = time - max(self._rules.merge_gap, self._rules.padding) - _EPSILON
        ended = [event for event in self.open if event.motion_end < horizon]
        del self.open[: len(ended)]
        self.too_short += sum(not event.number for event in ended)
        return ended

    def finish(self) -> list[Event]:
        """Return the events that were still open when the frames ended."""
        return self.advance(math.inf)

    def _add_motion(self, frame: Frame, blobs: list[Blob]) -> None:
        gap = frame.time - self.open[-1].motion_end if self.open else math.inf
        if gap > self._rules.merge_gap + _EPSILON:
            number, time = self._recent[0]
            event = Event(time, time, number, number, frame.time, frame.time, file=frame.file)
            event.file_time = round(max(frame.file_time - (frame.time - time), 0.0), 6)
            self.open.append(event)
            self._seconds_of_motion = 0.0
        elif self._was_moving:  # Frames were dropped, or come more slowly than the stream says.
            self._seconds_of_motion += gap
        event = self.open[-1]
        if frame.file and frame.file not in event.files[-1:]:
            event.files.append(frame.file)
        event.motion_end = round(frame.time + frame.duration, 6)
        self._seconds_of_motion += frame.duration
        if not event.number and self._seconds_of_motion >= self._rules.min_length - _EPSILON:
            event.number = self._count = self._count + 1
        if (area := sum(blob.area for blob in blobs)) > event.peak_area:
            event.peak_time, event.peak_frame, event.peak_area = frame.time, frame.number, area
            event.box = box_around(blobs)

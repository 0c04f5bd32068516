"""Motion events: frames with motion, merged across gaps and padded."""

import math
from collections import deque
from dataclasses import dataclass, field, fields
from datetime import datetime
from pathlib import Path

from ..contract.errors import InputError
from ..media.frame import Frame
from .detection import Detection
from .objects import Blob, box_around
from .stillness import STOPPED_AFTER

_EPSILON = 1e-5  # Seconds. Times are rounded, and must not fall on the wrong side of a limit.
_SETTLING = 1.0  # Seconds for which a still object counts as moving.
_RETURN_WAIT = 10.0  # Seconds after which a change of scene is a lasting one.
_SAME_OBJECT = 0.1  # Motion that has this share of another's area may be the same object.


@dataclass(frozen=True)
class EventRules:
    """What makes an event, in seconds."""

    min_length: float = 0.2
    merge_gap: float = 2.0
    padding: float = 1.0
    max_length: float = 300.0

    def __post_init__(self) -> None:
        for rule in fields(self):
            if not 0 <= (value := getattr(self, rule.name)) < math.inf:
                name = rule.name.replace("_", " ")
                raise InputError(f"{name} must be 0 seconds or more, not {value}")
        if self.max_length <= self.padding:
            raise InputError(f"max length must be more than the padding of {self.padding:g} s")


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
    """`"motion"`, `"stopped"`, `"changed"`, or `"blocked"` if the view was blocked during it."""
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
    name: str | None = None
    """The name that the run was given."""
    pictures: list[tuple[float, float, bytes]] = field(
        default_factory=list, repr=False, compare=False
    )
    """For a report or a notebook: a few times, each with the share that moved and a small JPEG."""


@dataclass(kw_only=True)
class Omissions:
    """The motion that is in no event, and the limits that would keep it."""

    too_short: int = 0
    """Stretches of motion that were shorter than `min_length`."""
    too_small: int = 0
    """Frames outside the events whose foreground was all smaller than `min_area`."""
    keeping_length: float = 0.0
    """The `min_length` that would keep the longest of those stretches."""
    keeping_area: int = 0
    """The `min_area` that would keep the largest of that small motion; 0 if it was also short."""


class EventFinder:
    """Follows the frames, and hands back each event as soon as nothing can change it."""

    def __init__(self, rules: EventRules, omissions: Omissions, earlier_events: int = 0) -> None:
        self.open: list[Event] = []
        self.started: list[Event] = []
        """Events that have been given their numbers, for the caller to take."""
        self.moved: list[tuple[Event, list[Blob]]] = []
        """The events that the last frame added to, each with its blobs."""
        self._rules, self._omissions, self._count = rules, omissions, earlier_events
        self._recent: deque[tuple[int, float]] = deque()  # Frame numbers and times.
        # Lately and in no event: a frame's largest area, time and duration, and if it had no blob.
        self._outside: deque[tuple[int, float, float, bool]] = deque()
        self._current: Event | None = None  # The event that further motion may join.
        self._seconds_of_motion = self._seconds_changed = 0.0
        self._was_moving = self._was_blocked = self._was_recoloured = False
        # Until these times, that event waits for an object to move on, and for a view to return.
        self._paused_until = self._changed_until = self._last_motion = -math.inf

    def add(self, detection: Detection) -> list[Event]:
        """Take the next frame, and return the events that ended before it.

        Those with number 0 were too short to count.
        """
        frame, self.moved = detection.frame, []
        self._recent.append((frame.number, frame.time))
        while self._recent[0][1] < frame.time - self._rules.padding - _EPSILON:
            self._recent.popleft()
        ended = self.advance(frame.time)

        active = [blob for blob in detection.event_blobs if blob.still_for < STOPPED_AFTER]
        # A slow object always seems to have rested, but has moved since it last counted.
        longest_rest = max(_SETTLING, frame.time - self._last_motion)
        moving = [blob for blob in active if blob.still_for < longest_rest]
        self._add_change(detection)
        if moving:
            self._continue(frame, moving, self._paused_until)
            self._add_seconds(frame.duration, "motion")
        is_blocked = detection.scene_state == "blocked"
        if self._current and is_blocked and not self._was_blocked:  # It may be dark all night.
            self._current.kind = "blocked"
        if detection.stopped and not is_blocked:
            self._add_stopped(frame, detection.stopped)
        self._was_moving, self._was_blocked = bool(moving), is_blocked
        self._paused_until = frame.time + STOPPED_AFTER if active and not moving else -math.inf

        for event in self.open:
            is_padding = frame.time < event.motion_end + self._rules.padding - _EPSILON
            if is_padding and self._has_room(event, frame):
                event.end, event.end_frame = round(frame.time + frame.duration, 6), frame.number
        if any(event.number and event.end_frame == frame.number for event in self.open):
            self._outside.clear()
        elif area := max([detection.largest_small, *(blob.area for blob in moving)]):
            self._outside.append((area, frame.time, frame.duration, not moving))
        return ended

    def advance(self, time: float) -> list[Event]:
        """Return the events that no frame at `time` or later can change."""
        rules, left_out = self._rules, self._omissions
        horizon = time - max(rules.merge_gap, rules.padding) - _EPSILON
        held = self._current if time <= max(self._paused_until, self._changed_until) else None
        ended = [event for event in self.open if event.motion_end < horizon and event is not held]
        self.open = [event for event in self.open if event not in ended]
        if self._current in ended:
            self._leave_current()
        while self._outside and self._outside[0][1] < horizon - rules.min_length:
            left_out.keeping_area = max(left_out.keeping_area, self._lasting_area())
            left_out.too_small += self._outside.popleft()[3]
        return ended

    def finish(self) -> list[Event]:
        """Return the events that were still open when the frames ended."""
        self._add_seconds(self._seconds_changed, "changed")
        return self.advance(math.inf)

    def _add_change(self, detection: Detection) -> None:
        """A change of scene is an event, unless it is a glitch or one lasting change of colours."""
        frame, outcome = detection.frame, detection.outcome
        if detection.scene_state == "changed":
            self._continue(frame, [], max(self._paused_until, self._changed_until))
            self._changed_until = frame.time + _RETURN_WAIT
            self._seconds_changed += frame.duration
        if outcome == "returned":
            self._add_seconds(self._seconds_changed, "changed")
        elif outcome == "unknown" or (outcome and self._was_recoloured):
            self._add_seconds(math.inf, "changed")
        if outcome:
            self._seconds_changed, self._was_recoloured = 0.0, outcome == "recoloured"

    def _add_stopped(self, frame: Frame, blobs: list[Blob]) -> None:
        """What stops at about the same time is one event, as an object may be in many pieces."""
        event = next((event for event in self.open[::-1] if event.kind == "stopped"), None)
        if event and self._has_room(event, frame):
            blobs = [*blobs, Blob(*event.box, event.peak_area)]
        else:
            self._number(event := self._opened(frame), "stopped")
        self._extend(event, frame, blobs)

    def _continue(self, frame: Frame, blobs: list[Blob], held_until: float) -> None:
        """Add a frame to the current event, or to a new one after a gap or at the longest."""
        event = self._current
        gap = frame.time - event.motion_end if event else math.inf
        if not event or (gap > self._rules.merge_gap + _EPSILON and frame.time > held_until):
            self._leave_current()
            event = self._opened(frame)
        elif event.number and not self._has_room(event, frame):
            self._number(event := self._opened(frame, event.end), "motion")
        elif self._was_moving:  # Frames were dropped, or come more slowly than the stream says.
            self._seconds_of_motion += gap
        self._extend(event, frame, blobs)
        self._current, self._last_motion = event, frame.time

    def _leave_current(self) -> None:
        event, left_out, seconds = self._current, self._omissions, round(self._seconds_of_motion, 6)
        is_short = event and not event.number and seconds
        # If it went on at a comparable size, the minimum area is what made it short.
        if event and is_short and self._lasting_area() <= _SAME_OBJECT * event.peak_area:
            left_out.too_short += 1
            left_out.keeping_length = max(left_out.keeping_length, seconds)
        self._current, self._seconds_of_motion, self._was_recoloured = None, 0.0, False
        self._changed_until, self._seconds_changed = -math.inf, 0.0

    def _lasting_area(self) -> int:
        """The largest area that the recent motion outside the events has for long enough."""
        seconds = 0.0
        for area, _, duration, _ in sorted(self._outside, reverse=True):
            if (seconds := seconds + duration) >= self._rules.min_length - _EPSILON:
                return area
        return 0

    def _opened(self, frame: Frame, earliest: float = 0) -> Event:
        padded = (pair for pair in self._recent if pair[1] >= earliest - _EPSILON)
        number, time = next(padded, self._recent[-1])
        event = Event(time, time, number, number, frame.time, frame.time, frame.time, frame.number)
        event.file, event.box = frame.file, (0, 0, *frame.size)
        event.file_time = round(max(frame.file_time - (frame.time - time), 0.0), 6)
        self.open.append(event)
        return event

    def _extend(self, event: Event, frame: Frame, blobs: list[Blob]) -> None:
        if frame.file and frame.file not in event.files[-1:]:
            event.files.append(frame.file)
        event.motion_end = round(frame.time + frame.duration, 6)
        if (area := sum(blob.area for blob in blobs)) > event.peak_area:
            event.peak_time, event.peak_frame, event.peak_area = frame.time, frame.number, area
            event.box = box_around(blobs)
        self.moved.append((event, blobs))

    def _add_seconds(self, seconds: float, kind: str) -> None:
        self._seconds_of_motion += seconds
        is_enough = seconds and self._seconds_of_motion >= self._rules.min_length - _EPSILON
        if is_enough and self._current and not self._current.number:
            self._number(self._current, kind)

    def _number(self, event: Event, kind: str) -> None:
        event.number = self._count = self._count + 1
        event.kind = kind if event.kind == "motion" else event.kind
        self.started.append(event)

    def _has_room(self, event: Event, frame: Frame) -> bool:
        return frame.time + frame.duration - event.start <= self._rules.max_length + _EPSILON

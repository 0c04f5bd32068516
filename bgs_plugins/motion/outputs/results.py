"""What the recordings of a run share: the event numbers, the two tables and the summary."""

from collections import deque
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from pathlib import Path

from ...media.source import Source
from ..events import Event
from .destinations import Destinations, moved
from .records import BOX_FIELDS, EVENT_FIELDS, RecordFile, event_record
from .summary import NOTEBOOK_EVENTS, Summary

Listener = Callable[[str, Event], object]
"""Gets `"start"` or `"end"`, and the event."""


class Results(ExitStack):
    """Takes in the events. Leaving the block, even by an error, takes the last ones."""

    def __init__(
        self, paths: Destinations, recordings: Sequence[Source], listener: Listener
    ) -> None:
        super().__init__()
        self.paths, self.summary = paths, Summary()
        self.notices: deque[tuple[str, Event]] = deque()
        """Starts of events, and ends with whole files. Any thread may add one for `announce`."""
        self.boxes: RecordFile | None = None
        self._events: RecordFile | None = None
        self._recordings, self._listener, self.is_open = recordings, listener, False
        self.summary.unscanned = {r.names[0]: r.names[0] for r in recordings if not r.is_live}

    @property
    def count(self) -> int:
        """How many events have ended."""
        return len(self.summary.events) + sum(moment == "end" for moment, _ in self.notices)

    def open(self, size: tuple[int, int]) -> None:
        """Replace an earlier run's files, unless that has been done. `size` is the frames'."""
        if self.is_open:
            return
        paths, self.is_open = self.paths, True
        paths.prepare()
        names = [name for recording in self._recordings for name in recording.names]
        about = {"source": names, "width": size[0], "height": size[1]}
        if paths.events:
            has_clock = any(recording.began for recording in self._recordings)
            optional = {"clock": has_clock, "name": paths.name, "thumbnail": paths.thumbnails}
            optional |= dict.fromkeys(("clip", "clip_start"), paths.clips)
            fields = [name for name in EVENT_FIELDS if optional.get(name, True)]
            self._events = RecordFile(paths.events, "events", fields, about)
            self.enter_context(closing(self._events))
        if paths.boxes:
            self.boxes = RecordFile(paths.boxes, "boxes", BOX_FIELDS, about)
            self.enter_context(closing(self.boxes))
        self.callback(self.announce)

    def add_part(self, name: str, part: Summary, boxes: Path | None) -> None:
        """Take in what another process found in the recording called `name`."""
        if self.boxes and boxes and boxes.exists():
            self.boxes.add_part(boxes)
        earlier = self.count
        for event in part.events:
            event.number += earlier
            self.notices += ("start", event), ("end", event)
        self.summary.unscanned.pop(name, None)
        self.summary.add_counts(part)

    def announce(self) -> None:
        """Record the finished events first, as passing notices on fails if a pipe is closed."""
        notices = [self.notices.popleft() for _ in range(len(self.notices))]
        for moment, event in notices:
            if moment == "end":
                self._record(event)
        for notice in notices:
            self._listener(*notice)

    def _record(self, event: Event) -> None:
        self.summary.events.append(event)
        label = f"{event.clock:%Y%m%d-%H%M%S}" if self.paths.is_live else f"{event.number:04}"
        stem = f"{self.paths.name or 'event'}-{label}"
        if event.clip and self.paths.clips:
            event.clip = moved(event.clip, self.paths.clips, stem)
        if event.thumbnail and self.paths.thumbnails:
            event.thumbnail = moved(event.thumbnail, self.paths.thumbnails, stem)
        if event.number > NOTEBOOK_EVENTS and not self.paths.report:
            event.pictures = []
        if self._events:
            self._events.add([event_record(event)])

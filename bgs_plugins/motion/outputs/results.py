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


class Results(ExitStack):
    """Takes in the finished events. Leaving the block takes the last ones and closes the tables."""

    def __init__(
        self,
        paths: Destinations,
        recordings: Sequence[Source],
        on_event: Callable[[Event], object] | None = None,
    ) -> None:
        super().__init__()
        self.paths, self.summary = paths, Summary()
        self.finished: deque[Event] = deque()
        """Events whose files are complete. Any thread may add one, for `announce` to take."""
        self.boxes: RecordFile | None = None
        self._events: RecordFile | None = None
        self._recordings, self._on_event, self._is_open = recordings, on_event, False

    def open(self, size: tuple[int, int]) -> None:
        """Replace an earlier run's files, unless that has been done. `size` is the frames'."""
        if self._is_open:
            return
        paths, self._is_open = self.paths, True
        paths.prepare()
        names = [name for recording in self._recordings for name in recording.names]
        about = {"source": names, "width": size[0], "height": size[1]}
        if paths.events:
            has_clock = any(recording.began for recording in self._recordings)
            optional = {"clock": has_clock, "clip": paths.clips, "thumbnail": paths.thumbnails}
            fields = [name for name in EVENT_FIELDS if optional.get(name, True)]
            self._events = RecordFile(paths.events, "events", fields, about)
            self.enter_context(closing(self._events))
        if paths.boxes:
            self.boxes = RecordFile(paths.boxes, "boxes", BOX_FIELDS, about)
            self.enter_context(closing(self.boxes))
        self.callback(self.announce)

    def add_part(self, part: Summary, boxes: Path | None) -> None:
        """Take in what another process found in one recording."""
        if self.boxes and boxes and boxes.exists():
            self.boxes.add_part(boxes)
        self.finished.extend(part.events)
        for count in ("frames", "too_short", "too_small"):
            vars(self.summary)[count] += vars(part)[count]
        self.summary.failed |= part.failed
        self.summary.recordings |= part.recordings

    def announce(self) -> None:
        """Record the finished events, and then pass them on, which may fail on a closed pipe."""
        events = [self._recorded(self.finished.popleft()) for _ in range(len(self.finished))]
        if self._on_event:
            for event in events:
                self._on_event(event)

    def _recorded(self, event: Event) -> Event:
        """Give `event` its number in the whole run, and its files their final names."""
        self.summary.events.append(event)
        event.number = len(self.summary.events)
        stem = f"event-{event.number:04}"
        if event.clip and self.paths.clips:
            event.clip = moved(event.clip, self.paths.clips, stem)
        if event.thumbnail and self.paths.thumbnails:
            event.thumbnail = moved(event.thumbnail, self.paths.thumbnails, stem)
        if event.number > NOTEBOOK_EVENTS and not self.paths.report:
            event.picture = None
        if self._events:
            self._events.add([event_record(event)])
        return event

"""Everything that the scan of one recording writes as the frames go by."""

from contextlib import ExitStack
from copy import deepcopy
from datetime import timedelta

from ...kernels.arrays import Mask
from ...media.frame import Frame
from ...media.source import Source
from ..detection import Detection
from ..events import Event, EventFinder, EventRules
from .destinations import Destinations
from .frames import frame_writer
from .overlay import Painter
from .records import box_records
from .results import Results
from .thumbnails import Thumbnails

_OVERLAY_CRF, _MASK_CRF = 21, 10  # x264's quality. At 10, a mask survives a threshold at 128.


class Writers:
    """The open files of one scan. Leaving `stack` finishes each, even if another one fails."""

    def __init__(
        self,
        stack: ExitStack,
        paths: Destinations,
        results: Results,
        source: Source,
        first: Frame,
        rules: EventRules,
        watched: Mask | None,
    ) -> None:
        self._finder = EventFinder(rules, results.summary, results.count)
        self._source, self._painter, self._boxes = source, Painter(watched), results.boxes
        self._notices, self._name = results.notices, results.paths.name
        self._overlay, self._masks = (
            path and stack.enter_context(frame_writer(path, source, first, crf))
            for path, crf in ((paths.overlay, _OVERLAY_CRF), (paths.masks, _MASK_CRF))
        )
        self._thumbnails = Thumbnails(results.paths.thumbnails)
        self._clips = None
        if folder := results.paths.clips:
            from .clips import Clips  # Only video should wait for FFmpeg to load.

            self._clips = Clips(folder, source, rules.padding)
        stack.callback(lambda: self._finish(self._finder.finish()))

    def add(self, detection: Detection) -> None:
        """Write the next frame's part."""
        frame = detection.frame
        self._finish(self._finder.add(detection))
        self._thumbnails.add(frame, self._finder.moved)
        if self._clips:
            self._clips.add(frame, self._finder.open)
        if self._boxes:
            self._boxes.add(box_records(detection))
        if self._overlay:
            self._overlay(frame, self._painter.overlay(detection))
        if self._masks:
            self._masks(frame, detection.mask)

    def advance(self, time: float) -> None:
        """Finish the events that are over by `time`, although no frame has come."""
        self._finish(self._finder.advance(time))

    def _finish(self, events: list[Event]) -> None:
        while self._finder.started:
            event = self._finder.started.pop(0)
            event.name = self._name
            event.clock = self._source.began and self._source.began + timedelta(0, event.start)
            self._notices.append(("start", deepcopy(event)))
        with ExitStack() as steps:  # Last in, first out; a failed clip must not lose its event.
            for event in reversed(events):
                if event.number:
                    steps.callback(self._notices.append, ("end", event))
                steps.callback(self._thumbnails.finish, event)
                if self._clips:
                    steps.callback(self._clips.finish, event)

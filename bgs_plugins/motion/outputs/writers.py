"""Everything that the scan of one recording writes as the frames go by."""

from contextlib import ExitStack, closing
from datetime import timedelta
from typing import TYPE_CHECKING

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

if TYPE_CHECKING:
    from .clips import Clips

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
        self.finder = EventFinder(rules)
        self._source, self._painter, self._boxes = source, Painter(watched), results.boxes
        self._finished = results.finished
        self._overlay, self._masks = (
            path and stack.enter_context(frame_writer(path, source, first, crf))
            for path, crf in ((paths.overlay, _OVERLAY_CRF), (paths.masks, _MASK_CRF))
        )
        self._per_event: list[Clips | Thumbnails] = [Thumbnails(results.paths.thumbnails)]
        if folder := results.paths.clips:
            from . import clips  # Only video should wait for FFmpeg to load.

            writer = clips.Clips(folder, source, rules.padding)
            self._per_event.append(stack.enter_context(closing(writer)))
        stack.callback(lambda: self._finish(self.finder.finish()))

    def add(self, detection: Detection) -> None:
        """Write the next frame's part."""
        frame, is_blocked = detection.frame, detection.scene_state == "blocked"
        self._finish(
            self.finder.add(frame, detection.event_blobs, detection.has_foreground, is_blocked)
        )
        for output in self._per_event:
            output.add(frame, self.finder.open)
        if self._boxes:
            self._boxes.add(box_records(detection))
        if self._overlay:
            self._overlay(frame, self._painter.overlay(detection))
        if self._masks:
            self._masks(frame, detection.mask)

    def advance(self, time: float) -> None:
        """Finish the events that are over by `time`, although no frame has come."""
        self._finish(self.finder.advance(time))

    def _finish(self, events: list[Event]) -> None:
        with ExitStack() as steps:  # Last in, first out; a failed clip must not lose its event.
            for event in reversed(events):
                if self._source.began:
                    event.clock = self._source.began + timedelta(seconds=event.start)
                if event.number:
                    steps.callback(self._finished.append, event)
                for output in self._per_event:
                    steps.callback(output.finish, event)

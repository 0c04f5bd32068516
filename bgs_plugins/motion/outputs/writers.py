"""Everything that the scan of one recording writes as the frames go by."""

from collections import deque
from collections.abc import Callable
from contextlib import ExitStack, closing
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Self

from ...kernels.arrays import Array, Mask
from ...media.files import TIFF_SUFFIXES, WRITTEN_VIDEO_SUFFIXES
from ...media.frame import Frame
from ...media.images import write_image
from ...media.source import Source
from ...media.tags import TAG
from ..detection import Detection
from ..events import Event, EventFinder, EventRules
from .destinations import Destinations
from .mask_stacks import NpyMasks, TiffMasks
from .overlay import Painter
from .records import BoxFile, EventFile
from .thumbnails import Thumbnails

if TYPE_CHECKING:
    from .clips import Clips

_OVERLAY_CRF, _MASK_CRF = 21, 10  # x264's quality. At 10, a mask survives a threshold at 128.


class Writers:
    """The open files of one scan. Leaving the block finishes each, even if another one fails."""

    def __init__(
        self,
        paths: Destinations,
        source: Source,
        first: Frame,
        rules: EventRules,
        watched: Mask | None,
        pictures: float,
    ) -> None:
        self.finished: deque[Event] = deque()
        """Events whose files are complete."""
        self.finder = EventFinder(rules)
        self._source, self._painter = source, Painter(watched)
        self._per_event: list[Clips | Thumbnails] = [Thumbnails(paths, pictures)]
        with ExitStack() as self._stack:
            events = EventFile(paths, source.names, first.size, source.began is not None)
            self._events = self._stack.enter_context(closing(events))
            self._boxes = self._stack.enter_context(
                closing(BoxFile(paths, source.names, first.size))
            )
            self._overlay = paths.overlay and self._open_video(paths.overlay, first, _OVERLAY_CRF)
            self._masks = paths.masks and self._open_masks(paths.masks, first)
            if paths.clips:
                from . import clips  # Only video should wait for FFmpeg to load.

                writer = clips.Clips(paths, source.fps, rules.padding, source.has_one_encoding)
                self._per_event.append(self._stack.enter_context(closing(writer)))
            self._stack.callback(lambda: self._finish(self.finder.finish()))
            opened = self._stack.pop_all()
        self._stack = opened

    def add(self, detection: Detection) -> None:
        """Write the next frame's part."""
        frame, is_blocked = detection.frame, detection.scene_state == "blocked"
        self._finish(
            self.finder.add(frame, detection.event_blobs, detection.has_foreground, is_blocked)
        )
        for output in self._per_event:
            output.add(frame, self.finder.open)
        self._boxes.add(detection)
        if self._overlay:
            self._overlay(frame, self._painter.overlay(detection))
        if self._masks:
            self._masks(frame, detection.mask)

    def advance(self, time: float) -> None:
        """Finish the events that are over by `time`, although no frame has come."""
        self._finish(self.finder.advance(time))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def _open_video(self, path: Path, first: Frame, crf: int) -> Callable[[Frame, Array], None]:
        from ...media.ffmpeg.writer import VideoWriter

        video = VideoWriter(path, self._source.fps, pixel_aspect=first.pixel_aspect, crf=crf)
        self._stack.enter_context(video).container.metadata["comment"] = TAG
        if self._source.is_photos:  # The hours between them are left out.
            return lambda _, image: video.write(image)
        origin = first.time
        return lambda frame, image: video.write(image, frame.time - origin, frame.duration)

    def _open_masks(self, path: Path, first: Frame) -> Callable[[Frame, Array], None]:
        if (suffix := path.suffix.lower()) in WRITTEN_VIDEO_SUFFIXES:
            return self._open_video(path, first, _MASK_CRF)
        if suffix not in (*TIFF_SUFFIXES, ".npy"):
            return lambda frame, mask: write_image(path / f"bin{frame.number:06}.png", mask)
        file = NpyMasks(path) if suffix == ".npy" else TiffMasks(path)
        self._stack.callback(file.close)
        return lambda _, mask: file.write(mask)

    def _finish(self, events: list[Event]) -> None:
        with ExitStack() as steps:  # Last in, first out; a failed clip must not lose its event.
            for event in reversed(events):
                if event.number:
                    steps.callback(self._report, event)
                for output in self._per_event:
                    steps.callback(output.finish, event)

    def _report(self, event: Event) -> None:
        if self._source.began:
            event.clock = self._source.began + timedelta(seconds=event.start)
        self.finished.append(event)
        self._events.add(event)

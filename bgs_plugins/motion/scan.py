"""Scanning one recording: its frames go through a subtractor to the outputs that are wanted."""

import threading
import warnings
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from itertools import chain, starmap
from typing import Any, NamedTuple

import cv2
import numpy as np

from ..contract.atomic import write_whole
from ..contract.errors import InputError
from ..media.frame import Frame
from ..media.images import EightBit, encoded_for
from ..media.source import Source
from ..subtractor import Subtractor
from .detection import Detection, Detector
from .events import EventRules
from .outputs.destinations import Destinations
from .outputs.results import Results
from .outputs.writers import Writers
from .queues import in_background, prefetched
from .regions import Region, watched_area

_DEEP_TYPES = {".png": ("uint16",), ".tif": ("uint16", "float32"), ".tiff": ("uint16", "float32")}
_SHADOW = 127
_MAX_HELD_PIXELS = 1_000_000_000  # 1.5 GB of decoded video: 16 seconds of 1080p at 30 fps.


class Callbacks(NamedTuple):
    """How the caller follows a run, and ends it."""

    stop: threading.Event
    on_progress: Callable[[int], object]
    """Gets the frames done in all the recordings so far."""
    on_frame: Callable[[Detection], object] | None = None


@dataclass(frozen=True)
class Scan:
    """One recording, with its own outputs and all else that a process needs to scan it."""

    source: Source
    paths: Destinations
    new_subtractor: Callable[[], Any]
    rules: EventRules
    watch: list[Region]
    ignore: list[Region]
    min_area: int | None
    two_pass: bool
    needs_full_size: bool
    """Whether an output or the caller needs full-size masks, or the full-size background."""

    def run(self, results: Results, caller: Callbacks) -> None:
        """Write the recording's own outputs, and add the rest to `results`."""
        source, paths, subtractor = self.source, self.paths, self.new_subtractor()
        summary, earlier_events, name = results.summary, results.count, source.names[0]

        def on_silence(time: float) -> None:
            write(writers.advance, time)
            results.announce()

        def count_up() -> None:
            summary.dropped += source.dropped
            summary.failed |= source.failed
            summary.recordings[name] = results.count - earlier_events
            if name in summary.unscanned:
                last = detection.frame
                summary.unscanned[name] = f"what follows frame {last.number} ({last.file or name})"

        with ExitStack() as stack:
            frames = stack.enter_context(closing(source.frames(caller.stop)))
            if (first := next(frames, None)) is None:
                return
            detector = self.detector(first, subtractor, bool(results.paths.clips))
            if self.two_pass or (source.is_photos and _can_initialize(subtractor)):
                subtractor.initialize(source)  # A visitor in the first photo must be found too.
            # Every frame is used, since a model that skips even empty ones finds other events.
            ready = (detector.prepare(frame) for frame in chain([first], frames))
            # A live source has a thread of its own, and a further queue would hold late frames.
            ready = ready if source.is_live else stack.enter_context(closing(prefetched(ready)))
            detection = detector.detect(*next(ready))
            if source.is_new_view:  # Nothing before it can tell what has changed.
                detection = replace(detection, scene_state="changed", outcome="unknown")
            background = self.background(subtractor)
            results.open(first.size)  # Earlier outputs go only once every argument is checked.
            paths.prepare()
            stack.callback(count_up)
            writers = Writers(stack, paths, results, source, first, self.rules, detector.watched)
            write = stack.enter_context(in_background())
            source.on_silence = on_silence
            stack.callback(setattr, source, "on_silence", None)
            detections = chain([detection], starmap(detector.detect, ready))
            for detection in detections:
                write(writers.add, detection)
                summary.frames += 1
                summary.followed += detection.scene_state == "moving"
                if caller.on_frame:
                    caller.on_frame(detection)
                caller.on_progress(summary.frames)
                results.announce()
        if not caller.stop.is_set():
            summary.unscanned.pop(name, None)
        if paths.model:
            subtractor.save(paths.model)
        if paths.background:
            # The first pass saw it all. Later frames add faint traces of resting objects.
            background = background if self.two_pass else self.background(subtractor)
            write_whole(paths.background, background)
        if detector.brightest not in (0, _SHADOW, 255):
            level = f"the method's masks never exceeded {detector.brightest}"
            warnings.warn(f"{level}, and only 255 is foreground", stacklevel=2)
        results.announce()

    def detector(self, first: Frame, subtractor: Any, has_clips: bool) -> Detector:
        """The detector for frames like `first`. Any mistake in the arguments is raised here."""
        if not callable(getattr(subtractor, "apply", None)):
            raise InputError(f"method must be a name or an object with apply(), not {subtractor!r}")
        if self.paths.model and not isinstance(subtractor, Subtractor):
            raise InputError("this method cannot save its model; only this package's own can")
        if self.two_pass and not _can_initialize(subtractor):
            raise InputError(
                "two passes need a method with initialize(), and one without a model yet"
            )
        if _has_model(subtractor):  # Other frames would reset the model, which might be saved.
            images = subtractor.getBackgroundImage(), first.image
            learnt, given = (f"{image.dtype} {image.shape}" for image in images)
            if learnt != given:
                raise InputError(f"the model is for frames of {learnt}, but these are {given}")
        longest = _MAX_HELD_PIXELS / (first.size[0] * first.size[1] * self.source.fps)
        if has_clips and self.rules.padding > longest:  # Its frames wait in memory for an event.
            raise InputError(
                f"clips of this size and rate allow at most {longest:.1f} s of padding"
            )
        watched = watched_area(self.watch, self.ignore, first.size)
        options = self.min_area, self.needs_full_size, self.source.is_photos
        return Detector(subtractor, first.size, watched, *options)

    def background(self, subtractor: Any) -> bytes:
        """The background file's content, if it is wanted. The first frame's reveals any mistake."""
        if not (path := self.paths.background):
            return b""
        try:
            picture = subtractor.getBackgroundImage()
        except (AttributeError, cv2.error):
            picture = None
        if picture is None:
            raise InputError(f"this method keeps no picture of the background to write to {path}")
        if picture.dtype not in (np.uint8, *_DEEP_TYPES.get(path.suffix.lower(), ())):
            picture = EightBit()(picture)
        return encoded_for(path, picture)


def _has_model(subtractor: Any) -> bool:
    return isinstance(subtractor, Subtractor) and not subtractor.empty()


def _can_initialize(subtractor: Any) -> bool:
    return hasattr(subtractor, "initialize") and not _has_model(subtractor)

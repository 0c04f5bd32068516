"""Scanning one recording: its frames go through a subtractor to the outputs that are wanted."""

import operator
import threading
import warnings
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from itertools import chain, starmap
from typing import Any

import cv2
import numpy as np

from ..contract.atomic import write_whole
from ..contract.errors import InputError
from ..kernels.arrays import Array, Mask
from ..media.frame import Frame
from ..media.images import encoded_for
from ..media.source import Source
from ..subtractor import Subtractor
from .detection import Detection, Detector
from .events import Event, EventRules
from .outputs.destinations import Destinations
from .outputs.overlay import Painter
from .outputs.writers import Writers
from .queues import in_background, prefetched
from .regions import Region, watched_area
from .summary import Summary

_DEEP_TYPES = {".png": ("uint16",), ".tif": ("uint16", "float32"), ".tiff": ("uint16", "float32")}
_SHADOW = 127
_MAX_HELD_PIXELS = 1_000_000_000  # 1.5 GB of decoded video: 16 seconds of 1080p at 30 fps.


@dataclass(frozen=True)
class ScanOptions:
    """The choices that hold for every recording of a run."""

    rules: EventRules
    watch: list[Region]
    ignore: list[Region]
    min_area: int | None
    two_pass: bool
    pictures: float
    """How many events keep a small picture in memory."""
    keeps_model: bool
    """Whether the caller holds the subtractor, and so may ask for its full-size background."""


@dataclass(frozen=True)
class Callbacks:
    """How the caller follows a run, and ends it."""

    on_frame: Callable[[Detection], object] | None = None
    on_event: Callable[[Event], object] | None = None
    on_progress: Callable[[int, int | None], object] | None = None
    stop: threading.Event = field(default_factory=threading.Event)


def scan(
    source: Source, subtractor: Any, paths: Destinations, options: ScanOptions, caller: Callbacks
) -> Summary:
    """Write the outputs of one recording, whose `paths` have been checked."""
    summary = Summary()

    def announce_events() -> None:
        while writers.finished:
            summary.events.append(writers.finished.popleft())
            if caller.on_event:
                caller.on_event(summary.events[-1])

    def on_silence(time: float) -> None:
        write(writers.advance, time)
        announce_events()

    with ExitStack() as stack:
        frames = stack.enter_context(closing(source.frames(caller.stop)))
        if (first := next(frames, None)) is None:
            return summary
        detector, watched = detector_for(first, subtractor, paths, options, caller)
        if paths.clips:
            _check_padding(options.rules.padding, source.fps, first.size)
        if options.two_pass or (source.is_photos and _can_initialize(subtractor)):
            subtractor.initialize(source)  # A visitor in the first photo must be found too.
        detections = _detections(chain([first], frames), detector, source.is_live)
        first_detection = next(stack.enter_context(closing(detections)))
        background = encoded_background(paths, subtractor)
        paths.prepare()  # Earlier outputs are removed only after every argument has been checked.
        writers = Writers(paths, source, first, options.rules, watched, options.pictures)
        stack.enter_context(writers)
        write = stack.enter_context(in_background(operator.call))
        source.on_silence = on_silence
        stack.callback(setattr, source, "on_silence", None)
        for detection in chain([first_detection], detections):
            write(writers.add, detection)
            summary.frames += 1
            if caller.on_frame:
                caller.on_frame(detection)
            if caller.on_progress:
                caller.on_progress(summary.frames, source.frame_count)
            announce_events()
    if paths.model:
        subtractor.save(paths.model)
    if paths.background:
        # The first pass saw the whole recording. Later frames add faint traces of resting objects.
        background = background if options.two_pass else encoded_background(paths, subtractor)
        write_whole(paths.background, background)
    if detector.brightest not in (0, _SHADOW, 255):
        level = f"the method's masks never exceeded {detector.brightest}"
        warnings.warn(f"{level}, and only 255 is foreground", stacklevel=2)
    announce_events()  # Last, because printing fails if Ctrl-C has also closed the pipe.
    summary.dropped, summary.failed = source.dropped, dict(source.failed)
    summary.too_short, summary.too_small = writers.finder.too_short, writers.finder.too_small
    summary.recordings = {source.names[0]: len(summary.events)}
    return summary


def detector_for(
    first: Frame, subtractor: Any, paths: Destinations, options: ScanOptions, caller: Callbacks
) -> tuple[Detector, Mask | None]:
    """The detector and the watched area for frames like `first`. Any mistake is raised here."""
    if not callable(getattr(subtractor, "apply", None)):
        raise InputError(f"method must be a name or an object with apply(), not {subtractor!r}")
    if paths.model and not isinstance(subtractor, Subtractor):
        raise InputError("this method cannot save its model; only this package's own can")
    if options.two_pass and not _can_initialize(subtractor):
        raise InputError("two passes need a method with initialize(), and one without a model yet")
    _check_model_fits(subtractor, first)
    watched = watched_area(options.watch, options.ignore, first.size)
    needs_full_size = paths.need_full_size or options.keeps_model or bool(caller.on_frame)
    return Detector(subtractor, first.size, watched, options.min_area, needs_full_size), watched


def encoded_background(paths: Destinations, subtractor: Any) -> bytes:
    """The background file's content, if it is wanted. The first frame's reveals any mistake."""
    if not (path := paths.background):
        return b""
    try:
        picture: Array | None = subtractor.getBackgroundImage()
    except (AttributeError, cv2.error):
        picture = None
    if picture is None:
        raise InputError(
            f"{path} cannot be written: this method keeps no picture of the background"
        )
    if picture.dtype != np.uint8 and picture.dtype not in _DEEP_TYPES.get(path.suffix.lower(), ()):
        picture = Painter().plain(picture)
    return encoded_for(path, picture)


def _check_padding(padding: float, fps: float, size: tuple[int, int]) -> None:
    """Refuse a padding whose frames would not fit in memory while they wait for an event."""
    if padding > (longest := _MAX_HELD_PIXELS / (size[0] * size[1] * fps)):
        raise InputError(f"clips of this size and rate allow at most {longest:.1f} s of padding")


def _can_initialize(subtractor: Any) -> bool:
    has_model = isinstance(subtractor, Subtractor) and not subtractor.empty()
    return hasattr(subtractor, "initialize") and not has_model


def _detections(
    frames: Iterator[Frame], detector: Detector, is_live: bool
) -> Generator[Detection, None, None]:
    """Detect in every frame, since a model that skips even empty ones finds other events."""
    prepared = (detector.prepare(frame) for frame in frames)
    # A live source has a thread of its own, and a further queue would only hold late frames.
    with closing(prepared if is_live else prefetched(prepared)) as ready:
        yield from starmap(detector.detect, ready)


def _check_model_fits(subtractor: Any, first: Frame) -> None:
    """Frames of another size or type would reset the model, which might then be saved."""
    if isinstance(subtractor, Subtractor) and not subtractor.empty():
        learnt, given = (
            f"{image.dtype} {image.shape}"
            for image in (subtractor.getBackgroundImage(), first.image)
        )
        if learnt != given:
            raise InputError(f"the model is for frames of {learnt}, but these are {given}")

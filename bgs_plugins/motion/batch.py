"""Scanning separate recordings in parallel, and merging their events, boxes and clips in order."""

import os
import shutil
import tempfile
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import cv2

from ..contract.errors import InputError
from ..media.source import Source
from ..processes.isolation import Failure, step
from ..processes.pool import WorkerPool
from .events import Event
from .outputs.destinations import Destinations
from .outputs.records import BoxFile, EventFile
from .scan import Callbacks, ScanOptions, detector_for, encoded_background, scan
from .summary import Summary

_TIMEOUT = 3600  # Seconds without a frame. Skipping to a late start in a huge file takes a while.
_STOP_CHECK_FRAMES = 10


@dataclass(frozen=True)
class ScanTask:
    """One recording, with all that another process needs to scan it."""

    source: Source
    new_subtractor: Callable[[], Any]
    paths: Destinations
    options: ScanOptions
    stop_file: Path
    """Its existence asks the scan to finish its files and end."""
    folder: Path
    """What relative paths start from."""
    threads: int

    def __call__(self) -> tuple[Summary | str, list[str]]:
        """In a worker: scan, and return the result and the warnings."""
        os.chdir(self.folder)
        cv2.setNumThreads(self.threads)
        stop = threading.Event()

        def on_progress(done: int, _: object) -> None:
            step()
            if done % _STOP_CHECK_FRAMES == 0 and self.stop_file.exists():
                stop.set()

        if self.stop_file.exists():
            return Summary(), []
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", UserWarning)
            result = self.scan(Callbacks(on_progress=on_progress, stop=stop))
        return result, [str(warning.message) for warning in caught]

    def scan(self, caller: Callbacks) -> Summary | str:
        """Scan in this process. Return the summary, or why the recording could not be scanned."""
        try:
            return scan(self.source, self.new_subtractor(), self.paths, self.options, caller)
        except InputError as error:
            return str(error)


def scan_all(
    recordings: Sequence[Source],
    new_subtractor: Callable[[], Any],
    paths: Destinations,
    own_paths: Sequence[Destinations],
    options: ScanOptions,
    caller: Callbacks,
    jobs: int,
    scheduler: str | None,
) -> Summary:
    """Scan `recordings`, whose outputs have been checked. One that fails is named and skipped.

    `paths` has the outputs that they share, and `own_paths` those of each recording.
    """
    size = _try_first_frame(recordings, new_subtractor(), own_paths[0], options, caller)
    paths.prepare()
    names = [name for recording in recordings for name in recording.names]
    total = Summary()
    with ExitStack() as stack:
        # Beside an output, so that the workers of a cluster reach it too.
        beside = paths.any_folder() or (Path.cwd() if scheduler else None)
        staging = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix=".bgs-", dir=beside)))
        has_clock = any(recording.began for recording in recordings)
        events = stack.enter_context(closing(EventFile(paths, names, size, has_clock)))
        boxes = stack.enter_context(closing(BoxFile(paths, names, size)))
        threads = max(cv2.getNumThreads() // min(jobs, len(recordings)), 1)
        tasks = [
            ScanTask(
                recording,
                new_subtractor,
                paths.staged(own, staging / str(index)),
                options,
                staging / "stop",
                Path.cwd(),
                threads,
            )
            for index, (recording, own) in enumerate(zip(recordings, own_paths, strict=True))
        ]
        if jobs == 1 and not scheduler:
            results = _scan_in_turn(tasks, caller)
        else:
            pool = stack.enter_context(WorkerPool(__name__, jobs, scheduler, _TIMEOUT))
            results = _scan_on_workers(tasks, caller, pool)
        for task, result in zip(tasks, results, strict=False):
            if isinstance(result, str):
                name = task.source.names[0]
                total.failed[name] = result if name in result else f"{name}: {result}"
                warnings.warn(f"{total.failed[name]}; it is left out", stacklevel=2)
                continue
            if task.paths.boxes and result.frames:
                boxes.copy_from(task.paths.boxes)
            for event in result.events:
                total.events.append(_renumbered(event, len(total.events) + 1, paths, options))
                events.add(event)
                if caller.on_event:
                    caller.on_event(event)
            _add_counts(total, result)
    return total


def _try_first_frame(
    recordings: Sequence[Source],
    subtractor: Any,
    paths: Destinations,
    options: ScanOptions,
    caller: Callbacks,
) -> tuple[int, int]:
    """Raise any mistake in the arguments before a file is replaced, and return the frame size."""
    for recording in recordings:
        with warnings.catch_warnings(action="ignore"), closing(iter(recording)) as frames:
            try:
                first = next(frames)
            except InputError:
                if recording is recordings[-1]:
                    raise
                continue
        detector, _ = detector_for(first, subtractor, paths, options, caller)
        if paths.background:
            detector.detect(first)
            encoded_background(paths, subtractor)
        break
    return first.size


def _scan_in_turn(tasks: list[ScanTask], caller: Callbacks) -> Iterator[Summary | str]:
    """Yield each task's summary, or the reason for its failure."""
    done, expected = 0, sum(task.source.frame_count or 0 for task in tasks) or None

    def on_progress(frames: int, _: object) -> None:
        if caller.on_progress:
            caller.on_progress(done + frames, expected)

    for task in tasks:
        if caller.stop.is_set():
            return
        yield (result := task.scan(replace(caller, on_event=None, on_progress=on_progress)))
        done += result.frames if isinstance(result, Summary) else 0


def _scan_on_workers(
    tasks: list[ScanTask], caller: Callbacks, pool: WorkerPool
) -> Iterator[Summary | str]:
    """Yield the results in the tasks' order, so that event numbers do not depend on the workers."""

    def on_progress(done: int, expected: int) -> None:
        if caller.stop.is_set():
            tasks[0].stop_file.touch()
        if caller.on_progress:
            caller.on_progress(done, expected or None)

    lengths = {index: task.source.frame_count or 0 for index, task in enumerate(tasks)}
    ended = pool.run(dict(enumerate(tasks)), lengths, on_progress)
    early: dict[int, tuple[Summary | str, list[str]] | Failure] = {}
    for index in lengths:
        while index not in early:
            early.update([next(ended)])
        if isinstance(result := early.pop(index), Failure):
            yield result.args[0]
        else:
            for message in result[1]:
                warnings.warn(message, stacklevel=2)
            yield result[0]


def _renumbered(event: Event, number: int, paths: Destinations, options: ScanOptions) -> Event:
    """Give `event` its number in the whole run, and move its files to their final names."""
    event.number = number
    if event.clip:
        event.clip = Path(shutil.move(event.clip, paths.clip(number)))
    if event.thumbnail:
        event.thumbnail = Path(shutil.move(event.thumbnail, paths.thumbnail(number)))
    if number > options.pictures:
        event.picture = None
    return event


def _add_counts(total: Summary, part: Summary) -> None:
    total.frames += part.frames
    total.too_short += part.too_short
    total.too_small += part.too_small
    total.failed |= part.failed
    total.recordings |= part.recordings

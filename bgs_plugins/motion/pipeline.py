"""`run`: from its arguments to the recordings that it scans, and the report at the end."""

import copy
import os
import threading
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

import cv2
import numpy as np

from ..contract.errors import InputError
from ..media.reader import Input, read
from ..media.source import Source
from ..plugins import PluginFile, PortableMethod
from ..processes.pool import worker_count
from ..spec import parse_spec
from ..subtractor import Subtractor
from .batch import open_after_trial, scan_in_turn, scan_on_workers
from .detection import Detection
from .events import Event, EventRules
from .outputs.destinations import Destinations
from .outputs.records import event_line
from .outputs.report import write_report
from .outputs.results import Results
from .outputs.summary import Summary
from .regions import Regions, files_among, listed
from .scan import Callbacks, Scan

Output: TypeAlias = str | os.PathLike[str] | None
_FOLLOWING = {"followCamera", "recover", "steady"}  # The parameter in robust, sda and stshbm.


def run(
    source: Source | Input | Sequence[Input],
    method: Any = None,
    *,
    masks: Output = None,
    overlay: Output = None,
    background: Output = None,
    events: Output = None,
    boxes: Output = None,
    clips: Output = None,
    thumbnails: Output = None,
    report: Output = None,
    save_model: Output = None,
    name: str | None = None,
    force: bool = False,
    watch: Regions = None,
    ignore: Regions = None,
    min_area: int | None = None,
    min_length: float = EventRules.min_length,
    merge_gap: float = EventRules.merge_gap,
    padding: float = EventRules.padding,
    max_length: float = EventRules.max_length,
    two_pass: bool = False,
    join: bool = False,
    plugins: Sequence[str | os.PathLike[str]] = (),
    jobs: int | None = None,
    scheduler: str | None = None,
    on_frame: Callable[[Detection], object] | None = None,
    on_start: Callable[[Event], object] | None = None,
    on_event: Callable[[Event], object] | None = None,
    on_progress: Callable[[int, int | None], object] | None = None,
    stop: threading.Event | None = None,
) -> Summary:
    """Find what moves in `source`, and write the outputs that are given a path.

    `source` is what `read` takes or returns. `method` is a name, `"name:key=value"` or a
    subtractor; by default `"robust"`, or the first method of `plugins`. The other arguments are
    the options of `bgs run`, and these:

    `on_frame` gets each frame's `Detection`, `on_start` each `Event` as it begins, `on_event` each
    once its files are written, and `on_progress` the frames done and expected, all on the caller's
    thread. Setting `stop` ends the run. After any exception the files are finished too.
    """
    rules = EventRules(min_length, merge_gap, padding, max_length)
    prints_lines = str(events) == "-"
    events = None if prints_lines else events
    wanted = masks, overlay, background, events, boxes, clips, thumbnails, save_model, report
    files = {key: file for file in map(PluginFile.read, plugins) for key in file.load()}
    method = next(iter(files), "robust") if method is None else method
    spec = parse_spec(method) if isinstance(method, str) else None
    subtractor = spec.create() if spec else method
    if scheduler and (on_frame or not spec):
        raise InputError("a scheduler needs the method's name, and cannot show or pass on frames")
    source = source if isinstance(source, Source) else read(source)
    if two_pass and source.is_live:
        raise InputError(f"two passes need a recording, but {source.names[0]} is live")
    places: list[Any] = [None if path is None else Path(path) for path in wanted]
    paths = replace(Destinations(*places), name=name, is_live=source.is_live)
    watched, ignored = listed(watch), listed(ignore)
    recordings = [source] if join else source.recordings()
    inputs = [*source.paths, *filter(Path.is_file, map(Path, source.failed))]
    shared, own = paths.split(recordings)
    paths.check(
        inputs, [*files_among(watched + ignored), *map(Path, plugins)], force, [shared, *own]
    )

    jobs = worker_count(1 if jobs is None and not own[1:] else jobs)
    has_workers = spec and own[1:] and not on_frame and (jobs > 1 or scheduler)
    new_subtractor: Callable[[], Any] = spec.create if spec else partial(_fresh_copy, method)
    if spec and has_workers:
        new_subtractor = PortableMethod.of(spec, files.get(spec.name)).create
    needs_full_size = any((masks, overlay, background, boxes, save_model, on_frame, not spec))
    options = rules, watched, ignored, min_area, two_pass, needs_full_size
    scans = [Scan(part, own[i], new_subtractor, *options) for i, part in enumerate(recordings)]
    expected = sum(recording.frame_count or 0 for recording in recordings) or None
    caller = Callbacks(
        stop or threading.Event(),
        lambda done: on_progress and on_progress(done, expected),
        on_frame,
    )

    def listener(moment: str, event: Event) -> None:
        if prints_lines:
            print(event_line(moment, event), flush=True)  # noqa: T201
        if callback := on_start if moment == "start" else on_event:
            callback(event)

    results = Results(shared, recordings, listener)
    summary = results.summary
    summary.failed |= source.failed
    known = subtractor.parameters if isinstance(subtractor, Subtractor) else ()
    for parameter in _FOLLOWING.intersection(known):
        given = str(spec or subtractor.name)
        summary.fixed_method = f"{given}{',' if ':' in given else ':'}{parameter}=false"
    try:
        with results:
            if len(scans) == 1:
                replace(scans[0], new_subtractor=lambda: subtractor).run(results, caller)
            else:
                open_after_trial(scans, results)
                if has_workers:
                    scan_on_workers(scans, results, caller, jobs, scheduler)
                else:
                    scan_in_turn(scans, results, caller)
    finally:
        summary.events.sort(key=lambda event: event.number)
        if paths.report and results.is_open:
            write_report(paths.report, summary)
    return summary


def _fresh_copy(subtractor: Any) -> Any:
    """The caller's subtractor as it was given, so that no recording sees another's background."""
    if isinstance(subtractor, cv2.BackgroundSubtractorMOG2 | cv2.BackgroundSubtractorKNN):
        # These cannot be copied. A frame of another size makes them start again.
        subtractor.apply(np.zeros((1, 1, 3), np.uint8))
        return subtractor
    try:
        return copy.deepcopy(subtractor)
    except TypeError as error:
        advice = "register it and give its name, or pass join=True"
        raise InputError(f"the method cannot be copied for each recording; {advice}") from error

"""`run`: from its arguments to the recordings that it scans, and the report at the end."""

import copy
import math
import os
import threading
from collections.abc import Callable, Sequence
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
from .batch import scan_all
from .detection import Detection
from .events import Event, EventRules
from .outputs.destinations import Destinations
from .outputs.report import write_report
from .regions import Regions, files_among, listed
from .scan import Callbacks, ScanOptions, scan
from .summary import NOTEBOOK_EVENTS, Summary

Output: TypeAlias = str | os.PathLike[str] | None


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
    force: bool = False,
    watch: Regions = None,
    ignore: Regions = None,
    min_area: int | None = None,
    min_length: float = EventRules.min_length,
    merge_gap: float = EventRules.merge_gap,
    padding: float = EventRules.padding,
    two_pass: bool = False,
    join: bool = False,
    plugins: Sequence[str | os.PathLike[str]] = (),
    jobs: int | None = None,
    scheduler: str | None = None,
    on_frame: Callable[[Detection], object] | None = None,
    on_event: Callable[[Event], object] | None = None,
    on_progress: Callable[[int, int | None], object] | None = None,
    stop: threading.Event | None = None,
) -> Summary:
    """Find what moves in `source`, and write the outputs that are given a path.

    `source` is what `read` takes or returns. `method` is a name, `"name:key=value"` or a
    subtractor; by default `"robust"`, or the first method of `plugins`. The other arguments are
    the options of `bgs run`, and these:

    `on_frame` gets each frame's `Detection`, `on_event` each `Event` once its files are written,
    and `on_progress` the frames done and expected, all on the caller's thread. Setting `stop`
    ends the run as if the source had ended. After any exception the files are finished too.
    """
    rules, jobs = EventRules(min_length, merge_gap, padding), worker_count(jobs)
    wanted = masks, overlay, background, events, boxes, clips, thumbnails, save_model, report
    paths = Destinations(*(None if path is None else Path(path) for path in wanted))
    files = {name: file for file in map(PluginFile.read, plugins) for name in file.load()}
    method = next(iter(files), "robust") if method is None else method
    spec = parse_spec(method) if isinstance(method, str) else None
    subtractor = spec.create() if spec else method
    if scheduler and (on_frame or not spec):
        raise InputError("a scheduler needs the method's name, and cannot show or pass on frames")
    source = source if isinstance(source, Source) else read(source)
    if two_pass and source.is_live:
        raise InputError(f"two passes need a recording, but {source.names[0]} is live")
    watch, ignore = listed(watch), listed(ignore)
    pictures = math.inf if paths.report else NOTEBOOK_EVENTS
    options = ScanOptions(rules, watch, ignore, min_area, two_pass, pictures, not spec)
    caller = Callbacks(on_frame, on_event, on_progress, stop or threading.Event())
    inputs = [*source.paths, *filter(Path.is_file, map(Path, source.failed))]
    protected = [*files_among(watch + ignore), *map(Path, plugins)]

    recordings = [source] if join else source.recordings()
    if len(recordings) == 1:
        paths.check(inputs, protected, force)
        summary = scan(recordings[0], subtractor, paths, options, caller)
    else:
        shared, own = paths.split(recordings)
        shared.check(inputs, protected, force, own)
        new_subtractor: Callable[[], Any] = spec.create if spec else partial(_fresh_copy, method)
        jobs = jobs if spec and not on_frame else 1
        if spec and (jobs > 1 or scheduler):
            new_subtractor = PortableMethod.of(spec, files.get(spec.name)).create
        summary = scan_all(
            recordings, new_subtractor, shared, own, options, caller, jobs, scheduler
        )
    summary.failed = {**source.failed, **summary.failed}
    if paths.report:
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

"""Scanning separate recordings, in turn or in parallel. One that fails is named and skipped."""

import os
import tempfile
import threading
import warnings
from collections.abc import Sequence
from contextlib import closing
from functools import partial
from pathlib import Path

import cv2

from ..contract.errors import InputError
from ..processes.isolation import Failure, step
from ..processes.pool import WorkerPool
from .outputs.destinations import Destinations
from .outputs.results import Results
from .outputs.summary import Summary
from .scan import Callbacks, Scan

_TIMEOUT = 3600  # Seconds without a frame. Skipping to a late start in a huge file takes a while.
_STOP_CHECK_FRAMES = 10


def open_after_trial(scans: Sequence[Scan], results: Results) -> None:
    """Raise any mistake that the first readable frame reveals, before a file is replaced."""
    for scan in scans:
        with warnings.catch_warnings(action="ignore"), closing(iter(scan.source)) as frames:
            try:
                first = next(frames)
                break
            except InputError:
                if scan is scans[-1]:
                    raise
    detector = scan.detector(first, subtractor := scan.new_subtractor(), bool(results.paths.clips))
    if scan.paths.background:
        detector.detect(first)
        scan.background(subtractor)
    results.open(first.size)


def scan_in_turn(scans: Sequence[Scan], results: Results, caller: Callbacks) -> None:
    """Scan each recording in this process."""
    for scan in scans:
        try:
            if not caller.stop.is_set():
                scan.run(results, caller)
        except InputError as error:
            _leave_out(scan, str(error), results.summary)


def scan_on_workers(
    scans: Sequence[Scan], results: Results, caller: Callbacks, jobs: int, scheduler: str | None
) -> None:
    """Take the results in the scans' order, so that event numbers do not depend on the workers."""
    # Beside an output, so that the workers of a cluster reach it too.
    beside = results.paths.any_folder() or (Path.cwd() if scheduler else None)
    staging = Path(results.enter_context(tempfile.TemporaryDirectory(prefix=".bgs-", dir=beside)))
    shared = [results.paths.staged(staging / str(index)) for index in range(len(scans))]
    threads = max(cv2.getNumThreads() // min(jobs, len(scans)), 1)
    work = partial(_scan_in_worker, staging / "stop", Path.cwd(), threads)
    tasks = {index: partial(work, scan, shared[index]) for index, scan in enumerate(scans)}
    lengths = {index: scan.source.frame_count or 0 for index, scan in enumerate(scans)}
    early: dict[int, tuple[Summary, list[str]] | Failure] = {}

    def on_progress(done: int, _: int) -> None:
        if caller.stop.is_set():
            (staging / "stop").touch()
        caller.on_progress(done)

    def take(index: int) -> None:
        if isinstance(result := early.pop(index), Failure):
            return _leave_out(scans[index], result.args[0], results.summary)
        for message in result[1]:
            warnings.warn(message, stacklevel=2)
        results.add_part(scans[index].source.names[0], result[0], shared[index].boxes)

    try:
        with WorkerPool(__name__, jobs, scheduler, _TIMEOUT) as pool:
            ended = pool.run(tasks, lengths, on_progress)
            for index in tasks:
                while index not in early:
                    early.update([next(ended)])
                take(index)
                results.announce()
    finally:
        for index in sorted(early):  # After an error, these have finished before their turn.
            take(index)
        results.announce()


def _scan_in_worker(
    stop_file: Path, folder: Path, threads: int, scan: Scan, shared: Destinations
) -> tuple[Summary, list[str]]:
    """Scan from `folder` until `stop_file` exists, and return the summary and the warnings."""
    os.chdir(folder)
    cv2.setNumThreads(threads)
    stop = threading.Event()

    def on_progress(done: int) -> None:
        step()
        if done % _STOP_CHECK_FRAMES == 0 and stop_file.exists():
            stop.set()

    results = Results(shared, [scan.source], lambda *_: None)
    with warnings.catch_warnings(record=True) as caught, results:
        warnings.simplefilter("always", UserWarning)
        scan_in_turn([] if stop_file.exists() else [scan], results, Callbacks(stop, on_progress))
    return results.summary, [str(warning.message) for warning in caught]


def _leave_out(scan: Scan, reason: str, summary: Summary) -> None:
    summary.unscanned.pop(name := scan.source.names[0], None)
    summary.failed[name] = reason if name in reason else f"{name}: {reason}"
    warnings.warn(f"{summary.failed[name]}; it is left out", stacklevel=2)

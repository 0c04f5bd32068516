"""`compare` and `score`: plan the jobs, reuse the saved ones, run the rest, write the outputs."""

import shlex
import subprocess
import sys
import warnings
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from ..contract.errors import InputError
from ..processes.isolation import Failure
from ..processes.pool import DEFAULT_TIMEOUT, Progress, WorkerPool
from .datasets import find_sequences
from .datasets.files import DatasetError
from .jobs import planning
from .jobs.job import Finished, Job, check_sequences, inputs_digest
from .jobs.output_folder import OutputFolder
from .jobs.planning import PathLike, Results, as_list
from .noise import Noise
from .report.formats import as_csv, as_latex, as_markdown
from .report.notebook import NotebookComparison
from .report.page import as_html
from .report.tables import printed_tables
from .results import Cell, Comparison, Setup

DEFAULT_METHODS = ("robust", "sda", "stshbm", "mog2")


def compare(
    dataset: PathLike,
    methods: str | Iterable[str] | None = None,
    noise: float | str | Iterable[float | str] = 0,
    *,
    two_pass: bool = False,
    out: PathLike | None = None,
    plugins: PathLike | Iterable[PathLike] = (),
    results: Results = (),
    truth: PathLike | None = None,
    first_frame: int | None = None,
    save_masks: bool = False,
    report_frames: bool = True,
    seed: int = 0,
    jobs: int | None = None,
    scheduler: str | None = None,
    timeout: float = DEFAULT_TIMEOUT,
    progress: Progress = lambda done, total: None,
    on_cell: Callable[[Cell], None] = lambda cell: None,
) -> Comparison:
    """Score methods on labelled sequences, and return a record for each method, noise level and
    sequence. `pandas.DataFrame` takes the result, and its `summary`.

    The arguments are the options of `bgs compare`. `methods` are written as on the command line,
    sweeps included. `progress` gets the frames done and in all, and `on_cell` each job's result.
    """
    pool = WorkerPool(Job.__module__, jobs, scheduler, timeout)
    if save_masks and out is None:
        raise InputError("saving masks needs a folder for them: add --out")
    noises = list(dict.fromkeys(Noise.parse(level, seed) for level in as_list(noise))) or [Noise()]
    texts, plugin_paths = as_list(DEFAULT_METHODS if methods is None else methods), as_list(plugins)
    folders = planning.saved_masks(results)
    output = None if out is None else OutputFolder(out)
    sequences = find_sequences(dataset, truth, first_frame)

    with pool:
        chosen = planning.chosen_methods(texts, plugin_paths, pool)
        names = [method.name for method in chosen]
        planning.check_plan(names + [folder.name for folder in folders], noises, sequences)
        pool.require(partial(check_sequences, sequences, noises), f"reading {dataset} failed")

        planned, failures = planning.method_jobs(chosen, noises, sequences, two_pass, pool)
        one_pass = {job.candidate.name for job in planned if not job.two_pass} - set(failures)
        if two_pass and (listed := ", ".join(sorted(one_pass))):
            message = f"without an initialize method, these run in one pass: {listed}"
            warnings.warn(message, stacklevel=2)
        if output and save_masks:
            planned = [replace(job, masks_folder=output.masks_folder(job)) for job in planned]
        planned += planning.mask_jobs(folders, noises, sequences)
        cells = _run(planned, failures, pool, output, progress, on_cell)

    named_folders = [f"{folder.name}={folder.folder}" for folder in folders]
    command = _command_line(
        ["compare", dataset] if names else ["score", dataset, *named_folders],
        method=texts or names,
        plugin=plugin_paths,
        results=named_folders if names else None,
        noise=None if noises == [Noise()] else noises,
        seed=seed or None,
        two_pass=two_pass and bool(names),
        truth=truth,
        first_frame=first_frame,
        save_masks=save_masks and bool(names),
        no_report_frames=not report_frames,
        timeout=None if timeout == DEFAULT_TIMEOUT else timeout,
        out=out,
    )
    if any(method.pickled for method in chosen):
        command += "  # Add --plugin, with a file that registers the program's own methods."
    setup = Setup(Path(dataset).resolve().name, command, two_pass, report_frames)
    comparison = NotebookComparison(cells, setup)
    if output:  # The records come first, since everything else can be made again from them.
        output.write("results.csv", as_csv(comparison))
        output.write("summary.csv", as_csv(comparison.summary))
        tables = list(printed_tables(comparison))
        output.write("tables.md", as_markdown(tables))
        output.write("tables.tex", as_latex(tables))
        output.write("report.html", as_html(comparison))
    return comparison


def score(dataset: PathLike, results: Results, **options: Any) -> Comparison:
    """Score masks that other programs wrote. `results` is one folder, several, or folders by
    name. The other arguments and the records are those of `compare`."""
    return compare(dataset, (), results=results, **options)


def _command_line(arguments: list[PathLike], **options: Any) -> str:
    """The `bgs` command with these options, quoted for the shell. A list repeats its option."""
    words = ["bgs", *map(str, arguments)]
    for name, given in options.items():
        option = f"--{name.replace('_', '-')}"
        for value in as_list(given):
            if value is not None and value is not False:
                words += [option] if value is True else [option, str(value)]
    return subprocess.list2cmdline(words) if sys.platform == "win32" else shlex.join(words)


def _run(
    jobs: list[Job],
    failures: dict[str, Failure],
    pool: WorkerPool,
    output: OutputFolder | None,
    progress: Progress,
    on_cell: Callable[[Cell], None],
) -> list[Cell]:
    cells: dict[int, Cell] = {}

    def record(index: int, result: Finished | Failure, was_saved: bool = False) -> None:
        job = jobs[index]
        place = job.candidate.name, job.identity, job.sequence, job.noise
        passes = None if job.result_files else 1 + job.two_pass
        if isinstance(result, Failure):
            cells[index] = Cell(*place, None, result.args[0], result.args[1], passes=passes)
        else:
            cells[index] = Cell(*place, result, was_saved=was_saved, passes=passes)
        on_cell(cells[index])

    if output:
        output.open()
        sequences = {job.sequence.name: job.sequence for job in jobs}
        inputs = {name: inputs_digest(sequence) for name, sequence in sequences.items()}
        keys = [job.key(inputs[job.sequence.name]) for job in jobs]
    for index, job in enumerate(jobs):
        if job.candidate.name in failures:
            record(index, failures[job.candidate.name])
        elif output and (saved := output.resume(keys[index], job)):
            record(index, saved, was_saved=True)
    waiting = {index: job for index, job in enumerate(jobs) if index not in cells}
    lengths = {index: len(job.numbers) for index, job in waiting.items()}
    for index, result in pool.run(waiting, lengths, progress, DatasetError):
        if output and not isinstance(result, Failure):  # A failure is tried again next time.
            output.save(keys[index], jobs[index], result)
        record(index, result)
    return [cells[index] for index in range(len(jobs))]

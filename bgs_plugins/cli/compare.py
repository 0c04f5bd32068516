"""`bgs compare`: methods x sequences x noise levels."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from .options import flag, method_option, option
from .printing import print_table
from .progress import progress, say

if TYPE_CHECKING:
    from ..evaluation.results import Cell


Dataset = Annotated[
    Path,
    typer.Argument(
        metavar="DATASET",
        help="A dataset such as CDnet, a part of one, or footage beside its masks or boxes.",
    ),
]
Out = Annotated[
    Path | None,
    option("DIR", "Write results.csv, tables and report.html here, and resume from here."),
]
Truth = Annotated[
    Path | None, option("PATH", "The masks or gt.txt, if they are not found by their name.")
]
FirstFrame = Annotated[
    int | None, option("N", "The number that the labels give a video's first frame.", min=0)
]
NoiseLevels = Annotated[
    list[str] | None,
    option(
        "LEVEL",
        "A Gaussian sigma such as 0.1, salt-pepper:0.05 or jpeg:20. Repeat for more levels.  "
        "[default: 0]",
    ),
]
Seed = Annotated[int, option("N", "The seed of the noise.", min=0)]
ReportFrames = Annotated[
    bool, typer.Option(help="Show frames of the footage in report.html, or only masks.")
]
Jobs = Annotated[int | None, option("N", "Jobs at once.  [default: one per core]", min=1)]


def compare(
    dataset: Dataset,
    methods: Annotated[list[str] | None, method_option("robust, sda, stshbm, mog2")] = None,
    noise: NoiseLevels = None,
    two_pass: Annotated[
        bool,
        flag(
            "--two-pass",
            "Let each method learn the background from the whole sequence first. "
            "Methods that cannot are marked.",
        ),
    ] = False,
    out: Out = None,
    plugins: Annotated[
        list[Path] | None, option("FILE.py", "Add the methods of this file.", "--plugin")
    ] = None,
    results: Annotated[
        list[str] | None, option("[NAME=]DIR", "Add the masks that another program wrote.")
    ] = None,
    save_masks: Annotated[
        bool, flag("--save-masks", "Write every mask under --out, in CDnet's layout.")
    ] = False,
    report_frames: ReportFrames = True,
    truth: Truth = None,
    first_frame: FirstFrame = None,
    seed: Seed = 0,
    jobs: Jobs = None,
    scheduler: Annotated[
        str | None, option("ADDRESS", "Run the jobs on this Dask scheduler.")
    ] = None,
    timeout: Annotated[
        float, option("SECONDS", "Fail a job that spends longer on one frame.")
    ] = 300,
) -> None:
    """Score methods on labelled video, clean and with noise."""
    run_and_print(**locals())


def run_and_print(dataset: Path, out: Path | None, **options: Any) -> None:
    """Run a comparison with progress, print its tables, and exit with 1 if a job failed."""
    from ..evaluation import comparison
    from ..evaluation.report import tables

    options = {name: value for name, value in options.items() if value is not None}
    try:
        with progress("Scoring") as bar:
            found = comparison.compare(dataset, out=out, progress=bar, on_cell=_announce, **options)
    except KeyboardInterrupt:
        if out:
            say("finished jobs are saved, and the same command resumes the run")
        raise
    for table in tables.printed_tables(found, in_full=False):
        print_table(table)
        typer.echo()
    if saved := sum(cell.was_saved for cell in found.cells):
        say(f"{saved} of {len(found)} jobs were reused from {out}")
    if out:
        say(f"wrote {out / 'report.html'}, with results.csv and the tables beside it")
    if failed := sum(cell.finished is None for cell in found.cells):
        say(f"{failed} of {len(found)} jobs failed, and have the worst scores")
        raise typer.Exit(1)


def _announce(cell: "Cell") -> None:
    """A line for each failure, and for each job where there is no bar to show progress."""
    from ..evaluation.report.formats import printable
    from ..evaluation.report.tables import HEADLINES

    place = f"{cell.method} on {cell.sequence.name}"
    place += f" at noise {cell.noise}" if cell.noise.level else ""
    if cell.finished is None:
        say(printable(f"{place} failed: {cell.error}"))
    elif not cell.was_saved and not sys.stderr.isatty():
        values = ((column.heading, cell.record[key]) for key, column in HEADLINES.items())
        text = ", ".join(f"{name} = {value:.4f}" for name, value in values if value is not None)
        say(printable(f"{place}: {text}"))

"""`bgs compare`: methods x sequences x noise levels."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from .printing import print_table
from .progress import progress, say

if TYPE_CHECKING:
    from ..evaluation.results import Cell


def method_option(default: str) -> Any:
    """The `--method` of a command that takes several."""
    form = "[label=]name[:key=value,...]. A repeated key is swept. Repeat for more methods."
    return typer.Option("--method", metavar="SPEC", help=f"{form}  [default: {default}]")


Dataset = Annotated[
    Path,
    typer.Argument(
        metavar="DATASET",
        help="A dataset such as CDnet, a part of one, or footage beside its masks or boxes.",
    ),
]
Out = Annotated[
    Path | None,
    typer.Option(
        metavar="DIR", help="Write results.csv, tables and report.html here, and resume from here."
    ),
]
Truth = Annotated[
    Path | None,
    typer.Option(metavar="PATH", help="The masks or gt.txt, if they are not found by their name."),
]
FirstFrame = Annotated[
    int | None,
    typer.Option(metavar="N", min=0, help="The number that the labels give a video's first frame."),
]
NoiseLevels = Annotated[
    list[str] | None,
    typer.Option(
        metavar="LEVEL",
        help="A Gaussian sigma such as 0.1, salt-pepper:0.05 or jpeg:20. Repeat for more levels.  "
        "[default: 0]",
    ),
]
Seed = Annotated[int, typer.Option(metavar="N", min=0, help="The seed of the noise.")]
ReportFrames = Annotated[
    bool, typer.Option(help="Show frames of the footage in report.html, or only masks.")
]
Jobs = Annotated[
    int | None, typer.Option(metavar="N", min=1, help="Jobs at once.  [default: one per core]")
]


def compare(
    dataset: Dataset,
    methods: Annotated[list[str] | None, method_option("robust, sda, stshbm, mog2")] = None,
    noise: NoiseLevels = None,
    two_pass: Annotated[
        bool,
        typer.Option(
            "--two-pass",
            help="Let each method learn the background from the whole sequence first. "
            "Methods that cannot are marked.",
        ),
    ] = False,
    out: Out = None,
    plugins: Annotated[
        list[Path] | None,
        typer.Option("--plugin", metavar="FILE.py", help="Add the methods of this file."),
    ] = None,
    results: Annotated[
        list[str] | None,
        typer.Option(metavar="[NAME=]DIR", help="Add the masks that another program wrote."),
    ] = None,
    save_masks: Annotated[
        bool, typer.Option("--save-masks", help="Write every mask under --out, in CDnet's layout.")
    ] = False,
    report_frames: ReportFrames = True,
    truth: Truth = None,
    first_frame: FirstFrame = None,
    seed: Seed = 0,
    jobs: Jobs = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run the jobs on this Dask scheduler.")
    ] = None,
    timeout: Annotated[
        float, typer.Option(metavar="SECONDS", help="Fail a job that spends longer on one frame.")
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

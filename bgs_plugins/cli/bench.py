"""`bgs bench`: time and memory beside OpenCV's MOG2, in one run."""

# ruff: noqa: B006  # Typer takes the default of a repeated option as a list.

from pathlib import Path
from typing import Annotated

import typer

from .options import flag, method_option, option
from .printing import print_table
from .progress import announcing_compilation, progress, say


def bench(
    video: Annotated[
        Path | None,
        typer.Argument(
            metavar="[VIDEO]", help="A video or a folder of frames.  [default: a generated street]"
        ),
    ] = None,
    method: Annotated[list[str] | None, method_option("all of ours")] = None,
    size: Annotated[
        list[str] | None, option("WxH", "Scale the frames to this, or to 720p, 1080p, 4k or 8k.")
    ] = None,
    frames: Annotated[int, option("N", "The most frames to use.", min=8, max=100_000)] = 250,
    threads: Annotated[list[int], option("N", "Threads, or -1 for all.", min=-1, max=256)] = [1],
    streams: Annotated[list[int], option("N", "Subtractors at once.", min=1, max=256)] = [1],
    layout: Annotated[
        list[str], typer.Option(metavar="NAME", help="bgr, grey, bgra, uint16, float32 or strided.")
    ] = ["bgr"],
    output: Annotated[
        list[str], typer.Option(metavar="NAME", help="The mask, or also background or probability.")
    ] = ["mask"],
    camera: Annotated[
        list[str], typer.Option(metavar="NAME", help="fixed, or moving to pan over the frames.")
    ] = ["fixed"],
    memory: Annotated[bool, typer.Option(help="Measure peak memory, in a fresh process.")] = True,
    save_load: Annotated[
        bool, flag("--save-load", "Also time saving and loading the model.")
    ] = False,
    start_up: Annotated[
        bool, flag("--start-up", "Also time a fresh Python's first masks, and bgs --help.")
    ] = False,
    cpu_time: Annotated[
        bool, flag("--cpu-time", "Count processor time, for a busy machine.")
    ] = False,
    out: Annotated[Path | None, option("FILE", "Also write the figures, as .csv or .md.")] = None,
    force: Annotated[bool, flag("--force", "Overwrite an existing file.")] = False,
) -> None:
    """Time methods in turn with OpenCV's MOG2.

    Repeat --method, --size, --camera, --threads, --streams, --layout or --output to compare values.
    """
    from ..contract.atomic import write_whole
    from ..contract.errors import InputError
    from ..evaluation.benchmarks import benchmark, overheads
    from ..evaluation.benchmarks.timing_footage import Footage, parse_size
    from ..evaluation.jobs.job import describe_machine
    from ..evaluation.report import formats
    from ..media.reader import read
    from ..registry import OWN_METHODS
    from ..spec import checked_specs

    if out and out.suffix.lower() not in (".csv", ".md"):
        raise InputError(f"--out must end in .csv or .md, not {out.name!r}")
    if out and not out.parent.is_dir():
        raise InputError(f"the folder {out.parent} does not exist")
    if out and out.exists() and not force:
        raise InputError(f"{out} exists; overwrite it with --force")
    # As an absolute path, a name cannot be taken for a camera, which could not be played again.
    footage = Footage(read(video.absolute()) if video else None, frames)
    sizes = [parse_size(text) for text in size] if size else [footage.own_size()]
    specs = checked_specs(method or OWN_METHODS)
    conditions = benchmark.conditions(sizes, layout, output, threads, streams, camera)
    plan = benchmark.Benchmark(specs, footage, conditions, cpu_time, memory, save_load, start_up)

    name = formats.printable(str(video or "A generated street"))
    typer.echo(f"{name}; {describe_machine()}\n")
    records, tables = [], []
    with announcing_compilation(), progress("Timing", footage.count * len(conditions)) as bar:
        for table, found in plan.run(bar.advance):
            records += found
            tables.append(table)
            print_table(table)
            typer.echo()
    typer.echo(tables[-1].note)
    if start_up:
        typer.echo(f"bgs --help takes {overheads.help_seconds(cpu_time):.2f} s.")
    if out:
        is_csv = out.suffix.lower() == ".csv"
        text = formats.as_csv(records) if is_csv else formats.as_markdown(tables)
        write_whole(out, text.encode())
        say(f"wrote {out}")

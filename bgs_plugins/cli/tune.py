"""`bgs tune`: fine-tune `robust` on labelled frames."""

from pathlib import Path
from typing import Annotated

import typer

from .compare import FirstFrame, Truth
from .progress import progress
from .train import Force, Seed


def tune(
    sequences: Annotated[
        list[Path], typer.Argument(metavar="SEQUENCE...", help="Frames or videos, with some masks.")
    ],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The network to write.")],
    truth: Truth = None,
    first_frame: FirstFrame = None,
    seed: Seed = 0,
    force: Force = False,
) -> None:
    """Fine-tune robust for your camera, on about twenty labelled frames."""
    from ..training.robust import tuning

    with progress("tuning") as bar:
        result = tuning.tune(
            sequences,
            out,
            truth=truth,
            first_frame=first_frame,
            seed=seed,
            force=force,
            progress=bar,
        )
    typer.echo(
        f"F on the {result.held_back} frames held back: "
        f"{result.before:.3f} before, {result.after:.3f} after"
    )
    if result.has_helped:
        typer.echo(f"Use --method robust:weights={out}")
    else:
        typer.echo(f"Tuning did not help, so {out} holds the shipped network")

"""`bgs score`: masks that any other program wrote."""

from typing import Annotated

import typer

from . import compare as common


def score(
    dataset: common.Dataset,
    results: Annotated[
        list[str],
        typer.Argument(
            metavar="RESULTS...",
            help="A folder of masks, as category/sequence/bin000001.png. NAME=DIR names it.",
        ),
    ],
    noise: common.NoiseLevels = None,
    out: common.Out = None,
    report_frames: common.ReportFrames = True,
    truth: common.Truth = None,
    first_frame: common.FirstFrame = None,
    seed: common.Seed = 0,
    jobs: common.Jobs = None,
) -> None:
    """Score masks that another program wrote."""
    common.run_and_print(**locals(), methods=())

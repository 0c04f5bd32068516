"""`bgs scenes`: methods on generated scenes of the challenges that real cameras have."""

from pathlib import Path
from typing import Annotated

import typer

from .compare import method_option
from .printing import wide_console
from .progress import announcing_compilation, progress


def scenes(
    method: Annotated[
        list[str] | None, method_option("robust, sda, stshbm, mog2, knn, gsoc")
    ] = None,
    backdrop: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="PATH",
            help="Also play the scenes on this photo, or on the first 100 frames of this video or "
            "image folder, which must show no moving object. Repeat for more.",
        ),
    ] = None,
    street: Annotated[
        bool, typer.Option("--street", help="Score a busy street under six conditions instead.")
    ] = False,
    seed: Annotated[int, typer.Option(metavar="N", min=0, help="The seed of the scenes.")] = 1,
) -> None:
    """Test methods on generated hard scenes: illumination, camera motion, ghosts, weather."""
    from rich import box
    from rich.table import Table

    from ..evaluation.benchmarks.scene_runs import SceneRunner, chosen_specs, read_backdrop
    from ..evaluation.benchmarks.scene_tables import hard_table, street_table
    from ..synthetic.catalogue.scene import Backdrop

    backdrops = [Backdrop.drawn(seed), *(read_backdrop(path, seed) for path in backdrop or ())]
    specs = chosen_specs(method)
    runners = {spec.label: [SceneRunner(spec.create, one) for one in backdrops] for spec in specs}
    with announcing_compilation(), progress("Playing", unit="rows") as bar:
        heading, *rows = (street_table if street else hard_table)(runners, bar)

    table = Table(*heading, box=box.MARKDOWN)
    for row in rows:
        table.add_row(*row)
    wide_console().print(table)

"""`bgs scenes`: methods on generated scenes of the challenges that real cameras have."""

from pathlib import Path
from typing import Annotated

from .options import flag, method_option, option
from .printing import print_rows
from .progress import announcing_compilation, progress


def scenes(
    method: Annotated[
        list[str] | None, method_option("robust, sda, stshbm, mog2, knn, gsoc")
    ] = None,
    backdrop: Annotated[
        list[Path] | None,
        option(
            "PATH",
            "Also play the scenes on this photo, or on the first 100 frames of this video or "
            "image folder, which must show no moving object. Repeat for more.",
        ),
    ] = None,
    street: Annotated[
        bool, flag("--street", "Score a busy street under six conditions instead.")
    ] = False,
    seed: Annotated[int, option("N", "The seed of the scenes.", min=0)] = 1,
) -> None:
    """Test methods on generated hard scenes: illumination, camera motion, ghosts, weather."""
    from ..evaluation.benchmarks.scene_runs import SceneRunner, chosen_specs, read_backdrop
    from ..evaluation.benchmarks.scene_tables import hard_table, street_table
    from ..synthetic.catalogue.scene import Backdrop

    backdrops = [Backdrop.drawn(seed), *(read_backdrop(path, seed) for path in backdrop or ())]
    specs = chosen_specs(method)
    runners = {spec.label: [SceneRunner(spec.create, one) for one in backdrops] for spec in specs}
    with announcing_compilation(), progress("Playing", unit="rows") as bar:
        heading, *rows = (street_table if street else hard_table)(runners, bar)
    print_rows(heading, rows, "markdown")

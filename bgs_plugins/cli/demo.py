"""`bgs demo`: our methods beside OpenCV's, on a scene that needs no data."""

from pathlib import Path
from typing import Annotated

from .options import flag, method_option, option
from .printing import print_table
from .progress import announcing_compilation, progress, say


def demo(
    method: Annotated[list[str] | None, method_option("robust, mog2, knn, gsoc")] = None,
    noise: Annotated[
        float, option("SIGMA", "Gaussian noise, as a fraction of the range of values.")
    ] = 0.03,
    out: Annotated[
        Path | None, option("FILE.mp4", "The video.  [default: a new bgs-demo.mp4]")
    ] = None,
    picture: Annotated[Path | None, option("FILE.png", "Also save one frame of the video.")] = None,
    force: Annotated[bool, flag("--force", "Overwrite existing files.")] = False,
) -> None:
    """Run ours beside OpenCV's on a generated scene, and write a video of it."""
    from ..evaluation.benchmarks.demo import run_demo, unused_name

    out = out or unused_name()
    with announcing_compilation(), progress("Running") as bar:
        table = run_demo(out, picture, method or (), noise, force, bar)
    print_table(table)
    say(f"wrote {out}" + (f" and {picture}" if picture else ""))

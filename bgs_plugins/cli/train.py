"""`bgs train`: rebuild the shipped weights, or train on other photos."""

import os
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Literal

import typer

from .progress import progress

app = typer.Typer(help="Train a method's network on a folder of photos.", rich_markup_mode=None)

Photos = Annotated[Path, typer.Argument(help="A folder of photos of any subject.")]
Seed = Annotated[int, typer.Option(min=0, max=2**32 - 1, help="The same seed, the same weights.")]
Force = Annotated[bool, typer.Option("--force", help="Replace the output if it exists.")]


def prepare(out: Path, force: bool) -> None:
    """Refuse now what would otherwise fail after the training, and keep TensorFlow quiet."""
    if out.is_dir():
        raise ValueError(f"{out} is a folder; give --out a file's name")
    if out.exists() and not force:
        raise ValueError(f"{out} exists; add --force to replace it")
    if not os.access(out.parent, os.W_OK) or not out.parent.is_dir():
        raise ValueError(f"cannot write {out}: {out.parent} is no folder that can be written to")
    if not (find_spec("tensorflow") and find_spec("keras")):
        raise ValueError("training needs TensorFlow: pip install 'bgs-plugins[train]'")
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    os.environ["KERAS_BACKEND"] = "tensorflow"


@app.command()
def sda(
    photos: Photos,
    out: Annotated[
        Path | None, typer.Option(help="The file to write.  [default: sda-SIZE.npz]")
    ] = None,
    size: Annotated[
        Literal["compact", "paper"], typer.Option(help="The network: the default or the paper's.")
    ] = "compact",
    steps: Annotated[int, typer.Option(min=1, help="Batches of 256 patches.")] = 8000,
    seed: Seed = 0,
    force: Force = False,
) -> None:
    """Train the denoising autoencoder of sda, and write its encoder."""
    from ..algorithms.sda.weights import write_encoder
    from ..training.photos import read_photos

    out = out or Path(f"sda-{size}.npz")
    prepare(out, force)
    pictures = read_photos(photos)
    with progress("training", steps, "steps") as bar:
        from ..training.sda import train

        trained = train(pictures, size, steps, seed, bar.advance)
    write_encoder(out, trained.encoder)
    typer.echo(
        f"Noisy patches are rebuilt at {trained.psnr:.1f} dB. Use --method sda:encoder={out}"
    )


@app.command()
def robust(
    photos: Photos,
    out: Annotated[Path, typer.Option(help="The file to write.")] = Path("robust.onnx"),
    steps: Annotated[int, typer.Option(min=1, help="Batches of 16 frames.")] = 100_000,
    seed: Seed = 0,
    force: Force = False,
) -> None:
    """Train the network of robust. If it is stopped, the same command carries on."""
    from ..training.photos import read_photos

    prepare(out, force)
    pictures = read_photos(photos)
    with progress("training", steps, "steps") as bar:
        from ..training.robust.loop import train

        loss = train(pictures, out, steps, seed, bar)
    typer.echo(f"The loss ended at {loss:.3f}. Use --method robust:weights={out}")

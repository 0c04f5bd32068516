"""`bgs train`: rebuild the shipped weights, or train on other photos."""

import os
from pathlib import Path
from typing import Annotated, Literal

import typer

from .progress import progress

app = typer.Typer(help="Train a method's network on a folder of photos.", rich_markup_mode=None)

Photos = Annotated[Path, typer.Argument(help="A folder of photos of any subject.")]
Seed = Annotated[int, typer.Option(min=0, max=2**32 - 1, help="The same seed, the same weights.")]
Force = Annotated[bool, typer.Option("--force", help="Replace the output if it exists.")]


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
    from ..training.preparation import prepare

    out = out or Path(f"sda-{size}.npz")
    os.environ["KERAS_BACKEND"] = "tensorflow"  # This training calls TensorFlow itself too.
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
    out: Annotated[Path, typer.Option(help="The file to write.")] = Path("robust.tflite"),
    steps: Annotated[int, typer.Option(min=1, help="Batches of 32 frames.")] = 70_000,
    bfloat16: Annotated[
        bool, typer.Option("--bfloat16", help="Mixed precision: faster if the processor has it.")
    ] = False,
    seed: Seed = 0,
    force: Force = False,
) -> None:
    """Train the network of robust. If it is stopped, the same command carries on."""
    from ..training.photos import read_photos
    from ..training.preparation import prepare

    prepare(out, force)
    pictures = read_photos(photos)
    with progress("training", steps, "steps") as bar:
        import keras

        from ..training.robust.loop import train

        keras.config.set_dtype_policy("mixed_bfloat16" if bfloat16 else "float32")
        train(pictures, out, steps, seed, bar, _print_score)
    typer.echo(f"Use --method robust:weights={out}")


def _print_score(steps: int, score: float) -> None:
    typer.echo(f"After {steps} steps, mean F on generated validation scenes is {score:.3f}")

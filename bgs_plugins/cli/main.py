"""The `bgs` command: its subcommands, and one line for each mistake."""

import atexit
import gc
import glob
import io
import os
import re
import sys
import warnings
from typing import Annotated

import typer

from . import train
from .bench import bench
from .compare import compare
from .compile import compile_methods
from .demo import demo
from .list import list_methods
from .progress import say
from .run import run
from .scenes import scenes
from .score import score
from .tune import tune

# What OpenCV's wheels need from the system, and servers and containers lack.
_SYSTEM_LIBRARY = re.compile(r"lib(GL|glib|gthread|xcb)\b")
_HOW_TO_INSTALL = (
    "Install it (Debian: apt-get install libgl1 libglib2.0-0), "
    "or replace the wheel with opencv-contrib-python-headless"
)

_IS_WINDOWS = os.name == "nt"

app = typer.Typer(
    help="Background subtraction: find what moves in a video, and compare the methods that do.",
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["--help", "-h"], "max_content_width": 100},
)
app.command()(demo)
app.command()(run)
app.command()(compare)
app.command()(score)
app.command()(bench)
app.command("list")(list_methods)
app.command()(scenes)
app.command("compile")(compile_methods)
app.command()(tune)
app.add_typer(train.app, name="train")


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(f"bgs {version('bgs-plugins')}")
        raise typer.Exit


@app.callback()
def _commands(
    context: typer.Context,
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    # Read when OpenCV is imported. It then refuses a huge frame from its header alone.
    if context.invoked_subcommand != "train":  # Photos may be larger than frames.
        os.environ.setdefault("OPENCV_IO_MAX_IMAGE_PIXELS", str(8192 * 8192))


def main() -> None:
    """Run the command line. Exit with 1 on bad input, 2 on bad usage and 130 on Ctrl-C."""
    os.environ.setdefault("OPENCV_LOG_LEVEL", "SILENT")  # Our own line names the cause.
    atexit.register(gc.freeze)  # Collecting Numba's objects would add a quarter of a second.
    if isinstance(sys.stdout, io.TextIOWrapper):  # A pipe on Windows lacks most characters.
        sys.stdout.reconfigure(errors="backslashreplace")
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: say(f"warning: {message}")
        arguments = sys.argv[1:] or ["--help"]
        sys.exit(_exit_code(_with_patterns_expanded(arguments) if _IS_WINDOWS else arguments))


def _with_patterns_expanded(arguments: list[str]) -> list[str]:
    """Expand `~`, `*` and `?`, which Windows' shells leave to the program.

    Typer would also expand variables, and so turn `$$` or `%%` in a password into one character.
    """
    expanded = []
    for argument in map(os.path.expanduser, arguments):
        is_pattern = "://" not in argument and bool(set(argument) & set("*?"))
        pattern = argument.replace("[", "[[]")  # Brackets are ordinary characters there.
        matches = glob.glob(pattern, recursive=True) if is_pattern else []  # noqa: PTH207
        expanded += sorted(matches) or [argument]
    return expanded


def _exit_code(arguments: list[str]) -> int:
    try:
        code: int = app(arguments, prog_name="bgs", standalone_mode=False) or 0
    except typer.TyperException as error:
        say(error.format_message())
        return error.exit_code
    except OSError as error:
        say(f"{error.filename}: {error.strerror}" if error.filename else error.strerror or error)
        return 1
    except ValueError as error:
        say(error)
        return 1
    except ImportError as error:
        if not _SYSTEM_LIBRARY.match(str(error)):
            raise
        say(f"OpenCV does not load: {error}. {_HOW_TO_INSTALL}")
        return 1
    except MemoryError:
        say("out of memory")
        return 1
    if code == 130:  # What Typer makes of Ctrl-C.
        say("interrupted")
    return code

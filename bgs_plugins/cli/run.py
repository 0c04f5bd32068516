"""`bgs run`: find what moves in a recording, a camera or a stream."""

import gc
import re
import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from .options import flag, option
from .progress import announcing_compilation, progress, say

if TYPE_CHECKING:
    from ..video import Event

# The other options are passed on to `video.run` under their own names.
_OWN_OPTIONS = ("inputs", "method", "plugin", "preview", "resume", "start", "end", "fps", "live")


def _seconds(text: str | float) -> float:
    """90, 1.5s, 1:30 or 0:01:30.5."""
    if not re.fullmatch(r"(\d+:){0,2}(\d+\.?\d*|\.\d+)s?", written := str(text).strip()):
        raise typer.BadParameter(f"{text!r} is not a time such as 90, 1.5 or 1:30")
    parts = reversed(written.removesuffix("s").split(":"))
    return float(sum(float(part) * 60**place for place, part in enumerate(parts)))


def _time(help: str) -> Any:
    return option("TIME", help, parser=_seconds)


def run(
    inputs: Annotated[
        list[str],
        typer.Argument(
            metavar="INPUT",
            help="Videos, images, .npy stacks or folders of them; a camera's index; or a URL.",
        ),
    ],
    method: Annotated[
        str | None, option("SPEC", "name or name:key=value,...; see bgs list.  [default: robust]")
    ] = None,
    plugin: Annotated[
        list[Path] | None, option("FILE", "A Python file that registers your own method.")
    ] = None,
    two_pass: Annotated[
        bool, flag("--two-pass", "Learn the background from the whole recording first.")
    ] = False,
    report: Annotated[Path | None, option("FILE", "Write an .html page of the events.")] = None,
    events: Annotated[
        Path | None, option("FILE", "Write the events, as .json or .csv; - prints JSON lines.")
    ] = None,
    clips: Annotated[Path | None, option("DIR", "Write a video of each event, with sound.")] = None,
    thumbnails: Annotated[Path | None, option("DIR", "Write a picture of each event.")] = None,
    boxes: Annotated[
        Path | None, option("FILE", "Write each object's box and centroid, as .json or .csv.")
    ] = None,
    masks: Annotated[
        Path | None,
        option("PATH", "Write the masks: a folder of PNG files, or .npy, .tif or .mp4."),
    ] = None,
    overlay: Annotated[
        Path | None, option("FILE", "Write an .mp4 with the foreground marked.")
    ] = None,
    background: Annotated[Path | None, option("FILE", "Write the background, as an image.")] = None,
    preview: Annotated[bool, flag("--preview", "Show the overlay in a window.")] = False,
    force: Annotated[bool, flag("--force", "Overwrite earlier outputs.")] = False,
    watch: Annotated[
        list[str] | None,
        option("REGION", 'Look only here: "x,y x,y x,y", a file of such lines, or a mask image.'),
    ] = None,
    ignore: Annotated[list[str] | None, option("REGION", "Do not look here.")] = None,
    start: Annotated[float | None, _time("Begin here: seconds, or h:mm:ss.")] = None,
    end: Annotated[float | None, _time("Stop here.")] = None,
    fps: Annotated[
        float | None, option("RATE", "The frame rate of images and raw streams.  [default: 25]")
    ] = None,
    min_area: Annotated[
        int | None, option("PIXELS", "The smallest object.  [default: by the frame's size]")
    ] = None,
    min_length: Annotated[float, _time("The least motion that is an event.")] = 0.2,
    merge_gap: Annotated[float, _time("The longest pause within an event.")] = 2.0,
    padding: Annotated[float, _time("Added before and after each event.")] = 1.0,
    max_length: Annotated[float, _time("Split longer events and clips.")] = 300.0,
    name: Annotated[str | None, option("NAME", "The camera's name in events and clips.")] = None,
    save_model: Annotated[Path | None, option("FILE", "Save the model at the end.")] = None,
    resume: Annotated[Path | None, option("FILE", "Continue from a saved model.")] = None,
    join: Annotated[bool, flag("--join", "Treat all the files as one recording.")] = False,
    live: Annotated[
        bool | None, flag("--live/--no-live", "Read a URL as a stream, or as a file.")
    ] = None,
    jobs: Annotated[
        int | None, option("N", "Recordings to scan at once.  [default: one for each core]")
    ] = None,
    scheduler: Annotated[
        str | None, option("ADDRESS", "Scan the recordings on this Dask cluster.")
    ] = None,
) -> None:
    """Find what moves, and when: events, clips, masks, an overlay."""
    options = {key: value for key, value in locals().items() if key not in _OWN_OPTIONS}
    gc.disable()  # Imports make no garbage, and looking for it takes a sixth of their time.
    try:
        from .. import registry, video
        from .preview import Preview
    finally:
        gc.freeze()
        gc.enable()

    if resume and method:
        raise typer.BadParameter("--resume brings its own method; leave out --method")
    subtractor = registry.load(resume) if resume else method
    source = video.read(inputs, start=start or 0, end=end, fps=fps, live=live)
    names_files = bool(inputs[1:]) or (bool(source.paths) and Path(inputs[0]).is_dir())
    stop = threading.Event()
    with (
        _stopping_on_signals(stop) as signals,
        announcing_compilation(),
        progress("Live" if source.is_live else "Scanning", source.frame_count) as bar,
    ):
        summary = video.run(
            source,
            subtractor,
            **options,
            plugins=plugin or (),
            on_frame=Preview(stop, source.is_live) if preview else None,
            on_event=None if str(events) == "-" else partial(_print_event, names_files=names_files),
            on_progress=bar,
            stop=stop,
        )
    say(summary)
    if signals:
        raise typer.Exit(128 + signals[0])
    if summary.failed:
        raise typer.Exit(1)


@contextmanager
def _stopping_on_signals(stop: threading.Event) -> Iterator[list[int]]:
    """Let Ctrl-C, a service manager or a closed terminal end the run between frames.

    Only a second Ctrl-C is abrupt: `timeout` and shells send the other signals twice.
    """
    received: list[int] = []

    def handle(number: int, _: object) -> None:
        if received and number == signal.SIGINT:
            raise KeyboardInterrupt
        received.append(number)
        stop.set()

    numbers = [signal.SIGINT, signal.SIGTERM]
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # nohup
        numbers.append(signal.SIGHUP)
    with ExitStack() as handlers:
        for number in numbers:
            handlers.callback(signal.signal, number, signal.signal(number, handle))
        yield received


def _print_event(event: "Event", names_files: bool) -> None:
    from ..media.folders import abbreviated
    from ..motion.outputs.report import KIND_LABELS, event_time, format_seconds

    times = f"{format_seconds(event.start)} to {format_seconds(event.end)}"
    parts = [times, f"frames {event.start_frame} to {event.end_frame}"]
    if names_files:
        parts.append(f"in {abbreviated(event.files)} at {event_time(event)}")
    if event.kind != "motion":
        parts.append(KIND_LABELS[event.kind].lower())
    if event.clip:
        parts.append(str(event.clip))
    print(f"event {event.number}: {', '.join(parts)}", flush=True)  # noqa: T201

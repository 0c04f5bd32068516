"""A run's events as HTML: one page to skim, or a table in a notebook."""

import base64
import os
from collections.abc import Callable
from contextlib import closing, suppress
from datetime import timedelta
from functools import cache, partial
from pathlib import Path
from typing import Any
from urllib.parse import quote

from ...contract.atomic import write_whole
from ...contract.errors import InputError
from ...media.files import IMAGE_SUFFIXES
from ...media.folders import abbreviated
from ..events import Event

KIND_LABELS = {"blocked": "View blocked", "changed": "View changed", "stopped": "Object stopped"}

# What every current browser shows.
_WEB_IMAGES = ".jpg", ".jpeg", ".png", ".webp", ".bmp", ".gif"
_WEB_VIDEOS = ".mp4", ".m4v", ".mov", ".webm"
_WEB_CODECS, _WEB_PIXELS = ("h264", "vp8", "vp9", "av1"), ("yuv420p", "yuvj420p")


def write_report(path: Path, summary: object) -> None:
    """Write a page that holds its own pictures, and links to the clips by relative paths."""
    link = partial(_link, folder=path.parent, can_show=cache(_browser_can_show))
    page = render("report.html", summary=summary, link=link)
    write_whole(path, page.encode(errors="replace"))


def render(template: str, **values: Any) -> str:
    """Fill in a template, with all text escaped."""
    import jinja2

    loader = jinja2.PackageLoader(__package__)
    environment = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True)
    environment.filters.update(abbreviated=abbreviated, event_time=event_time, jpeg=_data_address)
    return environment.get_template(template).render(values, labels=KIND_LABELS)


def event_time(event: Event, later: float = 0) -> str:
    """The time by which a person finds an event, or what is `later` seconds into it."""
    if event.clock:
        return f"{event.clock + timedelta(seconds=later):%Y-%m-%d %H:%M:%S}"
    is_image = (event.file or "").lower().endswith(IMAGE_SUFFIXES)
    return format_seconds(later + (event.start if is_image else event.file_time))


def format_seconds(seconds: float) -> str:
    """`0:01:30.5`."""
    minutes, tenths = divmod(round(seconds * 10), 600)
    return f"{minutes // 60}:{minutes % 60:02}:{tenths / 10:04.1f}"


def _data_address(jpeg: bytes) -> str:
    return f"data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}"


def _browser_can_show(path: Path) -> bool:
    if path.suffix.lower() in _WEB_VIDEOS:
        from ...media.ffmpeg.demuxing import Demuxer  # Only video should wait for FFmpeg to load.

        with suppress(InputError), closing(Demuxer(path)) as file:
            codec = file.video.codec_context
            return codec.codec.canonical_name in _WEB_CODECS and codec.pix_fmt in _WEB_PIXELS
    return path.suffix.lower() in _WEB_IMAGES


def _link(event: Event, folder: Path, can_show: Callable[[Path], bool]) -> str | None:
    """The address of the event's clip, or else of its moment in the source file."""
    target = event.clip or Path(event.file or "")
    if not target.is_file() or not (event.clip or can_show(target)):
        return None
    target, folder = target.resolve(), folder.resolve()
    if target.anchor == folder.anchor:
        address = quote(os.fsencode(Path(os.path.relpath(target, folder)).as_posix()))
    else:  # On Windows, no relative path leads to another drive.
        address = target.as_uri()
    is_whole = event.clip or target.suffix.lower() in IMAGE_SUFFIXES
    return address if is_whole else f"{address}#t={event.file_time:.2f}"

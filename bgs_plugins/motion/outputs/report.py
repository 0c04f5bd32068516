"""A run's events as HTML: one page to skim, or a table in a notebook."""

import base64
import os
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import quote

from ...contract.atomic import write_whole
from ...media.files import IMAGE_SUFFIXES
from ...media.folders import abbreviated
from ..events import Event


def write_report(path: Path, summary: object) -> None:
    """Write a page that holds its own pictures, and links to the clips by relative paths."""
    page = render("report.html", summary=summary, link=partial(_link, folder=path.parent))
    write_whole(path, page.encode(errors="replace"))


def render(template: str, **values: Any) -> str:
    """Fill in a template, with all text escaped."""
    import jinja2

    loader = jinja2.PackageLoader(__package__)
    environment = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True)
    environment.filters.update(abbreviated=abbreviated, event_time=event_time, jpeg=_data_address)
    return environment.get_template(template).render(values)


def event_time(event: Event) -> str:
    """The time by which a person finds an event: its date, or its place in a video or sequence."""
    if event.clock:
        return f"{event.clock:%Y-%m-%d %H:%M:%S}"
    is_image = (event.file or "").lower().endswith(IMAGE_SUFFIXES)
    return format_seconds(event.start if is_image else event.file_time)


def format_seconds(seconds: float) -> str:
    """`0:01:30.5`."""
    minutes, tenths = divmod(round(seconds * 10), 600)
    return f"{minutes // 60}:{minutes % 60:02}:{tenths / 10:04.1f}"


def _data_address(jpeg: bytes) -> str:
    return f"data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}"


def _link(event: Event, folder: Path) -> str | None:
    """The address of the event's clip, or else of its moment in the source file."""
    target = event.clip or Path(event.file or "")
    if not target.is_file():
        return None
    target, folder = target.resolve(), folder.resolve()
    if target.anchor == folder.anchor:
        address = quote(os.fsencode(Path(os.path.relpath(target, folder)).as_posix()))
    else:  # On Windows, no relative path leads to another drive.
        address = target.as_uri()
    is_whole = event.clip or target.suffix.lower() in IMAGE_SUFFIXES
    return address if is_whole else f"{address}#t={event.file_time:.2f}"

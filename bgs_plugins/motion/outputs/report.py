"""A run's events as HTML: one page to skim, or a table in a notebook."""

import base64
import os
from pathlib import Path
from typing import Any
from urllib.parse import quote

from ...contract.atomic import write_whole
from ...media.files import IMAGE_SUFFIXES
from ...media.folders import abbreviated
from ..events import Event
from ..summary import NOTEBOOK_EVENTS, Summary, event_time


def write_report(path: Path, summary: Summary) -> None:
    """Write a page that holds its own pictures, and links to the clips by relative paths."""
    cards = [_described(event) | {"link": _link(event, path.parent)} for event in summary.events]
    page = _render("report.html", summary=summary, events=cards)
    path.parent.mkdir(parents=True, exist_ok=True)
    write_whole(path, page.encode(errors="replace"))


def notebook_table(summary: Summary) -> str:
    """The first events as a table with pictures."""
    rows = list(map(_described, summary.events[:NOTEBOOK_EVENTS]))
    return _render("notebook.html", summary=summary, events=rows)


def _render(template: str, **values: Any) -> str:
    import jinja2

    loader = jinja2.PackageLoader(__package__)
    environment = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True)
    return environment.get_template(template).render(values)


def _described(event: Event) -> dict[str, Any]:
    return {
        "number": event.number,
        "picture": event.picture and base64.b64encode(event.picture).decode(),
        "file": abbreviated(event.files),
        "time": event_time(event),
        "length": f"{event.end - event.start:.1f} s",
        "is_blocked": event.kind == "blocked",
    }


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

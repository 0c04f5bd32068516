"""Lists of events or boxes in JSON or CSV, which are whole and valid after every record."""

import csv
import io
import json
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..detection import Detection
from ..events import Event

FORMAT_VERSION = 1
"""Fields are only ever added, after the others, so that every file stays a version 1 file."""
PART = ".part"
"""After `.json` or `.csv`, the suffix of a file of bare records that another file will take in."""
EVENT_FIELDS = (
    *("number", "start", "end", "start_frame", "end_frame", "motion_start", "motion_end"),
    *("peak_time", "peak_frame", "peak_area", "box", "clock", "clip", "thumbnail", "kind"),
    *("file", "file_time", "files", "clip_start", "name"),
)
BOX_FIELDS = ("frame", "time", "box", "area", "centroid", "file", "file_time", "still_for")

Record = Mapping[str, Any]

_KNOWN_AT_THE_END = ("end", "end_frame", "motion_end", "clip", "clip_start", "thumbnail")
_COLUMNS = {"box": ("x", "y", "width", "height"), "centroid": ("centroid_x", "centroid_y")}
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_BYTES_AT_ONCE = 1 << 20


class RecordFile:
    """A file that grows by records. In CSV, a box or a centroid takes a column for each number."""

    def __init__(self, path: Path, title: str, fields: Sequence[str], about: Record) -> None:
        self._path, self._length, self._separator = path, 0, "\n"
        self._is_json = path.name.lower().removesuffix(PART).endswith(".json")
        # An event in a folder of frames has more files than a spreadsheet's cell can hold.
        self._fields = [("last_file" if f == "files" and not self._is_json else f) for f in fields]
        if path.suffix == PART:
            head, self._comma, self._ending = "", "", b"\n"
        elif self._is_json:
            head = json.dumps({"version": FORMAT_VERSION, **about, title: []}).removesuffix("]}")
            self._comma, self._ending = ",", b"\n]}\n"
        else:
            head = self._line({name: _COLUMNS.get(name, name) for name in self._fields})
            self._comma, self._ending = "", b"\n"
        self._file = path.open("wb", buffering=0)
        try:
            self._append(head)
        except OSError:
            self.close()
            path.unlink()
            raise

    def add(self, records: Iterable[Record]) -> None:
        """Write records, all or none."""
        self._add_lines(list(map(self._line, records)))

    def add_part(self, part: Path) -> None:
        """Append the lines of a `PART` file, and delete it."""
        with part.open(encoding="utf-8", newline="\n") as file:
            file.readline()  # Its empty head.
            while lines := file.readlines(_BYTES_AT_ONCE):
                self._add_lines([line[:-1] for line in lines])
        part.unlink()

    def close(self) -> None:
        self._file.close()

    def _line(self, record: Record) -> str:
        if self._is_json:
            return json.dumps({name: record[name] for name in self._fields})
        cells = (c for f in self._fields for c in (record[f] if f in _COLUMNS else [record[f]]))
        # A spreadsheet would run a file's name as a formula. With ./ it is text, and the same path.
        csv.writer(text := io.StringIO()).writerow(
            f"./{c}" if isinstance(c, str) and c.startswith(_FORMULA_STARTS) else c for c in cells
        )
        return text.getvalue().removesuffix("\r\n")

    def _add_lines(self, lines: list[str]) -> None:
        if lines:
            self._append(self._separator + f"{self._comma}\n".join(lines))
            self._separator = f"{self._comma}\n"

    def _append(self, text: str) -> None:
        data = text.encode(errors="backslashreplace")  # A file's name need not be UTF-8.
        try:
            self._write_at_end(data + self._ending)
        except OSError as error:
            with suppress(OSError):  # Going back to the last whole record takes no new space.
                self._file.truncate(self._length + len(self._ending))
                self._write_at_end(self._ending)
            raise OSError(error.errno, error.strerror, str(self._path)) from error
        self._length += len(data)

    def _write_at_end(self, data: bytes) -> None:
        self._file.seek(self._length)
        while data:
            data = data[self._file.write(data) :]


def event_record(event: Event) -> Record:
    """The event's fields as the files hold them."""
    return vars(event) | {
        "clock": event.clock and event.clock.isoformat(timespec="seconds"),
        "clip": event.clip and event.clip.name,
        "thumbnail": event.thumbnail and event.thumbnail.name,
        "last_file": event.files[-1] if event.files else None,
    }


def event_line(moment: str, event: Event) -> str:
    """A line of JSON for an event's `"start"` or `"end"`."""
    record = event_record(event)
    fields = (name for name in EVENT_FIELDS if moment == "end" or name not in _KNOWN_AT_THE_END)
    return json.dumps({"type": moment} | {name: record[name] for name in fields})


def box_records(detection: Detection) -> Iterable[Record]:
    """A record for each blob of a frame."""
    frame = detection.frame
    for blob in detection.blobs:
        centroid = [round(value, 2) for value in blob.centroid]
        values = frame.number, frame.time, blob.box, blob.area, centroid
        later = frame.file, frame.file_time, blob.still_for
        yield dict(zip(BOX_FIELDS, (*values, *later), strict=True))

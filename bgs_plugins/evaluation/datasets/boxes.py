"""Reading MOTChallenge's `gt.txt`, whose rows are frame, id, left, top, width, height and flag."""

import csv
import re
from collections import defaultdict
from pathlib import Path

import numpy as np

from ...kernels.arrays import Array
from .files import DatasetError

_MAX_VALUE = 1e9
_THOUSANDS = re.compile(r";\"?[1-9]\.\d{3}\b")  # Among semicolons, 1.006 may be 1006.


def read_boxes(file: Path) -> dict[int, Array]:
    """By frame, (N, 5) left, top, right and bottom as slice bounds, and 0 for an ignored box."""
    text = file.read_text("utf-8-sig", errors="replace")
    # Where commas do not separate the values, a spreadsheet may use them as decimal points.
    separator = next((one for one in ";\t," if one in text), " ")
    rows = defaultdict(list)
    for number, line in enumerate(text.splitlines(), 1):
        try:
            (row,) = csv.reader([line.strip()], delimiter=separator, skipinitialspace=True)
            if _THOUSANDS.search(line):
                raise ValueError
            if any(row):
                frame, box = _parsed(
                    row if separator == "," else [v.replace(",", ".") for v in row]
                )
                rows[frame].append(box)
        except (ValueError, csv.Error):
            raise DatasetError(
                f"{file}, line {number}: {line[:60]!r} is not MOTChallenge's frame, id, left, top, "
                "width, height in pixels, as UTF-8 text with no header and no thousands separators"
            ) from None
    if not rows:
        raise DatasetError(f"{file} holds no boxes")
    return {frame: np.array(rows[frame], np.int64) for frame in sorted(rows)}


def _parsed(row: list[str]) -> tuple[int, tuple[int, ...]]:
    frame, left, top, width, height = numbers = [float(value) for value in row[:1] + row[2:6]]
    # A box of less than a pixel is in fractions of the frame, as YOLO's are.
    if frame % 1 or min(width, height) < 1 or not sum(map(abs, numbers)) < _MAX_VALUE:
        raise ValueError
    is_counted = len(row) < 7 or float(row[6] or 1) != 0
    corners = left, top, left + width, top + height
    return int(frame), (*(int((value - 0.5) // 1) for value in corners), is_counted)

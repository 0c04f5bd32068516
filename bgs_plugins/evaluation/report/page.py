"""`report.html`: one file that holds its tables, charts, pictures, style and scripts."""

from base64 import b64encode
from datetime import datetime
from typing import Any

import cv2
import jinja2
import numpy as np

from ...kernels.arrays import Array
from ..results import Cell, Comparison, grouped, measured
from ..scoring.accumulator import SEGMENTS, as_png, thumbnail
from .tables import HEADLINES, Tables, levels

_PICTURE_BUDGET = 24_000_000  # Bytes. A large comparison shows fewer frames of each sequence.
_TYPICAL_FRAME = 30_000  # Bytes of one example frame with its ground truth.
_JPEG_QUALITY = 70

_MISS, _NOT_SCORED, _FALSE_ALARM, _HIT = (40, 160, 255), (92, 92, 92), (255, 94, 43), (255,) * 3
COLOURS = {"Hit": _HIT, "False alarm": _FALSE_ALARM, "Miss": _MISS, "Not scored": _NOT_SCORED}
"""RGB. Orange and blue stay distinct with colour blindness."""
PALETTE = (0, 0, 0), _MISS, _NOT_SCORED, _FALSE_ALARM, _HIT, _NOT_SCORED
"""The colour of each value of `metrics.outcomes`."""


def as_html(comparison: Comparison) -> str:
    """The whole report."""
    cells, with_frames = comparison.cells, comparison.setup.with_frames
    overall, all_levels = Tables(comparison, cells), levels(comparison)
    sequences = grouped(cells, lambda cell: cell.sequence.name).values()
    failed = [cell for cell in cells if cell.finished is None]
    masks = sum(len(segment["outcomes"]) for cell in cells for segment in cell.segments)
    frames = len(sequences) * len(all_levels) * SEGMENTS * _TYPICAL_FRAME
    shown = max(1, min(SEGMENTS, SEGMENTS * _PICTURE_BUDGET // (masks + frames)))
    data = {
        "methods": overall.labels,
        "sequences": [
            {
                "name": own[0].sequence.name,
                "hasBoxes": bool(own[0].sequence.boxes),
                "frames": example_frames(own, _spread(own, shown), with_frames),
            }
            for own in sequences
        ],
        "colours": COLOURS,
        "palette": PALETTE,
        "withFrames": with_frames,
        "levels": [_level(level.cells, overall.methods, shown) for level in all_levels],
    }
    return render(
        "report.html",
        setup=comparison.setup,
        made=datetime.now().astimezone(),
        data=data,
        levels=all_levels,
        overall=overall,
        sequences=[own[0].sequence for own in sequences],
        failures=list(grouped(failed, lambda cell: (cell.method, cell.error)).values()),
        identities={cell.method: cell.identity for cell in cells},
        versions=dict(pair for cell in cells for pair in cell.identity.versions.items()),
        machines=sorted({cell.finished["machine"] for cell in cells if cell.finished}),
        seeds=sorted({cell.noise.seed for cell in cells if cell.noise.level}),
    )


def render(template: str, **values: Any) -> str:
    """Fill in one of the templates, escaping all text."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(str(__package__)),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return environment.get_template(template).render(values)


def example_frames(cells: list[Cell], segments: list[int], with_frames: bool) -> list[Any]:
    """The ground truth, and the input at each noise level, in these segments of one sequence."""
    sequence, noises = cells[0].sequence, dict.fromkeys(cell.noise for cell in cells)
    # Every method has the same examples, because the ground truth alone chooses them.
    numbers = [max((cell.segments for cell in cells), key=len)[one]["frame"] for one in segments]
    inputs = {
        number: [_as_jpeg(noise.apply(frame, number)) for noise in noises]
        for number, frame in (sequence.frames(numbers) if with_frames else ())
    }
    return [
        {
            "number": number,
            "segment": segment,
            "groundTruth": as_png(thumbnail(sequence.ground_truth(number))),
            "inputs": inputs.get(number),
        }
        for segment, number in zip(segments, numbers, strict=True)
    ]


def _as_jpeg(frame: Array) -> str:
    small = thumbnail(frame)
    if small.dtype != np.uint8:
        small = cv2.normalize(small, small.copy(), 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)
    _, file = cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY])
    return b64encode(file.data).decode()


def _spread(cells: list[Cell], shown: int) -> list[int]:
    """The segments in the middles of at most `shown` equal parts of these cells' sequence."""
    length = max(len(cell.segments) for cell in cells)
    parts = min(length, shown)
    return [(2 * part + 1) * length // (2 * parts) for part in range(parts)]


def _level(cells: list[Cell], methods: list[str], shown: int) -> dict[str, Any]:
    """What the charts and the viewer need at one noise level, method by method."""
    own, noise = grouped(cells, lambda cell: cell.method), cells[0].noise
    return {
        "label": noise.label,
        "sigma": noise.level if noise.kind == "gaussian" else None,
        "name": str(noise),
        "methods": [
            _figures(own[method]) | {"cells": [_cell(cell, shown) for cell in own[method]]}
            for method in methods
        ],
    }


def _cell(cell: Cell, shown: int) -> dict[str, Any]:
    return _figures([cell]) | {
        "error": cell.error,
        "timeline": [segment["counts"] for segment in cell.segments],
        "examples": [cell.segments[index] for index in _spread([cell], shown)],
    }


def _figures(cells: list[Cell]) -> dict[str, Any]:
    """The means that the charts show, and (recall, precision) at each threshold."""
    figures: dict[str, Any] = {"failed": sum(cell.finished is None for cell in cells)}
    for key in (*HEADLINES, "recall", "precision", "ms_per_frame"):
        values = [cell.record[key] for cell in measured(cells, key)]
        figures[key] = round(np.mean(values), 5) if values and np.inf not in values else None
    curves = [cell.curve for cell in measured(cells, "f_measure")]
    # A threshold that flags nothing in some sequence has no precision.
    usable = [
        np.mean([(counts.recall, counts.precision) for counts in group], axis=0).round(3)
        for group in zip(*curves, strict=False)
        if all(counts.tp + counts.fp for counts in group)
    ]
    return figures | {"curve": list(dict.fromkeys(map(tuple, usable)))}

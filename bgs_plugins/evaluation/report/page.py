"""`report.html`: one file that holds its tables, charts, pictures, style and scripts."""

from datetime import datetime
from typing import Any

import cv2
import jinja2
import numpy as np

from ...kernels.arrays import Array
from ..results import Cell, Comparison, Record
from ..scoring.accumulator import SEGMENTS, as_base64, thumbnail
from ..scoring.metrics import Counts
from ..scoring.summary import grouped, measured
from .tables import NoiseLevel, Table, against_noise, best_first, levels

_PICTURE_BUDGET = 24_000_000  # Bytes. A large comparison shows fewer frames of each sequence.
_TYPICAL_FRAME = 30_000  # Bytes of one example frame with its ground truth.
_JPEG_QUALITY = 70

COLOURS = {
    "Hit": (255, 255, 255),
    "False alarm": (255, 94, 43),
    "Miss": (40, 160, 255),
    "Not scored": (92, 92, 92),
}
"""RGB. Orange and blue stay distinct with colour blindness."""


def as_html(comparison: Comparison) -> str:
    """The whole report."""
    cells, all_levels = comparison.cells, levels(comparison)
    methods = best_first(comparison)
    identities = {cell.method: cell.identity for cell in cells}
    versions: dict[str, str] = {}
    for identity in identities.values():
        versions |= identity.versions
    sequences = grouped(cells, lambda cell: cell.sequence.name)
    failed = [cell for cell in cells if cell.finished is None]
    shown = _frames_within_budget(cells)
    data = {
        "methods": list(map(comparison.label, methods)),
        "sequences": [
            _pictures(own, shown, comparison.setup.with_frames) for own in sequences.values()
        ],
        "colours": COLOURS,
        "withFrames": comparison.setup.with_frames,
        "levels": [_level(level, methods, shown) for level in all_levels],
    }
    return render(
        "report.html",
        setup=comparison.setup,
        made=datetime.now().astimezone(),
        data=data,
        levels=all_levels,
        tabs=_tabs,
        against_noise=against_noise(comparison, all_levels),
        sequences=[own[0].sequence for own in sequences.values()],
        failures=list(grouped(failed, lambda cell: (cell.method, cell.error)).values()),
        identities=identities,
        versions=versions,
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


def encoded_frame(frame: Array) -> str:
    """A frame's thumbnail, as a JPEG in Base64."""
    small = thumbnail(frame)
    if small.dtype != np.uint8:
        small = cv2.normalize(small, small.copy(), 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)
    return as_base64(small, ".jpg", [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY])


def encoded_mask(mask: Array) -> str:
    """A mask's thumbnail, as a PNG in Base64."""
    return as_base64(thumbnail(mask), ".png", [cv2.IMWRITE_PNG_COMPRESSION, 6])


def _tabs(level: NoiseLevel) -> list[tuple[str, list[Table]]]:
    return [
        ("Overview", [level.ranking()]),
        ("By sequence", level.by_sequence(for_print=False)),
        ("CDnet measures", level.cdnet()),
        ("Per-frame F", level.per_frame(for_print=False)),
    ]


def _frames_within_budget(cells: list[Cell]) -> int:
    finished = [cell.finished["scores"] for cell in cells if cell.finished]
    segments = (segment for scores in finished for segment in scores["segments"])
    masks = sum(len(segment["mask"] + segment.get("labels", "")) for segment in segments)
    frames = len({(cell.sequence.name, cell.noise) for cell in cells}) * SEGMENTS * _TYPICAL_FRAME
    return max(1, min(SEGMENTS, SEGMENTS * _PICTURE_BUDGET // (masks + frames)))


def _spread(length: int, shown: int) -> list[int]:
    """The middles of at most `shown` equal parts of `range(length)`."""
    parts = min(length, shown)
    return [(2 * part + 1) * length // (2 * parts) for part in range(parts)]


def _pictures(cells: list[Cell], shown: int, with_frames: bool) -> dict[str, Any]:
    """One sequence's example frames: the ground truth, and the input at each noise level."""
    sequence = cells[0].sequence
    # Every method has the same examples, because the ground truth alone chooses them.
    segments = next((cell.finished["scores"]["segments"] for cell in cells if cell.finished), [])
    chosen = _spread(len(segments), shown)
    noises = list(dict.fromkeys(cell.noise for cell in cells))
    numbers = [segments[index]["frame"] for index in chosen]
    inputs = {
        number: [encoded_frame(noise.apply(frame, number)) for noise in noises]
        for number, frame in (sequence.frames(numbers) if with_frames else ())
    }
    frames = [
        {
            "number": number,
            "segment": segment,
            "groundTruth": encoded_mask(sequence.ground_truth(number)),
            "inputs": inputs.get(number),
        }
        for segment, number in zip(chosen, numbers, strict=True)
    ]
    return {"name": sequence.name, "hasBoxes": bool(sequence.boxes), "frames": frames}


def _level(level: NoiseLevel, methods: list[str], shown: int) -> dict[str, Any]:
    """What the charts and the viewer need at one noise level, method by method."""
    own = grouped(level.cells, lambda cell: cell.method)
    summary = {row["method"]: row for row in level.summary}
    noise = level.cells[0].noise
    return {
        "label": level.label,
        "sigma": noise.level if noise.kind == "gaussian" else None,
        "name": str(noise),
        "methods": [
            {
                **_figures(summary[method], "mean_f", summary[method]["failed"], own[method]),
                "cells": [_cell(cell, shown) for cell in own[method]],
            }
            for method in methods
        ],
    }


def _cell(cell: Cell, shown: int) -> dict[str, Any]:
    segments = cell.finished["scores"]["segments"] if cell.finished else []
    totals = (Counts(*segment["counts"]) for segment in segments)
    examples = [segments[index] for index in _spread(len(segments), shown)]
    measure = "recall" if cell.sequence.boxes else "f_measure"
    return {
        **_figures(cell.record, "f_measure", int(cell.finished is None), [cell]),
        "error": cell.error,
        "timeline": [round(getattr(c, measure), 3) if c.tp + c.fn else None for c in totals],
        "examples": [
            {"counts": one["frame_counts"], "mask": one["mask"], "labels": one.get("labels")}
            for one in examples
        ],
    }


def _figures(record: Record, f_key: str, failed: int, cells: list[Cell]) -> dict[str, Any]:
    """What the charts show of one cell, or of the summary of several."""
    with_f, false_blobs = measured(cells, "f_measure"), record["false_blobs_per_frame"]
    return {
        "f": record[f_key],
        "objectRecall": record["object_recall"],
        "falseBlobs": None if false_blobs == np.inf else false_blobs,
        "ms": record["ms_per_frame"],
        "failed": failed,
        **(_operating_points(with_f) if with_f else {}),
    }


def _operating_points(cells: list[Cell]) -> dict[str, Any]:
    """The mean (recall, precision) of the masks, and at each threshold on the probability."""
    point = np.mean([(cell.record["recall"], cell.record["precision"]) for cell in cells], axis=0)
    if not all(cell.curve for cell in cells):
        return {"point": point.round(4).tolist(), "curve": []}
    # A threshold that flags nothing in some sequence has no precision.
    at_thresholds = zip(*(cell.curve for cell in cells), strict=True)
    usable = [
        [(counts.recall, counts.precision) for counts in group]
        for group in at_thresholds
        if all(counts.tp + counts.fp for counts in group)
    ]
    curve = np.mean(usable, axis=1).round(3).tolist() if usable else []
    return {"point": point.round(4).tolist(), "curve": list(dict.fromkeys(map(tuple, curve)))}

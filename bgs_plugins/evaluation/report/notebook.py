"""A comparison as a notebook shows it. It has no scripts, which notebooks remove."""

from base64 import b64decode
from typing import Any

import cv2
import numpy as np

from ...kernels.arrays import Array, Mask
from ..datasets.images import DatasetError
from ..results import Cell, Comparison
from ..scoring.accumulator import thumbnail
from ..scoring.metrics import MOVING, SHADOW
from ..scoring.summary import grouped
from .page import COLOURS, encoded_frame, encoded_mask, render
from .tables import levels, printed_tables

_MAX_PICTURES = 60  # They are saved in the notebook. A larger comparison shows its first sequences.


def as_notebook_html(comparison: Comparison) -> str:
    """The ranking, and every method's errors on one frame of each sequence."""
    first_level = levels(comparison)[0]
    sequences = list(grouped(first_level.cells, lambda cell: cell.sequence.name).values())
    shown = sequences[: max(1, _MAX_PICTURES // (len(first_level.methods) + 2))]
    try:
        examples = [
            _example(comparison, cells) for cells in shown if any(c.finished for c in cells)
        ]
    except DatasetError:  # The dataset has moved since, which leaves the tables valid.
        examples = []
    return render(
        "notebook.html",
        tables=printed_tables(comparison, in_full=False),
        examples=examples,
        noise=first_level.label,
        left_out=len(sequences) - len(shown),
        colours=COLOURS,
    )


def _example(comparison: Comparison, cells: list[Cell]) -> dict[str, Any]:
    """An example frame with much true foreground, as (caption, type, Base64) pictures."""
    sequence, noise = cells[0].sequence, cells[0].noise
    segments = {c.method: c.finished["scores"]["segments"] for c in cells if c.finished}
    # Every method has the same example frames, because the ground truth alone chooses them.
    any_method = next(iter(segments.values()))
    areas = [tp + fn for tp, _, fn, _ in (segment["frame_counts"] for segment in any_method)]
    busiest = max(range(len(areas) // 4, len(areas)), key=areas.__getitem__)  # After the warm-up.
    number = any_method[busiest]["frame"]
    labels = thumbnail(sequence.ground_truth(number))
    pictures = [("Ground truth", "png", encoded_mask(labels))]
    if comparison.setup.with_frames:
        _, frame = next(sequence.frames([number]))
        pictures.insert(0, ("Input", "jpeg", encoded_frame(noise.apply(frame, number))))
    for method, own in segments.items():
        example = own[busiest]
        own_labels = _decoded(example["labels"]) if "labels" in example else labels
        errors = _errors(_decoded(example["mask"]), own_labels)
        pictures.append((comparison.label(method), "png", encoded_mask(errors)))
    return {"sequence": sequence.name, "number": number, "pictures": pictures}


def _decoded(png: str) -> Mask:
    return np.asarray(cv2.imdecode(np.frombuffer(b64decode(png), np.uint8), cv2.IMREAD_GRAYSCALE))


def _errors(mask: Mask, labels: Mask) -> Array:
    """A BGR picture of the hits, false alarms and misses."""
    flagged, moving = mask > 0, labels == MOVING
    rgb = np.zeros((*mask.shape, 3), np.uint8)
    rgb[flagged] = COLOURS["False alarm"]
    rgb[labels > SHADOW] = COLOURS["Not scored"]
    rgb[moving & flagged] = COLOURS["Hit"]
    rgb[moving & ~flagged] = COLOURS["Miss"]
    return rgb[..., ::-1]

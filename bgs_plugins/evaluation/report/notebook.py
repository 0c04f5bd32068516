"""A comparison as a notebook shows it. It has no scripts, which notebooks remove."""

from base64 import b64decode
from contextlib import suppress
from typing import Any

import cv2
import numpy as np

from ..datasets.files import DatasetError
from ..results import Cell, Comparison, grouped
from ..scoring.accumulator import as_png
from .page import COLOURS, PALETTE, example_frames, render
from .tables import printed_tables

_MAX_PICTURES = 60  # They are saved in the notebook. A larger comparison shows its first sequences.


class NotebookComparison(Comparison):
    """A comparison that displays as its ranking, and every method's errors on each sequence."""

    def _repr_html_(self) -> str:
        noise = self.cells[0].noise
        finished = [cell for cell in self.cells if cell.finished and cell.noise == noise]
        sequences = list(grouped(finished, lambda cell: cell.sequence.name).values())
        shown = sequences[: max(1, _MAX_PICTURES // (len({c.method for c in self.cells}) + 2))]
        examples = []
        with suppress(DatasetError):  # If the dataset has moved since, the tables are still valid.
            examples = list(map(self._example, shown))
        return render(
            "notebook.html",
            tables=printed_tables(self, in_full=False),
            examples=examples,
            noise=noise.label,
            left_out=len(sequences) - len(shown),
            colours=COLOURS,
        )

    def _example(self, cells: list[Cell]) -> dict[str, Any]:
        """A frame with much true foreground, after the warm-up, with each method's errors."""
        areas = [tp + fn for tp, _, fn, _ in (one["frame_counts"] for one in cells[0].segments)]
        busiest = max(range(len(areas) // 4, len(areas)), key=areas.__getitem__)
        (frame,) = example_frames(cells, [busiest], self.setup.with_frames)
        errors = {}
        for cell in cells:
            png = np.frombuffer(b64decode(cell.segments[busiest]["outcomes"]), np.uint8)
            outcomes = np.asarray(cv2.imdecode(png, cv2.IMREAD_GRAYSCALE), np.uint8)
            errors[self.label(cell.method)] = as_png(np.array(PALETTE, np.uint8)[outcomes, ::-1])
        return {**frame, "sequence": cells[0].sequence.name, "errors": errors}

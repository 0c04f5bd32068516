"""One labelled sequence: its frames and its ground truth, by number."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np

from ...kernels.arrays import Array, Mask
from ..scoring.metrics import MOVING, OUTSIDE, UNKNOWN
from .files import DatasetError, of_size, read_frame, video_frames
from .masks import MaskReader, read_region

_MAX_BOXES_OUTSIDE = 0.1  # Trackers' datasets follow a few objects past the edge of the frame.


@dataclass(frozen=True)
class Sequence:
    """Where a sequence's files are. Nothing is read until it is asked for."""

    name: str
    category: str
    folder_name: str
    """Its folder in CDnet's layout. `name` differs only where two sequences share this one."""
    frame_files: dict[int, Path]
    """In order. For a video, every number stands for that one file."""
    ground_truth_files: dict[int, Path]
    """In order, and only for the frames that are scored. For boxes, all are the one file."""
    region_file: Path | None = None
    is_video: bool = False
    boxes: dict[int, Array] | None = field(default=None, compare=False, repr=False)
    """What `read_boxes` gives, if the ground truth is boxes and not masks."""

    @property
    def needed(self) -> list[int]:
        """The frames up to the last scored one. In one pass, later frames cannot change a score."""
        last = max(self.ground_truth_files)
        return [number for number in self.frame_files if number <= last]

    def frames(self, numbers: Iterable[int]) -> Iterator[tuple[int, Array]]:
        """The number and the (H, W, 3) image of each of these frames, in rising order."""
        if self.is_video:
            first, path = next(iter(self.frame_files.items()))
            yield from video_frames(path, first, numbers)
        else:
            yield from ((n, read_frame(self.frame_files[n], self.shape)) for n in numbers)

    def ground_truth(self, number: int) -> Mask:
        """The (H, W) labels of a frame, with `OUTSIDE` wherever the region excludes it.

        A box gives no outline, so its pixels are `UNKNOWN`, or `OUTSIDE` if it is ignored.
        """
        if self.boxes:
            labels = np.zeros(self.shape, np.uint8)
            for left, top, right, bottom, is_counted in self.boxes_in(number).clip(0):
                labels[top:bottom, left:right] = UNKNOWN if is_counted else OUTSIDE
        else:
            labels = self._reader.ground_truth(self.ground_truth_files[number])
        if self.outside is not None:
            labels[self.outside] = OUTSIDE
        return labels

    def boxes_in(self, number: int) -> Array:
        """A frame's (N, 5) boxes. Those that lie wholly outside the region are ignored."""
        boxes = (self.boxes or {}).get(number, np.zeros((0, 5), np.int64)).copy()
        if self.outside is not None:
            for box, (left, top, right, bottom, _) in zip(boxes, boxes.clip(0), strict=True):
                box[4] &= not self.outside[top:bottom, left:right].all()
        return boxes

    def check(self) -> None:
        """Raise an error if the labels are evidently not those of these frames."""
        self.ground_truth(first := min(self.ground_truth_files))
        corners = np.concatenate([*self.boxes.values()])[:, :2] if self.boxes else np.zeros((1, 2))
        if (corners >= self.shape[::-1]).any(axis=1).mean() > _MAX_BOXES_OUTSIDE:
            size = f"{self.shape[1]}x{self.shape[0]}"
            raise DatasetError(f"{self.ground_truth_files[first]} is for frames larger than {size}")

    @cached_property
    def shape(self) -> tuple[int, ...]:
        """The frames' (H, W)."""
        number, path = next(iter(self.frame_files.items()))
        return (next(self.frames([number]))[1] if self.is_video else read_frame(path)).shape[:2]

    @cached_property
    def has_foreground(self) -> bool:
        """Whether any scored frame has a moving pixel, or a box that is not ignored."""
        if self.boxes:
            return any(self.boxes_in(number)[:, 4].any() for number in self.ground_truth_files)
        return any(MOVING in self.ground_truth(number) for number in self.ground_truth_files)

    @cached_property
    def _reader(self) -> MaskReader:
        return MaskReader(list(self.ground_truth_files.values()), self.shape)

    @cached_property
    def outside(self) -> Array | None:
        """(H, W) Booleans, or None if the region excludes nothing: then it may have any size."""
        if not self.region_file or not (outside := ~read_region(self.region_file)).any():
            return None
        return of_size(outside, self.region_file, self.shape)

"""Timing methods frame by frame, in turn with OpenCV's MOG2.

Whatever else the machine is doing then slows them all alike, so the ratios can be trusted.
"""

import zlib
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import islice
from time import perf_counter

import cv2
import numpy as np

from ...contract.errors import InputError
from ...kernels.arrays import Array, Image
from ...spec import Spec
from ..scoring.cost import CostMeter, median_of_means
from .timing_footage import LAYOUTS, Size

OUTPUTS = {
    "mask": "",
    "background": "getBackgroundImage",
    "probability": "getForegroundProbability",
}
"""What can be asked for on every frame, and the call that it takes besides `apply`."""

_WARM_UP = 50  # Frames in which kernels compile and models fill; at most a quarter of all.
_BATCH = 8  # Frames are made in batches, so that no decoder is at work while a method is timed.


@dataclass(frozen=True)
class Condition:
    """How the methods are called."""

    size: Size
    layout: str = "bgr"
    output: str = "mask"
    threads: int = 1
    """For `cv2.setNumThreads`."""
    streams: int = 1
    """Subtractors that work at once, each in a thread of its own."""
    camera: str = "fixed"

    def __str__(self) -> str:
        parts = ["{}x{}".format(*self.size)]
        parts += [f"{self.camera} camera"] * (self.camera != "fixed")
        parts += [self.layout] * (self.layout != "bgr")
        parts += [f"with the {self.output}"] * (self.output != "mask")
        parts += ["1 thread" if self.threads == 1 else f"{self.threads} threads"]
        return ", ".join(parts + [f"{self.streams} streams"] * (self.streams > 1))


class TimedRun:
    """One method under one condition. Without a `spec`, it is OpenCV's own MOG2 object."""

    def __init__(self, spec: Spec | None, condition: Condition, cpu_time: bool) -> None:
        self.spec, self._condition, self.meter = spec, condition, CostMeter(cpu_time)
        create = spec.create if spec else cv2.createBackgroundSubtractorMOG2
        self.subtractors = [create() for _ in range(condition.streams)]
        self.checksums = [0] * condition.streams
        """Of each stream's masks."""
        self._seconds: list[float] = []

    def frame_for(self, image: Image) -> Array:
        """`image` in the layout, except that MOG2, which finds nothing in others, gets 8 bits."""
        frame = LAYOUTS[self._condition.layout](image)
        return frame if self.spec or frame.dtype == np.uint8 else image

    def take(self, frames: list[Array], pool: Executor | None = None) -> None:
        """Give `frames` to every stream. Several need a `pool`, and share the time that passes."""
        getter, start = OUTPUTS[self._condition.output], perf_counter()

        def play(subtractor: object) -> list[Array]:
            return [self.meter.apply(subtractor, frame, getter) for frame in frames]

        streams = list((pool.map if pool else map)(play, self.subtractors))
        shared = [(perf_counter() - start) / len(streams) / len(frames)] * len(frames)
        self._seconds += shared if pool else self.meter.seconds[-len(frames) :]
        for stream, masks in enumerate(streams):
            self.checksums[stream] = zlib.crc32(np.array(masks).data, self.checksums[stream])

    @property
    def ms(self) -> list[float]:
        """The time of each frame after the warm-up."""
        return [1000 * one for one in self._seconds[min(_WARM_UP, len(self._seconds) // 4) :]]

    @property
    def batch_ms(self) -> float:
        """The time of a frame in the median batch, which is fair to several streams."""
        return median_of_means(self.ms, _BATCH)


def time_in_turn(
    specs: Sequence[Spec],
    images: Iterable[Image],
    condition: Condition,
    cpu_time: bool,
    on_frames: Callable[[int], None],
) -> list[TimedRun]:
    """Give each image to MOG2 and to every method. MOG2's run comes first."""
    runs = [TimedRun(spec, condition, cpu_time) for spec in (None, *specs)]
    remaining, order, count = iter(images), deque(runs), 0
    with ExitStack() as stack:
        stack.callback(cv2.setNumThreads, cv2.getNumThreads())
        cv2.setNumThreads(condition.threads)
        streams = condition.streams
        pool = stack.enter_context(ThreadPoolExecutor(streams)) if streams > 1 else None
        while batch := list(islice(remaining, _BATCH)):
            # Streams do not wait for each other after every frame, so their turn is a whole batch.
            for turn in [batch] if pool else ([image] for image in batch):
                for run in order:
                    run.take(list(map(run.frame_for, turn)), pool)
                order.rotate(-1)  # The first method finds the frame outside the CPU cache.
            count += len(batch)
            on_frames(len(batch))
    if count < _BATCH:
        raise InputError(f"timing takes at least {_BATCH} frames, and there are {count}")
    return runs

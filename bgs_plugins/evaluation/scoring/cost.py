"""What a method costs: time and memory."""

import sys
import time
from array import array
from collections.abc import Callable, Sequence
from statistics import fmean, median_low
from typing import Any

from ...kernels.arrays import Array

_WARM_UP = 3  # Frames in which kernels are compiled or loaded.
_BLOCK = 50  # Frames in one mean: enough to hold the work that a method does now and then.


class CostMeter:
    """Measures `apply`. For memory, make it before the subtractor, in a process of their own."""

    def __init__(self, cpu_time: bool = True) -> None:
        self._cpu_time, self._bytes_before, self._bytes_elsewhere = cpu_time, _peak_bytes(), 0
        self.seconds = array("d")
        """For each frame."""

    def apply(self, subtractor: Any, frame: Array, getter: str = "") -> Any:
        """Return `subtractor.apply(frame)`, and count a call of its `getter` too, if it has one."""
        start = (now := clock(self._cpu_time))()
        mask = subtractor.apply(frame)
        # BGSLibrary works in a process of its own, and sending frames there does not count.
        if hasattr(usage := getattr(subtractor, "usage", None), "cpu_seconds") and usage:
            start = now() - (usage.cpu_seconds if self._cpu_time else usage.seconds)
            self._bytes_elsewhere = usage.peak_bytes
        getattr(subtractor, getter, lambda: None)()
        self.seconds.append(now() - start)
        return mask

    @property
    def ms_per_frame(self) -> float:
        """The time of a frame, which includes periodic costs but not start-up."""
        return 1000 * median_of_means(self.seconds[_WARM_UP:] or self.seconds, _BLOCK)

    @property
    def peak_memory_mb(self) -> float | None:
        """How far the process has grown, or None where the system does not tell."""
        if not self._bytes_before:
            return None
        return (self._bytes_elsewhere or _peak_bytes() - self._bytes_before) / 1e6


def clock(cpu_time: bool) -> Callable[[], float]:
    """Processor time, which other programs disturb less, or else the time that passes."""
    return time.process_time if cpu_time else time.perf_counter


def median_of_means(values: Sequence[float], block: int) -> float:
    """The median of the means of whole blocks of `values`, or their mean if they fill none."""
    starts = range(0, max(len(values) - block, 0) + 1, block)
    return median_low(fmean(values[start : start + block]) for start in starts)


def _peak_bytes() -> int:
    if sys.platform == "win32":
        return 0
    import resource

    unit = 1 if sys.platform == "darwin" else 1024
    return unit * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss

"""Spreading serial kernels over the threads that `cv2.setNumThreads` allows."""

import os
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache, partial
from itertools import pairwise
from typing import Any

import cv2

# Below this many pixels, handing work to another thread costs more than it saves.
_SMALLEST_SHARE = 60_000


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(os.cpu_count(), thread_name_prefix="bgs")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)  # A child inherits no threads.


def _offer(task: Callable[[], Any]) -> Future[Any]:
    try:
        return _pool().submit(task)
    except RuntimeError as error:
        # The pool closes when the main thread ends, while a caller's other threads may run on.
        if "shutdown" not in str(error):
            raise
        return Future()


def _useful_threads(shape: tuple[int, ...]) -> int:
    return max(1, min(cv2.getNumThreads(), shape[0] * shape[1] // _SMALLEST_SHARE))


def together(shape: tuple[int, ...], *tasks: Callable[[], Any]) -> list[Any]:
    """Run independent tasks on an image of `shape`, at once if that pays; return their results."""
    if len(tasks) <= 1 or _useful_threads(shape) == 1:
        return [task() for task in tasks]
    futures = [_offer(task) for task in tasks[1:]]
    first = tasks[0]()
    # Taking back what no worker has begun keeps nested calls from waiting on a full pool.
    rest = zip(tasks[1:], futures, strict=True)
    return [first, *(task() if future.cancel() else future.result() for task, future in rest)]


def in_bands(band_kernel: Callable[..., Any], shape: tuple[int, ...], *arguments: Any) -> list[Any]:
    """Call `band_kernel(top, bottom, *arguments)` on bands of rows that cover `shape` (H, W, ...).

    The kernel's result for a row must not depend on where the bands are cut.
    """
    count = min(_useful_threads(shape), shape[0])
    if count <= 1:
        return [band_kernel(0, shape[0], *arguments)]
    cuts = [shape[0] * band // count for band in range(count + 1)]
    return together(shape, *(partial(band_kernel, *rows, *arguments) for rows in pairwise(cuts)))

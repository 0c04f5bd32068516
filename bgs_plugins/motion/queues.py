"""Reading and writing on threads of their own, beside the subtractor.

The queues between them are short, so memory does not depend on which thread is the slowest.
"""

from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, TypeVar

Item = TypeVar("Item")

_DEPTH = 4


def prefetched(items: Iterator[Item]) -> Generator[Item, None, None]:
    """Yield `items`, which another thread makes a few in advance. None of them may be `None`."""
    worker = ThreadPoolExecutor(1, "bgs-reader")
    try:
        coming = deque(worker.submit(next, items, None) for _ in range(_DEPTH))
        while (item := coming.popleft().result()) is not None:
            coming.append(worker.submit(next, items, None))
            yield item
    finally:
        worker.shutdown(cancel_futures=True)


@contextmanager
def in_background() -> Iterator[Callable[[Callable[[Any], object], Any], None]]:
    """Give a function that queues the call `write(item)`. Leaving the block waits for all calls.

    After a call fails, no later one is made, and its error is raised here.
    """

    def submit(write: Callable[[Any], object], item: Any) -> None:
        previous = pending[-1]
        pending.append(worker.submit(lambda: previous.result() or write(item)))
        if len(pending) > _DEPTH:
            pending.popleft().result()

    with ThreadPoolExecutor(1, "bgs-writer") as worker:
        pending: deque[Future[object]] = deque([worker.submit(lambda: None)])
        yield submit
    pending[-1].result()

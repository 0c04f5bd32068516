"""Running tasks in parallel, each in a fresh process: on this machine, or on a Dask cluster."""

from collections.abc import Callable, Hashable, Iterator, Mapping
from concurrent.futures import FIRST_COMPLETED, CancelledError, Executor, ThreadPoolExecutor, wait
from contextlib import ExitStack
from functools import partial
from queue import Empty, SimpleQueue
from typing import Self, TypeVar

from ..contract.errors import InputError
from ..contract.inputs import MAX_PIXELS
from .isolation import CAN_FORK, Child, ErrorTypes, Failure

Key = TypeVar("Key", bound=Hashable)
Result = TypeVar("Result")
Progress = Callable[[int, int], None]
"""Called with the steps done and the steps in all."""

DEFAULT_TIMEOUT = 300.0  # Seconds for one frame, which may include compiling a method.
_CONNECT_SECONDS = 10
_PROGRESS_SECONDS = 0.25
_ENVIRONMENT = {
    **dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1"),
    "OPENCV_IO_MAX_IMAGE_PIXELS": str(MAX_PIXELS),  # Refused from the header, before decoding.
}


class WorkerPool(ExitStack):
    """Gives each task a process of its own. Leaving the `with` block ends them all.

    A task is a picklable callable that calls `isolation.step()` after each frame. It fails if
    `timeout` seconds pass without a step. `preload` names a module that every task would import.
    """

    def __init__(
        self,
        preload: str,
        jobs: int | None = None,
        scheduler: str | None = None,
        timeout: float = DEFAULT_TIMEOUT,
    ) -> None:
        super().__init__()
        if not timeout > 0:
            raise InputError(f"timeout must be more than 0 seconds, not {timeout}")
        self._preload, self._jobs = preload, worker_count(jobs)
        self._scheduler, self._timeout = scheduler, timeout
        self._idle: SimpleQueue[Child] = SimpleQueue()
        self._is_stopping = False

    def __enter__(self) -> Self:
        self._executor: Executor = ThreadPoolExecutor(self._jobs)  # Each waits for a process.
        self.callback(self._stop, self._executor)
        if self._scheduler:
            self._executor = self._connect(self._scheduler)
        return self

    def _stop(self, threads: Executor) -> None:
        self._is_stopping = True
        threads.shutdown(cancel_futures=True)
        while not self._idle.empty():
            self._idle.get().close()

    def call(
        self,
        task: Callable[[], Result],
        reraised: ErrorTypes = InputError,
        on_steps: Callable[[int], None] = lambda steps: None,
    ) -> Result:
        """Run one task on this machine, as `Child.call` does."""
        try:
            child = self._idle.get_nowait()
        except Empty:
            child = Child(_ENVIRONMENT, self._preload)
        try:
            return child.call(task, reraised, self._timeout, on_steps)
        finally:
            if CAN_FORK and child.close.alive:
                self._idle.put(child)
            else:
                child.close()

    def require(self, task: Callable[[], Result], problem: str) -> Result:
        """Run a task without which the work cannot go on. `problem` begins the error's message."""
        try:
            return self.call(task)
        except Failure as failure:
            raise InputError(f"{problem}: {failure.args[0]}") from None

    def run(
        self,
        tasks: Mapping[Key, Callable[[], Result]],
        lengths: Mapping[Key, int],
        progress: Progress,
        reraised: ErrorTypes = (),
    ) -> Iterator[tuple[Key, Result | Failure]]:
        """Yield each task's key and result as it ends. `lengths` has each task's number of steps.

        An error in `reraised` ends the run. Any other error, crash or hang is a `Failure`.
        """
        steps = dict.fromkeys(tasks, 0)

        def on_steps(key: Key, count: int) -> None:
            if self._is_stopping:
                raise CancelledError
            steps[key] = min(count, lengths[key])

        def call_for(key: Key) -> Callable[[], Result]:
            if self._scheduler:
                return partial(_call_on_worker, self._preload, self._timeout, tasks[key], reraised)
            return partial(self.call, tasks[key], reraised, partial(on_steps, key))

        pending = {self._executor.submit(call_for(key)): key for key in tasks}
        while pending:
            progress(sum(steps.values()), sum(lengths.values()))
            for future in wait(pending, _PROGRESS_SECONDS, FIRST_COMPLETED).done:
                key = pending.pop(future)
                steps[key] = lengths[key]
                error = future.exception()
                if self._scheduler and error and not isinstance(error, (Failure, reraised)):
                    error = Failure(f"lost on the cluster: {type(error).__name__}", str(error))
                yield key, error if isinstance(error, Failure) else future.result()

    def _connect(self, address: str) -> Executor:
        try:
            from distributed import Client
        except ImportError:
            raise InputError("a scheduler needs Dask: pip install 'bgs-plugins[cluster]'") from None
        try:
            client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(f"cannot reach the Dask scheduler at {address}: {error}") from None
        self.enter_context(client)  # Closing it cancels the tasks that have not begun.
        return client.get_executor(pure=False)  # type: ignore[no-any-return]


def worker_count(jobs: int | None) -> int:
    """How many tasks to run at once."""
    if jobs is not None and jobs < 1:
        raise InputError(f"jobs must be at least 1, not {jobs}")
    return jobs or usable_cores()


def usable_cores() -> int:
    """How many processors this process may use, within its affinity and its container's quota."""
    from loky import cpu_count  # Work in one process need not wait for it.

    return int(cpu_count())


def _call_on_worker(
    preload: str, timeout: float, task: Callable[[], Result], reraised: ErrorTypes
) -> Result:
    with WorkerPool(preload, timeout=timeout) as pool:
        return pool.call(task, reraised)

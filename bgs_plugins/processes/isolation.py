"""Calling functions in another process, so that a crash or hang ends only that call.

loky starts the process, because `multiprocessing` would run the caller's script again.
"""

import contextlib
import faulthandler
import importlib
import math
import multiprocessing
import os
import pickle
import shutil
import signal
import sys
import tempfile
import threading
import traceback
import weakref
from collections.abc import Callable, Iterator, Mapping
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, NoReturn, TypeVar

from ..contract.errors import InputError

Result = TypeVar("Result")
ErrorTypes = type[InputError] | tuple[type[InputError], ...]

CAN_FORK = sys.platform == "linux"  # Elsewhere it is not safe once system libraries are loaded.

_POLL_SECONDS = 0.2
_LOG_TAIL = 4000
_ANSWERED = 113  # The exit status of a fork that has sent its answer. Few programs use it.

_starting = threading.Lock()
_caller: Connection | None = None  # In a child: where its steps and answers go.


class Failure(Exception):
    """A call raised, crashed or hung. The arguments are one line, and the end of its output."""


def step() -> None:
    """Show that the isolated call is making progress."""
    if _caller:
        _caller.send(None)


class Child:
    """A process that runs one call at a time, until one fails or this object is closed or freed.

    Its output and temporary files go to a folder that ends with it. With `preload`, it imports that
    module and, if `CAN_FORK`, runs each call in a fork: a fresh process at little cost.
    """

    def __init__(self, environment: Mapping[str, str], preload: str | None = None) -> None:
        from loky.backend import get_context  # Listing the methods need not wait for it.

        # A Dask worker may have no children, lest they outlive it. Ours do not: see `lifeline`.
        multiprocessing.current_process().daemon = False
        self._folder, self._owner = Path(tempfile.mkdtemp(prefix="bgs-")), os.getpid()
        (self._folder / "log").touch()
        self._connection, caller = multiprocessing.Pipe()
        lifeline, self._lifeline = multiprocessing.Pipe(duplex=False)
        arguments = caller, lifeline, self._folder, preload
        loky = get_context("loky")
        self.process = loky.Process(target=_serve, args=arguments, env=environment, daemon=True)
        with caller, lifeline, _starting, _without_working_folder():
            self.process.start()
        self.close = weakref.finalize(self, _close, self.process, self._folder, self._owner)

    def call(
        self,
        function: Callable[[], Result],
        reraised: ErrorTypes = (),
        timeout: float = math.inf,
        on_steps: Callable[[int], None] = lambda steps: None,
    ) -> Result:
        """Return `function()`, unless `timeout` seconds pass without a `step()`.

        Any error but those in `reraised` becomes a `Failure`. `on_steps` gets the count of steps at
        least five times a second, and may raise to cancel.
        """
        if os.getpid() != self._owner:
            raise Failure("its process was started before this one forked", "")
        try:
            error, result = self._ask(pickle.dumps((function, reraised)), timeout, on_steps)
            if isinstance(error, str):
                output = (self._folder / "log").read_bytes()[-_LOG_TAIL:]
                raise Failure(error, output.decode(errors="replace"))
        except BaseException:
            self.close()
            raise
        if error:
            raise error
        return result  # type: ignore[no-any-return]

    def _ask(self, request: bytes, timeout: float, on_steps: Callable[[int], None]) -> Any:
        """The error, as an exception or as one line, and the result."""
        steps, idle = -1, -math.inf  # The first step says that the call has begun.
        # Polls are counted instead of time, so that a suspended machine is not a hang.
        with contextlib.suppress(EOFError, ConnectionError):
            self._connection.send_bytes(request)
            while idle < timeout:
                if not self._connection.poll(_POLL_SECONDS):
                    idle += _POLL_SECONDS
                elif answer := self._connection.recv():
                    return answer
                else:
                    steps, idle = steps + 1, 0
                on_steps(max(steps, 0))
            return f"hung: no progress in {timeout:g} s", None
        self.process.join()
        return _describe_exit(self.process.exitcode), None


@contextlib.contextmanager
def _without_working_folder() -> Iterator[None]:
    """A new Python would import a `random.py` from there. So would loky's resource trackers."""
    before, os.environ["PYTHONSAFEPATH"] = os.environ.get("PYTHONSAFEPATH", ""), "1"
    try:
        yield
    finally:
        os.environ["PYTHONSAFEPATH"] = before


def _close(process: Any, folder: Path, owner: int) -> None:
    if os.getpid() == owner:  # A forked copy of the caller must leave the child alone.
        _kill_group(process.pid)
        process.terminate()
        process.join()
        shutil.rmtree(folder, ignore_errors=True)


def _kill_group(leader: int) -> None:
    """End all that a child has started, if it leads a process group."""
    if sys.platform != "win32":
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(leader, signal.SIGKILL)


def _serve(caller: Connection, lifeline: Connection, folder: Path, preload: str | None) -> None:
    """The child: answer calls for as long as the caller lives."""
    global _caller
    _caller, tempfile.tempdir = caller, str(folder)
    # A plug-in may start processes and scripts, as any program may.
    multiprocessing.current_process().daemon = False
    os.environ.pop("PYTHONSAFEPATH")
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the caller's to handle.
    log = os.open(folder / "log", os.O_WRONLY | os.O_APPEND)
    for stream, file in enumerate((os.open(os.devnull, os.O_RDONLY), log, log)):
        os.dup2(file, stream)
    sys.stdout = sys.stderr  # Which holds no line back.
    faulthandler.enable()

    def end_with_caller() -> NoReturn:
        with contextlib.suppress(OSError):
            lifeline.poll(None)  # Nothing is sent, so this returns when the other end has gone.
        shutil.rmtree(folder, ignore_errors=True)
        _kill_group(os.getpid())
        os._exit(0)

    threading.Thread(target=end_with_caller, daemon=True).start()
    if preload and sys.platform != "win32":
        os.setpgid(0, 0)
        importlib.import_module(preload)
    with contextlib.suppress(EOFError, ConnectionError):
        while request := caller.recv_bytes():
            os.ftruncate(log, 0)
            step()
            if not (preload and CAN_FORK):
                caller.send_bytes(_answer(request))
            elif not (fork := os.fork()):
                caller.send_bytes(_answer(request))
                os._exit(_ANSWERED)
            elif (status := os.waitstatus_to_exitcode(os.waitpid(fork, 0)[1])) != _ANSWERED:
                caller.send((_describe_exit(status), None))
    end_with_caller()


def _answer(request: bytes) -> bytes:
    reraised: ErrorTypes = ()
    try:
        function, reraised = pickle.loads(request)
        return pickle.dumps((None, function()))
    except reraised as error:
        return pickle.dumps((error, None))
    except BaseException as error:
        traceback.print_exc()
        return pickle.dumps((describe_error(error), None))


def _describe_exit(status: int) -> str:
    return f"crashed: {signal.strsignal(-status)}" if status < 0 else f"exited with status {status}"


def describe_error(error: BaseException) -> str:
    """One line: the error, and where it was raised unless its message is one of ours."""
    message = " ".join(str(error).split())[:500]
    if isinstance(error, InputError):
        return message
    line = f"{type(error).__name__}: {message}".removesuffix(": ")
    if isinstance(error, SyntaxError):  # Its message has the place.
        return line
    place = traceback.extract_tb(error.__traceback__)[-1]
    return f"{line} ({Path(place.filename).name}, line {place.lineno})"

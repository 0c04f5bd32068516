"""The project's Numba options, in one place."""

import gc
import shutil
import threading
from collections.abc import Callable
from functools import partial
from pickle import UnpicklingError
from typing import Any, TypeVar, cast

import numba
from numba.core.compiler import Compiler
from numba.extending import is_jitted, register_jitable

from .cache import Locator

Function = TypeVar("Function", bound=Callable[..., Any])

# Without `parallel`, which aborts when two Python threads enter it and kills forked children.
# Reordering sums and skipping the zero-division check are what lets loops vectorise.
_OPTIONS = {
    "nogil": True,
    "no_cfunc_wrapper": True,
    "error_model": "numpy",
    "fastmath": {"contract", "reassoc", "nsz", "arcp", "afn", "nnan"},
}
_settings_lock = threading.Lock()


class _NoOverlap(Compiler):  # type: ignore[misc]
    """Without this promise, LLVM tests each pair of arrays for overlap before every inner loop."""

    def define_pipelines(self) -> Any:
        self.state.flags.noalias = True
        return super().define_pipelines()


def kernel(function: Function) -> Function:
    """Compile `function` on its first call. It releases the GIL.

    It must not be given NaN, or an array to write that overlaps another argument.
    """
    locator = Locator.from_function(function, function.__code__.co_filename)
    options = {**_OPTIONS, "pipeline_class": _NoOverlap}
    with _settings_lock:  # Numba reads this setting only here, so the user's own can return.
        users = numba.config.CACHE_LOCATOR_CLASSES
        numba.config.CACHE_LOCATOR_CLASSES = f"{Locator.__module__}.{Locator.__name__}"
        try:
            dispatcher = numba.njit(function, cache=bool(locator), **options)
        finally:
            numba.config.CACHE_LOCATOR_CLASSES = users
    if locator and is_jitted(dispatcher):
        dispatcher.compile = partial(_compile, dispatcher.compile, locator)
    return cast(Function, dispatcher)


def inline(function: Function) -> Function:
    """Compile a small helper into the kernels that call it, and spend no time on it by itself."""
    return cast(Function, register_jitable(forceinline=True, **_OPTIONS)(function))


def _compile(load_or_compile: Callable[[Any], Any], locator: Locator, signature: Any) -> Any:
    was_collecting = gc.isenabled()
    gc.disable()  # The compiler makes so many objects that this would take 10% of its time.
    try:
        return load_or_compile(signature)
    except (OSError, EOFError, UnpicklingError):
        # A file is damaged, or the disk is full. What did compile is not compiled again.
        shutil.rmtree(locator.folder, ignore_errors=True)
        return load_or_compile(signature)
    finally:
        if was_collecting:
            gc.enable()

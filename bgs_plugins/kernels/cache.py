"""Where Numba keeps our compiled kernels: each in a folder named by a digest of its source.

By itself, Numba watches only the kernel's own file, so it keeps running old code after a constant
or a helper in another file has changed. It also ignores a read-only folder.
"""

import ast
import contextlib
import hashlib
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Self

import numba
import numpy as np
from llvmlite.binding import get_host_cpu_name


@dataclass
class Locator:
    """One kernel's folder, in the form that `NUMBA_CACHE_LOCATOR_CLASSES` asks for."""

    folder: Path

    @classmethod
    def from_function(cls, function: Callable[..., Any], file: str) -> Self | None:
        """The folder that holds the kernel already, or else a new one, if one can be made."""
        name = f"{function.__name__}.{_digest(Path(file))}.kernel"
        for root in _roots():
            if os.access(root / name, os.R_OK) or _is_writable(root):
                return cls(root / name)
        return None

    def ensure_cache_path(self) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)

    def get_cache_path(self) -> str:
        return str(self.folder)

    def get_source_stamp(self) -> str:
        return ""  # The folder's name says it all.

    get_disambiguator = get_source_stamp


def writable_folder() -> Path:
    """The folder that newly compiled kernels go to. Raises `OSError` if there is none."""
    for root in filter(_is_writable, _roots()):
        return root
    raise OSError("no folder for compiled kernels is writable; set NUMBA_CACHE_DIR to one that is")


def _roots() -> Iterator[Path]:
    if numba.config.CACHE_DIR:
        yield Path(numba.config.CACHE_DIR).absolute()
    else:
        # Inside the package, they would outlive its removal, and then hide an editable install.
        yield Path(__file__).parents[2] / "__pycache__"
        from platformdirs import user_cache_path

        yield user_cache_path("bgs-plugins")


def _is_writable(root: Path) -> bool:
    with contextlib.suppress(OSError):
        root.mkdir(parents=True, exist_ok=True)
    return root.is_dir() and os.access(root, os.W_OK)


@cache
def _digest(file: Path) -> str:
    """A digest of `file`, of all that it imports directly or not, and of the compiler's target."""
    files = [file]
    for reached in files:
        files += [one for one in _imports(reached) if one not in files]
    config = numba.config
    target = config.CPU_NAME or get_host_cpu_name(), config.BOUNDSCHECK, config.OPT
    inputs = numba.__version__, np.__version__, target, [one.read_bytes() for one in files]
    return hashlib.sha256(repr(inputs).encode()).hexdigest()[:24]


@cache
def _imports(file: Path) -> list[Path]:
    """The modules that `file` imports at its top. Within the package, all imports are relative."""
    found = []
    for node in ast.parse(file.read_bytes()).body:
        if isinstance(node, ast.ImportFrom) and node.level:
            home = file.parents[node.level - 1].joinpath(*(node.module or "").split("."))
            found += [home, home / "__init__", *(home / alias.name for alias in node.names)]
    return [one for path in found if (one := path.with_suffix(".py")).is_file()]

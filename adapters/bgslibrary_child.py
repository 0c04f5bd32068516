"""What runs in the process that holds one BGSLibrary algorithm.

The library reads `./config`, prints, holds the GIL, shares C's `rand()` and can crash. In a
process of its own, none of that touches the caller.
"""

import os
import tempfile
import time
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

_CONFIG = Path("config")  # Where the library looks, below the working directory.

_built: list[Any] = []  # Nothing here is ever freed, because some destructors crash.
_bytes_at_build = 0


class Usage(NamedTuple):
    """What a frame cost inside the library, without the passing of frames."""

    seconds: float
    cpu_seconds: float
    peak_bytes: int  # The most that the algorithm has held so far.


def describe() -> dict[str, dict[str, str]]:
    """Every algorithm's default settings, which it writes out when it finds no file."""
    defaults = {}
    for name, member in _load_library().items():
        if hasattr(member, "apply"):
            _built.append(member())
            file = _CONFIG / f"{name}.xml"
            tags = list(ElementTree.parse(file).getroot()) if file.exists() else []
            defaults[name] = {tag.tag: tag.text or "" for tag in tags}
    return defaults


def build(name: str, settings: dict[str, float]) -> None:
    """Construct an algorithm. Every setting is needed: a missing one would be read as 0."""
    global _bytes_at_build
    algorithm = _load_library()[name]
    tags = "".join(f"<{key}>{value!r}</{key}>" for key, value in settings.items())
    text = f'<?xml version="1.0"?>\n<opencv_storage>{tags}</opencv_storage>\n'
    (_CONFIG / f"{name}.xml").write_text(text)
    _built.append(algorithm())
    _bytes_at_build = _peak_bytes()


def apply(image: Any) -> tuple[Any, Usage]:
    wall, cpu = time.perf_counter(), time.process_time()
    mask = _built[-1].apply(image)
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    return mask, Usage(wall, cpu, _peak_bytes() - _bytes_at_build)


def background() -> Any:
    return _built[-1].getBackgroundModel()


def _load_library() -> dict[str, Any]:
    members = vars(import_module("pybgs"))
    os.chdir(tempfile.gettempdir())  # A child has a temporary folder of its own.
    _CONFIG.mkdir()
    return members


def _peak_bytes() -> int:
    """The process's largest resident size, or 0 where the system does not tell."""
    status = Path("/proc/self/status")
    return 1024 * int(status.read_text().split("VmHWM:")[1].split()[0]) if status.exists() else 0

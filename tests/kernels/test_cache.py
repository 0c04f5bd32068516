"""A kernel is compiled again when source that it can depend on has changed."""

import importlib
import os
import subprocess
import sys

import numba
import numpy as np
import pytest

import bgs_plugins
from bgs_plugins.kernels import cache

SOURCES = {
    "unrelated": "",
    "deeper": "DEPTH = 0",
    "settings": """
from .deeper import DEPTH
from typing import NamedTuple
import numpy as np
from bgs_plugins.kernels.jit import inline, kernel
TILE, SCALE, SHIFT = 1, 10, 100 + DEPTH
TABLE = np.array([1000])
class Pair(NamedTuple):
    first: int
    second: int
@inline
def scaled(): return SCALE
@kernel
def doubled(value): return 2 * value
""",
    "example": """
from . import settings
from .settings import SHIFT, TABLE, doubled, scaled
from bgs_plugins.kernels.jit import kernel
@kernel
def total(pair): return settings.TILE + scaled() + SHIFT + TABLE[0] + doubled(pair.first)
def run(): return total(settings.Pair(first=10_000, second=0)), len(total.stats.cache_misses)
""",
}


@pytest.fixture
def package(tmp_path):
    (folder := tmp_path / "kernel_package").mkdir()
    for name, source in SOURCES.items():
        (folder / f"{name}.py").write_text(source)
    return folder


@pytest.fixture
def run(package, tmp_path, monkeypatch):
    """Import the example afresh. Return its result, and how many times it was compiled."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "cache"))

    def import_and_run():
        cache._digest.cache_clear()
        try:
            return importlib.import_module(f"{package.name}.example").run()
        finally:
            for name in [name for name in sys.modules if name.startswith(package.name)]:
                del sys.modules[name]

    assert import_and_run() == (21_111, 1)
    return import_and_run


def python(script, folder, **environment):
    command = [sys.executable, "-B", "-c", script]
    ran = subprocess.run(
        command, cwd=folder, env=os.environ | environment, capture_output=True, text=True
    )
    assert ran.returncode == 0, ran.stderr
    return ran.stdout.split()


@pytest.mark.parametrize(
    ("name", "old", "new", "expected"),
    [
        ("settings", "= 1, 10", "= 2, 10", (21_112, 1)),
        ("settings", ", 10,", ", 20,", (21_121, 1)),
        ("settings", "2 * value", "3 * value", (31_111, 1)),
        ("settings", "first: int\n    second: int", "second: int\n    first: int", (21_111, 1)),
        ("deeper", "0", "100", (21_211, 1)),
        ("unrelated", "", "LEVEL = 1", (21_111, 0)),
    ],
)
def test_an_edit_counts_in_any_file_that_is_imported(run, package, name, old, new, expected):
    (package / f"{name}.py").write_text(SOURCES[name].replace(old, new))
    assert run() == expected


@pytest.mark.parametrize("pattern", ["*.nbi", "*.nbc"])
@pytest.mark.parametrize("damage", [lambda data: b"", lambda data: data[:-9] + bytes(9)])
def test_a_damaged_file_is_replaced(run, tmp_path, pattern, damage):
    for path in tmp_path.rglob(pattern):
        path.write_bytes(damage(path.read_bytes()))
    assert [run(), run()] == [(21_111, 1), (21_111, 0)]


def test_a_read_only_installation_uses_what_was_compiled_into_it(run, package, monkeypatch):
    monkeypatch.setattr(cache, "_is_writable", lambda root: False)  # Modes do not bind root.
    assert run() == (21_111, 0)
    (package / "deeper.py").write_text("DEPTH = 1000")
    assert [run(), run()] == [(22_111, 1), (22_111, 1)]


def test_a_full_disk_costs_only_the_cache(run, package, monkeypatch):
    def refuse(*_):
        raise OSError("No space left on device")

    monkeypatch.setattr(os, "replace", refuse)
    (package / "deeper.py").write_text("DEPTH = 1000")
    assert run() == (22_111, 1)


def test_another_process_finds_the_kernel_in_a_moved_package(run, package, tmp_path):
    (moved := tmp_path / "moved").mkdir()
    package.rename(moved / package.name)
    script = f"from {package.name}.example import run; print(*run())"
    assert python(script, moved, NUMBA_CACHE_DIR=numba.config.CACHE_DIR) == ["21111", "0"]


def test_the_users_own_functions_are_cached_as_the_user_says(package, tmp_path):
    (tmp_path / "mine.py").write_text(
        "import numba\n"
        "before = dict(vars(numba.config))\n"
        f"from {package.name}.example import run\n"
        "@numba.njit(cache=True)\n"
        "def one(): return 1\n"
        "print(run()[0], one(), vars(numba.config) == before)\n"
    )
    settings = {"NUMBA_CACHE_LOCATOR_CLASSES": "InTreeCacheLocator", "NUMBA_CACHE_DIR": "cache"}
    assert python("import mine", tmp_path, **settings) == ["21111", "1", "True"]
    assert len(list(tmp_path.glob("__pycache__/mine.one-*.nbc"))) == 1


def test_without_the_compiler_the_methods_find_the_same_object(tmp_path):
    frames = np.random.default_rng(0).integers(100, 104, (6, 24, 32, 3), np.uint8)
    frames[-1, 6:18, 8:20] = 250
    np.save(tmp_path / "frames.npy", frames)
    names = "robust", "sda", "stshbm", "gmm"
    script = (
        "import bgs_plugins, numpy\n"
        f"for name in {names}:\n"
        "    subtractor = bgs_plugins.create(name)\n"
        "    numpy.save(name, [subtractor.apply(frame) for frame in numpy.load('frames.npy')])"
    )
    python(script, tmp_path, NUMBA_DISABLE_JIT="1")
    for name in names:
        compiled = np.array(list(map(bgs_plugins.create(name).apply, frames)))
        assert compiled[-1, 12, 14] == 255
        assert np.mean(np.load(tmp_path / f"{name}.npy") != compiled) < 0.01

"""Every algorithm of the installed BGSLibrary, as the family `bgslibrary.<Name>`."""

import warnings
from collections.abc import Iterator, Mapping
from functools import cache, partial
from importlib.util import find_spec
from typing import Any, ClassVar

import cv2
import numpy as np

from bgs_plugins.contract.errors import InputError
from bgs_plugins.contract.inputs import Call
from bgs_plugins.contract.parameters import Parameter
from bgs_plugins.kernels.arrays import Array, Image, Mask
from bgs_plugins.processes.isolation import Child, Failure

from . import bgslibrary_child as library
from .base import Adapter

_HOW_TO_GET = (
    "install CMake, a C++ compiler and OpenCV's C++ files (Debian: cmake g++ libopencv-dev), "
    "then run: pip install 'bgs-plugins[bgslibrary]'"
)
_NEEDS_OPENCV_3 = ("DP", "T2F", "LBP_MRF", "MultiCue", "MultiLayer")  # How their names begin.
_OUR_OWN = {"DPWrenGA": "wren", "DPZivkovicAGMM": "zivkovic", "DPGrimsonGMM": "gmm"}
_RETURNS_UNINITIALISED = {"SigmaDelta"}  # As its first mask, and as every background.

# Settings that open windows or files, or that the library ignores, and the values they keep.
_FIXED = {
    "showOutput": 0,
    "saveModel": 0,
    "preloadModel": None,
    "disableDetectMode": 0,
    "loadDefaultParams": 0,
    "detect_mode_learn_rate_per_second": None,
    "detect_weight_learn_rate_per_second": None,
    "detect_init_mode_weight": None,
}
# MultiLayer reports uninitialised memory for these, and sets them only at its first frame.
_UNREPORTED_DEFAULTS: dict[str, dict[str, float]] = {
    "MultiLayer": {
        "frame_duration": 0.1,
        "max_mode_num": 5,
        "weight_updating_constant": 5.0,
        "texture_weight": 0.5,
        "bg_mode_percent": 0.6,
        "pattern_neig_half_size": 4,
        "pattern_neig_gaus_sigma": 3.0,
        "bg_prob_threshold": 0.2,
        "bg_prob_updating_threshold": 0.2,
        "robust_LBP_constant": 3,
        "min_noised_angle": 0.17453292,
        "shadow_rate": 0.6,
        "highlight_rate": 1.2,
        "bilater_filter_sigma_s": 3.0,
        "bilater_filter_sigma_r": 0.1,
        "learn_mode_learn_rate_per_second": 0.5,
        "learn_weight_learn_rate_per_second": 0.5,
        "learn_init_mode_weight": 0.05,
    }
}


class Setting(Parameter[float]):
    """A number in an algorithm's config file. The library keeps its switches as 0 and 1."""

    def check(self, value: Any) -> float:
        is_switch = isinstance(value, bool) and isinstance(self.default, int)
        return super().check(int(value) if is_switch else value)


class BGSLibraryAdapter(Adapter):
    """One algorithm, in a child process that starts with the first frame."""

    algorithm: ClassVar[str]

    usage: library.Usage | None = None
    """The last frame's cost in the child, which this process's clocks and memory do not show."""
    _child: Child | None = None

    def _subtract(self, image: Image, call: Call) -> Mask:
        if call.learning_rate == 1:
            self._forget()
        elif call.learning_rate >= 0:
            message = f"{self.name} ignores learningRate; set its own parameters instead"
            warnings.warn(message, stacklevel=4)
        starting = self._child is None
        try:
            if self._child is None:
                self._child = _start_child()
                fixed = {key: value for key, value in _FIXED.items() if value is not None}
                self._child.call(partial(library.build, self.algorithm, fixed | self._values))
            mask, self.usage = self._child.call(partial(library.apply, image))
        except Failure as failure:
            size = f"{image.shape[1]}x{image.shape[0]}"
            raise InputError(f"{self!r} failed on a {size} frame: {failure.args[0]}") from None
        if starting and self.algorithm in _RETURNS_UNINITIALISED:
            mask = None
        return _as_mask(mask, image.shape[:2])

    def _background_image(self) -> Array | None:
        if self._child is None or self.algorithm in _RETURNS_UNINITIALISED:
            return None
        try:
            background: Array | None = self._child.call(library.background)
        except Failure as failure:
            self.clear()
            raise InputError(f"{self!r} failed to give its background: {failure.args[0]}") from None
        # Algorithms that keep no picture return nothing, or all zeros.
        return background if background is not None and background.any() else None

    def _forget(self) -> None:
        if self._child:
            self._child.close()
        self._child = None

    def _changed(self, parameter: Parameter[Any]) -> None:
        self.clear()


def _start_child() -> Child:
    threads = str(max(1, cv2.getNumThreads()))
    limits = {"OPENCV_FOR_THREADS_NUM": threads, "OMP_NUM_THREADS": threads}
    return Child({**limits, "OPENBLAS_NUM_THREADS": "1"})


def _as_mask(result: Array | None, shape: tuple[int, ...]) -> Mask:
    """Some algorithms return nothing while they warm up, and some return three channels."""
    if result is None:
        return np.zeros(shape, np.uint8)
    return np.ascontiguousarray(result.max(axis=2) if result.ndim == 3 else result, np.uint8)


def _number(text: str) -> float:
    """Config files print 32-bit floats in full: 4.9999998882412910e-03 for 0.005."""
    if text.lstrip("-").isdigit():
        return int(text)
    return float(f"{float(text):.7g}")


def _adapter(algorithm: str, reported: Mapping[str, str]) -> type[BGSLibraryAdapter]:
    members: dict[str, Any] = {
        "name": f"bgslibrary.{algorithm}",
        "algorithm": algorithm,
        "__doc__": f"BGSLibrary's {algorithm}.",
        "__module__": __name__,
    }
    known = _UNREPORTED_DEFAULTS.get(algorithm, {})
    for key in reported:
        if key not in _FIXED:
            default = known[key] if key in known else _number(reported[key])
            low = min(default, 0)
            members[key] = Setting(default, "", low=low, high=2**31 - 1, restarts=True)
    return type(algorithm, (BGSLibraryAdapter,), members)


@cache
def _installed() -> dict[str, type[BGSLibraryAdapter]]:
    if find_spec("pybgs") is None:
        raise InputError(f"BGSLibrary is not installed: {_HOW_TO_GET}")
    try:
        described = _start_child().call(library.describe)
    except Failure as failure:
        raise InputError(f"BGSLibrary is installed, but does not load: {failure.args[0]}") from None
    return {name: _adapter(name, described[name]) for name in sorted(described)}


class _Algorithms(Mapping[str, type[BGSLibraryAdapter]]):
    """Empty where the library is absent; asking for a member then says how to get it."""

    def __getitem__(self, algorithm: str) -> type[BGSLibraryAdapter]:
        installed = _installed()
        if algorithm.startswith(_NEEDS_OPENCV_3) and "DPWrenGA" not in installed:
            ours = f", or use our {_OUR_OWN[algorithm]!r}" if algorithm in _OUR_OWN else ""
            raise InputError(
                f"this BGSLibrary has no {algorithm}: build it against OpenCV 3.4.7, "
                f"as docs/adapters.md shows{ours}"
            )
        return installed[algorithm]

    def __iter__(self) -> Iterator[str]:
        return iter(_installed() if find_spec("pybgs") else ())

    def __len__(self) -> int:
        return sum(1 for _ in self)


ALGORITHMS = _Algorithms()

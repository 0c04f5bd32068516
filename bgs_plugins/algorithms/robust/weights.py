"""Where `robust` gets its network: the shipped weights, a user's file, or a saved model."""

import os
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np

from ...contract import model_file
from ...contract.errors import InputError
from ...contract.parameters import LoadedFile, Parameter
from ...kernels.arrays import Array
from .network import is_network

_LARGEST_FILE = 16 << 20


class WeightsFile(Parameter[str]):
    """A parameter that names a trained network, which it reads and tries at once."""

    @property
    def allowed(self) -> str:
        return "empty or a file from `bgs train robust`"

    def check(self, value: Any) -> str:
        if isinstance(value, LoadedFile) or (isinstance(value, str) and not value):
            return value
        is_file = isinstance(value, str | os.PathLike) and os.path.isfile(value)  # noqa: PTH113
        is_small = is_file and Path(value).stat().st_size <= _LARGEST_FILE
        if not (is_small and is_network(content := Path(value).read_bytes())):
            raise InputError(f"{self.name} must be {self.allowed}, not {value!r}")
        return LoadedFile.of(os.fspath(value), content)

    def pack(self, value: str) -> tuple[model_file.Header, dict[str, Array]]:
        if not value:
            return {}, {}
        content = chosen_network(value)
        return {"network_bytes": len(content)}, {"network": np.frombuffer(content, np.uint8)}

    def unpack(self, value: Any, header: model_file.Header, read: model_file.ReadArray) -> str:
        if not value:
            return ""
        size = min(header["network_bytes"], _LARGEST_FILE)
        if not is_network(content := read("network", np.empty(size, np.uint8)).tobytes()):
            raise InputError("it holds no network for robust")
        return LoadedFile.of(value, content)


def chosen_network(choice: str) -> bytes:
    """The network file behind a checked value of a `WeightsFile`."""
    if isinstance(choice, LoadedFile):
        return bytes(choice.content)
    return (files("bgs_plugins.weights") / "robust.tflite").read_bytes()

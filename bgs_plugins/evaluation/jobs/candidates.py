"""The candidates of a comparison, which are methods and folders of masks, and their identities."""

import hashlib
import json
import os
import re
from dataclasses import dataclass, field
from importlib import import_module, metadata
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import cv2

from ... import registry
from ...plugins import PortableMethod

_DISTRIBUTIONS = ("bgs-plugins", "numpy", "numba", "av", "ai-edge-litert")
_LENGTH = 32  # Hexadecimal digits: enough to rule out a collision, and short enough for a name.


@dataclass(frozen=True)
class SavedMasks:
    """The masks that another program wrote."""

    name: str
    folder: Path


@dataclass(frozen=True)
class Identity:
    """What is known to affect a candidate's scores, apart from the data."""

    parameters: dict[str, Any] = field(default_factory=dict)
    versions: dict[str, str] = field(default_factory=dict)
    code: str = ""
    """A digest of our code and weights, those versions and any file that a parameter names."""
    can_initialize: bool = False


def is_plugin(candidate: PortableMethod | SavedMasks) -> bool:
    """Whether it runs a user's code, which can depend on anything, so no result is reused."""
    if isinstance(candidate, SavedMasks):
        return False
    family = candidate.spec.name.partition(".")[0]
    return family not in (*registry.OWN_METHODS, *registry.OPENCV_METHODS, "bgslibrary")


def harness_identity() -> Identity:
    """The identity of this package, which reads and scores for every candidate."""
    versions = {name: metadata.version(name) for name in _DISTRIBUTIONS}
    versions["opencv"] = cv2.__version__
    return Identity({}, versions, digest(package_digest(), versions))


def build(method: PortableMethod) -> tuple[Any, Identity]:
    """A new subtractor and its identity."""
    harness, subtractor = harness_identity(), method.create()
    name, given = method.spec.name, dict(method.spec.parameters)
    # `os.path.isfile` accepts any text, even text that is too long to be a path.
    files = [Path(v) for v in given.values() if isinstance(v, str) and os.path.isfile(v)]  # noqa: PTH113
    versions = harness.versions | registry.provider_version(name)
    if name.startswith("bgslibrary.") and (built := find_spec("pybgs")) and built.origin:
        files.append(Path(built.origin))  # Each user compiles it, so its version is not enough.
        versions |= {one.name: one.version for one in metadata.distributions(name="bgslibrary")}

    if hasattr(subtractor, "getParameters"):
        parameters = given | dict(subtractor.getParameters())
    else:
        parameters = {one.name: one.default for one in registry.arguments(name)} | given
    return subtractor, Identity(
        {str(key): _plain(value) for key, value in parameters.items()},
        versions,
        digest(harness.code, list(map(file_digest, files)), versions),
        callable(getattr(subtractor, "initialize", None)),
    )


def identify(method: PortableMethod) -> Identity:
    """Build the method, which checks its parameters, and return its identity."""
    return build(method)[1]


def digest(*parts: Any) -> str:
    """A digest of values that JSON can hold. Any other value counts by its `repr`."""
    text = json.dumps(parts, sort_keys=True, default=repr)
    return hashlib.sha256(text.encode()).hexdigest()[:_LENGTH]


def file_digest(path: Path) -> str:
    """A digest of the content. Size and date would miss an edit, and change on copying."""
    with path.open("rb", buffering=0) as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:_LENGTH]


def package_digest() -> str:
    """A digest of all the code and weights of this package."""
    # In a checkout, the last two stand beside the package instead of inside it.
    packages = ("bgs_plugins", "bgs_plugins.adapters", "bgs_plugins.weights")
    files = {
        Path(folder, name)
        for package in packages
        for folder, _, names in os.walk(import_module(package).__path__[0])
        for name in names
        if name.endswith((".py", ".npz", ".onnx", ".tflite")) and name[0] != "."
    }
    return digest(sorted(map(file_digest, files)))


def _plain(value: Any) -> Any:
    """`value` in a form that the caller's process can unpickle and JSON can hold."""
    if isinstance(value, str):
        return str(value)
    if value is None or type(value) in (bool, int, float):
        return value
    return re.sub(r" at 0x[0-9a-fA-F]+", "", repr(value))

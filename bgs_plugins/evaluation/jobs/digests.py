"""Digests of the files that a saved score depends on. No path or file date is part of one."""

import hashlib
import json
import os
from collections.abc import Iterable
from importlib import import_module
from pathlib import Path
from typing import Any

_LENGTH = 32  # Hexadecimal digits: enough to rule out a collision, and short enough for a name.


def digest(*parts: Any) -> str:
    """A digest of values that JSON can hold. Any other value counts by its `repr`."""
    text = json.dumps(parts, sort_keys=True, default=repr)
    return hashlib.sha256(text.encode()).hexdigest()[:_LENGTH]


def file_digests(paths: Iterable[Path]) -> list[str]:
    """A digest of each file's content. Size and date would miss an edit, and change on copying."""
    digests = []
    for path in paths:
        with path.open("rb", buffering=0) as file:
            digests.append(hashlib.file_digest(file, "sha256").hexdigest()[:_LENGTH])
    return digests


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
    return digest(sorted(file_digests(files)))

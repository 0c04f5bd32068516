"""What is checked before TensorFlow is imported, which takes seconds."""

import os
from importlib.util import find_spec
from pathlib import Path

from ..contract.errors import InputError


def prepare(out: Path, force: bool) -> None:
    """Refuse now what would otherwise fail after the training, and keep TensorFlow quiet."""
    if out.is_dir():
        raise InputError(f"{out} is a folder; give --out a file's name")
    if out.exists() and not force:
        raise InputError(f"{out} exists; add --force to replace it")
    if not os.access(out.parent, os.W_OK) or not out.parent.is_dir():
        raise InputError(f"cannot write {out}: {out.parent} is no folder that can be written to")
    backend = os.environ.setdefault("KERAS_BACKEND", "tensorflow")
    if not (find_spec(backend) and find_spec("keras")):
        raise InputError("training needs TensorFlow: pip install 'bgs-plugins[train]'")
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")

"""The saved model: a NumPy `.npz` archive with a JSON header, and no pickle."""

import dataclasses
import hashlib
import json
import os
import shutil
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ..kernels.arrays import Array
from .atomic import replacing
from .errors import InputError
from .migrations import Header as Header
from .migrations import ReadArray as ReadArray

FORMAT = 3

_HEADER = "header.json"
_LARGEST_HEADER = 1 << 16


def stored(name: str | None, **options: Any) -> Any:
    """A dataclass field that is saved as `name`, so that renaming it leaves the format alone.

    With `None`, it is not saved, and a loaded model has the value that a new one has. With an empty
    name, a dataclass's fields are saved as if they were its owner's.
    """
    return dataclasses.field(metadata={"stored": name}, **options)


def fields_of(state: Any, prefix: str = "") -> Iterator[tuple[str, Any, str]]:
    """(dotted name, owner, attribute) of each array and number in nested dataclasses.

    Fields named `scratch` hold nothing that outlasts a frame, and are left out.
    """
    for field in dataclasses.fields(state):
        value = getattr(state, field.name)
        name = field.metadata.get("stored", field.name)
        if name in ("scratch", None) or value is None:
            continue
        name = f"{prefix}.{name}".strip(".")
        if dataclasses.is_dataclass(value):
            yield from fields_of(value, name)
        else:
            yield name, state, field.name


def arrays_of(state: Any) -> dict[str, Array]:
    """A copy of everything in `state`, by dotted name."""
    return {name: np.array(getattr(owner, field)) for name, owner, field in fields_of(state)}


def fill(state: Any, read: ReadArray) -> None:
    """Overwrite everything in a fresh `state` with stored values."""
    for name, owner, field in fields_of(state):
        fresh = getattr(owner, field)
        value = read(name, np.asarray(fresh))
        if isinstance(fresh, np.ndarray):
            np.copyto(fresh, value)
        else:
            setattr(owner, field, value[()] if isinstance(fresh, np.generic) else value.item())


def write(path: str | os.PathLike[str], header: Header, arrays: Mapping[str, Array]) -> None:
    """Write beside `path`, then rename, so that a crash leaves any earlier file whole."""
    header = {"format": FORMAT, **header}
    header["arrays"] = {name: _digest(array) for name, array in arrays.items()}
    header["digest"] = _header_digest(header)
    target = Path(path).resolve()
    if target.exists() and not target.is_file():
        raise InputError(f"cannot save to {path}: it is a folder or a device")
    with replacing(target) as temporary:
        with temporary.open("wb") as file:
            with zipfile.ZipFile(file, "w") as archive:
                archive.writestr(_HEADER, json.dumps(header, indent=1))
                for name, array in arrays.items():
                    with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                        np.lib.format.write_array(member, array, allow_pickle=False)
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, temporary)


@contextmanager
def reading(path: str | os.PathLike[str]) -> Iterator[tuple[Header, ReadArray]]:
    """Open a saved model. Whatever shows it to be unsound, here or in the block, names the file."""
    with Path(path).open("rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                header = _read_header(archive)
                yield header, partial(_read_array, archive, header)
        except InputError as error:
            raise InputError(f"cannot load {path}: {error}") from error
        except MemoryError:
            raise
        except Exception as error:  # Damage surfaces from zipfile and NumPy as many types.
            raise InputError(f"cannot load {path}: it is damaged, or is no saved model") from error


def _read_header(archive: zipfile.ZipFile) -> Header:
    # A small compressed file could stand for an enormous model.
    is_compressed = any(entry.compress_type != zipfile.ZIP_STORED for entry in archive.infolist())
    with archive.open(_HEADER) as member:
        header: Header = json.loads(member.read(_LARGEST_HEADER))
    if header["format"] > FORMAT:
        raise InputError(
            f"it has format {header['format']}, and this version reads up to {FORMAT}; "
            "upgrade bgs-plugins"
        )
    if header.pop("digest") != _header_digest(header):
        raise InputError("its header was altered")
    if is_compressed:
        raise InputError("it was altered: a saved model is not compressed")
    return header


def _read_array(archive: zipfile.ZipFile, header: Header, name: str, like: Array) -> Array:
    if name not in header["arrays"]:
        raise InputError(f"it lacks {name}, so it is not a model of {header['method']}")
    with archive.open(f"{name}.npy") as member:
        # Checked before reading, so that a file cannot ask for more memory than its model needs.
        np.lib.format.read_magic(member)
        shape, _, dtype = np.lib.format.read_array_header_1_0(member)
        if (shape, dtype) != (like.shape, like.dtype):
            raise InputError(f"{name} is {dtype} {shape}, and must be {like.dtype} {like.shape}")
        member.seek(0)
        array = np.lib.format.read_array(member, allow_pickle=False)
    if _digest(array) != header["arrays"][name]:
        raise InputError(f"{name} was altered")
    if array.dtype.kind == "f" and np.isnan(array).any():
        raise InputError(f"{name} holds NaN")
    return array


def _digest(array: Array) -> str:
    return hashlib.sha256(np.ascontiguousarray(array).data).hexdigest()


def _header_digest(header: Header) -> str:
    return hashlib.sha256(json.dumps(header, sort_keys=True).encode()).hexdigest()

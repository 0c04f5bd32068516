"""Methods by name: our own, other packages' entry points, and those registered at run time."""

import inspect
import os
import pkgutil
import warnings
from collections.abc import Callable, Mapping
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import Any, cast

from .contract import model_file
from .contract.errors import InputError, unknown_name
from .contract.migrations import upgraded
from .subtractor import Subtractor

Factory = Callable[..., Any]

ENTRY_POINT_GROUP = "bgs_plugins.methods"

OWN_METHODS = {
    "robust": "robust.subtractor:Robust",
    "sda": "sda.subtractor:SDA",
    "sbm": "stshbm.subtractor:SBM",
    "stbm": "stshbm.subtractor:STBM",
    "sshbm": "stshbm.subtractor:SSHBM",
    "stshbm": "stshbm.subtractor:STSHBM",
    "wren": "baselines.wren:Wren",
    "gmm": "baselines.gmm:GMM",
    "zivkovic": "baselines.gmm:Zivkovic",
    "kde": "baselines.kde.subtractor:KDE",
    "subsense": "baselines.subsense.subtractor:SuBSENSE",
    "sc_sobs": "baselines.sc_sobs:SCSOBS",
    "fsom": "baselines.fsom:FSOM",
    "cl_vid": "baselines.cl_vid:CLVID",
}
OPENCV_METHODS = ("mog2", "knn", "mog", "gmg", "cnt", "gsoc", "lsbp")
"""These come through our own entry points, and are listed before any other package's."""

_registered: dict[str, Factory] = {}


def create(name: str, /, **parameters: Any) -> Any:
    """Build the subtractor that `methods()` lists as `name`."""
    return factory(name)(**parameters)


def methods() -> list[str]:
    """The name of every method that is installed."""
    names = [*OWN_METHODS]
    for entry in _entry_points().values():
        try:
            names += _names_of(entry)
        except InputError as error:
            warnings.warn(str(error), stacklevel=2)
    return [*names, *_registered]


def is_installed(name: str) -> bool:
    """Whether the library behind a known method is there, as a contrib build is for `gsoc`."""
    return bool(getattr(factory(name), "is_installed", lambda: True)())


def register(name: str, method: Factory) -> None:
    """Add a method: a class or function that takes parameters by keyword and returns an object
    with `apply(frame)`. Registering a name again replaces the earlier registration."""
    if not isinstance(name, str) or not name or name != name.strip() or set(name) & set(":,="):
        raise InputError(f"a method's name must be text without ':', ',' or '=', not {name!r}")
    if name in OWN_METHODS or name.partition(".")[0] in _entry_points():
        raise InputError(f"the method name {name!r} is taken")
    if not callable(method):
        raise InputError(f"method {name!r} must be a class or function, not {method!r}")
    _registered[name] = method


def registered() -> dict[str, Factory]:
    """The methods that `register` has added in this process, by name."""
    return dict(_registered)


def load(path: str | os.PathLike[str]) -> Subtractor[Any]:
    """Restore a subtractor from what its `save` wrote. It continues with identical masks."""
    with model_file.reading(path) as (header, read):
        method = factory(header["method"])
        if not (isinstance(method, type) and issubclass(method, Subtractor)):
            raise InputError(f"method {header['method']!r} has no saved models")
        return method._restore(*upgraded(header, read, method))


def factory(name: str) -> Factory:
    """The class or function that builds method `name`."""
    if not isinstance(name, str):
        raise InputError(f"a method's name must be text, not {name!r}")
    if name in OWN_METHODS:
        return cast(Factory, pkgutil.resolve_name(f"bgs_plugins.algorithms.{OWN_METHODS[name]}"))
    if name in _registered:
        return _registered[name]
    # An entry point that is a mapping is a family, whose members are named `family.member`.
    if entry := _entry_of(name):
        loaded = _load(entry)
        if isinstance(loaded, Mapping):
            if (found := loaded.get(name.partition(".")[2])) is not None:
                return cast(Factory, found)
        elif entry.name == name:
            return cast(Factory, loaded)
    raise unknown_name("method", name, methods())


def arguments(name: str) -> list[inspect.Parameter]:
    """The arguments that the factory of method `name` takes by keyword."""
    method = factory(name)
    try:
        found = inspect.signature(method).parameters.values()
    except ValueError:  # Compiled functions have no signature.
        return []
    return [one for one in found if one.kind in (one.POSITIONAL_OR_KEYWORD, one.KEYWORD_ONLY)]


def provider_version(name: str) -> dict[str, str]:
    """The name and version of the package whose entry point provides method `name`, if any."""
    entry = _entry_of(name)
    return {entry.dist.name: entry.dist.version} if entry and entry.dist else {}


def _entry_of(name: str) -> EntryPoint | None:
    return _entry_points().get(name) or _entry_points().get(name.partition(".")[0])


@cache
def _entry_points() -> dict[str, EntryPoint]:
    place = {name: index for index, name in enumerate(OPENCV_METHODS)}
    entries = sorted(
        entry_points(group=ENTRY_POINT_GROUP),
        key=lambda entry: (place.get(entry.name, len(place)), entry.name),
    )
    return {entry.name: entry for entry in entries if entry.name not in OWN_METHODS}


def _names_of(entry: EntryPoint) -> list[str]:
    loaded = _load(entry)
    if isinstance(loaded, Mapping):
        return [f"{entry.name}.{member}" for member in loaded]
    return [entry.name] if is_installed(entry.name) else []


def _load(entry: EntryPoint) -> Any:
    try:
        return entry.load()
    except Exception as error:  # Another package's fault must not hide the other methods.
        raise InputError(
            f"method {entry.name!r} ({entry.value}) failed to load: {error}"
        ) from error

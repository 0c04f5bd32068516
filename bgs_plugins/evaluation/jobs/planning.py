"""From the arguments of a comparison to its candidates and their jobs."""

import os
from collections.abc import Iterable, Mapping
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any, TypeAlias

from ...contract.errors import InputError
from ...plugins import PluginFile, PortableMethod
from ...processes.isolation import Failure
from ...processes.pool import WorkerPool
from ...spec import parse_sweep
from ..datasets.result_masks import find_results
from ..datasets.sequence import Sequence
from ..noise import Noise
from .candidates import Identity, SavedMasks, harness_identity, identify
from .job import Job
from .output_folder import noise_folder

PathLike: TypeAlias = str | os.PathLike[str]
Results: TypeAlias = PathLike | Iterable[PathLike] | Mapping[str, PathLike]

MAX_JOBS = 100_000  # More than this is a mistyped sweep, and would exhaust memory in planning.


def as_list(given: Any) -> list[Any]:
    """An argument that takes one value or several, as a list."""
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]


def saved_masks(results: Results) -> list[SavedMasks]:
    """The candidates that the `results` argument names."""
    if isinstance(results, Mapping):
        named = [(str(name), Path(folder)) for name, folder in results.items()]
    else:
        named = [_name_and_folder(folder) for folder in as_list(results)]
    for _, folder in named:
        if not folder.is_dir():
            raise InputError(f"{folder} is not a folder of masks")
    return [SavedMasks(name, folder.absolute()) for name, folder in named]


def chosen_methods(
    texts: list[str], plugin_paths: list[PathLike], pool: WorkerPool
) -> list[PortableMethod]:
    """The named methods, and all those of each plug-in file of which none is named."""
    specs = [spec for text in texts for spec in parse_sweep(text)]
    files_by_name: dict[str, PluginFile] = {}
    for plugin in dict.fromkeys(map(PluginFile.read, plugin_paths)):
        names = pool.require(plugin.load, f"cannot load {plugin.path}")
        for name in names:
            if files_by_name.setdefault(name, plugin) != plugin:
                raise InputError(
                    f"{files_by_name[name].path} and {plugin.path} both register {name!r}"
                )
        if not any(spec.name in names for spec in specs):
            specs += [spec for name in names for spec in parse_sweep(name)]
    distinct = {(spec.label, str(spec)): spec for spec in specs}
    return [PortableMethod.of(spec, files_by_name.get(spec.name)) for spec in distinct.values()]


def check_plan(names: list[str], noises: list[Noise], sequences: list[Sequence]) -> None:
    """Refuse a comparison that is empty or too large, or whose candidates share a name."""
    if not names:
        raise InputError("there is nothing to compare: name a method, or a folder of masks")
    if (count := len(names) * len(noises) * len(sequences)) > MAX_JOBS:
        raise InputError(f"this comparison has {count:,} jobs; the limit is {MAX_JOBS:,}")
    if len(set(names)) < len(names):
        twice = next(name for name in names if names.count(name) > 1)
        raise InputError(
            f"two entries are named {twice!r}; name each as NAME=METHOD or NAME=FOLDER"
        )


def method_jobs(
    methods: list[PortableMethod],
    noises: list[Noise],
    sequences: list[Sequence],
    two_pass: bool,
    pool: WorkerPool,
) -> tuple[list[Job], dict[str, Failure]]:
    """The jobs, and by name the methods that crash or hang on being built."""
    jobs, failures = [], {}
    for method in methods:
        try:
            identity = pool.call(partial(identify, method))
        except Failure as failure:
            identity, failures[method.name] = Identity(), failure
        except InputError as error:
            named = str(error) if method.spec.name in str(error) else f"{method.name}: {error}"
            raise InputError(named) from None
        jobs += [
            Job(method, sequence, noise, identity, two_pass and identity.can_initialize)
            for noise, sequence in product(noises, sequences)
        ]
    return jobs, failures


def mask_jobs(
    candidates: list[SavedMasks], noises: list[Noise], sequences: list[Sequence]
) -> list[Job]:
    """The jobs that score other programs' masks."""
    jobs, identity = [], harness_identity()
    for candidate, noise in product(candidates, noises):
        folder = candidate.folder / noise_folder(noise)
        if not folder.is_dir():
            if noise.level and candidate.folder.name != folder.name:
                raise InputError(f"{candidate.name}'s masks at noise {noise} belong in {folder}")
            folder = candidate.folder
        jobs += [
            Job(candidate, sequence, noise, identity, result_files=files)
            for sequence, files in zip(sequences, find_results(folder, sequences), strict=True)
        ]
    return jobs


def _name_and_folder(text: PathLike) -> tuple[str, Path]:
    """Read `FOLDER`, or `NAME=FOLDER`."""
    name, _, folder = os.fspath(text).partition("=")
    if name and folder and not Path(text).exists():
        return name, Path(folder).expanduser()
    return Path(text).resolve().name, Path(text)

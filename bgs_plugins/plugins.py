"""Users' own methods: loading a plug-in file, and sending a method to another process."""

import os
import pickle
import sys
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any, Self

from . import registry
from .contract.errors import InputError
from .processes.isolation import describe_error
from .spec import Spec


@dataclass(frozen=True)
class PluginFile:
    """A Python file that registers methods. It holds the text, so a worker needs no copy."""

    path: Path
    source: bytes

    @classmethod
    def read(cls, path: str | os.PathLike[str]) -> Self:
        """Read the file without running it."""
        resolved = Path(path).resolve()
        return cls(resolved, resolved.read_bytes())

    def load(self) -> list[str]:
        """Run the file, and return the names that it registered."""
        before = registry.registered()
        module = sys.modules["bgs_plugin_file"] = ModuleType("bgs_plugin_file")
        module.__file__ = str(self.path)
        sys.path.insert(0, str(self.path.parent))  # Like a script, it may import files beside it.
        try:
            exec(compile(self.source, self.path, "exec"), vars(module))
        except Exception as error:
            raise InputError(f"cannot load {self.path}: {describe_error(error)}") from error
        names = [name for name, made in registry.registered().items() if before.get(name) != made]
        if not names:
            advice = 'end it with bgs_plugins.register("name", YourClass)'
            raise InputError(f"{self.path} adds no method: {advice}")
        return names


@dataclass(frozen=True)
class PortableMethod:
    """A method and its parameters, with all that another process needs to build it."""

    spec: Spec
    plugin: PluginFile | None = None
    pickled: bytes | None = None
    """The factory of a method that the caller registered at run time."""

    @classmethod
    def of(cls, spec: Spec, plugin: PluginFile | None = None) -> Self:
        """`spec`, with the file that registers it or, if only this process has it, its factory."""
        if plugin or spec.name not in registry.registered():
            return cls(spec, plugin)
        import cloudpickle

        try:
            return cls(spec, pickled=cloudpickle.dumps(registry.factory(spec.name)))
        except Exception as error:
            raise InputError(
                f"{spec.name} cannot be sent to a worker ({error}); register it in a plug-in file"
            ) from error

    @property
    def name(self) -> str:
        return self.spec.label

    def create(self) -> Any:
        """Build the subtractor, after registering its method if this process lacks it."""
        if self.spec.name not in registry.registered():
            if self.plugin:
                self.plugin.load()
            elif self.pickled:
                registry.register(self.spec.name, pickle.loads(self.pickled))
        subtractor = self.spec.create()
        if not callable(getattr(subtractor, "apply", None)):
            raise InputError(f"{self.name} gives a {type(subtractor).__name__}, which has no apply")
        return subtractor

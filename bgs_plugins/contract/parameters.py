"""Parameters, declared once: constructor, `getX`/`setX`, checks and listings all follow."""

import inspect
import math
import os
import threading
import warnings
from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, replace
from numbers import Real
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Self, TypeVar, cast, overload

import numpy as np

from ..kernels.arrays import Array
from .accessors import add_accessors
from .errors import InputError, unknown_name
from .model_file import Header, ReadArray

Value = TypeVar("Value")


class LoadedFile(str):
    """A parameter's value: a file's name, with what the file held, so that it may then go."""

    content: Any

    @classmethod
    def of(cls, name: str, content: Any) -> Self:
        loaded = cls(name)
        loaded.content = content
        return loaded


@dataclass
class Parameter(Generic[Value]):
    """One setting of a method, as a class attribute. Its type is that of its default.

    `low` and `high` are inclusive. Set `restarts` where a change does not fit the learnt model.
    """

    default: Value
    help: str
    _: KW_ONLY
    low: float = -math.inf
    high: float = math.inf
    choices: tuple[Value, ...] = ()
    restarts: bool = False
    name: str = ""

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    @overload
    def __get__(self, instance: None, owner: type) -> Self: ...
    @overload
    def __get__(self, instance: "Configurable", owner: type) -> Value: ...
    def __get__(self, instance: "Configurable | None", owner: type) -> Self | Value:
        return self if instance is None else cast(Value, instance._values[self.name])

    def __set__(self, instance: "Configurable", value: Value) -> None:
        value = self.check(value)
        with instance._lock:
            old, instance._values[self.name] = instance._values[self.name], value
            if value != old or (isinstance(value, LoadedFile) and value is not old):
                instance._changed(self)

    def pack(self, value: Value) -> tuple[Header, dict[str, Array]]:
        """Header entries and arrays that a saved model needs for `value` to mean the same again."""
        return {}, {}

    def unpack(self, value: Any, header: Header, read: ReadArray) -> Any:
        """The stored `value`, joined to whatever `pack` saved with it."""
        return value

    def with_default(self, default: Value) -> Self:
        """The same declaration with another default, for a subclass."""
        return replace(self, default=default)

    @property
    def allowed(self) -> str:
        """The values that this parameter takes, in words."""
        if self.choices:
            return "one of " + ", ".join(map(str, self.choices))
        if isinstance(self.default, bool):
            return "True or False"
        if isinstance(self.default, str):
            return "text"
        kind = "a whole number" if isinstance(self.default, int) else "a number"
        if math.isinf(self.high):
            return kind if math.isinf(self.low) else f"{kind} of at least {self.low:.10g}"
        return f"{kind} from {self.low:.10g} to {self.high:.10g}"

    def check(self, value: Any) -> Value:
        """Return `value` in this parameter's type, or raise an error that gives the range."""
        value = value.item() if isinstance(value, np.generic) else value
        value = os.fspath(value) if isinstance(value, os.PathLike) else value
        if not self._accepts(value):
            raise InputError(f"{self.name} must be {self.allowed}, not {value!r}")
        return cast(Value, cast(Any, type(self.default))(value))

    def _accepts(self, value: Any) -> bool:
        if isinstance(self.default, str):
            fits = isinstance(value, str)
        elif isinstance(self.default, bool):
            fits = isinstance(value, int) and value in (0, 1)
        elif isinstance(value, bool) or not isinstance(value, int | float):
            fits = False
        else:
            # Kernels take 64-bit numbers.
            fits_type = abs(value) < 2**63 and (isinstance(self.default, float) or value % 1 == 0)
            fits_type |= isinstance(self.default, float) and isinstance(value, float)
            fits = fits_type and self.low <= value <= self.high
        return fits and (not self.choices or value in self.choices)


class Interval(Parameter[tuple[float, float] | None]):
    """A parameter that is `None` or a pair (low, high)."""

    @property
    def allowed(self) -> str:
        return "None or (low, high) with low < high"

    def check(self, value: Any) -> tuple[float, float] | None:
        match value.tolist() if isinstance(value, np.ndarray) else value:
            case None:
                return None
            case [Real() as low, Real() as high] if all(abs(end) < 1e31 for end in value):
                if float(high) - float(low) > 1e-34:  # What 32-bit floats can scale.
                    return float(low), float(high)
        raise InputError(f"{self.name} must be {self.allowed}, not {value!r}")


class History(Parameter[int]):
    """A number of frames, in which 0 stands for the default, as it does in OpenCV's factories."""

    def check(self, value: Any) -> int:
        return super().check(value) or self.default


class Configurable:
    """An object whose settings are the `Parameter`s declared on its class."""

    parameters: ClassVar[dict[str, Parameter[Any]]] = {}
    """Every declaration, by name."""
    positional: ClassVar[tuple[str, ...]] = ()
    """The parameters that the constructor also takes by position."""
    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {}
    """Named sets of values, chosen with `preset=`. Values given beside a preset override it."""
    aliases: ClassVar[Mapping[str, tuple[str, float]]] = {}
    """Other names for parameters, each with its parameter and the factor on that one's value."""
    ignored: ClassVar[Mapping[str, float]] = {}
    """Another class's settings, with their defaults. Their setters keep the value and warn."""

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        cls.parameters = {
            name: declared
            for base in reversed(cls.__mro__)
            for name, declared in vars(base).items()
            if isinstance(declared, Parameter)
        }
        cls.aliases = {name: to for name, to in cls.aliases.items() if name not in cls.parameters}
        for name in vars(cls).get("ignored", ()):  # Subclasses inherit or replace these.
            add_accessors(cls, name, "Has no effect", cls._get_ignored, cls._set_ignored)
        for name, (target, factor) in cls.aliases.items():
            add_accessors(cls, name, f"{factor:g} x {target}", cls._get_alias, cls._set_alias)
        for name, declared in cls.parameters.items():
            add_accessors(cls, name, declared.help, getattr, setattr)
        cls.__signature__ = _signature(cls)  # type: ignore[attr-defined]

    def __init__(self, *positional: Any, preset: str = "default", **values: Any) -> None:
        if len(positional) > len(self.positional):
            names = ", ".join(self.positional) or "no parameters"
            raise InputError(f"{names} can be given by position; give the others by name")
        for name, value in zip(self.positional, positional, strict=False):
            if name in values:
                raise InputError(f"{name} is given twice, by position and by name")
            values[name] = value
        presets: dict[str, Mapping[str, Any]] = {"default": {}, **self.presets}
        if str(preset) not in presets:
            raise unknown_name("preset", preset, presets)
        self._lock = threading.RLock()
        self._values = {name: declared.default for name, declared in self.parameters.items()}
        self._ignored_values: dict[str, float] = {}
        for alias in self.aliases.keys() & values.keys():
            if (name := self.aliases[alias][0]) in values:
                raise InputError(f"{name} is given twice, as {name} and as {alias}")
            values[name] = self._from_alias(alias, values.pop(alias))
        for name, value in {**presets[preset], **values}.items():
            if name not in self.parameters:
                raise unknown_name("parameter", name, [*self.parameters, *self.aliases])
            self._values[name] = self.parameters[name].check(value)

    def getParameters(self) -> dict[str, Any]:
        """Every parameter's current value, by name."""
        return dict(self._values)

    def _changed(self, parameter: Parameter[Any]) -> None:
        """Called after a parameter has been set to a new value."""

    def _from_alias(self, alias: str, value: Any) -> Any:
        name, factor = self.aliases[alias]
        target = self.parameters[name]
        scaled = replace(target, name=alias, low=target.low * factor, high=target.high * factor)
        return scaled.check(value) / factor

    def _get_alias(self, alias: str) -> Any:
        name, factor = self.aliases[alias]
        return round(getattr(self, name) * factor, 9)  # Undoes the rounding of the division.

    def _set_alias(self, alias: str, value: Any) -> None:
        setattr(self, self.aliases[alias][0], self._from_alias(alias, value))

    def _get_ignored(self, name: str) -> float:
        return self._ignored_values.get(name, self.ignored[name])

    def _set_ignored(self, name: str, value: Any) -> None:
        value = Parameter(self.ignored[name], "", name=name).check(value)
        if name not in self._ignored_values:
            message = f"{type(self).__name__} has no {name}, so setting it has no effect"
            warnings.warn(message, stacklevel=3)
        self._ignored_values[name] = value

    def __repr__(self) -> str:
        changed = (
            f"{name}={value!r}"
            for name, value in self._values.items()
            if value != self.parameters[name].default
        )
        return f"{type(self).__name__}({', '.join(changed)})"

    if TYPE_CHECKING:  # For the accessors, which are made at run time.

        def __getattr__(self, name: str) -> Callable[..., Any]: ...


def _signature(cls: type[Configurable]) -> inspect.Signature:
    """What `help()` and editors show for the constructor."""
    defaults = {name: declared.default for name, declared in cls.parameters.items()}
    if cls.presets:
        defaults["preset"] = "default"
    argument = inspect.Parameter
    first = [
        argument(n, argument.POSITIONAL_OR_KEYWORD, default=defaults.pop(n)) for n in cls.positional
    ]
    rest = [argument(n, argument.KEYWORD_ONLY, default=value) for n, value in defaults.items()]
    return inspect.Signature(first + rest)

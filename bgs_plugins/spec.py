"""A method with its parameters, as it is typed: `[label=]name[:key=value,key=value]`."""

import ast
import itertools
import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from . import registry
from .contract.errors import InputError

MAX_SWEEP = 1000
"""The most combinations that one SPEC may stand for."""

_WORDS = {"true": True, "false": False, "none": None, "inf": math.inf, "-inf": -math.inf}
# Up to the next comma that is not inside brackets or quotes.
_SETTING = re.compile(r"""(?:\([^()]*\)|\[[^\[\]]*\]|"[^"]*"|'[^']*'|[^,])+""")


@dataclass(frozen=True)
class Spec:
    """One method with one set of parameters. `str()` gives it as it would be typed."""

    name: str
    parameters: Mapping[str, Any] = field(default_factory=dict)
    own_label: str = ""

    @property
    def label(self) -> str:
        """Its name in tables and charts."""
        return self.own_label or str(self)

    def create(self) -> Any:
        """Build the subtractor."""
        try:
            return registry.create(self.name, **self.parameters)
        except TypeError as error:  # How a plain function or class refuses an unknown keyword.
            raise InputError(f"cannot create {self}: {error}") from error

    def __str__(self) -> str:
        settings = ",".join(f"{key}={value}" for key, value in self.parameters.items())
        return f"{self.name}:{settings}" if settings else self.name


def parse_sweep(text: str) -> list[Spec]:
    """Every combination that `text` stands for. A repeated key is swept: `sda:C=3,C=5`."""
    if not isinstance(text, str):
        raise InputError(f"a method is given by its name, not as {text!r}; register it first")
    name, _, settings = (part.strip() for part in text.partition(":"))
    label, _, name = (part.strip() for part in name.rpartition("="))
    # In `mog2,history=5` or `mog2 history=5`, the colon is missing.
    if not name or set(label + name) & set(",=") or (label and name[0].isdigit()):
        raise InputError(f"write a method as name or [label=]name:key=value,..., not {text!r}")
    # Values are kept by their repr, so that a repeat is dropped while 1 and True stay apart.
    grid: dict[str, dict[str, Any]] = {}
    for setting in filter(str.strip, _SETTING.findall(settings)):
        key, _, written = (part.strip() for part in setting.partition("="))
        if not key.isidentifier() or not written:
            raise InputError(
                f"{setting.strip()!r} in the settings of {name} is not key=value; "
                f"to sweep a key, repeat it: {name}:key=1,key=2"
            )
        value = _value(written)
        grid.setdefault(key, {})[repr(value)] = value
    if (size := math.prod(map(len, grid.values()))) > MAX_SWEEP:
        raise InputError(f"the sweep of {name} has {size:,} combinations; the limit is {MAX_SWEEP}")
    combinations = itertools.product(*(values.values() for values in grid.values()))
    specs = []
    for values in combinations:
        parameters = dict(zip(grid, values, strict=True))
        swept = {key: value for key, value in parameters.items() if len(grid[key]) > 1}
        specs.append(Spec(name, parameters, label and str(Spec(label, swept))))
    return specs


def checked_specs(texts: Iterable[str]) -> list[Spec]:
    """All that `texts` stand for. Each is built once, so that a mistake shows before any work."""
    specs = [spec for text in texts for spec in parse_sweep(text)]
    for spec in specs:
        spec.create()
    return specs


def parse_spec(text: str) -> Spec:
    """The one method that `text` names, for commands that cannot sweep."""
    first, *others = parse_sweep(text)
    if others:
        raise InputError(f"{text!r} repeats a key, which sweeps it; give each key one value here")
    return first


def _value(written: str) -> Any:
    """A number, truth value, None, tuple or quoted text where it reads as one; else the text."""
    if written.lower() in _WORDS:
        return _WORDS[written.lower()]
    if re.fullmatch(r"0\d{1,18}", written):  # Python refuses leading zeros.
        return int(written)
    try:
        return ast.literal_eval(written)
    except (ValueError, TypeError, SyntaxError, MemoryError, RecursionError):
        return written

"""Methods and their parameters in words, from the declarations: for `bgs list` and the docs."""

import inspect
import re
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from . import registry
from .contract.parameters import Configurable, Parameter
from .subtractor import Subtractor

PARAMETERS_PAGE_COMMAND = "bgs list --markdown > docs/parameters.md"

_INTRODUCTION = f"""# Parameters

Give a parameter by name: `bgs_plugins.create("kde", nSamples=20)` in Python, or
`--method kde:nSamples=20` on the command line. Each has a getter and a setter, such as
`getNSamples()` and `setNSamples(20)`. Setting one that is marked "restarts" forgets the background.

`bgs list METHOD` prints the same for any installed method, [BGSLibrary's](adapters.md) included.
This page is made by `{PARAMETERS_PAGE_COMMAND}`.
"""


class Row(NamedTuple):
    """One parameter."""

    name: str
    default: str
    allowed: str
    meaning: str


def family(name: str) -> list[str]:
    """The methods that are named `name.something`, unless `name` is a method itself."""
    names = [] if name in registry.OWN_METHODS else registry.methods()
    return [] if name in names else [one for one in names if one.startswith(f"{name}.")]


def summary(name: str) -> str:
    """The first paragraph of a method's docstring, on one line."""
    text = inspect.cleandoc(registry.factory(name).__doc__ or "")
    return " ".join(text.partition("\n\n")[0].split())


def rows(name: str) -> list[Row]:
    """A method's declared parameters, or else the named arguments of its factory."""
    factory = registry.factory(name)
    if isinstance(factory, type) and issubclass(factory, Configurable):
        return [_row(parameter) for parameter in factory.parameters.values()]
    return [
        Row(one.name, "required" if one.default is one.empty else _written(one.default), "", "")
        for one in registry.arguments(name)
    ]


def presets(name: str) -> dict[str, str]:
    """The values that each of a method's presets stands for."""
    factory = registry.factory(name)
    if not (isinstance(factory, type) and issubclass(factory, Configurable)):
        return {}
    return {
        preset: ", ".join(f"{key}={_written(value)}" for key, value in values.items())
        for preset, values in factory.presets.items()
    }


def parameters_page() -> str:
    """The Markdown reference of our methods and OpenCV's, which every installation has."""
    common = [_row(parameter) for parameter in Subtractor.parameters.values()]
    sections = [
        _INTRODUCTION,
        "## Common to our methods\n\nA method's own table repeats a row only where it differs.\n",
        _table(common),
    ]
    for name in (*registry.OWN_METHODS, *registry.OPENCV_METHODS):
        own = [row for row in rows(name) if name not in registry.OWN_METHODS or row not in common]
        sections += [f"## `{name}`\n\n{summary(name)}\n", _table(own)]
        sections += [f'`preset="{key}"` sets `{text}`.\n' for key, text in presets(name).items()]
    return "\n".join(sections)


def _row(parameter: Parameter[Any]) -> Row:
    meaning = f"{parameter.help} (restarts)".strip() if parameter.restarts else parameter.help
    return Row(parameter.name, _written(parameter.default), parameter.allowed, meaning)


def _written(value: Any) -> str:
    return f"{value:.7g}" if isinstance(value, float) else repr(value)


def _table(parameters: Iterable[Row]) -> str:
    def line(cells: Sequence[str]) -> str:
        return "| " + " | ".join(re.sub(r"[|<]", r"\\\g<0>", cell) for cell in cells) + " |\n"

    lines = [line((f"`{row.name}`", f"`{row.default}`", *row[2:])) for row in parameters]
    return "".join([line(("Parameter", "Default", "Values", "Meaning")), line(["--"] * 4), *lines])

"""The forms that the commands' options take."""

from typing import Any

import typer


def option(metavar: str, help: str, *names: str, **settings: Any) -> Any:
    """An option with a value, which `metavar` stands for."""
    return typer.Option(*names, metavar=metavar, help=help, **settings)


def flag(name: str, help: str) -> Any:
    """An option without a value. It has a `--no-` form only if its name gives one."""
    return typer.Option(name, help=help)


def method_option(default: str) -> Any:
    """The `--method` of a command that takes several."""
    form = "[label=]name[:key=value,...]. A repeated key is swept. Repeat for more methods."
    return option("SPEC", f"{form}  [default: {default}]", "--method")

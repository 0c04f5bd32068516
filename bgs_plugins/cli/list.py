"""`bgs list`: the installed methods, or one method's parameters."""

from collections.abc import Iterable
from typing import Annotated

import typer

from .options import flag
from .printing import print_rows


def list_methods(
    method: Annotated[
        str | None, typer.Argument(metavar="[METHOD]", help="Show this method's parameters.")
    ] = None,
    markdown: Annotated[
        bool, flag("--markdown", "Print the reference page of all parameters.")
    ] = False,
) -> None:
    """List the installed methods, or one method's parameters."""
    from .. import listing, registry

    if markdown and method:
        raise typer.BadParameter("--markdown covers every method, so name none")
    if markdown:
        typer.echo(listing.parameters_page(), nl=False)
    elif method and (family := listing.family(method)):
        _print_methods(family)
    elif method:
        rows = listing.rows(method)
        typer.echo(f"{method}: {listing.summary(method)}".removesuffix(": ") + "\n")
        if rows:
            print_rows(("Parameter", "Default", "Values", "Meaning"), rows)
        else:
            typer.echo("It has no parameters.")
        for preset, values in listing.presets(method).items():
            typer.echo(f"\npreset={preset} sets {values}")
    else:
        names = registry.methods()
        _print_methods(names)
        if not any(name.startswith("bgslibrary.") for name in names):
            typer.echo("`bgs list bgslibrary` says how to add BGSLibrary's algorithms.")


def _print_methods(names: Iterable[str]) -> None:
    from ..listing import summary

    print_rows(("Method", "What it is"), ((name, summary(name)) for name in names))
    typer.echo("\n`bgs list METHOD` shows a method's parameters.")

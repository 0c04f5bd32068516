"""`bgs compile`: compile the kernels now, so that no later run waits for them."""

from typing import Annotated

from .options import option
from .progress import progress, say


def compile_methods(
    method: Annotated[
        list[str] | None, option("SPEC", "Repeat for more methods.  [default: all of ours]")
    ] = None,
) -> None:
    """Compile the methods for this processor now, as when building a container image."""
    from ..compiling import compile_kernels, own_specs
    from ..kernels.cache import writable_folder
    from ..spec import checked_specs

    specs = checked_specs(method) if method else own_specs()
    folder = writable_folder()
    with progress("Compiling", len(specs), unit="methods") as bar:
        for spec in specs:
            compile_kernels(spec)
            bar.advance()
    say(f"compiled {', '.join(dict.fromkeys(spec.name for spec in specs))} into {folder}")

"""Whether a result may be written where it was asked for."""

from pathlib import Path

from tabatlas.core.errors import AtlasError


def check_output(output: Path, *inputs: Path) -> None:
    """Raise before the work, rather than after it, if the result could not or must not be written there."""
    if output.is_dir():
        raise AtlasError(f"{output} is a folder. Give -o a file name.")
    if not output.parent.is_dir():
        raise AtlasError(f"There is no folder {output.parent}. Create it, or give -o another path.")
    if output.exists() and any(source.exists() and output.samefile(source) for source in inputs):
        raise AtlasError(f"{output} is an input, and would be overwritten. Give -o another name.")

"""Arguments and options that several commands share."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import fields
from functools import wraps
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from tabatlas.core.errors import AtlasError
from tabatlas.tables.options import FileOptions

if TYPE_CHECKING:
    import pandas as pd

File = Annotated[
    Path, Argument(help="A CSV, TSV, Parquet, Excel or JSON Lines file, or a folder of partitions.", show_default=False)
]
Model = Annotated[Path, Argument(help="A file from `tabatlas fit`.", show_default=False)]
TableOutput = Annotated[
    Path | None,
    Option("--output", "-o", help="A .csv, .tsv, .parquet or .jsonl file. By default, CSV on standard output."),
]
Kinds = Annotated[
    list[str] | None,
    Option("--kind", metavar="COLUMN=KIND", help="number, category, both, date, text or ignore. Repeatable."),
]
MissingTarget = Annotated[str, Option(metavar="VALUE", help="A value of the target that means missing; auto or none.")]
Json = Annotated[bool, Option("--json", help="Print JSON, for a script.")]
Device = Annotated[str, Option(help="auto, cpu, cuda or cuda:N.")]
Threads = Annotated[int | None, Option("--n-jobs", help="Threads. All physical cores by default.")]
Cluster = Annotated[str | None, Option(metavar="ADDRESS", help="A Dask scheduler whose workers do the work.")]
MovedCheckpoint = Annotated[
    Path | None, Option("--checkpoint", help="Where the model's in-context weights are now, if they have moved.")
]


_FILE_OPTIONS = {
    "header": Option("--header/--no-header", help="Whether the first row names the columns.", show_default=False),
    "sheet": Option(help="The sheet of a workbook."),
    "decimal": Option(help="The decimal mark, '.' or ',', where the file does not show it."),
    "day_first": Option("--day-first/--month-first", help="How to read 01/02/2024.", show_default=False),
    "separator": Option(help="One character, tab or space. By default, found from the file."),
    "pad_rows": Option("--pad-rows", help="Fill rows that end early with empty cells."),
}
PLAIN = FileOptions()


def with_file_options(command: Callable[..., None]) -> Callable[..., None]:
    """Show the command's `reading` parameter to the user as one option for each of its fields."""

    @wraps(command)
    def gathered(*arguments: Any, **named: Any) -> None:
        reading = FileOptions(**{name: named.pop(name) for name in _FILE_OPTIONS if name in named})
        command(*arguments, reading=reading, **named)

    own = [parameter for name, parameter in signature(command).parameters.items() if name != "reading"]
    added = [
        Parameter(
            field.name,
            Parameter.KEYWORD_ONLY,
            default=field.default,
            annotation=Annotated[field.type, _FILE_OPTIONS[field.name]],
        )
        for field in fields(FileOptions)
    ]
    gathered.__signature__ = Signature([*own, *added])  # type: ignore[attr-defined]
    gathered.__annotations__ = {parameter.name: parameter.annotation for parameter in (*own, *added)}
    return gathered


def read_file(file: Path, reading: FileOptions) -> "pd.DataFrame":
    """The cells, untyped: the schema decides how to read them at fit, and replays that at predict."""
    from tabatlas.tables.files import read_cells

    cells = read_cells(file, reading)
    if not len(cells):
        raise AtlasError(f"{file} has no rows below its header.")
    return cells


def on_cluster(address: str | None) -> AbstractContextManager[Any]:
    from tabatlas.scale.cluster import Cluster

    return nullcontext() if address is None else Cluster(address)


def open_model(path: Path, needs: str, checkpoint: Path | None, device: str = "auto", n_jobs: int | None = None) -> Any:
    """The saved estimator, if it has the method that the command `needs`."""
    from tabatlas import load

    estimator = load(path, device=device, n_jobs=n_jobs, checkpoint=checkpoint)
    if not hasattr(estimator, needs):
        raise AtlasError(f"{path} holds an {type(estimator).__name__}, which has no {needs}. Use `tabatlas fit`.")
    return estimator


def parse_kinds(pairs: list[str] | None) -> dict[str, str] | None:
    """The `--kind COLUMN=KIND` options as a mapping."""
    if not pairs:
        return None
    kinds = {}
    for pair in pairs:
        name, equals, kind = pair.rpartition("=")
        if not equals:
            raise AtlasError(f"--kind {pair} has no '='. Write it as COLUMN=KIND, such as Store=category.")
        kinds[name] = kind.strip().lower()
    return kinds

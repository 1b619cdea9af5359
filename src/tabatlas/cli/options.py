"""Arguments and options that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from tabatlas.core.errors import AtlasError

if TYPE_CHECKING:
    import pandas as pd

File = Annotated[Path, Argument(help="A CSV, TSV, Parquet, Excel or JSON Lines file.", show_default=False)]
Model = Annotated[Path, Argument(help="A file from `tabatlas fit`.", show_default=False)]
TableOutput = Annotated[
    Path | None,
    Option("--output", "-o", help="A .csv, .tsv, .parquet or .jsonl file. By default, CSV on standard output."),
]
Header = Annotated[
    bool | None, Option("--header/--no-header", help="Whether the first row names the columns.", show_default=False)
]
Sheet = Annotated[str | None, Option(help="The sheet of a workbook.")]
Decimal = Annotated[str | None, Option(help="The decimal mark, '.' or ',', where the file does not show it.")]
DayFirst = Annotated[
    bool | None, Option("--day-first/--month-first", help="How to read 01/02/2024.", show_default=False)
]
Kinds = Annotated[
    list[str] | None,
    Option("--kind", metavar="COLUMN=KIND", help="number, category, both, date, text or ignore. Repeatable."),
]
Json = Annotated[bool, Option("--json", help="Print JSON, for a script.")]
Device = Annotated[str, Option(help="auto, cpu, cuda or cuda:N.")]
Threads = Annotated[int | None, Option("--n-jobs", help="Threads. All physical cores by default.")]
MovedCheckpoint = Annotated[
    Path | None, Option("--checkpoint", help="Where the model's in-context weights are now, if they have moved.")
]


def read_file(
    file: Path, header: bool | None, sheet: str | None, decimal: Any, day_first: bool | None
) -> "pd.DataFrame":
    """The cells, untyped: the schema decides how to read them at fit, and replays that at predict."""
    from tabatlas.tables.files import read_cells

    cells = read_cells(file, header=header, sheet=sheet, decimal=decimal, day_first=day_first)
    if not len(cells):
        raise AtlasError(f"{file} has no rows below its header.")
    return cells


def open_model(path: Path, needs: str, checkpoint: Path | None, device: str = "auto", n_jobs: int | None = None) -> Any:
    """The saved estimator, if it has the method that the command `needs`."""
    from tabatlas import load

    estimator = load(path, device=device, n_jobs=n_jobs, checkpoint=checkpoint)
    if not hasattr(estimator, needs):
        raise AtlasError(f"{path} holds an {type(estimator).__name__}, which has no {needs}. Use `tabatlas fit`.")
    return estimator


def parse_kinds(pairs: list[str] | None) -> dict[str, str] | None:
    for pair in pairs or ():
        if "=" not in pair:
            raise AtlasError(f"--kind {pair} has no '='. Write it as COLUMN=KIND, such as Store=category.")
    return {pair.rpartition("=")[0]: pair.rpartition("=")[2].strip().lower() for pair in pairs} if pairs else None


def check_output(output: Path, *inputs: Path) -> None:
    """Raise before the work, rather than after it, if the result could not or must not be written there."""
    if output.is_dir():
        raise AtlasError(f"{output} is a folder. Give -o a file name.")
    if not output.parent.is_dir():
        raise AtlasError(f"There is no folder {output.parent}. Create it, or give -o another path.")
    if output.exists() and any(source.exists() and output.samefile(source) for source in inputs):
        raise AtlasError(f"{output} is an input, and would be overwritten. Give -o another name.")

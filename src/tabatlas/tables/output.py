"""Table files out. Text that a spreadsheet would run as a formula stays text."""

import sys
from pathlib import Path
from typing import BinaryIO

import pandas as pd

from tabatlas.core.atomic import replacing
from tabatlas.core.errors import TableError
from tabatlas.tables.files import JSON_LINES, PARQUET, WORKBOOKS

_FORMULA = r"\s*[-+=@]|[\t\r]"
_HARMLESS = r"[-+]?[$€£¥]?[\d.,' ]*(?:[eE][-+]?\d+)? ?[%€]?|[-+]inf|--"


def check_writable(path: Path) -> None:
    """Raise, before any work is done, if no table could be written in the format that the name asks for."""
    if path.suffix.lower() in WORKBOOKS:
        raise TableError(f"Workbooks cannot be written. Use {path.with_suffix('.csv').name}, which Excel opens.")


def keeps_types(target: Path | None) -> bool:
    """Whether the format stores numbers and dates as such. In CSV, a cell is best kept as it was spelled."""
    return target is not None and _suffix(target) in PARQUET | JSON_LINES


def _suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def write_table(table: pd.DataFrame, target: Path | None, header: bool = True) -> None:
    """In the format that the file's suffix names, or as CSV on standard output."""
    if target is None:
        _write_delimited(table, sys.stdout.buffer, ",", None, header)
        return
    suffix, compression = _suffix(target), "gzip" if target.suffix.lower() == ".gz" else None
    with replacing(target) as stream:
        if suffix in PARQUET:
            table.to_parquet(stream, index=False)
        elif suffix in JSON_LINES:
            options = {"date_format": "iso", "double_precision": 15, "force_ascii": False, "compression": compression}
            table.to_json(stream, orient="records", lines=True, **options)
        else:
            _write_delimited(table, stream, "\t" if suffix == ".tsv" else ",", compression, header)


def _write_delimited(
    table: pd.DataFrame, stream: BinaryIO, separator: str, compression: str | None, header: bool
) -> None:
    inert = pd.DataFrame({i: _inert(column) for i, (_, column) in enumerate(table.items())}, copy=False)
    names = _inert(pd.Series(table.columns, dtype="str")).tolist()
    inert.to_csv(
        stream, sep=separator, index=False, header=header and names, lineterminator="\n", compression=compression
    )


def _inert(column: pd.Series) -> pd.Series:
    """A leading apostrophe is how spreadsheets mark text. Negative numbers need none."""
    if column.dtype.kind != "O":
        return column
    text = column.astype("str")
    risky = text.str.match(_FORMULA) & ~text.str.fullmatch(_HARMLESS)
    return text.mask(risky, "'" + text) if risky.any() else text

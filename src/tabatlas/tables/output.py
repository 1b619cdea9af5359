"""Table files out. Text that a spreadsheet would run as a formula stays text."""

from pathlib import Path
from typing import BinaryIO

import pandas as pd

from tabatlas.core.atomic import replacing
from tabatlas.core.errors import TableError
from tabatlas.tables.files import JSON_LINES, PARQUET, WORKBOOKS, with_types

_FORMULA = r"\s*[-+=@]|[\t\r]"
_HARMLESS = r"[-+]?[$€£¥]?[\d.,' ]*(?:[eE][-+]?\d+)? ?[%€]?|[-+]inf|--"


def check_writable(path: Path) -> None:
    """Raise, before any work is done, if no table could be written in the format that the name asks for."""
    if path.suffix.lower() in WORKBOOKS:
        raise TableError(f"Workbooks cannot be written. Use {path.with_suffix('.csv').name}, which Excel opens.")


def write_table(cells: pd.DataFrame, added: pd.DataFrame, target: Path | BinaryIO, typed: bool) -> None:
    """Write an input's `cells` with columns `added`: by the file's suffix, or as CSV to a stream.

    CSV keeps each cell as it was spelled. The other formats get numbers and dates, unless `typed` says that the
    cells have their types already.
    """
    if not isinstance(target, Path):
        _write_delimited(pd.concat([cells, added], axis=1), target, ",", None)
        return
    suffix = Path(target.name.lower().removesuffix(".gz")).suffix
    compression = "gzip" if target.suffix.lower() == ".gz" else None
    table = pd.concat([with_types(cells) if suffix in PARQUET | JSON_LINES and not typed else cells, added], axis=1)
    with replacing(target) as stream:
        if suffix in PARQUET:
            table.to_parquet(stream, index=False)
        elif suffix in JSON_LINES:
            table.to_json(
                stream,
                orient="records",
                lines=True,
                date_format="iso",
                double_precision=15,
                force_ascii=False,
                compression=compression,
            )
        else:
            _write_delimited(table, stream, "\t" if suffix == ".tsv" else ",", compression)


def _write_delimited(table: pd.DataFrame, stream: BinaryIO, separator: str, compression: str | None) -> None:
    inert = pd.DataFrame({i: _inert(column) for i, (_, column) in enumerate(table.items())}, copy=False)
    names = _inert(pd.Series(table.columns, dtype="str")).tolist()
    inert.to_csv(stream, sep=separator, index=False, header=names, lineterminator="\n", compression=compression)


def _inert(column: pd.Series) -> pd.Series:
    """A leading apostrophe is how spreadsheets mark text. Negative numbers need none."""
    if column.dtype.kind != "O":
        return column
    text = column.astype("str")
    risky = text.str.match(_FORMULA) & ~text.str.fullmatch(_HARMLESS)
    return text.mask(risky, "'" + text) if risky.any() else text

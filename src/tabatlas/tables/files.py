"""Table files in: CSV and its relatives, Parquet, Excel and JSON Lines."""

import json
import os
from pathlib import Path

import charset_normalizer
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from python_calamine import CalamineError, CalamineWorkbook

from tabatlas.core.errors import TableError, suggest
from tabatlas.core.progress import warn
from tabatlas.tables.cells import missing_spellings, spell
from tabatlas.tables.delimited import read_delimited
from tabatlas.tables.formats import Conventions, Format, recognise
from tabatlas.tables.frames import from_arrow
from tabatlas.tables.layout import check_header, first_table_row, name_columns
from tabatlas.tables.numbers import DecimalMark, as_text, whole_numbers

PARQUET = {".parquet", ".pq"}
JSON_LINES = {".jsonl", ".ndjson", ".json"}
WORKBOOKS = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}


def read_table(
    path: str | os.PathLike[str],
    *,
    header: bool | None = None,
    sheet: str | None = None,
    decimal: DecimalMark | None = None,
    day_first: bool | None = None,
) -> pd.DataFrame:
    """Read a CSV, TSV, Parquet, Excel or JSON Lines file, with numbers and dates typed.

    The encoding, the separator and the header are found from the file. A column is converted only if all of
    it can be, in one way: ids such as 007 and dates such as 01/02/2024 stay text, for a model to read as it
    did at fit.

    Args:
        header: Whether the first row of the table names the columns. By default it does, and a first row
            that looks like data is an error. Without a header the columns are `column_1`, `column_2`, ...
        sheet: The sheet to read, where a workbook has several tables.
        decimal: The decimal mark, where the file does not show it.
        day_first: Whether 01/02/2024 is 1 February, where the file does not show it.
    """
    cells = read_cells(path, header=header, sheet=sheet, decimal=decimal, day_first=day_first)
    return cells if Path(path).suffix.lower() in PARQUET else with_types(cells)


def read_cells(
    path: str | os.PathLike[str],
    *,
    header: bool | None = None,
    sheet: str | None = None,
    decimal: DecimalMark | None = None,
    day_first: bool | None = None,
) -> pd.DataFrame:
    """A file's cells as they are stored: text, except in Parquet. The options are `read_table`'s."""
    path = Path(path).expanduser()
    if decimal not in (None, ".", ","):
        raise TableError(f"The decimal mark must be '.' or ',', not {decimal!r}.")
    if not path.exists():
        nearby = [other.name for other in path.parent.glob(f"*{path.suffix}") if other.is_file()]
        raise TableError(f"There is no file {path}. {suggest(path.name, nearby, 5) if nearby else 'Check the path.'}")
    suffixes = {suffix.lower() for suffix in path.suffixes[-2:] if suffix == path.suffix or path.suffix == ".gz"}
    try:
        if suffixes & PARQUET:
            frame = from_arrow(pq.read_table(path))
        elif suffixes & WORKBOOKS:
            frame = _read_workbook(path, header, sheet)
        elif suffixes & JSON_LINES:
            frame = _read_json_lines(_read_text(path))
        else:
            frame, separator = read_delimited(_read_text(path), header)
            decimal = decimal or _implied_decimal(frame, separator)
    except (TableError, OSError, pa.ArrowException, CalamineError) as error:
        raise TableError(f"Cannot read {path}: {error}") from error
    return Conventions(decimal, None if day_first is None else "dmy" if day_first else "mdy").attach(frame)


def _implied_decimal(cells: pd.DataFrame, separator: str) -> DecimalMark | None:
    """The mark that the first rows show. Failing that, a file that commas divide has decimal points."""
    shown = Conventions().completed(recognise(column) for _, column in cells.head(1000).items()).decimal
    return shown or ("." if separator == "," else None)


def with_types(cells: pd.DataFrame) -> pd.DataFrame:
    """A table of text with each column converted, where that loses nothing."""
    formats = {name: recognise(column) for name, column in cells.items()}
    conventions = Conventions.of(cells).completed(formats.values())
    typed = {name: _typed(cells[name], found.settled(conventions)) for name, found in formats.items()}
    return conventions.attach(pd.DataFrame(typed, index=cells.index, copy=False))


def _typed(column: pd.Series, found: Format) -> pd.Series:
    if found.doubt:
        warn(f"{found.ambiguity(column.name)} It is left as text.")
    if column.dtype != "str":
        return column
    if found.doubt or found.strays or found.type in ("words", "clock"):
        column = column.mask(column.isin(missing_spellings(column.dropna().unique().tolist())))
        lowered = column.str.lower()
        return lowered == "true" if len(column) and lowered.isin(["true", "false"]).all() else column
    if found.type == "date":
        milliseconds = pd.Series(found.read(column, Conventions()) * 1000).round().astype("Int64")
        return pa.array(milliseconds).cast(pa.timestamp("ms")).to_pandas().dt.as_unit("us")
    if (whole := whole_numbers(as_text(column))) is not None:
        exact = not whole.null_count or np.abs(whole.drop_null().to_numpy()).max() >= 2**53
        return from_arrow(pa.table([whole], ["whole"]))["whole"] if exact else whole.to_pandas()
    if column.str.fullmatch(r"\d{16,}").any():  # Ids too long for int64 would run together as floats.
        return column
    values = pd.Series(found.read(column, Conventions()))
    grouped_wholes = (values.abs() < 2**53).all() and not column.str.contains(f"[{found.decimal or '.'}%eE]").any()
    return values.astype("int64") if grouped_wholes else values


def _read_text(path: Path) -> str:
    with pa.input_stream(str(path)) as stream:  # Unpacks .gz, .bz2 and .zst.
        found = charset_normalizer.from_bytes(stream.read(), cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1.1)
    if (best := found.best()) is None:
        raise TableError("It is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8.")
    return str(best)


def _read_workbook(path: Path, header: bool | None, sheet: str | None) -> pd.DataFrame:
    with CalamineWorkbook.from_path(path) as book:
        sheets = {name: book.get_sheet_by_name(name) for name in book.sheet_names}
    if sheet is None:
        tables = [name for name, found in sheets.items() if found.height > 1 and found.width > 1]
        if len(tables) > 1:
            raise TableError(
                f"It has several tables. Choose one with --sheet (sheet=): {', '.join(map(repr, tables))}."
            )
        sheet = (tables or list(sheets))[0]
    if sheet not in sheets:
        raise TableError(f"It has no sheet {sheet!r}. {suggest(sheet, sheets)}")
    grid = [
        [cell.strip() if isinstance(cell, str) else spell(cell) for cell in row] for row in sheets[sheet].to_python()
    ]
    start = first_table_row(grid[:200])
    names, body = ([], grid[start:]) if header is False else (grid[start], grid[start + 1 :])
    if header is None:
        check_header(names, body[:200])
    cells = pd.DataFrame(body, columns=range(len(grid[0])), dtype="str")
    return name_columns(cells.mask(cells == ""), names)


def _read_json_lines(text: str) -> pd.DataFrame:
    decoder, records = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str), []
    for number, line in enumerate(text.split("\n"), 1):
        try:
            record = decoder.decode(line) if line.strip() else {}
        except (ValueError, RecursionError):
            record = None
        if not isinstance(record, dict):
            raise TableError(f"Line {number:,} is not one JSON object. JSON Lines holds a whole row on each line.")
        if record:
            records.append(record)
    return pd.DataFrame(records, dtype=object).astype("str")

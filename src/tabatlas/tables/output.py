"""Writes table files, a piece at a time. Text that a spreadsheet would run as a formula is marked as text."""

import gzip
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from tabatlas.core.atomic import replacing
from tabatlas.core.errors import TableError
from tabatlas.tables.files import JSON_LINES, PARQUET, WORKBOOKS, suffix_of
from tabatlas.tables.frames import from_arrow

_FORMULA_START = r"^([\s\pZ]*[-+=@]|[\t\r])"
_FORMULA_CHARACTERS = b"-+=@\t\r"
_HARMLESS = r"^([-+]?[$€£¥]?[\d.,' ]*(?:[eE][-+]?\d+)? ?[%€]?|[-+]inf|--)$"
"""Matches cells that start like a formula and are only a signed number or a dash."""

_TEXT = pa.large_string()
_GZIP_LEVEL = 5


def check_writable(path: Path) -> None:
    """Raise, before any work is done, if no table can be written in the format that the name asks for."""
    if suffix_of(path) in WORKBOOKS:
        raise TableError(
            f"Cannot write {path.name}: workbooks can only be read. "
            f"Use {path.with_suffix('.csv').name}, which Excel opens."
        )
    if path.suffix.lower() in (".bz2", ".zst"):
        raise TableError(
            f"Cannot write {path.name}: output can only be compressed with gzip. Use {path.with_suffix('.gz').name}."
        )


def keeps_types(target: Path | None) -> bool:
    """Tell whether the format stores numbers and dates as such. In CSV, a cell is best kept as it was written."""
    return target is not None and suffix_of(target) in PARQUET | JSON_LINES


def as_arrow(column: pd.Series) -> pa.Array:
    """Convert a column to Arrow. Labels of mixed types, and whole numbers too long for Arrow, become text."""
    try:
        return pa.array(column)
    except (pa.ArrowException, OverflowError):
        return pa.array(column.astype("str"))


def write_table(table: pd.DataFrame, target: Path | None, header: bool = True) -> None:
    """Write a dataframe in the format that the target's suffix names, or as CSV on standard output."""
    columns = [as_arrow(column) for _, column in table.items()]
    names = [str(name) for name in table.columns]
    write_pieces([pa.table(columns, names)], target, header)


def write_pieces(tables: Iterable[pa.Table], target: Path | None, header: bool = True) -> None:
    """Write one table or more, all with the same columns, as one file. Without a target, write CSV to stdout."""
    tables = iter(tables)
    first = next(tables)
    pieces = chain([first], tables)
    suffix = "" if target is None else suffix_of(target)
    with _open_output(target) as stream:
        if suffix in PARQUET:
            with pq.ParquetWriter(stream, first.schema) as writer:
                for piece in pieces:
                    writer.write_table(piece)
        elif suffix in JSON_LINES:
            stream.writelines(_json_lines(piece) for piece in pieces if len(piece))
        else:
            separator = "\t" if suffix == ".tsv" else ","
            if header:
                pieces = chain([_header_row(first.column_names)], pieces)
            stream.writelines(_delimited_lines(piece, separator) for piece in pieces if len(piece))


@contextmanager
def _open_output(target: Path | None) -> Iterator[Any]:
    """Open a binary stream. A file takes the place of any earlier one only once it has been written in full."""
    if target is None:
        yield sys.stdout.buffer
        return
    with ExitStack() as stack:
        stream: Any = stack.enter_context(replacing(target))
        if target.suffix.lower() == ".gz" and suffix_of(target) not in PARQUET:  # Parquet compresses itself.
            # With no name or time in its header, the same table always gives the same bytes.
            compressor = gzip.GzipFile(filename="", mode="wb", compresslevel=_GZIP_LEVEL, fileobj=stream, mtime=0)
            stream = stack.enter_context(compressor)
        yield stream


def _header_row(names: list[str]) -> pa.Table:
    return pa.table([[name] for name in names], names)


def _json_lines(table: pa.Table) -> bytes:
    frame = from_arrow(table)
    text = frame.to_json(orient="records", lines=True, date_format="iso", double_precision=15, force_ascii=False)
    return text.encode()


def _delimited_lines(table: pa.Table, separator: str) -> pa.Buffer:
    """Return the rows as lines of CSV. Arrow's own writer quotes every text, and pandas' is ten times as slow."""
    columns = [_delimited_cells(column.combine_chunks(), separator) for column in table.columns]
    empty_cell = '""' if len(columns) == 1 else ""  # Readers would skip a line with nothing on it.
    lines = pc.binary_join_element_wise(
        *columns, _scalar(separator), null_handling="replace", null_replacement=empty_cell
    )
    # Arrow takes the last argument as the separator, so joining each line to "" puts a newline after it.
    lines = pc.binary_join_element_wise(lines, _scalar(""), _scalar("\n"))
    return _bytes_of(lines)


def _delimited_cells(column: pa.Array, separator: str) -> pa.Array:
    """Convert a column to the text of its cells, escaped and quoted where necessary."""
    if pa.types.is_integer(column.type):
        return column.cast(_TEXT)
    if pa.types.is_floating(column.type):
        return pc.if_else(pc.is_nan(column), None, column.cast(_TEXT))
    if column.type not in (pa.string(), _TEXT):
        column = _as_pandas_would_write(column)
    cells = column.cast(_TEXT)

    # Most columns need neither step below, which one quick look at their bytes can show.
    content = _bytes_of(cells).to_pybytes()
    if any(byte in content for byte in _FORMULA_CHARACTERS):
        cells = _escape_formulas(cells)
    special_characters = f'{separator}"\r\n'
    if any(byte in content for byte in special_characters.encode()):
        needs_quotes = pc.match_substring_regex(cells, f"[{special_characters}]")
        cells = pc.if_else(needs_quotes, _quoted(cells), cells)
    return cells


def _as_pandas_would_write(column: pa.Array) -> pa.Array:
    """Convert dates, booleans and other types to text in pandas' way."""
    series = from_arrow(pa.table([column], ["cells"]))["cells"]
    return pa.chunked_array(pa.array(series.astype("str"))).combine_chunks()


def _escape_formulas(cells: pa.Array) -> pa.Array:
    """Put an apostrophe, which is how spreadsheets mark text, before each cell that would be run as a formula."""
    starts_like_formula = pc.match_substring_regex(cells, _FORMULA_START)
    if not starts_like_formula.true_count:
        return cells
    is_formula = pc.and_not(starts_like_formula, pc.match_substring_regex(cells, _HARMLESS))
    return pc.if_else(is_formula, pc.utf8_replace_slice(cells, 0, 0, "'"), cells)


def _quoted(cells: pa.Array) -> pa.Array:
    escaped = pc.replace_substring(cells, '"', '""')
    return pc.binary_join_element_wise(_scalar('"'), escaped, _scalar('"'), _scalar(""))


def _scalar(text: str) -> pa.Scalar:
    return pa.scalar(text, _TEXT)


def _bytes_of(cells: pa.Array) -> pa.Buffer:
    """Return the bytes of all the cells, one after another, without copying them."""
    _, offset_buffer, content = cells.buffers()
    if content is None:
        return pa.py_buffer(b"")
    offsets = np.frombuffer(offset_buffer, np.int64)
    start = offsets[cells.offset]
    end = offsets[cells.offset + len(cells)]
    return content[start:end]

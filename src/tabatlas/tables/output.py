"""Table files out, a piece at a time. Text that a spreadsheet would run as a formula stays text."""

import gzip
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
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

_FORMULA = r"^([\s\pZ]*[-+=@]|[\t\r])"
_HARMLESS = r"^([-+]?[$€£¥]?[\d.,' ]*(?:[eE][-+]?\d+)? ?[%€]?|[-+]inf|--)$"
_TEXT = pa.large_string()


def check_writable(path: Path) -> None:
    """Raise, before any work is done, if no table could be written in the format that the name asks for."""
    if suffix_of(path) in WORKBOOKS:
        raise TableError(f"Workbooks cannot be written. Use {path.with_suffix('.csv').name}, which Excel opens.")
    if path.suffix.lower() in (".bz2", ".zst"):
        raise TableError(f"Of the compressions, only .gz can be written. Use {path.with_suffix('.gz').name}.")


def keeps_types(target: Path | None) -> bool:
    """Whether the format stores numbers and dates as such. In CSV, a cell is best kept as it was spelled."""
    return target is not None and suffix_of(target) in PARQUET | JSON_LINES


def write_table(table: pd.DataFrame, target: Path | None, header: bool = True) -> None:
    write_pieces(
        [pa.table([as_arrow(column) for _, column in table.items()], list(map(str, table.columns)))], target, header
    )


def as_arrow(column: pd.Series) -> pa.Array:
    """Labels of mixed types, and whole numbers too long for Arrow, become text."""
    try:
        return pa.array(column)
    except (pa.ArrowException, OverflowError):
        return pa.array(column.astype("str"))


def write_pieces(tables: Iterable[pa.Table], target: Path | None, header: bool = True) -> None:
    """One table or more, all of one schema, in the format that the suffix names, or as CSV on standard output."""
    tables, suffix = iter(tables), suffix_of(target) if target else ""
    first = next(tables)
    with ExitStack() as stack:
        stream: Any = sys.stdout.buffer if target is None else stack.enter_context(replacing(target))
        if suffix in PARQUET:
            writer = stack.enter_context(pq.ParquetWriter(stream, first.schema))
            for table in chain([first], tables):
                writer.write_table(table)
            return
        if target and target.suffix.lower() == ".gz":
            stream = stack.enter_context(gzip.GzipFile("", "wb", 5, stream, mtime=0))
        separator = "\t" if suffix == ".tsv" else ","
        if header and suffix not in JSON_LINES:
            stream.writelines(_lines(pa.table([[name] for name in first.column_names], first.column_names), separator))
        for table in chain([first], tables):
            stream.writelines([_json_lines(table)] if suffix in JSON_LINES else _lines(table, separator))


def _json_lines(table: pa.Table) -> bytes:
    options = {"date_format": "iso", "double_precision": 15, "force_ascii": False}
    return from_arrow(table).to_json(orient="records", lines=True, **options).encode() if len(table) else b""


def _lines(table: pa.Table, separator: str) -> Iterator[pa.Buffer]:
    """Arrow's own CSV writer quotes every text, and pandas' is ten times as slow."""
    if len(table):
        cells = [_spelled(column.combine_chunks(), separator) for column in table.columns]
        lines = pc.binary_join_element_wise(
            *cells, pa.scalar(separator, _TEXT), null_handling="replace", null_replacement='""' * (len(cells) == 1)
        )
        yield _characters(pc.binary_join_element_wise(lines, pa.scalar("", _TEXT), pa.scalar("\n", _TEXT)))


def _characters(cells: pa.Array) -> pa.Buffer:
    """All the cells' bytes, one after another."""
    _, offsets, characters = cells.buffers()
    start, end = np.frombuffer(offsets, np.int64)[[cells.offset, cells.offset + len(cells)]]
    return (characters or pa.py_buffer(b""))[start:end]


def _spelled(column: pa.Array, separator: str) -> pa.Array:
    """A leading apostrophe is how spreadsheets mark text. Negative numbers need none."""
    if pa.types.is_integer(column.type):
        return column.cast(_TEXT)
    if pa.types.is_floating(column.type):
        return pc.if_else(pc.is_nan(column), None, column.cast(_TEXT))
    if column.type not in (pa.string(), _TEXT):
        column = pa.chunked_array(
            pa.array(from_arrow(pa.table([column], ["cells"]))["cells"].astype("str"))
        ).combine_chunks()
    cells = column.cast(_TEXT)
    characters = _characters(cells).to_pybytes()  # Most columns can be cleared by one quick look at their bytes.
    if any(mark in characters for mark in b"-+=@\t\r"):
        risky = pc.match_substring_regex(cells, _FORMULA)
        if risky.true_count:
            risky = pc.and_not(risky, pc.match_substring_regex(cells, _HARMLESS))
            cells = pc.if_else(risky, pc.utf8_replace_slice(cells, 0, 0, "'"), cells)
    if any(mark in characters for mark in f'{separator}"\r\n'.encode()):
        quoted = pc.binary_join_element_wise(
            pa.scalar("", _TEXT), pc.replace_substring(cells, '"', '""'), pa.scalar("", _TEXT), pa.scalar('"', _TEXT)
        )
        cells = pc.if_else(pc.match_substring_regex(cells, f'[{separator}"\r\n]'), quoted, cells)
    return cells

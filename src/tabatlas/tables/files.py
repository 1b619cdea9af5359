"""Reads table files, whole or in pieces: CSV and its relatives, Parquet, Excel, JSON Lines, and folders of them."""

import os
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import cast
from urllib.parse import unquote

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from python_calamine import CalamineError

from tabatlas import defaults
from tabatlas.core import limits, progress
from tabatlas.core.errors import TableError, suggest
from tabatlas.core.machine import memory_shortage
from tabatlas.tables.conversion import Conversion
from tabatlas.tables.dates import Order
from tabatlas.tables.delimited import Delimited
from tabatlas.tables.formats import Conventions, recognise
from tabatlas.tables.frames import from_arrow, named_range, with_named_index_only
from tabatlas.tables.layout import named_tables, unique_names
from tabatlas.tables.numbers import DecimalMark
from tabatlas.tables.options import FileOptions
from tabatlas.tables.records import read_json_lines, read_workbook

PARQUET = {".parquet", ".pq"}
JSON_LINES = {".jsonl", ".ndjson", ".json"}
WORKBOOKS = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
_COMPRESSIONS = {".gz", ".bz2", ".zst"}
_PARTITION_SUFFIXES = PARQUET | {".csv", ".tsv", ".jsonl", ".ndjson"}

PARQUET_CELLS = 2_000_000
"""About how many cells of a Parquet file are read in one piece."""
_MIN_PIECE_COLUMNS = 8
"""A narrower file counts as this wide, so that its pieces do not have too many rows."""
_PARQUET_BUFFER_BYTES = 1 << 20
_MIN_BYTES_PER_CELL = 4
_UNCHECKED_BYTES = 1 << 24
"""Tables up to this size are read without asking how much memory is free."""

_READ_ERRORS = (
    ValueError,
    OSError,
    EOFError,
    NotImplementedError,
    pa.ArrowException,
    CalamineError,
    zipfile.BadZipFile,
    zlib.error,
)


def read_table(
    path: str | os.PathLike[str],
    *,
    header: bool | None = None,
    sheet: str | None = None,
    decimal: DecimalMark | None = None,
    day_first: bool | None = None,
    separator: str | None = None,
    pad_rows: bool = False,
) -> pd.DataFrame:
    """Read a CSV, TSV, Parquet, Excel or JSON Lines file, or a folder of them, with numbers and dates typed.

    The encoding, the separator and the header are found from the file. A column is converted only if every
    cell can be, and in only one way. So ids such as 007 and ambiguous dates such as 01/02/2024 stay text, which
    a fitted model then reads in the way that it read its training data.

    Args:
        path: The file, or a folder of files that have the same columns.
        header: Whether the first row of the table names the columns. By default it does, and a first row
            that looks like data is an error. Without a header the columns are `column_1`, `column_2`, ...
        sheet: The sheet to read, where a workbook has several tables.
        decimal: The decimal mark, where the file does not show it.
        day_first: Whether 01/02/2024 is 1 February, where the file does not show it.
        separator: One character, "tab", or "space" for any run of spaces.
        pad_rows: Whether a row that ends early is filled with empty cells. By default it is an error.
    """
    cells = read_cells(path, FileOptions(header, sheet, decimal, day_first, separator, pad_rows))
    parts = partitions(Path(path).expanduser())
    if all(suffix_of(part) in PARQUET for part in parts):
        return cells
    conversion = Conversion([cells])
    conversion.warn_of_ambiguous_columns()
    return conversion(cells)


def read_cells(path: str | os.PathLike[str], options: FileOptions | None = None) -> pd.DataFrame:
    """Read all the cells of a file or a folder as they are stored, which is as text except in Parquet."""
    path = Path(path).expanduser()
    files = [TableFile(part, options or FileOptions(), path) for part in partitions(path)]
    tables = []
    bytes_read = 0
    with progress.summing():
        for file in files:
            _check_memory(path, file.least_bytes)
            for table in file.tables():
                tables.append(file.with_keys(table))
                differing = set(tables[-1].column_names) ^ set(tables[0].column_names)
                if differing:
                    raise TableError(
                        f"Cannot read {path}: {file.path.name} has other columns than {files[0].path.name}. "
                        f"Only one of them has {min(differing)!r}. Give every file in the folder the same columns."
                    )
                bytes_read += table.nbytes
                _check_memory(path, bytes_read)
    with _reading(path):
        whole = pa.concat_tables(tables, promote_options="permissive")
        return files[0].conventions.attach(from_arrow(whole))


def _check_memory(path: Path, size: int) -> None:
    """Raise unless there is room for a table of `size` bytes and for its copy in pandas."""
    if size > _UNCHECKED_BYTES and memory_shortage(2 * size):
        raise TableError(
            f"Cannot read {path}: it does not fit in the free memory. Use a sample of its rows to fit a model. "
            "`tabatlas predict` can still read the whole file, as it works in pieces."
        )


def suffix_of(path: Path) -> str:
    """Return the suffix that names a file's format, in lower case. For sales.CSV.gz it is ".csv"."""
    name = Path(path.name.lower())
    if name.suffix in _COMPRESSIONS:
        return Path(name.stem).suffix
    return name.suffix


def partitions(path: Path) -> list[Path]:
    """List the files that make up a table: the file itself, or the table files anywhere within a folder."""
    if not path.exists():
        similar = [other.name for other in path.parent.glob(f"*{path.suffix}") if other.is_file()]
        hint = suggest(path.name, similar, most=5) if similar else "Check the path."
        raise TableError(f"There is no file {path}. {hint}")
    if not path.is_dir():
        return [path]
    parts = [part for part in sorted(path.rglob("*")) if _is_partition(part, path)]
    if not parts:
        raise TableError(f"Cannot read {path}: the folder holds no CSV, TSV, Parquet or JSON Lines file.")
    return parts


def _is_partition(path: Path, root: Path) -> bool:
    """Tell whether a path holds rows of the table. As in Spark and Arrow, names that start with . or _ do not."""
    is_hidden = any(name.startswith((".", "_")) for name in path.relative_to(root).parts)
    return not is_hidden and path.is_file() and suffix_of(path) in _PARTITION_SUFFIXES


class TableFile:
    """One table file, which can be read in pieces, and more than once.

    Args:
        path: The file.
        options: What the user has said about it.
        root: The folder that it is a partition of, or else the file itself. Each folder between the two that is
            named key=value adds a column, as in Hive.

    Attributes:
        is_typed: Whether the file stores numbers and dates as such, rather than as text.
        least_bytes: The least memory that the table will need, or 0 if that cannot be known before it is read.
        conventions: The file's decimal mark and date order, as far as they are known so far.
    """

    def __init__(self, path: Path, options: FileOptions, root: Path) -> None:
        self.path = path
        self.is_typed = suffix_of(path) in PARQUET
        self.least_bytes = 0
        self.conventions = _stated_conventions(options)
        self._keys = _partition_keys(path, root)
        self._separator = ""
        self._needs_decimal_mark = False
        with _reading(path):
            self._read_pieces = self._open(options)

    def _open(self, options: FileOptions) -> Callable[[], Iterator[pa.Table]]:
        """Look at the file, and return a function that reads its pieces from the start."""
        suffix = suffix_of(self.path)
        if suffix in PARQUET:
            metadata = pq.read_metadata(self.path)
            limits.check_columns(metadata.num_columns)
            self.least_bytes = _MIN_BYTES_PER_CELL * metadata.num_rows * metadata.num_columns
            piece_rows = 1 + PARQUET_CELLS // max(metadata.num_columns, _MIN_PIECE_COLUMNS)
            return lambda: _parquet_tables(self.path, piece_rows)
        if suffix in WORKBOOKS:
            body, names = read_workbook(self.path, options)
            return lambda: named_tables(lambda: iter([body]), names)
        if suffix in JSON_LINES:
            table = read_json_lines(self.path)
            return lambda: iter([table])
        delimited = Delimited(self.path, options)
        self._separator = delimited.separator
        self._needs_decimal_mark = options.decimal is None
        return lambda: named_tables(delimited.tables, delimited.names)

    def tables(self) -> Iterator[pa.Table]:
        """Yield the stored cells in one piece or more. The first rows may add a decimal mark to `conventions`."""
        with _reading(self.path):
            for table in self._read_pieces():
                if self._needs_decimal_mark and len(table):
                    self.conventions = replace(self.conventions, decimal=_implied_decimal(table, self._separator))
                    self._needs_decimal_mark = False
                yield table

    def with_keys(self, table: pa.Table) -> pa.Table:
        """Add to a piece the columns that the names of the file's folders give."""
        for key, value in self._keys.items():
            if key not in table.column_names:
                cell = pa.scalar(value or None, pa.large_string())
                table = table.append_column(key, pa.repeat(cell, len(table)))
        return table

    def cells(self, table: pa.Table) -> pd.DataFrame:
        """Convert a piece to pandas, with the columns from the folder names and the file's conventions."""
        with _reading(self.path):
            return self.conventions.attach(from_arrow(self.with_keys(table)))


def _stated_conventions(options: FileOptions) -> Conventions:
    order: Order | None = None
    if options.day_first is not None:
        order = "dmy" if options.day_first else "mdy"
    return Conventions(cast(DecimalMark | None, options.decimal), order)


def _partition_keys(path: Path, root: Path) -> dict[str, str]:
    """Read the folder names of the form key=value between `root` and the file. A missing value becomes ""."""
    keys = {}
    for folder in path.relative_to(root).parts[:-1]:
        if "=" in folder:
            key, value = folder.split("=", maxsplit=1)
            keys[key] = unquote(value).replace("__HIVE_DEFAULT_PARTITION__", "")
    return keys


def _parquet_tables(path: Path, piece_rows: int) -> Iterator[pa.Table]:
    with pq.ParquetFile(path, buffer_size=_PARQUET_BUFFER_BYTES, pre_buffer=False) as file:
        names = unique_names(file.schema_arrow.names)
        has_rows = file.metadata.num_rows > 0
        batches = file.iter_batches(piece_rows) if has_rows else [file.schema_arrow.empty_table()]
        ranges = named_range(file.schema_arrow, file.metadata.num_rows)
        first_row = 0
        for batch in batches:
            table = pa.table(batch).rename_columns(names)
            table.validate(full=True)
            yield with_named_index_only(table, ranges, first_row)
            first_row += len(table)


def _implied_decimal(table: pa.Table, separator: str) -> DecimalMark | None:
    """Return the decimal mark that the first rows show. Failing that, a comma-separated file has decimal points."""
    sample = from_arrow(table[: defaults.READ_DECIMAL_SAMPLE_ROWS])
    formats = [recognise(column) for _, column in sample.items()]
    decimal = Conventions().completed(formats).decimal
    if decimal is None and separator == ",":
        return "."
    return decimal


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    """Report any failure to read, whichever library raised it, as a `TableError` that names the file."""
    try:
        yield
    except _READ_ERRORS as error:
        raise TableError(f"Cannot read {path}: {error}") from error

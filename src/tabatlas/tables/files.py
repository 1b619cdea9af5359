"""Table files in, whole or in pieces: CSV and its relatives, Parquet, Excel and JSON Lines, and folders of them."""

import os
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from urllib.parse import unquote

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from python_calamine import CalamineError

from tabatlas.core import limits, progress
from tabatlas.core.errors import TableError, suggest
from tabatlas.core.machine import memory_objection
from tabatlas.tables.conversion import Conversion
from tabatlas.tables.delimited import Delimited
from tabatlas.tables.formats import Conventions, recognise
from tabatlas.tables.frames import from_arrow
from tabatlas.tables.layout import named_tables, unique_names
from tabatlas.tables.numbers import DecimalMark
from tabatlas.tables.options import FileOptions
from tabatlas.tables.records import read_json_lines, read_workbook

PARQUET = {".parquet", ".pq"}
JSON_LINES = {".jsonl", ".ndjson", ".json"}
WORKBOOKS = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
_PARTITIONS = PARQUET | {".csv", ".tsv", ".jsonl", ".ndjson"}
PARQUET_CELLS = 2_000_000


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
    """Read a CSV, TSV, Parquet, Excel or JSON Lines file, or a folder of partitions, with numbers and dates typed.

    The encoding, the separator and the header are found from the file. A column is converted only if all of
    it can be, in one way: ids such as 007 and dates such as 01/02/2024 stay text, for a model to read as it
    did at fit.

    Args:
        header: Whether the first row of the table names the columns. By default it does, and a first row
            that looks like data is an error. Without a header the columns are `column_1`, `column_2`, ...
        sheet: The sheet to read, where a workbook has several tables.
        decimal: The decimal mark, where the file does not show it.
        day_first: Whether 01/02/2024 is 1 February, where the file does not show it.
        separator: One character, "tab", or "space" for any run of spaces.
        pad_rows: Whether a row that ends early is filled with empty cells. By default it is an error.
    """
    cells = read_cells(path, FileOptions(header, sheet, decimal, day_first, separator, pad_rows))
    if all(suffix_of(part) in PARQUET for part in partitions(Path(path).expanduser())):
        return cells
    conversion = Conversion([cells])
    conversion.tell_doubts()
    return conversion(cells)


def read_cells(path: str | os.PathLike[str], options: FileOptions | None = None) -> pd.DataFrame:
    """All the cells as they are stored: text, except in Parquet."""
    path, tables, size = Path(path).expanduser(), [], 0
    files = [TableFile(part, options or FileOptions(), path) for part in partitions(path)]
    with progress.summing():
        for file in files:
            _check_memory(path, file.least_bytes)
            for table in file.tables():
                tables.append(file.with_keys(table))
                if set(tables[-1].column_names) != set(tables[0].column_names):
                    raise TableError(
                        f"Cannot read {path}: {file.path.name} has other columns than {files[0].path.name}."
                    )
                _check_memory(path, size := size + table.nbytes)
    with _reading(path):
        return files[0].conventions.attach(from_arrow(pa.concat_tables(tables, promote_options="permissive")))


def _check_memory(path: Path, size: int) -> None:
    if size > 1 << 24 and memory_objection(2 * size):
        raise TableError(f"Cannot read {path}: it does not fit in the free memory. `tabatlas predict` reads in pieces.")


def suffix_of(path: Path) -> str:
    """The suffix that names the format, before any that names a compression."""
    name = Path(path.name.lower())
    return Path(name.stem).suffix if name.suffix in (".gz", ".bz2", ".zst") else name.suffix


def partitions(path: Path) -> list[Path]:
    """The file itself, or the tables within a folder. As elsewhere, names that start with . or _ are not data."""
    if not path.exists():
        nearby = [other.name for other in path.parent.glob(f"*{path.suffix}") if other.is_file()]
        raise TableError(f"There is no file {path}. {suggest(path.name, nearby, 5) if nearby else 'Check the path.'}")
    if not path.is_dir():
        return [path]
    found = [
        part
        for part in sorted(path.rglob("*"))
        if part.is_file()
        and suffix_of(part) in _PARTITIONS
        and not any(name[0] in "._" for name in part.relative_to(path).parts)
    ]
    if not found:
        raise TableError(f"Cannot read {path}: the folder holds no CSV, TSV, Parquet or JSON Lines file.")
    return found


class TableFile:
    """One file, which can be read more than once. Folders named key=value between `root` and it are columns too."""

    def __init__(self, path: Path, options: FileOptions, root: Path) -> None:
        self.path, self.is_typed, self.least_bytes = path, suffix_of(path) in PARQUET, 0
        pairs = (name.partition("=") for name in path.relative_to(root).parts[:-1])
        self._keys = {
            key: unquote(value).replace("__HIVE_DEFAULT_PARTITION__", "") for key, mark, value in pairs if mark
        }
        self._separator, self._looked = "", False
        self._tables: Callable[[], Iterator[pa.Table]]
        with _reading(path):
            if self.is_typed:
                about = pq.read_metadata(path)
                limits.check_columns(about.num_columns)
                self.least_bytes = 4 * about.num_rows * about.num_columns
                self._tables = partial(_parquet_tables, path, 1 + PARQUET_CELLS // max(about.num_columns, 8))
            elif suffix_of(path) in WORKBOOKS:
                body, names = read_workbook(path, options)
                self._tables = partial(named_tables, partial(iter, [body]), names)
            elif suffix_of(path) in JSON_LINES:
                self._tables = partial(iter, [read_json_lines(path)])
            else:
                text = Delimited(path, options)
                self._tables, self._separator = partial(named_tables, text.tables, text.names), text.separator
        order = None if options.day_first is None else "dmy" if options.day_first else "mdy"
        self.conventions = Conventions(options.decimal, order)  # type: ignore[arg-type]

    def tables(self) -> Iterator[pa.Table]:
        """The stored cells, in one piece or more. After the first, `conventions` has what its rows imply."""
        with _reading(self.path):
            for table in self._tables():
                if self._separator and len(table) and not self._looked:
                    decimal = self.conventions.decimal or _implied_decimal(table, self._separator)
                    self.conventions, self._looked = Conventions(decimal, self.conventions.order), True
                yield table

    def with_keys(self, table: pa.Table) -> pa.Table:
        for key, value in self._keys.items():
            if key not in table.column_names:
                table = table.append_column(key, pa.repeat(pa.scalar(value or None, pa.large_string()), len(table)))
        return table

    def cells(self, table: pa.Table) -> pd.DataFrame:
        with _reading(self.path):
            return self.conventions.attach(from_arrow(self.with_keys(table)))


def _parquet_tables(path: Path, rows: int) -> Iterator[pa.Table]:
    with pq.ParquetFile(path, buffer_size=1 << 20, pre_buffer=False) as file:
        names = unique_names(file.schema_arrow.names)
        batches = file.iter_batches(rows) if file.metadata.num_rows else [file.schema_arrow.empty_table()]
        for batch in batches:
            table = pa.table(batch).rename_columns(names)
            table.validate(full=True)
            yield table


def _implied_decimal(table: pa.Table, separator: str) -> DecimalMark | None:
    """The mark that the first rows show. Failing that, a file that commas divide has decimal points."""
    shown = Conventions().completed(recognise(column) for _, column in from_arrow(table[:1000]).items()).decimal
    return shown or ("." if separator == "," else None)


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (
        ValueError,
        OSError,
        EOFError,
        NotImplementedError,
        pa.ArrowException,
        CalamineError,
        zipfile.BadZipFile,
        zlib.error,
    ) as error:
        raise TableError(f"Cannot read {path}: {error}") from error

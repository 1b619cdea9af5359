"""Reads the formats that are not read in pieces: workbooks and JSON Lines."""

import json
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
from python_calamine import CalamineWorkbook

from tabatlas import defaults
from tabatlas.core import limits
from tabatlas.core.errors import TableError, suggest
from tabatlas.tables.cells import spell
from tabatlas.tables.layout import check_header, first_table_row, grid_table, note_skipped_title
from tabatlas.tables.options import FileOptions
from tabatlas.tables.text import find_encoding, text_blocks

_FILLED_CELL_ADDRESS = re.compile(rb' r="([A-Z]{1,3})(\d{1,9})"[^>]*(?<!/)>')
"""Finds the column letters and the row number of each cell that has content, in a sheet's XML."""


def read_workbook(path: Path, options: FileOptions) -> tuple[pa.Table, list[str]]:
    """Return the cells below the header as text, and the header, which is empty if there is none."""
    if zipfile.is_zipfile(path):
        _check_size(path)
    grid = []
    for row in _read_sheet(path, options.sheet):
        grid.append([cell.strip() if isinstance(cell, str) else spell(cell) for cell in row])

    start = first_table_row(grid[: defaults.READ_SAMPLE_ROWS])
    note_skipped_title(grid[:start])
    width = len(grid[0])
    if options.header is False:
        return grid_table(grid[start:], width), []
    names = grid[start]
    body = grid[start + 1 :]
    if options.header is None:
        check_header(names, body[: defaults.READ_SAMPLE_ROWS])
    return grid_table(body, width), names


def _read_sheet(path: Path, chosen: str | None) -> list[list[Any]]:
    """Return the rows of the chosen sheet, or else of the only sheet that holds a table, or else of the first."""
    with CalamineWorkbook.from_path(path) as book:
        if chosen is not None and chosen not in book.sheet_names:
            raise TableError(f"It has no sheet {chosen!r}. {suggest(chosen, book.sheet_names)}")
        names = book.sheet_names if chosen is None else [chosen]
        sheets = {name: book.get_sheet_by_name(name) for name in names}
    with_tables = [name for name, sheet in sheets.items() if sheet.height > 1 and sheet.width > 1]
    if len(with_tables) > 1:
        listed = ", ".join(repr(name) for name in with_tables)
        raise TableError(f"Several of its sheets hold tables. Choose one with --sheet (sheet= in Python): {listed}.")
    candidates = with_tables or names
    if not candidates:
        return []
    return sheets[candidates[0]].to_python()


def _check_size(path: Path) -> None:
    """Raise if a workbook is too large to read. A sheet is read as a full rectangle, so one far cell can do that."""
    with zipfile.ZipFile(path) as archive:
        unpacked_bytes = sum(entry.file_size for entry in archive.infolist())
        limits.check_unpacked(unpacked_bytes, path.stat().st_size)
        for name in archive.namelist():
            if "worksheets/" in name and name.endswith(".xml"):
                _check_sheet_size(archive.read(name))


def _check_sheet_size(xml: bytes) -> None:
    addresses = _FILLED_CELL_ADDRESS.findall(xml)
    if not addresses:
        return
    last_column = max({letters for letters, _ in addresses}, key=_column_number)
    last_row = max(int(row) for _, row in addresses)
    if _column_number(last_column) * last_row > limits.SHEET_CELLS:
        raise TableError(
            f"A sheet reaches to cell {last_column.decode()}{last_row}, which is over the limit of "
            f"{limits.SHEET_CELLS:,} cells. Delete any cells outside the table, or save the table as CSV."
        )


def _column_number(letters: bytes) -> int:
    """Convert a spreadsheet's column letters to a number: A is 1, Z is 26 and AA is 27."""
    number = 0
    for letter in letters:
        number = number * 26 + (letter - ord("A") + 1)
    return number


def read_json_lines(path: Path) -> pa.Table:
    """Read a file with one JSON object on each line. Numbers stay as they were written, to be typed like a CSV's."""
    decoder = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str)
    records = []
    names: set[str] = set()
    for number, line in enumerate(_lines(path), start=1):
        if not line.strip():
            continue
        try:
            record = decoder.decode(line)
        except (ValueError, RecursionError):
            record = None
        if not isinstance(record, dict):
            raise TableError(
                f"Line {number:,} is not one JSON object. Write each row of the table as one object on a line of its "
                'own, as in {"shop": 1, "sales": 250}.'
            )
        names.update(record)
        limits.check_columns(len(names))
        if record:
            records.append(record)
    frame = pd.DataFrame(records, dtype=object).astype("str")
    return pa.Table.from_pandas(frame, preserve_index=False)


def _lines(path: Path) -> Iterator[str]:
    for block in text_blocks(path, find_encoding(path)):
        yield from block.removesuffix("\n").split("\n")

"""The formats that are read whole: workbooks and JSON Lines."""

import json
import re
import zipfile
from pathlib import Path

import pandas as pd
import pyarrow as pa
from python_calamine import CalamineWorkbook

from tabatlas.core import limits
from tabatlas.core.errors import TableError, suggest
from tabatlas.tables.cells import spell
from tabatlas.tables.layout import check_header, first_table_row, grid_table, tell_of_title
from tabatlas.tables.options import FileOptions
from tabatlas.tables.text import find_encoding, text_blocks


def read_workbook(path: Path, options: FileOptions) -> tuple[pa.Table, list[str]]:
    """The cells below the header, and the header."""
    if zipfile.is_zipfile(path):
        _check_size(path)
    with CalamineWorkbook.from_path(path) as book:
        if options.sheet not in (None, *book.sheet_names):
            raise TableError(f"It has no sheet {options.sheet!r}. {suggest(options.sheet, book.sheet_names)}")
        sheets = {name: book.get_sheet_by_name(name) for name in book.sheet_names if options.sheet in (None, name)}
    tables = [name for name, found in sheets.items() if found.height > 1 and found.width > 1]
    if len(tables) > 1:
        raise TableError(f"It has several tables. Choose one with --sheet (sheet=): {', '.join(map(repr, tables))}.")
    rows = next((sheets[name].to_python() for name in tables or sheets), [])
    grid = [[cell.strip() if isinstance(cell, str) else spell(cell) for cell in row] for row in rows]
    start = first_table_row(grid[:200])
    tell_of_title(grid[:start])
    names, body = ([], grid[start:]) if options.header is False else (grid[start], grid[start + 1 :])
    if options.header is None:
        check_header(names, body[:200])
    return grid_table(body, len(grid[0])), names


def _check_size(path: Path) -> None:
    """A sheet is read as a full rectangle, so one stray cell far away can ask for more memory than there is."""
    with zipfile.ZipFile(path) as archive:
        limits.check_unpacked(sum(entry.file_size for entry in archive.infolist()), path.stat().st_size)
        for name in archive.namelist():
            if "worksheets/" in name and name.endswith(".xml"):
                places = re.findall(rb' r="([A-Z]{1,3})(\d{1,9})"[^>]*(?<!/)>', archive.read(name))
                letters = max({column for column, _ in places}, key=lambda text: (len(text), text), default=b"")
                width = sum((letter - 64) * 26**power for power, letter in enumerate(reversed(letters)))
                if width * (height := max((int(row) for _, row in places), default=0)) > limits.SHEET_CELLS:
                    raise TableError(
                        f"A sheet reaches to {letters.decode()}{height}, which is over the limit of "
                        f"{limits.SHEET_CELLS:,} cells. Delete the stray cells, or save the table as CSV."
                    )


def read_json_lines(path: Path) -> pa.Table:
    decoder, records, names = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str), [], set[str]()
    lines = (line for block in text_blocks(path, find_encoding(path)) for line in block.removesuffix("\n").split("\n"))
    for number, line in enumerate(lines, 1):
        try:
            record = decoder.decode(line) if line.strip() else {}
        except (ValueError, RecursionError):
            record = None
        if not isinstance(record, dict):
            raise TableError(f"Line {number:,} is not one JSON object. JSON Lines holds a whole row on each line.")
        names.update(record)
        limits.check_columns(len(names))
        if record:
            records.append(record)
    return pa.Table.from_pandas(pd.DataFrame(records, dtype=object).astype("str"), preserve_index=False)

"""Reads a long file in pieces, so that each piece gives the values that it would give within the whole file.

Whether 01/02/2024 has the day first may show only a million rows later. So each column's notation (its decimal mark
or date order) is decided once for the file, looking ahead where a piece is ambiguous, and is attached to every piece.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import pandas as pd
import pyarrow as pa

from tabatlas.core import progress
from tabatlas.tables.files import TableFile
from tabatlas.tables.formats import Conventions, Notation, Type, best_reading
from tabatlas.tables.frames import find_columns
from tabatlas.tables.numbers import as_text
from tabatlas.tables.schema import Schema

_Renamer = Callable[[pd.DataFrame], pd.DataFrame]


def settled_pieces(file: TableFile, schema: Schema, named: _Renamer) -> Iterator[tuple[pa.Table, pd.DataFrame]]:
    """Yield each piece that has rows, both as it is stored and as cells that are ready for `schema` to read.

    Args:
        file: The file to read.
        schema: The schema of the model that will read the cells.
        named: Gives a piece the column names that the model was fitted with.
    """
    undecided: dict[Any, Type] | None = None
    notations: dict[Any, Notation] = {}
    first_row = 0
    for table in file.tables():
        if not len(table):
            continue
        cells = named(file.cells(table))
        if undecided is None:
            undecided = _columns_to_parse(cells, schema)

        proven, ambiguous = _find_notations(cells, undecided)
        if ambiguous:
            proven |= _search_whole_file(file, named, ambiguous)
        notations |= proven
        # A column that is still ambiguous has been searched to the end, so no later piece can decide it.
        for label in proven.keys() | ambiguous.keys():
            del undecided[label]

        yield table, _attach_notations(cells, notations, first_row)
        first_row += len(table)


def _columns_to_parse(cells: pd.DataFrame, schema: Schema) -> dict[Any, Type]:
    """Find the columns that the file stores as text and the schema reads as numbers or dates, with that type."""
    labels = find_columns(cells, [column.name for column in schema.used])
    types = {}
    for label, column in zip(labels, schema.used, strict=True):
        has_notation = column.kind in ("number", "both", "date") and column.format.type != "clock"
        if has_notation and cells[label].dtype.kind == "O":
            types[label] = column.format.type
    return types


def _find_notations(cells: pd.DataFrame, columns: dict[Any, Type]) -> tuple[dict[Any, Notation], dict[Any, Type]]:
    """Return the notations that these cells prove, and the columns in which they could be read in two ways."""
    proven = {}
    ambiguous = {}
    for label, wanted in columns.items():
        found = best_reading(as_text(cells[label]).drop_null(), wanted)
        if found.decimal or found.order:
            proven[label] = (found.decimal, found.order)
        elif found.ambiguous_cell:
            ambiguous[label] = wanted
    return proven, ambiguous


def _search_whole_file(file: TableFile, named: _Renamer, columns: dict[Any, Type]) -> dict[Any, Notation]:
    """Read the file again from its start, until it has proved the notation of each of these columns."""
    notations: dict[Any, Notation] = {}
    with progress.recording():  # The main pass reports whatever there is to say about these rows.
        for table in file.tables():
            remaining = {label: wanted for label, wanted in columns.items() if label not in notations}
            proven, _ = _find_notations(named(file.cells(table)), remaining)
            notations |= proven
            if len(notations) == len(columns):
                break
    return notations


def _attach_notations(cells: pd.DataFrame, notations: dict[Any, Notation], first_row: int) -> pd.DataFrame:
    """Add to a piece's conventions its place in the file, and the notations that they do not already imply."""
    conventions = Conventions.of(cells)
    implied = (conventions.decimal, None)
    by_column = {label: notation for label, notation in notations.items() if notation != implied}
    return replace(conventions, first_row=first_row, by_column=by_column).attach(cells)

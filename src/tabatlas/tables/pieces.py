"""A long file in pieces, each read as it would be within the whole.

Whether 01/02/2024 has the day first may show only a million rows later. So each column's spelling is settled for the
file, looking ahead where a piece leaves it in doubt, and goes with every piece.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import pandas as pd
import pyarrow as pa

from tabatlas.core import progress
from tabatlas.tables.files import TableFile
from tabatlas.tables.formats import Conventions, Type, best_reading
from tabatlas.tables.frames import find_columns
from tabatlas.tables.numbers import as_text
from tabatlas.tables.schema import Schema


def settled_pieces(
    file: TableFile, schema: Schema, named: Callable[[pd.DataFrame], pd.DataFrame]
) -> Iterator[tuple[pa.Table, pd.DataFrame]]:
    """Each piece that has rows: as it is stored, and as cells for `schema` to read, once `named`."""
    parsed = [column for column in schema.used if column.kind in ("number", "both", "date")]
    unsettled: dict[Any, Type] | None = None
    shown: dict[str, Any] = {}
    first_row = 0
    for table in filter(len, file.tables()):
        cells = named(file.cells(table))
        if unsettled is None:
            labels = find_columns(cells, [column.name for column in schema.used])
            types = {column.name: column.format.type for column in parsed if column.format.type != "clock"}
            unsettled = {
                label: types[column.name]
                for label, column in zip(labels, schema.used, strict=True)
                if column.name in types and cells[label].dtype.kind == "O"
            }
        doubts = _look(cells, unsettled, shown)
        with progress.recording():
            for other in file.tables() if doubts else ():
                _look(named(file.cells(other)), doubts, shown)
                if doubts.keys() <= shown.keys():
                    break
        unsettled = {label: kind for label, kind in unsettled.items() if label not in shown and label not in doubts}
        usual = Conventions.of(cells)
        unusual = {label: spelling for label, spelling in shown.items() if spelling != (usual.decimal, None)}
        yield table, replace(usual, first_row=first_row, shown=unusual).attach(cells)
        first_row += len(table)


def _look(cells: pd.DataFrame, columns: dict[Any, Type], shown: dict[str, Any]) -> dict[Any, Type]:
    """Add to `shown` the spellings that these cells prove. Returns the columns that they leave in doubt."""
    doubts = {}
    for label, kind in columns.items():
        if label not in shown:
            found = best_reading(as_text(cells[label]).drop_null(), kind)
            if found.decimal or found.order:
                shown[label] = found.decimal, found.order
            elif found.doubt:
                doubts[label] = kind
    return doubts

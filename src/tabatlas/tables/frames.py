"""Converts the dataframes of any library to pandas, and finds their columns by name."""

from collections import Counter
from collections.abc import Hashable, Sequence
from typing import Any

import narwhals as nw
import pandas as pd
import pyarrow as pa

from tabatlas.core.errors import TableError, suggest

_MAX_LISTED_COLUMNS = 12


def as_pandas(table: Any) -> pd.DataFrame | None:
    """Return a pandas, Polars or Arrow table as pandas, or None for anything else. The table is not changed."""
    if not isinstance(table, pd.DataFrame):
        wrapped = nw.from_native(table, pass_through=True)
        if isinstance(wrapped, nw.LazyFrame):
            wrapped = wrapped.collect()
        if not isinstance(wrapped, nw.DataFrame):
            return None
        table = from_arrow(wrapped.to_arrow())
    if not table.columns.is_unique:
        repeated, _ = Counter(table.columns).most_common(1)[0]
        raise TableError(f"More than one column is named {repeated!r}. Give each its own name.")
    return table


def from_arrow(table: pa.Table) -> pd.DataFrame:
    """Convert to pandas. Integers with missing values stay integers, since long ids would run together as floats."""
    frame = table.to_pandas(ignore_metadata=True, date_as_object=False)
    for index, column in enumerate(table.columns):
        if pa.types.is_integer(column.type) and column.null_count:
            dtype = pd.UInt64Dtype() if column.type == pa.uint64() else pd.Int64Dtype()
            frame.isetitem(index, column.to_pandas(types_mapper={column.type: dtype}.get))
    return frame


def find_columns(frame: pd.DataFrame, names: Sequence[Hashable]) -> list[Hashable]:
    """Return the frame's label for each name: the name itself, or the only one that differs in just case or spacing."""
    labels = set(frame.columns)
    if labels.issuperset(names):
        return list(names)

    unclaimed: dict[str, list[Hashable]] = {}
    for label in labels.difference(names):
        unclaimed.setdefault(_simplified(label), []).append(label)

    found = []
    absent = []
    for name in names:
        similar = unclaimed.get(_simplified(name), [])
        if name in labels:
            found.append(name)
        elif len(similar) == 1:
            found.append(similar[0])
        else:
            absent.append(name)
    if absent:
        others = [label for label in frame.columns if label not in names]
        raise _absent_columns_error(absent, others)
    return found


def _simplified(label: Hashable) -> str:
    return " ".join(str(label).split()).casefold()


def _absent_columns_error(absent: list[Hashable], others: list[Hashable]) -> TableError:
    listed = ", ".join(repr(name) for name in absent[:_MAX_LISTED_COLUMNS])
    if len(absent) > _MAX_LISTED_COLUMNS:
        listed += f" and {len(absent) - _MAX_LISTED_COLUMNS} more"
    hint = suggest(absent[0], others) if others else "Add it, with empty cells if its values are not known."
    return TableError(f"The table has no column {listed}. {hint}")

"""Dataframes of any library, as pandas, and their columns found by name."""

from collections import Counter
from collections.abc import Hashable, Sequence
from typing import Any

import narwhals as nw
import pandas as pd
import pyarrow as pa

from tabatlas.core.errors import TableError, suggest


def as_pandas(table: Any) -> pd.DataFrame | None:
    """A pandas, Polars or Arrow table as pandas; None for anything else. The caller's data is not written to."""
    if not isinstance(table, pd.DataFrame):
        wrapped = nw.from_native(table, pass_through=True)
        if isinstance(wrapped, nw.LazyFrame):
            wrapped = wrapped.collect()
        if not isinstance(wrapped, nw.DataFrame):
            return None
        table = from_arrow(wrapped.to_arrow())
    if not table.columns.is_unique:
        repeated = Counter(table.columns).most_common(1)[0][0]
        raise TableError(f"More than one column is named {repeated!r}. Give each its own name.")
    return table


def from_arrow(table: pa.Table) -> pd.DataFrame:
    """Integers with gaps stay integers: as floats, ids above 2^53 would run together."""
    frame = table.to_pandas(ignore_metadata=True, date_as_object=False)
    for index, column in enumerate(table.columns):
        if pa.types.is_integer(column.type) and column.null_count:
            dtype = pd.UInt64Dtype() if column.type == pa.uint64() else pd.Int64Dtype()
            frame.isetitem(index, column.to_pandas(types_mapper={column.type: dtype}.get))
    return frame


def find_columns(frame: pd.DataFrame, names: Sequence[Hashable]) -> list[Hashable]:
    """The frame's own label for each name: the same, or the only one that differs just in case or padding."""
    exact = set(frame.columns)
    if exact.issuperset(names):
        return list(names)
    loose: dict[str, list[Hashable]] = {}
    for label in exact.difference(names):
        loose.setdefault(_loosely(label), []).append(label)
    found = [[name] if name in exact else loose.get(_loosely(name), []) for name in names]
    if absent := [name for name, labels in zip(names, found, strict=True) if len(labels) != 1]:
        listed = ", ".join(map(repr, absent[:12])) + (f" and {len(absent) - 12} more" if len(absent) > 12 else "")
        spare = [label for label in frame.columns if label not in names]
        hint = suggest(absent[0], spare) if spare else "Add it, with empty cells if need be."
        raise TableError(f"The table has no column {listed}. {hint}")
    return [labels[0] for labels in found]


def _loosely(label: Hashable) -> str:
    return " ".join(str(label).split()).casefold()

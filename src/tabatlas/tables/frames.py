"""Converts the dataframes of any library to pandas, and finds their columns by name."""

import json
import re
from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd
import pyarrow as pa

from tabatlas.core.errors import TableError, suggest

_MAX_LISTED_COLUMNS = 12
_SAVED_INDEX = re.compile(r"__index_level_\d+__|__null_dask_index__")


def as_pandas(table: Any) -> pd.DataFrame | None:
    """Return a pandas, Polars or Arrow table as pandas, or None for anything else. The table is not changed."""
    if not isinstance(table, pd.DataFrame):
        wrapped = nw.from_native(table, pass_through=True)
        if isinstance(wrapped, nw.LazyFrame):
            wrapped = wrapped.collect()
        if not isinstance(wrapped, nw.DataFrame):
            return None
        stored = wrapped.to_arrow()
        table = from_arrow(with_named_index_only(stored, named_range(stored.schema, len(stored))))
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
        if frequency := _period_frequency(table.field(index)):
            ordinals = column.fill_null(pd.NaT.value).to_numpy()
            frame.isetitem(index, pd.PeriodIndex.from_ordinals(ordinals, freq=frequency).array)
    return frame


def _period_frequency(field: pa.Field) -> str:
    """Return the frequency of pandas periods that Arrow has left as integers, or "" for any other column."""
    metadata = field.metadata or {}
    if metadata.get(b"ARROW:extension:name") != b"pandas.period":
        return ""
    return json.loads(metadata.get(b"ARROW:extension:metadata", "{}")).get("freq", "")


def is_saved_index(name: Hashable) -> bool:
    """Tell whether this is a name under which pandas or Dask stores an index that has none."""
    return bool(_SAVED_INDEX.fullmatch(str(name)))


def named_range(schema: pa.Schema, rows: int) -> dict[str, range]:
    """Return a named index of evenly spaced integers, such as years, which pandas stores only as metadata."""
    try:
        (index,) = schema.pandas_metadata["index_columns"]
        values = range(index["start"], index["stop"], index["step"])
        name = index["name"]
        fits = len(values) == rows  # The metadata is stale if another program has changed the rows.
    except (TypeError, KeyError, ValueError, OverflowError):
        return {}
    if name is None or not fits or str(name) in schema.names:
        return {}
    return {str(name): values}


def with_named_index_only(table: pa.Table, ranges: Mapping[str, range], first_row: int = 0) -> pa.Table:
    """Drop an unnamed index, and add the result of `named_range` to the piece that starts at `first_row`."""
    for name, values in ranges.items():
        piece = values[first_row : first_row + len(table)]
        table = table.append_column(name, pa.array(np.arange(piece.start, piece.stop, piece.step)))
    return table.select([i for i, name in enumerate(table.column_names) if not is_saved_index(name)])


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

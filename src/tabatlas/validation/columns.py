"""The time column and the group column as numbers, whether or not the learners use them."""

from collections.abc import Hashable

import numpy as np

from tabatlas import defaults
from tabatlas.core.errors import AtlasError
from tabatlas.tables.cells import Cells
from tabatlas.tables.dates import DAY
from tabatlas.tables.formats import Conventions, Format, recognise
from tabatlas.tables.levels import Levels
from tabatlas.tables.schema import Schema
from tabatlas.tables.training import TypedTable


def read_groups(table: TypedTable, name: Hashable) -> np.ndarray:
    """A code from 0 for each row's group."""
    cells = Cells.of(table.data.frame[name])
    return Levels.learn(cells).encode(cells) - 1


def read_times(table: TypedTable, name: Hashable, in_periods: bool = False) -> tuple[np.ndarray, str]:
    """A number for each row that sorts as its time does, and the word for one of its distinct values.

    With `in_periods`, rows of one period share a number. Each distinct time is a period, except that time stamps
    which follow no regular step, as in a log of events, are counted in days.
    """
    column_format, times = _read(table, name)
    if in_periods and column_format.type == "date" and not _has_regular_step(times):
        return np.floor(times / DAY), "day"
    return times, "period"


def _read(table: TypedTable, name: Hashable) -> tuple[Format, np.ndarray]:
    for column, values in zip(table.schema.used, table.values, strict=True):
        if column.name == name and values.numbers is not None:
            return column.format, values.numbers
    frame = table.data.frame
    found = recognise(frame[name])
    if found.type == "words":
        raise AtlasError(f"The time column {name!r} holds neither dates nor numbers. Choose another column.")
    kind = "number" if found.type == "number" else "date"
    (column,) = Schema.infer(frame[[name]], kinds={name: kind}).columns
    return column.format, column.format.read(frame[name], Conventions.of(frame))


def _has_regular_step(seconds: np.ndarray) -> bool:
    """Whether most gaps between one distinct time and the next are about the same, or none is under a day."""
    gaps = np.diff(np.unique(seconds[~np.isnan(seconds)]))
    if (gaps >= DAY).all():
        return True
    is_usual = np.isclose(gaps, np.median(gaps), rtol=defaults.VALIDATION_STEP_TOLERANCE, atol=0)
    return bool(is_usual.mean() > 0.5)

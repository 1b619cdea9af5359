"""Which situation validation imitates: more rows of the same sort, new groups, later rows, or both of those."""

from collections.abc import Hashable
from dataclasses import dataclass
from numbers import Integral

import numpy as np

from tabatlas import defaults
from tabatlas.core.errors import AtlasError
from tabatlas.core.state import State
from tabatlas.tables.frames import find_columns
from tabatlas.tables.training import TypedTable


@dataclass(frozen=True)
class Scheme:
    """The rule by which rows are held out. With neither column, they are held out at random.

    Attributes:
        reason: Why this rule was chosen, as a sentence.
        time_column: Held-out rows are later than the training rows by this column.
        group_column: Held-out rows are of other groups than the training rows by this column.
        horizon: How many periods each held-out window spans. None sizes the windows by their share of the rows.
    """

    reason: str
    time_column: Hashable | None = None
    group_column: Hashable | None = None
    horizon: int | None = None

    @property
    def is_random(self) -> bool:
        return self.time_column is None and self.group_column is None

    @property
    def is_forecast(self) -> bool:
        return self.time_column is not None

    def state(self) -> State:
        return {
            "reason": self.reason,
            "time_column": _saved_name(self.time_column),
            "group_column": _saved_name(self.group_column),
            "horizon": self.horizon,
        }

    @classmethod
    def restore(cls, state: State) -> "Scheme":
        return cls(state["reason"], state["time_column"], state["group_column"], state["horizon"])


def choose_scheme(
    table: TypedTable, time: Hashable | None = None, group: Hashable | None = None, horizon: int | None = None
) -> Scheme:
    """The scheme that the user's options ask for, or else the one that the table suggests.

    `time=False` rules out validation by time.
    """
    if horizon is not None and not (isinstance(horizon, Integral) and horizon > 0):
        raise AtlasError(f"horizon={horizon!r} is not a whole number of periods above 0.")
    for option, name in {"time": time, "group": group}.items():
        if not isinstance(name, Hashable):
            raise AtlasError(f"{option}={name!r} is not a column's name. Name one column; join several into one first.")
    reasons = []
    time_column = None
    group_column = None
    if time is not None and time is not False:
        (time_column,) = find_columns(table.data.frame, [time])
        reasons.append(f"{time_column!r} was named as the time column.")
    elif time is None and (group is None or horizon is not None):
        time_column = _column_in_time_order(table)
        if time_column is not None:
            reasons.append(f"The rows are sorted by {time_column!r}, so the model is taken to be for later rows.")
    if horizon is not None and time_column is None:
        raise AtlasError(f"horizon={horizon} needs a time column. Name one with time= (--time).")
    if group is not None:
        (group_column,) = find_columns(table.data.frame, [group])
        reasons.append(f"{group_column!r} was named as the group column.")
    if group_column is not None and group_column == time_column:
        raise AtlasError(f"{group_column!r} cannot be both the time column and the group column. Choose one role.")
    if not reasons:
        cause = "Validation by time was turned off" if time is False else "The rows are not sorted by a date"
        reasons.append(f"{cause} and no group column was named, so new rows are taken to be like these.")
    return Scheme(" ".join(reasons), time_column, group_column, None if horizon is None else int(horizon))


def _column_in_time_order(table: TypedTable) -> Hashable | None:
    """The first date column that the rows are sorted by."""
    for column, values in zip(table.schema.used, table.values, strict=True):
        if column.format.type == "date" and values.numbers is not None and _is_sorted(values.numbers):
            return column.name
    return None


def _is_sorted(seconds: np.ndarray) -> bool:
    """Whether rows run from old to new or from new to old, but for a few, over too many moments for chance."""
    known = seconds[~np.isnan(seconds)]
    if len(known) < defaults.TIME_ORDER_MIN_KNOWN_SHARE * len(seconds):
        return False
    _, moments, counts = np.unique(known, return_inverse=True, return_counts=True)
    if len(counts) < defaults.TIME_ORDER_MIN_MOMENTS:
        return False
    ranks = (counts.cumsum() - counts / 2)[moments]
    correlation = np.corrcoef(ranks, np.arange(len(known)))[0, 1]
    return bool(abs(correlation) > defaults.TIME_ORDER_MIN_CORRELATION)


def _saved_name(name: Hashable | None) -> str | int | None:
    return name if isinstance(name, str | int | None) else str(name)

"""Warns of a batch that is plainly unlike the training rows: a column in another unit, empty, or of unseen levels.

A batch is often a slice, such as one shop or the dearest houses, so a different distribution alone shows nothing.
Each check asks for something that no slice of the training rows has.
"""

import logging
import math
import warnings
from collections.abc import Collection, Hashable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from tabatlas import defaults
from tabatlas.core import progress
from tabatlas.core.errors import DriftWarning
from tabatlas.core.state import State
from tabatlas.model.units import Sizes
from tabatlas.tables.cells import MISSING, Cells
from tabatlas.tables.levels import UNKNOWN, Levels
from tabatlas.tables.schema import Column, Schema, Values

_LEAST_DISTINCT_ROWS = 3
"""A batch with fewer different rows is a single row or two, however often they are repeated."""


@dataclass(frozen=True)
class Profile:
    """What one column was like at fit."""

    missing_share: float
    varies: bool
    """Whether no value filled half of the rows, so that a batch with a single value is a slice of the table."""
    expects_new: bool
    """Whether later rows are expected to hold levels or numbers that the fit never saw."""
    sizes: Sizes | None
    """The sizes of its numbers, if it is a quantity and had enough of them."""

    @classmethod
    def fit(cls, column: Column, values: Values, expects_new: bool) -> "Profile":
        keys = _keys(values)
        middle = np.partition(keys, len(keys) // 2)[len(keys) // 2]
        sizes = None
        if values.numbers is not None and column.kind != "date" and not expects_new:
            sizes = Sizes.fit(values.numbers)
        return cls(
            missing_share=float(_is_missing(column, values).mean()),
            varies=bool(np.mean(keys == middle) <= 0.5),
            expects_new=expects_new,
            sizes=sizes,
        )

    def state(self) -> State:
        return {
            "missing_share": self.missing_share,
            "varies": self.varies,
            "expects_new": self.expects_new,
            "sizes": None if self.sizes is None else self.sizes.state(),
        }

    @classmethod
    def restore(cls, state: State) -> "Profile":
        return cls(
            missing_share=state["missing_share"],
            varies=state["varies"],
            expects_new=state["expects_new"],
            sizes=None if state["sizes"] is None else Sizes.restore(state["sizes"]),
        )


@dataclass(frozen=True)
class Reference:
    """What the training rows were like: their number, and a profile of each column that the schema uses."""

    schema: Schema
    rows: int
    profiles: tuple[Profile, ...]

    @classmethod
    def fit(cls, schema: Schema, values: list[Values], expected_new: Collection[Hashable] = ()) -> "Reference":
        """Profile the training rows.

        Args:
            schema: What each column is.
            values: The training table, as `schema.read` returns it.
            expected_new: The names of the columns in which later rows will hold new values: the time and the group.
        """
        columns = list(zip(schema.used, values, strict=True))
        axes = [_keys(column_values) for column, column_values in columns if column.name in expected_new]
        profiles = []
        for column, column_values in columns:
            expects_new = column.name in expected_new or _gains_values(column, column_values, axes)
            profiles.append(Profile.fit(column, column_values, expects_new))
        return cls(schema, _row_count(values), tuple(profiles))

    def warn(self, values: list[Values]) -> None:
        """Issue a `DriftWarning` for each column in which a batch, as `schema.read` returns it, is plainly unlike.

        Where progress is being followed, as by the command line, it goes there instead, once for a file of many pieces.
        """
        for name, change in self.changes(values).items():
            told = progress.Count(
                "Column {subject!r} {example}", 1, subject=name, example=change, level=logging.WARNING
            )
            if progress.is_followed():
                progress.tally(told)
            else:
                warnings.warn(DriftWarning(told.text, name), stacklevel=2)

    def changes(self, values: list[Values]) -> dict[Hashable, str]:
        """For each column that is plainly unlike, what is wrong and what to do, in words that follow its name."""
        rows = _row_count(values)
        if min(rows, self.rows) < max(defaults.DRIFT_MIN_ROWS, defaults.PRIVACY_MIN_ROWS):
            return {}
        sample = _sample(values, rows)
        changes = {}
        for index, column in enumerate(self.schema.used):
            if change := self._change(column, self.profiles[index], sample[index], sample, rows):
                changes[column.name] = change
        if changes and _distinct_rows(sample) < _LEAST_DISTINCT_ROWS:
            return {}
        return changes

    def state(self) -> State:
        return {"rows": self.rows, "profiles": [profile.state() for profile in self.profiles]}

    @classmethod
    def restore(cls, state: State, schema: Schema) -> "Reference":
        return cls(schema, state["rows"], tuple(Profile.restore(saved) for saved in state["profiles"]))

    def _change(self, column: Column, profile: Profile, values: Values, batch: list[Values], rows: int) -> str | None:
        is_missing = _is_missing(column, values)
        if np.count_nonzero(is_missing) >= defaults.DRIFT_MISSING_SHARE * len(is_missing):
            if self._may_be_missing(profile, batch, rows, is_empty=bool(is_missing.all())):
                return None
            return (
                f"is missing in all or nearly all of these rows, but {1 - profile.missing_share:.0%} of the training "
                "rows had it. Check that it was filled in, or fit again without it."
            )
        if profile.sizes is not None and values.numbers is not None:
            return profile.sizes.change(values.numbers)
        if column.kind == "category" and not profile.expects_new:
            return self._unseen_levels(column, values, is_missing, rows)
        return None

    def _may_be_missing(self, profile: Profile, batch: list[Values], rows: int, is_empty: bool) -> bool:
        """Tell whether a column was often missing at fit, or could be in a slice such as one shop or one day."""
        most = defaults.DRIFT_EMPTY_MAX_EXPECTED_SHARE if is_empty else defaults.DRIFT_MAX_EXPECTED_SHARE
        if profile.missing_share > most:
            return True
        return rows <= 2 * profile.missing_share * self.rows and self._is_slice(batch)

    def _is_slice(self, batch: list[Values]) -> bool:
        for column, profile, values in zip(self.schema.used, self.profiles, batch, strict=True):
            keys = _keys(values)
            if profile.varies and (keys == keys[0]).all() and not _is_missing(column, values).any():
                return True
        return False

    def _unseen_levels(self, column: Column, values: Values, is_missing: np.ndarray, rows: int) -> str | None:
        assert column.levels is not None and values.cells is not None
        is_unseen = (values.codes == UNKNOWN) & ~is_missing
        if np.count_nonzero(is_unseen) < defaults.DRIFT_UNSEEN_SHARE * len(is_unseen):
            return None
        unseen = np.unique(values.cells.positions[is_unseen])
        if self._are_newcomers(column.levels, len(unseen), rows * is_unseen.mean()):
            return None
        return (
            f"mostly holds values that were not seen at fit, such as {values.cells.texts[unseen[0]]!r}. "
            "Write them as they were in the training data, or fit again with rows that have them."
        )

    def _are_newcomers(self, known: Levels, new_levels: int, rows: float) -> bool:
        """Tell whether unseen levels are like a new shop or two: few, and with no more rows than a known one had."""
        half_of_known = max(2, math.ceil(known.count / 2))
        if new_levels >= min(defaults.DRIFT_MANY_NEW_LEVELS, half_of_known):
            return False
        rows_each = float(defaults.DRIFT_NEWCOMER_ROWS)
        if known.count > defaults.DRIFT_MANY_NEW_LEVELS:
            rows_each = max(rows_each, 2 * self.rows / known.count)
        return rows <= new_levels * rows_each


def _gains_values(column: Column, values: Values, axes: list[np.ndarray]) -> bool:
    """Tell whether a column will have new values in later rows. `axes` hold the times and the groups."""
    if values.numbers is not None:
        return any(_moves_along(values.numbers, axis) for axis in axes)
    if column.levels is None or values.codes is None:
        return False
    # By Good and Turing, a new row has a new level about as often as a training row is alone in its level.
    counts = np.bincount(values.codes)
    lone_share = (np.count_nonzero(counts[1:] == 1) + counts[UNKNOWN]) / len(values.codes)
    if lone_share > defaults.DRIFT_MAX_EXPECTED_SHARE or _are_years(column.levels):
        return True
    return any(_take_turns(values.codes, axis) for axis in axes)


def _moves_along(numbers: np.ndarray, axis: np.ndarray) -> bool:
    """Tell whether numbers rise or fall steadily along an axis, as the week number or a running total does in time."""
    step = math.ceil(len(axis) / defaults.DRIFT_SAMPLE_ROWS)
    pairs = pd.DataFrame({"numbers": numbers[::step], "axis": axis[::step]})
    return bool(abs(pairs.corr(method="spearman").iloc[0, 1]) >= defaults.DRIFT_TREND_MIN_CORRELATION)


def _are_years(levels: Levels) -> bool:
    first, last = defaults.SCHEMA_YEAR_RANGE
    return all(label.isdecimal() and first <= float(label) <= last for label in levels.labels[: levels.count])


def _take_turns(codes: np.ndarray, axis: np.ndarray) -> bool:
    """Tell whether levels follow one another along an axis, as quarters do in time, or addresses among shops."""
    is_known = np.isfinite(axis)
    if not is_known.any():
        return False
    codes = codes[is_known]
    axis = axis[is_known].astype(np.float64)
    first = np.full(codes.max() + 1, np.inf)
    last = np.full(codes.max() + 1, -np.inf)
    np.minimum.at(first, codes, axis)
    np.maximum.at(last, codes, axis)
    return bool(np.maximum(last - first, 0).sum() < np.ptp(axis))


def _keys(values: Values) -> np.ndarray:
    """A number for each row, which is the same where the rows' values are."""
    if values.numbers is not None:
        return values.numbers
    assert values.cells is not None
    return values.cells.positions


def _row_count(values: list[Values]) -> int:
    return len(_keys(values[0])) if values else 0


def _is_missing(column: Column, values: Values) -> np.ndarray:
    if values.numbers is not None:
        return np.isnan(values.numbers)
    assert values.cells is not None
    if values.codes is not None and column.levels is not None and values.codes.all():
        return values.codes > column.levels.count
    positions, of_rows = np.unique(values.cells.positions, return_inverse=True)
    return np.array([values.cells.texts[position].lower() in MISSING for position in positions])[of_rows]


def _sample(values: list[Values], rows: int) -> list[Values]:
    """Some rows from all over a large batch. They are always the same, so a batch always gets the same answer."""
    if rows <= defaults.DRIFT_SAMPLE_ROWS:
        return values
    chosen = np.random.default_rng(0).choice(rows, defaults.DRIFT_SAMPLE_ROWS, replace=False)
    return [
        Values(
            numbers=None if column.numbers is None else column.numbers[chosen],
            codes=None if column.codes is None else column.codes[chosen],
            cells=None if column.cells is None else Cells(column.cells.positions[chosen], column.cells.texts),
        )
        for column in values
    ]


def _distinct_rows(values: list[Values]) -> int:
    keys = np.column_stack([_keys(column) for column in values])
    return len({row.tobytes() for row in keys})

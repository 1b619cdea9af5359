"""Permutation importance of the user's own columns."""

import math
import time
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from tabatlas import defaults
from tabatlas.core import progress
from tabatlas.core.state import State
from tabatlas.core.task import Task
from tabatlas.diagnostics.standard_errors import Jackknife, influence_on_score
from tabatlas.features.rows import Fields, Rows
from tabatlas.learners.base import Predictor


@dataclass(frozen=True)
class Importance:
    """How much worse the metric gets when a column, with all that is made from it, is shuffled.

    Attributes:
        values: One for each of the `columns`.
        standard_errors: Those of the values, if they are known.
        rows: How many rows the values rest on, if that is known.
        repeats: How many times each column was shuffled, if that is known.
    """

    columns: Sequence[Hashable]
    values: np.ndarray
    standard_errors: np.ndarray | None
    rows: int | None
    repeats: int | None

    @classmethod
    def unmeasured(cls, columns: Sequence[Hashable]) -> "Importance":
        return cls(columns, np.zeros(len(columns)), None, 0, 0)

    def table(self) -> pd.DataFrame:
        """`importance` and `standard_error` by column name, with the most important first."""
        figures = {"importance": self.values, "standard_error": self.standard_errors}
        table = pd.DataFrame(figures, pd.Index(list(self.columns), name="column"), dtype=float)
        return table.sort_values("importance", ascending=False, kind="stable")

    def ranked(self) -> pd.Series:
        """By column name, with the largest first."""
        return self.table()["importance"]

    def state(self) -> State:
        return {
            "values": self.values,
            "standard_errors": self.standard_errors,
            "rows": self.rows,
            "repeats": self.repeats,
        }

    @classmethod
    def restore(cls, state: State, columns: Sequence[Hashable]) -> "Importance":
        return cls(columns, state["values"], state["standard_errors"], state["rows"], state["repeats"])


@dataclass(frozen=True)
class PermutationTest:
    """A model, and rows that it has not learned from. `jackknife` has their weights and their units."""

    model: Predictor
    task: Task
    fields: Fields
    rows: Rows
    y: np.ndarray
    jackknife: Jackknife

    def importance(self, time_limit: float | None = None) -> Importance:
        """The table's shape decides the rows and the repeats. A time limit may only cut them, and then says so."""
        count = min(len(self.rows), rows_to_shuffle(self.fields))
        repeats = min(rows_to_shuffle(self.fields) // count, defaults.IMPORTANCE_MAX_ROUNDS)
        least = min(count, defaults.IMPORTANCE_LEAST_ROWS)
        if time_limit is None or count * repeats == least:
            return self._measure(count, repeats)
        started = time.monotonic()
        rough = self._measure(least, 1)
        seconds = time.monotonic() - started
        if seconds * (1 + count * repeats / least) <= time_limit:
            return self._measure(count, repeats)
        progress.warn(f"The time limit cut the importance to one shuffle of {least:,} rows.")
        return rough

    def _measure(self, count: int, repeats: int) -> Importance:
        """Every column is shuffled in the same rows."""
        rng = np.random.default_rng(0)
        chosen = rng.permutation(len(self.rows))[:count]
        repeated = np.tile(chosen, repeats)
        y = self.y[repeated]
        jackknife = self.jackknife[repeated]
        intact_rows = self.rows[repeated]
        intact_outputs = np.tile(self.model.predict(self.rows[chosen]), (repeats, 1))
        intact_error, intact_influence = self._judge(y, intact_outputs, jackknife.weights)

        growth = np.zeros(len(self.fields.names))
        standard_errors = np.zeros(len(self.fields.names))
        for column in range(len(self.fields.names)):
            donors = np.concatenate([rng.permutation(count) for _ in range(repeats)])
            changed, shuffled = _shuffle(intact_rows, self.fields, column, donors)
            if len(changed):
                outputs = intact_outputs.copy()
                outputs[changed] = self.model.predict(shuffled)
                error, influence = self._judge(y, outputs, jackknife.weights)
                growth[column] = error - intact_error
                standard_error = jackknife.standard_error(influence - intact_influence)
                standard_errors[column] = math.nan if standard_error is None else standard_error
        return Importance(self.fields.names, np.nan_to_num(growth), standard_errors, count, repeats)

    def _judge(self, y: np.ndarray, outputs: np.ndarray, weights: np.ndarray) -> tuple[float, np.ndarray]:
        """The error, and each row's influence on the score."""
        error = self.task.metric.as_error(self.task.score(y, outputs, weights))
        return error, influence_on_score(self.task, y, outputs, weights)


def rows_to_shuffle(fields: Fields) -> int:
    """The rows that one column is shuffled in. Where there are fewer, repeats make up for them."""
    affordable = min(defaults.IMPORTANCE_PREDICTIONS // len(fields.names), defaults.DIAGNOSTICS_MAX_ROWS)
    return max(affordable, defaults.IMPORTANCE_LEAST_ROWS)


def _shuffle(rows: Rows, fields: Fields, column: int, donors: np.ndarray) -> tuple[np.ndarray, Rows]:
    """The positions of the rows that change when they take one column from their `donors`, and those rows."""
    numbers = [index for index, field in enumerate(fields.numbers) if field.source == column]
    codes = [index for index, field in enumerate(fields.codes) if field.source == column]
    own = Rows(rows.numbers[:, numbers], rows.codes[:, codes])
    given = own[donors]
    same_numbers = np.isclose(given.numbers, own.numbers, rtol=0, atol=0, equal_nan=True).all(1)
    same_codes = (given.codes == own.codes).all(1)
    changed = np.flatnonzero(~(same_numbers & same_codes))
    shuffled = rows[changed]
    shuffled.numbers[:, numbers] = given.numbers[changed]
    shuffled.codes[:, codes] = given.codes[changed]
    return changed, shuffled

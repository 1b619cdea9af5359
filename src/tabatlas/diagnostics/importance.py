"""Permutation importance of the user's own columns."""

import time
from collections.abc import Callable, Hashable, Sequence

import numpy as np
import pandas as pd

from tabatlas import defaults
from tabatlas.core.task import Task
from tabatlas.features.rows import Fields, Rows
from tabatlas.learners.base import Predictor

_TRIAL_ROWS = 512


class Importance:
    """A number for each of the `columns`, or a function that measures them.

    Measuring costs seconds, so it waits for the first use. Until then, the function keeps held-out rows in memory.
    """

    def __init__(self, columns: Sequence[Hashable], values: np.ndarray | Callable[[], np.ndarray]) -> None:
        self._columns = columns
        self._values = values

    def values(self) -> np.ndarray:
        """In the order of the columns."""
        if callable(self._values):
            self._values = self._values()
        return self._values

    def ranked(self) -> pd.Series:
        """By column name, with the largest first."""
        series = pd.Series(self.values(), pd.Index(list(self._columns), name="column"), name="importance")
        return series.sort_values(ascending=False, kind="stable")


def permutation_importance(
    model: Predictor, task: Task, fields: Fields, rows: Rows, y: np.ndarray, weights: np.ndarray, seconds: float
) -> np.ndarray:
    """(columns,): how much worse the metric gets when a column, with all that is made from it, is shuffled.

    A timed trial decides how many rows and rounds fit into `seconds`. Every column gets the same ones.
    """
    rng = np.random.default_rng(0)
    order = rng.permutation(len(rows))
    affordable = _affordable_rows(model, rows, order, seconds) / (len(fields.names) + 1)
    chosen = order[: int(np.clip(affordable, *defaults.IMPORTANCE_ROWS_RANGE))]
    rounds = min(affordable, defaults.IMPORTANCE_ENOUGH_ROWS) // len(chosen)
    rounds = int(np.clip(rounds, 1, defaults.IMPORTANCE_MAX_ROUNDS))

    repeated = np.tile(chosen, rounds)
    intact_rows = rows[repeated]
    intact_outputs = np.tile(model.predict(rows[chosen]), (rounds, 1))

    def error(outputs: np.ndarray) -> float:
        return task.metric.as_error(task.score(y[repeated], outputs, weights[repeated]))

    intact_error = error(intact_outputs)
    growth = np.zeros(len(fields.names))
    for column in range(len(fields.names)):
        donors = np.concatenate([rng.permutation(len(chosen)) for _ in range(rounds)])
        changed, shuffled = _shuffle(intact_rows, fields, column, donors)
        if len(changed):
            outputs = intact_outputs.copy()
            outputs[changed] = model.predict(shuffled)
            growth[column] = error(outputs) - intact_error
    return np.nan_to_num(growth)


def _affordable_rows(model: Predictor, rows: Rows, order: np.ndarray, seconds: float) -> float:
    """How many rows the model can predict in what is left of `seconds` after the trial."""
    started = time.monotonic()
    for _ in range(2):  # The first calls may fill caches.
        model.predict(rows[order[:1]])
    trial_started = time.monotonic()
    model.predict(rows[np.resize(order, _TRIAL_ROWS)])
    ended = time.monotonic()
    rows_a_second = _TRIAL_ROWS / (ended - trial_started + 1e-9)
    return (seconds - (ended - started)) * rows_a_second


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

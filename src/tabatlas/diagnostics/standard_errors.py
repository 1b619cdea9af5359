"""Standard errors of scores, by a jackknife that leaves out whole units: rows, groups, or runs of moments."""

import math
from dataclasses import dataclass

import numpy as np

from tabatlas import defaults
from tabatlas.core.task import Task
from tabatlas.validation.value import Validation


@dataclass(frozen=True)
class Jackknife:
    """The standard error of any score of some rows, or of the gap between two scores of the same rows.

    It works from each row's influence on the score, so no score is computed twice.

    Attributes:
        weights: The weight of each scored row.
        rows: Which row of the table each one is. A row may be scored several times.
        units: A number from 0 for each scored row. Rows that share one are not independent.
    """

    weights: np.ndarray
    rows: np.ndarray
    units: np.ndarray

    @classmethod
    def of(cls, validation: Validation, rows: np.ndarray, weights: np.ndarray) -> "Jackknife":
        """For these `rows` of the table, whose weights these are."""
        _, units = np.unique(validation.units[rows], return_inverse=True)
        if validation.scheme.is_forecast:  # Neighbouring moments err alike.
            units = units * defaults.STANDARD_ERROR_TIME_RUNS // (units.max() + 1)
        return cls(weights, rows, units)

    @classmethod
    def of_independent_rows(cls, count: int) -> "Jackknife":
        return cls(np.ones(count), np.arange(count), np.arange(count))

    def __getitem__(self, index: np.ndarray) -> "Jackknife":
        return Jackknife(self.weights[index], self.rows[index], self.units[index])

    def standard_error(self, influence: np.ndarray) -> float | None:
        """None where the rows cannot give one. Few units may agree by luck, so single rows set a floor."""
        errors = [self._leaving_out(parts, influence) for parts in (self.units, self.rows)]
        return max((error for error in errors if math.isfinite(error)), default=None)

    def _leaving_out(self, parts: np.ndarray, influence: np.ndarray) -> float:
        part_weights = np.bincount(parts, self.weights)
        is_scored = part_weights > 0
        shares_left = 1 - part_weights[is_scored] / part_weights.sum()
        count = len(shares_left)
        if count < 2 or not shares_left.all():
            return math.nan
        changes = np.bincount(parts, influence)[is_scored] / shares_left
        unit = np.abs(changes).max() or 1.0  # Keeps the squares of huge targets finite.
        return float(unit * math.sqrt(count - 1) * np.std(changes / unit))


def influence_on_score(task: Task, y: np.ndarray, outputs: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Each row's influence on `task.score`, which takes the same arguments."""
    truth = task.unscale(y) if task.is_regression else y
    return task.metric.influence(truth, task.decode(outputs), weights)

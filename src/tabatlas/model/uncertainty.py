"""`Uncertainty`: how far the target may lie from a blend's prediction, for known levels and for new ones."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from tabatlas.blend.intervals import Intervals, Misses
from tabatlas.core.state import State
from tabatlas.core.tails import Tails
from tabatlas.features.rows import Rows
from tabatlas.learners.problem import Problem
from tabatlas.model.maps import Maps
from tabatlas.model.new_levels import NewLevelTrial, aliases
from tabatlas.tables.levels import UNKNOWN

_ENOUGH_UNSEEN_ROWS = 100
"""With this many held-out rows of unseen levels, the residuals already show what such a level costs.

Saved models' intervals depend on it.
"""


class NewLevelIntervals(NamedTuple):
    """The intervals for rows whose level in code `column` is unknown."""

    column: int
    intervals: Intervals


@dataclass(frozen=True)
class Uncertainty:
    """All on the task's standardised scale.

    Attributes:
        usual: The intervals for rows like the held-out ones.
        for_new_levels: Those for a new shop, where the held-out rows were of known shops.
        unseen_rows: As in `FittedModel`.
    """

    usual: Intervals
    for_new_levels: NewLevelIntervals | None
    maps: Maps
    unseen_rows: np.ndarray

    @classmethod
    def fit(cls, problem: Problem, held_out: np.ndarray, trial: NewLevelTrial | None, maps: Maps) -> "Uncertainty":
        counts = maps.effects.counts
        misses = Misses.held_out(problem, held_out[:, 0])
        for_new_levels = None
        if trial is not None:
            levels = problem.rows.codes[trial.positions, trial.column]
            of_new_levels = Misses.of_units(trial.positions, trial.rows, trial.outputs[:, 0], levels)
            for_new_levels = NewLevelIntervals(trial.column, Intervals.fit(problem, of_new_levels, counts))
        return cls(Intervals.fit(problem, misses, counts), for_new_levels, maps, problem.unseen_held_out_rows)

    def reach(self, rows: Rows, predicted: np.ndarray, tails: Tails) -> np.ndarray:
        """(rows, tails): how far each quantile lies from the prediction, towards its own tail."""
        reach = self.usual.reach(rows, predicted, tails)
        variance = self._unknown_level_variance(rows)
        if self.for_new_levels is not None:
            index, intervals = self.for_new_levels
            is_new = rows.codes[:, index] == UNKNOWN
            if is_new.any():
                reach[is_new] = intervals.reach(rows[is_new], predicted[is_new], tails)
        for_unknown_levels = ndtri(1 - tails.shares) * np.sqrt(variance)
        # Independent errors add as squares. A quantile on the far side of the prediction has no such size to add to.
        return np.minimum(reach, 0) + np.hypot(np.maximum(reach, 0), for_unknown_levels)

    def state(self) -> State:
        for_new_levels = None
        if self.for_new_levels is not None:
            for_new_levels = {"column": self.for_new_levels.column, "intervals": self.for_new_levels.intervals.state()}
        return {"usual": self.usual.state(), "for_new_levels": for_new_levels}

    @classmethod
    def restore(cls, state: State, maps: Maps, unseen_rows: np.ndarray) -> "Uncertainty":
        counts = maps.effects.counts
        saved = state["for_new_levels"]
        for_new_levels = None
        if saved is not None:
            for_new_levels = NewLevelIntervals(saved["column"], Intervals.restore(saved["intervals"], counts))
        return cls(Intervals.restore(state["usual"], counts), for_new_levels, maps, unseen_rows)

    def _unknown_level_variance(self, rows: Rows) -> np.ndarray:
        """(rows, 1): the spread of the known levels' effects, as far as no residuals show what an unknown one costs."""
        variance = np.zeros((len(rows), 1))
        for index in self.maps.columns.keys() - self._calibrated_columns():
            not_shown = max(0, 1 - self.unseen_rows[index] / _ENOUGH_UNSEEN_ROWS)
            is_unknown = rows.codes[:, index] == UNKNOWN
            if not_shown and is_unknown.any():
                variance[is_unknown] += not_shown * self.maps.unknown_level_variance(index)
        return variance

    def _calibrated_columns(self) -> set[int]:
        """The column that has intervals for new levels, and any that is the same thing under another name."""
        if self.for_new_levels is None:
            return set()
        index = self.for_new_levels.column
        return {index, *aliases(self.maps.effects, index)}

"""Keeps codes for missing, rows of totals and mistyped values in the target from spoiling a fit or its score."""

from dataclasses import dataclass, replace

import numpy as np

from tabatlas.core.metrics import figure
from tabatlas.learners.base import Predictor
from tabatlas.learners.problem import Problem
from tabatlas.tables.outliers import KEEP_OPTION, find_outliers
from tabatlas.tables.totals import ends_with_total
from tabatlas.tables.training import TrainingData
from tabatlas.validation.value import Split, Validation


@dataclass(frozen=True)
class Mended:
    """What was done to the target.

    Attributes:
        cautions: A sentence for each finding.
        wild_rows: The positions, among the user's rows, of those whose target was capped.
        wild_targets: Their targets as they were given.
    """

    cautions: tuple[str, ...] = ()
    wild_rows: tuple[int, ...] = ()
    wild_targets: tuple[float, ...] = ()

    def without_wild_rows_scored(self, validation: Validation, origins: np.ndarray) -> Validation:
        """A capped target is a guess, so it is learned from but never scored."""
        if not self.wild_rows:
            return validation
        wild = origins[list(self.wild_rows)]
        splits = [Split(train, valid[~np.isin(valid, wild)]) for train, valid in validation.splits]
        return replace(validation, splits=[split for split in splits if len(split.valid)] or validation.splits)

    def scores(self, problem: Problem, model: Predictor, held_out: np.ndarray, origins: np.ndarray) -> tuple[str, ...]:
        """The sentence that gives the score with the wild targets too. They count for their share of the table."""
        if not self.wild_rows or not problem.keep_rows:  # That score would give a single target away.
            return ()
        task = problem.task
        wild = origins[list(self.wild_rows)]
        scored = problem.validation.held_out
        truth = np.append(task.unscale(problem.y[scored]), self.wild_targets)
        predicted = task.decode(np.vstack([held_out, model.predict(problem.rows[wild])]))
        weights = np.append(problem.weights[scored], problem.weights[wild] * len(scored) / problem.n_rows)
        with_them = task.metric.measure(truth, predicted, weights)
        return (
            f"The score, {task.metric.name} {figure(problem.score(held_out))}, leaves out the targets that were "
            f"capped. With them as they were given, it is {figure(with_them)}.",
        )


def mend_target(data: TrainingData, name_values: bool) -> tuple[TrainingData, Mended]:
    """The data without codes and totals, and with wild values capped. `name_values` lets the cautions quote them."""
    if not data.task.is_regression:
        return _without_last_total(data)
    outliers = find_outliers(data.y, data.frame)
    cautions = outliers.cautions if name_values else outliers.private_cautions
    if not cautions:
        return data, Mended()
    wild_rows = np.flatnonzero(np.isin(data.origins, np.flatnonzero(outliers.wild)))
    mended = Mended(tuple(cautions), tuple(wild_rows), tuple(data.y[outliers.wild]))
    return replace(data, y=outliers.capped).without(outliers.left_out), mended


def _without_last_total(data: TrainingData) -> tuple[TrainingData, Mended]:
    if not ends_with_total(data.frame):
        return data, Mended()
    is_last = np.arange(len(data.y)) == len(data.y) - 1
    caution = f"Left out the last row, which is labelled as a total; to keep it, pass {KEEP_OPTION}."
    return data.without(is_last), Mended((caution,))

"""The baseline: guess the average, whatever the row."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from tabatlas.core.deadline import Deadline
from tabatlas.core.runtime import Runtime
from tabatlas.core.state import State
from tabatlas.features.rows import Rows
from tabatlas.learners.base import Fitted, Learner, Predictor
from tabatlas.learners.problem import Problem


@dataclass(frozen=True)
class Constant(Predictor):
    outputs: np.ndarray

    def predict(self, rows: Rows) -> np.ndarray:
        return np.tile(self.outputs, (len(rows), 1))

    def state(self) -> State:
        return {"outputs": self.outputs}


@dataclass(frozen=True)
class Average(Learner):
    """The mean or the class shares; the median, for a metric of absolute errors."""

    name = "average"

    @classmethod
    def configure(cls, problem: Problem, effort: float) -> Self:
        return cls()

    def seconds(self, problem: Problem) -> float:
        return 0.0

    def memory(self, problem: Problem) -> int:
        return 0

    def fit(self, problem: Problem, deadline: Deadline) -> Fitted:
        fold_models = [_best_guess(problem, split.train) for split in problem.splits]
        held_out = [
            np.tile(model.outputs, (len(split.valid), 1))
            for model, split in zip(fold_models, problem.splits, strict=True)
        ]
        final = _best_guess(problem, problem.validation.all_rows.train)
        return Fitted(final, np.vstack(held_out), fold_models[-1])

    @classmethod
    def restore(cls, state: State, runtime: Runtime) -> Constant:
        return Constant(state["outputs"])


def _best_guess(problem: Problem, rows: np.ndarray) -> Constant:
    y = problem.targets(rows)
    weights = problem.loss_weights[rows]
    if problem.task.loss == "absolute":
        return Constant(np.quantile(y, [0.5], weights=weights, method="inverted_cdf"))
    if problem.task.loss == "squared":
        return Constant(np.array([np.average(y, weights=weights)]))
    return Constant(np.bincount(y, weights, problem.task.outputs) / weights.sum())

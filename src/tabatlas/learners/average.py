"""The baseline: guess the average, whatever the row."""

from dataclasses import dataclass

import numpy as np

from tabatlas.features.rows import Rows
from tabatlas.learners.protocol import Budget, Fitted, Learner, Predictor, Problem, Runtime, State


@dataclass(frozen=True)
class Constant(Predictor):
    outputs: np.ndarray

    def predict(self, rows: Rows) -> np.ndarray:
        return np.tile(self.outputs, (len(rows), 1))

    def state(self) -> State:
        return {"outputs": self.outputs}


class Average(Learner):
    """The mean or the class shares; the median, for a metric of absolute errors."""

    def cost(self, problem: Problem) -> float:
        return 1e-3

    def fit(self, problem: Problem, budget: Budget) -> Fitted:
        *guesses, final = (Constant(_best_guess(problem, split.train)) for split in (*problem.splits, problem.whole))
        held_out = [
            guess.predict(problem.rows[split.valid]) for guess, split in zip(guesses, problem.splits, strict=True)
        ]
        return Fitted(final, np.vstack(held_out), guesses[-1])

    def restore(self, state: State, runtime: Runtime) -> Constant:
        return Constant(state["outputs"])


def _best_guess(problem: Problem, rows: np.ndarray) -> np.ndarray:
    y, weights = problem.y[rows], problem.loss_weights[rows]
    if problem.task.loss == "absolute":
        return np.quantile(y, [0.5], weights=weights, method="inverted_cdf")
    if problem.task.loss == "squared":
        return np.array([np.average(y, weights=weights)])
    return np.bincount(y, weights, problem.task.outputs) / weights.sum()

"""Prediction intervals by normalised conformal prediction, from the blend's held-out residuals.

A few small trees learn how large a row's error tends to be. The residuals, each divided by that estimate from
trees that never saw it, give the multiples by which an interval must reach down and up.
"""

from dataclasses import dataclass

import lightgbm as lgb
import numpy as np

from tabatlas.features.rows import Rows
from tabatlas.learners.openmp import trees_from_text, trees_to_text
from tabatlas.learners.protocol import Problem, State

_MOST_ROWS = 10_000
_PARTS = 3
_MOST_NUMBERS = 50
_FLOOR = 0.15
"""No row is taken to be surer than this share of the typical error."""


@dataclass(frozen=True)
class Intervals:
    """`scores` are sorted. `counts` holds, for each code column, the rows of each level."""

    boosters: list[lgb.Booster]
    typical: float
    scores: np.ndarray
    counts: list[np.ndarray]

    @classmethod
    def fit(cls, problem: Problem, predicted: np.ndarray, counts: list[np.ndarray]) -> "Intervals":
        """`predicted` is (held-out rows,), on the standardised scale."""
        chosen = np.random.default_rng(problem.seed).permutation(len(predicted))[:_MOST_ROWS]
        rows, predicted = problem.held_out[chosen], predicted[chosen]
        residuals, weights = problem.y[rows] - predicted, problem.weights[rows]
        typical = float(np.average(np.abs(residuals), weights=weights)) or 1e-12
        sizes, boosters, parts = np.ones(len(rows)), [], np.arange(len(rows)) % _PARTS
        table = _features(problem.rows[rows], predicted, counts, own=1)
        for part in range(_PARTS if len(rows) >= 150 else 0):
            settings = {
                "objective": "poisson",  # A log link: the sources of error multiply.
                "num_leaves": 6,
                "min_data_in_leaf": max(25, len(rows) // 100),
                "learning_rate": 0.2,
                "max_bin": 31,
                "num_threads": 1,
                "verbosity": -1,
            }
            learn = parts != part
            misses = np.minimum(np.abs(residuals[learn]) / typical, 20) + 1e-6
            boosters.append(
                lgb.train(settings, lgb.Dataset(table[learn], misses, weight=weights[learn], params=settings), 30)
            )
            sizes[~learn] = boosters[-1].predict(table[~learn], num_threads=1)
        scores = residuals / (typical * np.maximum(sizes, _FLOOR))
        levels = (np.arange(min(len(rows), 2000)) + 0.5) / min(len(rows), 2000)
        return cls(boosters, typical, np.quantile(scores, levels, weights=weights, method="inverted_cdf"), counts)

    def reach(self, rows: Rows, predicted: np.ndarray, coverage: float) -> np.ndarray:
        """(rows, 2): how far the interval extends below and above the prediction, which it always holds."""
        table = _features(rows, predicted, self.counts, own=0)
        sizes = np.mean([booster.predict(table, num_threads=1) for booster in self.boosters] or [np.ones(len(rows))], 0)
        rank = max(int((len(self.scores) + 1) * (1 - coverage) / 2), 1)  # The finite-sample rule of conformal ranks.
        multiples = np.maximum([-self.scores[rank - 1], self.scores[-rank]], 0)
        return self.typical * np.maximum(sizes, _FLOOR)[:, None] * multiples

    def state(self) -> State:
        trees = [trees_to_text(booster) for booster in self.boosters]
        return {"trees": trees, "typical": self.typical, "scores": self.scores}

    @classmethod
    def restore(cls, state: State, counts: list[np.ndarray]) -> "Intervals":
        boosters = [trees_from_text(trees) for trees in state["trees"]]
        return cls(boosters, state["typical"], state["scores"], counts)


def _features(rows: Rows, predicted: np.ndarray, counts: list[np.ndarray], own: int) -> np.ndarray:
    """The prediction, the numbers, and how many other rows share each level. `own` is 1 for a training row."""
    others = [np.maximum(count[codes] - own, 0) for count, codes in zip(counts, rows.codes.T, strict=True)]
    return np.column_stack([predicted, rows.numbers[:, :_MOST_NUMBERS], *others[:_MOST_NUMBERS]])

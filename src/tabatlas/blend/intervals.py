"""Prediction intervals by normalised conformal prediction, from the blend's held-out residuals.

A few small trees learn how large a row's error tends to be. The residuals, each divided by that estimate from
trees that never saw it, give the multiples by which an interval must reach down and up.
"""

from dataclasses import dataclass

import lightgbm as lgb
import numpy as np

from tabatlas import defaults
from tabatlas.core.state import State
from tabatlas.features.rows import Rows
from tabatlas.learners.openmp import trees_from_text, trees_to_text
from tabatlas.learners.problem import Problem

# Saved models depend on these two.
_MOST_COLUMNS = 50
_LEAST_SIZE = 0.15
"""No row is taken to be surer than this share of the typical error."""


@dataclass(frozen=True)
class Intervals:
    """All on the task's standardised scale.

    Attributes:
        boosters: Each estimates a row's error, as a multiple of the typical one. A short table has none.
        typical: The mean absolute residual.
        scores: Sorted quantiles of the residuals, each divided by its row's estimated error.
        counts: For each code column, the training rows of each level.
    """

    boosters: list[lgb.Booster]
    typical: float
    scores: np.ndarray
    counts: list[np.ndarray]

    @classmethod
    def fit(cls, problem: Problem, predicted: np.ndarray, counts: list[np.ndarray]) -> "Intervals":
        """`predicted` has one number for each held-out row."""
        chosen = np.random.default_rng(problem.seed).permutation(len(predicted))[: defaults.INTERVAL_MAX_ROWS]
        rows = problem.validation.held_out[chosen]
        predicted = predicted[chosen]
        residuals = problem.y[rows] - predicted
        weights = problem.weights[rows]
        typical = float(np.average(np.abs(residuals), weights=weights)) or 1e-12

        boosters: list[lgb.Booster] = []
        sizes = np.ones(len(rows))
        if len(rows) >= defaults.INTERVAL_MIN_ROWS_FOR_TREES:
            features = _features(problem.rows[rows], predicted, counts, are_training_rows=True)
            boosters, sizes = _cross_fit_sizes(features, np.abs(residuals) / typical, weights)
        scores = residuals / (typical * np.maximum(sizes, _LEAST_SIZE))
        kept = min(len(rows), defaults.INTERVAL_QUANTILES)
        levels = (np.arange(kept) + 0.5) / kept
        return cls(boosters, typical, np.quantile(scores, levels, weights=weights, method="inverted_cdf"), counts)

    def reach(self, rows: Rows, predicted: np.ndarray, coverage: float) -> np.ndarray:
        """(rows, 2): how far the interval extends below and above the prediction, which it always holds."""
        sizes = np.ones(len(rows))
        if self.boosters:
            features = _features(rows, predicted, self.counts, are_training_rows=False)
            sizes = np.mean([booster.predict(features, num_threads=1) for booster in self.boosters], 0)
        rank = max(int((len(self.scores) + 1) * (1 - coverage) / 2), 1)  # The finite-sample rule of conformal ranks.
        multiples = np.maximum([-self.scores[rank - 1], self.scores[-rank]], 0)
        return self.typical * np.maximum(sizes, _LEAST_SIZE)[:, None] * multiples

    def state(self) -> State:
        trees = [trees_to_text(booster) for booster in self.boosters]
        return {"trees": trees, "typical": self.typical, "scores": self.scores}

    @classmethod
    def restore(cls, state: State, counts: list[np.ndarray]) -> "Intervals":
        boosters = [trees_from_text(trees) for trees in state["trees"]]
        return cls(boosters, state["typical"], state["scores"], counts)


def _cross_fit_sizes(
    features: np.ndarray, misses: np.ndarray, weights: np.ndarray
) -> tuple[list[lgb.Booster], np.ndarray]:
    """Boosters that estimate the misses, and each row's estimate from the one that did not learn from it."""
    parameters = {
        "objective": "poisson",  # A log link, since the sources of error multiply.
        "num_leaves": defaults.INTERVAL_LEAVES,
        "min_data_in_leaf": max(defaults.INTERVAL_MIN_LEAF_ROWS, len(misses) // defaults.INTERVAL_LEAF_ROWS_DIVISOR),
        "learning_rate": defaults.INTERVAL_LEARNING_RATE,
        "max_bin": defaults.INTERVAL_BINS,
        "num_threads": 1,
        "verbosity": -1,
    }
    misses = np.minimum(misses, defaults.INTERVAL_MAX_MISS) + 1e-6
    parts = np.arange(len(misses)) % defaults.INTERVAL_PARTS
    boosters = []
    sizes = np.empty(len(misses))
    for part in range(defaults.INTERVAL_PARTS):
        train = parts != part
        dataset = lgb.Dataset(features[train], misses[train], weight=weights[train], params=parameters)
        booster = lgb.train(parameters, dataset, defaults.INTERVAL_ROUNDS)
        sizes[~train] = booster.predict(features[~train], num_threads=1)
        boosters.append(booster)
    return boosters, sizes


def _features(rows: Rows, predicted: np.ndarray, counts: list[np.ndarray], are_training_rows: bool) -> np.ndarray:
    """The prediction, the numbers, and how many other training rows share each of the row's levels."""
    itself = 1 if are_training_rows else 0
    others = [np.maximum(count[codes] - itself, 0) for count, codes in zip(counts, rows.codes.T, strict=True)]
    return np.column_stack([predicted, rows.numbers[:, :_MOST_COLUMNS], *others[:_MOST_COLUMNS]])

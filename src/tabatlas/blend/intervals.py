"""Prediction intervals by normalised conformal prediction, from the blend's held-out residuals.

A few small trees learn how large a row's error tends to be. The residuals, each divided by that estimate from
trees that never saw it, give the multiples by which an interval must reach down and up.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import lightgbm as lgb
import numpy as np
import pandas as pd

from tabatlas import defaults
from tabatlas.core.state import State
from tabatlas.core.tails import Tails
from tabatlas.features.rows import Rows
from tabatlas.learners.openmp import trees_from_text, trees_to_text
from tabatlas.learners.problem import Problem

# Saved models depend on these two.
_MOST_COLUMNS = 50
_LEAST_SIZE = 0.15
"""No row is taken to be surer than this share of the typical error."""


class Misses(NamedTuple):
    """Held-out predictions to calibrate on: the training rows at `positions`, as the `rows` that were predicted."""

    positions: np.ndarray
    rows: Rows
    predicted: np.ndarray
    units: np.ndarray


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
    def fit(cls, problem: Problem, misses: Misses, counts: list[np.ndarray]) -> "Intervals":
        chosen = np.random.default_rng(problem.seed).permutation(len(misses.positions))[: defaults.INTERVAL_MAX_ROWS]
        positions = misses.positions[chosen]
        predicted = misses.predicted[chosen]
        residuals = problem.y[positions] - predicted
        weights = problem.weights[positions]
        typical = float(np.average(np.abs(residuals), weights=weights)) or 1e-12

        boosters: list[lgb.Booster] = []
        sizes = np.ones(len(chosen))
        # Rows of one unit share their luck, so trees that had seen some of them would flatter the others' scores.
        parts = pd.factorize(misses.units[chosen])[0] % defaults.INTERVAL_PARTS
        if len(chosen) - np.bincount(parts).max() >= defaults.INTERVAL_MIN_ROWS_FOR_TREES:
            features = _features(misses.rows[chosen], predicted, counts, are_training_rows=True)
            boosters, sizes = _cross_fit_sizes(features, np.abs(residuals) / typical, weights, parts)
        scores = residuals / (typical * np.maximum(sizes, _LEAST_SIZE))
        kept = min(len(chosen), defaults.INTERVAL_QUANTILES)
        levels = (np.arange(kept) + 0.5) / kept
        return cls(boosters, typical, np.quantile(scores, levels, weights=weights, method="inverted_cdf"), counts)

    def reach(self, rows: Rows, predicted: np.ndarray, tails: Tails) -> np.ndarray:
        """(rows, tails): how far each quantile lies from the prediction, towards its own tail."""
        sizes = np.ones(len(rows))
        if self.boosters:
            features = _features(rows, predicted, self.counts, are_training_rows=False)
            sizes = np.mean([booster.predict(features, num_threads=1) for booster in self.boosters], 0)
        multiples = [
            _beyond(self.scores[::-1] if sign > 0 else -self.scores, share)
            for share, sign in zip(tails.shares, tails.signs, strict=True)
        ]
        return self.typical * np.maximum(sizes, _LEAST_SIZE)[:, None] * np.array(multiples)

    def state(self) -> State:
        trees = [trees_to_text(booster) for booster in self.boosters]
        return {"trees": trees, "typical": self.typical, "scores": self.scores}

    @classmethod
    def restore(cls, state: State, counts: list[np.ndarray]) -> "Intervals":
        boosters = [trees_from_text(trees) for trees in state["trees"]]
        return cls(boosters, state["typical"], state["scores"], counts)


def _beyond(scores: np.ndarray, share: float) -> float:
    """The score that only this share of new rows should exceed. The largest of the `scores` comes first.

    A share too small for the scores to show is reached along an exponential tail, fitted to the largest of them.
    """
    rank = (len(scores) + 1) * share  # The finite-sample rule of conformal ranks.
    if rank >= 1 - 1e-9:
        return float(scores[max(int(rank), 1) - 1])
    largest = scores[: math.isqrt(len(scores)) + 2]
    mean_excess = np.mean(largest[:-1] - largest[-1]) if len(largest) > 1 else abs(largest[0])
    return float(scores[0] - mean_excess * np.log(rank))


def _cross_fit_sizes(
    features: np.ndarray, misses: np.ndarray, weights: np.ndarray, parts: np.ndarray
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
    boosters = []
    sizes = np.empty(len(misses))
    for part in np.unique(parts):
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

"""Prediction intervals by normalised conformal prediction, from the blend's held-out residuals.

A few small trees learn how large a row's error tends to be. The residuals, each divided by that estimate from
trees that never saw it, give the multiples by which an interval must reach down and up.
"""

import math
from collections.abc import Hashable
from dataclasses import dataclass
from typing import NamedTuple

import lightgbm as lgb
import numpy as np

from tabatlas import defaults
from tabatlas.core.state import State
from tabatlas.core.tails import Tails
from tabatlas.features.pooling import pool_numbers
from tabatlas.features.rows import Fields, Rows
from tabatlas.learners.openmp import trees_from_text, trees_to_text
from tabatlas.learners.problem import Problem
from tabatlas.learners.tree_pruning import pruned_trees

# Saved models depend on these two.
_MOST_COLUMNS = 50
_LEAST_SIZE = 0.15
"""No row is taken to be surer than this share of the typical error."""

_POOLED_DECIMALS = 4
_SHORT_CYCLES = ("weekday", "hour", "minute")


class Misses(NamedTuple):
    """Held-out predictions to calibrate on: the training rows at `positions`, as the `rows` that were predicted.

    Attributes:
        parts: A number from 0 for each row. Rows that share their luck, such as those of one shop, are in one part.
        are_periods: Whether the parts are stretches of time.
    """

    positions: np.ndarray
    rows: Rows
    predicted: np.ndarray
    parts: np.ndarray
    are_periods: bool = False

    @classmethod
    def of_units(cls, positions: np.ndarray, rows: Rows, predicted: np.ndarray, units: np.ndarray) -> "Misses":
        _, ranks = np.unique(units, return_inverse=True)
        return cls(positions, rows, predicted, ranks % defaults.INTERVAL_PARTS)

    @classmethod
    def held_out(cls, problem: Problem, predicted: np.ndarray) -> "Misses":
        """Those of the validation. `predicted` has one number for each held-out row."""
        validation = problem.validation
        positions = validation.held_out
        rows = problem.rows[positions]
        units = validation.units[positions]
        if validation.scheme.is_forecast:
            _hide_dates(rows, problem.fields, validation.scheme.time_columns)
        if not validation.scheme.is_forecast or validation.scheme.group_column is not None:
            return cls.of_units(positions, rows, predicted, units)
        moments, ranks = np.unique(units, return_inverse=True)
        return cls(positions, rows, predicted, ranks * defaults.INTERVAL_PARTS // len(moments), are_periods=True)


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
        parts = misses.parts[chosen]
        if len(chosen) - np.bincount(parts).max() >= defaults.INTERVAL_MIN_ROWS_FOR_TREES:
            features = _features(misses.rows[chosen], predicted, counts, are_training_rows=True)
            boosters, sizes = _cross_fit_sizes(features, np.abs(residuals) / typical, weights, parts)
        scores = residuals / (typical * np.maximum(sizes, _LEAST_SIZE))
        if misses.are_periods:
            scores = np.append(scores, _with_drift_reversed(scores, parts))
            weights = np.tile(weights, 2)
        kept = min(len(chosen) // problem.min_rows, defaults.INTERVAL_QUANTILES)
        if not problem.keep_rows:
            scores = pool_numbers(scores, problem.min_rows * len(scores) // len(chosen)).round(_POOLED_DECIMALS)
            boosters = [_pruned(booster, problem.min_rows) for booster in boosters]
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


def _pruned(booster: lgb.Booster, min_rows: int) -> lgb.Booster:
    return trees_from_text(pruned_trees(trees_to_text(booster), min_rows))


def _hide_dates(rows: Rows, fields: Fields, time_columns: tuple[Hashable, ...]) -> None:
    """Blank what tells one held-out stretch from another, since a hard week says nothing of the weeks to come."""
    sources = {source for source, name in enumerate(fields.names) if name in time_columns}
    for index, number in enumerate(fields.numbers):
        if number.source in sources and number.part not in _SHORT_CYCLES:
            rows.numbers[:, index] = 0
    rows.codes[:, [field.source in sources for field in fields.codes]] = 0


def _with_drift_reversed(scores: np.ndarray, periods: np.ndarray) -> np.ndarray:
    """The scores as they would be if each period's shared miss had gone the other way, as the next one's may."""
    mirrored = scores.copy()
    for period in np.unique(periods):
        mirrored[periods == period] -= 2 * np.median(scores[periods == period])
    return mirrored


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

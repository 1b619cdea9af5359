"""A cheap test that a table's columns say something about its target, so that few steps are wasted on pure noise."""

import math

import numpy as np
from numpy.random import Generator

from tabatlas.pretrain.prior.draws import chance, standardise
from tabatlas.pretrain.prior.mechanism import Mechanism, sample_mechanism

_SCREENED_ROWS = 192
_MAX_ATTEMPTS = 20

_UNLEARNABLE_PASS_CHANCE = 1 / 30
"""Some tables that fail the test are kept, because some real tables have nothing to learn either."""

_MIN_VARYING_SHARE = 0.03
"""More than this share of the targets must differ from their median."""

# How many standard errors from zero a correlation must be to count as signal.
_COLUMN_Z_SCORE = 4.5
_NEIGHBOUR_Z_SCORE = 4


def sample_task(rng: Generator, rows: int, columns: int, classes: int) -> Mechanism:
    """Draw tables until one passes the test, or return the last if none does. `classes` is 0 for regression."""
    for _ in range(_MAX_ATTEMPTS):
        table = sample_mechanism(rng, rows, columns, classes)
        if not _varies(table.y):
            continue
        if is_learnable(table) or chance(rng, _UNLEARNABLE_PASS_CHANCE):
            break
    return table


def _varies(y: np.ndarray) -> bool:
    middle = len(y) // 2
    median = np.partition(y, middle)[middle]
    return bool((y != median).mean() > _MIN_VARYING_SHARE)


def is_learnable(table: Mechanism) -> bool:
    """Return whether a single column, or a row's nearest neighbour, predicts the target far better than chance."""
    x = standardise(np.nan_to_num(table.x[:_SCREENED_ROWS]))
    y = table.y[:_SCREENED_ROWS, None]
    if table.classes:
        y = (y == np.arange(table.classes)).astype(np.float32)  # One-hot.
    y = standardise(y)
    return _a_column_predicts(x, y) or _neighbours_predict(x, y)


def _a_column_predicts(x: np.ndarray, y: np.ndarray) -> bool:
    """Return whether a column, or its distance from its mean, is correlated with the target."""
    features = np.hstack([x, standardise(np.abs(x))])
    largest_sum = np.abs(features.T @ y).max()
    return bool(largest_sum > _COLUMN_Z_SCORE * math.sqrt(len(x)))


def _neighbours_predict(x: np.ndarray, y: np.ndarray) -> bool:
    """Return whether a row's target is correlated with that of its nearest neighbour."""
    nearness = x @ x.T - (x * x).sum(1) / 2
    np.fill_diagonal(nearness, -np.inf)
    neighbours = nearness.argmax(1)
    agreement = (y[neighbours] * y).sum()
    return bool(agreement > _NEIGHBOUR_Z_SCORE * math.sqrt(len(x)) * math.sqrt(y.shape[1]))

"""A cheap test that a table's columns say something about its target."""

import math

import numpy as np
from numpy.random import Generator

from tabatlas.pretrain.prior.draws import standardise
from tabatlas.pretrain.prior.mechanism import Mechanism, sample_mechanism

_SCREENED_ROWS = 192
_ATTEMPTS = 20


def sample_task(rng: Generator, rows: int, columns: int, classes: int) -> Mechanism:
    """A mechanism that passes the screen. One failure in 30 is let through: real tables hold some too."""
    for _ in range(_ATTEMPTS):
        table = sample_mechanism(rng, rows, columns, classes)
        if _varies(table.y) and (is_learnable(table) or rng.random() < 1 / 30):
            break
    return table


def _varies(y: np.ndarray) -> bool:
    return bool((y != np.partition(y, len(y) // 2)[len(y) // 2]).mean() > 0.03)


def is_learnable(table: Mechanism) -> bool:
    """Whether a column, its square or a row's nearest neighbour foretells the target far beyond chance."""
    x, y = standardise(np.nan_to_num(table.x[:_SCREENED_ROWS])), table.y[:_SCREENED_ROWS, None]
    y = standardise((y == np.arange(table.classes)).astype(np.float32) if table.classes else y)
    root = math.sqrt(len(x))
    if np.abs(np.hstack([x, standardise(np.abs(x))]).T @ y).max() > 4.5 * root:
        return True
    scores = x @ x.T - (x * x).sum(1) / 2
    np.fill_diagonal(scores, -np.inf)
    return bool((y[scores.argmax(1)] * y).sum() > 4 * root * math.sqrt(y.shape[1]))

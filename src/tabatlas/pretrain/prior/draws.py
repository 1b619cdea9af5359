"""The small random ingredients of the prior: scalars, weights, matrices and clouds of points."""

import math
from collections.abc import Sequence
from typing import TypeVar

import numpy as np
from numpy.random import Generator

T = TypeVar("T")

_NOISE_DISTRIBUTIONS = ("gaussian", "gaussian", "uniform", "uniform", "ball", "correlated", "skewed", "clumped")
"""A distribution that is listed twice is drawn twice as often."""


def chance(rng: Generator, probability: float) -> bool:
    """Return True with the given probability."""
    return rng.random() < probability


def pick(rng: Generator, options: Sequence[T]) -> T:
    """Choose one of `options`. The prior does this often, and `rng.choice` takes ten times as long."""
    return options[int(rng.random() * len(options))]


def log_uniform(rng: Generator, low: float, high: float) -> float:
    """Draw a number between `low` and `high`, uniformly on a logarithmic scale."""
    return low * (high / low) ** rng.random()


def log_integer(rng: Generator, low: int, high: int) -> int:
    """Draw an integer from `low` to `high`, both included, uniformly on a logarithmic scale."""
    return min(int(log_uniform(rng, low, high + 1)), high)


def normal(rng: Generator, *shape: int) -> np.ndarray:
    """Draw standard normal values in float32."""
    return rng.standard_normal(shape, dtype=np.float32)


def standardise(x: np.ndarray) -> np.ndarray:
    """Give each column zero mean and unit variance. On small arrays, products are quicker than `mean` and `std`."""
    row_weights = np.full(len(x), 1 / len(x), dtype=x.dtype)
    centred = x - row_weights @ x
    variance = row_weights @ (centred * centred)
    return centred / (np.sqrt(variance) + 1e-6)


def importances(rng: Generator, size: int) -> np.ndarray:
    """Draw a unit vector of shuffled power-law weights, so that a few dimensions matter much and many a little."""
    ranks = np.arange(1, size + 1, dtype=np.float32)
    exponent = log_uniform(rng, 0.1, 2.5)
    weights = rng.permutation(ranks**-exponent)
    return weights / math.sqrt(weights @ weights)


def matrix(rng: Generator, inputs: int, outputs: int) -> np.ndarray:
    """Draw an (inputs, outputs) matrix whose columns have a mean square of 1. About half are plain Gaussian ones."""
    weights = normal(rng, inputs, outputs)
    kind = rng.random()
    if kind < 0.15:  # Nearly sparse.
        weights **= 3
    elif kind < 0.3:  # A few inputs dominate.
        weights *= importances(rng, inputs)[:, None]
    elif kind < 0.45:  # A few directions dominate.
        rank = min(inputs, outputs)
        directions = normal(rng, inputs, rank) * importances(rng, rank)
        weights = directions @ weights[:rank]
    elif kind < 0.52:  # Neighbouring outputs are alike.
        weights = weights.cumsum(1)
    mean_squares = (weights * weights).sum(0) / inputs
    return weights / np.sqrt(mean_squares + 1e-12)


def root_noise(rng: Generator, rows: int, width: int) -> tuple[np.ndarray, str]:
    """Draw the (rows, width) noise that a node without parents starts from. Return it with its distribution's name."""
    name = pick(rng, _NOISE_DISTRIBUTIONS)
    if name == "uniform":
        return rng.random((rows, width), dtype=np.float32), name
    if name == "skewed":
        return rng.standard_exponential((rows, width), dtype=np.float32), name
    points = normal(rng, rows, width)
    if name == "ball":
        radii = rng.random((rows, 1), dtype=np.float32) ** (1 / width)
        lengths = np.linalg.norm(points, axis=1, keepdims=True)
        points *= radii / (lengths + 1e-6)
    elif name == "correlated":
        points = points @ matrix(rng, width, width)
    elif name == "clumped":
        cluster_count = log_integer(rng, 2, 64)
        centres = normal(rng, cluster_count, width)
        clusters = rng.integers(cluster_count, size=rows)
        points = centres[clusters] + points * log_uniform(rng, 0.05, 0.7)
    return points, name

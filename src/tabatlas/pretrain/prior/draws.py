"""Small random ingredients: scalars, weights, matrices and clouds of points."""

import math
from collections.abc import Sequence
from typing import TypeVar

import numpy as np
from numpy.random import Generator

T = TypeVar("T")


def pick(rng: Generator, options: Sequence[T]) -> T:
    """One of `options`. Ten times quicker than `rng.choice`, which the prior would feel."""
    return options[int(rng.random() * len(options))]


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return low * (high / low) ** rng.random()


def log_integer(rng: Generator, low: int, high: int) -> int:
    """An integer from `low` to `high`, both included, uniform on a log scale."""
    return min(int(log_uniform(rng, low, high + 1)), high)


def normal(rng: Generator, *shape: int) -> np.ndarray:
    return rng.standard_normal(shape, dtype=np.float32)


def standardise(x: np.ndarray) -> np.ndarray:
    """Zero mean and unit variance down the rows."""
    share = np.full(len(x), 1 / len(x), dtype=x.dtype)
    x = x - share @ x
    return x / (np.sqrt(share @ (x * x)) + 1e-6)


def importances(rng: Generator, size: int) -> np.ndarray:
    """Shuffled power-law weights of unit length: a few dimensions matter much and many a little."""
    weights = rng.permutation(np.arange(1, size + 1, dtype=np.float32) ** -log_uniform(rng, 0.1, 2.5))
    return weights / math.sqrt(weights @ weights)


def matrix(rng: Generator, inputs: int, outputs: int) -> np.ndarray:
    """A dense, sparse, weighted, skewed-spectrum or smooth matrix whose entries have unit mean square."""
    weights, kind = normal(rng, inputs, outputs), rng.random()
    if kind < 0.15:
        weights **= 3
    elif kind < 0.3:
        weights *= importances(rng, inputs)[:, None]
    elif kind < 0.45:
        rank = min(inputs, outputs)
        weights = (normal(rng, inputs, rank) * importances(rng, rank)) @ weights[:rank]
    elif kind < 0.52:
        weights = weights.cumsum(1)
    return weights / np.sqrt((weights * weights).sum(0) / inputs + 1e-12)


def points(rng: Generator, rows: int, width: int) -> tuple[np.ndarray, str]:
    """The noise that a root node starts from, and its name."""
    name = pick(rng, ("gaussian", "gaussian", "uniform", "uniform", "ball", "correlated", "skewed", "clumped"))
    if name == "uniform":
        return rng.random((rows, width), dtype=np.float32), name
    if name == "skewed":
        return rng.standard_exponential((rows, width), dtype=np.float32), name
    cloud = normal(rng, rows, width)
    if name == "ball":
        radii = rng.random((rows, 1), dtype=np.float32) ** (1 / width)
        cloud *= radii / (np.linalg.norm(cloud, axis=1, keepdims=True) + 1e-6)
    elif name == "correlated":
        cloud = cloud @ matrix(rng, width, width)
    elif name == "clumped":
        centres = normal(rng, log_integer(rng, 2, 64), width)
        cloud = centres[rng.integers(len(centres), size=rows)] + cloud * log_uniform(rng, 0.05, 0.7)
    return cloud, name

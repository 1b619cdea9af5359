"""How a node's hidden values become a column of numbers or of categories, such as a person might have recorded."""

import numpy as np
from numpy.random import Generator

from tabatlas.pretrain.prior.draws import chance, log_integer, log_uniform, normal
from tabatlas.pretrain.prior.functions import sample_centres


def to_number(rng: Generator, z: np.ndarray, distortion_chance: float) -> np.ndarray:
    """Turn standardised (rows,) values into a numeric column, which is distorted with the given probability."""
    if rng.random() > distortion_chance:
        return z
    kind = rng.random()
    if kind < 0.35:  # Log-normal, like a price.
        z = np.exp(np.clip(z, -5, 5) * log_uniform(rng, 0.2, 1.3))
    elif kind < 0.55:  # Often exactly zero, like a claim.
        threshold = rng.uniform(-1.2, 1.2)
        z = np.maximum(z - threshold, 0) ** log_uniform(rng, 0.5, 2)
    elif kind < 0.7:  # Bounded on both sides, like a percentage.
        z = 4 * _warped_ranks(rng, z)
    is_unchanged = kind >= 0.7
    if is_unchanged or chance(rng, 0.3):  # Whole numbers, like a count.
        z = np.round(z * log_uniform(rng, 0.7, 8))
    return z if chance(rng, 0.85) else -z


def _warped_ranks(rng: Generator, z: np.ndarray) -> np.ndarray:
    """Return the values' ranks in (0, 1), bent by a random Kumaraswamy distribution function."""
    order = z.argsort().argsort()
    ranks = (order + 0.5).astype(np.float32) / len(z)
    a = log_uniform(rng, 0.4, 3)
    b = log_uniform(rng, 0.4, 3)
    return 1 - (1 - ranks**a) ** b


def to_category(rng: Generator, z: np.ndarray, levels: int) -> tuple[np.ndarray, np.ndarray]:
    """Turn standardised (rows, dimensions) values into level codes. Also return each level's typical value."""
    if z.shape[1] == 1:
        return _to_bins(rng, z[:, 0], levels)
    centres, scores = sample_centres(rng, z, levels)
    if chance(rng, 0.4):  # Sample from the softmax of the scores, by adding Gumbel noise before taking the largest.
        gumbel_noise = -np.log(rng.standard_exponential(scores.shape, dtype=np.float32) + 1e-9)
        level_biases = normal(rng, levels) * 0.3
        sharpness = log_uniform(rng, 1, 10)
        scores = (scores + level_biases) * sharpness + gumbel_noise
    return scores.argmax(1), centres


def _to_bins(rng: Generator, z: np.ndarray, levels: int) -> tuple[np.ndarray, np.ndarray]:
    """Cut (rows,) values into ordered bins of equal or random sizes. Return the codes and the (levels, 1) medians."""
    edge_ranks = np.arange(1, levels) / levels
    if not chance(rng, 0.3):
        edge_ranks = np.sort(rng.uniform(0.04, 0.96, levels - 1))
    middle_ranks = (np.append(0, edge_ranks) + np.append(edge_ranks, 1)) / 2
    ordered = np.sort(z)
    edges = ordered[(edge_ranks * len(z)).astype(int)]
    medians = ordered[(middle_ranks * len(z)).astype(int)]
    return np.searchsorted(edges, z), medians[:, None]


def level_count(rng: Generator, rows: int) -> int:
    """Draw a category column's number of levels. Most have two or a few, and some have many, like a shop id."""
    kind = rng.random()
    if kind < 0.4:
        return 2
    if kind < 0.88:
        return log_integer(rng, 3, 10)
    most_levels = max(12, min(rows // 4, 100))
    return log_integer(rng, 11, most_levels)

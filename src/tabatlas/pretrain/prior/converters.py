"""How a node's hidden values become a column that a person could have recorded."""

import numpy as np
from numpy.random import Generator

from tabatlas.pretrain.prior.draws import log_integer, log_uniform, normal
from tabatlas.pretrain.prior.functions import closeness


def to_number(rng: Generator, z: np.ndarray, messy: float) -> np.ndarray:
    """A standardised (rows,) dimension. With chance `messy` it is skewed, floored, ranked or rounded."""
    if rng.random() > messy:
        return z
    kind = rng.random()
    if kind < 0.35:
        z = np.exp(np.clip(z, -5, 5) * log_uniform(rng, 0.2, 1.3))
    elif kind < 0.55:
        z = np.maximum(z - rng.uniform(-1.2, 1.2), 0) ** log_uniform(rng, 0.5, 2)
    elif kind < 0.7:  # A Kumaraswamy warp of the ranks.
        ranks = (z.argsort().argsort() + 0.5).astype(np.float32) / len(z)
        z = 4 * (1 - (1 - ranks ** log_uniform(rng, 0.4, 3)) ** log_uniform(rng, 0.4, 3))
    if kind >= 0.7 or rng.random() < 0.3:
        z = np.round(z * log_uniform(rng, 0.7, 8))
    return z if rng.random() < 0.85 else -z


def to_category(rng: Generator, z: np.ndarray, levels: int) -> tuple[np.ndarray, np.ndarray]:
    """Codes for standardised (rows, dimensions) values, and the (levels, dimensions) point of each level."""
    if z.shape[1] == 1:  # Ordered bands, of equal or of random sizes.
        even = np.arange(1, levels) / levels
        shares = even if rng.random() < 0.3 else np.sort(rng.uniform(0.04, 0.96, levels - 1))
        ordered = np.sort(z[:, 0])
        middles = (np.append(0, shares) + np.append(shares, 1)) / 2
        codes = np.searchsorted(ordered[(shares * len(z)).astype(int)], z[:, 0])
        return codes, ordered[(middles * len(z)).astype(int), None]
    centres, scores = closeness(rng, z, levels)
    if rng.random() < 0.4:  # A softmax draw, by the Gumbel trick.
        noise = -np.log(rng.standard_exponential(scores.shape, dtype=np.float32) + 1e-9)
        scores = (scores + normal(rng, levels) * 0.3) * log_uniform(rng, 1, 10) + noise
    return scores.argmax(1), centres


def level_count(rng: Generator, rows: int) -> int:
    """Mostly flags and short lists; now and then a column as wide as a shop id."""
    kind = rng.random()
    if kind < 0.4:
        return 2
    return log_integer(rng, 3, 10) if kind < 0.88 else log_integer(rng, 11, max(12, min(rows // 4, 100)))

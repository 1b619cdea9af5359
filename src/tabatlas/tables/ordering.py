"""Tests whether the order of an integer column means anything, judging by the target.

Take the target's mean at each value. For a quantity, each mean lies near the line between its two
neighbours. For an id, the neighbours say nothing, and the means jump about by more than noise explains.
"""

from dataclasses import dataclass

import numpy as np

from tabatlas import defaults

# As shares of the total sum of squares, these keep two divisors above 0.
_NOISE_FLOOR = 1e-9
_BETWEEN_FLOOR = 1e-12


@dataclass(frozen=True)
class Ordering:
    """How the target's mean changes from each value of a column to the next."""

    trend: bool
    """Whether it rises or falls significantly along the values."""
    jumps: bool
    """Whether it departs significantly from a smooth curve."""
    roughness: float
    """The share of its variance between values that their order leaves unexplained: 0 if smooth, 1 for an id."""


def judge_order(ranks: np.ndarray, targets: np.ndarray) -> Ordering:
    """Measure how the target depends on the order of a column's values.

    Args:
        ranks: Each row's position among the column's sorted distinct values, of which there are three or more.
        targets: The target as (rows, k) numbers, without heavy tails.
    """
    counts = np.bincount(ranks)
    rows = len(ranks)
    targets = targets - targets.mean(0)
    sums = np.stack([np.bincount(ranks, column) for column in targets.T], 1)
    means = sums / counts[:, None]

    # A one-way analysis of variance gives the variance within values (the noise) and between them.
    total_squares = np.square(targets).sum()
    if not total_squares > 0:
        return Ordering(trend=False, jumps=False, roughness=0)
    explained_squares = counts @ np.square(means).sum(1)
    residual_squares = max(total_squares - explained_squares, _NOISE_FLOOR * total_squares)
    noise = residual_squares / max(rows - len(counts), 1)
    between = (explained_squares - noise * (len(counts) - 1)) / (rows - counts @ counts / rows)

    jump_score, rough_variance = _measure_jumps(counts, means, noise)
    roughness = np.clip(rough_variance / max(between, _BETWEEN_FLOOR * total_squares), 0, 1)
    return Ordering(
        trend=_has_trend(counts, means, total_squares / rows),
        jumps=bool(jump_score > defaults.SCHEMA_ORDER_SIGNIFICANCE),
        roughness=float(roughness),
    )


def _measure_jumps(counts: np.ndarray, means: np.ndarray, noise: float) -> tuple[float, float]:
    """Measure how far each mean lies from the midpoint of its neighbours, beyond what noise explains.

    Returns that excess in standard deviations, and the variance of independent effects that would produce it.
    """
    midpoints = (means[:-2] + means[2:]) / 2
    squared_gaps = np.square(means[1:-1] - midpoints).sum(1)
    # Noise alone would make each squared gap this multiple of the noise variance, on average.
    noise_multiples = 1 / counts[1:-1] + (1 / counts[:-2] + 1 / counts[2:]) / 4
    excess = (squared_gaps / noise_multiples).sum() - noise * len(squared_gaps)
    score = excess / (noise * 2 * np.sqrt(len(squared_gaps)))
    # Independent effects of variance v add (1 + 1/4 + 1/4) v to each squared gap.
    rough_variance = excess / (1.5 / noise_multiples).sum()
    return score, rough_variance


def _has_trend(counts: np.ndarray, means: np.ndarray, variance: float) -> bool:
    """Tell whether a line through the means, against the rank of the rows, explains more than noise would."""
    mid_ranks = counts.cumsum() - counts / 2
    centred = mid_ranks - np.average(mid_ranks, weights=counts)
    explained_by_line = np.square((counts * centred) @ means).sum() / (counts @ np.square(centred))
    return bool(explained_by_line / variance > defaults.SCHEMA_ORDER_SIGNIFICANCE**2)

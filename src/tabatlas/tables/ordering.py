"""Whether the order of an integer column means anything, judged by the target.

Take the target's mean at each value. For a quantity, each mean lies near the line between its two
neighbours. For an id, the neighbours say nothing, and the means jump about by more than noise explains.
"""

from dataclasses import dataclass

import numpy as np

_SIGNIFICANT = 3.5
"""In standard deviations."""


@dataclass(frozen=True)
class Ordering:
    """`roughness` is the share of the differences between values that their order leaves unexplained."""

    trend: bool
    jumps: bool
    roughness: float


def judge_order(ranks: np.ndarray, targets: np.ndarray) -> Ordering:
    """`ranks` numbers three or more distinct values from 0; `targets` is (rows, k), without heavy tails."""
    counts = np.bincount(ranks)
    targets = targets - targets.mean(0)
    means = np.stack([np.bincount(ranks, column) for column in targets.T], 1) / counts[:, None]
    total, explained = np.square(targets).sum(), counts @ np.square(means).sum(1)
    if not total > 0:
        return Ordering(False, False, 0)
    noise = max(total - explained, 1e-9 * total) / max(len(ranks) - len(counts), 1)

    bends = np.square(means[1:-1] - (means[:-2] + means[2:]) / 2).sum(1)
    spread = 1 / counts[1:-1] + (1 / counts[:-2] + 1 / counts[2:]) / 4
    excess = (bends / spread).sum() - noise * len(bends)
    jumps = excess / (noise * 2 * np.sqrt(len(bends))) > _SIGNIFICANT
    # Independent effects of variance v bend by 1.5 v, which makes the two variances comparable.
    rough = excess / (1.5 / spread).sum()
    between = (explained - noise * (len(counts) - 1)) / (len(ranks) - counts @ counts / len(ranks))
    roughness = float(np.clip(rough / max(between, 1e-12 * total), 0, 1))
    return Ordering(_has_trend(counts, means, total / len(ranks)), bool(jumps), roughness)


def _has_trend(counts: np.ndarray, means: np.ndarray, variance: float) -> bool:
    """Whether the target rises or falls with the value, beyond what the noise of rows explains."""
    position = counts.cumsum() - counts / 2
    position = position - np.average(position, weights=counts)
    slope = np.square((counts * position) @ means).sum() / (counts @ np.square(position))
    return bool(slope / variance > _SIGNIFICANT**2)

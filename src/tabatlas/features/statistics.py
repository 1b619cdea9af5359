"""What the target says about each level of a category, computed so that no row sees its own label."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class InnerFolds:
    """A fold number for each training row. When `ordered`, a row may only learn from lower numbers."""

    ids: np.ndarray
    ordered: bool = False


def level_means(
    codes: np.ndarray, levels: int, targets: np.ndarray, weights: np.ndarray, folds: InnerFolds
) -> tuple[np.ndarray, np.ndarray]:
    """Shrunken means of the centred (rows, k) targets, followed by the level's log weight: k + 1 columns.

    Returns them for the training rows, each from other folds alone, and for every level, from all rows.
    """
    count = int(folds.ids.max()) + 1
    cells = folds.ids * levels + codes
    sums = np.stack(
        [np.bincount(cells, column, count * levels) for column in (*(targets.T * weights), weights)], axis=-1
    ).reshape(count, levels, -1)
    total = sums.sum(0)
    others = sums.cumsum(0) - sums if folds.ordered else total - sums
    strength = _prior_strength(total, weights @ np.square(targets))
    inside = _shrink(others.reshape(count * levels, -1)[cells], others.sum(1)[folds.ids], strength)
    outside = _shrink(total, total.sum(0), strength)
    if not folds.ordered:  # Bring the weights to the scale that the training rows saw.
        outside[:, -1] = np.log1p(total[:, -1] * (count - 1) / count)
    return inside, outside


def _shrink(sums: np.ndarray, overall: np.ndarray, strength: float) -> np.ndarray:
    """Deviations from the mean of the same rows: a fold's own mean would otherwise show through."""
    weight = np.maximum(sums[:, -1:], 0)
    centre = overall[..., :-1] / np.maximum(overall[..., -1:], 1e-12)
    return np.hstack([(sums[:, :-1] - weight * centre) / (weight + strength), np.log1p(weight)], dtype=np.float32)


def _prior_strength(total: np.ndarray, squares: np.ndarray) -> float:
    """Empirical Bayes: the variance within levels over the variance between them, from one-way ANOVA."""
    seen = total[total[:, -1] > 0]
    sums, weight = seen[:, :-1], seen[:, -1]
    rows, explained = weight.sum(), (np.square(sums).sum(1) / weight).sum()
    if len(seen) < 2 or rows <= len(seen):
        return 10.0
    within = (squares.sum() - explained) / (rows - len(seen))
    between = (explained - (len(seen) - 1) * within) / (rows - weight @ weight / rows)
    return float(np.clip(within / max(between, 1e-12), 0.5, 50))

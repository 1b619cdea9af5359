"""Target statistics: what the target says about each level of a category, with no row seeing its own label."""

from dataclasses import dataclass

import numpy as np

from tabatlas import defaults


@dataclass(frozen=True)
class InnerFolds:
    """Which other training rows a row's target statistics may learn from.

    With `folds`, a row learns only from rows of another fold. With `periods`, it learns only from rows of an earlier
    period. With both, both rules hold. Each is a number from 0 for every row.
    """

    folds: np.ndarray | None = None
    periods: np.ndarray | None = None

    def __getitem__(self, rows: np.ndarray) -> "InnerFolds":
        return InnerFolds(
            None if self.folds is None else self.folds[rows],
            None if self.periods is None else self.periods[rows],
        )


def level_means(
    codes: np.ndarray, levels: int, targets: np.ndarray, weights: np.ndarray, inner: InnerFolds
) -> tuple[np.ndarray, np.ndarray]:
    """Each level's shrunken means of the centred (rows, k) targets, and the log of its weight: k + 1 columns.

    Returns them twice: for each training row, from the rows that it may learn from, and for each level, from all rows.
    """
    zeros = np.zeros(len(codes), np.int64)
    folds = zeros if inner.folds is None else inner.folds
    periods = zeros if inner.periods is None else inner.periods
    n_folds = int(folds.max()) + 1
    n_periods = int(periods.max()) + 1
    blocks = periods * n_folds + folds
    cells = blocks * levels + codes

    # (periods, folds, levels, k + 1): the weighted sums of the targets, and then the sum of the weights.
    summed = [np.bincount(cells, column, n_periods * n_folds * levels) for column in (*(targets.T * weights), weights)]
    sums = np.stack(summed, axis=-1).reshape(n_periods, n_folds, levels, -1)
    total = sums.sum((0, 1))
    visible: np.ndarray = sums
    if inner.periods is not None:
        visible = visible.cumsum(0) - visible
    if inner.folds is not None:
        visible = visible.sum(1, keepdims=True) - visible
    visible = visible.reshape(n_periods * n_folds, levels, -1)

    strength = _prior_strength(total, weights @ np.square(targets))
    for_rows = _shrink(visible[blocks, codes], visible.sum(1)[blocks], strength)
    for_levels = _shrink(total, total.sum(0), strength)
    if inner.folds is not None:  # Bring the weights to the scale that the training rows saw.
        for_levels[:, -1] = np.log1p(total[:, -1] * (n_folds - 1) / n_folds)
    return for_rows, for_levels


def _shrink(sums: np.ndarray, overall: np.ndarray, strength: float) -> np.ndarray:
    """Deviations from the mean of the same rows, since a fold's own mean would otherwise show through."""
    weight = np.maximum(sums[:, -1:], 0)
    centre = overall[..., :-1] / np.maximum(overall[..., -1:], 1e-12)
    deviations = (sums[:, :-1] - weight * centre) / (weight + strength)
    return np.hstack([deviations, np.log1p(weight)], dtype=np.float32)


def _prior_strength(total: np.ndarray, squares: np.ndarray) -> float:
    """Empirical Bayes: the variance within levels over the variance between them, from one-way ANOVA."""
    seen = total[total[:, -1] > 0]
    sums = seen[:, :-1]
    weight = seen[:, -1]
    rows = weight.sum()
    if len(seen) < 2 or rows <= len(seen):
        return defaults.STATISTICS_FALLBACK_STRENGTH
    explained = (np.square(sums).sum(1) / weight).sum()
    within = (squares.sum() - explained) / (rows - len(seen))
    between = (explained - (len(seen) - 1) * within) / (rows - weight @ weight / rows)
    return float(np.clip(within / max(between, 1e-12), *defaults.STATISTICS_STRENGTH_RANGE))

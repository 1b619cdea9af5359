"""Measures of how closely one column follows another.

Each share is 0 where it follows exactly, and about 1 where it does not or the rows are too few to tell.
Labels are whole numbers from 0.
"""

import numpy as np
import pandas as pd

from tabatlas import defaults


def unexplained_by_line(values: np.ndarray, target: np.ndarray) -> float:
    """The share of the target's variance that a straight line leaves, in the ranks or in the values themselves."""
    if not (_varies(values) and _varies(target)):
        return 1.0
    by_rank = _standardised(_ranks(values)) @ _standardised(_ranks(target))
    by_value = _standardised(_without_extremes(values)) @ _standardised(_without_extremes(target))
    return float(1 - max(by_rank**2, by_value**2))


def overlap(labels: np.ndarray, values: np.ndarray) -> float:
    """How far the labels are from being bands of the values. The rows must be in a random order, for the ties.

    It is the share of the rows that lie outside their label's band, over the share that would by chance.
    """
    counts = np.bincount(labels)
    if not _are_mixed(counts):
        return 1.0
    by_value = labels[np.argsort(values, kind="stable")]
    mean_places = np.bincount(by_value, np.arange(len(labels))) / np.maximum(counts, 1)
    lowest_first = np.argsort(mean_places)
    as_bands = np.repeat(lowest_first, counts[lowest_first])
    by_chance = 1 - np.square(counts / len(labels)).sum()
    return float(np.mean(by_value != as_bands) / by_chance)


def bands_touch(labels: np.ndarray, values: np.ndarray) -> bool:
    """Whether most bands lie as close together as cuts leave them. A strong cause leaves its levels far apart."""
    quantiles = np.array([np.quantile(values[labels == label], [0.1, 0.25, 0.75, 0.9]) for label in np.unique(labels)])
    low, lower_quartile, upper_quartile, high = quantiles[np.argsort(quantiles[:, 1])].T
    widths = upper_quartile - lower_quartile
    is_close = low[1:] - high[:-1] <= np.maximum(widths[1:], widths[:-1])
    is_one_value = np.minimum(widths[1:], widths[:-1]) == 0
    return bool(np.mean(is_close | is_one_value) >= 0.5)


def unexplained(labels: np.ndarray, given: np.ndarray) -> float:
    """The share of the labels' Gini impurity that is left among rows with the same `given` label."""
    if not _are_mixed(np.bincount(labels)):
        return 1.0
    _, left, whole = _variances(labels, given)
    return float(left.sum() / whole.sum())


def least_unexplained(labels: np.ndarray, given: np.ndarray) -> float:
    """The same, for the one label against the rest that `given` tells best."""
    counts, left, whole = _variances(labels, given)
    is_judged = np.minimum(counts, len(labels) - counts) >= defaults.LEAK_LEAST_ROWS
    return float(np.min(left[is_judged] / whole[is_judged], initial=1.0))


def best_pairs(numbers: np.ndarray, target: np.ndarray, count: int) -> list[tuple[int, int]]:
    """The `count` pairs of columns that best explain the target in a linear fit. Gaps count as 0."""
    if numbers.shape[1] < 2 or not _varies(target):
        return []
    columns = _standardised(np.nan_to_num(numbers))
    with_target = _standardised(target) @ columns
    first, second = np.triu_indices(len(with_target), 1)
    between = (columns.T @ columns)[first, second]
    added_by_second = np.square(with_target[second] - between * with_target[first]) / np.maximum(1 - between**2, 1e-9)
    explained = np.square(with_target[first]) + added_by_second
    best = np.argsort(-explained, kind="stable")[:count]
    return sorted(zip(first[best].tolist(), second[best].tolist(), strict=True))


def left_by_least_squares(columns: list[np.ndarray], target: np.ndarray) -> float:
    """The share of the target's mean absolute deviation that a linear fit leaves."""
    if len(np.unique(target)) < defaults.LEAK_LEAST_ROWS:
        return 1.0
    inputs = _standardised(np.column_stack(columns))
    deviations = _standardised(target)
    residuals = deviations - inputs @ np.linalg.lstsq(inputs, deviations)[0]
    return float(np.abs(residuals).sum() / np.abs(deviations).sum())


def _variances(labels: np.ndarray, given: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each label against the rest: its rows, its sum of squares within the `given` labels, and that in all."""
    rows, columns = _renumbered(given), _renumbered(labels)
    table = np.zeros((rows.max() + 1, columns.max() + 1))
    np.add.at(table, (rows, columns), 1)
    counts = table.sum(0)
    within = (table * (1 - table / table.sum(1, keepdims=True))).sum(0)
    return counts, within, counts * (1 - counts / len(labels))


def _renumbered(labels: np.ndarray) -> np.ndarray:
    """The labels without the numbers that no row has."""
    return (np.bincount(labels) > 0).cumsum()[labels] - 1


def _are_mixed(counts: np.ndarray) -> bool:
    return bool(counts.sum() - counts.max() >= defaults.LEAK_LEAST_ROWS)


def _varies(values: np.ndarray) -> bool:
    return _are_mixed(np.unique(values, return_counts=True)[1])


def _ranks(values: np.ndarray) -> np.ndarray:
    return pd.Series(values).rank().to_numpy()


def _without_extremes(values: np.ndarray) -> np.ndarray:
    """Clipped, so that a few huge rows cannot make two columns look alike."""
    return np.clip(values, *np.quantile(values, [0.01, 0.99]))


def _standardised(values: np.ndarray) -> np.ndarray:
    """Each column with a mean of 0 and a length of 1, or all 0 if it is constant."""
    shrunk = values / np.maximum(np.abs(values).max(0), 1e-300, dtype=np.float64)  # Keeps huge squares finite.
    centred = shrunk - shrunk.mean(0)
    return centred / np.maximum(np.linalg.norm(centred, axis=0), 1e-300)

"""Pools the values that only a few rows hold, so that whatever is learned from a column describes several rows.

These are the methods of statistical disclosure control: microaggregation of numbers, and suppression of small levels.
"""

import numpy as np

from tabatlas import defaults
from tabatlas.features.rows import Rows
from tabatlas.tables.levels import UNKNOWN


def are_large(codes: np.ndarray, weights: np.ndarray, min_rows: int) -> np.ndarray:
    """For each code up to the greatest, whether it has `min_rows` rows, none of which outweighs the others."""
    counts = np.bincount(codes)
    heaviest = np.zeros(len(counts))
    np.maximum.at(heaviest, codes, weights)
    return (counts >= min_rows) & (heaviest <= defaults.PRIVACY_MAX_WEIGHT_SHARE * np.bincount(codes, weights))


def pool_rows(rows: Rows, weights: np.ndarray, min_rows: int) -> Rows:
    """A copy in which each cell's value is shared by at least `min_rows` cells of its column."""
    codes = rows.codes.copy()
    for column in codes.T:
        column[:] = _pool_codes(column, weights, min_rows)
    return Rows(pool_columns(rows.numbers, min_rows), codes)


def pool_columns(numbers: np.ndarray, min_rows: int) -> np.ndarray:
    """Pool each column of a matrix. A few missing cells are filled, since a model could single their rows out."""
    pooled = numbers.copy()
    for column in pooled.T:
        column[:] = pool_numbers(column, min_rows)
        is_missing = np.isnan(column)
        if 0 < is_missing.sum() < min(min_rows, len(column)):
            column[is_missing] = np.nanquantile(column, 0.5, method="lower")
    return pooled


def pool_numbers(numbers: np.ndarray, min_rows: int) -> np.ndarray:
    """Replace each finite number that fewer than `min_rows` rows hold with one that at least so many share.

    With fewer finite numbers than that, all of them become missing.
    """
    if min_rows == 1:
        return numbers
    finite = np.flatnonzero(np.isfinite(numbers))
    pooled = numbers.copy()
    if len(finite) < min_rows:
        pooled[finite] = np.nan
        return pooled
    ascending = finite[np.argsort(numbers[finite], kind="stable")]
    pooled[ascending] = _pool_sorted(numbers[ascending].astype(np.float64), min_rows)
    return pooled


def _pool_sorted(values: np.ndarray, min_rows: int) -> np.ndarray:
    """Common values stay. The rare ones between two of them are averaged in runs, or if too few join the nearer."""
    distinct, counts = np.unique(values, return_counts=True)
    common = distinct[counts >= min_rows]
    is_rare = np.repeat(counts < min_rows, counts)
    gaps = np.searchsorted(common, values)
    fills_a_run = np.bincount(gaps, is_rare)[gaps] >= min_rows

    pooled = values.copy()
    averaged = is_rare & fills_a_run
    pooled[averaged] = _run_means(values[averaged], gaps[averaged], min_rows)
    moved = is_rare & ~fills_a_run
    midpoints = common[:-1] / 2 + common[1:] / 2  # Halved first, so that the largest floats do not overflow.
    pooled[moved] = common[np.searchsorted(midpoints, values[moved])]
    return pooled


def _run_means(values: np.ndarray, gaps: np.ndarray, min_rows: int) -> np.ndarray:
    """Cut each gap's sorted values into even runs of at least `min_rows`, and give each value its run's mean."""
    gap_starts = np.searchsorted(gaps, gaps)
    gap_sizes = np.bincount(gaps)[gaps]
    places = np.arange(len(values)) - gap_starts
    runs = gap_starts + places * (gap_sizes // min_rows) // gap_sizes
    run_sizes = np.bincount(runs)[runs]
    return np.bincount(runs, values / run_sizes)[runs]


def _pool_codes(codes: np.ndarray, weights: np.ndarray, min_rows: int) -> np.ndarray:
    """Small levels become the unknown one. If that is then small itself, other levels give it some rows."""
    pooled = np.where(are_large(codes, weights, min_rows)[codes], codes, UNKNOWN)
    unknown_rows = int((pooled == UNKNOWN).sum())
    if unknown_rows == 0 or unknown_rows >= min(min_rows, len(codes)):
        return pooled
    pooled[_rows_to_spare(pooled, min_rows - unknown_rows, min_rows)] = UNKNOWN
    return pooled


def _rows_to_spare(codes: np.ndarray, count: int, min_rows: int) -> np.ndarray:
    """`count` rows, spread over the levels that stay large without them, or failing that all the rows of one level."""
    by_level = np.argsort(codes, kind="stable")
    places_in_level = np.arange(len(codes)) - np.searchsorted(codes[by_level], codes[by_level])
    spare = by_level[places_in_level >= min_rows]
    if len(spare) < count:
        return np.flatnonzero(codes == codes.max())
    return np.array([part[len(part) // 2] for part in np.array_split(spare, count)])

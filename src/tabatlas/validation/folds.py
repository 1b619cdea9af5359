"""Validation by folds, of single rows or of rows that must stay together."""

import numpy as np

from tabatlas import defaults
from tabatlas.core.errors import AtlasError
from tabatlas.features.statistics import InnerFolds
from tabatlas.validation.scheme import Scheme
from tabatlas.validation.sets import first_rows
from tabatlas.validation.value import Split, Validation


def at_random(
    scheme: Scheme,
    strata: np.ndarray,
    rng: np.random.Generator,
    count: int | None = None,
    units: np.ndarray | None = None,
) -> Validation:
    """Stratified folds: `units` of rows are sorted by class or target, and each run is dealt out at random.

    Without a `count` of folds, a long table gets one held-out part in their place.
    """
    if units is None:
        units = np.arange(len(strata))
    strata = strata[first_rows(units)]
    size = len(strata)
    fold_count = count or defaults.VALIDATION_FOLDS
    by_stratum = np.lexsort((rng.random(size), strata))
    runs = np.arange(size) // fold_count
    shuffled_within_runs = np.lexsort((rng.random(size), runs))
    folds = np.empty(size, np.int64)
    folds[by_stratum] = shuffled_within_runs % fold_count
    return _from_folds(scheme, folds[units], units, rng, every_fold=count is not None)


def by_group(scheme: Scheme, groups: np.ndarray, rng: np.random.Generator, count: int | None = None) -> Validation:
    """Folds of whole groups. `groups` are codes from 0."""
    folds = deal_groups(scheme, groups, count or defaults.VALIDATION_FOLDS, rng)
    return _from_folds(scheme, folds, groups, rng, every_fold=count is not None)


def deal_groups(scheme: Scheme, groups: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Each row's fold. Groups are dealt from the largest down, back and forth, which keeps the folds even."""
    sizes = np.bincount(groups)
    if np.count_nonzero(sizes) < 2:
        raise AtlasError(
            f"Validation by {scheme.group_column} needs at least two groups. Choose another column, or none."
        )
    largest_first = np.lexsort((rng.random(len(sizes)), -sizes))
    ranks = np.argsort(largest_first)  # The largest group has rank 0.
    back_and_forth = np.array([*range(count), *reversed(range(count))])
    return back_and_forth[ranks % len(back_and_forth)][groups]


def _from_folds(
    scheme: Scheme, folds: np.ndarray, units: np.ndarray, rng: np.random.Generator, every_fold: bool
) -> Validation:
    inner = InnerFolds(inner_folds(units, defaults.STATISTICS_FOLDS, rng))
    if every_fold or len(folds) <= defaults.VALIDATION_MAX_ROWS_FOR_FOLDS:
        splits = [split_of(folds != fold, folds == fold) for fold in np.unique(folds)]
        description = f"{len(splits)} folds"
    else:
        valid = _thinned(folds == folds.max(), units, rng)
        splits = [split_of(~valid, valid)]
        description = f"{valid.sum():,} held-out rows"
    situation = "more rows of the same sort"
    if scheme.group_column is not None:
        situation = f"the rows of a new {scheme.group_column}"
        description += f", keeping each {scheme.group_column} together"
    elif scheme.copies is not None:
        situation = "rows that repeat none of the training rows"
        description += ", keeping copies together"
    return Validation(scheme, description, situation, splits, units, inner)


def _thinned(fold: np.ndarray, units: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The mask of a fold, with whole units dropped at random where it has more rows than a score needs."""
    share = defaults.VALIDATION_MAX_HELD_OUT_ROWS / fold.sum()
    kept = fold & (rng.random(units.max() + 1)[units] < share)
    return kept if kept.any() else fold


def inner_folds(units: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    return (rng.permutation(units.max() + 1) % count)[units]


def split_of(train: np.ndarray, valid: np.ndarray) -> Split:
    return Split(np.flatnonzero(train), np.flatnonzero(valid))

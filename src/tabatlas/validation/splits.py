"""From a scheme and a table to the splits."""

import numpy as np

from tabatlas import defaults
from tabatlas.core.errors import AtlasError
from tabatlas.features.statistics import InnerFolds
from tabatlas.tables.training import TypedTable
from tabatlas.validation.columns import read_groups, read_times
from tabatlas.validation.scheme import Scheme
from tabatlas.validation.value import Split, Validation


def make_validation(table: TypedTable, scheme: Scheme, seed: int, every_fold: bool = False) -> Validation:
    """A long table gets one held-out part in place of folds, unless `every_fold` asks that each row be held out."""
    rng = np.random.default_rng(seed)
    if scheme.is_random:
        return at_random(scheme, table.data.coded_y, rng, every_fold)
    groups = None if scheme.group_column is None else read_groups(table, scheme.group_column)
    if scheme.time_column is not None:
        times = read_times(table, scheme.time_column, in_periods=scheme.horizon is not None)
        return by_time(scheme, times, groups, rng)
    assert groups is not None
    return by_group(scheme, groups, rng, every_fold)


def at_random(scheme: Scheme, strata: np.ndarray, rng: np.random.Generator, every_fold: bool = False) -> Validation:
    """Stratified folds: rows are sorted by `strata` (class or target), and each run of five is dealt out at random."""
    count = len(strata)
    by_stratum = np.lexsort((rng.random(count), strata))
    runs = np.arange(count) // defaults.VALIDATION_FOLDS
    places = np.empty(count, np.int64)
    places[by_stratum] = np.lexsort((rng.random(count), runs))
    return _from_folds(scheme, places % defaults.VALIDATION_FOLDS, np.arange(count), rng, every_fold)


def by_group(scheme: Scheme, groups: np.ndarray, rng: np.random.Generator, every_fold: bool = False) -> Validation:
    """Folds of whole groups. `groups` are codes from 0."""
    folds = _deal_groups(scheme, groups, defaults.VALIDATION_FOLDS, rng)
    return _from_folds(scheme, folds, groups, rng, every_fold)


def by_time(scheme: Scheme, times: np.ndarray, groups: np.ndarray | None, rng: np.random.Generator) -> Validation:
    """Windows of the latest rows, each predicted from the rows before it. Rows without a time count as the oldest.

    With `groups`, a window's rows are predicted from the earlier rows of other groups alone.
    """
    distinct, moments = np.unique(np.nan_to_num(times, nan=-np.inf), return_inverse=True)
    if len(distinct) < 2:
        raise AtlasError(
            f"Validation by {scheme.time_column} needs at least two different times. Choose another column, or none."
        )
    share_before = np.append(0, np.bincount(moments).cumsum())[:-1] / len(times)
    starts = _window_starts(scheme, share_before, len(times))
    ends = [*starts[1:], len(distinct)]
    masks = [(moments < start, (start <= moments) & (moments < end)) for start, end in zip(starts, ends, strict=True)]
    periods = (share_before[moments] * defaults.STATISTICS_PERIODS).astype(np.int64)
    inner = InnerFolds(periods=periods)
    if groups is not None:
        masks = _for_new_groups(scheme, masks, groups, rng)
        inner = InnerFolds(_inner_folds(groups, defaults.STATISTICS_FOLDS_BY_TIME, rng), periods)
    splits = [_split(train, valid) for train, valid in masks]
    units = moments if groups is None else groups
    return Validation(scheme, _describe_windows(scheme, splits, len(starts)), splits, units, inner)


def _window_starts(scheme: Scheme, share_before: np.ndarray, rows: int) -> np.ndarray:
    """The moments at which the held-out windows begin. The last window runs to the end."""
    moments = len(share_before)
    is_short = rows <= defaults.VALIDATION_MAX_ROWS_FOR_FOLDS
    shares: tuple[float, ...] = defaults.VALIDATION_WINDOW_STARTS
    if scheme.horizon is None:
        if not is_short:
            shares = (max(shares[-1], 1 - defaults.VALIDATION_MAX_HELD_OUT_ROWS / rows),)
        return np.unique(np.clip(np.searchsorted(share_before, shares), 1, moments - 1))
    if scheme.horizon >= moments:
        raise AtlasError(
            f"horizon={scheme.horizon} leaves nothing to learn from: {scheme.time_column!r} has only {moments:,} "
            "periods. Give a shorter horizon, or more history."
        )
    starts = [moments - scheme.horizon]
    while is_short and len(starts) < len(shares):
        earlier = starts[0] - scheme.horizon
        if earlier < 1 or share_before[earlier] < shares[0]:
            break
        starts.insert(0, earlier)
    return np.array(starts)


def _for_new_groups(
    scheme: Scheme, windows: list[tuple[np.ndarray, np.ndarray]], groups: np.ndarray, rng: np.random.Generator
) -> list[tuple[np.ndarray, np.ndarray]]:
    """Each window's (train, valid) masks once for each fold of the groups, with that fold kept out of training."""
    folds = _deal_groups(scheme, groups, defaults.VALIDATION_GROUP_FOLDS_BY_TIME, rng)
    masks = []
    for earlier, window in windows:
        for fold in np.unique(folds):
            train = earlier & (folds != fold)
            valid = window & (folds == fold)
            if train.any() and valid.any():
                masks.append((train, valid))
    if not masks:
        raise AtlasError(
            f"No late row has earlier rows of another {scheme.group_column} to learn from. "
            "Validate by time or by group alone."
        )
    return masks


def _describe_windows(scheme: Scheme, splits: list[Split], windows: int) -> str:
    held_out = sum(len(split.valid) for split in splits)
    parts = [f"the latest {held_out:,} rows by {scheme.time_column}"]
    if windows > 1:
        parts.append(f"in {windows} steps")
    if scheme.horizon is not None:
        parts.append(f"up to {scheme.horizon:,} {'period' if scheme.horizon == 1 else 'periods'} ahead")
    if scheme.group_column is not None:
        parts.append(f"with no earlier row of the same {scheme.group_column}")
    return ", ".join(parts)


def _deal_groups(scheme: Scheme, groups: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Each row's fold. Groups are dealt from the largest down, back and forth, which keeps the folds even."""
    sizes = np.bincount(groups)
    if np.count_nonzero(sizes) < 2:
        raise AtlasError(
            f"Validation by {scheme.group_column} needs at least two groups. Choose another column, or none."
        )
    largest_first = np.lexsort((rng.random(len(sizes)), -sizes))
    turns = np.argsort(largest_first) % (2 * count)
    return np.minimum(turns, 2 * count - 1 - turns)[groups]


def _from_folds(
    scheme: Scheme, folds: np.ndarray, units: np.ndarray, rng: np.random.Generator, every_fold: bool
) -> Validation:
    inner = InnerFolds(_inner_folds(units, defaults.STATISTICS_FOLDS, rng))
    if every_fold or len(folds) <= defaults.VALIDATION_MAX_ROWS_FOR_FOLDS:
        splits = [_split(folds != fold, folds == fold) for fold in np.unique(folds)]
        description = f"{len(splits)} folds"
    else:
        valid = _thinned(folds == folds.max(), units, rng)
        splits = [_split(~valid, valid)]
        description = f"{valid.sum():,} held-out rows"
    if scheme.group_column is not None:
        description += f", keeping each {scheme.group_column} together"
    return Validation(scheme, description, splits, units, inner)


def _thinned(fold: np.ndarray, units: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The mask of a fold, with whole units dropped at random where it has more rows than a score needs."""
    share = defaults.VALIDATION_MAX_HELD_OUT_ROWS / fold.sum()
    kept = fold & (rng.random(units.max() + 1)[units] < share)
    return kept if kept.any() else fold


def _inner_folds(units: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    return (rng.permutation(units.max() + 1) % count)[units]


def _split(train: np.ndarray, valid: np.ndarray) -> Split:
    return Split(np.flatnonzero(train), np.flatnonzero(valid))

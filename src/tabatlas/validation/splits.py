"""From a scheme and a table to the splits."""

import numpy as np

from tabatlas import defaults
from tabatlas.core import progress
from tabatlas.core.errors import AtlasError
from tabatlas.core.metrics import counted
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
        times, period = read_times(table, scheme.time_column, in_periods=scheme.horizon is not None)
        return by_time(scheme, times, groups, rng, period)
    assert groups is not None
    return by_group(scheme, groups, rng, every_fold)


def at_random(scheme: Scheme, strata: np.ndarray, rng: np.random.Generator, every_fold: bool = False) -> Validation:
    """Stratified folds: rows are sorted by `strata` (class or target), and each run of five is dealt out at random."""
    count = len(strata)
    by_stratum = np.lexsort((rng.random(count), strata))
    runs = np.arange(count) // defaults.VALIDATION_FOLDS
    shuffled_within_runs = np.lexsort((rng.random(count), runs))
    folds = np.empty(count, np.int64)
    folds[by_stratum] = shuffled_within_runs % defaults.VALIDATION_FOLDS
    return _from_folds(scheme, folds, np.arange(count), rng, every_fold)


def by_group(scheme: Scheme, groups: np.ndarray, rng: np.random.Generator, every_fold: bool = False) -> Validation:
    """Folds of whole groups. `groups` are codes from 0."""
    folds = _deal_groups(scheme, groups, defaults.VALIDATION_FOLDS, rng)
    return _from_folds(scheme, folds, groups, rng, every_fold)


def by_time(
    scheme: Scheme, times: np.ndarray, groups: np.ndarray | None, rng: np.random.Generator, period: str = "period"
) -> Validation:
    """Windows of the latest rows, each predicted from the rows before it. `period` is the word for a distinct time.

    With `groups`, a window's rows are predicted from the earlier rows of other groups alone.
    """
    moments = _number_moments(scheme, times)
    share_before = np.append(0, np.bincount(moments).cumsum())[:-1] / len(times)
    if scheme.horizon is None:
        starts = _starts_by_share(share_before, len(times))
    else:
        starts = _starts_by_horizon(scheme, scheme.horizon, share_before, len(times))
    ends = [*starts[1:], len(share_before)]
    masks = [(moments < start, (start <= moments) & (moments < end)) for start, end in zip(starts, ends, strict=True)]
    periods = (share_before[moments] * defaults.STATISTICS_PERIODS).astype(np.int64)
    inner = InnerFolds(periods=periods)
    if groups is not None:
        masks = _for_new_groups(scheme, masks, groups, rng)
        inner = InnerFolds(_inner_folds(groups, defaults.STATISTICS_FOLDS_BY_TIME, rng), periods)
    splits = [_split(train, valid) for train, valid in masks]
    description = _describe_windows(scheme, splits, len(starts), ends[-1] - starts[-1], period)
    return Validation(scheme, description, splits, moments if groups is None else groups, inner)


def _number_moments(scheme: Scheme, times: np.ndarray) -> np.ndarray:
    """Each row's place among the distinct times, from 0. Rows without a time count as the oldest."""
    is_missing = np.isnan(times)
    distinct, moments = np.unique(np.where(is_missing, -np.inf, times), return_inverse=True)
    if np.isfinite(distinct).sum() < 2:
        raise AtlasError(
            f"Validation by {scheme.time_column} needs at least two different times. Choose another column, or none."
        )
    if is_missing.any():
        progress.warn(
            f"{scheme.time_column!r} is missing in {is_missing.sum():,} of the rows, which are taken to be the oldest. "
            "If they may be recent, give them a time or leave them out."
        )
    return moments


def _starts_by_share(share_before: np.ndarray, rows: int) -> list[int]:
    """The moments at which the held-out windows begin. The last window runs to the end."""
    shares: tuple[float, ...] = defaults.VALIDATION_WINDOW_STARTS
    if rows > defaults.VALIDATION_MAX_ROWS_FOR_FOLDS:
        shares = (max(shares[-1], 1 - defaults.VALIDATION_MAX_HELD_OUT_ROWS / rows),)
    return np.unique(np.clip(np.searchsorted(share_before, shares), 1, len(share_before) - 1)).tolist()


def _starts_by_horizon(scheme: Scheme, horizon: int, share_before: np.ndarray, rows: int) -> list[int]:
    """Windows of the horizon's length, or longer ones where that would hold too few rows to give a steady score."""
    moments = len(share_before)
    if horizon >= moments:
        raise AtlasError(
            f"horizon={horizon} leaves nothing to learn from: {scheme.time_column!r} has only {moments:,} "
            "periods. Give a shorter horizon, or more history."
        )
    least_share = min(defaults.VALIDATION_MIN_WINDOW_SHARE, defaults.VALIDATION_MIN_WINDOW_ROWS / rows)
    latest_start = int(np.searchsorted(share_before, 1 - least_share, side="right")) - 1
    length = max(horizon, moments - max(latest_start, 1))
    starts = [moments - length]
    shares = defaults.VALIDATION_WINDOW_STARTS
    while rows <= defaults.VALIDATION_MAX_ROWS_FOR_FOLDS and len(starts) < len(shares):
        earlier = starts[0] - length
        if earlier < 1 or share_before[earlier] < shares[0]:
            break
        starts.insert(0, earlier)
    return starts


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


def _describe_windows(scheme: Scheme, splits: list[Split], windows: int, length: int, period: str) -> str:
    held_out = sum(len(split.valid) for split in splits)
    parts = [f"the latest {held_out:,} rows by {scheme.time_column}"]
    if windows > 1:
        parts.append(f"in {windows} steps")
    if scheme.horizon is not None:
        parts.append(f"up to {counted(length, period)} ahead")
        if length > scheme.horizon:
            parts.append(f"as a horizon of {scheme.horizon:,} holds too few rows")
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
    ranks = np.argsort(largest_first)  # The largest group has rank 0.
    back_and_forth = np.array([*range(count), *reversed(range(count))])
    return back_and_forth[ranks % len(back_and_forth)][groups]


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

"""Validation by time: windows of the latest rows, each predicted from the rows before it."""

import numpy as np

from tabatlas import defaults
from tabatlas.core import progress
from tabatlas.core.errors import AtlasError
from tabatlas.core.metrics import counted
from tabatlas.features.statistics import InnerFolds
from tabatlas.validation.columns import Times
from tabatlas.validation.folds import deal_groups, inner_folds, split_of
from tabatlas.validation.scheme import Scheme
from tabatlas.validation.value import Split, Validation


def by_time(
    scheme: Scheme, times: Times, groups: np.ndarray | None, rng: np.random.Generator, count: int | None = None
) -> Validation:
    """Up to `count` windows. With `groups`, a window's rows are predicted from earlier rows of other groups alone."""
    periods, period_word = times.periods()
    has_few_periods = len(np.unique(periods)) < defaults.TIME_ORDER_MIN_MOMENTS  # As in a log of one afternoon.
    moments = _number_moments(scheme, times.numbers if has_few_periods and scheme.horizon is None else periods)
    share_before = np.append(0, np.bincount(moments).cumsum())[:-1] / len(moments)
    shares = _window_shares(len(moments), count)
    if scheme.horizon is None:
        starts = np.unique(np.clip(np.searchsorted(share_before, shares), 1, len(share_before) - 1)).tolist()
    else:
        starts = _starts_by_horizon(scheme, scheme.horizon, share_before, len(moments), shares)
    ends = [*starts[1:], len(share_before)]
    masks = [(moments < start, (start <= moments) & (moments < end)) for start, end in zip(starts, ends, strict=True)]
    length = max(len(np.unique(periods[window])) for _, window in masks)
    inner_periods = (share_before[moments] * defaults.STATISTICS_PERIODS).astype(np.int64)
    inner = InnerFolds(periods=inner_periods)
    if groups is not None:
        masks = _for_new_groups(scheme, masks, groups, rng)
        inner = InnerFolds(inner_folds(groups, defaults.STATISTICS_FOLDS_BY_TIME, rng), inner_periods)
    splits = [split_of(train, valid) for train, valid in masks]
    description = _describe_windows(scheme, splits, len(starts), length, period_word)
    of_groups = "" if groups is None else f" of a new {scheme.group_column}"
    situation = f"later rows{of_groups}, up to {counted(length, period_word)} ahead"
    units = moments if groups is None else groups
    return Validation(scheme, description, situation, splits, units, inner, moments=moments)


def _number_moments(scheme: Scheme, times: np.ndarray) -> np.ndarray:
    """Each row's place among the distinct times, from 0. Rows without a time count as the oldest."""
    is_missing = np.isnan(times)
    distinct, moments = np.unique(np.where(is_missing, -np.inf, times), return_inverse=True)
    if np.isfinite(distinct).sum() < 2:
        raise AtlasError(
            f"Validation by {scheme.time_name} needs at least two different times. Choose another column, or none."
        )
    if is_missing.any():
        progress.warn(
            f"{scheme.time_name!r} is missing in {is_missing.sum():,} of the rows, which are taken to be the oldest. "
            "If they may be recent, give them a time or leave them out."
        )
    return moments


def _window_shares(rows: int, count: int | None) -> np.ndarray:
    """The shares of the rows at which the held-out windows begin. The last window runs to the end."""
    first = defaults.VALIDATION_FIRST_WINDOW_START
    shares = np.linspace(first, 1, count or defaults.VALIDATION_WINDOWS, endpoint=False).round(6)
    if count is None and rows > defaults.VALIDATION_MAX_ROWS_FOR_FOLDS:
        return np.array([max(shares[-1], 1 - defaults.VALIDATION_MAX_HELD_OUT_ROWS / rows)])
    return shares


def _starts_by_horizon(
    scheme: Scheme, horizon: int, share_before: np.ndarray, rows: int, shares: np.ndarray
) -> list[int]:
    """Windows of the horizon's length, or longer ones where that would hold too few rows to give a steady score."""
    moments = len(share_before)
    if horizon >= moments:
        raise AtlasError(
            f"horizon={horizon} leaves nothing to learn from: {scheme.time_name!r} has only {moments:,} "
            "periods. Give a shorter horizon, or more history."
        )
    least_share = min(defaults.VALIDATION_MIN_WINDOW_SHARE, defaults.VALIDATION_MIN_WINDOW_ROWS / rows)
    latest_start = int(np.searchsorted(share_before, 1 - least_share, side="right")) - 1
    length = max(horizon, moments - max(latest_start, 1))
    starts = [moments - length]
    while len(starts) < len(shares):
        earlier = starts[0] - length
        if earlier < 1 or share_before[earlier] < shares[0]:
            break
        starts.insert(0, earlier)
    return starts


def _for_new_groups(
    scheme: Scheme, windows: list[tuple[np.ndarray, np.ndarray]], groups: np.ndarray, rng: np.random.Generator
) -> list[tuple[np.ndarray, np.ndarray]]:
    """Each window's (train, valid) masks once for each fold of the groups, with that fold kept out of training."""
    folds = deal_groups(scheme, groups, defaults.VALIDATION_GROUP_FOLDS_BY_TIME, rng)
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
    parts = [f"the latest {held_out:,} rows by {scheme.time_name}"]
    if windows > 1:
        parts.append(f"in {windows} steps")
    parts.append(f"up to {counted(length, period)} ahead")
    if scheme.horizon is not None and length > scheme.horizon:
        parts.append(f"as a horizon of {scheme.horizon:,} holds too few rows")
    if scheme.group_column is not None:
        parts.append(f"with no earlier row of the same {scheme.group_column}")
    return ", ".join(parts)

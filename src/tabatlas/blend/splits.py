"""How rows are held out: at random, by group or by time. Every learner gets the same splits."""

from dataclasses import dataclass

import numpy as np

from tabatlas.core.errors import AtlasError
from tabatlas.features.statistics import InnerFolds
from tabatlas.learners.protocol import Split

_FOLDS = 5
_INNER_FOLDS = 10
_TIME_BLOCKS = 20
_MOST_ROWS_FOR_FOLDS = 30_000
_MOST_HELD_OUT_ROWS = 100_000


@dataclass(frozen=True)
class Validation:
    """`units` ties together the rows that must stay on one side of any split: a group, a moment or a row."""

    splits: list[Split]
    inner: InnerFolds
    units: np.ndarray
    description: str


def at_random(strata: np.ndarray, rng: np.random.Generator, all_folds: bool = False) -> Validation:
    """Rows are dealt out in the order of `strata` (class or target), so that each fold gets its share."""
    order = np.lexsort((rng.random(len(strata)), strata))
    rounds = np.arange(len(strata)) // _FOLDS
    ranks = np.empty(len(strata), np.int64)
    ranks[order] = np.lexsort((rng.random(len(strata)), rounds))
    return _folds(ranks % _FOLDS, np.arange(len(strata)), rng, "", all_folds)


def by_group(groups: np.ndarray, name: str, rng: np.random.Generator, all_folds: bool = False) -> Validation:
    """`groups` are codes from 0. The largest groups are dealt out first, which keeps the folds even."""
    sizes = np.bincount(groups)
    if np.count_nonzero(sizes) < 2:
        raise AtlasError(f"Validation by {name} needs at least two groups. Choose another column, or none.")
    turns = np.argsort(np.lexsort((rng.random(len(sizes)), -sizes))) % (2 * _FOLDS)
    return _folds(
        np.minimum(turns, 2 * _FOLDS - 1 - turns)[groups], groups, rng, f", keeping each {name} together", all_folds
    )


def _folds(folds: np.ndarray, units: np.ndarray, rng: np.random.Generator, rule: str, all_folds: bool) -> Validation:
    inner = InnerFolds((rng.permutation(units.max() + 1) % _INNER_FOLDS)[units])
    if all_folds or len(folds) <= _MOST_ROWS_FOR_FOLDS:
        splits = [_split(folds != fold, folds == fold) for fold in np.unique(folds)]
        return Validation(splits, inner, units, f"{len(splits)} folds{rule}")
    last = folds == folds.max()
    valid = last & (rng.random(units.max() + 1)[units] < _MOST_HELD_OUT_ROWS / last.sum())
    valid = valid if valid.any() else last
    return Validation([_split(~valid, valid)], inner, units, f"{valid.sum():,} held-out rows{rule}")


def by_time(times: np.ndarray, name: str) -> Validation:
    """The latest rows are predicted from earlier ones. Rows without a time count as the oldest."""
    times = np.nan_to_num(times, nan=-np.inf)
    moments, units = np.unique(times, return_inverse=True)
    if len(moments) < 2:
        raise AtlasError(f"Validation by {name} needs at least two different times. Choose another column, or none.")
    before = np.append(0, np.bincount(units).cumsum())[:-1] / len(times)
    shares = (
        [0.55, 0.7, 0.85] if len(times) <= _MOST_ROWS_FOR_FOLDS else [max(0.85, 1 - _MOST_HELD_OUT_ROWS / len(times))]
    )
    starts = np.unique(np.clip(np.searchsorted(before, shares), 1, len(moments) - 1))
    splits = [
        _split(units < start, (start <= units) & (units < end))
        for start, end in zip(starts, [*starts[1:], len(moments)], strict=True)
    ]
    description = f"the latest {sum(len(split.valid) for split in splits):,} rows by {name}"
    description += f", in {len(splits)} steps" if len(splits) > 1 else ""
    return Validation(
        splits, InnerFolds((before[units] * _TIME_BLOCKS).astype(np.int64), ordered=True), units, description
    )


def _split(train: np.ndarray, valid: np.ndarray) -> Split:
    return Split(np.flatnonzero(train), np.flatnonzero(valid))


def in_time_order(seconds: np.ndarray) -> bool:
    """Whether rows run from old to new or from new to old, but for a few, over too many moments for chance."""
    known = seconds[~np.isnan(seconds)]
    _, moments, counts = np.unique(known, return_inverse=True, return_counts=True)
    if len(known) < 0.9 * len(seconds) or len(counts) < 8:
        return False
    ranks = (counts.cumsum() - counts / 2)[moments]
    return bool(abs(np.corrcoef(ranks, np.arange(len(known)))[0, 1]) > 0.98)

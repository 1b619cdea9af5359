"""Target statistics of category columns, alone and in pairs and triples, for models that read numbers."""

from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from tabatlas.features.rows import Fields
from tabatlas.features.statistics import InnerFolds, level_means

_MOST_TARGETS = 8
_SCREENED_ROWS = 50_000
_MOST_CANDIDATES = 150

Group = tuple[int, ...]
"""Positions among a table's code columns."""


def statistic_targets(numbers: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The (rows, outputs) target, centred, in a few columns. Many classes are summed under random signs."""
    if numbers.shape[1] == 2:
        numbers = numbers[:, 1:]
    elif numbers.shape[1] > _MOST_TARGETS:
        numbers = numbers @ np.random.default_rng(0).choice([-0.5, 0.5], (numbers.shape[1], _MOST_TARGETS))
    return numbers - np.average(numbers, axis=0, weights=weights)


def group_keys(codes: np.ndarray, group: Group) -> np.ndarray:
    """One int64 for each combination of levels. Three codes of 21 bits fit exactly; larger ones may share."""
    keys = codes[:, group[0]].astype(np.int64)
    for column in group[1:]:
        keys = (keys << 21) + codes[:, column]
    return keys


def find_keys(known: np.ndarray, codes: np.ndarray, group: Group) -> np.ndarray:
    """Each row's position among a group's sorted keys, or -1."""
    keys = group_keys(codes, group)
    found = np.minimum(np.searchsorted(known, keys), len(known) - 1)
    return np.where(known[found] == keys, found, -1)


@dataclass(frozen=True)
class GroupStatistics:
    """For each group of columns: its sorted `keys`, and a table with one row for each and a last for others."""

    groups: list[Group]
    keys: list[np.ndarray]
    tables: list[np.ndarray]

    @classmethod
    def fit(
        cls, groups: list[Group], codes: np.ndarray, targets: np.ndarray, weights: np.ndarray, folds: InnerFolds
    ) -> tuple["GroupStatistics", np.ndarray]:
        """The statistics for later rows, and the training rows' own, computed out of fold."""
        keys, tables, columns = [], [], [np.empty((len(codes), 0), np.float32)]
        for group in groups:
            positions, distinct = pd.factorize(group_keys(codes, group), sort=True)
            inside, outside = level_means(positions, len(distinct) + 1, targets, weights, folds)
            keys.append(distinct)
            tables.append(outside)
            columns.append(inside)
        return cls(groups, keys, tables), np.hstack(columns)

    def __call__(self, codes: np.ndarray) -> np.ndarray:
        """(rows, groups * (k + 1)): each group's k means and its log count."""
        columns = [np.empty((len(codes), 0), np.float32)]
        for group, known, table in zip(self.groups, self.keys, self.tables, strict=True):
            columns.append(table[find_keys(known, codes, group)])
        return np.hstack(columns)

    def state(self) -> dict[str, Any]:
        return dict(vars(self))


def choose_groups(fields: Fields, codes: np.ndarray, wide: int, most: int, rng: np.random.Generator) -> list[Group]:
    """Each column of more than `wide` levels, then up to `most` pairs with one, and triples of them.

    The target plays no part, so the choice cannot flatter a validation score. A combination qualifies when
    it splits its members further and yet recurs; those that recur most come first.
    """
    singles = [(i,) for i, field in enumerate(fields.codes) if field.levels > wide]
    pure = {i for (i,) in singles if not fields.codes[i].twin}
    sample = codes[rng.permutation(len(codes))[:_SCREENED_ROWS]] if len(codes) > _SCREENED_ROWS else codes
    usable = sorted(
        (i for i, field in enumerate(fields.codes) if field.levels <= wide or i in pure),
        key=lambda i: -fields.codes[i].levels,
    )[:16]
    sizes: dict[Group, int] = {(i,): len(pd.unique(sample[:, i])) for i in usable}
    chosen: list[Group] = []
    for length in (2, 3):
        shares = {}
        candidates = [g for g in combinations(usable, length) if len(pure.intersection(g)) >= (1 if length == 2 else 3)]
        for group in candidates[:_MOST_CANDIDATES]:
            parts = [sizes.get(part) for part in combinations(group, length - 1)]
            if None in parts:
                continue
            counts = np.bincount(pd.factorize(group_keys(sample, group))[0])
            recurring = 1 - (counts == 1).sum() / len(sample)
            if len(counts) > 1.05 * max(filter(None, parts)) and recurring > 0.3:
                sizes[group], shares[group] = len(counts), recurring * np.log(len(counts))
        chosen += sorted(shares, key=lambda group: -shares[group])[: most - len(chosen)]
    return singles + chosen

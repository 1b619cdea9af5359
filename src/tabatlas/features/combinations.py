"""Target statistics of category columns, alone and in pairs and triples, for models that read only numbers.

A target statistic replaces a level with the mean of the target over the rows that have it. For a group of
columns, each combination of their levels counts as one level.
"""

from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from tabatlas import defaults
from tabatlas.features.pooling import are_large, pool_columns
from tabatlas.features.rows import Fields
from tabatlas.features.statistics import InnerFolds, level_means
from tabatlas.tables.levels import UNKNOWN

Group = tuple[int, ...]
"""One, two or three positions among a table's code columns."""

_KEY_BITS = 21
"""The bits that each code gets in a combination's key. Saved models depend on this value."""


def statistic_targets(numbers: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Reduce a (rows, outputs) target to the few centred columns whose means become the statistics.

    Two classes need only one column. Many classes are projected onto a few columns with random signs.
    """
    outputs = numbers.shape[1]
    if outputs == 2:
        numbers = numbers[:, 1:]
    elif outputs > defaults.COMBINATION_MAX_TARGET_COLUMNS:
        shape = (outputs, defaults.COMBINATION_MAX_TARGET_COLUMNS)
        numbers = numbers @ np.random.default_rng(0).choice([-0.5, 0.5], shape)
    return numbers - np.average(numbers, axis=0, weights=weights)


def group_keys(codes: np.ndarray, group: Group) -> np.ndarray:
    """Pack each row's codes in the group's columns into one int64 key. Codes above 21 bits may share a key."""
    keys = codes[:, group[0]].astype(np.int64)
    for column in group[1:]:
        keys = (keys << _KEY_BITS) + codes[:, column]
    return keys


def learn_keys(codes: np.ndarray, group: Group, weights: np.ndarray, min_rows: int) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's position among the sorted keys of the combinations that get a statistic, and those keys.

    With `min_rows` above 1, small combinations and those with an unknown level get none. Their rows have the position
    after the last key.
    """
    positions, keys = pd.factorize(group_keys(codes, group), sort=True)
    if min_rows == 1:
        return positions, keys
    example_rows = np.empty(len(keys), np.int64)
    example_rows[positions] = np.arange(len(codes))
    combination_codes = codes[example_rows]
    is_kept = are_large(positions, weights, min_rows) & (combination_codes[:, group] != UNKNOWN).all(axis=1)
    if len(group) > 1:
        is_kept = _with_complements_hidden(is_kept, np.bincount(positions), combination_codes, group, min_rows)
    new_positions = np.where(is_kept, is_kept.cumsum() - 1, is_kept.sum())
    return new_positions[positions], keys[is_kept]


def _with_complements_hidden(
    is_kept: np.ndarray, counts: np.ndarray, codes: np.ndarray, group: Group, min_rows: int
) -> np.ndarray:
    """Hide further combinations, so that a small one is not simply a level's total less its other combinations.

    This is complementary suppression. The arrays have one entry for each combination.
    """
    is_kept = is_kept.copy()
    smallest_first = np.argsort(counts, kind="stable")
    levels_by_part = [pd.factorize(group_keys(codes, part))[0] for part in combinations(group, len(group) - 1)]
    for _ in range(defaults.PRIVACY_SUPPRESSION_PASSES):
        kept_before = is_kept.sum()
        for levels in levels_by_part:
            hidden = np.bincount(levels, ~is_kept)
            hidden_rows = np.bincount(levels, ~is_kept * counts)
            is_exposed = (hidden == 1) | ((hidden > 1) & (hidden_rows < min_rows))
            candidates = smallest_first[(is_kept & is_exposed[levels])[smallest_first]]
            _, first_of_each_level = np.unique(levels[candidates], return_index=True)
            is_kept[candidates[first_of_each_level]] = False
        if is_kept.sum() == kept_before:
            break
    return is_kept


def find_keys(known: np.ndarray, codes: np.ndarray, group: Group) -> np.ndarray:
    """Return the position of each row's key among the sorted `known` keys, or -1 where it is not one of them."""
    if not len(known):
        return np.full(len(codes), -1)
    keys = group_keys(codes, group)
    positions = np.minimum(np.searchsorted(known, keys), len(known) - 1)
    return np.where(known[positions] == keys, positions, -1)


@dataclass(frozen=True)
class GroupStatistics:
    """The fitted target statistics of several groups of columns."""

    groups: list[Group]
    keys: list[np.ndarray]
    """For each group, the sorted keys of the combinations that were seen at fit."""
    tables: list[np.ndarray]
    """For each group, one row of statistics for each key, and a last row for unseen combinations."""

    @classmethod
    def fit(
        cls,
        groups: list[Group],
        codes: np.ndarray,
        targets: np.ndarray,
        weights: np.ndarray,
        folds: InnerFolds,
        min_rows: int,
    ) -> tuple["GroupStatistics", np.ndarray]:
        """Return the statistics for later rows, and the training rows' own, which are computed out of fold.

        A combination of fewer than `min_rows` rows counts as unseen.
        """
        keys = []
        tables = []
        training_columns = [np.empty((len(codes), 0), np.float32)]
        for group in groups:
            positions, distinct = learn_keys(codes, group, weights, min_rows)
            counted_weights = np.where(positions < len(distinct), weights, 0)
            out_of_fold, table = level_means(positions, len(distinct) + 1, targets, counted_weights, folds)
            if min_rows > 1:  # A row may see only one other, and trees keep what rows see as their thresholds.
                out_of_fold = pool_columns(out_of_fold, min_rows)
            keys.append(distinct)
            tables.append(table)
            training_columns.append(out_of_fold)
        return cls(groups, keys, tables), np.hstack(training_columns)

    def __call__(self, codes: np.ndarray) -> np.ndarray:
        """Look up (rows, groups * (k + 1)) statistics: each group's k target means, then its log count."""
        columns = [np.empty((len(codes), 0), np.float32)]
        for group, known, table in zip(self.groups, self.keys, self.tables, strict=True):
            columns.append(table[find_keys(known, codes, group)])
        return np.hstack(columns)

    def state(self) -> dict[str, Any]:
        return {"groups": self.groups, "keys": self.keys, "tables": self.tables}

    @classmethod
    def restore(cls, state: dict[str, Any]) -> "GroupStatistics":
        groups = [tuple(group) for group in state["groups"]]
        return cls(groups=groups, keys=state["keys"], tables=state["tables"])


def choose_groups(fields: Fields, codes: np.ndarray, wide: int, most: int, rng: np.random.Generator) -> list[Group]:
    """Choose each column of more than `wide` levels by itself, and then up to `most` pairs and triples.

    A wide category is a column of more than `wide` levels that is not also a number. A pair must include one,
    and a triple must be three of them. The target plays no part, so the choice cannot flatter a validation score.
    """
    wide_columns = [i for i, field in enumerate(fields.codes) if field.levels > wide]
    wide_categories = {i for i in wide_columns if not fields.codes[i].also_number}
    usable = [i for i, field in enumerate(fields.codes) if field.levels <= wide or i in wide_categories]
    usable.sort(key=lambda i: -fields.codes[i].levels)
    usable = usable[: defaults.COMBINATION_MAX_COLUMNS]

    sample = codes
    if len(codes) > defaults.COMBINATION_SCREENED_ROWS:
        sample = codes[rng.permutation(len(codes))[: defaults.COMBINATION_SCREENED_ROWS]]

    pairs: list[Group] = [pair for pair in combinations(usable, 2) if wide_categories.intersection(pair)]
    triples: list[Group] = [triple for triple in combinations(usable, 3) if wide_categories.issuperset(triple)]
    column_levels: dict[Group, int] = {(i,): len(pd.unique(sample[:, i])) for i in usable}
    pair_levels = _screen(pairs, sample, column_levels)
    triple_levels = _screen(triples, sample, pair_levels)

    singles: list[Group] = [(i,) for i in wide_columns]
    return singles + [*pair_levels, *triple_levels][:most]


def _screen(candidates: list[Group], sample: np.ndarray, part_levels: dict[Group, int]) -> dict[Group, int]:
    """Return the candidates that qualify, best first, each with its number of levels in the sample.

    A group's parts are the groups with one column fewer, and all of them must be in `part_levels`. The group
    qualifies if it has more levels than any part and yet its levels recur, so that there is something to average.
    """
    levels = {}
    scores = {}
    for group in candidates[: defaults.COMBINATION_MAX_CANDIDATES]:
        parts = list(combinations(group, len(group) - 1))
        if not all(part in part_levels for part in parts):
            continue
        positions, _ = pd.factorize(group_keys(sample, group))
        counts = np.bincount(positions)
        recurring_share = 1 - (counts == 1).sum() / len(sample)
        splits_further = len(counts) > defaults.COMBINATION_MIN_GROWTH * max(part_levels[part] for part in parts)
        if splits_further and recurring_share > defaults.COMBINATION_MIN_RECURRING_SHARE:
            levels[group] = len(counts)
            scores[group] = recurring_share * np.log(len(counts))
    best_first = sorted(scores, key=lambda group: -scores[group])
    return {group: levels[group] for group in best_first}

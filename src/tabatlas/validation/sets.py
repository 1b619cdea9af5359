"""Rows that share a value form a set. These functions count the sets, and measure how alike their targets are.

A `sets` array has a code from 0 for each row, with no code left out.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from tabatlas import defaults


def sets_of(*columns: np.ndarray) -> np.ndarray:
    """Rows that are equal in every one of the columns get one code."""
    sets = np.zeros(len(columns[0]), np.int64)
    for column in columns:
        codes, distinct = pd.factorize(column, use_na_sentinel=False)
        sets = pd.factorize(sets * len(distinct) + codes)[0] if sets.any() else codes
    return sets


def first_rows(sets: np.ndarray) -> np.ndarray:
    """The position of each set's first row."""
    first = np.empty(sets.max() + 1, np.int64)
    first[sets[::-1]] = np.arange(len(sets))[::-1]
    return first


def is_repeated(sets: np.ndarray) -> np.ndarray:
    """Whether each row's set has another row."""
    return np.bincount(sets)[sets] > 1


def count_pairs(sets: np.ndarray) -> float:
    """How many pairs of rows lie in one set."""
    sizes = np.bincount(sets).astype(np.float64)
    return float(sizes @ (sizes - 1) / 2)


def join(count: int, links: list[tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
    """The sets of `count` rows, where each link puts every row of its first array with that of its second."""
    rows, partners = (np.concatenate(ends) for ends in zip(*links, strict=True))
    graph = coo_array((np.ones(len(rows), bool), (rows, partners)), shape=(count, count))
    return connected_components(graph, directed=False)[1].astype(np.int64)


def joined(groups: np.ndarray, copies: np.ndarray) -> np.ndarray:
    """Groups that have a copy of each other's rows become one, unless that would leave one group with most rows."""
    rows = np.arange(len(groups))
    sets = join(len(rows), [(rows, first_rows(codes)[codes]) for codes in (groups, copies)])
    return sets if np.bincount(sets).max() <= len(rows) / 2 else groups


class Likeness(NamedTuple):
    """How the targets of rows in one set compare. The first two are 0 if they are equal, and 1 if unrelated.

    Attributes:
        mismatch: How often two of them differ, over how often any two rows' targets do.
        spread: The mean square of their difference in rank, over that of any two rows.
        size: The mean number of rows in a set that has several.
    """

    mismatch: float
    spread: float
    size: float

    @property
    def is_revised(self) -> bool:
        """Whether the sets look like a few listings of one thing, with a price that was adjusted."""
        return self.spread <= defaults.COPIES_MAX_SPREAD and self.size <= defaults.COPIES_MAX_REVISIONS


class Targets:
    """A table's targets, ready to be compared within sets."""

    def __init__(self, y: np.ndarray, is_regression: bool) -> None:
        _, self.codes, counts = np.unique(y, return_inverse=True, return_counts=True)
        self.distinct = len(counts)
        self.is_regression = is_regression
        self.ranks = ((counts.cumsum() - counts / 2) / len(y))[self.codes]
        self._chance_of_match = count_pairs(self.codes) / max(len(y) * (len(y) - 1) / 2, 1)

    def likeness(self, sets: np.ndarray, rows: np.ndarray) -> Likeness | None:
        """For the `sets` of these `rows`. It is None where too few sets have several rows to rule out chance.

        Each set counts once, so that one large set, such as the rows where everything is 0, decides nothing.
        With two even classes, a `mismatch` of 0.2 means that two rows of one set differ one time in ten.
        """
        sizes = np.bincount(sets)
        has_several = sizes > 1
        others = sizes[has_several] - 1
        if not len(others):
            return None
        chance_of_match = max(self._chance_of_match, self._usual_share(rows[has_several[sets]]) ** 2)
        mixed_by_chance = (1 - chance_of_match**others).sum()
        if mixed_by_chance < defaults.VALIDATION_MIN_TELLING_SETS:
            return None

        def mean_over_sets(values: np.ndarray) -> float:
            return float(np.mean(np.bincount(sets, values)[has_several] / others))

        ranks = self.ranks[rows]
        gaps = ranks - ranks[first_rows(sets)[sets]]
        mismatch = mean_over_sets(gaps != 0) / (1 - chance_of_match)
        spread = mean_over_sets(np.square(gaps)) / (2 * self.ranks.var()) if self.is_regression else mismatch
        return Likeness(mismatch, float(spread), float(others.mean() + 1))

    def _usual_share(self, rows: np.ndarray) -> float:
        """The share of these rows whose target is the commonest among all the others.

        Rows that are alike by nature often lie where that target is the rule, as with visitors who leave at once.
        """
        others = np.delete(self.codes, rows)
        if len(others) < len(rows) / 10:
            return 0.0
        return float(np.mean(self.codes[rows] == np.bincount(others).argmax()))

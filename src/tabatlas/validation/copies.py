"""Finds the rows that are one thing listed more than once, as after a join, an oversampling or a second listing.

Rows are copies when they match in all their columns, or in enough to identify a thing, and two more things hold. The
values that they share must be too unusual to meet by chance, which rules out a table of a few categories. And the rows
that match in that way must mostly share their target too, which rules out one recipe that was tested at several ages.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import permutations
from typing import NamedTuple

import numpy as np

from tabatlas import defaults
from tabatlas.features.fingerprints import cell_prints
from tabatlas.tables.training import TypedTable
from tabatlas.validation.sets import Targets, first_rows, is_repeated, join, sets_of
from tabatlas.validation.shared_facts import identifying_columns

_UNIQUE_VALUE_ROWS = 0.1
"""A value that no other row has is taken to be as common as if this many did."""


class Match(NamedTuple):
    """A way in which two rows show themselves to be of one thing.

    Attributes:
        columns: The columns in which they are equal, as positions among the schema's used columns.
        rows: The rows whose values there are unusual enough for that to be no accident.
    """

    columns: tuple[int, ...]
    rows: np.ndarray


@dataclass(frozen=True)
class Copies:
    """`sets` has a code for each row, which copies of one thing share. `matches` are the ways in which they match."""

    sets: np.ndarray
    matches: tuple[Match, ...] = ()

    @classmethod
    def none(cls, rows: int) -> "Copies":
        return cls(np.arange(rows))

    @property
    def count(self) -> int:
        """How many rows are a further listing of another."""
        return len(self.sets) - int(self.sets.max()) - 1


def find_copies(table: TypedTable, near: bool = True) -> Copies:
    """The table's copies, or none if they are too few to sway a score. Without `near`, no column may differ."""
    is_one_category = len(table.values) == 1 and table.values[0].codes is not None
    if is_one_category or len(table) <= defaults.VALIDATION_TINY_ROWS:
        return Copies.none(len(table))
    search = _Search(table)
    search.link_equal_rows()
    if near:
        search.link_rows_with_one_change()
        search.link_rows_that_share_facts()
    copies = Copies(join(len(table), search.links), tuple(search.matches))
    # Where each row is one change away from others, as in a grid of cases, the links form one long chain.
    is_chain = np.bincount(copies.sets).max() > defaults.COPIES_MAX_SET_SHARE * len(table)
    if is_chain and near:
        return find_copies(table, near=False)
    if copies.count < defaults.COPIES_MIN_SHARE * len(table) and table.data.listings.max() == 1:
        return Copies.none(len(table))
    return copies


def equal_rows(table: TypedTable, *further_columns: np.ndarray) -> np.ndarray:
    """A code for each row, shared by the copies that are the same in every column and in the target."""
    copies = find_copies(table, near=False)
    if not copies.count:
        return copies.sets
    return sets_of(copies.sets, table.data.coded_y, *further_columns)


class _Search:
    """Gathers the `links` between copies, and the `matches` that made them."""

    def __init__(self, table: TypedTable) -> None:
        self._codes = table.value_codes
        self._targets = Targets(table.data.coded_y, table.data.task.is_regression)
        self._listings = table.data.listings
        self._prints = self._prints_in(range(len(self._codes)))
        self._equal = sets_of(self._prints)
        self._distinct = first_rows(self._equal)
        self._log_twins: np.ndarray | None = None
        self._telling_columns: list[int] = []
        self.links: list[tuple[np.ndarray, np.ndarray]] = [(np.arange(0), np.arange(0))]
        self.matches: list[Match] = []

    def link_equal_rows(self) -> None:
        listings = np.bincount(self._equal, self._listings)
        if len(listings) > (1 - defaults.COPIES_MIN_SHARE) * listings.sum():
            return
        columns = tuple(range(len(self._codes)))
        rows = np.flatnonzero(_is_unlikely(self._expected_twins(), float(np.mean(listings > 1))))
        were_merged = self._listings.max() > 1  # Then an earlier search has already found equal rows to be copies.
        are_copies = were_merged or self._never_differ(rows) or self._are_alike(rows, self._prints, changed=False)
        if len(rows) and are_copies:
            self._add_match(Match(columns, rows), self._prints)
        self._link_equal_measurements()

    def link_rows_with_one_change(self) -> None:
        """Only one of each set of equal rows takes part, so that those do not vouch for the others."""
        columns = range(len(self._codes))
        if len(columns) < defaults.COPIES_MIN_COLUMNS_FOR_CHANGE:
            return
        # Two rows that differ in one column are equal in one half of the columns, which rules out most rows at once.
        half = self._prints_in(columns[::2])[self._distinct]
        other_half = self._prints[self._distinct] - half
        candidates = self._distinct[is_repeated(sets_of(half)) | is_repeated(sets_of(other_half))]
        if len(candidates) < defaults.COPIES_MIN_SHARE * len(self._equal):
            return
        for changed in columns:
            prints = self._prints - cell_prints(self._codes[changed], changed)
            matched = candidates[is_repeated(sets_of(prints[candidates]))]
            if len(matched) >= 2 * defaults.VALIDATION_MIN_TELLING_SETS:
                is_unusual = _is_unlikely(self._expected_twins(changed), len(matched) / len(self._distinct))
                if self._are_alike(matched[is_unusual[matched]], prints, changed=True):
                    kept = tuple(column for column in columns if column != changed)
                    self._add_match(Match(kept, np.flatnonzero(is_unusual)), prints)

    def link_rows_that_share_facts(self) -> None:
        """For a thing whose rows differ in several columns, as a patient's visits do."""
        is_linked = is_repeated(join(len(self._equal), self.links))
        if is_linked.mean() > 1 - defaults.FACTS_MIN_REPEATED_SHARE:
            return
        for columns in identifying_columns([codes[self._distinct] for codes in self._codes]):
            prints = self._prints_in(columns)
            if self._are_alike(self._distinct, prints, changed=True):
                self._add_match(Match(columns, np.arange(len(prints))), prints)
                return

    def _never_differ(self, rows: np.ndarray) -> bool:
        """Whether each of the `rows` has the target of the first row that it equals."""
        targets = self._targets.codes
        return bool((targets[rows] == targets[self._distinct[self._equal[rows]]]).all())

    def _are_alike(self, rows: np.ndarray, prints: np.ndarray, changed: bool) -> bool:
        """Whether those of the `rows` that have equal `prints` have the same target, or one that was revised."""
        likeness = self._targets.likeness(sets_of(prints[rows]), rows)
        if likeness is None:
            return False
        most_mismatch = defaults.COPIES_MAX_CHANGED_MISMATCH if changed else defaults.COPIES_MAX_MISMATCH
        return likeness.is_revised or likeness.mismatch <= most_mismatch

    def _add_match(self, match: Match, prints: np.ndarray) -> None:
        self._link(match.rows, sets_of(prints[match.rows]))
        self.matches.append(match)

    def _link_equal_measurements(self) -> None:
        """A finely measured target tells copies from rows that are alike by nature, however common their values.

        Many sales are of one colour and size, but two that also agree on a price such as 31.4159 are one record.
        """
        y = self._targets.codes
        records = sets_of(self._equal, y)
        if records.max() < defaults.COPIES_MIN_RECORDS_A_ROW * self._equal.max():
            return
        records_a_target = np.bincount(y[first_rows(records)])
        has_own_target = records_a_target == 1
        if has_own_target.sum() >= defaults.COPIES_MIN_OWN_TARGET_SHARE * records_a_target.sum():
            rows = np.flatnonzero(has_own_target[y])
            self._link(rows, sets_of(records[rows]))

    def _link(self, rows: np.ndarray, sets: np.ndarray) -> None:
        self.links.append((rows, rows[first_rows(sets)[sets]]))

    def _prints_in(self, columns: Iterable[int]) -> np.ndarray:
        prints = np.zeros(len(self._codes[0]), np.uint64)
        for column in columns:
            prints += cell_prints(self._codes[column], column)
        return prints

    def _expected_twins(self, without: int | None = None) -> np.ndarray:
        """For each row, how many others would match it if the columns' values were combined at random."""
        if self._log_twins is None:
            self._telling_columns = _without_redundant([codes[self._distinct] for codes in self._codes])
            self._log_twins = np.full(len(self._equal), np.log(len(self._distinct)))
            for column in self._telling_columns:
                self._log_twins += self._log_shares(column)
        if without in self._telling_columns:
            return np.exp(self._log_twins - self._log_shares(without))
        return np.exp(self._log_twins)

    def _log_shares(self, column: int) -> np.ndarray:
        """For each row, the log of the share of the distinct rows that have its value."""
        codes = self._codes[column]
        counts = np.bincount(codes[self._distinct])
        return np.log(np.where(counts > 1, counts, _UNIQUE_VALUE_ROWS) / len(self._distinct))[codes]


def _is_unlikely(expected_twins: np.ndarray, matched_share: float) -> np.ndarray:
    """Whether chance explains only a small part of the matches, for each row. `matched_share` of the rows have one."""
    chance_of_twin = -np.expm1(-expected_twins)
    return chance_of_twin < defaults.COPIES_MAX_CHANCE * matched_share


def _without_redundant(columns: list[np.ndarray]) -> list[int]:
    """The columns that are not decided by another, as a region is by its town. Those add nothing to a coincidence."""
    sample = [codes[: defaults.COPIES_REDUNDANCY_ROWS] for codes in columns]
    levels = [len(np.unique(codes)) for codes in sample]
    repeating = [index for index, count in enumerate(levels) if count <= len(sample[0]) / 4]
    kept = set(range(len(columns)))
    for finer, coarser in permutations(repeating[: defaults.COPIES_REDUNDANCY_COLUMNS], 2):
        may_decide = finer in kept and coarser in kept and levels[finer] >= levels[coarser]
        if may_decide and sets_of(sample[finer], sample[coarser]).max() + 1 == levels[finer]:
            kept.remove(coarser)
    return sorted(kept)

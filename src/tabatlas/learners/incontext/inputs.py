"""An encoded table as the one matrix of numbers that an in-context network reads."""

from collections import Counter
from dataclasses import dataclass
from typing import Literal

import numpy as np

from tabatlas import defaults
from tabatlas.core.state import State
from tabatlas.features.combinations import GroupStatistics
from tabatlas.features.rows import Fields, Rows
from tabatlas.learners.problem import Problem

MOST_CODED_LEVELS = 10
"""The priors draw few levels, so the network can read a code only for a column as short as this."""

Treatment = Literal["codes", "counts", "means", "means and counts"]
"""How wide category columns enter. benchmarks/wide_categories.py compares them."""


@dataclass(frozen=True)
class ContextInputs:
    """The candidates are all the numbers, then all the codes, then the statistics. `kept` picks among them."""

    statistics: GroupStatistics
    kept: list[int]

    @classmethod
    def fit(
        cls, problem: Problem, train: np.ndarray, treatment: Treatment, most_columns: int
    ) -> tuple["ContextInputs", np.ndarray]:
        """The encoder for queries, and the matrix of the `train` rows, whose statistics are out of fold."""
        fields = problem.fields
        wide = [] if treatment == "codes" else _wide_columns(fields)
        statistics, of_training_rows = problem.statistics([(index,) for index in wide], train)
        candidates = _join(problem.rows[train], of_training_rows)
        sources = _usable_candidates(fields, wide, of_training_rows.shape[1], treatment)
        in_table_order = sorted(sources, key=lambda position: sources[position])
        kept = [position for position in in_table_order if _varies(candidates[:, position])] or [min(sources)]
        if len(kept) > most_columns:
            relevance = _relevance(candidates[:, kept], problem.task.as_numbers(problem.y[train]))
            most_relevant = np.argsort(-relevance, kind="stable")[:most_columns]
            kept = [kept[index] for index in np.sort(most_relevant)]
        return cls(statistics, kept), candidates[:, kept]

    def __call__(self, rows: Rows) -> np.ndarray:
        return _join(rows, self.statistics(rows.codes))[:, self.kept]

    def rows_of(self, x: np.ndarray, fields: Fields) -> Rows:
        """The inverse of a call, as far as it goes: columns that were not kept as they are come back missing."""
        codes_start = len(fields.numbers)
        codes_end = codes_start + len(fields.codes)
        candidates = np.full((len(x), max(codes_end, max(self.kept) + 1)), np.nan, np.float32)
        candidates[:, self.kept] = x
        codes = np.nan_to_num(candidates[:, codes_start:codes_end]).astype(np.int32)
        return Rows(candidates[:, :codes_start], codes)

    def state(self) -> State:
        return {"statistics": self.statistics.state(), "kept": self.kept}

    @classmethod
    def restore(cls, state: State) -> "ContextInputs":
        return cls(GroupStatistics.restore(state["statistics"]), state["kept"])


def count_columns(problem: Problem) -> int:
    """About how many columns the matrix has, before any limit."""
    return len(problem.fields.numbers) + sum(not field.also_number for field in problem.fields.codes)


def _wide_columns(fields: Fields) -> list[int]:
    most_codes = MOST_CODED_LEVELS + 1  # One code is for unknown levels.
    return [index for index, field in enumerate(fields.codes) if not field.also_number and field.levels > most_codes]


def _usable_candidates(fields: Fields, wide: list[int], statistics: int, treatment: Treatment) -> dict[int, int]:
    """The positions of the candidates that the network should read, each with the user's column that it comes from."""
    sources = {}
    ngrams_taken = Counter[int]()
    for position, number in enumerate(fields.numbers):
        if number.role == "ngram":
            ngrams_taken[number.source] += 1
        if ngrams_taken[number.source] <= defaults.IN_CONTEXT_NGRAM_FEATURES:
            sources[position] = number.source

    for index, field in enumerate(fields.codes):
        if not field.also_number and index not in wide:
            sources[len(fields.numbers) + index] = field.source

    statistics_start = len(fields.numbers) + len(fields.codes)
    a_column = statistics // max(len(wide), 1)  # Each wide column has its means, and then its count.
    for offset in range(statistics):
        column, place = divmod(offset, a_column)
        kind = "counts" if place == a_column - 1 else "means"
        if kind in treatment:
            sources[statistics_start + offset] = fields.codes[wide[column]].source
    return sources


def _join(rows: Rows, statistics: np.ndarray) -> np.ndarray:
    """All the candidates. An unknown level is a missing value."""
    return np.hstack([rows.numbers, np.where(rows.codes == 0, np.nan, rows.codes), statistics], dtype=np.float32)


def _varies(column: np.ndarray) -> bool:
    return bool(np.fmin.reduce(column) < np.fmax.reduce(column))


def _relevance(x: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """How much of the target's variance each column's quantile bins explain, beyond what chance would."""
    targets = targets - targets.mean(0)
    levels = np.linspace(0, 1, defaults.IN_CONTEXT_RELEVANCE_BINS + 1)[1:]
    scores = []
    for column in x.T:
        bins = np.searchsorted(np.nanquantile(column, levels), column)
        counts = np.bincount(bins)
        explained = sum(np.square(np.bincount(bins, target)) @ (1 / np.maximum(counts, 1)) for target in targets.T)
        by_chance = (np.count_nonzero(counts) - 1) * targets.var(0).sum()
        scores.append(explained - by_chance)
    return np.array(scores)

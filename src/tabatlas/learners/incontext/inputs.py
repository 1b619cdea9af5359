"""An encoded table as the one matrix of numbers that the in-context network reads."""

from collections import Counter
from dataclasses import dataclass
from typing import Literal

import numpy as np

from tabatlas.features.combinations import GroupStatistics
from tabatlas.features.rows import Fields, Rows
from tabatlas.learners.protocol import Problem, State

MOST_CODED_LEVELS = 10
"""The priors draw few levels, so the network can read a code only for a column as short as this."""
_SPELLING_AXES = 4

Treatment = Literal["codes", "counts", "means", "means and counts"]
"""How wide category columns enter. benchmarks/wide_categories.py compares them."""


@dataclass(frozen=True)
class ContextInputs:
    """`kept` picks, in the table's own order, from all the numbers, then the codes, then the statistics."""

    statistics: GroupStatistics
    kept: list[int]

    @classmethod
    def fit(
        cls, problem: Problem, train: np.ndarray, treatment: Treatment, most_columns: int
    ) -> tuple["ContextInputs", np.ndarray]:
        """The encoder for queries, and the matrix of the `train` rows, whose statistics are out of fold."""
        fields, taken = problem.fields, Counter[int]()
        pure = [i for i, field in enumerate(fields.codes) if not field.twin]
        wide = [i for i in pure if fields.codes[i].levels > MOST_CODED_LEVELS + 1 and treatment != "codes"]
        statistics, inside = problem.statistics([(i,) for i in wide], train)
        sources = {}
        for position, number in enumerate(fields.numbers):
            taken[number.source] += number.role == "spelling"
            if taken[number.source] <= _SPELLING_AXES:
                sources[position] = number.source
        sources |= {len(fields.numbers) + i: fields.codes[i].source for i in pure if i not in wide}
        width = inside.shape[1] // max(len(wide), 1)
        for offset in range(inside.shape[1]):
            if ("counts" if offset % width == width - 1 else "means") in treatment:
                sources[len(fields.numbers) + len(fields.codes) + offset] = fields.codes[wide[offset // width]].source
        everything = _join(problem.rows[train], inside)
        kept = [i for i in sorted(sources, key=sources.__getitem__) if _varies(everything[:, i])] or [min(sources)]
        if len(kept) > most_columns:
            relevance = _relevance(everything[:, kept], problem.task.as_numbers(problem.y[train]))
            kept = [kept[i] for i in np.sort(np.argsort(-relevance, kind="stable")[:most_columns])]
        return cls(statistics, kept), everything[:, kept]

    def __call__(self, rows: Rows) -> np.ndarray:
        return _join(rows, self.statistics(rows.codes))[:, self.kept]

    def rows_of(self, x: np.ndarray, fields: Fields) -> Rows:
        """The inverse of a call, as far as it goes: columns that were not kept as they are come back missing."""
        numbers, codes = len(fields.numbers), len(fields.codes)
        everything = np.full((len(x), max(numbers + codes, max(self.kept) + 1)), np.nan, np.float32)
        everything[:, self.kept] = x
        return Rows(everything[:, :numbers], np.nan_to_num(everything[:, numbers : numbers + codes]).astype(np.int32))

    def state(self) -> State:
        return {"statistics": self.statistics.state(), "kept": self.kept}

    @classmethod
    def restore(cls, state: State) -> "ContextInputs":
        return cls(GroupStatistics(**state["statistics"]), state["kept"])


def _join(rows: Rows, statistics: np.ndarray) -> np.ndarray:
    return np.hstack([rows.numbers, np.where(rows.codes == 0, np.nan, rows.codes), statistics], dtype=np.float32)


def _varies(column: np.ndarray) -> bool:
    return bool(np.fmin.reduce(column) < np.fmax.reduce(column))


def _relevance(x: np.ndarray, targets: np.ndarray, bins: int = 8) -> np.ndarray:
    """How much of the target's variance each column's quantile bins explain, beyond what chance would."""
    targets, scores = targets - targets.mean(0), []
    for column in x.T:
        cells = np.searchsorted(np.nanquantile(column, np.linspace(0, 1, bins + 1)[1:]), column)
        counts = np.bincount(cells)
        explained = sum(np.square(np.bincount(cells, target)) @ (1 / np.maximum(counts, 1)) for target in targets.T)
        scores.append(explained - (np.count_nonzero(counts) - 1) * targets.var(0).sum())
    return np.array(scores)

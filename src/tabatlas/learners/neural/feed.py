"""Rows as tensors, for each copy of a network. A copy knows only what its own training rows have shown."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch

from tabatlas.core.state import State
from tabatlas.features.rows import Rows
from tabatlas.features.scaling import Scaler
from tabatlas.learners.neural.network import Batch
from tabatlas.learners.problem import Problem


class FeedColumns(NamedTuple):
    """The numbers to embed by their ranks, the numbers that have gaps, and the code columns to look up."""

    ranked: list[int]
    with_gaps: list[int]
    codes: list[int]


@dataclass(frozen=True)
class Feed:
    """One copy's inputs. `seen` marks, for each of the code `columns`, the levels that it has rows enough of."""

    scaler: Scaler
    columns: list[int]
    seen: list[np.ndarray]

    @classmethod
    def fit(cls, problem: Problem, train: np.ndarray, columns: FeedColumns) -> "Feed":
        rows = problem.rows[train]
        fields = problem.fields.codes
        counts = [np.bincount(rows.codes[:, index], minlength=fields[index].levels) for index in columns.codes]
        seen = [count >= problem.min_rows for count in counts]
        return cls(Scaler.fit(rows.numbers, columns.ranked, columns.with_gaps), columns.codes, seen)

    def __call__(self, rows: Rows) -> Batch:
        """(rows, ...) tensors, without the axis of copies."""
        # The column that `Problem.with_moments` adds is absent from later rows, whose moment is unknown.
        codes = np.pad(rows.codes, ((0, 0), (0, 1))).take(self.columns, axis=1)
        for column, seen in zip(codes.T, self.seen, strict=True):
            column *= seen[column]  # A level that this copy has not seen becomes 0, the unknown one.
        plain, ranks = self.scaler(rows.numbers)
        return Batch(torch.from_numpy(plain), torch.from_numpy(ranks), torch.from_numpy(codes))

    def state(self) -> State:
        return {"scaler": self.scaler.state(), "columns": self.columns, "seen": self.seen}

    @classmethod
    def restore(cls, state: State) -> "Feed":
        return cls(Scaler.restore(state["scaler"]), state["columns"], state["seen"])

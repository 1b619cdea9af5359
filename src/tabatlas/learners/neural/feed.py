"""Rows as tensors, for each copy of a network. A copy knows only what its own training rows have shown."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch

from tabatlas.features.rows import Rows
from tabatlas.features.scaling import Scaler
from tabatlas.learners.neural.network import Batch
from tabatlas.learners.protocol import Problem, State


class FeedPlan(NamedTuple):
    """The numbers to embed, the numbers that have gaps, and the code columns to look up."""

    ranked: list[int]
    gappy: list[int]
    columns: list[int]


@dataclass(frozen=True)
class Feed:
    """One copy's view. `seen` marks, for each of the code `columns`, the levels among its training rows."""

    scaler: Scaler
    columns: list[int]
    seen: list[np.ndarray]

    @classmethod
    def fit(cls, problem: Problem, train: np.ndarray, plan: FeedPlan) -> "Feed":
        rows, fields = problem.rows[train], problem.fields.codes
        seen = [np.bincount(rows.codes[:, i], minlength=fields[i].levels) > 0 for i in plan.columns]
        return cls(Scaler.fit(rows.numbers, plan.ranked, plan.gappy), plan.columns, seen)

    def __call__(self, rows: Rows) -> Batch:
        """(rows, ...) tensors, without the axis of copies."""
        codes = rows.codes.take(self.columns, axis=1)
        for column, seen in zip(codes.T, self.seen, strict=True):
            column *= seen[column]
        return Batch(*map(torch.from_numpy, (*self.scaler(rows.numbers), codes)))

    def state(self) -> State:
        return vars(self) | {"scaler": vars(self.scaler)}

    @classmethod
    def restore(cls, state: State) -> "Feed":
        return cls(Scaler(**state["scaler"]), state["columns"], state["seen"])

"""The matrix that trees read: numbers, the codes of short category columns, and statistics of wide ones."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tabatlas.features.combinations import Group, GroupStatistics, choose_groups
from tabatlas.features.rows import Rows
from tabatlas.learners.protocol import Problem, State

WIDE = 20
"""Above this many levels, splits on the levels themselves mostly fit noise."""


class InputPlan(NamedTuple):
    short: list[int]
    groups: list[Group]


def plan_inputs(problem: Problem, effort: float) -> InputPlan:
    """The same columns for every split. Combinations are as many as the rows and the effort can bear."""
    most = int(min(48, 4e6 / len(problem.rows), len(problem.rows) / 200) * min(effort, 1))
    groups = choose_groups(problem.fields, problem.rows.codes, WIDE, most, np.random.default_rng(problem.seed))
    short = [i for i, field in enumerate(problem.fields.codes) if field.levels <= WIDE and not field.twin]
    return InputPlan(short, groups)


def bins_by_column(problem: Problem, plan: InputPlan, columns: int) -> list[int]:
    """Only the user's own numbers are exact enough to deserve many cut points. Each one costs time in every split."""
    fine = int(np.clip(min(len(problem.rows) / 8, 10_000 / columns), 32, 255))
    bins = [255] * len(plan.short) + [
        min(fine, 63) if field.role == "spelling" else fine for field in problem.fields.numbers
    ]
    return bins + [min(fine, 63)] * (columns - len(bins))


@dataclass(frozen=True)
class TreeInputs:
    short: list[int]
    statistics: GroupStatistics

    @classmethod
    def fit(cls, plan: InputPlan, problem: Problem, train: np.ndarray) -> tuple["TreeInputs", np.ndarray]:
        """The encoder for later rows, and the training rows' matrix."""
        statistics, inside = problem.statistics(plan.groups, train)
        inputs = cls(plan.short, statistics)
        return inputs, inputs._join(problem.rows[train], inside)

    def __call__(self, rows: Rows) -> np.ndarray:
        return self._join(rows, self.statistics(rows.codes))

    def _join(self, rows: Rows, statistics: np.ndarray) -> np.ndarray:
        return np.hstack([rows.codes[:, self.short], rows.numbers, statistics], dtype=np.float32, casting="unsafe")

    def state(self) -> State:
        return {"short": self.short, "statistics": self.statistics.state()}

    @classmethod
    def restore(cls, state: State) -> "TreeInputs":
        return cls(state["short"], GroupStatistics(**state["statistics"]))

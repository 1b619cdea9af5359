"""The matrix that trees read: numbers, the codes of short category columns, and target statistics of wide ones."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tabatlas import defaults
from tabatlas.core.state import State
from tabatlas.features.combinations import Group, GroupStatistics, choose_groups
from tabatlas.features.rows import Rows
from tabatlas.learners.problem import Problem


class TreeColumns(NamedTuple):
    """The code columns that trees split on directly, and the groups of columns that enter as target statistics."""

    short: list[int]
    groups: list[Group]


def affordable_combinations(problem: Problem, effort: float) -> int:
    """How many pairs and triples of category columns the rows and the effort can bear."""
    affordable = min(defaults.COMBINATION_MAX_COUNT, defaults.COMBINATION_MAX_CELLS / problem.n_rows) * min(effort, 1)
    learnable = problem.n_rows / defaults.COMBINATION_ROWS_EACH
    return int(min(affordable, learnable))


def choose_columns(problem: Problem, combinations: int) -> TreeColumns:
    """The columns for every split. The target plays no part in the choice."""
    wide = defaults.WIDE_COLUMN_LEVELS
    groups = choose_groups(problem.fields, problem.rows.codes, wide, combinations, np.random.default_rng(problem.seed))
    short = [
        index for index, field in enumerate(problem.fields.codes) if field.levels <= wide and not field.also_number
    ]
    return TreeColumns(short, groups)


def estimated_width(problem: Problem, combinations: int) -> int:
    """About how many columns the matrix will have, without the cost of choosing them."""
    codes = problem.fields.codes
    wide = [field for field in codes if field.levels > defaults.WIDE_COLUMN_LEVELS]
    pairs = sum(not field.also_number for field in wide) * (len(codes) - 1)
    groups = len(wide) + min(combinations, pairs)
    columns_a_group = min(problem.task.margins, defaults.COMBINATION_MAX_TARGET_COLUMNS) + 1
    return problem.n_inputs - len(wide) + groups * columns_a_group


@dataclass(frozen=True)
class TreeInputs:
    """Turns rows into the matrix."""

    short: list[int]
    statistics: GroupStatistics

    @classmethod
    def fit(cls, columns: TreeColumns, problem: Problem, train: np.ndarray) -> tuple["TreeInputs", np.ndarray]:
        """The encoder for later rows, and the training rows' matrix."""
        statistics, of_training_rows = problem.statistics(columns.groups, train)
        inputs = cls(columns.short, statistics)
        return inputs, _join(problem.rows[train], columns.short, of_training_rows)

    def __call__(self, rows: Rows) -> np.ndarray:
        return _join(rows, self.short, self.statistics(rows.codes))

    def state(self) -> State:
        return {"short": self.short, "statistics": self.statistics.state()}

    @classmethod
    def restore(cls, state: State) -> "TreeInputs":
        return cls(state["short"], GroupStatistics.restore(state["statistics"]))


def _join(rows: Rows, short: list[int], statistics: np.ndarray) -> np.ndarray:
    return np.hstack([rows.codes[:, short], rows.numbers, statistics], dtype=np.float32, casting="unsafe")

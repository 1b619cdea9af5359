"""What a neural learner decides before it trains, and what that will cost."""

from dataclasses import dataclass

import numpy as np

from tabatlas.learners.neural.feed import FeedPlan
from tabatlas.learners.neural.network import Blueprint
from tabatlas.learners.neural.training import Schedule
from tabatlas.learners.protocol import Problem, Split


@dataclass(frozen=True)
class Plan:
    splits: list[Split]
    inputs: FeedPlan
    blueprint: Blueprint
    schedule: Schedule
    batch: int

    def seconds(self, problem: Problem) -> float:
        plan = self.blueprint
        sizes = plan.inputs, *plan.widths
        operations = 6 * plan.copies * (plan.members * self.batch + 4 * sizes[1]) * np.dot(sizes[:-1], sizes[1:])
        return float(0.1 + 3e-6 * len(problem.rows) * plan.copies + self.schedule.steps * (1.2e-3 + operations / 4e11))

    def memory(self, problem: Problem) -> int:
        """Bytes: each copy's inputs twice over, and its level vectors with their best state."""
        plan = self.blueprint
        columns = plan.plain + plan.ranked + 2 * len(self.inputs.columns) + 4
        vectors = sum(width * sum(counts) for width, counts in plan.levels)
        return (
            4
            * plan.copies
            * (2 * len(problem.rows) * columns + 3 * vectors + plan.inputs * (6 * plan.widths[0] + 4096))
        )


def training_splits(problem: Problem) -> list[Split]:
    """One for each copy of the network: the validation's, and all the rows too unless those already cover them."""
    covered = len(problem.splits) > 1 and not problem.inner.ordered
    return problem.splits if covered else [*problem.splits, problem.whole]


def gappy_numbers(problem: Problem) -> list[int]:
    return np.flatnonzero(np.isnan(problem.rows.numbers).any(0)).tolist()


def by_width(problem: Problem, widths: dict[int, int]) -> tuple[list[int], list[tuple[int, list[int]]]]:
    """Code columns ordered so that those of one vector width lie together, and `Blueprint.levels` to match."""
    groups: dict[int, list[int]] = {}
    for column, width in widths.items():
        groups.setdefault(width, []).append(column)
    levels = [(width, [problem.fields.codes[column].levels for column in group]) for width, group in groups.items()]
    return [column for group in groups.values() for column in group], levels

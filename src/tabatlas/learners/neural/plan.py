"""What a neural learner decides before it trains, and what that will cost."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from tabatlas.learners.neural.feed import FeedPlan
from tabatlas.learners.neural.network import Blueprint
from tabatlas.learners.neural.training import Schedule
from tabatlas.learners.protocol import Problem, Split

_TWIN_ROWS = 40
"""Unless its values are known to matter one by one, a number needs this many rows a level to be embedded."""
_MOST_EMBEDDED_NUMBERS = 128


@dataclass(frozen=True)
class Plan:
    """The blueprint's `widths` and `members` say how wide and how many a row's hidden vectors are."""

    splits: list[Split]
    inputs: FeedPlan
    blueprint: Blueprint
    schedule: Schedule
    batch: int

    @property
    def validated(self) -> int:
        """How many of the copies have rows held out. They come first."""
        return sum(len(split.valid) > 0 for split in self.splits)

    def seconds(self, problem: Problem) -> float:
        plan = self.blueprint
        sizes = plan.inputs, *plan.widths
        operations = 6 * plan.copies * (plan.members * self.batch + 4 * sizes[1]) * np.dot(sizes[:-1], sizes[1:])
        steps = self.schedule.steps + self.schedule.pretraining
        return float(0.1 + 3e-6 * len(problem.rows) * plan.copies + steps * (1.2e-3 + operations / 4e11))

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


def training_splits(problem: Problem, repeats: int = 1) -> list[Split]:
    """One for each copy of the network: the validation's, and all the rows too unless those already cover them.

    `repeats` copies then learn from all the rows, and half as many from each of the validation's splits.
    """
    if len(problem.splits) > 1 and not problem.inner.ordered:
        return problem.splits
    return [split for split in problem.splits for _ in range(max(1, repeats // 2))] + [problem.whole] * repeats


def embedded_codes(problem: Problem) -> list[int]:
    """The code columns that get vectors."""
    return [
        i
        for i, field in enumerate(problem.fields.codes)
        if not field.twin or field.own_effects or len(problem.rows) >= _TWIN_ROWS * field.levels
    ]


def embedded_numbers(problem: Problem) -> list[int]:
    return [i for i, field in enumerate(problem.fields.numbers) if field.role != "spelling"][:_MOST_EMBEDDED_NUMBERS]


def vector_width(levels: int) -> int:
    """A few widths only: columns of one width share a table, and so the operations of a step."""
    return 4 if levels <= 9 else 8 if levels <= 64 or levels > 100_000 else 24


def embedded_inputs(
    problem: Problem, backbone: str, width: int | None = None, number_width: int = 4, repeats: int = 1, **shape: Any
) -> tuple[FeedPlan, Blueprint]:
    """The input embeddings that the networks share, under a backbone. `width` makes all level vectors alike."""
    fields, ranked = problem.fields, embedded_numbers(problem)
    widths = {i: width or vector_width(fields.codes[i].levels) for i in embedded_codes(problem)}
    columns, levels = by_width(problem, widths)
    inputs = FeedPlan(ranked, gappy_numbers(problem), columns)
    return inputs, Blueprint(
        backbone=backbone,
        copies=len(training_splits(problem, repeats)),
        plain=len(fields.numbers) + len(inputs.gappy),
        levels=levels,
        outputs=problem.task.outputs,
        regression=problem.task.is_regression,
        ranked=len(ranked),
        bins=int(np.clip(len(problem.rows) ** 0.5 / 3, 4, 48)),
        number_width=number_width,
        **shape,
    )


def batch_size(rows: int, most: int = 1024) -> int:
    return int(np.clip(2 ** round(np.log2(2 * rows**0.5)), 16, most))


def usual_steps(rows: int, effort: float) -> float:
    return effort * min(800 + 0.002 * rows, 100 + 2 * rows)


def gappy_numbers(problem: Problem) -> list[int]:
    return np.flatnonzero(np.isnan(problem.rows.numbers).any(0)).tolist()


def by_width(problem: Problem, widths: dict[int, int]) -> tuple[list[int], list[tuple[int, list[int]]]]:
    """Code columns ordered so that those of one vector width lie together, and `Blueprint.levels` to match."""
    groups: dict[int, list[int]] = {}
    for column, width in widths.items():
        groups.setdefault(width, []).append(column)
    levels = [(width, [problem.fields.codes[column].levels for column in group]) for width, group in groups.items()]
    return [column for group in groups.values() for column in group], levels

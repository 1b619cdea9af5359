"""How large a network a table gets, and for how long it trains. It depends on the table's shape alone."""

from dataclasses import dataclass

import numpy as np

from tabatlas.learners.neural.feed import FeedPlan
from tabatlas.learners.neural.network import Blueprint
from tabatlas.learners.neural.training import Schedule
from tabatlas.learners.protocol import Problem, Split

_TWIN_ROWS = 40
"""A number is embedded as a category too only where it has this many rows a level."""
_MOST_EMBEDDED_NUMBERS = 128
_WIDE = 64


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
        return (
            4
            * plan.copies
            * (2 * len(problem.rows) * columns + 3 * sum(width * sum(counts) for width, counts in plan.levels))
        )


def plan_for(problem: Problem, effort: float) -> Plan:
    """Less effort than 1 makes the network narrower as well as its training shorter; more adds members too."""
    rows, fields = len(problem.rows), problem.fields
    covered = len(problem.splits) > 1 and not problem.inner.ordered
    splits = problem.splits if covered else [*problem.splits, problem.whole]
    by_width: dict[int, list[int]] = {}
    for index, field in enumerate(fields.codes):
        if not field.twin or rows >= _TWIN_ROWS * field.levels:
            by_width.setdefault(_vector_width(field.levels), []).append(index)
    ranked = [index for index, field in enumerate(fields.numbers) if field.role != "spelling"][:_MOST_EMBEDDED_NUMBERS]
    gappy = np.flatnonzero(np.isnan(problem.rows.numbers).any(0)).tolist()
    width = 128 if rows < 3000 or effort < 0.5 else 256
    members = 8 if effort >= 2 else 4
    blueprint = Blueprint(
        copies=len(splits),
        plain=len(fields.numbers) + len(gappy),
        ranked=len(ranked),
        bins=int(np.clip(rows**0.5 / 3, 4, 48)),
        number_width=4,
        levels=[(size, [fields.codes[index].levels for index in columns]) for size, columns in by_width.items()],
        outputs=problem.task.outputs,
        regression=problem.task.is_regression,
        members=members,
        widths=(width, width),
    )
    batch = int(np.clip(2 ** round(np.log2(2 * rows**0.5)), 16, 1024))
    work = effort * (4 / members) * (2 if effort < 0.5 and rows >= 3000 else 1)
    steps = max(20, round(work * min(800 + 0.002 * rows, 100 + 2 * rows)))
    schedule = Schedule(steps, rate=1.5e-2 * min(1, 3000 / rows) ** 0.25)
    return Plan(
        splits,
        FeedPlan(ranked, gappy, [index for columns in by_width.values() for index in columns]),
        blueprint,
        schedule,
        batch,
    )


def _vector_width(levels: int) -> int:
    """A few widths only: columns of one width share a table, and so the operations of a step."""
    return 4 if levels <= 9 else 8 if levels <= _WIDE or levels > 100_000 else 24

"""The `embedding` learner: entity embeddings and embedded numbers under a TabM-style ensemble."""

import numpy as np

from tabatlas.learners.neural.feed import FeedPlan
from tabatlas.learners.neural.learner import NeuralLearner
from tabatlas.learners.neural.network import Blueprint
from tabatlas.learners.neural.plan import Plan, by_width, gappy_numbers, training_splits
from tabatlas.learners.neural.training import Schedule
from tabatlas.learners.protocol import Problem

_TWIN_ROWS = 40
"""Without a sign that its values matter one by one, a number is embedded as a category only where it has this many rows a level."""
_MOST_EMBEDDED_NUMBERS = 128


class Embedding(NeuralLearner):
    """Its size and its training follow from the table's shape alone."""

    name = "embedding"

    def plan(self, problem: Problem, effort: float) -> Plan:
        """Less effort than 1 narrows the network as well as shortening its training; more adds members too."""
        rows, fields, splits = len(problem.rows), problem.fields, training_splits(problem)
        embedded = [
            i
            for i, field in enumerate(fields.codes)
            if not field.twin or field.own_effects or rows >= _TWIN_ROWS * field.levels
        ]
        columns, levels = by_width(problem, {i: _vector_width(fields.codes[i].levels) for i in embedded})
        ranked = [i for i, field in enumerate(fields.numbers) if field.role != "spelling"][:_MOST_EMBEDDED_NUMBERS]
        inputs, narrowed = FeedPlan(ranked, gappy_numbers(problem), columns), effort < 0.5 and rows >= 3000
        members, width = 12 if effort >= 4 else 8 if effort >= 2 else 4, 128 if rows < 3000 or narrowed else 256
        blueprint = Blueprint(
            backbone="tabm",
            copies=len(splits),
            plain=len(fields.numbers) + len(inputs.gappy),
            levels=levels,
            outputs=problem.task.outputs,
            regression=problem.task.is_regression,
            widths=(width, width),
            members=members,
            ranked=len(ranked),
            bins=int(np.clip(rows**0.5 / 3, 4, 48)),
            number_width=4,
        )
        steps = effort * (4 / members) * (2 if narrowed else 1) * min(800 + 0.002 * rows, 100 + 2 * rows)
        schedule = Schedule(max(20, round(steps)), rate=1.5e-2 * min(1, 3000 / rows) ** 0.25)
        return Plan(splits, inputs, blueprint, schedule, int(np.clip(2 ** round(np.log2(2 * rows**0.5)), 16, 1024)))


def _vector_width(levels: int) -> int:
    """A few widths only: columns of one width share a table, and so the operations of a step."""
    return 4 if levels <= 9 else 8 if levels <= 64 or levels > 100_000 else 24

"""The `embedding` learner: entity embeddings and embedded numbers under a TabM-style ensemble."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tabatlas.learners.neural.feed import FeedPlan
from tabatlas.learners.neural.learner import NeuralLearner
from tabatlas.learners.neural.network import Blueprint
from tabatlas.learners.neural.plan import Plan, by_width, gappy_numbers, training_splits
from tabatlas.learners.neural.training import Schedule
from tabatlas.learners.protocol import Problem

_TWIN_ROWS = 40
"""Unless its values are known to matter one by one, a number needs this many rows a level to be embedded."""
_MOST_EMBEDDED_NUMBERS = 128
_SHORT, _LONG = 3000, 50_000


class _Size(NamedTuple):
    members: int
    width: int
    batch: int
    steps: int


class Embedding(NeuralLearner):
    """Its size and its training follow from the table's shape alone."""

    name = "embedding"

    def plan(self, problem: Problem, effort: float) -> Plan:
        rows, fields, splits = len(problem.rows), problem.fields, training_splits(problem)
        embedded = [
            i
            for i, field in enumerate(fields.codes)
            if not field.twin or field.own_effects or rows >= _TWIN_ROWS * field.levels
        ]
        columns, levels = by_width(problem, {i: _vector_width(fields.codes[i].levels) for i in embedded})
        ranked = [i for i, field in enumerate(fields.numbers) if field.role != "spelling"][:_MOST_EMBEDDED_NUMBERS]
        inputs, size = FeedPlan(ranked, gappy_numbers(problem), columns), _size(rows, problem.inner.ordered, effort)
        blueprint = Blueprint(
            backbone="tabm",
            copies=len(splits),
            plain=len(fields.numbers) + len(inputs.gappy),
            levels=levels,
            outputs=problem.task.outputs,
            regression=problem.task.is_regression,
            widths=(size.width, size.width),
            members=size.members,
            ranked=len(ranked),
            bins=int(np.clip(rows**0.5 / 3, 4, 48)),
            number_width=8 if rows > _LONG and not problem.inner.ordered else 4,
        )
        schedule = Schedule(size.steps, rate=1.5e-2 * min(1, _SHORT / rows) ** 0.25)
        if problem.inner.ordered:  # The held-out error of a forecast wanders, since its rows share few moments.
            schedule = replace(schedule, weight_decay=0.3, patience=2.5)
        return Plan(splits, inputs, blueprint, schedule, size.batch)


def _size(rows: int, forecasting: bool, effort: float) -> _Size:
    """Effort buys what the table lacks: passes over a long one, and members for one that is soon overfitted.

    A forecast gets many narrow members, whose average cancels what each has made of single days.
    """
    batch = int(np.clip(2 ** round(np.log2(2 * rows**0.5)), 16, 512 if forecasting else 1024))
    steps = effort * min(800 + 0.002 * rows, 100 + 2 * rows)
    if forecasting and rows >= _SHORT:
        members, width, steps = (8, 128, 1.6 * steps) if effort >= 1 else (4, 128, 2.6 * steps)
    elif rows > _LONG:
        members, width, steps = (2, 256, 1.7 * steps) if effort >= 0.5 else (2, 128, 3 * steps)
    elif rows >= _SHORT and effort < 0.5:
        members, width, steps = 4, 128, 2 * steps
    else:
        members = 12 if effort >= 4 else 8 if effort >= 2 else 4
        width, steps = 128 if rows < _SHORT else 256, steps * 4 / members
    return _Size(members, width, batch, max(20, round(steps)))


def _vector_width(levels: int) -> int:
    """A few widths only: columns of one width share a table, and so the operations of a step."""
    return 4 if levels <= 9 else 8 if levels <= 64 or levels > 100_000 else 24

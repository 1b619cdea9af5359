"""The `embedding` learner: entity embeddings and embedded numbers under a TabM-style ensemble."""

from dataclasses import replace
from typing import NamedTuple

from tabatlas.learners.neural.learner import NeuralLearner
from tabatlas.learners.neural.plan import Plan, batch_size, embedded_inputs, training_splits, usual_steps
from tabatlas.learners.neural.training import Schedule
from tabatlas.learners.protocol import Problem

_SHORT, _LONG = 3000, 50_000


class _Size(NamedTuple):
    members: int
    width: int
    steps: float
    repeats: int = 1


class Embedding(NeuralLearner):
    """Its size and its training follow from the table's shape alone."""

    name = "embedding"

    def plan(self, problem: Problem, effort: float) -> Plan:
        rows, forecasting = len(problem.rows), problem.inner.ordered and len(problem.rows) >= _SHORT
        size = _forecast_size(rows, effort, len(problem.splits)) if forecasting else _size(rows, effort)
        inputs, blueprint = embedded_inputs(
            problem,
            "tabm",
            width=24 if forecasting and effort >= 2 and _few_levels(problem) else None,
            number_width=8 if rows > _LONG and not forecasting else 4,
            repeats=size.repeats,
            widths=(size.width, size.width),
            members=size.members,
        )
        schedule = Schedule(max(20, round(size.steps)), rate=1.5e-2 * min(1, _SHORT / rows) ** 0.25)
        if problem.inner.ordered:  # The held-out error of a forecast wanders, since its rows share few moments.
            schedule = replace(schedule, patience=2.5, tolerance=0.02, dropout=0.05, half_life=0.5)
        batch = batch_size(rows, 512 if forecasting else 1024)
        return Plan(training_splits(problem, size.repeats), inputs, blueprint, schedule, batch)


def _few_levels(problem: Problem) -> bool:
    return len(problem.fields.codes) <= 16 and all(field.levels <= 100_000 for field in problem.fields.codes)


def _size(rows: int, effort: float) -> _Size:
    """Effort buys what the table lacks: passes over a long one, and members for one that is soon overfitted."""
    steps = usual_steps(rows, effort)
    if rows > _LONG:
        return _Size(2, 256, 1.7 * steps) if effort >= 0.5 else _Size(2, 128, 3 * steps)
    if rows >= _SHORT and effort < 0.5:
        return _Size(4, 128, 2 * steps)
    members = 12 if effort >= 4 else 8 if effort >= 2 else 4
    return _Size(members, 128 if rows < _SHORT else 256, steps * 4 / members)


def _forecast_size(rows: int, effort: float, splits: int) -> _Size:
    """Several independent narrow networks. Their average cancels what each has made of single days."""
    repeats = 1 if effort < 0.3 or rows > 2e6 else 3 if effort < 3 or splits > 1 else 4
    return _Size(2, 128, usual_steps(rows, effort) * {1: 3, 3: 1.6, 4: 0.8}[repeats], repeats)

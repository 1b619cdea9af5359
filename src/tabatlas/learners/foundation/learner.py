"""The learner behind every other maker's model: it chooses a context that fits the limits, the time and the memory."""

import copy
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import torch

from tabatlas.core.errors import AtlasError
from tabatlas.core.machine import free_memory
from tabatlas.core.workers import current, spread
from tabatlas.learners.entries import Entry
from tabatlas.learners.foundation.makers import MAKERS, Context
from tabatlas.learners.foundation.predictor import Adapted
from tabatlas.learners.incontext.inputs import ContextInputs
from tabatlas.learners.incontext.views import choose_contexts
from tabatlas.learners.protocol import Budget, Fitted, Learner, Problem, Runtime, State
from tabatlas.networks.hardware import resolve_device

_FEWEST_ROWS = 256
_LOADING_SECONDS = 0.2


class _Piece(NamedTuple):
    """`split` None is the final model."""

    entry: Entry
    split: int | None
    rows: int
    budget: Budget


@dataclass(frozen=True)
class Foundation(Learner):
    entry: Entry
    spreads_splits = True

    def objection(self, problem: Problem) -> str | None:
        task, most = problem.task, self.entry.limits.classes
        if self.entry.tasks not in ("both", "regression" if task.is_regression else "classification"):
            return f"it does {self.entry.tasks} only"
        if most and task.outputs > most:
            return f"it takes at most {most} classes, and there are {task.outputs}"
        return None if np.allclose(problem.weights, 1) else "it cannot honour sample weights"

    def cost(self, problem: Problem) -> float:
        return self._seconds(problem, self._most_rows(problem))

    def fit(self, problem: Problem, budget: Budget) -> Fitted:
        rows = self._affordable_rows(problem, budget)
        pieces = [_Piece(self.entry, split, rows, budget) for split in (None, *range(len(problem.splits)))]
        (final, _), *folds = spread(self.entry.name, _fit_piece, problem, pieces)
        rows, shortest = len(final.context.y), min(len(fold.context.y) for fold, _ in folds)
        detail = f"{MAKERS[self.entry.name].distribution} {(final.probe or {})['version']}"
        if rows < len(problem.rows):
            detail += f", a sample of {rows:,} rows"
        if shortest < min(rows, *(len(split.train) for split in problem.splits)):
            detail += f", validated on as few as {shortest:,} rows for lack of time"
        return Fitted(final, np.vstack([outputs for _, outputs in folds]), folds[-1][0], detail)

    def restore(self, state: State, runtime: Runtime) -> Adapted:
        return Adapted.restore(self.entry, state, runtime)

    def _most_rows(self, problem: Problem) -> int:
        return min(len(problem.rows), self.entry.limits.rows or len(problem.rows))

    def _columns(self, problem: Problem) -> int:
        columns = len(problem.fields.numbers) + sum(not field.twin for field in problem.fields.codes)
        return min(columns, self.entry.limits.columns or columns)

    def _seconds(self, problem: Problem, rows: int) -> float:
        shape, gpu = MAKERS[self.entry.name].shape, resolve_device(problem.runtime.device).type == "cuda"
        return sum(
            _LOADING_SECONDS + shape.seconds(min(rows, len(split.train)), len(split.valid), self._columns(problem), gpu)
            for split in (problem.whole, *problem.splits)
        )

    def _affordable_rows(self, problem: Problem, budget: Budget) -> int:
        shape, device = MAKERS[self.entry.name].shape, resolve_device(problem.runtime.device)
        memory = 0.8 * (torch.cuda.mem_get_info(device)[0] if device.type == "cuda" else free_memory())
        workers = current()
        seconds = budget.seconds * min(workers.count if workers else 1, len(problem.splits) + 1)
        rows = self._most_rows(problem)
        while rows > _FEWEST_ROWS and (
            self._seconds(problem, rows) > seconds or shape.bytes(2 * rows, self._columns(problem)) > memory
        ):
            rows = max(rows * 2 // 3, _FEWEST_ROWS)
        if self._seconds(problem, rows) > 2 * seconds + 1:
            raise AtlasError("it could not answer the held-out rows within the time limit")
        return rows


def _fit_piece(problem: Problem, piece: _Piece) -> tuple[Adapted, np.ndarray]:
    """A model, and its outputs for the rows that it has not seen."""
    if piece.split is None:
        final = _adapt(problem, problem.whole.train, piece.entry, piece.rows)
        final.record_probe()
        return final, np.empty((0, problem.task.outputs))
    split = problem.splits[piece.split]
    rows = piece.rows if piece.budget.left > 0 else min(piece.rows, _FEWEST_ROWS)
    model = _adapt(problem, split.train, piece.entry, rows)
    return model, copy.copy(model).predict(problem.rows[split.valid])  # The maker's network goes with the copy.


def _adapt(problem: Problem, train: np.ndarray, entry: Entry, most_rows: int) -> Adapted:
    task, rng = problem.task, np.random.default_rng(problem.seed)
    inputs, x = ContextInputs.fit(problem, train, "means", entry.limits.columns or np.iinfo(np.int32).max)
    y, present, scaling = problem.y[train], np.arange(0), (0.0, 1.0)
    if not task.is_regression:
        present, y = np.unique(y, return_inverse=True)
    age = -problem.inner.ids[train] if problem.inner.ordered else None
    (chosen,) = choose_contexts(y, age, max(most_rows, 2 * len(present)), 1, rng)
    x, y = x[chosen], y[chosen]
    if task.is_regression:
        scaling = float(y.mean()), float(y.std())
        y = ((y - scaling[0]) / (scaling[1] or 1)).astype(np.float32)
    # Some makers look at the queries to decide whether to keep a column that is constant in the context.
    varies = np.flatnonzero(np.fmin.reduce(x) < np.fmax.reduce(x))
    inputs, first = replace(inputs, kept=[inputs.kept[i] for i in varies]), len(problem.fields.numbers)
    codes = [i for i, position in enumerate(inputs.kept) if first <= position < first + len(problem.fields.codes)]
    context = Context(x[:, varies].copy(), y, codes, task.loss == "absolute", int(rng.integers(2**31)))
    return Adapted(entry, inputs, context, task.outputs, present, scaling, problem.runtime)

"""The learner behind every other maker's model: it chooses a context that fits the limits, the plan and the memory."""

import copy
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple, Self

import numpy as np
import torch

from tabatlas import defaults
from tabatlas.core.deadline import CUT_BY_CLOCK, Deadline
from tabatlas.core.machine import CUT_BY_MEMORY, usable_memory
from tabatlas.core.runtime import Runtime
from tabatlas.core.state import State
from tabatlas.core.workers import spread
from tabatlas.learners.base import HOLDS_ROWS, Fitted, Learner, refuse_if_hopeless
from tabatlas.learners.catalogue import ENTRIES
from tabatlas.learners.foundation.makers import MAKERS, Context
from tabatlas.learners.foundation.predictor import Adapted
from tabatlas.learners.incontext.inputs import ContextInputs, count_columns
from tabatlas.learners.incontext.targets import ContextTarget
from tabatlas.learners.incontext.views import choose_contexts
from tabatlas.learners.problem import Problem
from tabatlas.networks.hardware import resolve_device
from tabatlas.validation.value import Split


class _Fold(NamedTuple):
    model: Adapted
    held_out: np.ndarray
    cut_short: bool


@dataclass(frozen=True)
class Foundation(Learner):
    """A subclass gives only the name. `context_rows` is the most rows that the maker's model reads."""

    spreads_splits = True
    row_disclosure = HOLDS_ROWS
    least_effort = defaults.PLAN_LEAST_CONTEXT_EFFORT

    context_rows: int

    @classmethod
    def reason_to_skip(cls, problem: Problem) -> str | None:
        entry = ENTRIES[cls.name]
        task = "regression" if problem.task.is_regression else "classification"
        if entry.tasks not in ("both", task):
            return f"it does {entry.tasks} only"
        if entry.limits.classes and problem.task.outputs > entry.limits.classes:
            return f"it takes at most {entry.limits.classes} classes, and there are {problem.task.outputs}"
        if not np.allclose(problem.weights, 1):
            return "it cannot honour sample weights"
        return None

    @classmethod
    def configure(cls, problem: Problem, effort: float) -> Self:
        most = min(problem.n_rows, ENTRIES[cls.name].limits.rows or problem.n_rows)
        affordable = max(int(most * min(effort, 1)), defaults.FOUNDATION_MIN_ROWS)
        return cls(context_rows=min(most, affordable))

    def seconds(self, problem: Problem) -> float:
        shape = MAKERS[self.name].shape
        on_gpu = resolve_device(problem.runtime.device).type == "cuda"
        columns = self._columns(problem)
        return sum(
            shape.seconds(min(self.context_rows, len(split.train)), len(split.valid), columns, on_gpu)
            for split in (problem.validation.all_rows, *problem.splits)
        )

    def memory(self, problem: Problem) -> int:
        """It is never skipped for memory: `fit` shortens the context instead."""
        return 0

    def fit(self, problem: Problem, deadline: Deadline) -> Fitted:
        learner = self._within_memory(problem)
        refuse_if_hopeless(learner.seconds(problem) / problem.runtime.threads, deadline)
        fit_split = partial(learner.fit_split, deadline)
        final, *folds = spread(self.name, fit_split, problem, [problem.validation.all_rows, *problem.splits])
        cuts = []
        if learner != self:
            cuts.append(CUT_BY_MEMORY)
        if any(fold.cut_short for fold in folds):
            cuts.append(CUT_BY_CLOCK)
        assert final.model.probe is not None
        note = f"{MAKERS[self.name].distribution} {final.model.probe.version}"
        rows = len(final.model.context.y)
        if rows < problem.n_rows:
            note += f", a sample of {rows:,} rows"
        return Fitted(final.model, np.vstack([fold.held_out for fold in folds]), folds[-1].model, note, tuple(cuts))

    @classmethod
    def restore(cls, state: State, runtime: Runtime) -> Adapted:
        return Adapted.restore(ENTRIES[cls.name], state, runtime)

    def fit_split(self, deadline: Deadline, problem: Problem, split: Split) -> _Fold:
        """Every held-out row needs an answer, so after the deadline a split makes do with a short context."""
        if not len(split.valid):
            final = self._adapt(problem, split.train, self.context_rows)
            final.record_probe()
            return _Fold(final, np.empty((0, problem.task.outputs)), cut_short=False)
        rows = self.context_rows
        if deadline.has_passed:
            rows = min(rows, defaults.FOUNDATION_MIN_ROWS)
        model = self._adapt(problem, split.train, rows)
        held_out = copy.copy(model).predict(problem.rows[split.valid])  # The maker's network is freed with the copy.
        return _Fold(model, held_out, cut_short=rows < min(self.context_rows, len(split.train)))

    def _columns(self, problem: Problem) -> int:
        columns = count_columns(problem)
        return min(columns, ENTRIES[self.name].limits.columns or columns)

    def _within_memory(self, problem: Problem) -> Self:
        """The learner with a context that leaves the memory for as many queries."""
        device = resolve_device(problem.runtime.device)
        memory = usable_memory(torch.cuda.mem_get_info(device)[0] if device.type == "cuda" else None)
        shape = MAKERS[self.name].shape
        rows = self.context_rows
        while rows > defaults.FOUNDATION_MIN_ROWS and shape.bytes(2 * rows, self._columns(problem)) > memory:
            rows = max(rows * 2 // 3, defaults.FOUNDATION_MIN_ROWS)
        return replace(self, context_rows=rows)

    def _adapt(self, problem: Problem, train: np.ndarray, most_rows: int) -> Adapted:
        task = problem.task
        entry = ENTRIES[self.name]
        rng = np.random.default_rng(problem.seed)
        inputs, x = ContextInputs.fit(problem, train, "means", entry.limits.columns or np.iinfo(np.int32).max)
        target, y = ContextTarget.fit(task, problem.y[train])
        (chosen,) = choose_contexts(y, problem.validation.ages[train], max(most_rows, 2 * target.classes), 1, rng)
        target, y = ContextTarget.fit(task, problem.y[train[chosen]])
        x = x[chosen]

        # Some makers look at the queries to decide whether to keep a column that is constant in the context.
        varying = np.flatnonzero(np.fmin.reduce(x) < np.fmax.reduce(x))
        inputs = replace(inputs, kept=[inputs.kept[index] for index in varying])
        code_positions = range(len(problem.fields.numbers), problem.n_inputs)
        context = Context(
            x=x[:, varying].copy(),
            y=y.astype(np.float32) if task.is_regression else y,
            codes=[index for index, position in enumerate(inputs.kept) if position in code_positions],
            median=task.loss == "absolute",
            seed=int(rng.integers(2**31)),
        )
        return Adapted(entry, inputs, target, context, problem.runtime)


class TabPFNv2(Foundation):
    name = "tabpfn-v2"


class TabPFN25(Foundation):
    name = "tabpfn-2.5"


class TabPFN26(Foundation):
    name = "tabpfn-2.6"


class TabPFN3(Foundation):
    name = "tabpfn-3"


class TabPFN35(Foundation):
    name = "tabpfn-3.5"


class TabDPT(Foundation):
    name = "tabdpt"


class Mitra(Foundation):
    name = "mitra"


class Nori(Foundation):
    name = "nori"


class KumoTabular(Foundation):
    name = "kumo-tabular"

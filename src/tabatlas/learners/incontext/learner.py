"""The `in-context` learner: no training, only a context that the frozen network reads."""

from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple, Self

import numpy as np

from tabatlas import defaults
from tabatlas.core.deadline import CUT_BY_CLOCK, Deadline
from tabatlas.core.machine import CUT_BY_MEMORY
from tabatlas.core.runtime import Checkpoint, Runtime
from tabatlas.core.state import State
from tabatlas.core.workers import spread
from tabatlas.learners.base import HOLDS_ROWS, Fitted, Learner, refuse_if_hopeless
from tabatlas.learners.incontext import limits
from tabatlas.learners.incontext.context import Context, ContextSettings, copies_of_rows
from tabatlas.learners.incontext.weights import Weights, expected_size, find_weights, official_is_missing
from tabatlas.learners.problem import Problem
from tabatlas.networks.incontext.graph import Architecture


@dataclass(frozen=True)
class InContext(Learner):
    """The foundation model as a member of the blend.

    Attributes:
        views: How many views answer each split. The final model has twice as many, since it is encoded only once.
        context_rows: The most rows that one view reads.
    """

    name = "in-context"
    spreads_splits = True
    row_disclosure = HOLDS_ROWS
    least_effort = defaults.PLAN_LEAST_CONTEXT_EFFORT

    views: int
    context_rows: int

    @classmethod
    def reason_to_skip(cls, problem: Problem) -> str | None:
        copies = copies_of_rows(problem)
        are_whole = np.allclose(copies * problem.weights.min(), problem.weights)
        most_rows = max(defaults.IN_CONTEXT_MAX_COPY_GROWTH * problem.n_rows, defaults.IN_CONTEXT_FREE_COPIES)
        if are_whole and copies.sum() <= most_rows:
            return None
        return "it cannot honour these sample weights"

    @classmethod
    def configure(cls, problem: Problem, effort: float) -> Self:
        """Less effort means fewer views, and below one view a shorter context."""
        views = defaults.IN_CONTEXT_VALIDATION_VIEWS * min(effort, 1)
        rows = limits.suited_rows(problem, network_size(problem))
        if views < 1:
            rows = max(int(min(rows, problem.n_rows) * views), defaults.IN_CONTEXT_MIN_ROWS)
        return cls(max(int(views), 1), rows)

    def seconds(self, problem: Problem) -> float:
        return limits.validation_seconds(problem, network_size(problem), self.views, self.context_rows)

    def memory(self, problem: Problem) -> int:
        """It is never skipped for memory: `fit` shortens the context instead."""
        return 0

    def fit(self, problem: Problem, deadline: Deadline) -> Fitted:
        runtime = problem.runtime
        regression = problem.task.is_regression
        refuse_if_hopeless(self.seconds(problem) / runtime.threads, deadline)
        weights = find_weights(_checkpoint(problem), regression, runtime.may_download)
        rows = min(self.context_rows, limits.suited_rows(problem, weights.size))
        cuts = []
        in_memory = limits.rows_in_memory(problem, weights.size)
        if in_memory < min(rows, problem.n_rows):
            cuts.append(CUT_BY_MEMORY)
        settings = ContextSettings(self.views, min(rows, in_memory))

        all_rows = problem.validation.all_rows.train
        final = Context.fit(problem, all_rows, weights, replace(settings, views=2 * self.views))
        validate = partial(_validate, weights, replace(settings, bfloat16=final.engine.reduced), deadline)
        folds = spread(self.name, validate, problem, range(len(problem.splits)))
        if any(fold.cut_short for fold in folds):
            cuts.append(CUT_BY_CLOCK)

        note = f"{weights.name} weights"
        if official_is_missing(_checkpoint(problem), weights):
            note += ", as the official ones are not available"
        if final.rows_a_view < problem.n_rows:
            note += f", {final.rows_a_view:,} rows a view"
        fold_model = folds[-1].context
        assert fold_model is not None
        return Fitted(final, np.vstack([fold.held_out for fold in folds]), fold_model, note, tuple(cuts))

    @classmethod
    def restore(cls, state: State, runtime: Runtime) -> Context:
        return Context.restore(state, runtime)


def network_size(problem: Problem) -> Architecture:
    """The size of the network that a fit would use. Nothing is downloaded to learn it."""
    return expected_size(_checkpoint(problem), problem.task.is_regression, problem.runtime.may_download)


def _checkpoint(problem: Problem) -> Checkpoint:
    return problem.runtime.checkpoint or "auto"


class _Fold(NamedTuple):
    """Only the last split's `context` is kept, since each holds a copy of the weights."""

    held_out: np.ndarray
    context: Context | None
    cut_short: bool


def _validate(weights: Weights, settings: ContextSettings, deadline: Deadline, problem: Problem, index: int) -> _Fold:
    """Every held-out row needs an answer, so after the deadline a split makes do with one short view."""
    split = problem.splits[index]
    is_late = deadline.has_passed
    if is_late:
        rows = int(min(settings.most_rows, len(split.train)) * defaults.IN_CONTEXT_LATE_SHARE)
        settings = replace(settings, views=1, most_rows=max(rows, defaults.IN_CONTEXT_MIN_ROWS))
    context = Context.fit(problem, split.train, weights, settings)
    is_last = index == len(problem.splits) - 1
    return _Fold(context.predict_once(problem.rows[split.valid]), context if is_last else None, is_late)

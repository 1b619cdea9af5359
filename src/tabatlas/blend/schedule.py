"""Which learner is fitted when, and with how much of the time limit."""

import logging
import math
import time
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from dataclasses import replace

import numpy as np

from tabatlas.blend.ensemble import Standing
from tabatlas.core import progress, workers
from tabatlas.core.errors import AtlasError
from tabatlas.learners.average import Average
from tabatlas.learners.entries import ADDITIVE, TREES
from tabatlas.learners.protocol import Budget, Fitted, Learner, Problem

_MOST_EFFORT = 6
_LEAST_EFFORT = 0.1
"""A learner that could not do this share of its planned work in its part of the limit makes way for the rest."""
_PLENTY = 1.5
"""Under a limit of this many times the planned work, "auto" spares no learner."""
_SIDE_BY_SIDE_ROWS = 20_000
_JOINT = 1.1
"""Columns act together where an additive model has this many times the trees' error."""
_CLEAR, _SHORT = 0.45, 2500
"""In a table too short for trees to show that, an error below this share of the baseline's shows a clear signal."""


class Schedule:
    """Fits the learners, and writes each one's time and note into `standings`. One that is not tried is taken out."""

    def __init__(self, problem: Problem, standings: dict[str, Standing], budget: Budget, automatic: bool) -> None:
        self._problem, self._standings, self._budget, self._automatic = problem, standings, budget, automatic
        self._thrifty = automatic
        self._fitted: dict[str, Fitted] = {}

    def fit_all(self, learners: dict[str, Learner]) -> dict[str, Fitted]:
        costs: dict[str, float] = {}
        for name, learner in learners.items():
            if self._automatic and learner.is_luxury and math.isinf(self._budget.seconds):
                del self._standings[name]
            elif objection := learner.objection(self._problem):
                self._stand_down(name, f"stood down: {objection}")
            else:
                costs[name] = learner.cost(self._problem)
        self._thrifty = self._automatic and not _PLENTY * sum(costs.values()) <= self._budget.left < math.inf
        for name in [name for name in costs if self._thrifty and learners[name].is_luxury]:
            del costs[name], self._standings[name]
        runtime, lanes = self._problem.runtime, self._lanes(len(costs))
        if lanes > 1:
            self._problem = replace(self._problem, runtime=runtime._replace(threads=runtime.threads // lanes))
        if cluster := workers.current():
            self._together(learners, costs, len(costs), cluster.count)
        elif lanes > 1:
            from tabatlas.networks.hardware import torch_threads  # "auto" has loaded torch already.

            with torch_threads(runtime.threads):  # Each lane's setting would otherwise outlast it.
                self._together(learners, costs, lanes, lanes)
        else:
            self._in_turn(learners, costs)
        for name, fitted in self._fitted.items() if lanes > 1 else ():  # So that it predicts with all the threads.
            self._fitted[name] = fitted._replace(predictor=learners[name].restore(fitted.predictor.state(), runtime))
        return {name: self._fitted[name] for name in learners if name in self._fitted}

    def _in_turn(self, learners: dict[str, Learner], costs: dict[str, float]) -> None:
        """In the catalogue's order. Time that one learner leaves unused passes to those after it."""
        while costs:
            name = next(iter(costs))
            share, cost = costs[name] / sum(costs.values()), costs.pop(name)
            self._fit(name, learners[name], share, cost)

    def _lanes(self, learners: int) -> int:
        """How many learners run side by side. On a short table, one makes poor use of several threads."""
        problem = self._problem
        short = self._automatic and math.isinf(self._budget.seconds) and len(problem.rows) <= _SIDE_BY_SIDE_ROWS
        return min(problem.runtime.threads, learners, 4) if short else 1

    def _together(self, learners: dict[str, Learner], costs: dict[str, float], threads: int, count: int) -> None:
        """On `count` workers. The costliest start first, and one that needs detail waits for those that find it."""

        def fit(name: str) -> None:
            for scout in (ADDITIVE, TREES) if learners[name].needs_detail else ():
                if scout in started:
                    started[scout].result()
            self._fit(name, learners[name], min(1, count * costs[name] / sum(costs.values())), costs[name])

        pool, started = ThreadPoolExecutor(max(threads, 1)), dict[str, Future[None]]()
        try:
            with progress.stoppable():
                for name in sorted(
                    costs, key=lambda name: (name not in (ADDITIVE, TREES), learners[name].needs_detail, -costs[name])
                ):
                    started[name] = pool.submit(copy_context().run, fit, name)
                for future in started.values():
                    future.result()
        finally:
            pool.shutdown(wait=False, cancel_futures=True)

    def _fit(self, name: str, learner: Learner, share: float, cost: float) -> None:
        if self._thrifty and learner.needs_detail and not self._has_detail():
            del self._standings[name]
            return
        left = max(self._budget.left, 0)
        seconds = left * share
        effort = 1.0 if math.isinf(seconds) else min(seconds / cost, _MOST_EFFORT)
        if effort < _LEAST_EFFORT:
            if self._fitted.keys() - {ADDITIVE} or (self._fitted and not self._automatic):
                self._stand_down(name, "stood down: too little of the time limit was left")
                return
            seconds, effort = left, min(left / cost, 1)
        self._attempt(name, learner, Budget(seconds, max(effort, _LEAST_EFFORT)))

    def _attempt(self, name: str, learner: Learner, budget: Budget) -> None:
        progress.step(name, 0)
        try:
            if learner.spreads_splits or not (cluster := workers.current()):
                result = learner.fit(self._problem, budget)
            else:
                (result,) = cluster.map(_fit_whole, self._problem, [(learner, budget)])
            if not np.isfinite(result.held_out).all():
                raise FloatingPointError("its predictions are not finite")
        except Exception as error:  # Whatever one learner does, the others still make a model.
            logging.getLogger("tabatlas").debug("%s failed", name, exc_info=True)
            cause = str(error) if isinstance(error, AtlasError) else f"{type(error).__name__}: {error}"
            self._stand_down(name, f"failed: {' '.join(cause.split()).rstrip('.')}")
        else:
            self._fitted[name], self._standings[name].note = result, result.detail
        finally:
            self._standings[name].seconds = time.monotonic() - budget.started
            progress.step(name, 1)

    def _has_detail(self) -> bool:
        """Without both of the quick learners there is no telling, and the answer is yes."""
        if not self._fitted.keys() >= {ADDITIVE, TREES}:
            return True
        problem = self._problem
        additive, trees = (problem.error(self._fitted[name].held_out) for name in (ADDITIVE, TREES))
        baseline = problem.error(Average().fit(problem, Budget()).held_out)
        return additive > _JOINT * trees or (len(problem.rows) <= _SHORT and min(additive, trees) < _CLEAR * baseline)

    def _stand_down(self, name: str, why: str) -> None:
        self._standings[name].note = why
        progress.warn(f"{name} {why}.")


def _fit_whole(problem: Problem, job: tuple[Learner, Budget]) -> Fitted:
    return job[0].fit(problem, job[1])

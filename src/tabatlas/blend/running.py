"""Runs the learners of a plan. The clock and the memory may cut work here, and each outcome says when they did."""

import logging
import time
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from dataclasses import dataclass, replace

import numpy as np

from tabatlas import defaults
from tabatlas.core import progress, workers
from tabatlas.core.deadline import Deadline
from tabatlas.core.errors import AtlasError
from tabatlas.core.machine import memory_shortage
from tabatlas.core.metrics import figure
from tabatlas.learners.average import Average
from tabatlas.learners.base import Fitted, Learner, OutOfTime
from tabatlas.learners.catalogue import find_learner
from tabatlas.learners.entries import BASELINE
from tabatlas.learners.problem import Problem
from tabatlas.planning.plan import Plan, Step
from tabatlas.planning.second_stage import QUICK_LEARNERS, columns_interact


@dataclass(frozen=True)
class Outcome:
    """What came of one learner. `fitted` is None if it was skipped or it failed, and `note` then says why."""

    fitted: Fitted | None
    note: str
    seconds: float = 0.0


def run_plan(plan: Plan, problem: Problem, deadline: Deadline) -> dict[str, Outcome]:
    """Each learner's outcome, by name, and last the baseline's. A second stage that was not needed has none."""
    for line in str(plan).splitlines():
        progress.milestone(line)
    runner = _Runner(_with_threads(problem, problem.runtime.threads // plan.workers), deadline)
    for skip in plan.skipped:
        runner.give_up(skip.learner, f"skipped: {skip.reason}")
    if workers.current() is not None:
        _side_by_side(runner, plan.steps, len(plan.steps))  # The cluster decides how many really run at once.
    elif plan.workers > 1:
        from tabatlas.networks.hardware import torch_threads  # Such a plan has loaded torch already.

        with torch_threads(problem.runtime.threads):  # Each worker's setting would otherwise outlast it.
            _side_by_side(runner, plan.steps, plan.workers)
    else:
        for step in sorted(plan.steps, key=lambda step: step.second_stage):
            runner.run(step)

    names = [step.learner for step in plan.steps] + [skip.learner for skip in plan.skipped]
    outcomes = {name: runner.outcomes[name] for name in names if name in runner.outcomes}
    if outcomes and not any(outcome.fitted for outcome in outcomes.values()):
        reasons = "; ".join(f"{name} {outcome.note}" for name, outcome in outcomes.items())
        raise AtlasError(f"No model could be fitted: {reasons}.")
    if plan.workers > 1:
        outcomes = {name: _for_all_threads(name, outcome, problem) for name, outcome in outcomes.items()}
    return outcomes | {BASELINE: Outcome(runner.baseline, "")}


class _Runner:
    """Fits one step at a time, from any number of threads, and gathers the outcomes."""

    def __init__(self, problem: Problem, deadline: Deadline) -> None:
        self._problem = problem
        self._deadline = deadline
        self.baseline = _fit_baseline(problem, deadline)
        self.outcomes: dict[str, Outcome] = {}

    def run(self, step: Step) -> None:
        if step.second_stage and not columns_interact(self._errors(), self._problem.n_rows):
            progress.milestone(f"{step.learner} is not needed: the columns hardly interact.")
            return
        learner = step.build()
        reason = memory_shortage(learner.memory(self._problem)) or self._time_shortage(step)
        if reason:
            self.give_up(step.learner, f"skipped: {reason}")
            return
        started = time.monotonic()
        progress.step(step.learner, 0)
        try:
            fitted = self._fit(learner)
        except OutOfTime as error:
            self.give_up(step.learner, f"skipped: {error}")
        except Exception as error:  # Whatever one learner does, the others still make a model.
            logging.getLogger("tabatlas").debug("%s failed", step.learner, exc_info=True)
            self.give_up(step.learner, f"failed: {_cause(error)}", time.monotonic() - started)
        else:
            self._record(step.learner, fitted, time.monotonic() - started)
        progress.step(step.learner, 1)

    def give_up(self, name: str, note: str, seconds: float = 0.0) -> None:
        self.outcomes[name] = Outcome(None, note, seconds)
        progress.warn(f"{name} {note}.")

    def _fit(self, learner: Learner) -> Fitted:
        cluster = workers.current()
        if cluster is None or learner.spreads_splits:
            fitted = learner.fit(self._problem, self._deadline)
        else:
            (fitted,) = cluster.map(_fit_on_worker, self._problem, [(learner, self._deadline)])
        if not np.isfinite(fitted.held_out).all():
            raise FloatingPointError("its predictions are not finite")
        return fitted

    def _record(self, name: str, fitted: Fitted, seconds: float) -> None:
        note = ", ".join(part for part in (fitted.note, *fitted.cuts) if part)
        self.outcomes[name] = Outcome(fitted, note, seconds)
        score = f"{self._problem.task.metric.name} {figure(self._problem.score(fitted.held_out))}"
        progress.milestone(f"{name} is fitted: {score} in {seconds:.1f} s" + (f" ({note})." if note else "."))

    def _time_shortage(self, step: Step) -> str | None:
        """Until one learner has been fitted, the next is tried however late it is, so that there is a model."""
        has_model = any(outcome.fitted for outcome in list(self.outcomes.values()))
        needed = defaults.PLAN_LEAST_TIME_SHARE * step.seconds / self._problem.runtime.threads
        if has_model and self._deadline.seconds_left < needed:
            return "too little of the time limit was left"
        return None

    def _errors(self) -> dict[str, float]:
        """The held-out errors of the baseline, and of the quick learners that have been fitted."""
        errors = {BASELINE: self._problem.error(self.baseline.held_out)}
        for name in QUICK_LEARNERS:
            outcome = self.outcomes.get(name)
            if outcome is not None and outcome.fitted is not None:
                errors[name] = self._problem.error(outcome.fitted.held_out)
        return errors


def _fit_baseline(problem: Problem, deadline: Deadline) -> Fitted:
    """Each split guesses its own average, which AUC would take for a ranking of the rows. There, all get one guess."""
    baseline = Average().fit(problem, deadline)
    if problem.task.metric.name != "roc_auc":
        return baseline
    guess = baseline.predictor.predict(problem.rows[:1])
    return replace(baseline, held_out=np.tile(guess, (len(baseline.held_out), 1)))


def _side_by_side(runner: _Runner, steps: tuple[Step, ...], threads: int) -> None:
    """The quick learners start first, then the others from the costliest down, and last the second stage."""
    futures: dict[str, Future[None]] = {}

    def run(step: Step) -> None:
        if step.second_stage:
            for name in futures.keys() & QUICK_LEARNERS:
                futures[name].result()
        runner.run(step)

    ordered = sorted(steps, key=lambda step: (step.learner not in QUICK_LEARNERS, step.second_stage, -step.seconds))
    pool = ThreadPoolExecutor(max(threads, 1))
    try:
        with progress.stoppable():
            for step in ordered:
                futures[step.learner] = pool.submit(copy_context().run, run, step)
            for future in futures.values():
                future.result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def _fit_on_worker(problem: Problem, job: tuple[Learner, Deadline]) -> Fitted:
    learner, deadline = job
    return learner.fit(problem, deadline)


def _with_threads(problem: Problem, threads: int) -> Problem:
    if threads == problem.runtime.threads:
        return problem
    return replace(problem, runtime=replace(problem.runtime, threads=threads))


def _for_all_threads(name: str, outcome: Outcome, problem: Problem) -> Outcome:
    """A learner that was fitted on a share of the threads should still predict with all of them."""
    if outcome.fitted is None:
        return outcome
    predictor = find_learner(name).restore(outcome.fitted.predictor.state(), problem.runtime)
    return replace(outcome, fitted=replace(outcome.fitted, predictor=predictor))


def _cause(error: Exception) -> str:
    """The error on one line, without its full stop."""
    text = str(error) if isinstance(error, AtlasError) else f"{type(error).__name__}: {error}"
    return " ".join(text.split()).rstrip(".")

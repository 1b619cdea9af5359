"""From the table, the validation, the preset and the time limit to a `Plan`."""

import math
from dataclasses import dataclass, fields, replace
from numbers import Real
from typing import Any

from tabatlas import defaults
from tabatlas.core.errors import AtlasError
from tabatlas.learners.catalogue import Models, find_learner, named_learners
from tabatlas.learners.entries import BASELINE
from tabatlas.learners.problem import Problem
from tabatlas.planning import suitability
from tabatlas.planning.forecasts import forecast_settings
from tabatlas.planning.plan import Plan, Skip, Step
from tabatlas.planning.presets import BEST, DEFAULT, PRESETS, Member, Portfolio, Preset, find_preset, portfolios


@dataclass(frozen=True)
class PlanRequest:
    """The user's options that bear on the plan.

    Attributes:
        named: The learners that the user named, each with the settings chosen for it. None lets the preset choose.
        preset: None goes by the time limit.
        time_limit: Seconds, or infinity.
    """

    named: dict[str, dict[str, Any]] | None = None
    preset: Preset | None = None
    time_limit: float = math.inf

    @classmethod
    def of(
        cls, models: Models, preset: str | None, time_limit: float | None, non_commercial: bool = False
    ) -> "PlanRequest":
        """The options as an estimator takes them, checked."""
        named = named_learners(models, non_commercial)
        if time_limit is not None and not (isinstance(time_limit, Real) and time_limit > 0):
            raise AtlasError(f"time_limit={time_limit!r} is not a number of seconds above 0.")
        return cls(named, None if preset is None else find_preset(preset), float(time_limit or math.inf))

    @property
    def usual_preset(self) -> Preset:
        """The preset that would run without a time limit."""
        return self.preset or DEFAULT

    @property
    def largest_preset(self) -> Preset:
        """The most that the plan may be. A time limit alone allows the largest preset of all."""
        return self.usual_preset if math.isinf(self.time_limit) else self.preset or BEST

    @property
    def may_download(self) -> bool:
        return self.usual_preset.may_download and self.time_limit >= defaults.PLAN_DOWNLOAD_SECONDS


def make_plan(problem: Problem, request: PlanRequest) -> Plan:
    """The largest plan, up to the preset's, whose estimated time is within the time limit."""
    presets, skipped = _usable_presets(problem, request)
    budget = defaults.PLAN_SHARE_OF_LIMIT * request.time_limit
    for portfolio in portfolios(presets):
        plan = _plan_of(portfolio, problem, request, skipped)
        if plan.seconds <= budget:
            return replace(plan, reason=_reason(portfolio, request), reduced=portfolio.size < request.usual_preset.size)
    reason = f"This is the smallest plan, and it may not fit in {request.time_limit:g} s."
    plan = replace(plan, reason=reason, reduced=True)
    return plan if request.named is None else _without_costliest(plan, problem, budget)


def _usable_presets(problem: Problem, request: PlanRequest) -> tuple[list[Preset], tuple[Skip, ...]]:
    """The presets up to the largest allowed, each with the members that will run, and the learners to report."""
    presets = list(PRESETS.values())[: request.largest_preset.size + 1]
    if request.named is None:
        return [_suited(preset, problem) for preset in presets], _skipped_for_weights(presets[-1], problem)
    names = [name for name in request.named if name != BASELINE]  # The baseline is fitted in any case.
    reasons = {name: _reason_to_skip(name, problem) for name in names}
    able = [name for name in names if not reasons[name]]
    skipped = tuple(Skip(name, reason) for name, reason in reasons.items() if reason)
    return [preset.with_learners(able) for preset in presets], skipped


def _reason_to_skip(name: str, problem: Problem) -> str | None:
    kind = find_learner(name)
    if kind.row_disclosure and not problem.keep_rows:
        return f"{kind.row_disclosure}, which keep_rows=False forbids"
    return kind.reason_to_skip(problem)


def _suited(preset: Preset, problem: Problem) -> Preset:
    """The preset without the learners that cannot take this table, or that are not worth their time on it."""
    members = tuple(
        member for member in preset.members if not _reason_to_skip(member.learner, problem) and member.suits(problem)
    )
    return replace(preset, members=members)


def _skipped_for_weights(preset: Preset, problem: Problem) -> tuple[Skip, ...]:
    has_in_context = any(member.learner == "in-context" for member in preset.members)
    if has_in_context and problem.keep_rows and suitability.lacks_official_weights(problem):
        reason = (
            "the official weights are not available, and the bundled ones do not help on a table this long "
            "(a download needs a connection, and no time limit under five minutes)"
        )
        return (Skip("in-context", reason),)
    return ()


def _plan_of(portfolio: Portfolio, problem: Problem, request: PlanRequest, skipped: tuple[Skip, ...]) -> Plan:
    chosen = request.named or {}
    steps = tuple(_step(member, problem, chosen.get(member.learner, {})) for member in portfolio.members)
    workers = _workers(problem, len(steps)) if request.named is None else 1
    return Plan(steps, skipped, workers, _estimated_seconds(steps, workers, problem), reason="")


def _step(member: Member, problem: Problem, chosen: dict[str, Any]) -> Step:
    """The learner's own settings for this effort, overruled by those for a forecast, and then by the user's."""
    kind = find_learner(member.learner)
    effort = max(member.effort, kind.least_effort)
    learner = kind.configure(problem, effort)
    if problem.validation.scheme.is_forecast:
        learner = replace(learner, **forecast_settings(member.learner, problem, effort))
    learner = replace(learner, **chosen)
    settings = {field.name: getattr(learner, field.name) for field in fields(learner)}
    return Step(member.learner, settings, effort, float(learner.seconds(problem)), member.second_stage)


def _workers(problem: Problem, learners: int) -> int:
    """On a short table one learner makes poor use of several threads, so a preset's learners run side by side."""
    if problem.n_rows > defaults.PLAN_SIDE_BY_SIDE_MAX_ROWS or learners < defaults.PLAN_SIDE_BY_SIDE_MIN_LEARNERS:
        return 1
    return min(problem.runtime.threads, learners, defaults.PLAN_MAX_WORKERS)


def _estimated_seconds(steps: tuple[Step, ...], workers: int, problem: Problem) -> float:
    """Reading the table, the learners with each going to the worker that is free first, and blending them."""
    busy_until = [0.0] * workers
    for seconds in sorted((step.seconds for step in steps), reverse=True):
        busy_until[busy_until.index(min(busy_until))] += seconds
    threads = min(problem.runtime.threads // workers, defaults.COST_MAX_USEFUL_THREADS)
    learning = max(busy_until) / threads**defaults.COST_THREAD_EXPONENT
    reading = problem.n_inputs * (defaults.COST_READING_COLUMN + defaults.COST_READING_CELL * problem.n_rows)
    return reading + learning + defaults.COST_BLENDING


def _reason(portfolio: Portfolio, request: PlanRequest) -> str:
    reason = f"This plan is {portfolio.name}"
    if request.named is not None:
        reason += ", with the learners that were named"
    if portfolio.size < request.largest_preset.size:
        reason += f": the largest that should fit in {request.time_limit:g} s"
    return f"{reason}."


def _without_costliest(plan: Plan, problem: Problem, budget: float) -> Plan:
    """Skip the costliest of the named learners until the rest fit in the budget, or until one is left."""
    while len(plan.steps) > 1 and plan.seconds > budget:
        costliest = max(plan.steps, key=lambda step: step.seconds)
        steps = tuple(step for step in plan.steps if step is not costliest)
        skipped = (*plan.skipped, Skip(costliest.learner, "it would not fit in the time limit"))
        plan = replace(plan, steps=steps, skipped=skipped, seconds=_estimated_seconds(steps, plan.workers, problem))
    return plan

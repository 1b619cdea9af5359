"""Fit each learner on the same splits within the time limit, rank them, and blend them."""

import logging
import math
import time
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tabatlas.blend.ensemble import Ensemble, Standing
from tabatlas.blend.splits import Validation
from tabatlas.blend.weights import choose_weights
from tabatlas.core import progress
from tabatlas.core.errors import AtlasError
from tabatlas.learners.average import Average
from tabatlas.learners.catalogue import BASELINE
from tabatlas.learners.protocol import Budget, Fitted, Learner, Problem

_MOST_EFFORT = 6
_LEAST_EFFORT = 0.1
"""A learner that could not do this share of its planned work in its part of the limit makes way for the rest."""


class Result(NamedTuple):
    """The blend, its outputs for `Problem.held_out`, and its like that has not seen the last split's rows."""

    ensemble: Ensemble
    held_out: np.ndarray
    witness: Ensemble


def hold_contest(problem: Problem, validation: Validation, learners: dict[str, Learner], budget: Budget) -> Result:
    """The guess-the-average baseline joins the blend only where it beats every learner."""
    standings = {name: Standing(name) for name in (*learners, BASELINE)}
    members = _fit_all(problem, learners, standings, budget)
    if learners and not members:
        reasons = "; ".join(f"{name} {standings[name].note}" for name in learners)
        raise AtlasError(f"No model could be fitted: {reasons}.")
    baseline = Average().fit(problem, Budget())
    if all(problem.error(baseline.held_out) <= problem.error(member.held_out) for member in members.values()):
        members[BASELINE] = baseline
    mix = choose_weights(problem, np.stack([member.held_out for member in members.values()]), validation.units)
    for name, weight in zip(members, mix.weights, strict=True):
        standings[name].weight = float(weight)
    standings["blend"] = Standing("blend", weight=1.0, seconds=time.monotonic() - budget.started)

    outputs = {"blend": mix.held_out, BASELINE: baseline.held_out} | {name: m.held_out for name, m in members.items()}
    for name, held_out in outputs.items():
        score = problem.task.score(problem.y[problem.held_out], held_out, problem.weights[problem.held_out])
        standings[name].score = score if math.isfinite(score) else None
    ranked = sorted(outputs, key=lambda name: (name != "blend", problem.error(outputs[name])))
    kept = {
        name: m
        for name, m in members.items()
        if standings[name].weight or (m.predictor.embeds_levels and problem.fields.codes)
    }
    ensemble = Ensemble(
        {name: member.predictor for name, member in kept.items()},
        [standings[name] for name in dict.fromkeys([*ranked, *standings])],
        validation.description,
        mix.power,
    )
    return Result(ensemble, mix.held_out, replace(ensemble, members={name: m.witness for name, m in kept.items()}))


def _fit_all(
    problem: Problem, learners: dict[str, Learner], standings: dict[str, Standing], budget: Budget
) -> dict[str, Fitted]:
    """In the catalogue's order. Time that one learner leaves unused passes to those after it."""
    costs: dict[str, float] = {}
    fitted: dict[str, Fitted] = {}
    for name, learner in learners.items():
        if objection := learner.objection(problem):
            _stand_down(standings[name], f"stood down: {objection}")
        else:
            costs[name] = learner.cost(problem)
    while costs:
        name = next(iter(costs))
        seconds, cost = max(budget.left, 0) * costs[name] / sum(costs.values()), costs.pop(name)
        effort = 1.0 if math.isinf(seconds) else min(seconds / cost, _MOST_EFFORT)
        if effort < _LEAST_EFFORT and fitted:
            _stand_down(standings[name], "stood down: too little of the time limit was left")
            continue
        if not fitted and effort < _LEAST_EFFORT:
            seconds, effort = max(budget.left, 0), max(budget.left, 0) / cost
        share = Budget(seconds, max(effort, _LEAST_EFFORT))
        if result := _fit_one(learners[name], problem, share, standings[name]):
            fitted[name] = result
    return fitted


def _fit_one(learner: Learner, problem: Problem, budget: Budget, standing: Standing) -> Fitted | None:
    progress.step(standing.model, 0)
    try:
        result = learner.fit(problem, budget)
        if not np.isfinite(result.held_out).all():
            raise FloatingPointError("its predictions are not finite")
    except Exception as error:  # Whatever one learner does, the others still make a model.
        logging.getLogger("tabatlas").debug("%s failed", standing.model, exc_info=True)
        cause = str(error) if isinstance(error, AtlasError) else f"{type(error).__name__}: {error}"
        _stand_down(standing, f"failed: {' '.join(cause.split()).rstrip('.')}")
        return None
    finally:
        standing.seconds = time.monotonic() - budget.started
        progress.step(standing.model, 1)
    standing.note = result.detail
    return result


def _stand_down(standing: Standing, why: str) -> None:
    standing.note = why
    progress.warn(f"{standing.model} {why}.")

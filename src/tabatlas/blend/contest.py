"""Rank the learners by their error on the same splits, and blend them."""

import math
import time
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tabatlas.blend.ensemble import Ensemble, Standing
from tabatlas.blend.schedule import Schedule
from tabatlas.blend.splits import Validation
from tabatlas.blend.weights import choose_weights
from tabatlas.core.errors import AtlasError
from tabatlas.learners.average import Average
from tabatlas.learners.entries import BASELINE
from tabatlas.learners.protocol import Budget, Learner, Problem


class Result(NamedTuple):
    """The blend, its outputs for `Problem.held_out`, and its like that has not seen the last split's rows."""

    ensemble: Ensemble
    held_out: np.ndarray
    witness: Ensemble


def hold_contest(
    problem: Problem, validation: Validation, learners: dict[str, Learner], budget: Budget, automatic: bool
) -> Result:
    """The guess-the-average baseline joins the blend only where it beats every learner."""
    standings = {name: Standing(name) for name in (*learners, BASELINE)}
    members = Schedule(problem, standings, budget, automatic).fit_all(learners)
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
    kept = {name: m for name, m in members.items() if standings[name].weight or m.predictor.masks_columns}
    mappers = [name for name in ranked if name in members and members[name].predictor.embeds_levels]
    if mappers and not kept.keys() & mappers:
        kept[mappers[0]] = members[mappers[0]]
    ensemble = Ensemble(
        {name: member.predictor for name, member in kept.items()},
        [standings[name] for name in dict.fromkeys([*ranked, *standings])],
        validation.description,
        mix.power,
    )
    return Result(ensemble, mix.held_out, replace(ensemble, members={name: m.witness for name, m in kept.items()}))

"""Fit each learner on the same splits within the time limit, rank them, and blend them."""

import logging
import math
import time
from dataclasses import asdict, dataclass

import numpy as np

from tabatlas.blend.splits import Validation
from tabatlas.blend.weights import choose_weights
from tabatlas.core import progress
from tabatlas.core.errors import AtlasError
from tabatlas.features.rows import Rows
from tabatlas.learners.average import Average
from tabatlas.learners.catalogue import BASELINE, find_learner
from tabatlas.learners.protocol import Budget, Fitted, Learner, Predictor, Problem, Runtime, State

_MOST_EFFORT = 4
_LEAST_EFFORT = 0.1
"""A learner that could not do this share of its planned work in its part of the limit makes way for the rest."""


@dataclass
class Standing:
    """One line of the leaderboard. `score` is None for a learner that did not finish."""

    model: str
    score: float | None = None
    weight: float = 0.0
    seconds: float = 0.0
    note: str = ""


@dataclass(frozen=True)
class Ensemble:
    """The fitted learners that have weight, and the leaderboard, best first."""

    members: dict[str, Predictor]
    standings: list[Standing]
    validation: str

    @property
    def holds_rows(self) -> bool:
        return any(member.holds_rows for member in self.members.values())

    def predict(self, rows: Rows) -> np.ndarray:
        weights = {standing.model: standing.weight for standing in self.standings}
        parts = [weights[name] * member.predict(rows).astype(np.float64) for name, member in self.members.items()]
        return np.sum(parts, axis=0)

    def state(self) -> State:
        members = {name: member.state() for name, member in self.members.items()}
        return {
            "members": members,
            "standings": [asdict(standing) for standing in self.standings],
            "validation": self.validation,
        }

    @classmethod
    def restore(cls, state: State, runtime: Runtime) -> "Ensemble":
        members = {name: find_learner(name).restore(saved, runtime) for name, saved in state["members"].items()}
        return cls(members, [Standing(**standing) for standing in state["standings"]], state["validation"])


def fit_ensemble(problem: Problem, validation: Validation, learners: dict[str, Learner], budget: Budget) -> Ensemble:
    """The guess-the-average baseline joins only where it beats every learner."""
    standings = {name: Standing(name) for name in (*learners, BASELINE)}
    fitted = _fit_all(problem, learners, standings, budget)
    if learners and not fitted:
        reasons = "; ".join(f"{name} {standings[name].note}" for name in learners)
        raise AtlasError(f"No model could be fitted: {reasons}.")
    baseline = Average().fit(problem, Budget())
    errors = [problem.error(result.held_out) for result in fitted.values()]
    members = fitted | (
        {} if min(errors, default=math.inf) < problem.error(baseline.held_out) else {BASELINE: baseline}
    )
    weights, blended = choose_weights(
        problem, np.stack([result.held_out for result in members.values()]), validation.units
    )
    for name, weight in zip(members, weights, strict=True):
        standings[name].weight = float(weight)
    standings["blend"] = Standing("blend", weight=1.0, seconds=time.monotonic() - budget.started)
    outputs = {"blend": blended} | {name: result.held_out for name, result in (fitted | {BASELINE: baseline}).items()}
    for name, held_out in outputs.items():
        score = problem.task.score(problem.y[problem.held_out], held_out, problem.weights[problem.held_out])
        standings[name].score = score if math.isfinite(score) else None
    ranked = sorted(outputs, key=lambda name: (name != "blend", problem.error(outputs[name])))
    return Ensemble(
        {name: result.predictor for name, result in members.items() if standings[name].weight},
        [standings[name] for name in dict.fromkeys([*ranked, *standings])],
        validation.description,
    )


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

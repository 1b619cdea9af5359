"""The leaderboard: the blend and every learner, scored on the same held-out rows."""

import math
from dataclasses import dataclass

import numpy as np

from tabatlas.blend.ensemble import Blend
from tabatlas.blend.running import Outcome
from tabatlas.core.state import State
from tabatlas.learners.problem import Problem
from tabatlas.planning.plan import Plan

BLEND = "blend"


@dataclass(frozen=True)
class LeaderboardRow:
    """`score` is None for a learner that was skipped or that failed, and `note` then says why."""

    model: str
    score: float | None
    weight: float
    seconds: float
    note: str

    def state(self) -> State:
        return {
            "model": self.model,
            "score": self.score,
            "weight": self.weight,
            "seconds": self.seconds,
            "note": self.note,
        }

    @classmethod
    def restore(cls, state: State) -> "LeaderboardRow":
        return cls(state["model"], state["score"], state["weight"], state["seconds"], state["note"])


def make_leaderboard(
    problem: Problem, plan: Plan, outcomes: dict[str, Outcome], blend: Blend, seconds: float
) -> tuple[LeaderboardRow, ...]:
    """The blend, then the learners from the most accurate down, then those that were not fitted."""
    note = "the time limit reduced the plan" if plan.reduced else ""
    rows = [LeaderboardRow(BLEND, _score(problem, blend.held_out), 1.0, seconds, note)]

    def error(name: str) -> float:
        fitted = outcomes[name].fitted
        return math.inf if fitted is None else problem.error(fitted.held_out)

    for name in sorted(outcomes, key=error):
        outcome = outcomes[name]
        score = None if outcome.fitted is None else _score(problem, outcome.fitted.held_out)
        rows.append(LeaderboardRow(name, score, blend.ensemble.weights.get(name, 0.0), outcome.seconds, outcome.note))
    return tuple(rows)


def _score(problem: Problem, held_out: np.ndarray) -> float | None:
    """None where the held-out rows cannot give one, as for the AUC of a single class."""
    score = problem.score(held_out)
    return score if math.isfinite(score) else None

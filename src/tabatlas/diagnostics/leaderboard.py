"""The leaderboard: the blend and every learner, scored on the same held-out rows."""

import math
from dataclasses import dataclass, replace

import numpy as np

from tabatlas.blend.ensemble import Blend
from tabatlas.blend.running import Outcome
from tabatlas.core.state import State
from tabatlas.diagnostics.standard_errors import Jackknife, influence_on_score
from tabatlas.learners.entries import BASELINE
from tabatlas.learners.problem import Problem
from tabatlas.planning.plan import Plan

BLEND = "blend"


@dataclass(frozen=True)
class LeaderboardRow:
    """One model's line.

    Attributes:
        score: None for a learner that was skipped or that failed, and `note` then says why.
        standard_error: That of the score, if it is known.
        gap_error: The standard error of the gap between this score and the blend's, which share their rows.
        cut_short: Whether a limit on time or memory gave it less training than it would have had.
    """

    model: str
    score: float | None
    weight: float
    seconds: float
    note: str
    standard_error: float | None = None
    gap_error: float | None = None
    cut_short: bool = False

    def state(self) -> State:
        return {
            "model": self.model,
            "score": self.score,
            "weight": self.weight,
            "seconds": self.seconds,
            "note": self.note,
            "standard_error": self.standard_error,
            "gap_error": self.gap_error,
            "cut_short": self.cut_short,
        }

    @classmethod
    def restore(cls, state: State) -> "LeaderboardRow":
        return cls(
            model=state["model"],
            score=state["score"],
            weight=state["weight"],
            seconds=state["seconds"],
            note=state["note"],
            standard_error=state["standard_error"],
            gap_error=state["gap_error"],
            cut_short=state["cut_short"],
        )


def make_leaderboard(
    problem: Problem, plan: Plan, outcomes: dict[str, Outcome], blend: Blend, seconds: float
) -> tuple[LeaderboardRow, ...]:
    """The blend, then the learners from the most accurate down, then those that were not fitted."""
    scorer = _Scorer(problem, blend.held_out)
    note = "the time limit reduced the plan" if plan.reduced else ""
    rows = [scorer.scored(LeaderboardRow(BLEND, None, 1.0, seconds, note), blend.held_out)]

    def error(name: str) -> float:
        fitted = outcomes[name].fitted
        return math.inf if fitted is None else problem.error(fitted.held_out)

    for name in sorted(outcomes, key=error):
        outcome = outcomes[name]
        row = LeaderboardRow(name, None, blend.ensemble.weights.get(name, 0.0), outcome.seconds, outcome.note)
        if outcome.fitted is not None:
            cut_short = bool(outcome.fitted.cuts) or (plan.reduced and name != BASELINE)
            row = scorer.scored(replace(row, cut_short=cut_short), outcome.fitted.held_out)
        rows.append(row)
    return tuple(rows)


class _Scorer:
    """Scores outputs that are in the order of `Validation.held_out`."""

    def __init__(self, problem: Problem, blend_outputs: np.ndarray) -> None:
        rows = problem.validation.held_out
        self._problem = problem
        self._y = problem.y[rows]
        self._jackknife = Jackknife.of(problem.validation, rows, problem.weights[rows])
        self._blend_influence = self._influence(blend_outputs)

    def scored(self, row: LeaderboardRow, outputs: np.ndarray) -> LeaderboardRow:
        """The row stays without a score where the held-out rows cannot give one, as for the AUC of a single class."""
        score = self._problem.score(outputs)
        if not math.isfinite(score):
            return row
        influence = self._influence(outputs)
        return replace(
            row,
            score=score,
            standard_error=self._jackknife.standard_error(influence),
            gap_error=self._jackknife.standard_error(influence - self._blend_influence),
        )

    def _influence(self, outputs: np.ndarray) -> np.ndarray:
        return influence_on_score(self._problem.task, self._y, outputs, self._jackknife.weights)

"""What the boosters of other makers share: each split grows by itself, and all stop at the same round."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import ClassVar, NamedTuple, Self

import numpy as np

from tabatlas import defaults
from tabatlas.core.deadline import CUT_BY_CLOCK, Deadline
from tabatlas.core.workers import spread
from tabatlas.learners.base import Fitted, Learner, Predictor
from tabatlas.learners.problem import Problem
from tabatlas.learners.tree_inputs import affordable_combinations, estimated_width
from tabatlas.validation.value import Split

_REFIT_TIME = 1.3
"""The refit has more rows and rounds than a split, and gets this many times a split's share of the time left."""


class StagedTrees(Predictor):
    """A booster that can be cut back to its first rounds."""

    rounds: int

    @abstractmethod
    def first(self, rounds: int) -> "StagedTrees":
        """The model of the first rounds alone."""


class _Job(NamedTuple):
    """One booster to grow, for at most `rounds`, and for at most `seconds` from when a worker starts it."""

    split: Split
    rounds: int
    seconds: float
    deadline: Deadline


@dataclass(frozen=True)
class Staged(Learner):
    """The round is chosen on all the splits' held-out rows together, so that no split picks its own luckiest.

    Attributes:
        combinations: The most pairs and triples of category columns that get target statistics, where ours are used.
    """

    spreads_splits = True
    row_disclosure = "a leaf of its trees may hold a single row"
    base_learning_rate: ClassVar[float]

    learning_rate: float
    n_estimators: int
    combinations: int

    @abstractmethod
    def grow(self, problem: Problem, split: Split, rounds: int, deadline: Deadline) -> StagedTrees:
        """Stop after `rounds`, at the deadline, or after `defaults.STAGED_PATIENCE` rounds without a held-out gain."""

    @classmethod
    def reason_to_skip(cls, problem: Problem) -> str | None:
        if min(len(split.train) for split in problem.splits) < 2:
            return "it needs more rows"
        return None

    @classmethod
    def configure(cls, problem: Problem, effort: float) -> Self:
        rate = cls.base_learning_rate * (1 + problem.n_rows / defaults.STAGED_RATE_ROWS) ** 0.5 / effort
        return cls(
            learning_rate=min(rate, defaults.STAGED_MAX_LEARNING_RATE),
            n_estimators=round(defaults.STAGED_ROUNDS * max(effort, 1)),
            combinations=affordable_combinations(problem, effort),
        )

    def seconds(self, problem: Problem) -> float:
        cells = problem.n_rows * estimated_width(problem, self.combinations)
        a_fit = defaults.COST_STAGED_FIT + defaults.COST_STAGED_CELL * cells
        fits = (len(problem.splits) + 1) * problem.task.margins**defaults.COST_CLASS_EXPONENT
        return fits * a_fit * self.base_learning_rate / self.learning_rate

    def memory(self, problem: Problem) -> int:
        return 24 * problem.n_rows * (estimated_width(problem, self.combinations) + 16)

    def fit(self, problem: Problem, deadline: Deadline) -> Fitted:
        share = deadline.seconds_left / (len(problem.splits) + _REFIT_TIME)
        jobs = [_Job(split, self.n_estimators, share, deadline) for split in problem.splits]
        fold_models, were_cut = zip(*spread(self.name, self.run_job, problem, jobs), strict=True)
        held_out_rows = [problem.rows[split.valid] for split in problem.splits]

        def held_out(rounds: int) -> np.ndarray:
            pairs = zip(fold_models, held_out_rows, strict=True)
            return np.vstack([model.first(rounds).predict(rows) for model, rows in pairs])

        best = min(_candidate_rounds(fold_models), key=lambda rounds: problem.error(held_out(rounds)))
        refit = _Job(problem.validation.all_rows, round(defaults.TREES_REFIT_ROUNDS * best), np.inf, deadline)
        ((final, was_cut),) = spread(self.name, self.run_job, problem, [refit])
        cuts = (CUT_BY_CLOCK,) if was_cut or any(were_cut) else ()
        return Fitted(final, held_out(best), fold_models[-1].first(best), f"{best:,} rounds", cuts)

    def run_job(self, problem: Problem, job: _Job) -> tuple[StagedTrees, bool]:
        """The booster, and whether the clock may have stopped it."""
        deadline = Deadline.after(min(job.seconds, job.deadline.seconds_left))
        return self.grow(problem, job.split, job.rounds, deadline), deadline.has_passed


def _candidate_rounds(fold_models: tuple[StagedTrees, ...]) -> list[int]:
    """Rounds up to the median split's last. Beyond that, a split's length would tell of its own held-out rows."""
    longest = int(np.median([model.rounds for model in fold_models]))
    shortest = max(1, longest - 2 * defaults.STAGED_PATIENCE)
    return np.unique(np.linspace(shortest, longest, defaults.STAGED_CANDIDATE_ROUNDS).round().astype(int)).tolist()

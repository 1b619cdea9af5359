"""What the boosters of other makers share: each split grows by itself, and all stop at the same round."""

from abc import abstractmethod
from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np

from tabatlas.core.machine import memory_objection
from tabatlas.core.workers import spread
from tabatlas.features.rows import Rows
from tabatlas.learners.protocol import Budget, Fitted, Learner, Predictor, Problem, Split

_MOST_ROUNDS, _PATIENCE = 1000, 40
_CHOICES = 12


class Grown(Predictor, Protocol):
    @property
    def rounds(self) -> int: ...

    def first(self, rounds: int) -> "Grown":
        """The model of the first rounds alone."""


class Job(NamedTuple):
    """Grow at most `rounds`, for at most `seconds`. Stop after `patience` rounds without gain on `split.valid`."""

    split: Split
    rounds: int
    rate: float
    patience: int
    seconds: float
    budget: Budget

    def clock(self) -> Callable[[], bool]:
        """Starts the job's own time, and tells whether it is up."""
        own = Budget(min(self.seconds, self.budget.left))
        return lambda: own.left <= 0


class Staged(Learner):
    """The round is chosen on all the splits' held-out rows together, so that no split picks its own luckiest."""

    name: str
    rate: float
    spreads_splits = True

    @abstractmethod
    def grow(self, problem: Problem, job: Job) -> Grown: ...

    def objection(self, problem: Problem) -> str | None:
        if min(len(split.train) for split in problem.splits) < 2:
            return "it needs more rows"
        return memory_objection(
            24 * len(problem.rows) * (len(problem.fields.numbers) + 3 * len(problem.fields.codes) + 16)
        )

    def cost(self, problem: Problem) -> float:
        cells = len(problem.rows) * (len(problem.fields.numbers) + 3 * len(problem.fields.codes) + 10)
        return (0.2 + cells * 2e-6) * (len(problem.splits) + 1) * max(problem.task.outputs - 1, 1) ** 0.7

    def fit(self, problem: Problem, budget: Budget) -> Fitted:
        rate = min(self.rate * (1 + len(problem.rows) / 100_000) ** 0.5 / budget.effort, 0.5)
        seconds = budget.left / (len(problem.splits) + 1.3)
        job = Job(problem.whole, round(_MOST_ROUNDS * max(budget.effort, 1)), rate, _PATIENCE, seconds, budget)
        grown = spread(self.name, self.grow, problem, [job._replace(split=split) for split in problem.splits])
        valid: list[Rows] = [problem.rows[split.valid] for split in problem.splits]

        def held_out(rounds: int) -> np.ndarray:
            return np.vstack([own.first(rounds).predict(rows) for own, rows in zip(grown, valid, strict=True)])

        # Beyond the shortest, a split's length would tell of its own held-out rows. But most stop within the patience.
        longest = int(np.median([own.rounds for own in grown]))
        choices = np.unique(np.linspace(max(1, longest - 2 * _PATIENCE), longest, _CHOICES).round().astype(int))
        best = min(choices.tolist(), key=lambda rounds: problem.error(held_out(rounds)))
        (final,) = spread(
            self.name, self.grow, problem, [job._replace(rounds=round(1.1 * best), seconds=1.3 * seconds)]
        )
        return Fitted(final, held_out(best), grown[-1].first(best), f"{best:,} rounds")

"""The two interfaces of a model: a `Learner` is fitted, and gives a `Predictor`."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from tabatlas import defaults
from tabatlas.core.deadline import Deadline
from tabatlas.core.errors import AtlasError
from tabatlas.core.licences import Licence
from tabatlas.core.runtime import Runtime
from tabatlas.core.state import State
from tabatlas.core.workers import spread
from tabatlas.features.rows import Rows
from tabatlas.learners.problem import Problem
from tabatlas.validation.value import Split

HOLDS_ROWS = "it predicts from the training rows"
"""The `row_disclosure` of a learner whose predictor `holds_rows`."""


class Predictor(ABC):
    """A fitted model. A row's outputs must not depend on the other rows, and threads may share it."""

    @abstractmethod
    def predict(self, rows: Rows) -> np.ndarray:
        """(rows, outputs): class probabilities, or one column of the standardised target."""

    @abstractmethod
    def state(self) -> State:
        """All that the learner's `restore` needs, as plain data."""

    @property
    def holds_rows(self) -> bool:
        """Whether its state contains training rows. Saving such a model warns the user."""
        return False

    @property
    def row_cost(self) -> float:
        """Roughly how long it takes to predict a row, where a plain network takes 1. Maps ask a slow model less."""
        return 1

    @property
    def licences(self) -> dict[str, Licence]:
        """The pretrained weights that it contains, by name."""
        return {}

    @property
    def masks_columns(self) -> bool:
        """Whether it has `column_masks`."""
        return False

    def column_masks(self, rows: Rows) -> np.ndarray:
        """(rows, columns): the share of its attention that it gives to each of the user's columns."""
        raise TypeError("this model does not mask columns")


@dataclass(frozen=True)
class Fitted:
    """What fitting a learner gives.

    Attributes:
        predictor: The final model, which has learned from every row.
        held_out: Outputs for `Validation.held_out`, each from a model that did not learn from that row.
        fold_model: The model of the last split. Importance is measured on it, with that split's held-out rows.
        note: A few words for the leaderboard, such as "120 rounds".
        cuts: Why it did less than was planned, if it did. Without any, the model is the same on every run.
    """

    predictor: Predictor
    held_out: np.ndarray
    fold_model: Predictor
    note: str = ""
    cuts: tuple[str, ...] = ()


@dataclass(frozen=True)
class Learner(ABC):
    """One kind of model. A subclass is a frozen dataclass whose fields are its settings, all plain values."""

    name: ClassVar[str]
    """Its name in the catalogue."""

    spreads_splits: ClassVar[bool] = False
    """Whether `fit` hands its work to `core.workers.spread`. Otherwise a cluster runs all of it on one worker."""

    uses_unlabelled: ClassVar[bool] = False
    """Whether it learns from `Problem.unlabelled`."""

    row_disclosure: ClassVar[str | None] = None
    """How its model would give single rows away, if it would. It is then not used where `keep_rows` is false."""

    least_effort: ClassVar[float] = defaults.PLAN_LEAST_EFFORT
    """A time limit never takes its effort below this."""

    @classmethod
    def reason_to_skip(cls, problem: Problem) -> str | None:
        """Why it cannot take this problem at all, such as "it needs more rows"; None if it can."""
        return None

    @classmethod
    @abstractmethod
    def configure(cls, problem: Problem, effort: float) -> Self:
        """The settings for this problem. An `effort` of 1 is the default amount of work, and 2 about twice that.

        It is called many times while a plan is chosen, so it must be quick, and must not read the clock.
        """

    @abstractmethod
    def seconds(self, problem: Problem) -> float:
        """An estimate of how long `fit` takes on one core. Time limits are planned by it."""

    @abstractmethod
    def memory(self, problem: Problem) -> int:
        """An estimate of the bytes that `fit` needs. The learner is skipped if they are not free."""

    @abstractmethod
    def fit(self, problem: Problem, deadline: Deadline) -> Fitted:
        """Fit on every split, and on all the rows. A learner that stops at `deadline` says so in `Fitted.cuts`."""

    @classmethod
    @abstractmethod
    def restore(cls, state: State, runtime: Runtime) -> Predictor:
        """The inverse of `Predictor.state`."""


def fit_each_split(name: str, fit_split: Callable[[Problem, Split], Predictor], problem: Problem) -> Fitted:
    """The whole of `fit` for a learner whose splits are independent: one model for each, and one for all the rows."""
    *fold_models, final = spread(name, fit_split, problem, [*problem.splits, problem.validation.all_rows])
    held_out = [
        model.predict(problem.rows[split.valid]) for model, split in zip(fold_models, problem.splits, strict=True)
    ]
    return Fitted(final, np.vstack(held_out), fold_models[-1])


class OutOfTime(AtlasError):
    """Raised by a learner that will not start so late. The leaderboard shows it as skipped."""


def refuse_if_hopeless(seconds: float, deadline: Deadline) -> None:
    """For work that cannot be interrupted: do not start it if it would overrun the deadline by far."""
    if seconds > defaults.PLAN_TOLERATED_OVERRUN * deadline.seconds_left + defaults.PLAN_TOLERATED_SECONDS:
        raise OutOfTime("it could not answer the held-out rows within the time limit")

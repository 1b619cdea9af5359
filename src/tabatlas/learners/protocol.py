"""What a learner is given, and what it must give back."""

import math
import os
import time
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Protocol

import numpy as np

from tabatlas.core.licences import Licence
from tabatlas.core.task import Task
from tabatlas.features.combinations import Group, GroupStatistics, statistic_targets
from tabatlas.features.rows import Fields, Rows
from tabatlas.features.statistics import InnerFolds

State = dict[str, Any]
"""Plain data: JSON values, NumPy arrays and bytes, nested in lists and dictionaries."""


class Runtime(NamedTuple):
    """Where a model runs, and where its in-context weights are to be found."""

    threads: int
    device: str
    checkpoint: str | os.PathLike[str] | None = None
    download: bool = True


class Split(NamedTuple):
    train: np.ndarray
    valid: np.ndarray


@dataclass(frozen=True)
class Problem:
    """One encoded table with its validation splits. `y` is coded by the task; `weights` have mean 1."""

    task: Task
    fields: Fields
    rows: Rows
    y: np.ndarray
    weights: np.ndarray
    splits: list[Split]
    inner: InnerFolds
    seed: int
    runtime: Runtime
    unlabelled: Rows | None = None

    @cached_property
    def held_out(self) -> np.ndarray:
        """The validation rows of all the splits, one split after another."""
        return np.concatenate([split.valid for split in self.splits])

    @property
    def whole(self) -> Split:
        """The split that the final model learns from: every row, with none held out."""
        return Split(np.arange(len(self.rows)), np.arange(0))

    @cached_property
    def loss_weights(self) -> np.ndarray:
        return self.task.loss_weights(self.y, self.weights)

    def sample(self, train: np.ndarray, size: int) -> np.ndarray:
        """At most `size` of the `train` rows: in a forecast the latest, and otherwise any."""
        if len(train) <= size:
            return train
        ages = -self.inner.ids[train] * self.inner.ordered
        return train[np.sort(np.lexsort((np.random.default_rng(self.seed).random(len(train)), ages))[:size])]

    def statistics(self, groups: list[Group], train: np.ndarray) -> tuple[GroupStatistics, np.ndarray]:
        """Target statistics learned from the `train` rows, and those rows' own, under the validation's rule."""
        weights, folds = self.loss_weights[train], InnerFolds(self.inner.ids[train], self.inner.ordered)
        targets = statistic_targets(self.task.as_numbers(self.y[train]), weights)
        return GroupStatistics.fit(groups, self.rows.codes[train], targets, weights, folds)

    def error(self, outputs: np.ndarray) -> float:
        """What to minimise, for outputs in the order of `held_out`."""
        return self.task.error(self.y[self.held_out], outputs, self.weights[self.held_out])


@dataclass(frozen=True)
class Budget:
    """`effort` scales the planned work, 1 being the learner's default. The clock only ever cuts it short."""

    seconds: float = math.inf
    effort: float = 1.0
    started: float = field(default_factory=time.monotonic)

    @property
    def left(self) -> float:
        return self.started + self.seconds - time.monotonic()

    def __reduce__(self) -> tuple[Any, ...]:
        """Machines share the time of day, but not a monotonic clock."""
        return _arrived, (self.seconds, self.effort, time.time() - (time.monotonic() - self.started))


def _arrived(seconds: float, effort: float, started: float) -> Budget:
    return Budget(seconds, effort, time.monotonic() - (time.time() - started))


class Predictor(Protocol):
    """A fitted model. A row's outputs do not depend on the other rows, and threads may share it."""

    @property
    def holds_rows(self) -> bool:
        """Whether its state contains training rows."""
        return False

    @property
    def embeds_levels(self) -> bool:
        """Whether it has learned a vector for each level, which makes it the best source of maps."""
        return False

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

    def predict(self, rows: Rows) -> np.ndarray:
        """(rows, outputs): class probabilities, or the standardised target."""

    def state(self) -> State: ...


class Fitted(NamedTuple):
    """A model that has learned from all the rows, and its kind's outputs for `Problem.held_out`.

    `witness` is the model of the last split, which has not seen that split's validation rows.
    """

    predictor: Predictor
    held_out: np.ndarray
    witness: Predictor
    detail: str = ""


class Learner(Protocol):
    """One kind of model. By default it takes any problem, and suits it."""

    spreads_splits: ClassVar[bool] = False
    """Whether `fit` hands its own work to `core.workers.spread`. Otherwise a cluster runs all of it on one worker."""
    is_luxury: ClassVar[bool] = False
    """Whether "auto" takes it only under a time limit that leaves time to spare."""
    needs_detail: ClassVar[bool] = False
    """Whether "auto" leaves it out where the quick learners find little beyond each column's own effect."""

    def objection(self, problem: Problem) -> str | None:
        """Why it cannot take this problem at all, if it cannot."""
        return None

    def suits(self, problem: Problem) -> bool:
        """Whether it is worth its time here, when the user has named no models."""
        return True

    def cost(self, problem: Problem) -> float:
        """Rough seconds on two recent cores at effort 1. It shares out a time limit."""

    def fit(self, problem: Problem, budget: Budget) -> Fitted: ...

    def restore(self, state: State, runtime: Runtime) -> Predictor:
        """The inverse of `Predictor.state`."""

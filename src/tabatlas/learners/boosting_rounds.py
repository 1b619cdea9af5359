"""LightGBM's training loop. All the splits grow in step, and stop where their pooled held-out error is least."""

import math
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import lightgbm as lgb
import numpy as np
from scipy.special import expit, softmax

from tabatlas import defaults
from tabatlas.core import progress
from tabatlas.core.deadline import Deadline
from tabatlas.learners.openmp import trees_from_text, trees_to_text
from tabatlas.learners.problem import Problem
from tabatlas.learners.tree_inputs import TreeColumns, TreeInputs
from tabatlas.learners.tree_pruning import pruned_trees
from tabatlas.validation.value import Split

_FIRST_STRIDE = 2
"""The first stride is short, so that the pace is known before a deadline can be overrun."""
_MOST_BINS = 255


class Stopping(NamedTuple):
    """Boosting ends after `most_rounds`, after about `patience` rounds without a gain, or at the deadline."""

    most_rounds: int
    patience: float
    deadline: Deadline


class Boosted(NamedTuple):
    """The trees of all the rows and of the last split, cut back to the best number of `rounds`."""

    final: lgb.Booster
    fold_model: lgb.Booster
    held_out: np.ndarray
    rounds: int
    cut_short: bool


class BinnedSplit:
    """One split's rows, binned once for all the boosters that grow on them."""

    def __init__(self, problem: Problem, split: Split, columns: TreeColumns, parameters: dict[str, Any]) -> None:
        self.inputs, matrix = TreeInputs.fit(columns, problem, split.train)
        self.train = lgb.Dataset(
            matrix,
            problem.targets(split.train),
            weight=problem.loss_weights[split.train],
            categorical_feature=list(range(len(columns.short))),
            params=parameters | {"max_bin_by_feature": _bins_by_column(problem, columns, matrix.shape[1])},
        ).construct()
        self.valid = self.inputs(problem.rows[split.valid])


def boost(
    problem: Problem,
    splits: list[BinnedSplit],
    parameters: dict[str, Any],
    stopping: Stopping,
    pool: ThreadPoolExecutor,
) -> Boosted:
    """Grow a booster on each split. The last of `splits` is that of all the rows."""
    growers = [_Grower(split, parameters, problem.min_rows) for split in splits]
    least_error = math.inf
    best_rounds = 0
    best_outputs = np.empty(0)
    rounds = 0
    stride = min(_FIRST_STRIDE, stopping.most_rounds)
    cut_short = False
    while stride > 0:
        started = time.monotonic()
        list(pool.map(_Grower.grow, growers, [stride] * len(growers)))
        seconds_a_round = (time.monotonic() - started) / stride
        rounds += stride

        outputs = as_outputs(np.vstack([grower.margins for grower in growers]), problem.task.is_regression)
        error = problem.error(outputs)
        if error < least_error * (1 - defaults.LIGHTGBM_MIN_GAIN):
            least_error = error
            best_rounds = rounds
            best_outputs = outputs
        progress.step("lightgbm", rounds / stopping.most_rounds)

        stride = _next_stride(rounds, best_rounds, stopping)
        affordable = stopping.deadline.seconds_left / (seconds_a_round + 1e-9)
        if stride > 0 and affordable < stride:
            stride = int(affordable)
            cut_short = True
    *_, last_split, all_rows = growers
    final = all_rows.first(round(defaults.TREES_REFIT_ROUNDS * best_rounds))
    return Boosted(final, last_split.first(best_rounds), best_outputs, best_rounds, cut_short)


def as_outputs(margins: np.ndarray, regression: bool) -> np.ndarray:
    """The trees' raw sums as a learner's outputs: themselves, or class probabilities."""
    if regression:
        return margins
    if margins.shape[1] == 1:
        return np.hstack([expit(-margins), expit(margins)])
    return softmax(margins, axis=1)


def _next_stride(rounds: int, best_rounds: int, stopping: Stopping) -> int:
    """The rounds to grow before the error is measured again, or 0 to stop. Strides lengthen as the gains slow."""
    if rounds >= defaults.LIGHTGBM_PATIENCE_FACTOR * best_rounds + stopping.patience:
        return 0
    shortest, longest = defaults.LIGHTGBM_STRIDE_RANGE
    return min(shortest + rounds // 10, longest, stopping.most_rounds - rounds)


class _Grower:
    """One split's booster, grown a few rounds at a time, with the running margins of its held-out rows."""

    def __init__(self, split: BinnedSplit, parameters: dict[str, Any], min_rows: int) -> None:
        self._booster = lgb.Booster(parameters, split.train)
        self._valid = split.valid
        self._min_rows = min_rows
        self._threads = parameters["num_threads"]
        self.margins = np.zeros((len(split.valid), parameters.get("num_class", 1)))

    def grow(self, rounds: int) -> None:
        done = self._booster.current_iteration()
        for _ in range(rounds):
            self._booster.update()
        if len(self._valid) and self._booster.current_iteration() > done:
            self.margins = self.margins + np.reshape(self._margins_since(done), self.margins.shape)

    def first(self, rounds: int) -> lgb.Booster:
        """The first rounds' trees, free of the training rows."""
        return self._trees(0, rounds)

    def _margins_since(self, start: int) -> Any:
        """What the rounds from `start` on add for the held-out rows, with their trees as they would be kept."""
        if self._min_rows == 1:
            return self._booster.predict(self._valid, start, raw_score=True, num_threads=self._threads)
        return self._trees(start, None).predict(self._valid, raw_score=True, num_threads=self._threads)

    def _trees(self, start: int, rounds: int | None) -> lgb.Booster:
        text = trees_to_text(self._booster, rounds, start)
        if self._min_rows > 1:
            text = pruned_trees(text, self._min_rows)
        return trees_from_text(text, trusted=True)


def _bins_by_column(problem: Problem, columns: TreeColumns, width: int) -> list[int]:
    """Only the user's own numbers are exact enough to deserve many cut points. Each one costs time in every split."""
    affordable = min(problem.n_rows / defaults.TREES_ROWS_A_BIN, defaults.LIGHTGBM_TOTAL_BINS / width)
    fine = int(np.clip(affordable, defaults.LIGHTGBM_MIN_BINS, _MOST_BINS))
    coarse = min(fine, defaults.LIGHTGBM_COARSE_BINS)
    of_codes = [_MOST_BINS] * len(columns.short)
    of_numbers = [coarse if field.role == "ngram" else fine for field in problem.fields.numbers]
    of_statistics = [coarse] * (width - len(of_codes) - len(of_numbers))
    return of_codes + of_numbers + of_statistics

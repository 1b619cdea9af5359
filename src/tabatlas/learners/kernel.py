"""The `kernel` learner: ridge regression on a Laplace kernel, in a metric that it learns.

The metric comes from the fitted function's own gradients, as in recursive feature machines (Radhakrishnan et
al. 2024). It errs differently from trees and networks, recalls near-duplicate rows, and is quick on short tables.
"""

from dataclasses import dataclass, replace
from itertools import product
from typing import Self

import numpy as np
import torch
from scipy.special import softmax
from torch import Tensor

from tabatlas import defaults
from tabatlas.core.deadline import Deadline
from tabatlas.core.runtime import Runtime
from tabatlas.core.state import State
from tabatlas.core.workers import spread
from tabatlas.features.combinations import GroupStatistics
from tabatlas.features.rows import Rows
from tabatlas.features.scaling import Scaler
from tabatlas.learners.base import HOLDS_ROWS, Fitted, Learner, Predictor
from tabatlas.learners.entries import KERNEL_LIMITS
from tabatlas.learners.problem import Problem
from tabatlas.networks.hardware import torch_threads
from tabatlas.validation.value import Split

_PIECE_ROWS = 256
_FEWEST_ROWS_FOR_THREADS = 16
_STATISTICS_CLIP = 8
_LEAST_SPREAD = 0.01
_BANDWIDTH_SAMPLE = 200


@dataclass(frozen=True)
class _Inputs:
    """Scaled numbers, one-hot short categories, and standardised target statistics of wide ones.

    `short` lists the one-hot columns as (position, levels). `spread` is the statistics' standard deviations.
    """

    scaler: Scaler
    short: list[tuple[int, int]]
    statistics: GroupStatistics
    spread: np.ndarray

    @classmethod
    def fit(cls, problem: Problem, train: np.ndarray) -> tuple["_Inputs", Tensor]:
        """The encoder for later rows, and the training rows' matrix."""
        categories = [
            (index, field.levels) for index, field in enumerate(problem.fields.codes) if not field.also_number
        ]
        short = [(index, levels) for index, levels in categories if levels <= defaults.KERNEL_ONE_HOT_LEVELS]
        wide = [(index,) for index, levels in categories if levels > defaults.KERNEL_ONE_HOT_LEVELS]
        statistics, of_training_rows = problem.statistics(list(wide), train)
        rows = problem.rows[train]
        scaler = Scaler.fit(rows.numbers, [], [])
        inputs = cls(scaler, short, statistics, np.maximum(of_training_rows.std(0), _LEAST_SPREAD))
        return inputs, inputs.join(rows, of_training_rows)

    def __call__(self, rows: Rows) -> Tensor:
        return self.join(rows, self.statistics(rows.codes))

    def join(self, rows: Rows, statistics: np.ndarray) -> Tensor:
        scaled, _ = self.scaler(rows.numbers)
        one_hot = [rows.codes[:, [index]] == np.arange(1, levels) for index, levels in self.short]
        standardised = np.clip(statistics / self.spread, -_STATISTICS_CLIP, _STATISTICS_CLIP)
        return torch.from_numpy(np.hstack([scaled, *one_hot, standardised], dtype=np.float64))

    def state(self) -> State:
        return {
            "scaler": self.scaler.state(),
            "short": self.short,
            "statistics": self.statistics.state(),
            "spread": self.spread,
        }

    @classmethod
    def restore(cls, state: State) -> "_Inputs":
        statistics = GroupStatistics.restore(state["statistics"])
        return cls(Scaler.restore(state["scaler"]), state["short"], statistics, state["spread"])


@dataclass(frozen=True)
class KernelModel(Predictor):
    """A weighted sum of kernels, one round each of the `points`.

    Attributes:
        metric: Maps inputs to the space of `points`. It is a matrix, or a factor for each input.
        sharpness: What class scores are multiplied by before the softmax. It is 0 for regression.
    """

    inputs: _Inputs
    metric: Tensor
    points: Tensor
    coefficients: Tensor
    mean: Tensor
    sharpness: float
    threads: int

    @property
    def holds_rows(self) -> bool:
        return True

    def scores(self, rows: Rows) -> np.ndarray:
        """The regression's own outputs, before any softmax."""
        with torch_threads(self.threads if len(rows) > _FEWEST_ROWS_FOR_THREADS else 1):
            pieces = _apply(self.inputs(rows), self.metric).split(_PIECE_ROWS)
            sums = [torch.cdist(piece, self.points).neg_().exp_() @ self.coefficients for piece in pieces]
        return (torch.cat(sums) + self.mean).numpy()

    def predict(self, rows: Rows) -> np.ndarray:
        return _as_outputs(self.scores(rows), self.sharpness)

    def state(self) -> State:
        tensors = [part.numpy() for part in (self.metric, self.points, self.coefficients, self.mean)]
        return {"inputs": self.inputs.state(), "tensors": tensors, "sharpness": self.sharpness}


@dataclass(frozen=True)
class Kernel(Learner):
    """It tries a few metrics and ridges on every split, and keeps the pair with the least pooled error.

    Attributes:
        rows: The most training rows that become points.
        metrics: How many metrics it tries. Each is learned from the fit under the one before.
        ridges: The penalties that it tries under each metric.
    """

    name = "kernel"
    spreads_splits = True
    row_disclosure = HOLDS_ROWS

    rows: int
    metrics: int
    ridges: tuple[float, ...]

    @classmethod
    def configure(cls, problem: Problem, effort: float) -> Self:
        shrink = min(effort, 1) ** 0.5  # The cost grows with the square of the rows.
        rows = int(min(problem.n_rows, KERNEL_LIMITS.rows or problem.n_rows) * shrink)
        rows = min(max(rows, defaults.KERNEL_MIN_ROWS), problem.n_rows)
        _, metrics, ridges = next(search for search in defaults.KERNEL_SEARCHES if problem.n_rows / shrink <= search[0])
        return cls(rows, metrics, ridges)

    def seconds(self, problem: Problem) -> float:
        solves = (len(problem.splits) + 1) * self.metrics * len(self.ridges)
        distances = self.rows * (self.rows + len(problem.validation.held_out) / len(problem.splits))
        a_distance = defaults.COST_KERNEL_DISTANCE + defaults.COST_KERNEL_INPUT * problem.n_inputs
        return defaults.COST_KERNEL_FIT + solves * (distances * a_distance + defaults.COST_KERNEL_SOLVE * self.rows**3)

    def memory(self, problem: Problem) -> int:
        """Four square matrices of doubles."""
        return 32 * self.rows**2

    def fit(self, problem: Problem, deadline: Deadline) -> Fitted:
        by_split = spread(self.name, self.fit_candidates, problem, problem.splits)
        scores_by_split = [scores for _, scores in by_split]
        pooled = [np.vstack(scores) for scores in zip(*scores_by_split, strict=True)]
        sharpnesses = (0,) if problem.task.is_regression else defaults.KERNEL_SHARPNESSES
        best, sharpness = min(
            product(range(len(pooled)), sharpnesses),
            key=lambda choice: problem.error(_as_outputs(pooled[choice[0]], choice[1])),
        )
        metric, ridge = divmod(best, len(self.ridges))

        refit = replace(self, metrics=metric + 1)
        ((final_models, _),) = spread(self.name, refit.fit_candidates, problem, [problem.validation.all_rows])
        fold_models, _ = by_split[-1]
        note = f"ridge {self.ridges[ridge]:.2g}"
        if self.rows < problem.n_rows:
            note += f", {self.rows:,} rows"
        return Fitted(
            predictor=replace(final_models[best], sharpness=sharpness),
            held_out=_as_outputs(pooled[best], sharpness),
            fold_model=replace(fold_models[best], sharpness=sharpness),
            note=note,
        )

    @classmethod
    def restore(cls, state: State, runtime: Runtime) -> KernelModel:
        metric, points, coefficients, mean = map(torch.tensor, state["tensors"])
        inputs = _Inputs.restore(state["inputs"])
        return KernelModel(inputs, metric, points, coefficients, mean, state["sharpness"], runtime.threads)

    def fit_candidates(self, problem: Problem, split: Split) -> tuple[list[KernelModel], list[np.ndarray]]:
        """A model for each metric and ridge, and each one's scores for the split's held-out rows."""
        with torch_threads(problem.runtime.threads):
            models = self._solve(problem, split.train)
        if not len(split.valid):
            return models, []
        return models, [model.scores(problem.rows[split.valid]) for model in models]

    def _solve(self, problem: Problem, train: np.ndarray) -> list[KernelModel]:
        """The metric is plain at first, then weighs the inputs, and at last mixes them."""
        inputs, x = _Inputs.fit(problem, train)
        kept = np.searchsorted(train, problem.sample(train, self.rows))
        x = x[kept]
        weights = torch.from_numpy(problem.loss_weights[train[kept]])
        y = torch.from_numpy(problem.task.as_numbers(problem.y[train[kept]])).double()
        mean = weights @ y / weights.sum()
        metric = torch.ones(x.shape[1], dtype=torch.float64)
        models = []
        for stage in range(1, self.metrics + 1):
            points = _apply(x, metric)
            mean_distance = torch.cdist(points[:_BANDWIDTH_SAMPLE], points).mean().item()
            bandwidth = defaults.KERNEL_BANDWIDTH * mean_distance or 1
            metric = (metric / bandwidth).contiguous()
            points = (points / bandwidth).contiguous()
            distances = torch.cdist(points, points)
            kernel = distances.neg().exp_()
            for ridge in self.ridges:
                system = kernel.clone()
                system.diagonal().add_(ridge / weights + 1e-6)
                coefficients = torch.cholesky_solve(y - mean, torch.linalg.cholesky(system)).contiguous()
                models.append(KernelModel(inputs, metric, points, coefficients, mean, 0, problem.runtime.threads))
            if stage < self.metrics:
                slopes = torch.where(distances > 1e-5, kernel / distances, 0)
                mixed = stage == defaults.KERNEL_MIXING_STAGE and x.shape[1] <= defaults.KERNEL_MAX_MIXED_COLUMNS
                metric = _next_metric(slopes, models[-1], mixed)
        return models


def _as_outputs(scores: np.ndarray, sharpness: float) -> np.ndarray:
    return softmax(scores * sharpness, axis=1) if sharpness else scores


def _apply(x: Tensor, metric: Tensor) -> Tensor:
    return x * metric if metric.ndim == 1 else x @ metric


def _next_metric(slopes: Tensor, model: KernelModel, mixed: bool) -> Tensor:
    """A damped root of the mean outer product of the function's gradients: it stretches what matters."""
    points = model.points
    by_output = []
    for coefficients in model.coefficients.T[: defaults.KERNEL_GRADIENT_OUTPUTS]:
        pulls = slopes @ torch.column_stack([points * coefficients[:, None], coefficients])
        by_output.append((pulls[:, :-1] - pulls[:, -1:] * points) * model.metric)
    gradients = torch.cat(by_output)
    if not mixed:
        return _damped(gradients.square().sum(0))
    sizes, axes = torch.linalg.eigh(gradients.T @ gradients)
    return axes * _damped(sizes)


def _damped(sizes: Tensor) -> Tensor:
    return (sizes.clamp(min=0) / (sizes.max() + 1e-300) + 1e-6) ** defaults.KERNEL_METRIC_POWER

"""The `kernel` learner: ridge regression on a Laplace kernel, in a metric that it learns.

The metric comes from the fitted function's own gradients, as in recursive feature machines (Radhakrishnan et
al. 2024). It errs differently from trees and networks, recalls near-duplicate rows, and is quick on short tables.
"""

from dataclasses import dataclass, replace
from functools import partial
from itertools import product

import numpy as np
import torch
from scipy.special import softmax
from torch import Tensor

from tabatlas.core.machine import memory_objection
from tabatlas.core.workers import spread
from tabatlas.features.combinations import GroupStatistics
from tabatlas.features.rows import Rows
from tabatlas.features.scaling import Scaler
from tabatlas.learners.protocol import Budget, Fitted, Learner, Predictor, Problem, Runtime, Split, State
from tabatlas.networks.hardware import torch_threads

_MOST_ROWS, _MOST_AUTOMATIC_ROWS = 6000, 3000
_WIDE = 21
_MOST_MIXED_COLUMNS = 300
_SHARPNESSES = (1, 2, 2.5, 3, 4, 5, 6, 8, 12, 20)


@dataclass(frozen=True)
class _Inputs:
    """Scaled numbers, one-hot short categories as (column, levels), and standardised statistics of wide ones."""

    scaler: Scaler
    short: list[tuple[int, int]]
    statistics: GroupStatistics
    spread: np.ndarray

    @classmethod
    def fit(cls, problem: Problem, train: np.ndarray) -> tuple["_Inputs", Tensor]:
        pure = [(index, field.levels) for index, field in enumerate(problem.fields.codes) if not field.twin]
        statistics, inside = problem.statistics([(index,) for index, levels in pure if levels > _WIDE], train)
        rows, short = problem.rows[train], [(index, levels) for index, levels in pure if levels <= _WIDE]
        inputs = cls(Scaler.fit(rows.numbers, [], []), short, statistics, np.maximum(inside.std(0), 0.01))
        return inputs, inputs._join(rows, inside)

    def __call__(self, rows: Rows) -> Tensor:
        return self._join(rows, self.statistics(rows.codes))

    def _join(self, rows: Rows, statistics: np.ndarray) -> Tensor:
        flags = (rows.codes[:, [index]] == np.arange(1, levels) for index, levels in self.short)
        parts = [self.scaler(rows.numbers)[0], *flags, np.clip(statistics / self.spread, -8, 8)]
        return torch.from_numpy(np.hstack(parts, dtype=np.float64))


@dataclass(frozen=True)
class Machine(Predictor):
    """`metric` maps inputs to the space of `points`: a matrix, or a factor for each. `sharpness` is 0 for numbers."""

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

    def raw(self, rows: Rows) -> np.ndarray:
        with torch_threads(self.threads if len(rows) > 16 else 1):
            pieces = _apply(self.inputs(rows), self.metric).split(256)
            sums = [torch.cdist(piece, self.points).neg_().exp_() @ self.coefficients for piece in pieces]
        return (torch.cat(sums) + self.mean).numpy()

    def predict(self, rows: Rows) -> np.ndarray:
        return _outputs(self.raw(rows), self.sharpness)

    def state(self) -> State:
        inputs = vars(self.inputs) | {"scaler": vars(self.inputs.scaler), "statistics": self.inputs.statistics.state()}
        tensors = [part.numpy() for part in (self.metric, self.points, self.coefficients, self.mean)]
        return {"inputs": inputs, "tensors": tensors, "sharpness": self.sharpness}


class Kernel(Learner):
    """It tries a few metrics and ridges on every split, and keeps the pair with the least pooled error."""

    spreads_splits = True

    def objection(self, problem: Problem) -> str | None:
        return memory_objection(32 * min(len(problem.rows), _MOST_ROWS) ** 2)

    def suits(self, problem: Problem) -> bool:
        return len(problem.rows) <= _MOST_AUTOMATIC_ROWS and problem.task.outputs <= 50

    def cost(self, problem: Problem) -> float:
        rows = min(len(problem.rows), _MOST_ROWS)
        stages, ridges = _search(rows)
        fits = (len(problem.splits) + 2) * stages * len(ridges)
        return 0.05 + fits * rows**2 * (8e-9 + rows * 2e-12) + 3e-9 * rows * len(problem.held_out)

    def fit(self, problem: Problem, budget: Budget) -> Fitted:
        size = int(min(len(problem.rows), _MOST_ROWS) * min(budget.effort, 1) ** 0.5)
        size = max(size, 200)
        stages, ridges = _search(len(problem.rows) / min(budget.effort, 1) ** 0.5)
        tried = spread("kernel", partial(_try, size, stages, ridges), problem, problem.splits)
        pooled = [np.vstack(own) for own in zip(*(raws for raws, _ in tried), strict=True)]
        choices = product(range(len(pooled)), [0] if problem.task.is_regression else _SHARPNESSES)
        index, sharpness = min(choices, key=lambda pair: problem.error(_outputs(pooled[pair[0]], pair[1])))
        stage, ridge = divmod(index, len(ridges))
        ((_, finals),), machines = (
            spread("kernel", partial(_try, size, stage + 1, ridges), problem, [problem.whole]),
            tried[-1][1],
        )
        final = finals[index]
        sample = f", {size:,} rows" if size < len(problem.rows) else ""
        final, witness = (replace(machine, sharpness=sharpness) for machine in (final, machines[index]))
        return Fitted(final, _outputs(pooled[index], sharpness), witness, f"ridge {ridges[ridge]:.2g}{sample}")

    def restore(self, state: State, runtime: Runtime) -> Machine:
        saved = state["inputs"]
        inputs = _Inputs(
            Scaler(**saved["scaler"]), saved["short"], GroupStatistics(**saved["statistics"]), saved["spread"]
        )
        metric, points, coefficients, mean = map(torch.tensor, state["tensors"])
        return Machine(inputs, metric, points, coefficients, mean, state["sharpness"], runtime.threads)


def _try(
    size: int, stages: int, ridges: tuple[float, ...], problem: Problem, split: Split
) -> tuple[list[np.ndarray], list[Machine]]:
    """Each machine's raw outputs for the split's held-out rows, and the machines."""
    with torch_threads(problem.runtime.threads):
        machines = _machines(problem, split.train, size, stages, ridges)
    return [machine.raw(problem.rows[split.valid]) for machine in machines if len(split.valid)], machines


def _search(rows: float) -> tuple[int, tuple[float, ...]]:
    """How many metrics, and which ridges, a table of this length can afford to try."""
    return (4, (0.01, 0.1)) if rows <= 1500 else (2 if rows <= 3000 else 1, (0.03,))


def _outputs(raw: np.ndarray, sharpness: float) -> np.ndarray:
    return softmax(raw * sharpness, axis=1) if sharpness else raw


def _apply(x: Tensor, metric: Tensor) -> Tensor:
    return x * metric if metric.ndim == 1 else x @ metric


def _machines(problem: Problem, train: np.ndarray, size: int, stages: int, ridges: tuple[float, ...]) -> list[Machine]:
    """One for each stage and ridge. The metric is plain at first, then weighs the inputs twice, then mixes them."""
    inputs, x = _Inputs.fit(problem, train)
    kept = np.searchsorted(train, problem.sample(train, size))
    x, weights = x[kept], torch.from_numpy(problem.loss_weights[train[kept]])
    y = torch.from_numpy(problem.task.as_numbers(problem.y[train[kept]])).double()
    mean = weights @ y / weights.sum()
    metric, machines = torch.ones(x.shape[1], dtype=torch.float64), []
    for stage in range(1, stages + 1):
        points = _apply(x, metric)
        reach = 2 * torch.cdist(points[:200], points).mean().item() or 1
        metric, points = (metric / reach).contiguous(), (points / reach).contiguous()
        distances = torch.cdist(points, points)
        kernel = distances.neg().exp_()
        for ridge in ridges:
            system = kernel.clone()
            system.diagonal().add_(ridge / weights + 1e-6)
            coefficients = torch.cholesky_solve(y - mean, torch.linalg.cholesky(system)).contiguous()
            machines.append(Machine(inputs, metric, points, coefficients, mean, 0, problem.runtime.threads))
        if stage < stages:
            slopes = torch.where(distances > 1e-5, kernel / distances, 0)
            metric = _next_metric(slopes, machines[-1], mixed=stage == 3 and x.shape[1] <= _MOST_MIXED_COLUMNS)
    return machines


def _next_metric(slopes: Tensor, machine: Machine, mixed: bool) -> Tensor:
    """A damped root of the mean outer product of the function's gradients: it stretches what matters."""
    points, gradients = machine.points, []
    for column in machine.coefficients.T[:10]:
        pulls = slopes @ torch.column_stack([points * column[:, None], column])
        gradients.append((pulls[:, :-1] - pulls[:, -1:] * points) * machine.metric)
    stacked = torch.cat(gradients)
    sizes, axes = torch.linalg.eigh(stacked.T @ stacked) if mixed else (stacked.square().sum(0), None)
    stretch = (sizes.clamp(min=0) / (sizes.max() + 1e-300) + 1e-6) ** 0.35
    return stretch if axes is None else axes * stretch

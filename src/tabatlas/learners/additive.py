"""The `additive` learner: a smooth curve for each number, and a shrunken effect for each level and combination.

It is at its best where trees and networks are at their worst: on noisy tables, and on levels with a few rows each.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import expit

from tabatlas.core.machine import memory_objection, one_blas_thread
from tabatlas.core.workers import spread
from tabatlas.features.combinations import Group, find_keys, group_keys
from tabatlas.features.rows import Rows
from tabatlas.features.scaling import Scaler
from tabatlas.learners.backfitting import Design, backfit
from tabatlas.learners.protocol import Budget, Fitted, Learner, Predictor, Problem, Runtime, Split, State
from tabatlas.learners.tree_inputs import WIDE, plan_inputs

_MOST_CURVED = 40
_MOST_ROWS = 200_000
"""These settle the curves. The levels' effects then learn from all the rows."""
_PIECE = 50_000


@dataclass(frozen=True)
class _Basis:
    """The dense columns: a constant, scaled numbers, `bins` ramps for each ranked number, and one-hot short codes."""

    scaler: Scaler
    bins: int
    short: list[tuple[int, int]]

    def __call__(self, rows: Rows) -> np.ndarray:
        z, ranks = self.scaler(rows.numbers)
        ramps = (
            np.clip(ranks[:, :, None] * self.bins - np.arange(self.bins, dtype=np.float32), 0, 1) - ranks[:, :, None]
        )
        flags = (rows.codes[:, [index]] == np.arange(1, levels) for index, levels in self.short)
        return np.hstack(
            [np.ones((len(rows), 1)), z, ramps.reshape(len(rows), ranks.shape[1] * self.bins), *flags], dtype=np.float32
        )

    def times(self, rows: Rows, slopes: np.ndarray) -> np.ndarray:
        """Without BLAS, whose threads would go on spinning while the next learner works."""
        pieces, by_output = (rows[start : start + _PIECE] for start in range(0, len(rows), _PIECE)), slopes.T.copy()
        return np.vstack([np.einsum("ij,kj->ik", self(piece), by_output) for piece in pieces])

    def priors(self) -> np.ndarray:
        """Which prior each column is under. All the straight lines share one."""
        lines = len(self.scaler.mean) + len(self.scaler.gappy)
        sizes = [1, lines, *[self.bins] * len(self.scaler.ranked), *(levels - 1 for _, levels in self.short)]
        return np.repeat(np.arange(len(sizes)), sizes)


@dataclass(frozen=True)
class Effects(Predictor):
    """For each group of wide columns: its sorted `keys`, and their effects with a last row of zeros for others."""

    basis: _Basis
    slopes: np.ndarray
    groups: list[Group]
    keys: list[np.ndarray]
    tables: list[np.ndarray]
    regression: bool

    def predict(self, rows: Rows) -> np.ndarray:
        margins = self.basis.times(rows, self.slopes)
        for group, known, table in zip(self.groups, self.keys, self.tables, strict=True):
            margins += table[find_keys(known, rows.codes, group)]
        if self.regression:
            return margins
        chances = expit(np.hstack([-margins, margins]) if margins.shape[1] == 1 else margins) + 1e-9
        return chances / chances.sum(1, keepdims=True)

    def state(self) -> State:
        return vars(self) | {"basis": vars(self.basis) | {"scaler": vars(self.basis.scaler)}}


class Additive(Learner):
    """Classes are fitted one against the rest."""

    spreads_splits = True

    def objection(self, problem: Problem) -> str | None:
        rows, width = min(len(problem.rows), _MOST_ROWS), _width(problem)
        return memory_objection(100 * len(problem.rows) + 12 * rows * width + 32 * width**2)

    def suits(self, problem: Problem) -> bool:
        return problem.task.outputs <= 12 and _width(problem) <= 1000

    def cost(self, problem: Problem) -> float:
        rows, width, outputs = min(len(problem.rows), _MOST_ROWS), _width(problem), problem.task.outputs
        fits = (len(problem.splits) + 1) * (outputs if outputs > 2 else 1)
        return fits * (
            0.005
            + rows * (3e-6 + 1e-8 * width + 2e-11 * width**2)
            + 3e-10 * width**3
            + 3e-6 * (len(problem.rows) - rows)
        )

    def fit(self, problem: Problem, budget: Budget) -> Fitted:
        groups = plan_inputs(problem, budget.effort).groups
        size = max(int(min(len(problem.rows), _MOST_ROWS) * min(budget.effort, 1)), 5000)
        *models, final = spread("additive", partial(_fit, groups, size), problem, [*problem.splits, problem.whole])
        held_out = [
            model.predict(problem.rows[split.valid]) for model, split in zip(models, problem.splits, strict=True)
        ]
        return Fitted(final, np.vstack(held_out), models[-1])

    def restore(self, state: State, runtime: Runtime) -> Effects:
        basis = _Basis(**state["basis"] | {"scaler": Scaler(**state["basis"]["scaler"])})
        return Effects(basis, *(state[name] for name in ("slopes", "groups", "keys", "tables", "regression")))


def _shape(problem: Problem) -> tuple[list[int], int, list[tuple[int, int]]]:
    """The numbers that get a curve, the bins of one, and the short code columns."""
    fields = problem.fields
    curved = [i for i, field in enumerate(fields.numbers) if field.role != "spelling"][:_MOST_CURVED]
    short = [(i, field.levels) for i, field in enumerate(fields.codes) if field.levels <= WIDE]
    return curved, int(np.clip(len(problem.rows) ** (1 / 3) / 2, 3, 12)), short


def _width(problem: Problem) -> int:
    curved, bins, short = _shape(problem)
    return len(problem.fields.numbers) + len(curved) * bins + sum(levels for _, levels in short)


@one_blas_thread()
def _fit(groups: list[Group], size: int, problem: Problem, split: Split) -> Effects:
    train, task = problem.sample(split.train, size), problem.task
    rows, (curved, bins, short) = problem.rows[train], _shape(problem)
    basis = _Basis(
        Scaler.fit(rows.numbers, curved, np.flatnonzero(np.isnan(rows.numbers).any(0)).tolist()), bins, short
    )
    design, keys = _design(problem, train, groups, basis(rows), basis.priors())
    solved = [backfit(design, y, task.is_regression) for y in _targets(problem, train)]
    if len(train) < len(split.train) and groups:
        curves = basis.times(problem.rows[split.train], np.stack([slopes for slopes, *_ in solved], 1))
        design, keys = _design(problem, split.train, groups, np.ones((len(curves), 2), np.float32), np.zeros(2, int))
        for own, curve, y in zip(solved, curves.T, _targets(problem, split.train), strict=True):
            design.dense[:, 1] = curve
            (shift, scale), *own[1:] = backfit(design, y, task.is_regression)
            own[0] = scale * own[0] + shift * (basis.priors() == 0)
    slopes, *tables = (np.stack(parts, 1) for parts in zip(*solved, strict=True))
    return Effects(basis, slopes, groups, keys, tables, task.is_regression)


def _design(
    problem: Problem, train: np.ndarray, groups: list[Group], dense: np.ndarray, priors: np.ndarray
) -> tuple[Design, list[np.ndarray]]:
    """With each group's sorted keys."""
    coded = [pd.factorize(group_keys(problem.rows.codes, group)[train], sort=True) for group in groups]
    return Design(dense, priors, [codes for codes, _ in coded], problem.loss_weights[train]), [
        keys for _, keys in coded
    ]


def _targets(problem: Problem, train: np.ndarray) -> np.ndarray:
    """Of two classes, the second alone."""
    return problem.task.as_numbers(problem.y[train]).T[problem.task.outputs == 2 :]

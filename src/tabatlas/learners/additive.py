"""The `additive` learner: a smooth curve for each number, and a shrunken effect for each level and combination.

It is at its best where trees and networks are at their worst: on noisy tables, and on levels with a few rows each.
"""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, Self

import numpy as np
from scipy.special import expit

from tabatlas import defaults
from tabatlas.core.deadline import Deadline
from tabatlas.core.machine import one_blas_thread
from tabatlas.core.runtime import Runtime
from tabatlas.core.state import State
from tabatlas.features.combinations import Group, find_keys, learn_keys
from tabatlas.features.pooling import pool_rows
from tabatlas.features.rows import Rows
from tabatlas.features.scaling import Scaler
from tabatlas.learners.backfitting import Design, backfit
from tabatlas.learners.base import Fitted, Learner, Predictor, fit_each_split
from tabatlas.learners.problem import Problem
from tabatlas.learners.tree_inputs import affordable_combinations, choose_columns, estimated_width
from tabatlas.validation.value import Split

_PIECE_ROWS = 50_000


@dataclass(frozen=True)
class _Basis:
    """The dense columns: a constant, the scaled numbers, `bins` ramps for each curve, and one-hot short codes.

    `short` lists the one-hot columns as (position, levels).
    """

    scaler: Scaler
    bins: int
    short: list[tuple[int, int]]

    def __call__(self, rows: Rows) -> np.ndarray:
        scaled, ranks = self.scaler(rows.numbers)
        ranks = ranks[:, :, None]
        # Each ramp rises over one bin of the ranks. The straight line is taken out, since it has a column of its own.
        ramps = np.clip(ranks * self.bins - np.arange(self.bins, dtype=np.float32), 0, 1) - ranks
        ramps = ramps.reshape(len(rows), ranks.shape[1] * self.bins)
        one_hot = [rows.codes[:, [index]] == np.arange(1, levels) for index, levels in self.short]
        return np.hstack([np.ones((len(rows), 1)), scaled, ramps, *one_hot], dtype=np.float32)

    def times(self, rows: Rows, slopes: np.ndarray) -> np.ndarray:
        """The product with `slopes`. It avoids BLAS, whose threads would go on spinning into the next learner."""
        by_output = slopes.T.copy()
        pieces = (rows[start : start + _PIECE_ROWS] for start in range(0, len(rows), _PIECE_ROWS))
        return np.vstack([np.einsum("ij,kj->ik", self(piece), by_output) for piece in pieces])

    def priors(self) -> np.ndarray:
        """Which prior each column is under. Each curve and category has its own; all straight lines share one."""
        lines = len(self.scaler.mean) + len(self.scaler.with_gaps)
        curves = [self.bins] * len(self.scaler.ranked)
        categories = [levels - 1 for _, levels in self.short]
        sizes = [1, lines, *curves, *categories]
        return np.repeat(np.arange(len(sizes)), sizes)

    def state(self) -> State:
        return {"scaler": self.scaler.state(), "bins": self.bins, "short": self.short}

    @classmethod
    def restore(cls, state: State) -> "_Basis":
        return cls(Scaler.restore(state["scaler"]), state["bins"], state["short"])


@dataclass(frozen=True)
class Effects(Predictor):
    """For each group of wide columns it has the sorted `keys`, and their effects with a last row for all others."""

    basis: _Basis
    slopes: np.ndarray
    groups: list[Group]
    keys: list[np.ndarray]
    tables: list[np.ndarray]
    regression: bool

    @property
    def row_cost(self) -> float:
        return defaults.COST_ROW_ADDITIVE

    def predict(self, rows: Rows) -> np.ndarray:
        margins = self.basis.times(rows, self.slopes)
        for group, known, table in zip(self.groups, self.keys, self.tables, strict=True):
            margins += table[find_keys(known, rows.codes, group)]
        if self.regression:
            return margins
        if margins.shape[1] == 1:
            margins = np.hstack([-margins, margins])
        probabilities = expit(margins) + 1e-9
        return probabilities / probabilities.sum(1, keepdims=True)

    def state(self) -> State:
        return {
            "basis": self.basis.state(),
            "slopes": self.slopes,
            "groups": self.groups,
            "keys": self.keys,
            "tables": self.tables,
            "regression": self.regression,
        }


@dataclass(frozen=True)
class Additive(Learner):
    """Classes are fitted one against the rest.

    Attributes:
        curve_rows: How many rows settle the curves. The effects of wide columns then learn from all the rows.
        combinations: The most pairs and triples of category columns that get effects.
    """

    name = "additive"
    spreads_splits = True

    curve_rows: int
    combinations: int

    @classmethod
    def configure(cls, problem: Problem, effort: float) -> Self:
        rows = int(min(problem.n_rows, defaults.ADDITIVE_MAX_ROWS) * min(effort, 1))
        rows = min(max(rows, defaults.ADDITIVE_MIN_ROWS), problem.n_rows)
        return cls(curve_rows=rows, combinations=affordable_combinations(problem, effort))

    def seconds(self, problem: Problem) -> float:
        terms = count_terms(problem)
        fits = (len(problem.splits) + 1) * problem.task.margins
        curves = self.curve_rows * terms * (defaults.COST_ADDITIVE_CELL + defaults.COST_ADDITIVE_PRODUCT * terms)
        solving = defaults.COST_ADDITIVE_SOLVE * terms**3
        wide_terms = estimated_width(problem, self.combinations) - problem.n_inputs
        effects = defaults.COST_ADDITIVE_EFFECT * problem.n_rows * (wide_terms + 1)
        return fits * (defaults.COST_ADDITIVE_FIT + curves + solving + effects)

    def memory(self, problem: Problem) -> int:
        """The rows' margins and codes, three copies of the dense block, and four of its square."""
        terms = count_terms(problem)
        return 100 * problem.n_rows + 12 * self.curve_rows * terms + 32 * terms**2

    def fit(self, problem: Problem, deadline: Deadline) -> Fitted:
        groups = choose_columns(problem, self.combinations).groups
        return fit_each_split(self.name, partial(_fit_split, groups, self.curve_rows), problem)

    @classmethod
    def restore(cls, state: State, runtime: Runtime) -> Effects:
        basis = _Basis.restore(state["basis"])
        return Effects(basis, state["slopes"], state["groups"], state["keys"], state["tables"], state["regression"])


class _Terms(NamedTuple):
    """The numbers that get a curve, the bins of a curve, and the short code columns as (position, levels)."""

    curved: list[int]
    bins: int
    short: list[tuple[int, int]]


def _choose_terms(problem: Problem) -> _Terms:
    fields = problem.fields
    curved = [index for index, field in enumerate(fields.numbers) if field.role != "ngram"]
    bins = int(np.clip(problem.n_rows ** (1 / 3) / defaults.ADDITIVE_BINS_DIVISOR, *defaults.ADDITIVE_BINS_RANGE))
    short = [
        (index, field.levels) for index, field in enumerate(fields.codes) if field.levels <= defaults.WIDE_COLUMN_LEVELS
    ]
    return _Terms(curved[: defaults.ADDITIVE_MAX_CURVES], bins, short)


def count_terms(problem: Problem) -> int:
    """About how many dense columns the model has. Its cost grows with the square of this."""
    terms = _choose_terms(problem)
    return len(problem.fields.numbers) + len(terms.curved) * terms.bins + sum(levels for _, levels in terms.short)


@one_blas_thread()
def _fit_split(groups: list[Group], curve_rows: int, problem: Problem, split: Split) -> Effects:
    regression = problem.task.is_regression
    sample = problem.sample(split.train, curve_rows)
    rows = problem.rows[sample]
    if not problem.keep_rows and len(sample) < len(split.train):  # A level may be small within the sample.
        rows = pool_rows(rows, problem.weights[sample], problem.min_rows)
    terms = _choose_terms(problem)
    with_gaps = np.flatnonzero(np.isnan(rows.numbers).any(0)).tolist()
    basis = _Basis(Scaler.fit(rows.numbers, terms.curved, with_gaps), terms.bins, terms.short)

    codes, keys = _group_codes(problem, sample, groups)
    design = Design(basis(rows), basis.priors(), codes, problem.loss_weights[sample])
    solutions = [backfit(design, y, regression) for y in _targets(problem, sample)]
    slopes, *tables = _by_output(solutions)
    model = Effects(basis, slopes, groups, keys, _trimmed(tables, keys), regression)
    if groups and len(sample) < len(split.train):
        return _with_effects_from(model, problem, split.train)
    return model


def _with_effects_from(model: Effects, problem: Problem, train: np.ndarray) -> Effects:
    """The model with its groups' effects learned again from these rows. Its curves are only shifted and scaled."""
    curves = model.basis.times(problem.rows[train], model.slopes)
    is_constant = model.basis.priors() == 0
    codes, keys = _group_codes(problem, train, model.groups)
    solutions = []
    for slopes, curve, y in zip(model.slopes.T, curves.T, _targets(problem, train), strict=True):
        dense = np.column_stack([np.ones(len(train)), curve]).astype(np.float32)
        design = Design(dense, np.zeros(2, int), codes, problem.loss_weights[train])
        (shift, scale), *tables = backfit(design, y, model.regression)
        solutions.append([scale * slopes + shift * is_constant, *tables])
    slopes, *tables = _by_output(solutions)
    return Effects(model.basis, slopes, model.groups, keys, _trimmed(tables, keys), model.regression)


def _group_codes(problem: Problem, train: np.ndarray, groups: list[Group]) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """For each group of columns: a code for each row's combination of levels, and the sorted keys of the codes."""
    level_codes = problem.rows.codes[train]
    coded = [learn_keys(level_codes, group, problem.loss_weights[train], problem.min_rows) for group in groups]
    return [codes for codes, _ in coded], [keys for _, keys in coded]


def _trimmed(tables: list[np.ndarray], keys: list[np.ndarray]) -> list[np.ndarray]:
    """Each table up to the row after its last key. That holds the effect of the rows without a key, or else zeros."""
    return [table[: len(known) + 1] for table, known in zip(tables, keys, strict=True)]


def _targets(problem: Problem, train: np.ndarray) -> np.ndarray:
    """One row for each margin to learn. Of two classes, that is the second alone."""
    targets = problem.task.as_numbers(problem.y[train]).T
    return targets[1:] if problem.task.outputs == 2 else targets


def _by_output(solutions: list[list[np.ndarray]]) -> list[np.ndarray]:
    """The margins' solutions side by side: each part as an array with one column for each margin."""
    return [np.stack(parts, 1) for parts in zip(*solutions, strict=True)]

"""What a shop that the fit never saw can expect, where the leaderboard's score is for the shops that it knows.

Held-out rows are predicted once more with their shop unknown. A model may also know a shop by what comes with it,
such as its floor area, so each row takes those values from the most similar other shop. That keeps what the area
says about any shop, and loses what it gave away about this one, as happens to a shop that is really new.
"""

from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from tabatlas import defaults
from tabatlas.features.rows import Rows
from tabatlas.learners.base import Predictor
from tabatlas.learners.problem import Problem
from tabatlas.model.level_effects import Dependents, LevelEffects
from tabatlas.tables.levels import UNKNOWN

_MOST_STAND_INS = 5000


class NewLevelTrial(NamedTuple):
    """The training rows at `positions`, made into `rows` that are new in code `column`, and their `outputs`."""

    column: int
    positions: np.ndarray
    rows: Rows
    outputs: np.ndarray


def try_new_levels(problem: Problem, effects: LevelEffects, fold_model: Predictor) -> NewLevelTrial | None:
    """For the column of returning entities that matters most, if there is one. `fold_model` is the last split's."""
    index = _returning_entities(problem, effects)
    if index is None or len(problem.splits[-1].valid) < defaults.NEW_LEVEL_MIN_ROWS:
        return None
    rng = np.random.default_rng(problem.seed)
    positions = rng.permutation(problem.splits[-1].valid)[: defaults.NEW_LEVEL_MAX_ROWS]
    rows = problem.rows[positions]
    dependents = effects.dependents[index]
    known = np.flatnonzero(effects.counts[index])
    stand_ins = _most_similar(dependents, rows.codes[:, index], rng.permutation(known)[:_MOST_STAND_INS])
    rows.numbers[:, dependents.numbers] = dependents.values.numbers[stand_ins]
    rows.codes[:, [index, *aliases(effects, index)]] = UNKNOWN
    return NewLevelTrial(index, positions, rows, fold_model.predict(rows))


def aliases(effects: LevelEffects, index: int) -> list[int]:
    """The code columns that are this one under another name, as a shop's name is beside its number."""
    levels = len(effects.counts[index])
    return [other for other in effects.dependents[index].codes if 2 * len(effects.counts[other]) > levels]


def _returning_entities(problem: Problem, effects: LevelEffects) -> int | None:
    """Among the columns of many levels that held-out rows mostly share with training, the one of most effect."""
    shares = {}
    unseen_rows = problem.unseen_held_out_rows
    for index in effects.dependents:
        field = problem.fields.codes[index]
        is_label = field.own_effects or not field.also_number
        comes_back = unseen_rows[index] < len(problem.validation.held_out) / 2
        is_pooled = effects.counts[index][UNKNOWN] > 0  # Then held-out rows already show what an unknown level gets.
        if is_label and comes_back and not is_pooled and field.levels > defaults.NEW_LEVEL_MIN_LEVELS:
            shares[index] = _explained_share(problem.rows.codes[:, index], problem.task.as_numbers(problem.y))
    best = max(shares, key=lambda index: shares[index], default=None)
    return best if best is not None and shares[best] >= defaults.NEW_LEVEL_MIN_EFFECT else None


def _explained_share(codes: np.ndarray, targets: np.ndarray) -> float:
    """The adjusted R² of the levels' means."""
    counts = np.bincount(codes)
    centred = targets - targets.mean(0)
    total = np.square(centred).sum()
    between = sum((np.square(np.bincount(codes, column)) / np.maximum(counts, 1)).sum() for column in centred.T)
    freedom = len(codes) - np.count_nonzero(counts)
    return float(1 - (total - between) / freedom / (total / len(codes))) if total and freedom else 0.0


def _most_similar(dependents: Dependents, levels: np.ndarray, others: np.ndarray) -> np.ndarray:
    """For each of the `levels`, the one of the `others` whose dependent numbers are nearest, but never itself."""
    if not dependents.numbers:
        return levels
    numbers = np.nan_to_num(dependents.values.numbers)
    numbers = numbers / (numbers[others].std(0) + 1e-9)
    distinct, places = np.unique(levels, return_inverse=True)
    distances = cdist(numbers[distinct], numbers[others])
    distances[distinct[:, None] == others] = np.inf
    return others[distances.argmin(1)][places]

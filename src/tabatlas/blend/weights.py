"""The blend's weights: non-negative, summing to one, chosen on held-out rows and scored on other ones."""

from typing import NamedTuple

import numpy as np

from tabatlas import defaults
from tabatlas.blend.calibration import fit_power, sharpen
from tabatlas.learners.problem import Problem


class Mix(NamedTuple):
    """The learners' weights, the power that calibrates probabilities, and the blend's held-out outputs."""

    weights: np.ndarray
    power: float
    held_out: np.ndarray


def choose_weights(problem: Problem, outputs: np.ndarray) -> Mix:
    """The mix of (learners, held-out rows, outputs) predictions.

    The rows are cut into parts. Each part is blended with weights from the other parts alone, so the blend's
    score is not flattered. The final weights are the mean over the parts, which also steadies them.
    """
    rng = np.random.default_rng(problem.seed)
    parts = _parts(problem, rng)
    blended = np.empty_like(outputs[0])
    weights_by_part = []
    powers = []
    for part in np.unique(parts):
        others = rng.permutation(np.flatnonzero(parts != part))[: defaults.BLEND_MAX_ROWS]
        rows = problem.validation.held_out[others]
        weights = _search(problem, outputs[:, others], rows)
        mixed = np.tensordot(weights, outputs, 1)
        power = 1.0
        if not problem.task.is_regression:
            power = fit_power(mixed[others], problem.y[rows], problem.weights[rows])
        blended[parts == part] = sharpen(mixed[parts == part], power)
        weights_by_part.append(weights)
        powers.append(power)
    weights = np.mean(weights_by_part, 0)
    weights[weights < min(defaults.BLEND_MIN_WEIGHT, weights.max())] = 0
    return Mix(weights / weights.sum(), float(np.median(powers)), blended)


def _parts(problem: Problem, rng: np.random.Generator) -> np.ndarray:
    """A part for each held-out row. Rows of one group or one moment stay together."""
    validation = problem.validation
    _, units = np.unique(validation.units[validation.held_out], return_inverse=True)
    if units.max() == 0:  # With one group or one moment, rows are all that is left to cut by.
        units = np.arange(len(units))
    return (rng.permutation(units.max() + 1) % defaults.BLEND_PARTS)[units]


def _search(problem: Problem, outputs: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """From equal weights, move one small share at a time between two learners for as long as the error falls."""
    weights = np.full(len(outputs), 1 / len(outputs))
    if not len(rows) or len(outputs) == 1:
        return weights
    y = problem.y[rows]
    row_weights = problem.weights[rows]

    def error(candidate: np.ndarray) -> float:
        return problem.task.error(y, np.tensordot(candidate, outputs, 1), row_weights)

    least_error = error(weights)
    for _ in range(2 * defaults.BLEND_SHARES):
        candidates = _moves(weights)
        errors = [error(candidate) for candidate in candidates]
        if min(errors) >= least_error:
            break
        least_error = min(errors)
        weights = candidates[int(np.argmin(errors))]
    return weights


def _moves(weights: np.ndarray) -> list[np.ndarray]:
    """Every way to move one share from one learner to another."""
    moves = []
    for source in np.flatnonzero(weights):
        share = min(weights[source], 1 / defaults.BLEND_SHARES)
        for destination in range(len(weights)):
            if destination != source:
                moved = weights.copy()
                moved[source] -= share
                moved[destination] += share
                moves.append(moved)
    return moves

"""The blend: non-negative weights that sum to one, chosen on held-out rows and scored on other ones."""

from typing import NamedTuple

import numpy as np

from tabatlas.blend.calibration import fit_power, sharpen
from tabatlas.learners.protocol import Problem

_SHARES = 20
_PARTS = 5
_MOST_ROWS = 30_000


class Mix(NamedTuple):
    """The learners' weights, the power that calibrates probabilities, and the blend's held-out outputs."""

    weights: np.ndarray
    power: float
    held_out: np.ndarray


def choose_weights(problem: Problem, outputs: np.ndarray, units: np.ndarray) -> Mix:
    """The mix of (learners, held-out rows, outputs) predictions.

    The rows are cut into parts. Each part is blended with weights from the other parts alone, so the blend's
    score is not flattered. The final weights are the mean over the parts, which also steadies them.
    """
    rng = np.random.default_rng(problem.seed)
    _, owners = np.unique(units[problem.held_out], return_inverse=True)
    if owners.max() == 0:  # One group or one moment: rows are all that is left to cut by.
        owners = np.arange(len(owners))
    parts = (rng.permutation(owners.max() + 1) % _PARTS)[owners]
    blended, chosen, powers = np.empty_like(outputs[0]), [], []
    for part in np.unique(parts):
        others = rng.permutation(np.flatnonzero(parts != part))[:_MOST_ROWS]
        rows = problem.held_out[others]
        chosen.append(_search(problem, outputs[:, others], rows))
        mixed = np.tensordot(chosen[-1], outputs, 1)
        powers.append(
            1 if problem.task.is_regression else fit_power(mixed[others], problem.y[rows], problem.weights[rows])
        )
        blended[parts == part] = sharpen(mixed[parts == part], powers[-1])
    weights = np.mean(chosen, 0)
    weights[weights < min(0.03, weights.max())] = 0  # Not worth its time at predict.
    return Mix(weights / weights.sum(), float(np.median(powers)), blended)


def _search(problem: Problem, outputs: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """From equal weights, move one share at a time between two learners for as long as the error falls."""
    count, y, row_weights = len(outputs), problem.y[rows], problem.weights[rows]
    weights = np.full(count, 1 / count)
    if not len(rows):
        return weights

    def error(candidate: np.ndarray) -> float:
        return problem.task.error(y, np.tensordot(candidate, outputs, 1), row_weights)

    least, unit = error(weights), np.eye(count)
    for _ in range(2 * _SHARES):
        moves = [
            weights + (unit[to] - unit[source]) * min(weights[source], 1 / _SHARES)
            for source in np.flatnonzero(weights)
            for to in range(count)
            if to != source
        ]
        errors = [error(move) for move in moves]
        if not moves or min(errors) >= least:
            break
        least, weights = min(errors), moves[int(np.argmin(errors))]
    return weights

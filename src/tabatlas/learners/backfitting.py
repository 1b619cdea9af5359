"""A generalised additive mixed model, solved one block of effects at a time.

Each block has a Gaussian prior. Its strength is learned from the training rows by MacKay's (1992) evidence updates:
the effects that the rows determine, over their summed squares. So there is nothing to tune.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.special import expit, logit

_SWEEPS, _LEARNING_SWEEPS = 8, 6
_CURVATURE_SWEEPS = (0, 1, 2, 4)
"""For classes, the dense block's curvature is worked out anew in these sweeps only, since it is the main cost."""


class Design(NamedTuple):
    """(rows, p) `dense` columns, the first constant, each with its number in `priors`; and columns of level `codes`."""

    dense: np.ndarray
    priors: np.ndarray
    codes: list[np.ndarray]
    weights: np.ndarray


def backfit(design: Design, y: np.ndarray, regression: bool) -> list[np.ndarray]:
    """The dense columns' slopes, then each code column's effects with a last one of 0. `y` is numbers, or 0 and 1."""
    x, priors, blocks, weights = design
    slopes, tables = np.zeros(x.shape[1]), [np.zeros(codes.max() + 2) for codes in blocks]
    mean = np.average(y, weights=weights)
    slopes[0] = mean if regression else logit(np.clip(mean, 1e-6, 1 - 1e-6))
    margins, noise = np.full(len(y), slopes[0]), 1.0
    ridges = np.append(1e-6, np.full(priors.max(), 10.0))
    pulls = np.full(len(blocks), (5.0 if regression else 1.0) * len(blocks) ** 0.5)

    def derivatives() -> tuple[np.ndarray, np.ndarray]:
        predicted = margins if regression else expit(margins)
        return weights * (y - predicted), weights if regression else weights * (predicted * (1 - predicted) + 1e-4)

    for sweep in range(_SWEEPS):
        gradient, curvature = derivatives()
        if sweep in _CURVATURE_SWEEPS[: 1 if regression else None]:
            scaled = x * np.sqrt(curvature, dtype=np.float32)[:, None]
            hessian = (scaled.T @ scaled).astype(np.float64)
        factor = cho_factor(hessian + np.diag(ridges[priors] + 1e-5 * hessian.diagonal()), check_finite=False)
        move = cho_solve(factor, gradient.astype(np.float32) @ x - ridges[priors] * slopes)
        slopes += move
        margins += x @ move.astype(np.float32)
        determined = np.bincount(priors, 1 - ridges[priors] * cho_solve(factor, np.eye(len(slopes))).diagonal())
        used, learning = determined.sum(), sweep < _LEARNING_SWEEPS
        if learning:  # Half an effect of a modest size is added to each side, so that no curve is ruled out for good.
            ridges[1:] = ((determined + 0.5) / (np.bincount(priors, slopes**2) / noise + 0.5 / 30))[1:]
        for index, (codes, table) in enumerate(zip(blocks, tables, strict=True)):
            gradient, curvature = (np.bincount(codes, part, len(table)) for part in derivatives())
            move = (gradient - pulls[index] * table) / (curvature + pulls[index])
            move = move if regression else np.clip(move, -2, 2)
            table += move
            margins += move[codes]
            used += (own := (curvature / (curvature + pulls[index])).sum())
            if learning:
                pulls[index] = np.clip(own * noise / (table @ table + 1e-12), 1e-6, 1e6)
        if regression:
            noise = max(weights @ np.square(y - margins) / max(len(y) - used, 0.2 * len(y)), 1e-6)
    return [slopes, *tables]

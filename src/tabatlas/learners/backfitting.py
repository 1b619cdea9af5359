"""Fitting a generalised additive mixed model by backfitting, which updates one block of effects at a time.

A row's prediction is the sum of a dense part, which is linear in columns such as the curves of numbers, and of one
effect for the row's level in each category column. In classification, that sum is the log-odds.

Every block has a ridge penalty, which stands for a Gaussian prior. The penalties are learned from the training rows
by MacKay's (1992) evidence updates, so there is nothing to tune: a block's penalty becomes its effective degrees of
freedom, divided by the sum of its squared effects in units of the noise variance.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.special import expit, logit

from tabatlas import defaults

_INTERCEPT_PENALTY = 1e-6
_LEVEL_PENALTY_RANGE = (1e-6, 1e6)
_MIN_NOISE_VARIANCE = 1e-6
_MIN_PROBABILITY = 1e-6

_MIN_CURVATURE = 1e-4
"""Added to the logistic loss's second derivative, which vanishes for rows that are predicted with certainty."""

_HESSIAN_JITTER = 1e-5
"""The share by which the Hessian's diagonal is raised, to keep it positive definite despite float32 rounding."""


class Design(NamedTuple):
    """The inputs of the model.

    Attributes:
        dense: The (rows, dense columns) matrix, in float32. Its first column is constant.
        priors: For each dense column, the number of the penalty that it shares. Number 0 means no penalty.
        codes: Each category column's level codes.
        weights: The sample weights.
    """

    dense: np.ndarray
    priors: np.ndarray
    codes: list[np.ndarray]
    weights: np.ndarray


def backfit(design: Design, y: np.ndarray, regression: bool) -> list[np.ndarray]:
    """Fit the model to `y`, which holds numbers for regression and otherwise 0 and 1.

    Returns:
        The dense columns' coefficients, followed by each category column's level effects. The last effect of
        each category column is 0, and serves for unknown levels.
    """
    solver = _Solver(design, y, regression)
    for sweep in range(defaults.ADDITIVE_SWEEPS):
        solver.sweep(sweep)
    return [solver.coefficients, *solver.level_effects]


class _Solver:
    """The state of one fit. `margins` always holds each row's sum of all the current effects."""

    def __init__(self, design: Design, y: np.ndarray, regression: bool) -> None:
        self.design = design
        self.y = y
        self.regression = regression

        mean = np.average(y, weights=design.weights)
        if regression:
            intercept = mean
            level_penalty = defaults.ADDITIVE_INITIAL_LEVEL_PENALTY_REGRESSION
        else:
            intercept = logit(np.clip(mean, _MIN_PROBABILITY, 1 - _MIN_PROBABILITY))
            level_penalty = defaults.ADDITIVE_INITIAL_LEVEL_PENALTY_CLASSIFICATION
        self.coefficients = np.zeros(design.dense.shape[1])
        self.coefficients[0] = intercept
        self.level_effects = [np.zeros(codes.max() + 2) for codes in design.codes]
        self.margins = np.full(len(y), self.coefficients[0])
        self.noise_variance = 1.0
        self.hessian = np.empty((0, 0))  # The first sweep computes it.

        self.dense_penalties = np.full(design.priors.max() + 1, defaults.ADDITIVE_INITIAL_CURVE_PENALTY)
        self.dense_penalties[0] = _INTERCEPT_PENALTY
        # The more category columns there are, the less each is expected to explain.
        category_columns = len(design.codes)
        self.level_penalties = np.full(category_columns, level_penalty * category_columns**0.5)

    def sweep(self, number: int) -> None:
        """Update the dense block, then each category column, and then the noise variance."""
        learn_penalties = number < defaults.ADDITIVE_PENALTY_SWEEPS
        # The Hessian is the main cost. In regression it never changes.
        renew_hessian = number == 0 or (not self.regression and number in defaults.ADDITIVE_HESSIAN_SWEEPS)
        degrees_of_freedom = self._update_dense(renew_hessian, learn_penalties)
        for column in range(len(self.design.codes)):
            degrees_of_freedom += self._update_levels(column, learn_penalties)
        if self.regression:
            self._update_noise_variance(degrees_of_freedom)

    def _derivatives(self) -> tuple[np.ndarray, np.ndarray]:
        """Return each row's gradient of the log-likelihood, and its curvature, with respect to the margin."""
        weights = self.design.weights
        if self.regression:
            return weights * (self.y - self.margins), weights
        probabilities = expit(self.margins)
        gradient = weights * (self.y - probabilities)
        curvature = weights * (probabilities * (1 - probabilities) + _MIN_CURVATURE)
        return gradient, curvature

    def _update_dense(self, renew_hessian: bool, learn_penalties: bool) -> float:
        """Take a Newton step on all the dense coefficients, and return their effective degrees of freedom."""
        x = self.design.dense
        gradient, curvature = self._derivatives()
        if renew_hessian:
            scaled = x * np.sqrt(curvature, dtype=np.float32)[:, None]
            self.hessian = (scaled.T @ scaled).astype(np.float64)

        penalties = self.dense_penalties[self.design.priors]
        diagonal = penalties + _HESSIAN_JITTER * self.hessian.diagonal()
        cholesky = cho_factor(self.hessian + np.diag(diagonal), check_finite=False)
        penalised_gradient = gradient.astype(np.float32) @ x - penalties * self.coefficients
        step = cho_solve(cholesky, penalised_gradient)
        self.coefficients += step
        self.margins += x @ step.astype(np.float32)

        posterior_variances = cho_solve(cholesky, np.eye(len(step))).diagonal()
        degrees_by_penalty = np.bincount(self.design.priors, 1 - penalties * posterior_variances)
        if learn_penalties:
            self._learn_dense_penalties(degrees_by_penalty)
        return degrees_by_penalty.sum()

    def _learn_dense_penalties(self, degrees_of_freedom: np.ndarray) -> None:
        """Apply the evidence update. Imaginary effects of modest size keep any curve from being ruled out for good."""
        sums_of_squares = np.bincount(self.design.priors, self.coefficients**2) / self.noise_variance
        imaginary_effects = defaults.ADDITIVE_HYPERPRIOR_EFFECTS
        imaginary_squares = imaginary_effects / defaults.ADDITIVE_HYPERPRIOR_PENALTY
        penalties = (degrees_of_freedom + imaginary_effects) / (sums_of_squares + imaginary_squares)
        self.dense_penalties[1:] = penalties[1:]

    def _update_levels(self, column: int, learn_penalty: bool) -> float:
        """Take a Newton step on one category column's effects, and return their effective degrees of freedom."""
        codes = self.design.codes[column]
        effects = self.level_effects[column]
        penalty = self.level_penalties[column]
        row_gradient, row_curvature = self._derivatives()
        gradient = np.bincount(codes, row_gradient, minlength=len(effects))
        curvature = np.bincount(codes, row_curvature, minlength=len(effects))

        step = (gradient - penalty * effects) / (curvature + penalty)
        if not self.regression:
            step = np.clip(step, -defaults.ADDITIVE_MAX_LOGIT_STEP, defaults.ADDITIVE_MAX_LOGIT_STEP)
        effects += step
        self.margins += step[codes]

        degrees_of_freedom = (curvature / (curvature + penalty)).sum()
        if learn_penalty:
            penalty = degrees_of_freedom * self.noise_variance / (effects @ effects + 1e-12)
            self.level_penalties[column] = np.clip(penalty, *_LEVEL_PENALTY_RANGE)
        return degrees_of_freedom

    def _update_noise_variance(self, model_degrees_of_freedom: float) -> None:
        rows = len(self.y)
        squared_error = self.design.weights @ np.square(self.y - self.margins)
        residual_degrees = max(rows - model_degrees_of_freedom, defaults.ADDITIVE_MIN_RESIDUAL_SHARE * rows)
        self.noise_variance = max(squared_error / residual_degrees, _MIN_NOISE_VARIANCE)

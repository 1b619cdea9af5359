"""The scaling that a table gets before the in-context network reads it, in pretraining and in use alike.

The context is the set of labelled rows that the network learns from. Arrays are (..., rows, columns), so that a
batch of synthetic tables is scaled at once.
"""

import math
from dataclasses import dataclass

import numpy as np

from tabatlas import defaults

_ROW_AXIS = -2

# The pretrained weights expect tables that were scaled with these three values.
_MAX_Z_SCORE = 100
_OUTLIER_DEVIATIONS = 4
_EXPONENT_RANGE = (-4, 6)

# These keep divisors and logarithms away from 0.
_EPSILON = 1e-6
_POWER_SCALE_EPSILON = 1e-9
_VARIANCE_EPSILON = 1e-30


@dataclass(frozen=True)
class _PowerTransform:
    """A Yeo-Johnson transform, which makes skewed columns more nearly normal, followed by standardising again."""

    exponent: np.ndarray
    mean: np.ndarray
    scale: np.ndarray

    @classmethod
    def fit_transform(cls, z: np.ndarray) -> tuple["_PowerTransform", np.ndarray]:
        exponent = _best_exponent(z)
        transformed = _yeo_johnson(z, exponent)
        mean = transformed.mean(_ROW_AXIS, keepdims=True)
        scale = transformed.std(_ROW_AXIS, keepdims=True) + _POWER_SCALE_EPSILON
        return cls(exponent, mean, scale), (transformed - mean) / scale

    def __call__(self, z: np.ndarray) -> np.ndarray:
        return (_yeo_johnson(z, self.exponent) - self.mean) / self.scale


@dataclass(frozen=True)
class Normaliser:
    """Imputes means, takes z-scores, optionally applies a power transform, and softly clips at `low` and `high`."""

    mean: np.ndarray
    scale: np.ndarray
    power: _PowerTransform | None
    low: np.ndarray
    high: np.ndarray

    @classmethod
    def fit(cls, context: np.ndarray, power: bool) -> "Normaliser":
        known = ~np.isnan(context)
        mean = _masked_mean(np.where(known, context, 0), known)
        deviations = np.where(known, context - mean, 0)
        scale = np.sqrt(np.square(deviations).mean(_ROW_AXIS, keepdims=True)) + _EPSILON
        z = _z_scores(context, mean, scale)

        transform = None
        if power:
            transform, z = _PowerTransform.fit_transform(z)

        # Outliers widen the bounds that should catch them, so the bounds are measured again without them.
        low, high = _outlier_bounds(z, keep=np.ones_like(known))
        low, high = _outlier_bounds(z, keep=(low <= z) & (z <= high))
        return cls(mean, scale, transform, low, high)

    def __call__(self, x: np.ndarray) -> np.ndarray:
        z = _z_scores(x, self.mean, self.scale)
        if self.power is not None:
            z = self.power(z)
        # Beyond the bounds a value grows only by its logarithm, so outliers keep their order.
        z = np.maximum(z, self.low - np.log1p(np.abs(z)))
        z = np.minimum(z, self.high + np.log1p(np.abs(z)))
        return z.astype(np.float32)


def _masked_mean(x: np.ndarray, keep: np.ndarray, ddof: int = 0) -> np.ndarray:
    """Average each column over the rows in `keep`. As in NumPy, `ddof` is subtracted from their count."""
    count = np.maximum(keep.sum(_ROW_AXIS, keepdims=True) - ddof, 1).astype(x.dtype)
    return (x * keep).sum(_ROW_AXIS, keepdims=True) / count


def _z_scores(x: np.ndarray, mean: np.ndarray, scale: np.ndarray) -> np.ndarray:
    """Standardise `x`. A missing value becomes 0, which is the mean."""
    z = np.clip((x - mean) / scale, -_MAX_Z_SCORE, _MAX_Z_SCORE)
    return np.where(np.isnan(x), 0, z)


def _outlier_bounds(z: np.ndarray, keep: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the bounds that lie a few standard deviations either side of the mean of the rows in `keep`."""
    mean = _masked_mean(z, keep)
    deviation = np.sqrt(_masked_mean(np.square(z - mean), keep, ddof=1))
    margin = _OUTLIER_DEVIATIONS * np.maximum(deviation, _EPSILON)
    return mean - margin, mean + margin


def _yeo_johnson(z: np.ndarray, exponent: np.ndarray) -> np.ndarray:
    sign, log_size = _sign_and_log_size(z)
    return _yeo_johnson_from_parts(sign, log_size, exponent)


def _sign_and_log_size(z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Compute the parts of the transform that do not depend on the exponent, so that a search can reuse them."""
    sign = np.where(z < 0, -1, 1).astype(z.dtype)
    return sign, np.log1p(np.abs(z))


def _yeo_johnson_from_parts(sign: np.ndarray, log_size: np.ndarray, exponent: np.ndarray) -> np.ndarray:
    power = 1 + sign * (exponent - 1)  # The exponent for positive values, and 2 minus it for negative ones.
    power = np.where(np.abs(power) < _EPSILON, _EPSILON, power)
    return sign * np.expm1(power * log_size) / power


def _best_exponent(z: np.ndarray) -> np.ndarray:
    """Find each column's maximum-likelihood exponent, by one golden-section search over all the columns."""
    step = math.ceil(z.shape[_ROW_AXIS] / defaults.SCALING_POWER_SAMPLE_ROWS)
    sign, log_size = _sign_and_log_size(z[..., ::step, :])
    jacobian_slope = (sign * log_size).mean(_ROW_AXIS, keepdims=True)

    def log_likelihood(exponent: np.ndarray) -> np.ndarray:
        variance = _yeo_johnson_from_parts(sign, log_size, exponent).var(_ROW_AXIS, keepdims=True)
        return exponent * jacobian_slope - np.log(variance + _VARIANCE_EPSILON) / 2

    low = np.full_like(jacobian_slope, _EXPONENT_RANGE[0])
    high = np.full_like(jacobian_slope, _EXPONENT_RANGE[1])
    best = low + (high - low) * (3 - math.sqrt(5)) / 2
    best_likelihood = log_likelihood(best)
    for _ in range(defaults.SCALING_POWER_SEARCH_STEPS):
        candidate = low + high - best
        candidate_likelihood = log_likelihood(candidate)
        improved = candidate_likelihood > best_likelihood
        worse = np.where(improved, best, candidate)
        best = np.where(improved, candidate, best)
        best_likelihood = np.maximum(candidate_likelihood, best_likelihood)
        # The worse of the two points becomes the end of the interval on its side.
        low = np.where(worse < best, worse, low)
        high = np.where(worse < best, high, worse)
    return best

"""The scaling that a table gets before the in-context network reads it, in pretraining and in use alike.

Arrays are (..., rows, columns), so that a batch of synthetic tables is scaled at once.
"""

import math
from dataclasses import dataclass

import numpy as np

_ROWS = -2


@dataclass(frozen=True)
class Normaliser:
    """Mean imputation, z-scores, an optional Yeo-Johnson transform and soft clipping, all from the context."""

    mean: np.ndarray
    scale: np.ndarray
    power: tuple[np.ndarray, np.ndarray, np.ndarray] | None
    low: np.ndarray
    high: np.ndarray

    @classmethod
    def fit(cls, context: np.ndarray, power: bool) -> "Normaliser":
        known = ~np.isnan(context)
        mean = _mean(np.where(known, context, 0), known)
        scale = np.sqrt(np.square(np.where(known, context - mean, 0)).mean(_ROWS, keepdims=True)) + 1e-6
        z, transform = _z_scores(context, mean, scale), None
        if power:
            exponent = _best_exponent(z)
            z = _yeo_johnson(z, exponent)
            transform = exponent, z.mean(_ROWS, keepdims=True), z.std(_ROWS, keepdims=True) + 1e-9
            z = (z - transform[1]) / transform[2]
        low, high = _four_sigma(z, np.ones_like(known))
        return cls(mean, scale, transform, *_four_sigma(z, (low <= z) & (z <= high)))

    def __call__(self, x: np.ndarray) -> np.ndarray:
        z = _z_scores(x, self.mean, self.scale)
        if self.power is not None:
            exponent, mean, scale = self.power
            z = (_yeo_johnson(z, exponent) - mean) / scale
        z = np.maximum(z, self.low - np.log1p(np.abs(z)))
        return np.minimum(z, self.high + np.log1p(np.abs(z))).astype(np.float32)


def _mean(x: np.ndarray, keep: np.ndarray, lost: int = 0) -> np.ndarray:
    count = np.maximum(keep.sum(_ROWS, keepdims=True) - lost, 1).astype(x.dtype)
    return (x * keep).sum(_ROWS, keepdims=True) / count


def _z_scores(x: np.ndarray, mean: np.ndarray, scale: np.ndarray) -> np.ndarray:
    return np.where(np.isnan(x), 0, np.clip((x - mean) / scale, -100, 100))


def _four_sigma(z: np.ndarray, keep: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    mean = _mean(z, keep)
    reach = 4 * np.maximum(np.sqrt(_mean(np.square(z - mean), keep, lost=1)), 1e-6)
    return mean - reach, mean + reach


def _yeo_johnson(z: np.ndarray, exponent: np.ndarray) -> np.ndarray:
    sign = np.where(z < 0, -1, 1).astype(z.dtype)
    return _bend(sign, np.log1p(np.abs(z)), exponent)


def _bend(sign: np.ndarray, log: np.ndarray, exponent: np.ndarray) -> np.ndarray:
    power = 1 + sign * (exponent - 1)
    power = np.where(np.abs(power) < 1e-6, 1e-6, power)
    return sign * np.expm1(power * log) / power


def _best_exponent(z: np.ndarray, most_rows: int = 2000) -> np.ndarray:
    """Each column's maximum-likelihood exponent in [-4, 6], by one golden-section search over all of them."""
    z = z[..., :: math.ceil(z.shape[_ROWS] / most_rows), :]
    sign, log = np.where(z < 0, -1, 1).astype(z.dtype), np.log1p(np.abs(z))
    slope = (sign * log).mean(_ROWS, keepdims=True)

    def likelihood(exponent: np.ndarray) -> np.ndarray:
        return exponent * slope - np.log(_bend(sign, log, exponent).var(_ROWS, keepdims=True) + 1e-30) / 2

    low, high = np.full_like(slope, -4), np.full_like(slope, 6)
    best = low + (high - low) * (3 - math.sqrt(5)) / 2
    height = likelihood(best)
    for _ in range(12):
        mirror = low + high - best
        rival = likelihood(mirror)
        best, loser = np.where(rival > height, mirror, best), np.where(rival > height, best, mirror)
        low, high = np.where(loser < best, loser, low), np.where(loser < best, high, loser)
        height = np.maximum(rival, height)
    return best

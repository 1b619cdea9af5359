"""Scales numbers as networks and kernels need them: bounded, with nothing missing, and with their ranks."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from tabatlas import defaults

# Saved models depend on these two values.
_KNOTS = 65
"""The number of quantiles that describe a column's distribution."""
_SOFT_LIMIT = 4
"""Z-scores are bent smoothly so that they approach this size and never reach it."""


@dataclass(frozen=True)
class Scaler:
    """Turns numbers into softly clipped z-scores, missing-value indicators and ranks."""

    knots: np.ndarray
    """The (ranked columns, knots) quantiles between which ranks are interpolated."""
    mean: np.ndarray
    """Each column's mean, which also fills its missing values."""
    spread: np.ndarray
    """Each column's standard deviation."""
    ranked: list[int]
    """The positions of the columns that get a rank as well as a z-score."""
    with_gaps: list[int]
    """The positions of the columns that get an indicator, which is 1 where the value is missing."""

    @classmethod
    def fit(cls, numbers: np.ndarray, ranked: list[int], with_gaps: list[int]) -> "Scaler":
        step = max(1, len(numbers) // defaults.SCALING_SAMPLE_ROWS)
        sample = numbers[::step].astype(np.float64)
        width = sample.shape[1]
        knots = np.zeros((width, _KNOTS))
        mean = np.zeros(width)
        spread = np.ones(width)
        for index, column in enumerate(sample.T):
            known = column[~np.isnan(column)]
            if len(known):
                knots[index] = _knots(known)
                mean[index], spread[index] = _robust_mean_and_spread(known)
        return cls(knots[ranked], mean, spread, ranked, with_gaps)

    def __call__(self, numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the z-scores followed by the missing-value indicators, and the ranks, which lie in [0, 1]."""
        missing = np.isnan(numbers)
        filled = np.where(missing, self.mean, numbers)

        z = (filled - self.mean) / self.spread
        clipped = z / np.sqrt(1 + np.square(z / _SOFT_LIMIT))
        scaled = np.hstack([clipped, missing[:, self.with_gaps]], dtype=np.float32)

        knot_ranks = np.arange(_KNOTS) / (_KNOTS - 1)
        ranks = np.empty((len(numbers), len(self.ranked)), np.float32)
        for slot, (index, knots) in enumerate(zip(self.ranked, self.knots, strict=True)):
            ranks[:, slot] = np.interp(filled[:, index], knots, knot_ranks)
        return scaled, ranks

    def state(self) -> dict[str, Any]:
        return {
            "knots": self.knots,
            "mean": self.mean,
            "spread": self.spread,
            "ranked": self.ranked,
            "gappy": self.with_gaps,
        }

    @classmethod
    def restore(cls, state: dict[str, Any]) -> "Scaler":
        return cls(
            knots=state["knots"],
            mean=state["mean"],
            spread=state["spread"],
            ranked=state["ranked"],
            with_gaps=state["gappy"],
        )


def _robust_mean_and_spread(values: np.ndarray) -> tuple[float, float]:
    """Measure the mean and the standard deviation with the extremes clipped. The spread is never 0."""
    share = defaults.SCALING_CLIPPED_SHARE
    low, high = np.quantile(values, [share, 1 - share])
    clipped = np.clip(values, low, high)
    spread = clipped.std()
    if spread == 0:  # Only the extremes differ from the rest.
        spread = values.std()
    if spread == 0:
        spread = 1
    return clipped.mean(), spread


def _knots(values: np.ndarray) -> np.ndarray:
    """Return rising quantiles. A much repeated value counts for less, so that it does not take up most of them."""
    distinct, counts = np.unique(values, return_counts=True)
    max_weight = max(1, len(values) * defaults.SCALING_MAX_TIE_SHARE)
    weights = np.minimum(counts, max_weight)
    midpoints = weights.cumsum() - weights / 2
    return np.interp(np.linspace(midpoints[0], midpoints[-1], _KNOTS), midpoints, distinct)

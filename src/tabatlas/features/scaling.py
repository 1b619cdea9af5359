"""Numbers as networks and kernels want them: bounded, without gaps, and with each one's rank beside it."""

from dataclasses import dataclass

import numpy as np

_KNOTS = 65
_MOST_ROWS = 100_000


@dataclass(frozen=True)
class Scaler:
    """`knots` is (columns, knots) quantiles. `ranked` columns get a rank, and `gappy` ones a flag for missing."""

    knots: np.ndarray
    mean: np.ndarray
    spread: np.ndarray
    ranked: list[int]
    gappy: list[int]

    @classmethod
    def fit(cls, numbers: np.ndarray, ranked: list[int], gappy: list[int]) -> "Scaler":
        sample = numbers[:: max(1, len(numbers) // _MOST_ROWS)].astype(np.float64)
        knots, mean, spread = (np.zeros((len(sample.T), _KNOTS)), np.zeros(len(sample.T)), np.ones(len(sample.T)))
        for index, column in enumerate(sample.T):
            if len(known := column[~np.isnan(column)]):
                knots[index] = _knots(known)
                tame = np.clip(known, *np.quantile(known, [0.01, 0.99]))
                mean[index], spread[index] = tame.mean(), tame.std() or known.std() or 1
        return cls(knots[ranked], mean, spread, ranked, gappy)

    def __call__(self, numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Softly clipped z-scores with the flags after them, and ranks in [0, 1]."""
        missing = np.isnan(numbers)
        filled = np.where(missing, self.mean, numbers)
        z = (filled - self.mean) / self.spread
        ranks = np.empty((len(numbers), len(self.ranked)), np.float32)
        for slot, (index, knots) in enumerate(zip(self.ranked, self.knots, strict=True)):
            ranks[:, slot] = np.interp(filled[:, index], knots, np.arange(_KNOTS) / (_KNOTS - 1))
        return np.hstack([z / np.sqrt(1 + np.square(z / 4)), missing[:, self.gappy]], dtype=np.float32), ranks


def _knots(values: np.ndarray) -> np.ndarray:
    """Rising quantiles in which a much repeated value counts for less, so that it does not use up the bins."""
    distinct, counts = np.unique(values, return_counts=True)
    weights = np.minimum(counts, max(1, len(values) / 32))
    middles = weights.cumsum() - weights / 2
    return np.interp(np.linspace(middles[0], middles[-1], _KNOTS), middles, distinct)

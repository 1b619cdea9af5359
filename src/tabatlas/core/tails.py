"""Quantiles, each as the tail that it cuts off."""

from typing import NamedTuple

import numpy as np


class Tails(NamedTuple):
    """The `shares` of the targets that lie beyond some quantiles, and their `signs`: -1 for below, 1 for above."""

    shares: np.ndarray
    signs: np.ndarray

    @classmethod
    def of_levels(cls, levels: np.ndarray) -> "Tails":
        return cls(np.minimum(levels, 1 - levels), np.where(levels < 0.5, -1, 1))

    @classmethod
    def of_coverage(cls, coverage: float) -> "Tails":
        """The two ends of the interval that misses equally on both sides."""
        return cls(np.full(2, (1 - coverage) / 2), np.array([-1, 1]))

"""Tells from the sizes of a column's numbers whether a batch has them in another unit."""

from dataclasses import dataclass

import numpy as np

from tabatlas import defaults
from tabatlas.core.state import State

_RUNS = 7
"""Sorted sizes are cut into this many runs. The outer two are not compared, since tails vary so much."""
_LEAST_DISTINCT_VALUES = 3
"""A batch with fewer different sizes may be one shop or one day, whose single value is new."""


@dataclass(frozen=True)
class _Conversion:
    """A batch's values are the training values times `factor`, plus `offset`."""

    description: str
    factor: float
    offset: float = 0.0


def _conversions() -> list[_Conversion]:
    conversions = [
        _Conversion("in Fahrenheit, where the training rows had Celsius", 1.8, 32),
        _Conversion("in Celsius, where the training rows had Fahrenheit", 1 / 1.8, -32 / 1.8),
    ]
    for small, large, factor in ("pounds", "kilograms", 2.2046), ("centimetres", "inches", 2.54):
        conversions.append(_Conversion(f"{factor:.1f} times as large as at fit, like {small} for {large}", factor))
        conversions.append(_Conversion(f"{factor:.1f} times as small as at fit, like {large} for {small}", 1 / factor))
    for factor in 3.3, 10, 60, 100, 1000, 1_000_000:
        conversions.append(_Conversion(f"{factor:,} times as large as at fit", factor))
        conversions.append(_Conversion(f"{factor:,} times as small as at fit", 1 / factor))
    return conversions


_CONVERSIONS = _conversions()
_ADVICE = "Check its unit and convert it to that of the training data, or fit again with rows like these."


@dataclass(frozen=True)
class Sizes:
    """The absolute values of a column at fit, without its zeros, which are the same in most units.

    Each figure is the mean of at least `defaults.PRIVACY_MIN_ROWS` rows, and no row is in two of them.
    """

    smallest: float
    largest: float
    runs: tuple[float, ...]
    """The means of the inner runs of the sorted sizes, or none if the rows were too few."""

    @classmethod
    def fit(cls, numbers: np.ndarray) -> "Sizes | None":
        """Returns None if there are too few numbers to describe."""
        sizes = np.sort(_sizes(numbers))
        rows = defaults.PRIVACY_MIN_ROWS
        if len(sizes) < 2 * rows:
            return None
        runs = _inner_runs(sizes).tolist() if len(sizes) >= _RUNS * rows else []
        return cls(_mean(sizes[:rows]), _mean(sizes[-rows:]), tuple(runs))

    def change(self, numbers: np.ndarray) -> str | None:
        """Say how a batch's unit seems to have changed and what to do, in words that follow the column's name."""
        sizes = _sizes(numbers)
        outside = self._count_outside(sizes, 1)
        # A slice of the training rows may hold those few that lie beyond the mean of their run.
        if outside <= defaults.PRIVACY_MIN_ROWS or outside < defaults.DRIFT_UNIT_MIN_OUTSIDE_SHARE * len(sizes):
            return None
        if len(np.unique(sizes)) < _LEAST_DISTINCT_VALUES:
            return None
        if conversion := self._best_conversion(numbers):
            return f"seems to be {conversion.description}. {_ADVICE}"
        if self._count_outside(sizes, defaults.DRIFT_FAR_RATIO) >= defaults.DRIFT_FAR_SHARE * len(sizes):
            direction = "larger" if np.median(sizes) > self.largest else "smaller"
            return f"holds numbers that are far {direction} than those at fit. {_ADVICE}"
        return None

    def state(self) -> State:
        return {"smallest": self.smallest, "largest": self.largest, "runs": list(self.runs)}

    @classmethod
    def restore(cls, state: State) -> "Sizes":
        return cls(smallest=state["smallest"], largest=state["largest"], runs=tuple(state["runs"]))

    def _count_outside(self, sizes: np.ndarray, margin: float) -> int:
        return int(np.count_nonzero((sizes < self.smallest / margin) | (sizes > self.largest * margin)))

    def _best_conversion(self, numbers: np.ndarray) -> _Conversion | None:
        """The conversion whose undoing makes the batch like the training rows, if there is one and it is needed."""
        with np.errstate(over="ignore"):
            misfits = [self._misfit((numbers - each.offset) / each.factor) for each in _CONVERSIONS]
        tolerance = defaults.DRIFT_UNIT_TOLERANCE + 0.5 / np.sqrt(len(_sizes(numbers)))
        best = int(np.argmin(misfits))
        if misfits[best] <= tolerance and 2 * misfits[best] < self._misfit(numbers):
            return _CONVERSIONS[best]
        return None

    def _misfit(self, numbers: np.ndarray) -> float:
        """The mean distance between the logarithms of the batch's runs and the fit's, as a share of their spread."""
        sizes = np.sort(_sizes(numbers))
        if not self.runs or len(sizes) < _RUNS:
            return np.inf
        at_fit = np.log(self.runs)
        now = np.log(_inner_runs(sizes))
        spread = np.ptp(at_fit)
        allowed_ratio = defaults.DRIFT_UNIT_SPREAD_RATIO * (1 + 1 / np.sqrt(len(sizes)))
        if not spread / allowed_ratio < np.ptp(now) < spread * allowed_ratio:
            return np.inf
        return float(np.abs(now - at_fit).mean() / spread)


def _sizes(numbers: np.ndarray) -> np.ndarray:
    sizes = np.abs(numbers)
    return sizes[(sizes > 0) & (sizes < np.inf)]


def _inner_runs(sizes: np.ndarray) -> np.ndarray:
    return np.array([_mean(run) for run in np.array_split(sizes, _RUNS)[1:-1]])


def _mean(run: np.ndarray) -> float:
    """The mean of sorted sizes. It cannot overflow, and is exact where they are all the same."""
    return float(run[0] + ((run - run[0]) / len(run)).sum())

"""How far a value lies beyond the others, judged by how heavy their own tail is."""

from dataclasses import dataclass

import numpy as np

from tabatlas import defaults


@dataclass(frozen=True)
class Tail:
    """The end of a sample's distances from its centre, as a Pareto tail.

    That is the heaviest tail that is common, so `chance` is too high rather than too low for any other.
    """

    centre: float
    reach: float
    """The greatest distance."""
    index: float
    """Hill's estimate of the tail index. It is about 0.2 for a normal sample, and 1 where the mean ceases to exist."""
    rows: int
    """The number of rows behind that estimate."""

    @classmethod
    def of(cls, values: np.ndarray) -> "Tail":
        """Measure the tail of values that are not all the same."""
        centre = float(np.median(values))
        return cls.of_distances(centre, _distances(values, centre))

    @classmethod
    def of_distances(cls, centre: float, distances: np.ndarray) -> "Tail":
        """`distances` are above zero and in rising order."""
        rows = max(1, min(defaults.TARGET_TAIL_ROWS, int(len(distances) * defaults.TARGET_TAIL_MAX_SHARE)))
        nearer = np.searchsorted(distances, distances[-rows])  # Rows that tie with the last one are in the tail too.
        threshold = distances[max(nearer - 1, 0)]
        index = np.log(distances[-rows:] / threshold).mean()
        return cls(centre, float(distances[-1]), max(float(index), defaults.TARGET_TAIL_MIN_INDEX), rows)

    def ratio(self, value: float) -> float:
        """How many times as far from the centre the value lies as the farthest of the sample."""
        return abs(value - self.centre) / self.reach

    def chance(self, value: float, count: int = 1) -> float:
        """The chance that the tail goes on to give `count` rows at least this far out, and none in between."""
        gap = count * np.log(max(self.ratio(value), 1))
        return float((1 + gap / (self.index * self.rows)) ** -self.rows)


def far_out(values: np.ndarray) -> np.ndarray:
    """Mark the few values, high or low, that lie far beyond where the tail of all the others ends."""
    none = np.zeros(len(values), dtype=bool)
    most = min(defaults.TARGET_WILD_MAX_ROWS, len(values) // defaults.TARGET_WILD_ROWS_PER_VALUE)
    if not most:
        return none
    centre = float(np.median(values))
    distances = _distances(values, centre)
    for count in range(most, 0, -1):
        usual = distances[:-count]
        if (
            len(usual) < defaults.TARGET_MIN_DISTINCT_VALUES
            or distances[-count] < defaults.TARGET_WILD_MIN_RATIO * usual[-1]
        ):
            continue
        chance = Tail.of_distances(centre, usual).chance(centre + distances[-count])
        is_far = np.abs(values - centre) > usual[-1]
        if chance < defaults.TARGET_WILD_MAX_CHANCE and has_many_values(values[~is_far]):
            return is_far
    return none


def has_many_values(values: np.ndarray) -> bool:
    """Tell whether there are enough distinct values to say what is usual among them."""
    return len(np.unique(values)) >= defaults.TARGET_MIN_DISTINCT_VALUES


def _distances(values: np.ndarray, centre: float) -> np.ndarray:
    """The distances from the centre that are not zero, in rising order."""
    return np.sort(np.abs(values[values != centre] - centre))

"""Finds the numbers, such as -999 or 9999, that stand for missing in a target.

A code is known by how it is written and by where it lies. The less its digits say, the more the table must show.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from tabatlas import defaults
from tabatlas.tables.evidence import explained, is_shared_code
from tabatlas.tables.tails import Tail, far_out, has_many_values

_MOST_NEGATIVE_CODES = 3
_SURVEY_CODES = range(-9, 0)
_LEAST_LONG_CODE = 1000
"""Positive numbers below this, such as 99 and 999, are often true prices, scores and percentages."""
_MACHINE_LIMITS = (2**15 - 1, 2**15, 2**16 - 1, 2**31 - 1, 2**31, 2**32 - 1, 1e20, 1e30, 1e35, 1e36, 1e37, 1e38)


def _usual_codes() -> np.ndarray:
    """Runs of nines such as 99.99, their neighbours such as 9998 and 8888, and the limits of machine numbers."""
    sizes = [float(limit) for limit in _MACHINE_LIMITS]
    for digits in range(1, 13):
        sizes += [float("9" * digits + "." + "9" * decimals) for decimals in range(5)]
    for digits in range(2, 9):
        sizes += [10.0**digits - 2, 10.0**digits - 3, float("8" * digits), float("7" * digits)]
    in_float32 = [float(np.float32(size)) for size in sizes if size % 1 and size < 1e5]
    codes = np.array(sizes + in_float32)
    return np.union1d(codes, -codes)


_USUAL_CODES = _usual_codes()


@dataclass(frozen=True)
class _Target:
    """A target's rows, its distinct values in rising order, and the rows of each."""

    y: np.ndarray
    values: np.ndarray
    counts: np.ndarray

    def count(self, value: float) -> int:
        return int(self.counts[self.values == value].sum())

    @cached_property
    def usual(self) -> np.ndarray:
        """The rows that are neither written like a code nor wild. A code is measured against these."""
        others = self.y[~np.isin(self.y, _USUAL_CODES)]
        return others[~far_out(others)]

    @cached_property
    def tail(self) -> Tail | None:
        if len(self.usual) < defaults.TARGET_CODE_MIN_OTHER_ROWS or np.ptp(self.usual) == 0:
            return None
        return Tail.of(self.usual)


def find_codes(y: np.ndarray, frame: pd.DataFrame) -> list[float]:
    """Return the values that stand for missing, in rising order. All of `y` is finite."""
    codes: list[float] = []
    while found := _outermost_codes(y, frame):  # One code can hide another.
        codes += found
        kept = ~np.isin(y, found)
        y, frame = y[kept], frame[kept]
    return sorted(codes)


def _outermost_codes(y: np.ndarray, frame: pd.DataFrame) -> list[float]:
    if len(y) <= defaults.TARGET_CODE_MIN_OTHER_ROWS:
        return []
    target = _Target(y, *np.unique(y, return_counts=True))
    written_like_codes = np.intersect1d(target.values, _USUAL_CODES, assume_unique=True).tolist()
    if codes := [value for value in written_like_codes if _is_usual_code(value, target, frame)]:
        return codes
    if codes := _negative_codes(target):
        return codes
    extremes = {float(target.values[0]), float(target.values[-1])}
    return [value for value in extremes if _is_unusual_code(value, target, frame)]


def _is_usual_code(value: float, target: _Target, frame: pd.DataFrame) -> bool:
    """Judge a value that is written like a code."""
    if target.tail is None:
        return False
    is_short = -10 < value < _LEAST_LONG_CODE
    ratio = target.tail.ratio(value)
    if ratio <= 1:
        return not is_short and _is_spike(value, target, target.tail.centre)
    if ratio < defaults.TARGET_CODE_MIN_RATIO:
        return False
    are_few = not has_many_values(target.usual)
    are_prices = value > 0 and _are_prices(target.values[target.values < value])
    if are_prices and (is_short or are_few):
        return False
    if ratio < defaults.TARGET_CODE_PLAIN_RATIO:
        chance = target.tail.chance(value, target.count(value))
        if are_prices or are_few or chance > defaults.TARGET_CODE_MAX_CHANCE:
            return False
    may_be_an_amount = value > 0 and (is_short or are_prices or are_few)
    return not (may_be_an_amount and _is_explained(value, target, frame))


def _is_spike(value: float, target: _Target, centre: float) -> bool:
    """Tell whether a value inside a long tail has far more rows than any value near it. A cap has none beyond it."""
    count = target.count(value)
    if count < defaults.TARGET_CODE_SPIKE_RATIO or value == centre:
        return False
    positions = (target.usual - centre) / (value - centre)  # The centre is at 0, and the value at 1.
    if not 0 < np.mean(positions > 1) <= defaults.TARGET_CODE_SPIKE_MAX_SHARE_BEYOND:
        return False
    near = target.usual[positions > 0.5]
    _, counts = np.unique(near, return_counts=True)
    return count >= defaults.TARGET_CODE_SPIKE_RATIO * counts.max() and not _are_prices(target.usual)


def _are_prices(values: np.ndarray) -> bool:
    """Tell whether many of the values end in 9, as 199 and 4.99 do."""
    cents = np.round(np.unique(values) * 100)
    ends_in_nine = (cents % 1000 == 900) | (cents % 100 == 99)
    return bool(ends_in_nine.sum() > defaults.TARGET_CODE_PRICE_SHARE * len(cents))


def _negative_codes(target: _Target) -> list[float]:
    """Return codes such as -1 and -99 where they are the only negative values, however near the others they lie."""
    is_negative = target.values < 0
    if not 0 < is_negative.sum() <= _MOST_NEGATIVE_CODES:
        return []
    negatives = target.values[is_negative].tolist()
    if target.counts[is_negative].sum() > len(target.y) / 2:
        return []
    if not all(_is_written_like_a_negative_code(value, target.count(value)) for value in negatives):
        return []
    if not has_many_values(target.values[~is_negative]) or _runs_on_below_zero(target):
        return [value for value in negatives if value < _SURVEY_CODES.start]
    return negatives


def _is_written_like_a_negative_code(value: float, count: int) -> bool:
    repeats = count >= defaults.TARGET_MISSING_CODE_MIN_ROWS
    return value == -1 or value in _USUAL_CODES or (repeats and value in _SURVEY_CODES)


def _runs_on_below_zero(target: _Target) -> bool:
    """Tell whether small negative numbers just continue the scale, as degrees of frost do."""
    just_below = max(target.count(value) for value in _SURVEY_CODES)
    just_above = max(target.count(value) for value in range(3))
    if just_below == 1 and _is_expected_minimum(target):
        return True
    if (target.values % 1).any() or just_below > 2 * just_above:
        return False
    return just_below < defaults.TARGET_CODE_MIN_ROWS_BESIDE_COUNTS or target.count(-2) > 0


def _is_expected_minimum(target: _Target) -> bool:
    """Tell whether the least value lies just below the next ones, in a sample that reaches about as far both ways."""
    least, second, *_, tenth = target.values[:10]
    centre = np.median(target.y)
    return bool(second - least <= tenth - second and target.values[-1] - centre < 2 * (centre - least))


def _is_unusual_code(value: float, target: _Target, frame: pd.DataFrame) -> bool:
    """Judge a least or greatest value by its rows and the other columns. Zero is so often a true "none"."""
    count = target.count(value)
    if value == 0 or count < defaults.TARGET_MISSING_CODE_MIN_ROWS:
        return False
    others = target.y[target.y != value]
    if not has_many_values(others):
        return False
    is_only_negative = value < 0 <= others.min()
    tail = Tail.of(others)
    is_far = tail.ratio(value) >= defaults.TARGET_WILD_MIN_RATIO
    if is_only_negative and is_far and count < len(others) and not _is_explained(value, target, frame):
        return True
    return bool(is_only_negative or is_far) and is_shared_code(frame, target.y == value, value)


def _is_explained(value: float, target: _Target, frame: pd.DataFrame) -> bool:
    """Tell whether most of the value's rows are a group of their own, such as one product at its price."""
    rows = target.y == value
    return bool(explained(frame, rows, code=value).sum() > rows.sum() / 2)

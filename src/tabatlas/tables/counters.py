"""Tells whole numbers that count the rows from those that measure something, or that count time.

Measurements are independent draws, so they tie by chance and their gaps are irregular. A counter's values are handed
out one to a row, which still shows after the rows have been filtered or shuffled.
"""

from collections.abc import Hashable

import numpy as np

from tabatlas import defaults
from tabatlas.tables.names import is_named_like_a_quantity, is_named_like_a_record, is_named_like_time

_UNIX_SECONDS_RANGE = (6e8, 2.5e9)
"""About 1990 to 2050."""
_PERIODS_BY_FACTOR = {10: 4, 100: 53}
"""The quarters of a year in 20154, and its months or weeks in 201512."""


def counts_rows(name: Hashable, values: np.ndarray, distinct: np.ndarray) -> bool:
    """Tell whether whole numbers only number their rows. `values` are in row order, and `distinct` is sorted."""
    if len(distinct) < defaults.SCHEMA_MIN_ROWS_FOR_ROW_ID:
        return False
    if not _is_handed_out(name, values, distinct):
        return False
    return not (is_named_like_a_quantity(name) or is_named_like_time(name) or _could_be_time(distinct))


def _is_handed_out(name: Hashable, values: np.ndarray, distinct: np.ndarray) -> bool:
    gaps = np.diff(distinct)
    ties = len(values) - len(distinct)
    if _ties_too_seldom(gaps, ties):
        return True
    if ties:
        return False

    # What is left is a counter with uneven steps, or a thin sample of one. Neither is proved by its values alone.
    if is_named_like_a_record(name):
        return _is_evenly_spread(distinct) or _are_regular(gaps)
    if len(values) < defaults.COUNTER_MIN_ROWS_WITH_UNEVEN_STEPS or not _is_evenly_spread(distinct):
        return False
    is_rising = bool((np.diff(values) > 0).all())
    return is_rising or _are_regular(gaps)


def _ties_too_seldom(gaps: np.ndarray, ties: int) -> bool:
    """Independent draws tie once for every two times that they fall one step apart, whatever their distribution."""
    neighbours = int((gaps == gaps.min()).sum())
    return neighbours >= defaults.COUNTER_MIN_NEIGHBOURS + defaults.COUNTER_NEIGHBOURS_PER_TIE * ties


def _are_regular(gaps: np.ndarray) -> bool:
    """Among independent draws, the smaller of two adjacent gaps is a uniform share of their sum, from 0 to a half."""
    shares = np.minimum(gaps[:-1], gaps[1:]) / (gaps[:-1] + gaps[1:])
    standard_error = 0.5 / np.sqrt(12 * len(shares))
    return bool(shares.mean() - 0.25 > defaults.COUNTER_REGULARITY_SIGNIFICANCE * standard_error)


def _is_evenly_spread(distinct: np.ndarray) -> bool:
    """Apply the Kolmogorov-Smirnov test for a uniform distribution."""
    positions = (distinct - distinct[0]) / (distinct[-1] - distinct[0])
    distance = np.abs(positions - np.linspace(0, 1, len(distinct))).max()
    return bool(distance * np.sqrt(len(distinct)) < defaults.COUNTER_MAX_UNEVENNESS)


def _could_be_time(distinct: np.ndarray) -> bool:
    return _are_years(distinct) or _are_periods_of_years(distinct) or _are_unix_times(distinct)


def _are_years(distinct: np.ndarray) -> bool:
    first, last = defaults.COUNTER_YEAR_RANGE
    return bool(first <= distinct[0] and distinct[-1] <= last)


def _are_periods_of_years(distinct: np.ndarray) -> bool:
    for factor, last_period in _PERIODS_BY_FACTOR.items():
        years, periods = np.divmod(distinct, factor)
        if _are_years(years) and years[0] < years[-1] and periods.min() >= 1 and periods.max() <= last_period:
            return True
    return False


def _are_unix_times(distinct: np.ndarray) -> bool:
    """Tell whether the values could be seconds or milliseconds since 1970, and are usually a minute or more apart."""
    first, last = _UNIX_SECONDS_RANGE
    for seconds in (distinct, distinct / 1000):
        if first <= seconds[0] and seconds[-1] <= last and np.median(np.diff(seconds)) >= 60:
            return True
    return False

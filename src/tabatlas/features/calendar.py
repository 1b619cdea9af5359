"""Splits a date into a trend and calendar parts, such as the weekday and the month."""

import numpy as np

from tabatlas import defaults
from tabatlas.tables.dates import DAY

CYCLES = {"weekday": 7, "month": 12, "day": 31, "hour": 24}
"""The parts that are encoded as categories as well as numbers, each with its number of levels."""

_FIRST_WEEKDAY = 3
"""1 January 1970 was a Thursday, and Monday is 0."""


def calendar_parts(seconds: np.ndarray) -> dict[str, np.ndarray]:
    """Split wall-clock seconds since 1970 into parts, each counted from 0 and NaN where the date is missing.

    The "trend" is the time in days since 1970, and the "day" is the day of the month.
    """
    missing = np.isnan(seconds)
    known = np.where(missing, 0, seconds)
    days = np.floor(known / DAY).astype(np.int64).astype("datetime64[D]")
    months = days.astype("datetime64[M]")
    years = days.astype("datetime64[Y]")
    parts = {
        "trend": known / DAY,
        "weekday": (days.astype(np.int64) + _FIRST_WEEKDAY) % 7,
        "month": months.astype(np.int64) % 12,
        "day": (days - months).astype(np.int64),
        "day of year": (days - years).astype(np.int64),
        "hour": known % DAY // 3600,
        "minute": known % 3600 // 60,
    }
    return {name: np.where(missing, np.nan, part) for name, part in parts.items()}


def useful_parts(seconds: np.ndarray, forecasting: bool) -> list[str]:
    """Name the parts worth encoding: the trend, and those that vary.

    A forecast also leaves out any part whose cycle the history is too short to show. With six months of
    history, for example, the month would only stand in for the trend.
    """
    parts = calendar_parts(np.unique(seconds[~np.isnan(seconds)]))
    span_days = np.ptp(parts["trend"]) if forecasting else np.inf
    useful = []
    for name, part in parts.items():
        has_enough_history = span_days >= defaults.DATE_MIN_SPAN_DAYS.get(name, 0)
        if name == "trend" or (has_enough_history and np.ptp(part) > 0):
            useful.append(name)
    return useful

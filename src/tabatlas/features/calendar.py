"""A date as a trend and its calendar parts."""

import numpy as np

from tabatlas.tables.dates import DAY

CYCLES = {"weekday": 7, "month": 12, "day": 31, "hour": 24}
"""The parts that are levels as well as numbers, with their counts."""


def calendar_parts(seconds: np.ndarray) -> dict[str, np.ndarray]:
    """Each part of wall-clock seconds since 1970, counted from 0, and NaN where the date is missing."""
    missing = np.isnan(seconds)
    known = np.where(missing, 0, seconds)
    days = np.floor(known / DAY).astype(np.int64).astype("datetime64[D]")
    months, years = days.astype("datetime64[M]"), days.astype("datetime64[Y]")
    parts = {
        "trend": known / DAY,
        "weekday": (days.astype(np.int64) + 3) % 7,
        "month": months.astype(np.int64) % 12,
        "day": (days - months).astype(np.int64),
        "day of year": (days - years).astype(np.int64),
        "hour": known % DAY // 3600,
        "minute": known % 3600 // 60,
    }
    return {name: np.where(missing, np.nan, part) for name, part in parts.items()}


def useful_parts(seconds: np.ndarray, forecasting: bool) -> list[str]:
    """The parts that vary. In a forecast, a part whose cycle has not yet come round would only mislead."""
    parts = calendar_parts(np.unique(seconds[~np.isnan(seconds)]))
    span = np.ptp(parts["trend"]) if forecasting else np.inf
    needed = {"month": 365, "day of year": 365, "day": 730, "weekday": 14, "hour": 2}
    return [
        name for name, part in parts.items() if name == "trend" or (np.ptp(part) > 0 and span >= needed.get(name, 0))
    ]

"""Parses dates and times of day as people write them. Time zones are ignored: a time is what the clock showed."""

import re
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tabatlas.tables.numbers import named_groups

Order = Literal["dmy", "mdy"]
"""Whether the day or the month comes first in a date such as 01/02/2024."""

DAY = 86_400
"""The seconds in a day."""

_FIRST_SHORT_YEAR_OF_1900S = 69
"""As in POSIX, the year 68 is 2068 and the year 69 is 1969."""

MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH_NAMES = "january|february|march|april|may|june|july|august|sept|september|october|november|december"
MONTH_PATTERN = rf"(?P<month_name>{_MONTH_NAMES}|{'|'.join(MONTHS)})"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
_TIME_AFTER_DATE = (
    r"(?P<hour>\d{1,2})[:.](?P<minute>\d\d)(?:[:.](?P<second>\d\d(?:\.\d+)?))? ?(?P<am_pm>[ap]m)?"
    r" ?(?:z|utc|gmt|[-+]\d\d(?::?\d\d)?)?"
)
# The groups `first` and `middle` hold the day and the month, in an order that the cell does not state.
_DATES = (
    r"(?P<year>\d{4})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)",  # 2024-01-31
    r"(?P<first>\d\d?)[-/.](?P<middle>\d\d?)[-/.](?P<year>\d{4})",  # 31/01/2024
    r"(?P<first>\d\d?)[-/](?P<middle>\d\d?)[-/](?P<year>\d\d)",  # 1/31/24
    r"(?P<first>\d\d)\.(?P<middle>\d\d)\.(?P<year>\d\d)",  # 31.01.24
    rf"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?[- /]?{MONTH_PATTERN}[.,]?[- /]?(?P<year>\d{{4}}|\d\d)",  # 31 jan 2024
    rf"{MONTH_PATTERN}\.?[- ](?P<day>\d\d?)(?:st|nd|rd|th)?,?[- ](?P<year>\d{{4}})",  # january 31, 2024
    rf"{MONTH_PATTERN}\.?[- ](?P<year>\d{{4}})",  # jan 2024
    r"(?P<year>(?:19|20)\d\d)(?P<month>\d\d)(?P<day>\d\d)",  # 20240131
    r"(?P<year>(?:19|20)\d\d)-(?P<month>\d\d)",  # 2024-01
)
_DATE_PATTERNS = tuple(rf"^{_WEEKDAY}{date}(?:(?:t|,? +){_TIME_AFTER_DATE})?$" for date in _DATES)
_TIME_PATTERNS = (
    r"^(?P<hour>\d{1,2}):(?P<minute>\d\d)(?::(?P<second>\d\d(?:\.\d+)?))? ?(?P<am_pm>[ap]m)?$",  # 6:30 pm
    r"^(?P<hour>\d\d)\.(?P<minute>\d\d)\.(?P<second>\d\d)$",  # 18.30.00
)
_DAY_AND_MONTH = re.compile(r"\d\d?[-/.]\d\d?[-/.]\d")


def seconds_of(column: pd.Series) -> np.ndarray:
    """Convert a datetime column to seconds since 1970 on its own wall clock, with NaN where it is missing."""
    dtype = column.dtype
    if isinstance(dtype, pd.ArrowDtype):
        dtype = dtype.pyarrow_dtype
    if getattr(dtype, "tz", None) is not None:
        column = column.dt.tz_localize(None)
    timestamps = column.to_numpy().astype("datetime64[ms]")
    return np.where(np.isnat(timestamps), np.nan, timestamps.astype(np.int64) / 1000)


def parse_dates(texts: pa.Array, order: Order | None, clock_only: bool = False) -> np.ndarray:
    """Return seconds since 1970, or since midnight if `clock_only`, with NaN where a cell cannot be parsed.

    Without an `order`, a cell that could be read in two ways is NaN too.
    """
    encoded = pc.utf8_lower(texts).dictionary_encode()
    distinct = encoded.dictionary
    seconds = np.full(len(distinct) + 1, np.nan)  # The last stays NaN, for the missing cells.
    unmatched = np.arange(len(distinct))
    patterns = _TIME_PATTERNS if clock_only else _DATE_PATTERNS
    for pattern in patterns:
        matches = pc.extract_regex(distinct.take(unmatched), pattern)
        matched = matches.is_valid().to_numpy(zero_copy_only=False)
        if matched.any():
            parts = named_groups(matches.drop_null())
            days = 0 if clock_only else _days_since_1970(parts, order)
            seconds[unmatched[matched]] = _seconds_since_midnight(parts) + days * DAY
        unmatched = unmatched[~matched]
        if not len(unmatched):
            break
    return seconds[encoded.indices.fill_null(-1).to_numpy()]


def could_swap_day_and_month(text: str) -> bool:
    """Tell whether the cell starts with a day and a month in digits, in an order that it does not state."""
    return bool(_DAY_AND_MONTH.match(text))


def _number(parts: dict[str, pa.Array], name: str, default: float = 0) -> np.ndarray:
    """Return one part as numbers, with the default where the pattern or the cell does not have it."""
    if name not in parts:
        return np.array(default)
    digits = pc.if_else(pc.equal(parts[name], ""), None, parts[name])
    return digits.cast(pa.float64()).fill_null(default).to_numpy()


def _seconds_since_midnight(parts: dict[str, pa.Array]) -> np.ndarray:
    hour = _number(parts, "hour")
    minute = _number(parts, "minute")
    second = _number(parts, "second")
    if "am_pm" in parts:
        am_pm = parts["am_pm"].to_numpy(zero_copy_only=False)
        hour_of_24 = hour % 12 + np.where(am_pm == "pm", 12, 0)
        hour = np.where(am_pm == "", hour, hour_of_24)
    valid = (hour <= 24) & (minute < 60) & (second < 61)  # This allows 24:00 and a leap second.
    return np.where(valid, hour * 3600 + minute * 60 + second, np.nan)


def _days_since_1970(parts: dict[str, pa.Array], order: Order | None) -> np.ndarray:
    year = _year(parts)
    if "first" not in parts:
        return _day_number(year, _month(parts), _number(parts, "day", default=1))

    first = _number(parts, "first")
    middle = _number(parts, "middle")
    day_first = _day_number(year, month=middle, day=first)
    month_first = _day_number(year, month=first, day=middle)
    if order == "dmy":
        return day_first
    if order == "mdy":
        return month_first
    # Without an order, a date is accepted if only one reading exists, or if the two are the same day.
    day_first_is_certain = np.isnan(month_first) | (day_first == month_first)
    certain_day_first = np.where(day_first_is_certain, day_first, np.nan)
    return np.where(np.isnan(day_first), month_first, certain_day_first)


def _year(parts: dict[str, pa.Array]) -> np.ndarray:
    year = _number(parts, "year")
    has_two_digits = pc.utf8_length(parts["year"]).to_numpy() == 2
    century = np.where(year < _FIRST_SHORT_YEAR_OF_1900S, 2000, 1900)
    return np.where(has_two_digits, century + year, year)


def _month(parts: dict[str, pa.Array]) -> np.ndarray:
    if "month_name" not in parts:
        return _number(parts, "month", default=1)
    abbreviations = pc.utf8_slice_codeunits(parts["month_name"], 0, 3)
    return pc.index_in(abbreviations, pa.array(MONTHS)).to_numpy() + 1


def _day_number(year: np.ndarray, month: np.ndarray, day: np.ndarray) -> np.ndarray:
    """Count the days from 1970 to each date, with NaN for one that does not exist, such as 30 February."""
    months = ((year - 1970) * 12 + month - 1).astype(np.int64).astype("datetime64[M]")
    month_start = months.astype("datetime64[D]").astype(np.int64)
    next_month_start = (months + 1).astype("datetime64[D]").astype(np.int64)
    exists = (month >= 1) & (month <= 12) & (day >= 1) & (day <= next_month_start - month_start)
    return np.where(exists, month_start + day - 1, np.nan)

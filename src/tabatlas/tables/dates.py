"""Dates and times of day as people write them. A column's spelling is found once, then replayed."""

import re
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

Order = Literal["dmy", "mdy"]
"""Which comes first where a date is all digits and its year is last."""

DAY = 86_400
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH_NAMES = "january|february|march|april|may|june|july|august|sept|september|october|november|december"
_MONTH = rf"(?:{_MONTH_NAMES}|{'|'.join(_MONTHS)})"
_CLOCK = (
    r"(?P<hour>\d{1,2})[:.](?P<minute>\d\d)(?:[:.](?P<second>\d\d(?:\.\d+)?))? ?(?P<half>[ap]m)?"
    r" ?(?:z|utc|gmt|[-+]\d\d(?::?\d\d)?)?"
)
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
_CALENDARS = (
    r"(?P<year>\d{4})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)",
    r"(?P<first>\d\d?)[-/.](?P<middle>\d\d?)[-/.](?P<year>\d{4})",
    r"(?P<first>\d\d?)[-/](?P<middle>\d\d?)[-/](?P<year>\d\d)",
    r"(?P<first>\d\d)\.(?P<middle>\d\d)\.(?P<year>\d\d)",
    rf"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?[- /]?(?P<name>{_MONTH})[.,]?[- /]?(?P<year>\d{{4}}|\d\d)",
    rf"(?P<name>{_MONTH})\.?[- ](?P<day>\d\d?)(?:st|nd|rd|th)?,?[- ](?P<year>\d{{4}})",
    rf"(?P<name>{_MONTH})\.?[- ](?P<year>\d{{4}})",
    r"(?P<year>(?:19|20)\d\d)(?P<month>\d\d)(?P<day>\d\d)",
    r"(?P<year>(?:19|20)\d\d)-(?P<month>\d\d)",
)
_SPELLINGS = (
    *(rf"^{_WEEKDAY}{calendar}(?:(?:t|,? +){_CLOCK})?$" for calendar in _CALENDARS),
    r"^(?P<hour>\d{1,2}):(?P<minute>\d\d)(?::(?P<second>\d\d(?:\.\d+)?))? ?(?P<half>[ap]m)?$",
    r"^(?P<hour>\d\d)\.(?P<minute>\d\d)\.(?P<second>\d\d)$",
)
_CLOCK_ONLY = len(_CALENDARS)
_DAY_AND_MONTH = re.compile(r"\d\d?[-/.]\d\d?[-/.]\d")


def seconds_of(column: pd.Series) -> np.ndarray:
    """A datetime column as seconds since 1970 on its own wall clock, with NaN for missing."""
    if getattr(getattr(column.dtype, "pyarrow_dtype", column.dtype), "tz", None) is not None:
        column = column.dt.tz_localize(None)
    stamps = column.to_numpy().astype("datetime64[ms]")
    return np.where(np.isnat(stamps), np.nan, stamps.astype(np.int64) / 1000)


def parse_dates(texts: pa.Array, order: Order | None, clock_only: bool = False) -> np.ndarray:
    """Seconds since 1970 as the wall clock read, or since midnight. NaN where a cell is absent or no date.

    Without an `order`, cells that could be read in two ways are NaN too.
    """
    encoded = pc.utf8_lower(texts).dictionary_encode()
    seconds = np.full(len(encoded.dictionary) + 1, np.nan)
    left = np.arange(len(encoded.dictionary))
    for spelling in _SPELLINGS[_CLOCK_ONLY:] if clock_only else _SPELLINGS[:_CLOCK_ONLY]:
        parts = pc.extract_regex(encoded.dictionary.take(left), spelling)
        found = parts.is_valid().to_numpy(zero_copy_only=False)
        if found.any():
            fields = dict(zip((field.name for field in parts.type), parts.drop_null().flatten(), strict=True))
            seconds[left[found]] = _clock(fields) + (0 if clock_only else _calendar(fields, order) * DAY)
        if not len(left := left[~found]):
            break
    return seconds[encoded.indices.fill_null(-1).to_numpy()]


def could_swap(text: str) -> bool:
    """Whether the cell starts with a day and a month in digits, in an order that it does not state."""
    return bool(_DAY_AND_MONTH.match(text))


def _number(cells: pa.Array | None, default: float) -> np.ndarray:
    if cells is None:
        return np.array(default)
    return pc.if_else(pc.equal(cells, ""), None, cells).cast(pa.float64()).fill_null(default).to_numpy()


def _clock(fields: dict[str, pa.Array]) -> np.ndarray:
    hour, minute, second = (_number(fields.get(name), 0) for name in ("hour", "minute", "second"))
    if "half" in fields:
        half = fields["half"].to_numpy(zero_copy_only=False)
        hour = np.where(half == "", hour, hour % 12 + 12 * (half == "pm"))
    return np.where((hour <= 24) & (minute < 60) & (second < 61), hour * 3600 + minute * 60 + second, np.nan)


def _calendar(fields: dict[str, pa.Array], order: Order | None) -> np.ndarray:
    """Days since 1970."""
    year = _number(fields["year"], 0)
    short = pc.utf8_length(fields["year"]).to_numpy() == 2
    year = year + short * np.where(year < 69, 2000, 1900)
    if "first" not in fields:
        month = _number(fields.get("month"), 1)
        if "name" in fields:
            month = pc.index_in(pc.utf8_slice_codeunits(fields["name"], 0, 3), pa.array(_MONTHS)).to_numpy() + 1
        return _days(year, month, _number(fields.get("day"), 1))
    first, middle = _number(fields["first"], 0), _number(fields["middle"], 0)
    dmy, mdy = _days(year, middle, first), _days(year, first, middle)
    if order:
        return dmy if order == "dmy" else mdy
    return np.where(np.isnan(dmy), mdy, np.where(np.isnan(mdy) | (dmy == mdy), dmy, np.nan))


def _days(year: np.ndarray, month: np.ndarray, day: np.ndarray) -> np.ndarray:
    months = ((year - 1970) * 12 + month - 1).astype(np.int64).astype("datetime64[M]")
    start, end = (edge.astype("datetime64[D]").astype(np.int64) for edge in (months, months + 1))
    return np.where((month >= 1) & (month <= 12) & (day >= 1) & (day <= end - start), start + day - 1, np.nan)

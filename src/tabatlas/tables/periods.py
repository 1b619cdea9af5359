"""Rewrites months, quarters and weeks, such as 03/2020, 2015Q1 and 2020-W05, as the dates on which they start."""

import datetime
import re

import pyarrow as pa
import pyarrow.compute as pc

from tabatlas.tables.dates import MONTH_PATTERN, MONTHS

_YEAR = r"(?P<year>(?:19|20)\d\d)"
_MONTH = r"(?P<month>0?[1-9]|1[0-2])"
_GAP = r"[-/ ]?"
_PERIODS = tuple(
    re.compile(pattern)
    for pattern in (
        rf"{_MONTH}[-/]{_YEAR}",  # 03/2020
        rf"{_YEAR}(?:/|{_GAP}m){_MONTH}",  # 2020/03 and 2015m03
        rf"{_YEAR}{_GAP}{MONTH_PATTERN}\.?",  # 2015 mar
        rf"{_YEAR}{_GAP}q(?P<quarter>[1-4])",  # 2015q1
        rf"q(?P<quarter>[1-4]){_GAP}{_YEAR}",  # q1 2015
        rf"{_YEAR}{_GAP}w(?P<week>[0-4]?\d|5[0-3])",  # 2020-w05
        _YEAR,
    )
)
_SPAN = re.compile(r"(\d{4}-\d\d-\d\d)/\d{4}-\d\d-\d\d")
"""This is how pandas writes a week."""


def with_periods_as_dates(texts: pa.Array) -> pa.Array:
    """Replace each period by its first day, as in 2015-01-01. Any other text stays."""
    encoded = pc.utf8_lower(texts).dictionary_encode()
    first_days = [_first_day(text) for text in encoded.dictionary.to_pylist()]
    return pa.array(first_days, texts.type).take(encoded.indices)


def _first_day(text: str) -> str:
    if span := _SPAN.fullmatch(text):
        return span[1]
    for pattern in _PERIODS:
        if period := pattern.fullmatch(text):
            return _start(period.groupdict()).isoformat()
    return text


def _start(parts: dict[str, str]) -> datetime.date:
    year = int(parts["year"])
    if "week" in parts:
        # Counting on from ISO week 1 also serves the calendars that have a week 0, or a week 53 in every year.
        return datetime.date.fromisocalendar(year, 1, 1) + datetime.timedelta(weeks=int(parts["week"]) - 1)
    if "quarter" in parts:
        return datetime.date(year, 3 * int(parts["quarter"]) - 2, 1)
    if "month_name" in parts:
        return datetime.date(year, MONTHS.index(parts["month_name"][:3]) + 1, 1)
    return datetime.date(year, int(parts.get("month", 1)), 1)

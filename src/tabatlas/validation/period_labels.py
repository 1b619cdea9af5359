"""Puts labels of periods in order, such as "March", "Jan-15", "FY2012", "2012/13" or "week 7"."""

import re

import numpy as np

from tabatlas.tables.cells import MISSING

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = re.compile(
    r"(jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(t|tember)?|oct(ober)?|(nov|dec)(ember)?)"
    r"\.?([ '/-]+(?P<number>\d\d))?"
)
_NUMBERED = re.compile(
    r"(fy|year|y|quarter|q|month|m|week|wk|w|day|d|period|p|wave|t)[ _-]?(?P<number>\d{1,4})"
    r"|(fy ?)?(?P<year>(19|20)\d\d)[/-](\d\d|(19|20)\d\d)"
)
_CENTURY_TURN = 69
"""A two-digit year from here on is of the last century, as POSIX has it."""
_DAYS_IN_A_MONTH = range(28, 32)


def number_periods(texts: list[str]) -> np.ndarray | None:
    """A number for each text that sorts as its period does, or NaN for a missing one. It is None for other labels."""
    labels = {text.lower() for text in texts} - MISSING
    if not labels:
        return None
    numbers = _number_months(labels) or _number_counts(labels)
    return None if numbers is None else np.array([numbers.get(text.lower(), np.nan) for text in texts], float)


def _number_months(labels: set[str]) -> dict[str, int] | None:
    """Two digits after a month are its year, unless they run through the days of a month."""
    parts = {}
    for label in labels:
        found = _MONTH.fullmatch(label)
        if found is None:
            return None
        parts[label] = _MONTHS.index(label[:3]), int(found["number"] or 0)
    numbers = {number for _, number in parts.values()}
    if max(numbers) in _DAYS_IN_A_MONTH and len(numbers) in _DAYS_IN_A_MONTH:
        return {label: 31 * month + day for label, (month, day) in parts.items()}
    return {label: 12 * ((year - _CENTURY_TURN) % 100) + month for label, (month, year) in parts.items()}


def _number_counts(labels: set[str]) -> dict[str, int] | None:
    """All must be written in one way, and no two may have the same number."""
    numbers = {}
    for label in labels:
        found = _NUMBERED.fullmatch(label)
        if found is None:
            return None
        numbers[label] = int(found["number"] or found["year"])
    writings = {re.sub(r"\d+", "", label) for label in labels}
    return numbers if len(writings) == 1 and len(set(numbers.values())) == len(labels) else None

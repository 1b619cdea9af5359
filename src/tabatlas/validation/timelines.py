"""Finds the columns that say when each row happened, if the table looks like the history for a forecast.

A date is not enough, since it may be one more fact about a row, as a date of birth is. The table must be a panel, in
which each series has one row a period, or else a log that is kept in order of time.
"""

import re
from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from tabatlas import defaults
from tabatlas.core.errors import AtlasError
from tabatlas.tables.dates import DAY
from tabatlas.tables.names import words_in
from tabatlas.tables.training import TypedTable
from tabatlas.validation.columns import Times, date_part, read_times
from tabatlas.validation.sets import count_pairs, sets_of

_FACT_ABOUT_A_ROW = re.compile(
    r"birth|\b(born|dob|bday|hired?|founded|established|built|manufactured?|expiry|expires|expiration)\b"
    r"|gebur|geboren|naissance|nacimiento|nascimento|nascita"
)
_PERIOD_COUNTER = re.compile(r"(t|time|step|time ?step|period|date|year ?month|yyyymm)( (number|num|no|index|idx|id))?")

_NAMES_BESIDE_A_LONE_PART = {"", "date", "time", "calendar", "fiscal", "sale", "sales", "report", "trading", "business"}


class Timeline(NamedTuple):
    """The time's columns, from the coarsest down, and the sentence that says why they were taken for that."""

    columns: tuple[Hashable, ...]
    reason: str


def find_timeline(table: TypedTable) -> Timeline | None:
    """A column of dates if one will do, and otherwise a date in several columns, a year or a counter of periods."""
    dates = [(column.name,) for column in table.schema.used if column.format.type == "date"]
    counters = [(name,) for name in _period_counters(table)]
    return _best_of(table, dates) or _best_of(table, [*_dates_in_parts(table), *counters])


def _best_of(table: TypedTable, candidates: Sequence[tuple[Hashable, ...]]) -> Timeline | None:
    """A panel's time if there is one, and otherwise the first date that a log is sorted by."""
    readable = list(_read_candidates(table, candidates))
    for columns, times in readable:
        series = _series_columns(table, columns, times)
        if series is not None:
            subject = f"Each {_listed(series)} has" if series else "The table has"
            return Timeline(
                columns, f"{subject} one row for each {_listed(columns)}, as in the history for a forecast."
            )
    for columns, times in readable:
        if (times.are_dates or len(columns) > 1) and _is_log(times):
            return Timeline(columns, f"The rows are sorted by {_listed(columns)}, as in a log of events.")
    return None


def _listed(names: tuple[Hashable, ...]) -> str:
    *others, last = map(repr, names)
    return f"{', '.join(others)} and {last}" if others else last


def _read_candidates(
    table: TypedTable, candidates: Sequence[tuple[Hashable, ...]]
) -> Iterator[tuple[tuple[Hashable, ...], Times]]:
    """Those that nearly every row has, and that are not named as a fact about the row."""
    for columns in dict.fromkeys(candidates):
        if _FACT_ABOUT_A_ROW.search(" ".join(words_in(columns[0]))):
            continue
        try:
            times = read_times(table, columns)
        except AtlasError:  # A column such as "day" may hold any words.
            continue
        if np.mean(~np.isnan(times.numbers)) >= defaults.TIME_ORDER_MIN_KNOWN_SHARE:
            yield columns, times


def _dates_in_parts(table: TypedTable) -> Iterator[tuple[Hashable, ...]]:
    """The columns that are named as parts of one date. A part that is the same in every row is left out."""
    by_date: dict[str, dict[str, Hashable]] = {}
    for column, values in zip(table.schema.used, table.values, strict=True):
        named = date_part(column.name)
        if named is None or column.format.type == "date":
            continue
        if values.numbers is None or _are_whole(values.numbers):
            part, rest_of_name = named
            by_date.setdefault(rest_of_name, {}).setdefault(part, column.name)
    for rest_of_name, parts in sorted(by_date.items(), key=lambda item: -len(item[1])):
        within_year = next((part for part in ("month", "week", "quarter") if part in parts), None)
        chosen = [part for part in ("year", within_year, "day", "hour") if part in parts]
        if chosen == ["hour"] or (len(chosen) == 1 and rest_of_name not in _NAMES_BESIDE_A_LONE_PART):
            continue  # A column such as "rainy day" or "rent per month" is no time.
        # The full date comes first. If it fails, a finer part may be something else, such as a weekday.
        for count in range(len(chosen), 0, -1):
            yield tuple(parts[part] for part in chosen[:count])


def _are_whole(numbers: np.ndarray) -> bool:
    return not np.isinf(numbers).any() and not (np.nan_to_num(numbers) % 1).any()


def _period_counters(table: TypedTable) -> Iterator[Hashable]:
    """Numbers that are named as time, and years under any name."""
    first_year, last_year = defaults.SCHEMA_YEAR_RANGE
    for column, values in zip(table.schema.used, table.values, strict=True):
        if _PERIOD_COUNTER.fullmatch(" ".join(words_in(column.name))):
            yield column.name
        elif values.numbers is not None:
            known = values.numbers[~np.isnan(values.numbers)]
            if len(known) and first_year <= known.min() and known.max() <= last_year and _are_whole(known):
                yield column.name


def _series_columns(table: TypedTable, time_columns: tuple[Hashable, ...], times: Times) -> tuple[Hashable, ...] | None:
    """The columns that name a panel's series. A single series needs none, and a table that is no panel gives None.

    Two rows of one series never share a period, while by chance many would. Columns are added one at a time, each
    the one under which such clashes fall furthest short of chance.
    """
    rows = _rows_of_some_periods(times.numbers)
    periods = sets_of(times.numbers[rows])
    if periods.max() + 1 < defaults.PANEL_MIN_PERIODS:
        return None
    if periods.max() + 1 >= (1 - defaults.PANEL_MAX_CLASH_SHARE) * len(rows):
        return () if times.step is not None and len(rows) >= defaults.TIME_ORDER_MIN_MOMENTS else None

    chance_of_clash = count_pairs(periods) / (len(rows) * (len(rows) - 1) / 2)
    least_expected = max(defaults.PANEL_MIN_EXPECTED_CLASHES, defaults.PANEL_MIN_FILL * len(rows) / 2)
    keys = _possible_keys(table, time_columns, rows)
    chosen: list[Hashable] = []
    series = np.zeros(len(rows), np.int64)
    for _ in range(defaults.PANEL_MAX_KEYS):
        trials = []
        for name, codes in keys.items():
            finer = sets_of(series, codes)
            expected = count_pairs(finer) * chance_of_clash
            if expected >= least_expected:
                clashes = count_pairs(sets_of(finer, periods))
                trials.append(((expected - clashes) / np.sqrt(expected), clashes / expected, name, finer))
        if not trials:
            return None
        _, clash_share, name, series = max(trials, key=lambda trial: trial[0])
        chosen.append(name)
        del keys[name]
        if clash_share <= defaults.PANEL_MAX_CLASH_SHARE:
            return tuple(chosen)
    return None


def _rows_of_some_periods(times: np.ndarray) -> np.ndarray:
    """The rows that have a time. In a long table, those of evenly spaced periods show a panel just as well."""
    rows = np.flatnonzero(~np.isnan(times))
    distinct, periods = np.unique(times[rows], return_inverse=True)
    stride = min(len(rows) // defaults.PANEL_SAMPLE_ROWS, len(distinct) // defaults.TIME_ORDER_MIN_MOMENTS)
    return rows[periods % max(stride, 1) == 0]


def _possible_keys(
    table: TypedTable, time_columns: tuple[Hashable, ...], rows: np.ndarray
) -> dict[Hashable, np.ndarray]:
    """The columns whose values come back often enough to name series, with categories first."""
    keys = []
    for column, codes in zip(table.schema.used, table.value_codes, strict=True):
        is_time = column.name in time_columns or _is_calendar_part(column.name)
        if not is_time and codes.max() < len(codes) / defaults.PANEL_MIN_ROWS_A_SERIES:
            keys.append((column.levels is None, column.name, codes[rows]))
    keys.sort(key=lambda key: key[0])
    return {name: codes for _, name, codes in keys[: defaults.PANEL_MAX_CANDIDATES]}


def _is_calendar_part(name: Hashable) -> bool:
    """Beside such a column, the year would pass for a series and the month for its time."""
    return date_part(name) in (("year", ""), ("quarter", ""), ("month", ""))


def _is_log(times: Times) -> bool:
    """Whether the rows run from old to new or from new to old, throughout or within each of several long runs."""
    known = times.numbers[~np.isnan(times.numbers)]
    _, moments, counts = np.unique(known, return_inverse=True, return_counts=True)
    if len(counts) < defaults.TIME_ORDER_MIN_MOMENTS:
        return False
    if times.are_dates and np.ptp(known) > defaults.TIME_ORDER_MAX_DAYS * DAY and times.step is None:
        return False  # Scattered over a lifetime, they are rather the dates on which things came to be.
    ranks = (counts.cumsum() - counts / 2)[moments]
    if abs(np.corrcoef(ranks, np.arange(len(known)))[0, 1]) > defaults.TIME_ORDER_MIN_CORRELATION:
        return True
    steps = np.diff(moments)
    forward_share = np.mean(steps[steps != 0] > 0)
    return bool(max(forward_share, 1 - forward_share) >= defaults.TIME_ORDER_MIN_ONE_WAY_SHARE)

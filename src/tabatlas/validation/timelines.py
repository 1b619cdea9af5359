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
from tabatlas.validation.sets import count_pairs, first_rows, sets_of

_FACT_ABOUT_A_ROW = re.compile(
    r"birth|first regist|gebur|geboren|naissance|nacimiento|nascimento|nascita|\b(born|dob|bday|hired?|founded|since"
    r"|established|built|construct\w*|opened|installed|manufactured?|expiry|expires|expiration)\b"
)
_PERIOD_COUNTER = re.compile(
    r"(t|ts|time|time ?stamp|step|time ?step|period|wave|cycle|date|year ?month|yyyymm)( (number|num|no|index|idx|id))?"
)
_PLAINLY_A_PERIOD = re.compile(r"[a-z]{3,9}[ '/-]+\d\d|fy.*|\d{4}[/-]\d+|(day|d|week|wk|month|year|period)[ _-]\d+")
"""Labels that are time under any name. "P7" or "Q3" may as well be a patient or a question."""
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
            return Timeline(columns, f"{subject} a row for each {_listed(columns)}, as in the history for a forecast.")
    for columns, times in readable:
        if (times.are_dates or len(columns) > 1) and _is_log(times):
            return Timeline(columns, f"The rows are sorted by {_listed(columns)}, as in a log of events.")
    return None


def _listed(names: tuple[Hashable, ...]) -> str:
    *others, last = (repr(name) if isinstance(name, str) else f"column {name}" for name in names)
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
        if len(chosen) == 1 and not _is_time_alone(chosen[0], parts[chosen[0]], rest_of_name):
            continue
        # The full date comes first. If it fails, a finer part may be something else, such as a weekday.
        for count in range(len(chosen), 0, -1):
            yield tuple(parts[part] for part in chosen[:count])


def _is_time_alone(part: str, name: Hashable, rest_of_name: str) -> bool:
    """An hour comes round again, a "rainy day" is no date, and a single letter may stand for anything."""
    return part != "hour" and rest_of_name in _NAMES_BESIDE_A_LONE_PART and len(str(name)) > 1


def _are_whole(numbers: np.ndarray) -> bool:
    return not np.isinf(numbers).any() and not (np.nan_to_num(numbers) % 1).any()


def _period_counters(table: TypedTable) -> Iterator[Hashable]:
    """Columns that are named as time, and years and labels of periods under any name."""
    first_year, last_year = defaults.SCHEMA_YEAR_RANGE
    for column, values in zip(table.schema.used, table.values, strict=True):
        is_named_so = _PERIOD_COUNTER.fullmatch(" ".join(words_in(column.name)))
        if values.numbers is not None:
            known = values.numbers[~np.isnan(values.numbers)]
            are_years = len(known) and first_year <= known.min() and known.max() <= last_year and _are_whole(known)
            if are_years or (is_named_so and not _are_settings(known)):
                yield column.name
        elif is_named_so or (
            column.levels is not None and _PLAINLY_A_PERIOD.fullmatch(column.levels.labels[0].lower())
        ):
            yield column.name


def _are_settings(numbers: np.ndarray) -> bool:
    """Whether they are a few spaced values, as the durations in an experiment are."""
    return len(np.unique(numbers)) < defaults.PANEL_MIN_SPACED_PERIODS and Times(numbers).step != 1


def _series_columns(table: TypedTable, time_columns: tuple[Hashable, ...], times: Times) -> tuple[Hashable, ...] | None:
    """The columns that name a panel's series. A single series needs none, and a table that is no panel gives None.

    Two rows of one series seldom share a period, while by chance many would. Columns are added one at a time, each
    the one under which such clashes fall furthest short of chance.
    """
    numbers, _ = times.periods()
    rows = _different_records(table, _rows_of_some_periods(numbers), numbers)
    periods = sets_of(numbers[rows])
    if periods.max() + 1 < defaults.PANEL_MIN_PERIODS:
        return None
    if periods.max() + 1 >= (1 - defaults.PANEL_MAX_CLASH_SHARE) * len(rows):
        return () if Times(numbers).step is not None and len(rows) >= defaults.TIME_ORDER_MIN_MOMENTS else None

    keys = _possible_keys(table, time_columns, rows)
    chosen: list[Hashable] = []
    untidy_keys = None
    series = np.zeros(len(rows), np.int64)
    for _ in range(defaults.PANEL_MAX_KEYS):
        trials = {name: _Clashes.of(sets_of(series, codes), periods) for name, codes in keys.items()}
        telling = [name for name, clashes in trials.items() if clashes.is_telling]
        if not telling:
            break
        name = max(telling, key=lambda name: trials[name].shortfall)
        chosen.append(name)
        series = sets_of(series, keys.pop(name))
        if trials[name].share <= defaults.PANEL_MAX_CLASH_SHARE:
            return tuple(chosen)
        is_plain = trials[name].shortfall >= defaults.PANEL_UNTIDY_MIN_SHORTFALL
        if untidy_keys is None and is_plain and _are_even(sets_of(series, periods)):
            untidy_keys = tuple(chosen)
    return untidy_keys


class _Clashes(NamedTuple):
    """The pairs of `rows` that share a series and a period: those `found`, and those `expected` by chance."""

    found: float
    expected: float
    rows: int

    @classmethod
    def of(cls, series: np.ndarray, periods: np.ndarray) -> "_Clashes":
        all_pairs = len(series) * (len(series) - 1) / 2
        expected = count_pairs(series) * count_pairs(periods) / all_pairs
        return cls(count_pairs(sets_of(series, periods)), expected, len(series))

    @property
    def is_telling(self) -> bool:
        return self.expected >= max(defaults.PANEL_MIN_EXPECTED_CLASHES, defaults.PANEL_MIN_FILL * self.rows / 2)

    @property
    def share(self) -> float:
        return self.found / self.expected

    @property
    def shortfall(self) -> float:
        """In standard deviations."""
        return float((self.expected - self.found) / np.sqrt(self.expected))


def _are_even(cells: np.ndarray) -> bool:
    """Whether most rows lie in cells of one size, as when each shop has two rows a day, or a few were corrected."""
    rows_by_size = np.bincount(np.bincount(cells)[cells])
    return bool(rows_by_size.max() >= defaults.PANEL_UNTIDY_MIN_EVEN_SHARE * len(cells))


def _different_records(table: TypedTable, rows: np.ndarray, times: np.ndarray) -> np.ndarray:
    """The rows without those that were entered twice. Classes and small counts repeat by nature, so all then stay."""
    y = table.data.coded_y[rows]
    if len(np.unique(y)) < len(rows) / 10:
        return rows
    compared = [codes[rows] for codes in table.value_codes[: defaults.PANEL_MAX_CANDIDATES]]
    return rows[first_rows(sets_of(y, times[rows], *compared))]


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

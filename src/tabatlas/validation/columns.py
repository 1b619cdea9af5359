"""The time column and the group column as numbers, whether or not the learners use them."""

import re
from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

from tabatlas import defaults
from tabatlas.core.errors import AtlasError
from tabatlas.tables.cells import Cells
from tabatlas.tables.dates import DAY
from tabatlas.tables.formats import Conventions, Format, recognise
from tabatlas.tables.levels import Levels
from tabatlas.tables.names import words_in
from tabatlas.tables.schema import Schema
from tabatlas.tables.training import TypedTable
from tabatlas.validation.period_labels import number_periods

_DAYS_IN = {"hour": 1 / 24, "day": 1, "week": 7, "month": 30.4, "quarter": 91.3, "year": 365.25}
_PART_NAMES = {
    "year": r"year|yr|yyyy|^y$|jahr|annee|ano|anno",
    "quarter": r"quarter|qtr",
    "month": r"month( of year)?|mnth|mon|mo|mm|^m$|monat|mois|mes|mese",
    "week": r"week( ?of ?year)?|wk|woche|semaine|semana",
    "day": r"day( ?of ?(month|year))?|dd|^d$|tag|jour|dia|giorno",
    "hour": r"hour|hr",
}
"""The parts of a date, from the coarsest down, and how a column of each is named."""
_WEEKDAY = re.compile(r"day (of |in )?(the )?week|week day")


class Times(NamedTuple):
    """Each row's time.

    Attributes:
        numbers: They sort as the times do, and are NaN where the time is missing. Dates are in seconds.
        are_dates: Whether they were read from one column of dates.
        unit: For others, the word for a step of 1, such as "month".
    """

    numbers: np.ndarray
    are_dates: bool = False
    unit: str = "period"

    @property
    def step(self) -> float | None:
        """The gap between one distinct time and the next, if most are about the same."""
        gaps = np.diff(np.unique(self.numbers[~np.isnan(self.numbers)]))
        if not len(gaps):
            return None
        usual = float(np.quantile(gaps, 0.5, method="lower"))
        is_usual = np.isclose(gaps, usual, rtol=defaults.VALIDATION_STEP_TOLERANCE, atol=0)
        return usual if is_usual.mean() > 0.5 else None

    def periods(self) -> tuple[np.ndarray, str]:
        """Numbers that rows of one period share, and the word for a period.

        Each distinct time is a period, except that dates which follow no regular step are counted in days.
        """
        step = self.step
        if not self.are_dates:
            return self.numbers, self.unit if step == 1 else "period"
        if step is None:
            return np.floor(self.numbers / DAY), "day"
        units = (
            unit for unit, days in _DAYS_IN.items() if abs(step / DAY / days - 1) < defaults.VALIDATION_STEP_TOLERANCE
        )
        return self.numbers, next(units, "period")


def date_part(name: Hashable) -> tuple[str, str] | None:
    """Which part of a date a column is named as, and the rest of its name, such as ("month", "arrival")."""
    spelled = " ".join(words_in(name))
    if _WEEKDAY.search(spelled):
        return None
    for part, pattern in reversed(_PART_NAMES.items()):  # The finest first, since a "day of year" is a day.
        found = re.search(rf"\b({pattern})\b( (number|num|no|nr|index|idx|id)\b)?", spelled)
        if found:
            return part, (spelled[: found.start()] + spelled[found.end() :]).strip()
    return None


def read_groups(table: TypedTable, name: Hashable) -> np.ndarray:
    """A code from 0 for each row's group. A row without a value is a group of its own."""
    cells = Cells.of(table.data.frame[name])
    levels = Levels.learn(cells)
    groups = levels.encode(cells).astype(np.int64) - 1
    is_missing = groups >= levels.count
    groups[is_missing] = levels.count + np.arange(is_missing.sum())
    return groups


def read_times(table: TypedTable, names: tuple[Hashable, ...]) -> Times:
    """The time that one column gives, or that several give together, such as a year, a month and a day."""
    column_format, numbers = _read(table, names[0])
    for name in names[1:]:
        _, finer = _read(table, name)
        least = np.nanmin(finer)
        numbers = numbers * (np.nanmax(finer) - least + 1) + (finer - least)
    part = date_part(names[-1])
    are_dates = len(names) == 1 and column_format.type == "date"
    return Times(numbers, are_dates, "period" if part is None else part[0])


def _read(table: TypedTable, name: Hashable) -> tuple[Format, np.ndarray]:
    for column, values in zip(table.schema.used, table.values, strict=True):
        if column.name == name and values.numbers is not None:
            return column.format, values.numbers
    frame = table.data.frame
    found = recognise(frame[name])
    if found.type == "words":
        return found, _read_labels(name, Cells.of(frame[name]))
    kind = "number" if found.type == "number" else "date"
    (column,) = Schema.infer(frame[[name]], kinds={name: kind}).columns
    return column.format, column.format.read(frame[name], Conventions.of(frame))


def _read_labels(name: Hashable, cells: Cells) -> np.ndarray:
    numbers = number_periods(cells.texts)
    if numbers is None:
        raise AtlasError(f"The time column {name!r} holds neither dates nor numbers. Choose another column.")
    return numbers[cells.positions]

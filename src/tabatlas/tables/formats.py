"""How a column is written: as numbers, dates, times of day or words, and with which decimal mark or date order.

`recognise` decides that once, at fit, and `Format.read` replays the decision on any later table.
"""

import logging
import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tabatlas import defaults
from tabatlas.core.errors import TableError
from tabatlas.core.progress import Count, tally
from tabatlas.tables.cells import spell
from tabatlas.tables.dates import Order, could_swap_day_and_month, parse_dates, seconds_of
from tabatlas.tables.numbers import DecimalMark, any_match, as_text, has_leading_zeros, parse_numbers
from tabatlas.tables.periods import with_periods_as_dates

Type = Literal["number", "date", "clock", "words"]
"""What a column's cells are. A "clock" is a time of day without a date, and "words" are any other text."""

Notation = tuple[DecimalMark | None, Order | None]
"""One column's decimal mark and date order."""

_PERIODS = "periods"
_ATTRS_KEY = "tabatlas"
_CERTAIN_DECIMAL_POINT = r"^-?(0\.\d+|\d+\.(\d\d?|\d{4,}))$"
"""Matches a number whose point cannot be a thousands mark, such as 0.125 or 12.5, but not 1.234."""


@dataclass(frozen=True)
class Conventions:
    """A table's decimal mark and date order, as far as they are known. They travel in `DataFrame.attrs`."""

    decimal: DecimalMark | None = None
    order: Order | None = None
    first_row: int = 0
    """For a piece of a longer file, the number of rows before it, so that messages can name the right row."""
    by_column: dict[str, Notation] | None = None
    """For a piece of a longer file, the notations that the whole file shows for columns that have their own.

    This is None for a whole table, whose columns can still be judged by their own cells.
    """

    @classmethod
    def of(cls, frame: pd.DataFrame | pd.Series) -> "Conventions":
        """Return the conventions that are attached to a table or to one of its columns."""
        attached = frame.attrs.get(_ATTRS_KEY, {})
        return cls(
            decimal=attached.get("decimal"),
            order=attached.get("order"),
            first_row=attached.get("first_row", 0),
            by_column=attached.get("by_column"),
        )

    def attach(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Record the conventions on the frame, and return it. pandas copies `attrs` often, so they are kept small."""
        attached: dict[str, Any] = {}
        if self.decimal:
            attached["decimal"] = self.decimal
        if self.order:
            attached["order"] = self.order
        if self.first_row:
            attached["first_row"] = self.first_row
        if self.by_column is not None:
            attached["by_column"] = self.by_column
        frame.attrs[_ATTRS_KEY] = attached
        return frame

    def completed(self, formats: Iterable["Format"]) -> "Conventions":
        """Fill in each unknown convention on which all the columns that show it agree."""
        formats = list(formats)
        marks = {found.decimal for found in formats if found.decimal}
        orders = {found.order for found in formats if found.order}
        decimal = self.decimal
        if decimal is None and len(marks) == 1:
            decimal = marks.pop()
        order = self.order
        if order is None and len(orders) == 1:
            order = orders.pop()
        return Conventions(decimal, order)


def is_from_file(column: pd.Series) -> bool:
    """Tell whether the column was read from a file by this library, which attaches conventions to all it reads."""
    return _ATTRS_KEY in column.attrs


@dataclass(frozen=True)
class Format:
    """How one column is written."""

    type: Type
    decimal: DecimalMark | None = None
    order: Order | None = None
    unit: str = ""
    """The currency, unit or percent sign that the numbers carry. For dates, "periods" if they may be as in 2015Q1."""
    unparsed: int = 0
    """How many cells could not be parsed at fit. If there were any, later ones count as missing and are no error."""
    ambiguous_cell: str = ""
    """A cell that could be read in two ways, such as 01/02/2024, if nothing shows which is right."""
    typical: float = 0.0
    """The typical size of the numbers at fit, which shows if they later gain or lose a factor of 100."""

    def state(self) -> dict[str, Any]:
        return {
            "type": self.type,
            "decimal": self.decimal,
            "order": self.order,
            "unit": self.unit,
            "unparsed": self.unparsed,
            "doubt": self.ambiguous_cell,
            "typical": self.typical,
        }

    @classmethod
    def restore(cls, state: dict[str, Any]) -> "Format":
        return cls(
            type=state["type"],
            decimal=state["decimal"],
            order=state["order"],
            unit=state["unit"],
            unparsed=state["unparsed"],
            ambiguous_cell=state["doubt"],
            typical=state["typical"],
        )

    def with_conventions(self, conventions: Conventions) -> "Format":
        """Take the table's decimal mark or date order, if the column does not show its own."""
        if self.type == "number":
            decimal = self.decimal or conventions.decimal
            # With no sign of decimal commas anywhere, 1.234 is what it seems. Only 1,234 stays ambiguous.
            if decimal or "," not in self.ambiguous_cell:
                return replace(self, decimal=decimal, ambiguous_cell="")
        if self.type == "date":
            order = self.order or conventions.order
            if order:
                return replace(self, order=order, ambiguous_cell="")
        return self

    def ambiguity_message(self, name: object) -> str:
        """Explain the `ambiguous_cell` of the column with this name, and how to resolve it."""
        if self.type == "number":
            return (
                f"In column {name!r}, the comma in {self.ambiguous_cell!r} could mark decimals or thousands. "
                "Name the decimal mark with --decimal, or with read_table(decimal=...) in Python."
            )
        return (
            f"In column {name!r}, {self.ambiguous_cell!r} could have the day or the month first. Say which with "
            "--day-first or --month-first. In Python, use read_table(day_first=...), or give the model "
            f"kinds={{{name!r}: 'date:dmy'}} or 'date:mdy'."
        )

    def parse(self, texts: pa.Array) -> tuple[np.ndarray, set[str]]:
        """Return the values, with NaN where a cell is missing or cannot be parsed, and the units that they carry."""
        if self.type == "number":
            return parse_numbers(texts, self.decimal or ".")
        if self.unit == _PERIODS:
            texts = with_periods_as_dates(texts)
        return parse_dates(texts, self.order, clock_only=self.type == "clock"), set()

    def read(self, column: pd.Series, conventions: Conventions) -> np.ndarray:
        """Read a column as float64, in seconds for dates and times, and report the cells that do not fit."""
        typed_values = _values_if_typed(column, self.type)
        if typed_values is not None:
            return typed_values

        texts = as_text(column)
        expected = self._as_written_in(conventions, column.name)
        values, units = expected.parse(texts)
        is_whole_table = conventions.by_column is None
        if is_whole_table and _is_unparsed(texts, values).any():
            # The other notation is taken only if it loses no cell, so that the column itself is the proof.
            other_values, other_units = expected.alternative(texts).parse(texts)
            lost = np.isnan(other_values) & ~np.isnan(values)
            if not lost.any():
                values = other_values
                units = other_units

        self._check_unit(column.name, units)
        self._check_percent_signs(column.name, values, units)
        unparsed_rows = np.flatnonzero(_is_unparsed(texts, values))
        if len(unparsed_rows):
            first_cell = texts[int(unparsed_rows[0])].as_py()
            expected.report_unparsed(column.name, first_cell, unparsed_rows + conventions.first_row)
        return values

    def respell(self, cells: list[str], conventions: Conventions) -> list[str]:
        """Rewrite each number as `spell` would. Plain digits are left alone, so no id passes through a float."""
        not_plain = [cell for cell in cells if cell and not cell.removeprefix("-").isdecimal()]
        if not not_plain:
            return cells
        texts = as_text(pd.Series(not_plain))
        values, _ = parse_numbers(texts, conventions.decimal or self.decimal or ".")
        replacements = {}
        for cell, text, value in zip(not_plain, texts.to_pylist(), values.tolist(), strict=True):
            if text is None:
                replacements[cell] = ""
            elif not math.isnan(value):
                replacements[cell] = spell(value)
        return [replacements.get(cell, cell) for cell in cells]

    def _as_written_in(self, conventions: Conventions, name: Any) -> "Format":
        """Adapt the format to a later table, whose own conventions come before those seen at fit."""
        if conventions.by_column and name in conventions.by_column:
            decimal, order = conventions.by_column[name]
            return replace(self, decimal=decimal, order=order)
        return replace(self, decimal=conventions.decimal or self.decimal, order=conventions.order or self.order)

    def alternative(self, texts: pa.Array) -> "Format":
        """Return the format to try when this one fails: the other decimal mark, or the other date order."""
        if self.type != "date":
            return replace(self, decimal="." if self.decimal == "," else ",")
        if self.order is None:
            return best_reading(texts.drop_null(), "date")
        return replace(self, order="mdy" if self.order == "dmy" else "dmy")

    def _check_unit(self, name: object, units: set[str]) -> None:
        new_units = units - {self.unit, ""}
        if self.unit and new_units:
            raise TableError(
                f"Column {name!r} was in {self.unit!r} at fit and is now in {min(new_units)!r}. "
                f"Convert its values to {self.unit!r}."
            )

    def _check_percent_signs(self, name: object, values: np.ndarray, units: set[str]) -> None:
        """Raise if percent signs have come or gone and the values have changed size with them, as from 12 to 12%."""
        had_signs = self.unit == "%"
        has_signs = "%" in units
        if had_signs == has_signs or not self.typical:
            return
        size = typical_size(values)
        limit = defaults.SCHEMA_PERCENT_SIZE_RATIO
        if size == 0 or 1 / limit < size / self.typical < limit:
            return
        change = "lost" if had_signs else "gained"
        raise TableError(
            f"Column {name!r} has {change} its percent signs since the model was fitted. As 12% is read as 0.12, its "
            f"typical value has gone from {self.typical:g} to {size:g}. Write it as it was in the training data."
        )

    def report_unparsed(self, name: object, first_cell: str, rows: np.ndarray) -> None:
        """Raise for cells that cannot be parsed, or only warn if the training data had such cells too."""
        if self.type == "date" and not self.order and could_swap_day_and_month(first_cell):
            raise TableError(replace(self, ambiguous_cell=first_cell).ambiguity_message(name))
        noun = "time of day" if self.type == "clock" else self.type
        problem = f"Column {name!r} has {first_cell[:40]!r} in row {rows[0] + 1:,}, which is not a {noun}"
        if not self.unparsed:
            raise TableError(f"{problem} (cells like this: {len(rows):,}). Correct them, or leave them empty.")
        template = "{example} (cells like this: {count:,}). They count as missing."
        tally(Count(template, len(rows), subject=name, example=problem, level=logging.WARNING))


def typical_size(values: np.ndarray) -> float:
    """Return the median absolute value of the finite numbers other than 0, or 0 if there are none."""
    sizes = np.abs(values[np.isfinite(values) & (values != 0)])
    if not len(sizes):
        return 0.0
    return float(np.quantile(sizes, 0.5, method="lower"))


def _values_if_typed(column: pd.Series, wanted: Type) -> np.ndarray | None:
    """Return the values of a column whose dtype is already the wanted type, or None if it must be parsed."""
    kind = column.dtype.kind
    if kind in "biuf" and wanted == "number":
        return column.to_numpy(np.float64, na_value=np.nan)
    if kind == "M" and wanted == "date":
        return seconds_of(column)
    if isinstance(column.dtype, pd.PeriodDtype) and wanted == "date":
        return seconds_of(column.dt.start_time)
    if kind == "m" and wanted == "number":
        return column.dt.total_seconds().to_numpy(np.float64, na_value=np.nan)
    return None


def _is_unparsed(texts: pa.Array, values: np.ndarray) -> np.ndarray:
    """Mark the cells that hold something and yet gave no value."""
    return np.isnan(values) & texts.is_valid().to_numpy(zero_copy_only=False)


def recognise(column: pd.Series, forced: Type | None = None) -> Format:
    """Find a column's format from its own cells. A `forced` type is accepted if even one cell can be parsed as it."""
    if column.dtype.kind in "biufm" and forced != "date":
        return Format("number")
    if column.dtype.kind == "M":
        return Format("date")
    texts = as_text(column).drop_null()
    if not len(texts):
        return Format("words")
    if forced:
        return _recognise_forced(texts, forced)

    sample_size = min(len(texts), defaults.SCHEMA_FORMAT_SAMPLE_CELLS)
    sample = texts.take(np.linspace(0, len(texts) - 1, sample_size, dtype=np.int64))
    most_unparsed_in_sample = 2 * defaults.SCHEMA_MAX_UNPARSED_SHARE * sample_size  # Doubled, to allow for chance.
    candidates: tuple[Type, ...] = ("number", "date", "clock")
    for candidate in candidates:
        if best_reading(sample, candidate).unparsed > most_unparsed_in_sample:
            continue
        found = best_reading(texts, candidate)
        if _is_plausible(found, texts):
            return found
    return Format("words")


def recognise_periods(column: pd.Series) -> Format | None:
    """Return the format of a column of months, quarters or weeks, or None if it holds something else.

    This is apart from `recognise` so that `read_table` leaves such cells as text, which a model may have as levels.
    """
    periods = Format("date", unit=_PERIODS)
    if isinstance(column.dtype, pd.PeriodDtype):
        return periods
    texts = as_text(column).drop_null()
    sample = texts[: defaults.SCHEMA_FORMAT_SAMPLE_CELLS]
    if not any_match(sample, r"\d{4}"):
        return None  # This quick test spares most columns the parsing.
    if any_match(texts, r"^\d{4}$"):
        return None  # Bare years among a few words, as in a column of vintages, are labels.
    for cells in (sample, texts):
        values, _ = periods.parse(cells)
        unparsed = int(np.isnan(values).sum())
        if unparsed >= defaults.SCHEMA_MAX_UNPARSED_SHARE * len(cells):
            return None
    return replace(periods, unparsed=unparsed)


def _recognise_forced(texts: pa.Array, forced: Type) -> Format:
    candidates: tuple[Type, ...] = ("date", "clock") if forced == "date" else (forced,)
    for candidate in candidates:
        found = best_reading(texts, candidate)
        if found.unparsed < len(texts):
            return found
    return Format("words")


def _is_plausible(found: Format, texts: pa.Array) -> bool:
    if found.unparsed > defaults.SCHEMA_MAX_UNPARSED_SHARE * len(texts):
        return False
    if found.type != "number":
        return True
    if has_leading_zeros(texts):
        return False
    # Among a few distinct numbers, a cell such as "5+" is one more level rather than a typing mistake.
    return not found.unparsed or len(pc.unique(texts)) > defaults.SCHEMA_MAX_NUMBERED_LEVELS


def best_reading(texts: pa.Array, wanted: Type) -> Format:
    """Choose the decimal mark or the date order with which most of the texts can be parsed.

    If both choices parse as many, neither is made, and a cell that they read differently is the `ambiguous_cell`.
    """
    first, second = _both_notations(wanted)
    values, units = first.parse(texts)
    unparsed = int(np.isnan(values).sum())

    # In these cases there is no need to parse the column a second time.
    if wanted == "clock" or (wanted == "number" and not any_match(texts, "[.,]")):
        return _with_outcome(Format(wanted), units, unparsed, len(texts))
    sample = texts[: defaults.SCHEMA_FORMAT_SAMPLE_CELLS]
    if wanted == "number" and not unparsed and any_match(sample, _CERTAIN_DECIMAL_POINT):
        return _with_outcome(first, units, unparsed, len(texts))

    second_values, second_units = second.parse(texts)
    second_unparsed = int(np.isnan(second_values).sum())
    if unparsed < second_unparsed:
        return _with_outcome(first, units, unparsed, len(texts))
    if second_unparsed < unparsed:
        return _with_outcome(second, second_units, second_unparsed, len(texts))

    both_unparsed = np.isnan(values) & np.isnan(second_values)
    differing = np.flatnonzero((values != second_values) & ~both_unparsed)
    ambiguous_cell = texts[int(differing[0])].as_py() if len(differing) else ""
    return _with_outcome(Format(wanted, ambiguous_cell=ambiguous_cell), units, unparsed, len(texts))


def _both_notations(wanted: Type) -> tuple[Format, Format]:
    if wanted == "number":
        return Format(wanted, decimal="."), Format(wanted, decimal=",")
    return Format(wanted, order="dmy"), Format(wanted, order="mdy")


def _with_outcome(found: Format, units: set[str], unparsed: int, cells: int) -> Format:
    """Record what parsing gave. Numbers in several units cannot be compared, so then every cell is unparsed."""
    if len(units) > 1:
        unparsed = cells
    return replace(found, unit=min(units, default=""), unparsed=unparsed)

"""How a column is spelled. `recognise` decides that once, and `Format.read` replays it on any later table."""

import logging
import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tabatlas.core.errors import TableError
from tabatlas.core.progress import Count, tally
from tabatlas.tables.cells import spell
from tabatlas.tables.dates import Order, could_swap, parse_dates, seconds_of
from tabatlas.tables.numbers import DecimalMark, as_text, has_leading_zeros, parse_numbers

Type = Literal["number", "date", "clock", "words"]

_SAMPLE = 300
_POINT = r"^-?(0\.\d+|\d+\.(\d\d?|\d{4,}))$"
"""A number whose point cannot mark thousands. One such spares reading the column the other way."""
_MOST_STRAYS = 0.05
"""The share of a column's cells that may be something else while it still counts as numbers or dates."""


@dataclass(frozen=True)
class Conventions:
    """A table's decimal mark and date order, as far as they are known. They travel in `DataFrame.attrs`.

    A piece of a longer file has its `first_row`, and the spelling that the whole file has `shown` for each column.
    """

    decimal: DecimalMark | None = None
    order: Order | None = None
    first_row: int = 0
    shown: dict[str, tuple[DecimalMark | None, Order | None]] | None = None

    @classmethod
    def of(cls, frame: pd.DataFrame | pd.Series) -> "Conventions":
        return cls(**frame.attrs.get("tabatlas", {}))

    @staticmethod
    def marks(column: pd.Series) -> bool:
        """Whether the column was read from a file."""
        return "tabatlas" in column.attrs

    def attach(self, frame: pd.DataFrame) -> pd.DataFrame:
        frame.attrs["tabatlas"] = {key: value for key, value in vars(self).items() if value or value == {}}
        return frame

    def completed(self, formats: Iterable["Format"]) -> "Conventions":
        """With the gaps filled where all the columns that show a convention agree on it."""
        marks, orders = (
            {value for value in values if value}
            for values in zip(*((f.decimal, f.order) for f in formats), (None, None), strict=True)
        )
        return Conventions(
            self.decimal or (marks.pop() if len(marks) == 1 else None),
            self.order or (orders.pop() if len(orders) == 1 else None),
        )


@dataclass(frozen=True)
class Format:
    """`strays` counts the cells that were not of the type at fit. `doubt` is a cell with two readings.

    `typical` is the size of the numbers at fit, by which a percent sign that has come or gone is judged.
    """

    type: Type
    decimal: DecimalMark | None = None
    order: Order | None = None
    unit: str = ""
    strays: int = 0
    doubt: str = ""
    typical: float = 0.0

    def settled(self, conventions: Conventions) -> "Format":
        """With the table's conventions wherever the column itself does not show them."""
        if self.type == "number":
            decimal = self.decimal or conventions.decimal
            sure = decimal or "," not in self.doubt  # With no sign of decimal commas, 1.234 is what it seems.
            return replace(self, decimal=decimal, doubt="" if sure else self.doubt)
        order = self.order or conventions.order
        return replace(self, order=order, doubt="" if order else self.doubt) if self.type == "date" else self

    def ambiguity(self, name: object) -> str:
        """The message for a format that still has a `doubt`."""
        if self.type == "number":
            return (
                f"In column {name!r}, the comma in {self.doubt!r} could mark decimals or thousands. "
                "Name the decimal mark with --decimal, or read_table(decimal=...)."
            )
        return (
            f"In column {name!r}, {self.doubt!r} could have the day or the month first. Settle it with --day-first "
            f"or --month-first, read_table(day_first=...), or kinds={{{name!r}: 'date:dmy'}} or 'date:mdy'."
        )

    def read(self, column: pd.Series, conventions: Conventions) -> np.ndarray:
        """The column as float64, in seconds for dates and times. A file's own conventions come first."""
        if (values := _native(column, self.type)) is not None:
            return values
        texts = as_text(column)
        form = replace(self, decimal=conventions.decimal or self.decimal, order=conventions.order or self.order)
        if conventions.shown and column.name in conventions.shown:
            form = replace(form, decimal=conventions.shown[column.name][0], order=conventions.shown[column.name][1])
        values, units = form.parse(texts)
        if conventions.shown is None and _unread(texts, values).any():
            # The other spelling is taken only if it loses no cell and gains some: the column itself proves it.
            rival = form.flipped() if form.order or self.type != "date" else best_reading(texts.drop_null(), "date")
            other, other_units = rival.parse(texts)
            if (np.isnan(other) <= np.isnan(values)).all():
                values, units = other, other_units
        self._check_units(column.name, values, units)
        if len(rows := np.flatnonzero(_unread(texts, values))):
            form._report(column.name, texts[int(rows[0])].as_py(), rows + conventions.first_row)
        return values

    def _check_units(self, name: object, values: np.ndarray, units: set[str]) -> None:
        if self.unit and (odd := units - {self.unit, ""}):
            raise TableError(f"Column {name!r} was in {self.unit!r} at fit and is now in {odd.pop()!r}. Convert it.")
        changed = (self.unit == "%") != ("%" in units) and self.typical and (now := typical_size(values))
        if changed and not 0.1 < now / self.typical < 10:
            raise TableError(
                f"Column {name!r} has {'lost' if self.unit else 'gained'} its percent signs since the fit, and 12% is "
                "read as 0.12. Write it as it was at fit."
            )

    def respell(self, cells: list[str], conventions: Conventions) -> list[str]:
        """Cells with each number spelled as `spell` would. Plain digits stay, so no id passes through a float."""
        odd = [cell for cell in cells if cell and not cell.removeprefix("-").isdecimal()]
        if not odd:
            return cells
        texts = as_text(pd.Series(odd))
        values = parse_numbers(texts, conventions.decimal or self.decimal or ".")[0].tolist()
        spelled = {
            cell: "" if text is None else cell if math.isnan(value) else spell(value)
            for cell, text, value in zip(odd, texts.to_pylist(), values, strict=True)
        }
        return [spelled.get(cell, cell) for cell in cells]

    def parse(self, texts: pa.Array) -> tuple[np.ndarray, set[str]]:
        if self.type == "number":
            return parse_numbers(texts, self.decimal or ".")
        return parse_dates(texts, self.order, clock_only=self.type == "clock"), set()

    def flipped(self) -> "Format":
        """The other decimal mark and the other date order."""
        orders: dict[Order | None, Order] = {"dmy": "mdy", "mdy": "dmy"}
        return replace(self, decimal="." if self.decimal == "," else ",", order=orders.get(self.order))

    def _report(self, name: object, cell: str, rows: np.ndarray) -> None:
        if self.type == "date" and not self.order and could_swap(cell):
            raise TableError(replace(self, doubt=cell).ambiguity(name))
        noun = "time of day" if self.type == "clock" else self.type
        fault = f"Column {name!r} has {cell[:40]!r} in row {rows[0] + 1:,}, which is not a {noun}"
        if not self.strays:
            raise TableError(f"{fault} ({len(rows):,} such found). Correct such cells, or leave them empty.")
        template = "{example} ({count:,} such in all). They count as missing."
        tally(Count(template, len(rows), subject=name, example=fault, level=logging.WARNING))


def typical_size(values: np.ndarray) -> float:
    sizes = np.abs(values[np.isfinite(values) & (values != 0)])
    return float(np.quantile(sizes, 0.5, method="lower")) if len(sizes) else 0.0


def _native(column: pd.Series, wanted: Type) -> np.ndarray | None:
    """The values of a column whose dtype already is the wanted type."""
    kind = column.dtype.kind
    if kind in "biuf" and wanted == "number":
        return column.to_numpy(np.float64, na_value=np.nan)
    if kind == "M" and wanted == "date":
        return seconds_of(column)
    if kind == "m" and wanted == "number":
        return column.dt.total_seconds().to_numpy(np.float64, na_value=np.nan)
    return None


def _unread(texts: pa.Array, values: np.ndarray) -> np.ndarray:
    return np.isnan(values) & texts.is_valid().to_numpy(zero_copy_only=False)


def recognise(column: pd.Series, forced: Type | None = None) -> Format:
    """The format of a column, judged by the column alone. A `forced` type tolerates any number of strays."""
    if column.dtype.kind in "biufm" and forced != "date":
        return Format("number")
    if column.dtype.kind == "M":
        return Format("date")
    texts = as_text(column).drop_null()
    sample = texts.take(np.linspace(0, len(texts) - 1, min(len(texts), _SAMPLE), dtype=np.int64))
    types: dict[Type | None, tuple[Type, ...]] = {"number": ("number",), "date": ("date", "clock")}
    for candidate in types.get(forced, ("number", "date", "clock")) if len(texts) else ():
        if not forced and (best_reading(sample, candidate).strays > 2 * _MOST_STRAYS * len(sample)):
            continue
        found = best_reading(texts, candidate)
        if found.strays < len(texts) if forced else _is_plausible(found, texts):
            return found
    return Format("words")


def _is_plausible(found: Format, texts: pa.Array) -> bool:
    if found.strays > _MOST_STRAYS * len(texts) or (found.type == "number" and has_leading_zeros(texts)):
        return False
    # Among a few distinct numbers, a stray such as "5+" is one more level rather than a slip.
    return not found.strays or (found.type != "number" or len(pc.unique(texts)) > 20)


def best_reading(texts: pa.Array, wanted: Type) -> Format:
    """Of a type's two spellings, the one that reads more cells; with a `doubt` if both do and they differ."""
    first = Format(wanted, "." if wanted == "number" else None, "dmy" if wanted == "date" else None)
    second = replace(first.flipped(), decimal="," if wanted == "number" else None)
    values, units = first.parse(texts)
    if (
        wanted == "number"
        and not np.isnan(values).any()
        and pc.any(pc.match_substring_regex(texts[:_SAMPLE], _POINT)).as_py()
    ):
        return replace(first, unit=min(units, default=""), strays=0 if len(units) < 2 else len(texts))
    if wanted == "number" and not pc.any(pc.match_substring_regex(texts, "[.,]")).as_py():
        other, other_units = values, units
    else:
        other, other_units = second.parse(texts)
    misses, other_misses = int(np.isnan(values).sum()), int(np.isnan(other).sum())
    if other_misses < misses:
        first, misses, units = second, other_misses, other_units
    elif other_misses == misses:
        differing = np.flatnonzero((values != other) & ~(np.isnan(values) & np.isnan(other)))
        first = Format(wanted, doubt=texts[int(differing[0])].as_py() if len(differing) else "")
    return replace(first, unit=min(units, default=""), strays=misses if len(units) < 2 else len(texts))

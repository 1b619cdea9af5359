"""Converts columns of text to numbers, dates and booleans, wherever that loses nothing.

A file that is read in pieces is surveyed first, so that every piece gets the dtypes that the whole file would.
"""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
import pyarrow as pa

from tabatlas.core.progress import warn
from tabatlas.tables.cells import LARGEST_EXACT_INTEGER, MISSING, are_abbreviations
from tabatlas.tables.formats import Conventions, Format, recognise
from tabatlas.tables.numbers import any_match, are_plain_integers, as_text


@dataclass
class _Survey:
    """What has been seen in one column, over all the pieces so far."""

    formats: set[Format] = field(default_factory=set)
    has_missing: bool = False
    all_booleans: bool = True
    all_abbreviations: bool = True
    all_plain_integers: bool = True
    has_huge_number: bool = False
    """Whether any number is too large for float64 to hold exactly."""
    has_long_id: bool = False
    has_percent_or_exponent: bool = False
    marks: set[str] = field(default_factory=set)
    """Which of "." and "," occur among the numbers."""

    def add(self, column: pd.Series) -> None:
        """Take account of one piece of the column."""
        texts = as_text(column)
        found = recognise(column)
        if texts.null_count < len(texts):
            self.formats.add(found)
        if texts.null_count:
            self.has_missing = True
            self.all_booleans = False

        if found.type == "words":
            distinct = column.dropna().unique().tolist()
            self.all_booleans &= all(text.lower() in ("true", "false") for text in distinct)
            self.all_abbreviations &= are_abbreviations(distinct)
        else:
            self.all_booleans = False
            self.all_abbreviations = False
        if found.type == "number":
            self._add_numbers(texts, found)

    def _add_numbers(self, texts: pa.Array, found: Format) -> None:
        values, _ = found.parse(texts)
        has_huge_number = bool((np.abs(values) >= LARGEST_EXACT_INTEGER).any())
        plain_integers = are_plain_integers(texts)
        self.has_huge_number |= has_huge_number
        self.all_plain_integers &= plain_integers
        if plain_integers and not has_huge_number:
            return  # Nothing below could be found.
        self.has_long_id |= any_match(texts, r"^\d{16,}$")
        self.has_percent_or_exponent |= any_match(texts, "[%eE]")
        self.marks |= {mark for mark in ".," if any_match(texts, f"[{mark}]")}

    def format(self) -> Format:
        """Return the format on which the pieces agree, or plain words if they do not."""
        types = {found.type for found in self.formats}
        units = {found.unit for found in self.formats}
        decimals = {found.decimal for found in self.formats if found.decimal}
        orders = {found.order for found in self.formats if found.order}
        if len(types) != 1 or len(units) > 1 or len(decimals) > 1 or len(orders) > 1:
            return Format("words")
        ambiguous_cell = ""
        if not decimals and not orders:
            ambiguous_cell = max(found.ambiguous_cell for found in self.formats)
        return Format(
            type=types.pop(),
            decimal=next(iter(decimals), None),
            order=next(iter(orders), None),
            unit=units.pop(),
            unparsed=sum(found.unparsed for found in self.formats),
            ambiguous_cell=ambiguous_cell,
        )


class Conversion:
    """The dtypes for a table of text. They are decided from all its pieces, and then applied to each by a call."""

    def __init__(self, pieces: Iterable[pd.DataFrame]) -> None:
        self._surveys: dict[Hashable, _Survey] = {}
        conventions = Conventions()
        for piece in pieces:
            conventions = Conventions.of(piece)
            for name, column in piece.items():
                if column.dtype == "str":
                    self._surveys.setdefault(name, _Survey()).add(column)
        formats = {name: survey.format() for name, survey in self._surveys.items()}
        self._conventions = conventions.completed(formats.values())
        self._formats = {name: found.with_conventions(self._conventions) for name, found in formats.items()}

    def warn_of_ambiguous_columns(self) -> None:
        for name, found in self._formats.items():
            if found.ambiguous_cell:
                warn(f"{found.ambiguity_message(name)} For now, the column is left as text.")

    def __call__(self, cells: pd.DataFrame) -> pd.DataFrame:
        columns = {}
        for name, column in cells.items():
            if name in self._formats:
                columns[name] = _convert(column, self._formats[name], self._surveys[name])
            else:
                columns[name] = column
        return self._conventions.attach(pd.DataFrame(columns, copy=False))


def _convert(column: pd.Series, found: Format, survey: _Survey) -> pd.Series:
    column = column.reset_index(drop=True)
    if found.ambiguous_cell or found.unparsed or found.type in ("words", "clock"):
        return _as_booleans_or_text(column, survey)
    if found.type == "date":
        return _as_dates(column, found)
    if survey.all_plain_integers:
        return _as_integers(column, survey)
    if survey.has_long_id:
        return column  # Ids that are too long for int64 would run together as floats.
    return _as_numbers(column, found, survey)


def _as_booleans_or_text(column: pd.Series, survey: _Survey) -> pd.Series:
    lower_case = column.str.lower()
    if len(column) and survey.all_booleans:
        return lower_case == "true"
    is_missing = lower_case.isin(MISSING)
    if survey.all_abbreviations:
        is_missing &= column != "NA"  # Beside "DE" and "FR", this is a place.
    return column.mask(is_missing)


def _as_dates(column: pd.Series, found: Format) -> pd.Series:
    seconds = found.read(column, Conventions())
    milliseconds = pd.Series(seconds * 1000).round().astype("Int64")
    timestamps = pa.array(milliseconds).cast(pa.timestamp("ms"))
    return timestamps.to_pandas().dt.as_unit("us")


def _as_integers(column: pd.Series, survey: _Survey) -> pd.Series:
    """Convert plain digits. As in pandas, missing cells make the column float, unless that would lose digits."""
    integers = as_text(column).cast(pa.int64()).to_pandas(types_mapper={pa.int64(): pd.Int64Dtype()}.get)
    if not survey.has_missing:
        return integers.astype("int64")
    if survey.has_huge_number:
        return integers
    return integers.astype("float64")


def _as_numbers(column: pd.Series, found: Format, survey: _Survey) -> pd.Series:
    """Convert numbers that are more than plain digits. Those such as $1,200 still become integers."""
    values = pd.Series(replace(found, unit="").read(column, Conventions()))
    has_fractions = (found.decimal or ".") in survey.marks or survey.has_percent_or_exponent
    if has_fractions or survey.has_missing or survey.has_huge_number:
        return values
    return values.astype("int64")

"""Columns of text as numbers, dates and flags, where that loses nothing. A file in pieces is typed as if whole."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tabatlas.core.progress import warn
from tabatlas.tables.cells import MISSING, are_codes
from tabatlas.tables.formats import Conventions, Format, recognise
from tabatlas.tables.numbers import as_text, whole_numbers

_PATTERNS = {".": r"\.", ",": ",", "scaled": "[%eE]", "long id": r"^\d{16,}$"}


@dataclass
class _Survey:
    """The formats that a column's pieces have had, and the `traits` that any of its cells has had."""

    formats: set[Format] = field(default_factory=set)
    traits: set[str] = field(default_factory=set)

    def add(self, column: pd.Series) -> None:
        texts, found = as_text(column), recognise(column)
        if texts.null_count < len(texts):
            self.formats.add(found)
        seen = {"gap": texts.null_count > 0, "no flag": len(texts) > 0, "no code": True}
        if found.type == "words":
            distinct = column.dropna().unique().tolist()
            seen |= {"no flag": seen["gap"] or any(text.lower() not in ("true", "false") for text in distinct)}
            seen |= {"no code": not are_codes(distinct)}
        elif found.type == "number":
            seen |= {"huge": bool((np.abs(found.parse(texts)[0]) >= 2**53).any())}
            seen |= {"not plain": whole_numbers(texts) is None}
            for trait, pattern in _PATTERNS.items() if seen["not plain"] or seen["huge"] else ():
                seen[trait] = pc.any(pc.match_substring_regex(texts, pattern)).as_py()
        self.traits |= {trait for trait, present in seen.items() if present}

    def format(self) -> Format:
        """Words, unless the pieces agree."""
        types, units, decimals, orders = (
            {getattr(found, part) for found in self.formats} - {None} for part in ("type", "unit", "decimal", "order")
        )
        if len(types) != 1 or max(map(len, (units, decimals, orders))) > 1:
            return Format("words")
        doubt = "" if decimals or orders else max(found.doubt for found in self.formats)
        strays = sum(found.strays for found in self.formats)
        return Format(types.pop(), next(iter(decimals), None), next(iter(orders), None), units.pop(), strays, doubt)


class Conversion:
    """Decided from all the pieces of a table of text, then applied to each."""

    def __init__(self, pieces: Iterable[pd.DataFrame]) -> None:
        self._surveys: dict[Hashable, _Survey] = {}
        self._conventions = Conventions()
        for piece in pieces:
            self._conventions = Conventions.of(piece)
            for name, column in piece.items():
                if column.dtype == "str":
                    self._surveys.setdefault(name, _Survey()).add(column)
        formats = {name: survey.format() for name, survey in self._surveys.items()}
        self._conventions = self._conventions.completed(formats.values())
        self._formats = {name: found.settled(self._conventions) for name, found in formats.items()}

    def tell_doubts(self) -> None:
        for name, found in self._formats.items():
            if found.doubt:
                warn(f"{found.ambiguity(name)} It is left as text.")

    def __call__(self, cells: pd.DataFrame) -> pd.DataFrame:
        typed = {
            name: _typed(column, self._formats[name], self._surveys[name].traits) if name in self._formats else column
            for name, column in cells.items()
        }
        return self._conventions.attach(pd.DataFrame(typed, copy=False))


def _typed(column: pd.Series, found: Format, traits: set[str]) -> pd.Series:
    column = column.reset_index(drop=True)
    if found.doubt or found.strays or found.type in ("words", "clock"):
        if len(column) and "no flag" not in traits:
            return column.str.lower() == "true"
        return column.mask(column.str.lower().isin(MISSING) & ((column != "NA") | ("no code" in traits)))
    if found.type == "date":
        milliseconds = pd.Series(found.read(column, Conventions()) * 1000).round().astype("Int64")
        return pa.array(milliseconds).cast(pa.timestamp("ms")).to_pandas().dt.as_unit("us")
    if "not plain" not in traits:
        whole = as_text(column).cast(pa.int64()).to_pandas(types_mapper={pa.int64(): pd.Int64Dtype()}.get)
        return whole.astype("int64" if "gap" not in traits else "Int64" if "huge" in traits else "float64")
    if "long id" in traits:  # Ids too long for int64 would run together as floats.
        return column
    values = pd.Series(replace(found, unit="").read(column, Conventions()))
    return values if traits & {"gap", "huge", "scaled", found.decimal or "."} else values.astype("int64")

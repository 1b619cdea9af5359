"""The schema: what each column is and why, decided at fit and replayed at predict."""

from collections.abc import Hashable, Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any, cast, get_args

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from tabatlas.core.errors import TableError, suggest
from tabatlas.tables.cells import Cells
from tabatlas.tables.formats import Conventions, Format, Type, recognise, typical_size
from tabatlas.tables.frames import find_columns
from tabatlas.tables.kinds import Kind, Verdict, judge_integers, judge_words
from tabatlas.tables.levels import Levels
from tabatlas.tables.numbers import as_text

_NO_CONVENTIONS = Conventions()
_EMPTY, _CONSTANT = Verdict("ignore", "empty"), Verdict("ignore", "constant")
_CHOICES = (*get_args(Kind), "date:dmy", "date:mdy")
_FORCED_TYPES: dict[str, Type] = {"number": "number", "both": "number", "date": "date"}


@dataclass(frozen=True)
class Column:
    """One column. `levels` is set for the kinds "category" and "both"; `own_effects` is its `Verdict`'s."""

    name: Hashable
    kind: Kind
    reason: str
    format: Format
    levels: Levels | None = None
    own_effects: bool = False


@dataclass(frozen=True)
class Values:
    """A column as the schema reads it: `numbers` (seconds, for dates), level `codes`, and their `cells`."""

    numbers: np.ndarray | None = None
    codes: np.ndarray | None = None
    cells: Cells | None = None


@dataclass(frozen=True)
class Schema:
    columns: tuple[Column, ...]

    @classmethod
    def infer(
        cls, frame: pd.DataFrame, targets: np.ndarray | None = None, kinds: Mapping[Any, str] | None = None
    ) -> "Schema":
        """`targets`, the target as (rows, k) numbers, tells ids from quantities. `kinds` overrules."""
        if not isinstance(kinds, Mapping | None):
            raise TableError(f"kinds={kinds!r} must map columns to kinds, as in {{'Store': 'category'}}.")
        chosen = dict(zip(find_columns(frame, list(kinds or {})), (kinds or {}).values(), strict=True))
        for name, kind in chosen.items():
            if kind not in _CHOICES:
                raise TableError(f"{kind!r}, given for column {name!r}, is not a kind. {suggest(kind, _CHOICES)}")
        series = {name: _plain(column) for name, column in frame.items()}
        formats = {name: _format(column, chosen.get(name, "")) for name, column in series.items()}
        conventions = Conventions.of(frame).completed(formats.values())
        targets = None if targets is None else _tamed(targets)
        return cls(
            tuple(
                _describe(column, formats[name].settled(conventions), chosen.get(name), targets)
                for name, column in series.items()
            )
        )

    @property
    def used(self) -> list[Column]:
        return [column for column in self.columns if column.kind != "ignore"]

    def read(self, frame: pd.DataFrame) -> list[Values]:
        """The values of each used column. Columns are matched by name, and extra ones are left alone."""
        used, conventions = self.used, Conventions.of(frame)
        labels = find_columns(frame, [column.name for column in used])
        return [read_column(column, frame[label], conventions) for column, label in zip(used, labels, strict=True)]

    def table(self) -> pd.DataFrame:
        """The schema for people to read."""
        return pd.DataFrame(
            {
                "column": [column.name for column in self.columns],
                "kind": [column.kind for column in self.columns],
                "levels": pd.array([column.levels and column.levels.count for column in self.columns], "Int64"),
                "reason": [column.reason for column in self.columns],
            }
        )

    def state(self) -> list[dict[str, Any]]:
        return [
            {
                "name": column.name if isinstance(column.name, str | int) else str(column.name),
                "kind": column.kind,
                "reason": column.reason,
                "own_effects": column.own_effects,
                "format": asdict(column.format),
                "levels": column.levels
                and {key: getattr(column.levels, key) for key in ("labels", "matching", "numeric")},
            }
            for column in self.columns
        ]

    @classmethod
    def restore(cls, state: list[dict[str, Any]]) -> "Schema":
        def column(saved: dict[str, Any]) -> Column:
            levels = saved["levels"] and Levels(**saved["levels"] | {"labels": tuple(saved["levels"]["labels"])})
            return Column(
                saved["name"], saved["kind"], saved["reason"], Format(**saved["format"]), levels, saved["own_effects"]
            )

        return cls(tuple(map(column, state)))


def _plain(column: pd.Series) -> pd.Series:
    """Objects that are all numbers or dates get that dtype. Ids beside None must not become floats."""
    if column.dtype != object or pd.api.types.infer_dtype(column) == "integer":
        return column
    return column.infer_objects()


def _tamed(targets: np.ndarray) -> np.ndarray:
    """At most five columns, with no outlier that could decide a test by itself."""
    if targets.shape[1] == 1:
        return np.clip(targets, *np.quantile(targets, [0.005, 0.995]))
    return targets[:, np.argsort(-targets.sum(0), kind="stable")[:5]]


def _format(column: pd.Series, chosen: str) -> Format:
    kind, _, order = chosen.partition(":")
    if kind in ("text", "ignore"):
        return Format("words")
    found = recognise(column, _FORCED_TYPES.get(kind))
    if kind == "category":
        return found if found.type == "number" and not (found.strays or found.doubt or found.unit) else Format("words")
    if kind and column.notna().any() and found.type not in ((("date", "clock")) if kind == "date" else ("number",)):
        raise TableError(
            f"Column {column.name!r} cannot be of kind {kind!r}: it holds {str(column.dropna().iloc[0])!r}."
        )
    return replace(found, order="dmy" if order == "dmy" else "mdy") if order else found


def _describe(column: pd.Series, found: Format, chosen: str | None, targets: np.ndarray | None) -> Column:
    if chosen == "ignore":
        return Column(column.name, "ignore", "chosen by the user", found)
    if found.doubt:
        raise TableError(found.ambiguity(column.name))
    if not chosen and found.type == "number" and _is_compact_date(column, found):
        found = Format("date")
    levels = None
    if found.type == "words":
        levels = Levels.learn(cells := Cells.of(column))
        filled = int((levels.encode(cells) <= levels.count).sum())
        verdict = _lifeless(len(levels.labels), filled) or judge_words(column.name, levels, filled)
    else:
        values = found.read(column, _NO_CONVENTIONS)
        verdict = _judge_values(column, values, found, targets)
        found = replace(found, typical=typical_size(values) if found.type == "number" else 0.0)
    if chosen and verdict not in (_EMPTY, _CONSTANT):
        verdict = Verdict(cast(Kind, chosen.partition(":")[0]), "chosen by the user", own_effects=True)
    elif verdict.kind in ("number", "both", "text") and isinstance(column.dtype, pd.CategoricalDtype):
        ordered = column.dtype.ordered and found.type == "number"
        verdict = Verdict("both" if ordered else "category", "a categorical dtype", own_effects=True)
    reason = verdict.reason + f"; {found.strays:,} cells hold something else and count as missing" * bool(found.strays)
    levels = (levels or _levels(column, found)) if verdict.kind in ("category", "both") else None
    return Column(column.name, verdict.kind, reason, found, levels, verdict.own_effects)


def _lifeless(distinct: int, filled: int) -> Verdict | None:
    """`distinct` counts missing as a value: one value beside gaps still tells rows apart."""
    return None if distinct > 1 else _CONSTANT if filled else _EMPTY


def _judge_values(column: pd.Series, values: np.ndarray, found: Format, targets: np.ndarray | None) -> Verdict:
    known = ~np.isnan(values)
    values = values[known]
    if len(values) and 2**53 <= np.abs(values).max() < np.inf and (codes := _long_codes(column)):
        return codes
    varies = len(values) > 0 and values.min() < values.max()
    if lifeless := _lifeless(bool(len(values)) + int(varies) + (not known.all()), len(values)):
        return lifeless
    if found.type != "number":
        orders = {"dmy": ", day first", "mdy": ", month first", None: ""}
        return Verdict("date", "times of day" if found.type == "clock" else f"dates{orders[found.order]}")
    if not known.all() and np.isin(values, [values.min(), values.max()]).all():
        return Verdict("number", "two values, or missing" if varies else "one value, or missing")
    if not (np.isfinite(values) & (values == np.round(values))).all() or found.unit:
        return Verdict("number", f"amounts in {found.unit}" if found.unit else "has fractions")
    return judge_integers(column.name, values, None if targets is None else targets[known])


def _long_codes(column: pd.Series) -> Verdict | None:
    """Whole numbers beyond a float's reach are ids: nothing is measured so finely."""
    texts = as_text(column).drop_null()
    if not pc.all(pc.match_substring_regex(texts, r"^-?\d+$")).as_py():
        return None
    count = len(texts.unique())
    if count == len(column):
        return Verdict("ignore", "a row id: very long, and different in every row")
    return _lifeless(count + (len(texts) < len(column)), len(texts)) or Verdict(
        "category", f"{count:,} very long codes"
    )


def _is_compact_date(column: pd.Series, found: Format) -> bool:
    """Whether whole numbers are dates such as 20240131."""
    values = found.read(column.dropna().head(50), _NO_CONVENTIONS)
    if not len(values) or not ((values > 19e6) & (values < 21e6)).all():
        return False
    as_dates = recognise(pd.Series(Cells.of(column).texts), "date")
    return as_dates.type == "date" and not as_dates.strays


def _cells(column: pd.Series, found: Format, conventions: Conventions) -> Cells:
    """The cells of a category. Where its levels are numbers, "1,024" and "1024" are one."""
    cells = Cells.of(column)
    if found.type != "number" or column.dtype.kind in "biuf":
        return cells
    return Cells(cells.positions, found.respell(cells.texts, conventions))


def _levels(column: pd.Series, found: Format) -> Levels:
    """A file's cells are all text, so there digits stand for numbers. In a dataframe, text stays text."""
    textual = pd.api.types.infer_dtype(column.cat.categories if column.dtype == "category" else column) == "string"
    levels = Levels.learn(_cells(column, found, _NO_CONVENTIONS))
    return replace(levels, numeric=found.type == "number" and (not textual or Conventions.marks(column)))


def read_column(column: Column, series: pd.Series, conventions: Conventions = _NO_CONVENTIONS) -> Values:
    series = _plain(series)
    numbers = None if column.kind in ("category", "text") else column.format.read(series, conventions)
    if column.kind in ("number", "date"):
        return Values(numbers)
    cells = _cells(series, column.format, conventions)
    return Values(numbers, column.levels.encode(cells) if column.levels else None, cells)

"""The schema, which says what each column is and why. It is decided at fit and replayed at predict."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from typing import Any, cast, get_args

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from tabatlas import defaults
from tabatlas.core.errors import TableError, suggest
from tabatlas.tables.cells import LARGEST_EXACT_INTEGER, Cells
from tabatlas.tables.formats import Conventions, Format, is_from_file, recognise, recognise_periods, typical_size
from tabatlas.tables.frames import find_columns, is_saved_index
from tabatlas.tables.kinds import Decision, Kind, judge_integers, judge_words
from tabatlas.tables.levels import Levels
from tabatlas.tables.names import is_named_like_an_id, is_named_like_time
from tabatlas.tables.numbers import as_text
from tabatlas.tables.personal import personal_details

_NO_CONVENTIONS = Conventions()
_EMPTY = Decision("ignore", "empty")
_CONSTANT = Decision("ignore", "constant")
_CHOICES = (*get_args(Kind), "date:dmy", "date:mdy")
"""What a user may give as a column's kind."""

_COMPACT_DATE_RANGE = (19_000_000, 21_000_000)
_COMPACT_DATE_SAMPLE = 50
"""A look at this many cells rules out most columns before the whole column is parsed as dates."""


@dataclass(frozen=True)
class Column:
    """What one column is."""

    name: Hashable
    kind: Kind
    reason: str
    """Why it is of that kind, in words for the user."""
    format: Format
    levels: Levels | None = None
    """Its levels, if its kind is "category" or "both"."""
    own_effects: bool = False
    """For the kind "both", whether single values are known to matter in ways that their order does not explain."""

    def state(self) -> dict[str, Any]:
        return {
            "name": self.name if isinstance(self.name, str | int) else str(self.name),
            "kind": self.kind,
            "reason": self.reason,
            "own_effects": self.own_effects,
            "format": self.format.state(),
            "levels": None if self.levels is None else self.levels.state(),
        }

    @classmethod
    def restore(cls, state: dict[str, Any]) -> "Column":
        return cls(
            name=state["name"],
            kind=state["kind"],
            reason=state["reason"],
            format=Format.restore(state["format"]),
            levels=None if state["levels"] is None else Levels.restore(state["levels"]),
            own_effects=state["own_effects"],
        )


@dataclass(frozen=True)
class Values:
    """A column as the schema reads it. The parts that its kind does not have are None."""

    numbers: np.ndarray | None = None
    """Its float64 values. Dates and times are in seconds."""
    codes: np.ndarray | None = None
    """The code of each row's level."""
    cells: Cells | None = None
    """Its texts, if it has levels or is free text."""


@dataclass(frozen=True)
class Schema:
    """What every column of a table is, in the table's order."""

    columns: tuple[Column, ...]

    @classmethod
    def infer(
        cls, frame: pd.DataFrame, targets: np.ndarray | None = None, kinds: Mapping[Any, str] | None = None
    ) -> "Schema":
        """Decide what each column of a table is.

        Args:
            frame: The table, without its target.
            targets: The target as (rows, k) numbers, which helps to tell ids from quantities.
            kinds: The kinds that the user has chosen for some columns, by name.
        """
        chosen = _chosen_kinds(frame, kinds)
        series = {name: _with_inferred_dtype(column) for name, column in frame.items()}
        formats = {name: _find_format(column, chosen.get(name)) for name, column in series.items()}
        conventions = Conventions.of(frame).completed(formats.values())
        if targets is not None:
            targets = _targets_for_order_test(targets)

        columns = []
        for name, column in series.items():
            found = formats[name].with_conventions(conventions)
            columns.append(_infer_column(column, found, chosen.get(name), targets))
        return cls(tuple(columns))

    @property
    def used(self) -> list[Column]:
        """The columns that are not ignored."""
        return [column for column in self.columns if column.kind != "ignore"]

    def read(self, frame: pd.DataFrame) -> list[Values]:
        """Read the values of each used column. Columns are matched by name, and any others are left alone."""
        used = self.used
        conventions = Conventions.of(frame)
        labels = find_columns(frame, [column.name for column in used])
        return [read_column(column, frame[label], conventions) for column, label in zip(used, labels, strict=True)]

    def table(self) -> pd.DataFrame:
        """Return the schema as a table for people to read, with one row for each column."""
        level_counts = [None if column.levels is None else column.levels.count for column in self.columns]
        return pd.DataFrame(
            {
                "column": [column.name for column in self.columns],
                "kind": [column.kind for column in self.columns],
                "levels": pd.array(level_counts, "Int64"),
                "reason": [column.reason for column in self.columns],
            }
        )

    def state(self) -> list[dict[str, Any]]:
        return [column.state() for column in self.columns]

    @classmethod
    def restore(cls, state: list[dict[str, Any]]) -> "Schema":
        return cls(tuple(Column.restore(saved) for saved in state))


def read_column(column: Column, series: pd.Series, conventions: Conventions = _NO_CONVENTIONS) -> Values:
    """Read one column of a table in the way that `column` describes."""
    series = _with_inferred_dtype(series)
    if isinstance(series.dtype, pd.PeriodDtype) and column.format.type == "number":
        series = _periods_as_numbers(series, column.format)
    numbers = None
    if column.kind not in ("category", "text"):
        numbers = column.format.read(series, conventions)
    if column.kind in ("number", "date"):
        return Values(numbers)
    cells = _category_cells(series, column.format, conventions)
    codes = None if column.levels is None else column.levels.encode(cells)
    return Values(numbers, codes, cells)


def _periods_as_numbers(periods: pd.Series, found: Format) -> pd.Series:
    """Serve a model that was fitted on years, or on the counts from 1970 in which Parquet stores periods."""
    if isinstance(periods.dt.freq, pd.offsets.YearEnd) and found.typical >= defaults.SCHEMA_YEAR_RANGE[0]:
        return periods.dt.year.where(periods.notna())
    return periods.astype("int64").where(periods.notna())


def _chosen_kinds(frame: pd.DataFrame, kinds: Mapping[Any, str] | None) -> dict[Hashable, str]:
    """Check the user's `kinds`, and return them under the frame's own column labels."""
    if kinds is None:
        return {}
    if not isinstance(kinds, Mapping):
        raise TableError(f"kinds={kinds!r} must map column names to kinds, as in {{'Store': 'category'}}.")
    labels = find_columns(frame, list(kinds))
    chosen = dict(zip(labels, kinds.values(), strict=True))
    for name, kind in chosen.items():
        if kind not in _CHOICES:
            raise TableError(f"{kind!r}, given for column {name!r}, is not a kind. {suggest(kind, _CHOICES)}")
    return chosen


def _with_inferred_dtype(column: pd.Series) -> pd.Series:
    """Give objects that are all numbers or dates that dtype. Integers stay, as beside None they would be floats."""
    if column.dtype != object or pd.api.types.infer_dtype(column) == "integer":
        return column
    return column.infer_objects()


def _targets_for_order_test(targets: np.ndarray) -> np.ndarray:
    """Clip a numeric target, so that no outlier decides a test by itself, or keep only the commonest classes."""
    if targets.shape[1] == 1:
        share = defaults.SCHEMA_ORDER_TARGET_CLIP
        low, high = np.quantile(targets, [share, 1 - share])
        return np.clip(targets, low, high)
    commonest_first = np.argsort(-targets.sum(0), kind="stable")
    return targets[:, commonest_first[: defaults.SCHEMA_ORDER_MAX_CLASSES]]


def _find_format(column: pd.Series, chosen: str | None) -> Format:
    """Find how a column is written, within what the kind that the user has chosen allows."""
    if chosen is None:
        return _infer_format(column)
    if chosen in ("text", "ignore"):
        return Format("words")
    if chosen == "category":
        found = recognise(column)
        plain_numbers = found.type == "number" and not (found.unparsed or found.ambiguous_cell or found.unit)
        return found if plain_numbers else Format("words")

    kind, _, order = chosen.partition(":")
    if kind == "date":
        found = _find_date_format(column)
        fits = found.type in ("date", "clock")
    else:
        found = recognise(column, forced="number")
        fits = found.type == "number"
    if not fits and column.notna().any():
        example = str(column.dropna().iloc[0])
        raise TableError(
            f"Column {column.name!r} cannot be of kind {kind!r}: it holds values such as {example!r}. "
            "Choose another kind, such as 'category', or let its kind be inferred."
        )
    if order:
        return replace(found, order="dmy" if order == "dmy" else "mdy")
    return found


def _infer_format(column: pd.Series) -> Format:
    found = recognise(column)
    holds_codes = is_named_like_an_id(column.name) and not is_named_like_time(column.name)
    has_letters = found.type == "words" or bool(found.unit)  # The month in "2015 Mar" passes for a unit.
    if isinstance(column.dtype, pd.PeriodDtype) or (has_letters and not holds_codes):
        return recognise_periods(column) or found
    return found


def _find_date_format(column: pd.Series) -> Format:
    found = recognise(column, forced="date")
    if found.type == "words" or found.unparsed:
        return recognise_periods(column) or found
    return found


def _infer_column(column: pd.Series, found: Format, chosen: str | None, targets: np.ndarray | None) -> Column:
    if chosen == "ignore":
        return Column(column.name, "ignore", "chosen by the user", found)
    if chosen is None and is_saved_index(column.name):
        return Column(column.name, "ignore", "an index that pandas saved", Format("words"))
    if chosen is None and (details := personal_details(column, found)):
        return _personal_column(column, details)
    if found.ambiguous_cell:
        raise TableError(found.ambiguity_message(column.name))
    if chosen is None and found.type == "number" and _holds_compact_dates(column, found):
        found = Format("date")

    levels = None
    if found.type == "words":
        cells = Cells.of(column)
        levels = Levels.learn(cells)
        decision = _judge_labels(column.name, cells, levels)
    else:
        values = found.read(column, _NO_CONVENTIONS)
        decision = _judge_values(column, values, found, targets)
        if found.type == "number":
            found = replace(found, typical=typical_size(values))
    decision = _apply_user_choice(decision, column, found, chosen)

    if decision.kind not in ("category", "both"):
        levels = None
    elif levels is None:
        levels = _learn_levels_of_values(column, found)
    reason = decision.reason
    if found.unparsed:
        reason += f"; {found.unparsed:,} cells hold something else and count as missing"
    return Column(column.name, decision.kind, reason, found, levels, decision.own_effects)


def _personal_column(column: pd.Series, details: str) -> Column:
    """Describe a column of personal details without any of its cells. A number's format would hold a typical one."""
    cells = Cells.of(column)
    as_labels = _judge_labels(column.name, cells, Levels.learn(cells))
    if as_labels.kind == "ignore":
        return Column(column.name, "ignore", f"{details}; {as_labels.reason}", Format("words"))
    reason = f"{details}, which are personal, so only hashed n-grams of them are kept"
    return Column(column.name, "text", reason, Format("words"))


def _apply_user_choice(decision: Decision, column: pd.Series, found: Format, chosen: str | None) -> Decision:
    """Let a chosen kind or a categorical dtype overrule the rules, unless the column is empty or constant."""
    if chosen is not None and decision not in (_EMPTY, _CONSTANT):
        kind, _, _ = chosen.partition(":")
        return Decision(cast(Kind, kind), "chosen by the user", own_effects=True)
    if decision.kind in ("number", "both", "text") and isinstance(column.dtype, pd.CategoricalDtype):
        keeps_order = column.dtype.ordered and found.type == "number"
        return Decision("both" if keeps_order else "category", "a categorical dtype", own_effects=True)
    return decision


def _judge_labels(name: Hashable, cells: Cells, levels: Levels) -> Decision:
    filled = int((levels.encode(cells) <= levels.count).sum())
    if not filled:
        return _EMPTY
    if len(levels.labels) == 1:  # Missing is a label too: one value beside missing cells still tells rows apart.
        return _CONSTANT
    return judge_words(name, levels, filled)


def _judge_values(column: pd.Series, values: np.ndarray, found: Format, targets: np.ndarray | None) -> Decision:
    """Decide the kind of a column whose cells have been parsed as numbers, dates or times of day."""
    is_known = ~np.isnan(values)
    has_missing = not is_known.all()
    known = values[is_known]
    if not len(known):
        return _EMPTY
    if LARGEST_EXACT_INTEGER <= np.abs(known).max() < np.inf:
        decision = _judge_long_codes(column)
        if decision is not None:
            return decision

    least = known.min()
    greatest = known.max()
    if least == greatest and not has_missing:
        return _CONSTANT
    if found.type != "number":
        return Decision("date", _date_reason(found))
    if has_missing and np.isin(known, [least, greatest]).all():
        return Decision("number", "one value, or missing" if least == greatest else "two values, or missing")
    if found.unit:
        return Decision("number", f"amounts in {found.unit}")
    is_whole = np.isfinite(known) & (known == np.round(known))
    if not is_whole.all():
        return Decision("number", "has fractions")
    return judge_integers(column.name, known, None if targets is None else targets[is_known])


def _date_reason(found: Format) -> str:
    if found.type == "clock":
        return "times of day"
    return {"dmy": "dates, day first", "mdy": "dates, month first", None: "dates"}[found.order]


def _judge_long_codes(column: pd.Series) -> Decision | None:
    """Take whole numbers with more digits than a float holds for ids, as nothing is measured so finely.

    Returns None if the cells are not all plain digits.
    """
    texts = as_text(column).drop_null()
    if not pc.all(pc.match_substring_regex(texts, r"^-?\d+$")).as_py():
        return None
    count = len(texts.unique())
    if count == len(column):
        return Decision("ignore", "a row id: very long, and different in every row")
    has_missing = len(texts) < len(column)
    if count == 1 and not has_missing:
        return _CONSTANT
    return Decision("category", f"{count:,} very long codes")


def _holds_compact_dates(column: pd.Series, found: Format) -> bool:
    """Tell whether a column of whole numbers is really dates such as 20240131."""
    sample = found.read(column.dropna().head(_COMPACT_DATE_SAMPLE), _NO_CONVENTIONS)
    low, high = _COMPACT_DATE_RANGE
    in_range = (sample > low) & (sample < high)
    if not len(sample) or not in_range.all():
        return False
    as_dates = recognise(pd.Series(Cells.of(column).texts), forced="date")
    return as_dates.type == "date" and not as_dates.unparsed


def _category_cells(column: pd.Series, found: Format, conventions: Conventions) -> Cells:
    """Return the cells of a category. Where its levels are numbers, "1,024" and "1024" are made the same."""
    cells = Cells.of(column)
    if found.type != "number" or column.dtype.kind in "biuf":
        return cells
    return Cells(cells.positions, found.respell(cells.texts, conventions))


def _learn_levels_of_values(column: pd.Series, found: Format) -> Levels:
    """Learn the levels of a column of numbers or dates.

    Every cell of a file is text, so there digits stand for numbers. In a user's dataframe, text stays text.
    """
    levels = Levels.learn(_category_cells(column, found, _NO_CONVENTIONS))
    stored = column.cat.categories if column.dtype == "category" else column
    is_users_text = pd.api.types.infer_dtype(stored) == "string" and not is_from_file(column)
    return replace(levels, numeric=found.type == "number" and not is_users_text)

"""The target column of a file: whether it holds numbers or classes, and its values."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from tabatlas.core.errors import TableError
from tabatlas.tables.cells import NO_VALUE, Cells
from tabatlas.tables.formats import Conventions, Format, recognise
from tabatlas.tables.levels import Levels

_MOST_NUMBERED_CLASSES = 10
_CLASS_NAME = re.compile(r"(?i)(^|[^a-z])(class|label|type|category|id|code)$")


@dataclass(frozen=True)
class Guess:
    regression: bool
    reason: str


def guess_task(column: pd.Series) -> Guess:
    """A few whole numbers are taken for classes: that loses little if they are amounts, but not the reverse."""
    found = recognise(column)
    if found.type != "number":
        labels = Levels.learn(Cells.of(column)).count
        if found.type != "words" or (labels > 20 and labels > len(column) / 2):
            raise TableError(
                f"The target {column.name!r} holds {labels:,} different values such as {column.dropna().iloc[0]!r}, "
                "which are neither numbers nor classes. Choose another column, or insist with --task."
            )
        return Guess(False, f"has {labels:,} labels")
    values = read_numbers(column)
    distinct = np.unique(values[~np.isnan(values)])
    whole = bool((distinct == distinct.round()).all())
    few = len(distinct) <= _MOST_NUMBERED_CLASSES and len(distinct) <= len(values) / 5
    if whole and (len(distinct) == 2 or few or _CLASS_NAME.search(str(column.name))):
        return Guess(False, f"has {len(distinct):,} whole numbers")
    return Guess(True, f"has {len(distinct):,} different numbers")


def read_numbers(column: pd.Series) -> np.ndarray:
    """float64, with NaN where a cell is empty. Any other cell that is not a number is an error."""
    conventions = Conventions.of(column)
    found = recognise(column, "number").settled(conventions)
    if found.doubt:
        raise TableError(found.ambiguity(column.name))
    if found.type != "number" and column.notna().any():
        raise TableError(f"The target holds {column.dropna().iloc[0]!r}, not numbers. Labels call for classification.")
    return Format("number", found.decimal).read(column, conventions)


def shared_sentinel(values: np.ndarray, others: pd.DataFrame) -> float | None:
    """A code such as -200 that stands for missing in the target, if there is one.

    It lies far below all the other values, and is the only negative number of two more columns at least.
    """
    if (code := _lone_negative(values)) is None or -code < 3 * np.nanmax(values):
        return None
    conventions, witnesses = Conventions.of(others), 0
    for _, column in others.iloc[:, :200].head(50_000).items():
        found = recognise(column).settled(conventions)
        if found.type == "number" and not (found.doubt or found.strays):
            witnesses += _lone_negative(found.read(column, conventions)) == code
    return code if witnesses >= 2 else None


def _lone_negative(values: np.ndarray) -> float | None:
    distinct = np.unique(values[np.isfinite(values)])
    return (
        float(distinct[0])
        if len(distinct) > 10 and distinct[0] <= -9 and distinct[1] >= 0 and distinct[0].is_integer()
        else None
    )


def read_labels(column: pd.Series, classes: np.ndarray | None = None) -> tuple[pd.Series, int]:
    """One label for each class, however its cells are cased or padded, and None where a cell is empty.

    Given a model's `classes`, cells of any other class are None too. Returns how many those were.
    """
    cells, numbered = Cells.of(column), recognise(column).type == "number"
    if numbered:
        cells = Cells(cells.positions, ["" if text.lower() in NO_VALUE else text for text in cells.texts])
    own = Levels.learn(cells)
    if classes is None:
        if numbered and own.count > _MOST_NUMBERED_CLASSES and (read_numbers(column) % 1 > 0).any():
            raise TableError(
                f"The target {column.name!r} holds fractions, which are not classes. It calls for regression."
            )
        levels, labels = own, [*own.labels[: own.count]]
        if numbered and all(re.fullmatch(r"-?\d{1,18}|True|False", label) for label in labels):
            labels = [label == "True" if label.isalpha() else int(label) for label in labels]  # type: ignore[misc]
    else:
        spelled = Cells.of(pd.Series(classes))
        levels = Levels.learn(spelled)
        labels = [
            label for _, label in sorted(dict(zip(levels.encode(spelled), classes.tolist(), strict=True)).items())
        ]
    found = pd.Series(
        np.array([None, *labels, None], dtype=object)[levels.encode(cells)], dtype=object, name=column.name
    )
    return found, int((found.isna() & (own.encode(cells) <= own.count)).sum())

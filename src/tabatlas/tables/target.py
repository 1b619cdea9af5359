"""Reads the target column of a file, and guesses whether it holds numbers or classes."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from tabatlas import defaults
from tabatlas.core.errors import TableError
from tabatlas.tables.cells import NO_VALUE, Cells
from tabatlas.tables.formats import Conventions, Format, recognise
from tabatlas.tables.levels import Levels

_NAMED_LIKE_CLASSES = re.compile(r"(?i)(^|[^a-z])(class|label|type|category|id|code)$")
_INTEGER_OR_BOOLEAN = re.compile(r"-?\d{1,18}|True|False")


@dataclass(frozen=True)
class Guess:
    """Whether a target calls for regression. The `reason` completes a sentence that starts with its name."""

    regression: bool
    reason: str


def guess_task(column: pd.Series) -> Guess:
    """Guess whether a target holds amounts or classes.

    A few whole numbers are taken for classes. That loses little if they are amounts, while the reverse loses much.
    """
    found = recognise(column)
    if found.type != "number":
        return _guess_from_labels(column, found)
    values = read_numbers(column)
    distinct = np.unique(values[~np.isnan(values)])
    count = len(distinct)
    are_whole = bool((distinct == distinct.round()).all())
    are_few = count <= min(defaults.TARGET_MAX_NUMBERED_CLASSES, len(values) / defaults.TARGET_MIN_ROWS_PER_CLASS)
    named_like_classes = _NAMED_LIKE_CLASSES.search(str(column.name))
    if are_whole and (count == 2 or are_few or named_like_classes):
        return Guess(regression=False, reason=f"has {count:,} whole numbers")
    return Guess(regression=True, reason=f"has {count:,} different numbers")


def _guess_from_labels(column: pd.Series, found: Format) -> Guess:
    count = Levels.learn(Cells.of(column)).count
    seldom_repeat = count > defaults.TARGET_MAX_RARE_LABELS and count > len(column) / 2
    if found.type != "words" or seldom_repeat:
        raise TableError(
            f"The target {column.name!r} holds {count:,} different values such as {column.dropna().iloc[0]!r}, "
            "which are neither numbers nor classes. Choose another column, or pass --task classification if "
            "they are classes."
        )
    return Guess(regression=False, reason=f"has {count:,} labels")


def read_numbers(column: pd.Series) -> np.ndarray:
    """Read a target as float64, with NaN where a cell is empty. Any other cell that is not a number is an error."""
    conventions = Conventions.of(column)
    found = recognise(column, forced="number").with_conventions(conventions)
    if found.ambiguous_cell:
        raise TableError(found.ambiguity_message(column.name))
    if found.type != "number" and column.notna().any():
        subject = "The target" if column.name is None else f"The target {column.name!r}"
        raise TableError(
            f"{subject} holds values such as {column.dropna().iloc[0]!r}, which are not numbers. "
            "Labels call for classification: use a classifier, or --task classification."
        )
    return Format("number", found.decimal).read(column, conventions)


def read_labels(column: pd.Series, classes: np.ndarray | None = None) -> tuple[pd.Series, int]:
    """Read a target as classes, with one label for each class however its cells are cased or padded.

    Args:
        column: The target's cells.
        classes: A fitted model's classes, if the labels must be among those.

    Returns:
        The labels, with None where a cell is empty or is not one of `classes`, and the count of the latter.
    """
    cells = Cells.of(column)
    is_numeric = recognise(column).type == "number"
    if is_numeric:
        texts = ["" if text.lower() in NO_VALUE else text for text in cells.texts]
        cells = Cells(cells.positions, texts)
    own_levels = Levels.learn(cells)

    if classes is not None:
        levels, labels = _levels_of_classes(classes)
    elif is_numeric:
        levels = own_levels
        labels = _numeric_labels(column, levels)
    else:
        levels = own_levels
        labels = list(levels.labels[: levels.count])

    label_by_code = np.array([None, *labels, None], dtype=object)  # The first is for unknown, the last for missing.
    result = pd.Series(label_by_code[levels.encode(cells)], dtype=object, name=column.name)
    is_filled = own_levels.encode(cells) <= own_levels.count
    return result, int((result.isna() & is_filled).sum())


def _numeric_labels(column: pd.Series, levels: Levels) -> list[object]:
    """Return the labels of numbered classes, as integers or booleans if they all are."""
    if levels.count > defaults.TARGET_MAX_NUMBERED_CLASSES and (read_numbers(column) % 1 > 0).any():
        raise TableError(
            f"The target {column.name!r} holds {levels.count:,} different numbers with fractions, which are not "
            "classes. Amounts call for regression: pass --task regression."
        )
    labels = levels.labels[: levels.count]
    if not all(_INTEGER_OR_BOOLEAN.fullmatch(label) for label in labels):
        return list(labels)
    return [_as_integer_or_boolean(label) for label in labels]


def _as_integer_or_boolean(label: str) -> int | bool:
    if label in ("True", "False"):
        return label == "True"
    return int(label)


def _levels_of_classes(classes: np.ndarray) -> tuple[Levels, list[object]]:
    """Return the levels that match cells to a model's classes, and the class that each level stands for."""
    cells = Cells.of(pd.Series(classes))
    levels = Levels.learn(cells)
    class_by_code = dict(zip(levels.encode(cells), classes.tolist(), strict=True))
    return levels, [class_by_code[code] for code in sorted(class_by_code)]

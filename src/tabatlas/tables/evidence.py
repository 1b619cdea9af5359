"""What a table's other columns say about the rows whose target is suspect."""

import math
from collections.abc import Iterator

import numpy as np
import pandas as pd

from tabatlas import defaults
from tabatlas.tables.cells import MISSING, Cells
from tabatlas.tables.formats import Conventions, recognise
from tabatlas.tables.numbers import as_text
from tabatlas.tables.tails import Tail, has_many_values

_FLOAT32_TOLERANCE = 1e-6
"""A code such as -99.99 differs by less than this share between a float32 column and a float64 one."""


def explained(frame: pd.DataFrame, suspect: np.ndarray, code: float = math.nan) -> np.ndarray:
    """Mark the suspect rows that another column sets apart: by a level of their own, or by a number far out.

    Args:
        frame: The other columns.
        suspect: A mask of the rows in question.
        code: A number that explains nothing, since it may stand for missing in the other columns too.
    """
    searched, rows = _searched(frame, suspect)
    is_suspect = suspect[rows]
    found = np.zeros(len(rows), dtype=bool)
    for column, numbers in _with_numbers(searched):
        has_value = np.ones(len(rows), dtype=bool)
        if numbers is not None:
            has_value = ~np.isclose(numbers, code, rtol=_FLOAT32_TOLERANCE)
            found |= has_value & _lies_far_out(numbers, is_suspect)
        found |= has_value & _has_own_level(column, is_suspect, is_numeric=numbers is not None)
    result = np.zeros(len(frame), dtype=bool)
    result[rows] = found & is_suspect
    return result


def is_shared_code(frame: pd.DataFrame, suspect: np.ndarray, code: float) -> bool:
    """Tell whether the code is out of place in several other columns too."""
    searched, _ = _searched(frame, suspect)
    columns = 0
    for _, numbers in _with_numbers(searched):
        if numbers is not None and _is_out_of_place(numbers[np.isfinite(numbers)], code):
            columns += 1
        if columns >= defaults.TARGET_MISSING_CODE_MIN_COLUMNS:
            return True
    return False


def _searched(frame: pd.DataFrame, suspect: np.ndarray) -> tuple[pd.DataFrame, np.ndarray]:
    """The part of the table that is looked at, and the positions of its rows.

    Those are the suspect rows, and others from all over the table.
    """
    step = math.ceil(len(frame) / defaults.TARGET_MISSING_CODE_SEARCH_ROWS)
    rows = np.union1d(np.flatnonzero(suspect), np.arange(0, len(frame), step))
    return frame.iloc[rows, : defaults.TARGET_MISSING_CODE_SEARCH_COLUMNS], rows


def _with_numbers(frame: pd.DataFrame) -> Iterator[tuple[pd.Series, np.ndarray | None]]:
    """Each column with its numbers, if it holds numbers. Cells that are not numbers are NaN, and go untold."""
    conventions = Conventions.of(frame)
    for _, column in frame.items():
        if column.dtype.kind in "iuf":
            yield column, column.to_numpy(np.float64, na_value=np.nan)
            continue
        found = recognise(column).with_conventions(conventions)
        if found.type == "number" and not found.ambiguous_cell:
            yield column, found.parse(as_text(column))[0]
        else:
            yield column, None


def _lies_far_out(numbers: np.ndarray, suspect: np.ndarray) -> np.ndarray:
    usual = numbers[~suspect & np.isfinite(numbers)]
    if not len(usual):
        return np.zeros(len(numbers), dtype=bool)
    centre = np.median(usual)
    reach = np.abs(usual - centre).max()
    return np.abs(numbers - centre) > defaults.TARGET_EXPLAINED_MIN_RATIO * reach


def _has_own_level(column: pd.Series, suspect: np.ndarray, is_numeric: bool) -> np.ndarray:
    """Mark the rows of those levels that consist mostly of suspect rows. A blank or a lone number is no level."""
    cells = Cells.of(column)
    if len(cells.texts) - 1 > len(column) / defaults.TARGET_EXPLAINED_MIN_ROWS_PER_LEVEL:
        return np.zeros(len(column), dtype=bool)
    levels = cells.positions % len(cells.texts)
    rows = np.bincount(levels, minlength=len(cells.texts))
    suspects = np.bincount(levels[suspect], minlength=len(cells.texts))
    is_filled = np.array([text.lower() not in MISSING for text in cells.texts])
    is_own = is_filled & (suspects > rows / 2)
    lone_usual_rows = np.count_nonzero((rows == 1) & (suspects == 0))
    if is_numeric or lone_usual_rows > defaults.TARGET_EXPLAINED_MAX_LONE_LEVELS * len(column):
        is_own &= rows > 1
    return is_own[levels]


def _is_out_of_place(numbers: np.ndarray, code: float) -> bool:
    """Tell whether a column holds the code, as its only negative value or far from its other values."""
    is_code = np.isclose(numbers, code, rtol=_FLOAT32_TOLERANCE)
    others = numbers[~is_code]
    if not is_code.any() or not has_many_values(others):
        return False
    return bool(code < 0 <= others.min()) or Tail.of(others).ratio(code) >= defaults.TARGET_WILD_MIN_RATIO

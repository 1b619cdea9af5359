"""Finds the rows of totals and subtotals, whose target is the sum of other rows' targets."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd

from tabatlas import defaults
from tabatlas.tables.cells import NO_VALUE, Cells, spell
from tabatlas.tables.layout import TOTAL_LABEL
from tabatlas.tables.tails import has_many_values

_LABEL = re.compile(
    r"(?<![^\W_])((sub|grand)?tota(ls?|les?|al)|sum|(zwischen|gesamt)?summe|(ins)?gesamt|overall|итого|合计|合計)"
    r"(?![^\W_])|^\(?all\)?( \w+)?$",
    re.IGNORECASE,
)
_MOST_TIERS = 4
"""Subtotals and a grand total are two tiers, each of which adds up to the sum of the plain rows."""
_LEAST_PARTS = 2
"""A total is the sum of at least this many rows."""
_LEAST_RUNNING_TOTALS = 2


def find_totals(y: np.ndarray, frame: pd.DataFrame) -> np.ndarray:
    """Mark the rows of totals. All of `y` is finite."""
    totals = np.zeros(len(y), dtype=bool)
    for _ in range(_MOST_TIERS):
        rows = np.flatnonzero(~totals)
        found = _one_kind_of_totals(y[rows], frame.iloc[rows] if totals.any() else frame)
        if not found.any():
            break
        totals[rows[found]] = True
    return totals


def labelled_as_totals(frame: pd.DataFrame) -> np.ndarray:
    """Mark the rows that have a cell such as "Total". This reads every cell, so it is for a few rows."""
    return np.array([any(map(_is_label, row)) for row in frame.to_numpy(object)], dtype=bool)


def ends_with_total(frame: pd.DataFrame) -> bool:
    """Tell whether the last row starts with a cell such as "Total", which no other row starts with."""
    if len(frame) <= _LEAST_PARTS or not frame.shape[1]:
        return False
    first_column = frame.iloc[:, 0]
    last_cell = first_column.iloc[-1]
    is_label = isinstance(last_cell, str) and re.search(TOTAL_LABEL, last_cell) is not None
    return is_label and bool(first_column.isin([last_cell]).sum() == 1)


def _one_kind_of_totals(y: np.ndarray, frame: pd.DataFrame) -> np.ndarray:
    if np.count_nonzero(y) > _LEAST_PARTS:
        for found in _candidates(y, frame):
            if found.any():
                return found
    return np.zeros(len(y), dtype=bool)


def _candidates(y: np.ndarray, frame: pd.DataFrame) -> Iterator[np.ndarray]:
    """Yield the totals that each way of looking finds, which is mostly none.

    If there are totals, the largest row or the last row is one. So only those rows' cells are read at first.
    """
    searched = frame.iloc[:, : defaults.TARGET_MISSING_CODE_SEARCH_COLUMNS]
    largest, last = searched.iloc[[int(np.abs(y).argmax()), -1]].to_numpy(object)
    for position in range(searched.shape[1]):
        if _is_label(largest[position]) or _is_label(last[position]):
            yield _labelled_totals(y, searched, position)

    blanks = [_blank_rows(searched.iloc[:, position]) for position, cell in enumerate(largest) if _is_blank(cell)]
    if blanks and has_many_values(y):
        for marked in [*blanks, np.logical_and.reduce(blanks)]:
            yield marked & _add_up(y, marked, defaults.TARGET_TOTAL_TOLERANCE)

    yield _grand_total(y)
    yield _running_totals(y)
    yield _running_totals(y[::-1])[::-1]


def _labelled_totals(y: np.ndarray, frame: pd.DataFrame, position: int) -> np.ndarray:
    """Mark the rows with a label in this column: all if they add up together, or else each that is a group's sum."""
    cells = Cells.of(frame.iloc[:, position])
    labelled = np.array([_is_label(text) for text in cells.texts])[cells.positions]
    if _add_up(y, labelled, defaults.TARGET_TOTAL_LABELLED_TOLERANCE):
        return labelled
    parts = np.where(labelled, 0, y)
    for _, column in frame.items():
        groups = Cells.of(column).positions + 1
        is_sum = _is_close(y, np.bincount(groups, parts)[groups], defaults.TARGET_TOTAL_TOLERANCE)
        has_parts = np.bincount(groups, parts != 0)[groups] >= _LEAST_PARTS
        found = labelled & is_sum & has_parts
        if found.sum() > labelled.sum() / 2:
            return found
    return np.zeros(len(y), dtype=bool)


def _add_up(y: np.ndarray, marked: np.ndarray, tolerance: float) -> bool:
    """Tell whether the marked rows add up to the other rows, once for each tier of totals."""
    if np.count_nonzero(y[~marked]) < _LEAST_PARTS * marked.sum():
        return False
    tiers = np.arange(1, min(_MOST_TIERS, marked.sum()) + 1)
    return bool(_is_close(y[marked].sum(), tiers * y[~marked].sum(), tolerance).any())


def _grand_total(y: np.ndarray) -> np.ndarray:
    """Mark the largest row if it is the sum of all the others, which must be many for that to be no accident."""
    sizes = np.abs(y)
    is_largest = np.arange(len(y)) == sizes.argmax()
    stands_out = sizes.max() >= _LEAST_PARTS * sizes[~is_largest].max()
    return is_largest & (stands_out and _add_up(y, is_largest, defaults.TARGET_TOTAL_TOLERANCE) and has_many_values(y))


def _running_totals(y: np.ndarray) -> np.ndarray:
    """Mark subtotals that each follow their own rows, if they account for the whole table."""
    totals = np.zeros(len(y), dtype=bool)
    if not _is_close(y[-1], np.cumsum(y[-2::-1]), defaults.TARGET_TOTAL_TOLERANCE).any():
        return totals
    largest = np.abs(y).max()
    running = 0.0
    parts = 0
    for row, value in enumerate(y):
        if parts >= _LEAST_PARTS and _is_close(value, running, defaults.TARGET_TOTAL_TOLERANCE):
            totals[row] = True
            running, parts = 0.0, 0
        elif abs(running) > 2 * largest:  # No row can be the sum of these.
            break
        else:
            running += value
            parts += value != 0
    if totals[-2] and _is_close(y[-1], y[totals].sum(), defaults.TARGET_TOTAL_TOLERANCE):  # A grand total comes last.
        totals[-1] = True
    if not totals[-1] or totals.sum() < _LEAST_RUNNING_TOTALS:
        return np.zeros(len(y), dtype=bool)
    are_largest = np.abs(y[~totals]).max() < largest  # Small numbers of both signs can add up by chance.
    return totals & (are_largest and has_many_values(y))


def _is_close(totals: np.ndarray | float, sums: np.ndarray | float, tolerance: float) -> np.ndarray:
    return np.abs(totals - sums) < tolerance * np.abs(totals)


def _is_label(cell: object) -> bool:
    return isinstance(cell, str) and _LABEL.search(cell.strip()) is not None


def _is_blank(cell: object) -> bool:
    return cell is pd.NA or spell(cell).lower() in NO_VALUE


def _blank_rows(column: pd.Series) -> np.ndarray:
    if column.dtype.kind in "iufM":
        return column.isna().to_numpy()
    cells = Cells.of(column)
    return np.array([text.lower() in NO_VALUE for text in cells.texts])[cells.positions]

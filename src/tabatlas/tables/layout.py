"""Where the table is within a grid of cells: its header, below any title, and the names that it gives."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

import pandas as pd

from tabatlas.core.errors import TableError
from tabatlas.core.progress import note
from tabatlas.tables.cells import NO_VALUE

Grid = Sequence[Sequence[str]]

_NUMERIC = re.compile(r"[-+]?\d[-\d.,/: ]*")
_TOTAL = re.compile(r"(grand )?totals?:?|summe?|gesamt", re.IGNORECASE)


def first_table_row(grid: Grid) -> int:
    """The index of the header, or of the first data row: the first row that spans most of the table."""
    filled = [[bool(cell.strip()) for cell in row] for row in grid]
    width = sum(count > 0 for count in Counter(i for row in filled for i, full in enumerate(row) if full).values())
    counts = [sum(row) for row in filled]
    width = min(width, max(counts, default=0))
    wide = [i for i, count in enumerate(counts) if count > width / 2 or (count == 1 == width - 1 and not filled[i][0])]
    if not wide:
        raise TableError("The file holds no table: it is empty.")
    # A title can be as wide as a narrow table. It is set apart by an empty row, with a header after it.
    for position, (above, below) in enumerate(pairwise(wide[:6])):
        body = [grid[i] for i in wide[position + 2 :]]
        if 0 in counts[above:below] and _numeric_columns(body) and not any(map(_is_numeric, grid[below])):
            return below
    return wide[0]


def _is_numeric(cell: str) -> bool:
    return bool(_NUMERIC.fullmatch(cell.strip()))


def _numeric_columns(body: Grid) -> list[int]:
    counts = Counter(i for row in body for i, cell in enumerate(row) if _is_numeric(cell))
    return [i for i, count in counts.items() if count > len(body) / 2]


def check_header(names: Sequence[str], body: Grid) -> None:
    """Raise if the header, which the user has not vouched for, seems to be missing or to run over two rows."""
    _refuse_data_as_header(names, body)
    below = [body[0][i].strip() for i in _numeric_columns(body) if i < len(body[0])]
    if len(words := [cell for cell in below if cell.lower() not in NO_VALUE]) > 1 and not any(
        map(_has_digit_first, words)
    ):
        raise TableError(
            f"The row below the header holds {', '.join(words[:3])} where the others hold numbers. "
            "If those are units or a second header, delete the row; if they are data, pass --header (header=True)."
        )


def _has_digit_first(cell: str) -> bool:
    return bool(re.match(r"\W*\d", cell))


def _refuse_data_as_header(names: Sequence[str], body: Grid) -> None:
    """Raise if the would-be header looks like one more row. Years and column numbers may be names."""
    numeric = _numeric_columns(body)
    cells = [names[i].strip() for i in sorted(numeric) if i < len(names) and names[i].strip()]
    if not cells or not all(map(_is_numeric, cells)):
        return
    if (
        len(cells) > 1
        and all(map(str.isdecimal, cells))
        and [int(c) - int(cells[0]) for c in cells] == [*range(len(cells))]
    ):
        return
    raise TableError(
        f"The first row ({', '.join(name.strip() for name in names[:4])}, ...) looks like data, not column names. "
        "If it is data, pass --no-header (header=False); if not, --header (header=True)."
    )


def name_columns(cells: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame:
    """The body of a table under its header, less empty rows and columns that have no name and no values."""
    filled = cells.notna()
    labels = [" ".join(name.split()) for name in names] + [""] * (cells.shape[1] - len(names))
    kept = [i for i in range(cells.shape[1]) if labels[i] or filled.iloc[:, i].any()]
    rows = filled.any(axis=1)
    if not rows.all():
        note(f"Skipped {(~rows).sum():,} empty rows.")
    table = cells.iloc[rows.to_numpy(), kept].reset_index(drop=True)
    table.columns = unique_names([labels[i] or f"column_{position + 1}" for position, i in enumerate(kept)])
    if len(table) > 2 and _TOTAL.fullmatch(label := str(table.iat[-1, 0])) and (table.iloc[:, 0] == label).sum() == 1:
        raise TableError(f"The last row starts with {label!r}, so it looks like a sum rather than a case. Delete it.")
    return table


def unique_names(names: Sequence[str]) -> list[str]:
    """Later bearers of a name become name_2, name_3 and so on."""
    taken, result = set(names), dict[str, None]()
    for name in names:
        candidate, number = name, 1
        while candidate in result or (number > 1 and candidate in taken):
            number += 1
            candidate = f"{name}_{number}"
        result[candidate] = None
    return list(result)

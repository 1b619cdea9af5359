"""Finds the table within a grid of text cells: its header, below any title, and its rows and columns."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import reduce
from itertools import pairwise

import pyarrow as pa
import pyarrow.compute as pc

from tabatlas import defaults
from tabatlas.core import progress
from tabatlas.core.errors import TableError
from tabatlas.tables.cells import NO_VALUE

Grid = Sequence[Sequence[str]]
"""Rows of text cells, which need not all be of one width."""

_NUMERIC = re.compile(r"[-+]?\d[-\d.,/: ]*")
"""Roughly matches a number, a date or a time."""
_totals_allowed = ContextVar("totals_allowed", default=False)
TOTAL_LABEL = r"(?i)^((grand )?totals?:?|summe?|gesamt)$"
_EMPTY_FILE = "The file holds no table: it is empty."


def is_blank(cells: Sequence[str]) -> bool:
    """Tell whether the cells hold nothing but white space."""
    return not "".join(cells).strip()


def first_table_row(grid: Grid) -> int:
    """Return the index of the header, or of the first data row if there is no header."""
    wide_rows = _wide_rows(grid)
    if not wide_rows:
        raise TableError(_EMPTY_FILE)
    # A title can be as wide as a narrow table. Then it is set apart by an empty row, with a header after that.
    for position, (above, below) in enumerate(pairwise(wide_rows[: defaults.READ_HEADER_CANDIDATES])):
        set_apart = any(is_blank(row) for row in grid[above:below])
        if not set_apart:
            continue
        body = [grid[i] for i in wide_rows[position + 2 :]]
        if _numeric_columns(body) and not any(map(_is_numeric, grid[below])):
            return below
    return wide_rows[0]


def _wide_rows(grid: Grid) -> list[int]:
    """Return the indices of the rows that fill more than half of the table's width."""
    filled_by_row = [{i for i, cell in enumerate(row) if cell.strip()} for row in grid]
    width = max(map(len, filled_by_row), default=0)
    wide_rows = []
    for index, filled in enumerate(filled_by_row):
        # pandas writes the header of an index and one column as ",name".
        is_header_beside_index = width == 2 and len(filled) == 1 and 0 not in filled
        if len(filled) > width / 2 or is_header_beside_index:
            wide_rows.append(index)
    return wide_rows


def note_skipped_title(rows: Grid) -> None:
    """Tell the user about the rows above the table, unless they are all empty."""
    filled = [row for row in rows if not is_blank(row)]
    if filled:
        first_line = " ".join(" ".join(filled[0]).split())
        template = "Skipped {count:,} line{s} above the table, from {example!r}."
        progress.tally(progress.Count(template, len(filled), example=first_line[:40]))


def _is_numeric(cell: str) -> bool:
    return bool(_NUMERIC.fullmatch(cell.strip()))


def _numeric_columns(body: Grid) -> list[int]:
    """Return the positions of the columns in which most rows hold a number or a date."""
    counts = Counter(i for row in body for i, cell in enumerate(row) if _is_numeric(cell))
    return [i for i, count in counts.items() if count > len(body) / 2]


def check_header(names: Sequence[str], body: Grid) -> None:
    """Raise if a header that the user has not confirmed seems to be data, or seems to run over two rows."""
    numeric_columns = _numeric_columns(body)
    if numeric_columns:
        _refuse_data_as_header(names, numeric_columns)
        _refuse_second_header(body[0], numeric_columns)


def _refuse_data_as_header(names: Sequence[str], numeric_columns: list[int]) -> None:
    """Raise if every column of numbers has a number for a name. Consecutive ones, such as years, may be names."""
    cells = [names[i].strip() for i in sorted(numeric_columns) if i < len(names)]
    cells = [cell for cell in cells if cell]
    if not cells or not all(map(_is_numeric, cells)) or _are_consecutive_integers(cells):
        return
    shown = ", ".join(name.strip() for name in names[:4])
    raise TableError(
        f"The first row ({shown}, ...) looks like data, not column names. If it is data, pass --no-header "
        "(header=False in Python). If it does name the columns, pass --header (header=True)."
    )


def _are_consecutive_integers(cells: list[str]) -> bool:
    if len(cells) < 2 or not all(map(str.isdecimal, cells)):
        return False
    return all(int(right) == int(left) + 1 for left, right in pairwise(cells))


def _refuse_second_header(first_row: Sequence[str], numeric_columns: list[int]) -> None:
    """Raise if the first row below the header has words, and no number, in the columns of numbers."""
    cells = [first_row[i].strip() for i in numeric_columns if i < len(first_row)]
    filled = [cell for cell in cells if cell.lower() not in NO_VALUE]
    has_number = any(re.match(r"\W*\d", cell) for cell in filled)
    if len(cells) > 1 and filled and not has_number:
        raise TableError(
            f"The row below the header holds {', '.join(filled[:3])} where the other rows hold numbers. If those are "
            "units or a second header, delete the row. If they are data, pass --header (header=True in Python)."
        )


def trimmed(cells: pa.Array) -> pa.Array:
    """Strip the white space around text cells, and make those that are then empty null."""
    cells = pc.utf8_trim_whitespace(cells)
    return pc.if_else(pc.equal(cells, ""), None, cells)


def numbered_table(columns: list[pa.Array]) -> pa.Table:
    """Make a table whose columns are named by their positions, until `named_tables` names them."""
    return pa.table(columns, [str(i) for i in range(len(columns))])


def grid_table(rows: Grid, width: int) -> pa.Table:
    """Convert rows of text to a table, cutting them or filling them with nulls to `width`."""
    columns = []
    for i in range(width):
        cells = [row[i] if i < len(row) else "" for row in rows]
        columns.append(trimmed(pa.array(cells, pa.large_string())))
    return numbered_table(columns)


def named_tables(tables: Callable[[], Iterator[pa.Table]], names: Sequence[str]) -> Iterator[pa.Table]:
    """Yield the pieces of a table under its header, without empty rows, and without unnamed empty columns.

    Args:
        tables: Reads the pieces from the start, and gives at least one. It may be called twice, since only
            the whole file can show that a column is empty.
        names: The cells of the header.
    """
    pieces = tables()
    piece = next(pieces)
    next_piece = next(pieces, None)

    header = [" ".join(name.split()) for name in names]
    header += [""] * (piece.num_columns - len(header))
    unnamed = {i for i, name in enumerate(header) if not name}
    empty = _empty_among(piece, unnamed)
    if empty and next_piece is not None:
        empty = _empty_throughout(tables(), empty)
    kept = [i for i in range(len(header)) if i not in empty]
    if not kept:
        raise TableError(_EMPTY_FILE)
    labels = unique_names([header[i] or f"column_{number}" for number, i in enumerate(kept, start=1)])

    total_check = _TotalRowCheck()
    while piece is not None:
        table = _without_empty_rows(piece.select(kept).rename_columns(labels))
        total_check.add(table.column(0))
        if next_piece is None and not _totals_allowed.get():
            total_check.finish()
        yield table
        piece = next_piece
        next_piece = next(pieces, None)


@contextmanager
def allowing_totals() -> Iterator[None]:
    """Within the block, a last row of totals is read and not refused. It is for a caller that deals with such rows."""
    token = _totals_allowed.set(True)
    try:
        yield
    finally:
        _totals_allowed.reset(token)


class _TotalRowCheck:
    """Watches the first column for a last row such as "Total", which would be learned from as if it were data."""

    def __init__(self) -> None:
        self._rows = 0
        self._last_cell = ""
        self._total_words = Counter[str]()

    def add(self, cells: pa.ChunkedArray) -> None:
        self._rows += len(cells)
        if len(cells):
            self._last_cell = cells[-1].as_py()
        self._total_words.update(cells.filter(pc.match_substring_regex(cells, TOTAL_LABEL)).to_pylist())

    def finish(self) -> None:
        """Raise if only the last row starts with such a word. One that other rows start with too is a label."""
        if self._rows > 2 and self._total_words[self._last_cell] == 1:
            raise TableError(
                f"The last row starts with {self._last_cell!r}, so it looks like a sum of the other rows rather "
                "than data. Delete that row."
            )


def _empty_among(table: pa.Table, columns: set[int]) -> set[int]:
    return {i for i in columns if table.column(i).null_count == len(table)}


def _empty_throughout(pieces: Iterator[pa.Table], columns: set[int]) -> set[int]:
    """Return those of the columns that are empty in every piece."""
    with progress.recording():  # The main pass reports whatever there is to say about these rows.
        for piece in pieces:
            columns = _empty_among(piece, columns)
            if not columns:
                break
    return columns


def _without_empty_rows(table: pa.Table) -> pa.Table:
    if any(column.null_count == 0 for column in table.columns):
        return table
    has_value = reduce(pc.or_, (column.is_valid() for column in table.columns))
    filled = table.filter(has_value)
    progress.tally(progress.Count("Skipped {count:,} empty rows.", len(table) - len(filled)))
    return filled


def unique_names(names: Sequence[str]) -> list[str]:
    """Rename each repeat of a name to name_2, name_3 and so on, skipping any that is already in use."""
    taken = set(names)
    seen = set()
    unique = []
    for name in names:
        if name in seen:
            number = 2
            while f"{name}_{number}" in taken:
                number += 1
            unique.append(f"{name}_{number}")
            taken.add(unique[-1])
        else:
            unique.append(name)
            seen.add(name)
    return unique

"""Where the table is within a grid of cells: its header, below any title, and the names that it gives."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from itertools import pairwise

import pyarrow as pa
import pyarrow.compute as pc

from tabatlas.core import progress
from tabatlas.core.errors import TableError
from tabatlas.tables.cells import NO_VALUE

Grid = Sequence[Sequence[str]]

_NUMERIC = re.compile(r"[-+]?\d[-\d.,/: ]*")
_TOTAL = r"(?i)^((grand )?totals?:?|summe?|gesamt)$"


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


def tell_of_title(above: Grid) -> None:
    lines = [" ".join(" ".join(row).split()) for row in above if "".join(row).strip()]
    template = "Skipped {count:,} lines above the table, from {example!r}."
    progress.tally(progress.Count(template, len(lines), example="".join(lines[:1])[:40]))


def _is_numeric(cell: str) -> bool:
    return bool(_NUMERIC.fullmatch(cell.strip()))


def _numeric_columns(body: Grid) -> list[int]:
    counts = Counter(i for row in body for i, cell in enumerate(row) if _is_numeric(cell))
    return [i for i, count in counts.items() if count > len(body) / 2]


def check_header(names: Sequence[str], body: Grid) -> None:
    """Raise if the header, which the user has not vouched for, seems to be missing or to run over two rows."""
    _refuse_data_as_header(names, body)
    below = [body[0][i].strip() for i in _numeric_columns(body) if i < len(body[0])]
    words = [cell for cell in below if cell.lower() not in NO_VALUE]
    if len(below) > 1 and words and not any(map(_has_digit_first, words)):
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


def trimmed(cells: pa.Array) -> pa.Array:
    """Text cells without padding, and null where nothing else is left."""
    cells = pc.utf8_trim_whitespace(cells)
    return pc.if_else(pc.equal(cells, ""), None, cells)


def grid_table(rows: Grid, width: int) -> pa.Table:
    """Rows cut or filled to `width`."""
    columns = ([row[i] if i < len(row) else "" for row in rows] for i in range(width))
    return pa.table([trimmed(pa.array(cells, pa.large_string())) for cells in columns], list(map(str, range(width))))


def named_tables(tables: Callable[[], Iterator[pa.Table]], names: Sequence[str]) -> Iterator[pa.Table]:
    """The pieces of a table's body under its header, less empty rows, and columns that have no name and no values.

    `tables` may be called twice: only the whole file can show a column to be empty.
    """
    pieces, totals = tables(), Counter[str]()
    table, following = next(pieces), next(pieces, None)
    labels = [" ".join(name.split()) for name in names] + [""] * (table.num_columns - len(names))
    empty = {i for i, label in enumerate(labels) if not label}
    with progress.recording():
        for piece in tables() if following is not None and _still_empty(table, empty) else [table]:
            if not (empty := _still_empty(piece, empty)):
                break
    kept = [i for i in range(len(labels)) if i not in empty]
    labels = unique_names([labels[i] or f"column_{position + 1}" for position, i in enumerate(kept)])
    if not kept:
        raise TableError("The file holds no table: it is empty.")
    rows, last = 0, ""
    while table is not None:
        table = _filled_rows(table.select(kept).rename_columns(labels))
        firsts = table.column(0)
        totals.update(firsts.filter(pc.match_substring_regex(firsts, _TOTAL)).to_pylist())
        rows, last = rows + len(table), firsts[-1].as_py() if len(table) else last
        if following is None and rows > 2 and totals[last] == 1:
            raise TableError(
                f"The last row starts with {last!r}, so it looks like a sum rather than a case. Delete it."
            )
        yield table
        table, following = following, next(pieces, None)


def _still_empty(table: pa.Table, columns: set[int]) -> set[int]:
    return {i for i in columns if table.column(i).null_count == len(table)}


def _filled_rows(table: pa.Table) -> pa.Table:
    if not all(cells.null_count for cells in table.columns):
        return table
    filled = table.filter(reduce(pc.or_, (cells.is_valid() for cells in table.columns)))
    progress.tally(progress.Count("Skipped {count:,} empty rows.", len(table) - len(filled)))
    return filled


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

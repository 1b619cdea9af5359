"""CSV and its relatives. The separator and the header are found by row widths; Arrow parses the cells."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from tabatlas.core.errors import TableError
from tabatlas.tables.frames import from_arrow
from tabatlas.tables.layout import Grid, check_header, first_table_row, name_columns

_SEPARATORS = "\t;|,"
"""In order of preference: where commas and another mark divide rows equally well, the commas are decimal."""
_SAMPLE_ROWS = 200


def read_delimited(text: str, header: bool | None) -> tuple[pd.DataFrame, str]:
    """Every cell as text, and the separator."""
    if "\0" in text[:4096]:
        raise TableError("It is not a text file. Save it as CSV, TSV, Parquet, Excel or JSON Lines.")
    separator = max(_SEPARATORS, key=lambda mark: _regularity(_sample(text, mark)[0]))
    if _regularity(_sample(text, separator)[0]) < 0.5:
        text, separator = _spaces_as_tabs(text), "\t"
    grid, ends = _sample(text, separator)
    start = first_table_row(grid)
    names = [] if header is False else grid[start]
    first = start + (header is not False)
    body = [row for row in grid[first:] if "".join(row).strip()]
    if header is None:
        check_header(names, body)
    width = Counter(map(len, body or [names])).most_common(1)[0][0]
    if len("".join(names[width:]).strip()) or (names and any("".join(row[len(names) :]).strip() for row in body)):
        raise _ragged(text, separator, first, len(names))
    try:
        cells = _parse(text[ends[first - 1] if first else 0 :], separator, width)
    except pa.ArrowInvalid as error:
        raise _ragged(text, separator, first, width) from error
    if len(cells) and "\n" in str(cells.iat[-1, -1]) and text.count('"') % 2:
        raise TableError(f"A quotation mark opens in the last column of row {len(cells):,} and never closes.")
    return name_columns(cells, names), separator


def _records(text: str, separator: str) -> Iterator[tuple[list[str], int, int]]:
    """Each record, with the number of its last line and the offset at which it ends."""
    end = 0

    def lines() -> Iterator[str]:
        nonlocal end
        for match in re.finditer(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+", text):
            end = match.end()
            yield match[0][:100_000]  # The csv module refuses longer cells. Arrow will read them whole.

    reader = csv.reader(lines(), delimiter=separator)
    try:
        for row in reader:
            yield row, reader.line_num, end
    except csv.Error:
        return


def _sample(text: str, separator: str) -> tuple[list[list[str]], list[int]]:
    records = list(islice(_records(text, separator), _SAMPLE_ROWS))
    return [row for row, _, _ in records], [end for _, _, end in records]


def _regularity(grid: Grid) -> float:
    """The share of rows that have the commonest width above one."""
    widths = [len(row) for row in grid if any(map(str.strip, row)) or len(row) > 1]
    return max(Counter(width for width in widths if width > 1).values(), default=0) / max(len(widths), 1)


def _spaces_as_tabs(text: str) -> str:
    """Columns aligned with spaces, as tab-separated text. A file of one column comes back as it was."""
    for gap in (r"(?<=\S)  +(?=\S)", r"(?<=\S) +(?=\S)"):
        candidate = re.sub(gap, "\t", text)
        if _regularity(_sample(candidate, "\t")[0]) == 1:
            return candidate
    return text


def _parse(text: str, separator: str, width: int) -> pd.DataFrame:
    names = [str(i) for i in range(width)]
    if not text.strip():
        return pd.DataFrame(columns=names, dtype="str")
    table = arrow_csv.read_csv(
        io.BytesIO(text.encode()),
        arrow_csv.ReadOptions(column_names=names, block_size=1 << 24),
        arrow_csv.ParseOptions(
            delimiter=separator,
            newlines_in_values=True,
            invalid_row_handler=lambda row: "error" if row.text.strip(f' \t"\x1a{separator}') else "skip",
        ),
        arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
    )
    trimmed = (pc.utf8_trim_whitespace(column) for column in table.columns)
    return from_arrow(pa.table([pc.if_else(pc.equal(column, ""), None, column) for column in trimmed], names))


def _ragged(text: str, separator: str, first: int, width: int) -> TableError:
    for row, line, _ in islice(_records(text, separator), first, None):
        if len(row) != width and "".join(row).strip():
            return TableError(
                f"Line {line:,} has {len(row)} cells where {width} are expected: {separator.join(row)[:60]!r}. "
                f"Complete or delete the line, or put quotes round any cell that holds {separator!r}."
            )
    return TableError("Its rows cannot be told apart. Look for a quotation mark that never closes.")

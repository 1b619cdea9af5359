"""CSV and its relatives. The separator and the header are found by row widths; Arrow parses the cells."""

import csv
import io
import logging
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, suppress
from itertools import islice
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from tabatlas.core import limits, progress
from tabatlas.core.errors import TableError
from tabatlas.tables.layout import Grid, check_header, first_table_row, grid_table, tell_of_title, trimmed
from tabatlas.tables.options import FileOptions
from tabatlas.tables.text import count_lines, find_encoding, text_blocks

_SEPARATORS = "\t;|,"
"""In order of preference: where commas and another mark divide rows equally well, the commas are decimal."""
_GAPS = (r"(?<=\S)  +(?=\S)", r"(?<=\S) +(?=\S)")
_ANY_LENGTH = 2**31 - 1
_SAMPLE_ROWS, _SAMPLE_CHARACTERS = 200, 4_000_000


class Delimited:
    """The layout is found from the first rows. `tables` then reads the cells below the header, a block at a time."""

    def __init__(self, path: Path, options: FileOptions) -> None:
        self._path, self._encoding, self._pads = path, find_encoding(path), options.pad_rows
        with closing(text_blocks(path, self._encoding)) as blocks:
            head = next(blocks, "")
        if "\0" in head[:4096]:
            raise TableError("It is not a text file. Save it as CSV, TSV, Parquet, Excel or JSON Lines.")
        self.separator, self._gap = _find_separator(head, options.separator)
        grid, ends = _sample(self._tabbed(head), self.separator)
        limits.check_columns(max(map(len, grid), default=0))
        start = first_table_row(grid)
        tell_of_title(grid[:start])
        self.names = [] if options.header is False else grid[start]
        first = start + (options.header is not False)
        body = [row for row in grid[first:] if "".join(row).strip()]
        if options.header is None:
            check_header(self.names, body)
        self._skipped = ends[first - 1] if first else 0
        self._usual = Counter(map(len, body or [self.names])).most_common(1)[0][0]
        self._width = len(self.names) or (max(map(len, body)) if self._pads else self._usual)
        self._needed = max((i + 1 for i, name in enumerate(self.names) if name.strip()), default=self._width)

    def tables(self) -> Iterator[pa.Table]:
        """Text cells, null where empty. There is at least one table."""
        line, held, skip, mark = 0, "", self._skipped, re.escape(self.separator)
        closed = re.compile(rf'(?:[^"]++|(?<![^{mark}\r\n])"(?:[^"]++|"")*+"|(?<=[^{mark}\r\n])")*+')
        for block in text_blocks(self._path, self._encoding):
            text = held + self._tabbed(block)
            line, text, skip = line + count_lines(text[:skip]), text[skip:], max(skip - len(text), 0)
            end = len(text) if '"' not in text else closed.match(text).end()  # type: ignore[union-attr]
            if end < len(text):  # A quoted cell goes on in the next block, so its whole record waits.
                end = _last_record_start(text, end, closed)
            text, held = text[:end], text[end:]
            yield self._parse(text, line)
            line += count_lines(text)
            if len(held) > limits.LINE_CHARACTERS:
                break
        if held:
            row = next(_records(held, self.separator))[0]
            raise TableError(
                f"A quotation mark opens in line {line + 1:,}, {self._column(len(row) - 1)}, and never closes. "
                "The file may have been cut short. Copy it again, or mend the line."
            )

    def _tabbed(self, text: str) -> str:
        return re.sub(self._gap, "\t", text) if self._gap else text

    def _column(self, index: int) -> str:
        name = self.names[index].strip()[:40] if index < len(self.names) else ""
        return f"column {name!r}" if name else f"column {index + 1}"

    def _parse(self, text: str, line: int) -> pa.Table:
        """`line` lines come before the text."""
        table = self._regular(text)
        if table is None or any(
            (pc.max(pc.binary_length(cells)).as_py() or 0) > limits.CELL_CHARACTERS for cells in table.columns
        ):
            return grid_table(list(self._mended(text, line)), self._width)
        return table

    def _regular(self, text: str) -> pa.Table | None:
        """The quick way, for a block whose rows are all of the usual width."""
        if self._usual < self._needed:
            return None
        names, content = [str(i) for i in range(self._usual)], text.encode()
        with suppress(pa.ArrowInvalid):
            table = arrow_csv.read_csv(
                io.BytesIO(content),
                arrow_csv.ReadOptions(column_names=names, block_size=max(1 << 22, self._usual << 12)),
                arrow_csv.ParseOptions(delimiter=self.separator, newlines_in_values=True),
                arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string()), check_utf8=False),
            )
            columns = list(map(trimmed, table.columns))
            if all(extra.null_count == len(extra) for extra in columns[self._width :]):
                columns += [pa.nulls(len(table), pa.large_string())] * (self._width - len(columns))
                return pa.table(columns[: self._width], list(map(str, range(self._width))))
        return None

    def _mended(self, text: str, line: int) -> Iterator[list[str]]:
        """Rows that differ only by empty cells at their ends are alike. Any other difference is an error."""
        padded = 0
        for row, own_line, end in _records(text, self.separator):
            place = f"Line {line + own_line:,}"
            if not "".join(row).strip(" \t\x1a"):
                row = [""] * bool(row)
            elif "".join(row[self._width :]).strip():
                raise TableError(
                    f"{place} has {len(row)} cells where {self._width} are expected, and runs on beyond "
                    f"{self._column(self._width - 1)}: {self.separator.join(row)[:60]!r}. Put quotes round any cell "
                    f"that holds {self.separator!r}, or name another separator with --separator (separator=)."
                )
            elif len(row) < self._needed and not self._pads:
                raise TableError(
                    f"{place} has {len(row)} cells where {self._needed} are expected, and ends before "
                    f"{self._column(len(row))}: {self.separator.join(row)[:60]!r}. "
                    + "The file may have been cut short. " * (end == len(text) and text[-1] not in "\r\n")
                    + "Complete the line, or pass --pad-rows (pad_rows=True) to take absent cells as empty."
                )
            else:
                padded += len(row) < self._needed
            if row and len(longest := max(row, key=len)) > limits.CELL_CHARACTERS:
                raise TableError(
                    f"{place}, {self._column(row.index(longest))}, has a cell of {len(longest):,} characters, and "
                    f"the limit is {limits.CELL_CHARACTERS:,}. Look for a quotation mark that closes too late."
                )
            if row:
                yield row
        progress.tally(progress.Count("Filled {count:,} short rows with empty cells.", padded, level=logging.WARNING))


def _last_record_start(text: str, end: int, closed: re.Pattern[str]) -> int:
    """The start of the record that `end` lies in. An earlier cell of it may hold line breaks too."""
    while True:
        start = max(text.rfind("\n", 0, end), text.rfind("\r", 0, end)) + 1
        if (end := closed.match(text, 0, start).end()) == start:  # type: ignore[union-attr]
            return start


def _find_separator(head: str, chosen: str | None) -> tuple[str, str]:
    """The separator, and for columns aligned with spaces, the pattern of the gaps that become it."""
    if chosen == " ":
        return "\t", _GAPS[-1]
    separator = chosen or max(_SEPARATORS, key=lambda mark: _regularity(_sample(head, mark)[0]))
    if chosen or _regularity(_sample(head, separator)[0]) >= 0.5:
        return separator, ""
    aligned = (
        gap
        for gap in _GAPS
        if head and _regularity(_sample(re.sub(gap, "\t", head[: _sample(head, "\t")[1][-1]]), "\t")[0]) == 1
    )
    return "\t", next(aligned, "")


def _records(text: str, separator: str) -> Iterator[tuple[list[str], int, int]]:
    """Each record, with the number of its last line and the offset at which it ends."""
    end = 0

    def lines() -> Iterator[str]:
        nonlocal end
        for match in re.finditer(r"[^\r\n]*+(?:\r\n|\r|\n)|[^\r\n]+", text):
            end = match.end()
            yield match[0]

    reader = csv.reader(lines(), delimiter=separator)
    while True:
        usual = csv.field_size_limit(_ANY_LENGTH)  # It is the whole process's. Ours is checked by line and column.
        try:
            row = next(reader, None)
        finally:
            csv.field_size_limit(usual)
        if row is None:
            return
        yield row, reader.line_num, end


def _sample(text: str, separator: str) -> tuple[list[list[str]], list[int]]:
    """The first records, and where each ends."""
    grid, ends = [], []
    for row, _, end in islice(_records(text, separator), _SAMPLE_ROWS):
        grid.append(row)
        ends.append(end)
        if end > _SAMPLE_CHARACTERS:
            break
    return grid, ends


def _regularity(grid: Grid) -> float:
    """The share of rows that have the commonest width above one."""
    widths = [len(row) for row in grid if len(row) > 1 or any(map(str.strip, row))]
    return max(Counter(width for width in widths if width > 1).values(), default=0) / max(len(widths), 1)

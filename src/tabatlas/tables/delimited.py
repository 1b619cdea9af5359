"""Reads CSV and its relatives. The separator and the header are found from row widths, and Arrow parses the cells.

A record is one row of the table. It takes up several lines of the file if a quoted cell holds line breaks.
"""

import csv
import io
import logging
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from tabatlas import defaults
from tabatlas.core import limits, progress
from tabatlas.core.errors import TableError
from tabatlas.tables.layout import (
    Grid,
    check_header,
    first_table_row,
    grid_table,
    is_blank,
    note_skipped_title,
    numbered_table,
    trimmed,
)
from tabatlas.tables.options import FileOptions
from tabatlas.tables.text import count_lines, find_encoding, text_blocks

_SEPARATORS = "\t;|,"
"""In order of preference: where commas and another mark divide the rows equally well, the commas are decimal."""
_WIDE_GAP = r"(?<=\S)  +(?=\S)"
_ANY_GAP = r"(?<=\S) +(?=\S)"
_LINE = re.compile(r"[^\r\n]*+(?:\r\n|\r|\n)|[^\r\n]+")
_BLANK_CHARACTERS = " \t\x1a"
"""The last of these is the end-of-file mark that some DOS programs write."""

_UNLIMITED_FIELD_SIZE = 2**31 - 1
_MAX_SAMPLE_CHARACTERS = 4_000_000
_BINARY_CHECK_CHARACTERS = 4096
_ARROW_MIN_BLOCK_BYTES = 1 << 22
_ARROW_BLOCK_BYTES_PER_COLUMN = 1 << 12


class _Record(NamedTuple):
    cells: list[str]
    last_line: int
    """The number of the line on which the record ends, counting from 1."""
    end: int
    """The offset in the text just after the record."""


class Delimited:
    """A delimited text file. Its layout is found from the first rows, and `tables` then reads the rest.

    Attributes:
        separator: The character between cells. For columns that are aligned with spaces, it is a tab.
        names: The cells of the header, or an empty list if there is none.
    """

    def __init__(self, path: Path, options: FileOptions) -> None:
        self._path = path
        self._encoding = find_encoding(path)
        self._pad_rows = options.pad_rows

        head = _first_block(path, self._encoding)
        self.separator, self._gap_pattern = _find_separator(head, options.separator)
        records = _sample(self._gaps_to_tabs(head), self.separator)
        grid = [record.cells for record in records]
        limits.check_columns(max(map(len, grid), default=0))

        table_start = first_table_row(grid)
        note_skipped_title(grid[:table_start])
        if options.header is False:
            self.names = []
            body_start = table_start
        else:
            self.names = grid[table_start]
            body_start = table_start + 1
        body = [row for row in grid[body_start:] if not is_blank(row)]
        if options.header is None:
            check_header(self.names, body)

        self._body_offset = records[body_start - 1].end if body_start else 0
        self._measure_widths(body)

    def _measure_widths(self, body: Grid) -> None:
        """Find how many cells most rows have, how many columns the table has, and how many cells a row must have."""
        widths = Counter(len(row) for row in body or [self.names])
        self._usual_width, _ = widths.most_common(1)[0]
        if self.names:
            self._width = len(self.names)
        elif self._pad_rows:
            self._width = max(widths)
        else:
            self._width = self._usual_width
        # A row may stop after the last column that has a name.
        named_columns = [number for number, name in enumerate(self.names, start=1) if name.strip()]
        self._required_width = max(named_columns, default=self._width)

    def tables(self) -> Iterator[pa.Table]:
        """Yield the cells below the header as text, with null where they are empty, in one table or more."""
        lines_before = 0
        characters_to_skip = self._body_offset
        unfinished = ""  # A record whose quoted cell goes on in the next block.
        for block in text_blocks(self._path, self._encoding):
            text = unfinished + self._gaps_to_tabs(block)
            skipped = text[:characters_to_skip]
            text = text[characters_to_skip:]
            characters_to_skip -= len(skipped)
            lines_before += count_lines(skipped)

            end = _end_of_whole_records(text, self.separator)
            unfinished = text[end:]
            text = text[:end]
            yield self._parse(text, lines_before)
            lines_before += count_lines(text)
            if len(unfinished) > limits.LINE_CHARACTERS:
                break
        if unfinished:
            cells = next(_records(unfinished, self.separator)).cells
            raise TableError(
                f"A quotation mark opens in line {lines_before + 1:,}, {self._column(len(cells) - 1)}, and never "
                "closes. The file may have been cut short. Copy it again, or correct the line."
            )

    def _gaps_to_tabs(self, text: str) -> str:
        if not self._gap_pattern:
            return text
        return re.sub(self._gap_pattern, "\t", text)

    def _column(self, index: int) -> str:
        """Name a column for a message, by its header if it has one and otherwise by its number."""
        name = self.names[index].strip() if index < len(self.names) else ""
        if name:
            return f"column {name[:40]!r}"
        return f"column {index + 1}"

    def _parse(self, text: str, lines_before: int) -> pa.Table:
        """Parse whole records: with Arrow if they are regular, and otherwise one by one, to find what is wrong."""
        table = self._parse_with_arrow(text)
        if table is not None and not _has_oversized_cell(table):
            return table
        return grid_table(self._parse_row_by_row(text, lines_before), self._width)

    def _parse_with_arrow(self, text: str) -> pa.Table | None:
        """Parse records that all have the usual width. Return None if they do not, or if that width will not do."""
        if self._usual_width < self._required_width:
            return None
        names = [str(i) for i in range(self._usual_width)]
        block_size = max(_ARROW_MIN_BLOCK_BYTES, self._usual_width * _ARROW_BLOCK_BYTES_PER_COLUMN)
        try:
            table = arrow_csv.read_csv(
                io.BytesIO(text.encode()),
                arrow_csv.ReadOptions(column_names=names, block_size=block_size),
                arrow_csv.ParseOptions(delimiter=self.separator, newlines_in_values=True),
                arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string()), check_utf8=False),
            )
        except pa.ArrowInvalid:
            return None
        columns = [trimmed(column) for column in table.columns]
        surplus = columns[self._width :]
        if any(column.null_count < len(column) for column in surplus):
            return None
        while len(columns) < self._width:
            columns.append(pa.nulls(len(table), pa.large_string()))
        return numbered_table(columns[: self._width])

    def _parse_row_by_row(self, text: str, lines_before: int) -> Grid:
        """Parse records of uneven width. They may differ by empty cells at their ends, and by nothing else."""
        rows = []
        padded_rows = 0
        for cells, last_line, end in _records(text, self.separator):
            if not cells:
                continue
            if not "".join(cells).strip(_BLANK_CHARACTERS):
                rows.append([""])  # Empty rows are counted when they are dropped, later.
                continue
            line = lines_before + last_line
            if not is_blank(cells[self._width :]):
                raise self._long_row_error(cells, line)
            if len(cells) < self._required_width:
                if not self._pad_rows:
                    ends_mid_line = end == len(text) and text[-1] not in "\r\n"
                    raise self._short_row_error(cells, line, ends_mid_line)
                padded_rows += 1
            self._check_cell_sizes(cells, line)
            rows.append(cells)
        template = "Filled {count:,} short row{s} with empty cells."
        progress.tally(progress.Count(template, padded_rows, level=logging.WARNING))
        return rows

    def _long_row_error(self, cells: list[str], line: int) -> TableError:
        return TableError(
            f"Line {line:,} has {len(cells)} cells where {self._width} are expected, and goes on after "
            f"{self._column(self._width - 1)}: {self.separator.join(cells)[:60]!r}. Put quotation marks around any "
            f"cell that holds {self.separator!r}, or name another separator with --separator (separator= in Python)."
        )

    def _short_row_error(self, cells: list[str], line: int, ends_mid_line: bool) -> TableError:
        message = (
            f"Line {line:,} has {len(cells)} cells where {self._required_width} are expected, and ends before "
            f"{self._column(len(cells))}: {self.separator.join(cells)[:60]!r}. "
        )
        if ends_mid_line:
            message += "The file may have been cut short. "
        message += "Complete the line, or pass --pad-rows (pad_rows=True in Python) to fill it with empty cells."
        return TableError(message)

    def _check_cell_sizes(self, cells: list[str], line: int) -> None:
        longest = max(cells, key=len)
        if len(longest) > limits.CELL_CHARACTERS:
            raise TableError(
                f"Line {line:,}, {self._column(cells.index(longest))}, has a cell of {len(longest):,} characters, and "
                f"the limit is {limits.CELL_CHARACTERS:,}. Look for a quotation mark that closes too late."
            )


def _first_block(path: Path, encoding: str) -> str:
    with closing(text_blocks(path, encoding)) as blocks:
        head = next(blocks, "")
    if "\0" in head[:_BINARY_CHECK_CHARACTERS]:
        raise TableError("It is not a text file. Save it as CSV, TSV, Parquet, Excel or JSON Lines.")
    return head


def _has_oversized_cell(table: pa.Table) -> bool:
    for column in table.columns:
        longest = pc.max(pc.binary_length(column)).as_py()
        if longest is not None and longest > limits.CELL_CHARACTERS:
            return True
    return False


def _end_of_whole_records(text: str, separator: str) -> int:
    """Return the length of the text, or the start of its last record if a quoted cell in that is still open."""
    if '"' not in text:
        return len(text)
    end = _first_open_quote(text, separator, len(text))
    if end == len(text):
        return end
    # Step back line by line, since an earlier cell of the same record may hold line breaks too.
    while True:
        line_start = max(text.rfind("\n", 0, end), text.rfind("\r", 0, end)) + 1
        end = _first_open_quote(text, separator, line_start)
        if end == line_start:
            return line_start


def _first_open_quote(text: str, separator: str, stop: int) -> int:
    """Return the offset of a quotation mark that opens a cell and is not closed before `stop`, or else `stop`."""
    within_a_cell = rf"[^{re.escape(separator)}\r\n]"
    unquoted_text = r'[^"]++'
    quoted_cell = rf'(?<!{within_a_cell})"(?:[^"]++|"")*+"'
    literal_quote = rf'(?<={within_a_cell})"'  # As in 5" nails.
    match = re.compile(rf"(?:{unquoted_text}|{quoted_cell}|{literal_quote})*+").match(text, 0, stop)
    assert match is not None  # The pattern also matches no text at all.
    return match.end()


def _find_separator(head: str, chosen: str | None) -> tuple[str, str]:
    """Return the separator and, for columns aligned with spaces, the pattern of the gaps to replace with it."""
    if chosen == " ":
        return "\t", _ANY_GAP
    if chosen:
        return chosen, ""

    regularity = {separator: _regularity(head, separator) for separator in _SEPARATORS}
    best = max(_SEPARATORS, key=lambda separator: regularity[separator])
    if regularity[best] >= defaults.READ_MIN_REGULAR_SHARE:
        return best, ""

    if head:
        first_lines = head[: _sample(head, "\t")[-1].end]
        for gap in _WIDE_GAP, _ANY_GAP:
            if _regularity(re.sub(gap, "\t", first_lines), "\t") == 1:
                return "\t", gap
    return "\t", ""  # The file has a single column.


def _regularity(text: str, separator: str) -> float:
    """Return the share of the first rows that the separator splits into the commonest number of cells above one."""
    rows = [record.cells for record in _sample(text, separator)]
    widths = [len(row) for row in rows if len(row) > 1 or not is_blank(row)]
    counts = Counter(width for width in widths if width > 1)
    if not counts:
        return 0.0
    return max(counts.values()) / len(widths)


def _sample(text: str, separator: str) -> list[_Record]:
    """Return the first records of the text."""
    records = []
    for record in islice(_records(text, separator), defaults.READ_SAMPLE_ROWS):
        records.append(record)
        if record.end > _MAX_SAMPLE_CHARACTERS:
            break
    return records


def _records(text: str, separator: str) -> Iterator[_Record]:
    """Parse the text with Python's own CSV reader, which is slower than Arrow's but accepts rows of any width."""
    end = 0

    def lines() -> Iterator[str]:
        nonlocal end
        for match in _LINE.finditer(text):
            end = match.end()
            yield match[0]

    reader = csv.reader(lines(), delimiter=separator)
    while True:
        # The module's limit on a cell's size belongs to the whole process, so it is lifted only for a moment.
        previous_limit = csv.field_size_limit(_UNLIMITED_FIELD_SIZE)
        try:
            cells = next(reader, None)
        finally:
            csv.field_size_limit(previous_limit)
        if cells is None:
            return
        yield _Record(cells, reader.line_num, end)

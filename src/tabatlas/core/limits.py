"""Limits far above real use. Past one, the refusal comes before the time or the memory has been spent."""

from tabatlas.core.errors import TableError

COLUMNS = 50_000
CLASSES = 5_000
CELL_CHARACTERS = 1_000_000
LINE_CHARACTERS = 16_000_000
SHEET_CELLS = 100_000_000
UNPACKED_RATIO = 500
UNPACKED_FLOOR = 256 << 20


def most_unpacked(packed: int) -> int:
    """The most bytes that a compressed file of this size may unpack to."""
    return max(UNPACKED_RATIO * packed, UNPACKED_FLOOR)


def check_columns(count: int) -> None:
    if count > COLUMNS:
        raise TableError(f"The table has {count:,} columns, and the limit is {COLUMNS:,}. Leave some out.")


def check_unpacked(unpacked: int, packed: int) -> None:
    if unpacked > most_unpacked(packed):
        raise TableError(
            f"It unpacks to over {UNPACKED_RATIO} times its size. If that is as it should be, unpack it first."
        )

"""The time and memory that a transformer needs for a context, counted roughly from its shape."""

from typing import NamedTuple

from tabatlas import defaults

_CELL_OPERATIONS = 3e6
_CELL_VALUES = 256
"""Where a row is one token, a small network first makes its cells into that token. These are its costs for a cell."""


class Shape(NamedTuple):
    """A guess of the right size at a maker's network. None of these has been measured.

    Attributes:
        passes: How many members its ensemble has.
        group: The columns in one token, or None where a whole row is one token.
        cached: The numbers that it keeps for each context row.
    """

    passes: int
    layers: int
    width: int
    group: int | None = None
    cached: int = 0

    def seconds(self, rows: int, queries: int, columns: int, gpu: bool) -> float:
        a_token = self.layers * self.width * (24 * self.width + 4 * rows)
        a_row: float = self._tokens(columns) * a_token
        if self.group is None:
            a_row += columns * _CELL_OPERATIONS
        an_operation = defaults.COST_FOUNDATION_GPU_OPERATION if gpu else defaults.COST_FOUNDATION_CPU_OPERATION
        return defaults.COST_FOUNDATION_LOADING + self.passes * (rows + queries) * a_row * an_operation

    def bytes(self, rows: int, columns: int) -> int:
        values = 8 * self._tokens(columns) * self.width + self.cached
        if self.group is None:
            values += columns * _CELL_VALUES
        return 4 * rows * values

    def _tokens(self, columns: int) -> int:
        return 1 if self.group is None else columns // self.group + 1

"""The time and memory that a transformer needs for a context, counted roughly from its shape."""

from typing import NamedTuple

_CPU_OPERATIONS, _GPU_OPERATIONS = 1e11, 1e13
"""A second, in float32. Like the shapes, these are guesses of the right size, not measurements."""


class Shape(NamedTuple):
    """`group` is the columns in a token, or None where a row is one token. `cached` is the numbers kept for a row."""

    passes: int
    layers: int
    width: int
    group: int | None = None
    cached: int = 0

    def seconds(self, rows: int, queries: int, columns: int, gpu: bool) -> float:
        token = self.layers * self.width * (24 * self.width + 4 * rows)
        cells = 0 if self.group else columns * 3e6  # The small network that makes a row's cells into its token.
        operations = self.passes * (rows + queries) * (self._tokens(columns) * token + cells)
        return operations / (_GPU_OPERATIONS if gpu else _CPU_OPERATIONS)

    def bytes(self, rows: int, columns: int) -> int:
        return 4 * rows * (8 * self._tokens(columns) * self.width + (0 if self.group else columns * 256) + self.cached)

    def _tokens(self, columns: int) -> int:
        return columns // self.group + 1 if self.group else 1

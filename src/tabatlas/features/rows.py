"""The one form in which every learner gets a table."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Literal

import numpy as np


@dataclass(frozen=True)
class Rows:
    """(rows, p) float32 `numbers`, NaN where missing, and (rows, c) int32 level `codes`, 0 where unknown."""

    numbers: np.ndarray
    codes: np.ndarray

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, index: np.ndarray | slice) -> "Rows":
        return Rows(self.numbers[index], self.codes[index])


@dataclass(frozen=True)
class NumberField:
    """A column of `Rows.numbers`. `source` is its column's position among the schema's used columns."""

    source: int
    role: Literal["value", "calendar", "spelling"]
    part: str = ""


@dataclass(frozen=True)
class CodeField:
    """A column of `Rows.codes`, with codes below `levels`.

    It is a `twin` when the numbers hold it as well; it has `own_effects` when its levels are known to add to them.
    """

    source: int
    levels: int
    twin: bool
    own_effects: bool = False


@dataclass(frozen=True)
class Fields:
    """`names` are those of the schema's used columns."""

    names: tuple[Hashable, ...]
    numbers: tuple[NumberField, ...]
    codes: tuple[CodeField, ...]

"""The one form in which every learner gets a table: a block of numbers and a block of level codes."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np


@dataclass(frozen=True)
class Rows:
    """An encoded table. `Fields` says what each of its columns is."""

    numbers: np.ndarray
    """The (rows, number fields) float32 values, with NaN where one is missing."""
    codes: np.ndarray
    """The (rows, code fields) int32 level codes, with 0 for a level that was not seen at fit."""

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, index: np.ndarray | slice) -> "Rows":
        return Rows(self.numbers[index], self.codes[index])

    def state(self) -> dict[str, Any]:
        return {"numbers": self.numbers, "codes": self.codes}

    @classmethod
    def restore(cls, state: dict[str, Any]) -> "Rows":
        return cls(numbers=state["numbers"], codes=state["codes"])


@dataclass(frozen=True)
class NumberField:
    """What one column of `Rows.numbers` holds."""

    source: int
    """The position, among the schema's used columns, of the column that this one was made from."""
    role: Literal["value", "calendar", "ngram"]
    """Whether it is that column's own value, a part of its date, or a character n-gram feature."""
    part: str = ""
    """The name of the calendar part or the n-gram feature, such as "weekday" or "spelling 0"."""


@dataclass(frozen=True)
class CodeField:
    """What one column of `Rows.codes` holds."""

    source: int
    """The position, among the schema's used columns, of the column that this one was made from."""
    levels: int
    """The number of possible codes, including 0 for an unseen level. Every code is below it."""
    also_number: bool
    """Whether `Rows.numbers` holds the same values as a number, as for a weekday or a column of the kind "both"."""
    own_effects: bool = False
    """Whether single values are known to affect the target in ways that their order does not explain.

    This matters only where `also_number` is true: it says that the codes are worth using beside the number.
    """
    is_moment: bool = False
    """Whether its levels are the training periods, so that every row to be predicted has an unseen one."""


@dataclass(frozen=True)
class Fields:
    """What every column of a `Rows` holds, in order."""

    names: tuple[Hashable, ...]
    """The names of the schema's used columns. A field's `source` is a position in this."""
    numbers: tuple[NumberField, ...]
    codes: tuple[CodeField, ...]

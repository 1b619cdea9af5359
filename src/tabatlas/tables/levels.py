"""The levels of a category column, and how a later cell finds its level."""

import re
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd

from tabatlas.tables.cells import FLAGS, MISSING, Cells, missing_spellings

Matching = Literal["exact", "any case", "flag"]

_NUMBER = re.compile(r"-?\d{1,30}(\.\d{1,30})?")
_WHOLE = re.compile(r"-?\d{1,30}")

UNKNOWN = 0
"""The code of a level that was not seen at fit. Level i of `labels` has code i + 1."""


@dataclass(frozen=True)
class Levels:
    """`labels` are the user's own spellings. A missing value is a level too, labelled ""."""

    labels: tuple[str, ...]
    matching: Matching
    numeric: bool = False
    """Whether the labels stand for numbers or booleans, rather than for text."""

    @classmethod
    def learn(cls, cells: Cells) -> "Levels":
        counts = np.bincount(cells.positions % len(cells.texts), minlength=len(cells.texts))
        seen = [cells.texts[i] for i in np.argsort(-counts, kind="stable") if counts[i]]
        missing = missing_spellings(seen)
        texts = [text for text in seen if text not in missing]
        matching = _matching(texts)
        labels = {_key(text, matching): text for text in reversed(texts)}  # The commonest spelling wins.
        ordered = sorted(labels, key=lambda key: (Decimal(key) if _NUMBER.fullmatch(key) else Decimal("inf"), key))
        return cls((*(labels[key] for key in ordered), *[""] * bool(missing)), matching)

    @cached_property
    def _codes(self) -> dict[str, int]:
        return {_key(label, self.matching): code for code, label in enumerate(self.labels, 1)}

    @property
    def count(self) -> int:
        """The number of levels, without the missing one."""
        return len(self.labels) - (self.labels[-1:] == ("",))

    def values(self) -> pd.Index:
        """The labels in the type that the user had them in, with the missing level as NA."""
        if not self.numeric:
            return pd.Index([label or None for label in self.labels], dtype="str")
        values = [_as_number(label) for label in self.labels]
        return pd.Index(values, dtype=object if None in values else None)

    def encode(self, cells: Cells) -> np.ndarray:
        find, missing = self._codes.get, self._codes.get("", UNKNOWN)
        codes = [
            find(_key(text, self.matching)) or (missing if text.lower() in MISSING else UNKNOWN) for text in cells.texts
        ]
        return np.array(codes, dtype=np.int32)[cells.positions]


def _as_number(label: str) -> object:
    if _WHOLE.fullmatch(label):
        return int(label)
    try:
        return float(label)
    except ValueError:
        return {"True": True, "False": False, "": None}.get(label, label)


def _key(text: str, matching: Matching) -> str:
    if matching == "exact":
        return text
    return FLAGS.get(text.casefold(), text) if matching == "flag" else text.casefold()


def _matching(texts: list[str]) -> Matching:
    """Letter case is taken for a slip of typing, unless codes such as "a" and "A" show that it has meaning."""
    folded = {text.casefold() for text in texts}
    if (
        folded <= FLAGS.keys()
        and {FLAGS[text] for text in folded} == {"0", "1"}
        and len(folded & {"y", "t", "n", "f"}) < 3
    ):
        return "flag"
    if len(folded) < len(texts):
        first: dict[str, str] = {}
        for text in texts:
            other = first.setdefault(text.casefold(), text)
            if other != text and (
                (len(text) == 1 and len(folded) > 5)
                or _oddly_cased(text) + _oddly_cased(other) + any(map(str.isdigit, text)) > 1
            ):
                return "exact"
    return "any case"


def _oddly_cased(text: str) -> bool:
    return text not in (text.lower(), text.upper(), text.title(), text.capitalize())

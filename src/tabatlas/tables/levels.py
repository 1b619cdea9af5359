"""The levels of a category column, which are its distinct values, and how a later cell finds its level."""

import re
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd

from tabatlas import defaults
from tabatlas.tables.cells import FLAGS, MISSING, Cells, missing_texts

Matching = Literal["exact", "any case", "flag"]
"""How cells are compared with labels. With "flag", every way of writing true is one level, as is every false."""

UNKNOWN = 0
"""The code of a level that was not seen at fit. Level i of `labels` has code i + 1."""

_NUMBER = re.compile(r"-?\d{1,30}(\.\d{1,30})?")
_WHOLE_NUMBER = re.compile(r"-?\d{1,30}")
_AFTER_ALL_NUMBERS = Decimal("inf")


@dataclass(frozen=True)
class Levels:
    """The levels of one column."""

    labels: tuple[str, ...]
    """Each level as the user wrote it. If any cell was missing, that is the last level, with the label ""."""
    matching: Matching
    numeric: bool = False
    """Whether the labels stand for numbers or booleans, rather than for text."""

    @classmethod
    def learn(cls, cells: Cells) -> "Levels":
        """Find the levels of a column: numbers first and by size, then other labels, and missing last."""
        seen = _commonest_first(cells)
        missing = missing_texts(seen)
        texts = [text for text in seen if text not in missing]
        matching = _choose_matching(texts)

        # Where several texts have one key, the commonest comes last and so becomes the label.
        label_by_key = {_key(text, matching): text for text in reversed(texts)}
        labels = [label_by_key[key] for key in sorted(label_by_key, key=_sort_order)]
        if missing:
            labels.append("")
        return cls(tuple(labels), matching)

    @property
    def count(self) -> int:
        """The number of levels, without the missing one."""
        if self.labels and self.labels[-1] == "":
            return len(self.labels) - 1
        return len(self.labels)

    def values(self) -> pd.Index:
        """Return the labels in the type that the user had them in, with the missing level as NA."""
        if not self.numeric:
            return pd.Index([label or None for label in self.labels], dtype="str")
        values = [_as_number(label) for label in self.labels]
        if None in values:
            return pd.Index(values, dtype=object)  # Otherwise integers would become floats.
        return pd.Index(values)

    def encode(self, cells: Cells) -> np.ndarray:
        """Return the code of each row's level."""
        code_by_key = self._code_by_key
        missing_code = code_by_key.get("", UNKNOWN)
        codes = []
        for text in cells.texts:
            code = code_by_key.get(_key(text, self.matching), UNKNOWN)
            if code == UNKNOWN and text.lower() in MISSING:
                code = missing_code
            codes.append(code)
        return np.array(codes, dtype=np.int32)[cells.positions]

    @cached_property
    def _code_by_key(self) -> dict[str, int]:
        return {_key(label, self.matching): code for code, label in enumerate(self.labels, start=1)}

    def state(self) -> dict[str, Any]:
        return {"labels": self.labels, "matching": self.matching, "numeric": self.numeric}

    @classmethod
    def restore(cls, state: dict[str, Any]) -> "Levels":
        return cls(labels=tuple(state["labels"]), matching=state["matching"], numeric=state["numeric"])


def _commonest_first(cells: Cells) -> list[str]:
    """List the texts that some row holds, by falling frequency."""
    positions = cells.positions % len(cells.texts)  # This turns the -1 of a missing cell into the last position.
    counts = np.bincount(positions, minlength=len(cells.texts))
    return [cells.texts[i] for i in np.argsort(-counts, kind="stable") if counts[i]]


def _sort_order(key: str) -> tuple[Decimal, str]:
    if _NUMBER.fullmatch(key):
        return Decimal(key), key
    return _AFTER_ALL_NUMBERS, key


def _as_number(label: str) -> object:
    if _WHOLE_NUMBER.fullmatch(label):
        return int(label)
    try:
        return float(label)
    except ValueError:
        return {"True": True, "False": False, "": None}.get(label, label)


def _key(text: str, matching: Matching) -> str:
    """Reduce a text to the form in which it is compared. Texts with the same key are the same level."""
    if matching == "exact":
        return text
    if matching == "flag":
        return FLAGS.get(text.casefold(), text)
    return text.casefold()


def _choose_matching(texts: list[str]) -> Matching:
    """Take a difference in letter case for a typing mistake, unless the labels show that it has meaning."""
    folded = {text.casefold() for text in texts}
    if _are_flags(folded):
        return "flag"
    if len(folded) == len(texts):
        return "any case"
    first_by_folded: dict[str, str] = {}
    for text in texts:
        first = first_by_folded.setdefault(text.casefold(), text)
        if first != text and _case_has_meaning(text, first, len(folded)):
            return "exact"
    return "any case"


def _are_flags(folded: set[str]) -> bool:
    """Tell whether the labels are ways of writing true and false. Three single letters are more likely codes."""
    if not folded <= FLAGS.keys():
        return False
    has_true_and_false = {FLAGS[text] for text in folded} == {"0", "1"}
    single_letters = folded & {"y", "t", "n", "f"}
    return has_true_and_false and len(single_letters) < 3


def _case_has_meaning(text: str, other: str, label_count: int) -> bool:
    """Tell whether two texts that differ only in case are codes, such as "a" and "A" or "aB3x" and "Ab3X"."""
    if len(text) == 1 and label_count >= defaults.SCHEMA_MIN_CASED_LETTERS:
        return True
    signs_of_a_code = [_is_oddly_cased(text), _is_oddly_cased(other), any(map(str.isdigit, text))]
    return sum(signs_of_a_code) >= 2


def _is_oddly_cased(text: str) -> bool:
    return text not in (text.lower(), text.upper(), text.title(), text.capitalize())

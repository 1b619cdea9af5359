"""What every parser shares: a column as its distinct cells, and the ways of writing missing, true and false."""

import re
from dataclasses import dataclass
from decimal import Decimal
from numbers import Real

import numpy as np
import pandas as pd

MISSING = frozenset(
    {"", "na", "n/a", "n.a.", "nan", "nat", "null", "<na>", "?", "#n/a", "#na", "#div/0!", "#value!", "\\n"}
)
"""The texts, in lower case, that mean missing in any column."""
NO_VALUE = MISSING | {"none", "nil", "missing", "unknown", "-", "--", "\u2013", "\u2014", ".", ".."}
"""The texts that mean missing among numbers or dates. Among labels, the further ones can be real levels."""

FLAGS = dict.fromkeys(("true", "yes", "y", "t", "1"), "1") | dict.fromkeys(("false", "no", "n", "f", "0"), "0")
"""Maps each way of writing true to "1", and each way of writing false to "0"."""

LARGEST_EXACT_INTEGER = 2**53
"""From this size on, float64 cannot tell neighbouring whole numbers apart."""

_WHOLE_FLOAT = re.compile(r"(-?(?:0|[1-9]\d*))\.0+")
_LARGEST_IN_DIGITS = 1e20
"""Whole floats of this size and above are written with an exponent."""


@dataclass(frozen=True)
class Cells:
    """A column as text, with each distinct value stored once so that it is also parsed only once.

    Row i holds `texts[positions[i]]`. The last text is always "", and missing cells point to it with -1.
    """

    positions: np.ndarray
    texts: list[str]

    @classmethod
    def of(cls, column: pd.Series) -> "Cells":
        positions, values = _factorize(column)
        texts = [spell(value) for value in values]
        return cls(positions, [*texts, ""])


def _factorize(column: pd.Series) -> tuple[np.ndarray, list[object]]:
    """Return each row's position among the column's distinct values (-1 where missing), and those values."""
    if column.dtype == np.float16:
        column = column.astype(np.float32)
    try:
        positions, values = pd.factorize(column.array)
    except (TypeError, NotImplementedError):  # Lists and dictionaries cannot be hashed, but their text can.
        as_strings = column.astype(object).map(str, na_action="ignore")
        positions, values = pd.factorize(as_strings.array)
    if values.dtype.kind == "f" and values.dtype.itemsize == 4:
        # Going through text keeps a float32 0.1 from becoming 0.10000000149.
        shortest_texts = np.asarray(values, dtype=np.float32).astype(str)
        return positions, shortest_texts.astype(float).tolist()
    return positions, values.tolist()


def spell(value: object) -> str:
    """Write a value in one way, however it is stored: 7, 7.0 and " 7" all become "7", while "007" stays."""
    if isinstance(value, str):
        text = " ".join(value.split())
        if text.endswith("0"):  # This quick test spares most cells the pattern.
            whole_float = _WHOLE_FLOAT.fullmatch(text)
            if whole_float:
                return whole_float[1]
        return text
    if isinstance(value, bool | np.bool_ | int | np.integer):
        return str(value)
    if isinstance(value, Real | Decimal):
        number = float(value)
        if number.is_integer() and abs(number) < _LARGEST_IN_DIGITS:
            return str(int(value))  # type: ignore[arg-type]
        return repr(number)
    return str(value)


def missing_texts(texts: list[str]) -> set[str]:
    """Pick out those of a column's distinct texts that mean missing. Beside "DE" and "FR", "NA" is a place."""
    missing = {text for text in texts if text.lower() in MISSING}
    if "NA" in missing and are_abbreviations(texts):
        missing.remove("NA")
    return missing


def are_abbreviations(texts: list[str]) -> bool:
    """Tell whether every text that is not missing is two to five capital letters, as country codes are."""
    return all(_is_abbreviation(text) or text.lower() in MISSING for text in texts)


def _is_abbreviation(text: str) -> bool:
    return text.isupper() and text.isalpha() and 2 <= len(text) <= 5

"""What every parser shares: a column as its distinct cells, and the spellings of missing, true and false."""

import re
from dataclasses import dataclass
from decimal import Decimal
from numbers import Real

import numpy as np
import pandas as pd

MISSING = frozenset(
    {"", "na", "n/a", "n.a.", "nan", "nat", "null", "<na>", "?", "#n/a", "#na", "#div/0!", "#value!", "\\n"}
)
NO_VALUE = MISSING | {"none", "nil", "missing", "unknown", "-", "--", "\u2013", "\u2014", ".", ".."}
"""Among numbers or dates these mean missing too. Among words they can be real levels."""

FLAGS = dict.fromkeys(("true", "yes", "y", "t", "1"), "1") | dict.fromkeys(("false", "no", "n", "f", "0"), "0")

_WHOLE_FLOAT = re.compile(r"(-?(?:0|[1-9]\d*))\.0+")


@dataclass(frozen=True)
class Cells:
    """Row i holds `texts[positions[i]]`. The last text is "", and absent cells point to it."""

    positions: np.ndarray
    texts: list[str]

    @classmethod
    def of(cls, column: pd.Series) -> "Cells":
        positions, values = distinct(column)
        return cls(positions, [*map(spell, values), ""])


def distinct(column: pd.Series) -> tuple[np.ndarray, list[object]]:
    """Each row's position among the column's distinct values (-1 where absent), and those values."""
    if column.dtype == np.float16:
        column = column.astype(np.float32)
    try:
        positions, values = pd.factorize(column.array)
    except (TypeError, NotImplementedError):  # Cells that are lists or dictionaries.
        positions, values = pd.factorize(column.astype(object).map(str, na_action="ignore").array)
    if values.dtype.kind == "f" and values.dtype.itemsize == 4:  # 0.1 must not become 0.10000000149.
        return positions, np.asarray(values, dtype=np.float32).astype(str).astype(float).tolist()
    return positions, values.tolist()


def spell(value: object) -> str:
    """One spelling for one value, however it is stored: 7, 7.0 and " 7" are "7", while "007" stays."""
    if isinstance(value, str):
        text = " ".join(value.split())
        return match[1] if text.endswith("0") and (match := _WHOLE_FLOAT.fullmatch(text)) else text
    if isinstance(value, bool | np.bool_ | int | np.integer):
        return str(value)
    if isinstance(value, Real | Decimal):
        number = float(value)
        return str(int(value)) if number.is_integer() and abs(number) < 1e20 else repr(number)  # type: ignore[arg-type]
    return str(value)


def missing_spellings(texts: list[str]) -> set[str]:
    """Those of a text column's distinct cells that mean missing. Beside "DE" and "FR", "NA" is a place."""
    missing = {text for text in texts if text.lower() in MISSING}
    return missing - {"NA"} if "NA" in missing and are_codes(texts) else missing


def are_codes(texts: list[str]) -> bool:
    """Whether all that are not missing are a few capitals."""
    return all((text.isupper() and text.isalpha() and 2 <= len(text) <= 5) or text.lower() in MISSING for text in texts)

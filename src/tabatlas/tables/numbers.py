"""Numbers as people write them: 1,234.5 or 1.234,5, with a currency, a percent sign or a unit."""

import re
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tabatlas.tables.cells import NO_VALUE

DecimalMark = Literal[".", ","]

_CURRENCY = r"(?:[$€£¥₹₦₩]|R\$|US\$|USD|EUR|GBP|CHF)"
_GAP = r"[ '\x{a0}\x{202f}\x{2019}]"
_SPACE = r"[\s\x{a0}\x{202f}]*"
_PARTS = (
    rf"^(?P<open>\(?)(?P<sign>[-+\x{{2212}}]?){_SPACE}(?P<currency>{_CURRENCY}?){_SPACE}(?P<inner>-?)"
    rf"(?P<digits>[.,]?\d(?:[\d.,]|{_GAP}\d{{3}})*(?:[eE][-+]?\d+)?){_SPACE}"
    rf"(?P<unit>(?:%|{_CURRENCY}|°?[\pL/²³]+)?)(?P<after>-?)(?P<close>\)?)$"
)
_INFINITY = r"(?i)^[-+]?inf(inity)?$"


def _grammar(mark: DecimalMark) -> str:
    point, comma = (r"\.", ",") if mark == "." else (",", r"\.")
    grouped = rf"[1-9]\d{{0,2}}(?:(?:{comma}|{_GAP})\d{{3}})+|[1-9]\d?(?:{comma}\d\d)+{comma}\d{{3}}"
    return rf"^(?:(?:\d+|{grouped})(?:{point}\d*)?|{point}\d+)(?:[eE][-+]?\d+)?$"


def as_text(column: pd.Series) -> pa.Array:
    """A column of any dtype as trimmed Arrow strings, with null for every spelling of "no value"."""
    strings = pa.chunked_array(pa.array(column.astype("str"), pa.large_string())).combine_chunks()
    strings = pc.utf8_trim_whitespace(strings)
    return pc.if_else(pc.is_in(pc.utf8_lower(strings), _NO_VALUE), None, strings)


_NO_VALUE = pa.array(sorted(NO_VALUE), pa.large_string())


def parse_numbers(texts: pa.Array, mark: DecimalMark) -> tuple[np.ndarray, set[str]]:
    """float64 values, NaN where a cell is absent or is no number, and the units that the numbers carry."""
    if mark == ".":
        try:
            return texts.cast(pa.float64()).to_numpy(zero_copy_only=False), set()
        except pa.ArrowInvalid:
            pass
    encoded = texts.dictionary_encode()
    parts = pc.extract_regex(_narrowed(encoded.dictionary), _PARTS)
    part = dict(zip((field.name for field in parts.type), parts.flatten(), strict=True))
    bracketed = pc.equal(part["open"], "(")
    valid = pc.and_(
        pc.match_substring_regex(part["digits"], _grammar(mark)), pc.equal(bracketed, pc.equal(part["close"], ")"))
    )
    valid = pc.and_(valid, pc.less_equal(pc.utf8_length(part["unit"]), 8))  # In the pattern, this would compile slowly.
    digits = pc.replace_substring_regex(pc.if_else(valid, part["digits"], None), rf"[^-+\deE{mark}]", "")
    size = pc.replace_substring(digits, ",", ".").cast(pa.float64())
    size = pc.if_else(pc.equal(part["unit"], "%"), pc.divide(size, 100), size)
    minus = pc.or_(
        pc.match_substring_regex(part["sign"], r"[^+]"),
        pc.or_(bracketed, pc.or_(pc.equal(part["inner"], "-"), pc.equal(part["after"], "-"))),
    )
    infinite = pc.if_else(pc.match_substring_regex(encoded.dictionary, _INFINITY), encoded.dictionary, None)
    values = pc.coalesce(pc.if_else(minus, pc.negate(size), size), infinite.cast(pa.float64()))
    currencies, suffixes = (set(part[name].filter(valid).unique().to_pylist()) for name in ("currency", "unit"))
    units = (currencies | suffixes) - {""}
    if "" in suffixes and any(not re.fullmatch(_CURRENCY, unit) for unit in units):
        units.add("")  # "500" beside "12k" is on another scale, while "500" beside "$12" is not.
    return values.take(encoded.indices).to_numpy(zero_copy_only=False), units


def _narrowed(texts: pa.Array) -> pa.Array:
    """Cells with the full-width digits of East Asian keyboards, in the usual ones."""
    wide = pc.match_substring_regex(texts, r"[\x{ff10}-\x{ff19}]")
    return pc.if_else(wide, pc.utf8_normalize(texts, "NFKC"), texts) if wide.true_count else texts


def has_leading_zeros(texts: pa.Array) -> bool:
    """Whether cells such as 007 show the column to hold codes rather than amounts."""
    return bool(pc.any(pc.match_substring_regex(texts, r"^0\d+$")).as_py())


def whole_numbers(texts: pa.Array) -> pa.Array | None:
    """The cells as exact int64, if that is all they are."""
    try:
        return texts.cast(pa.int64())
    except pa.ArrowInvalid:
        return None

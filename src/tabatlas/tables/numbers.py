"""Parses numbers as people write them: 1,234.5 or 1.234,5, with a currency, a percent sign or a unit.

The patterns here run in Arrow, which uses the syntax of RE2.
"""

import re
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tabatlas.tables.cells import NO_VALUE

DecimalMark = Literal[".", ","]

_CURRENCY = r"(?:[$€£¥₹₦₩]|R\$|US\$|USD|EUR|GBP|CHF)"
_THOUSANDS_GAP = r"[ '\x{a0}\x{202f}\x{2019}]"
_SPACE = r"[\s\x{a0}\x{202f}]*"
_NUMBER_PARTS = (
    r"^(?P<open>\(?)"  # Accountants write a negative amount as (12).
    rf"(?P<sign>[-+\x{{2212}}]?){_SPACE}"
    rf"(?P<currency>{_CURRENCY}?){_SPACE}"
    r"(?P<inner_minus>-?)"  # As in $-12.
    rf"(?P<digits>[.,]?\d(?:[\d.,]|{_THOUSANDS_GAP}\d{{3}})*(?:[eE][-+]?\d+)?){_SPACE}"
    rf"(?P<unit>(?:%|{_CURRENCY}|°?[\pL/²³]+)?)"
    r"(?P<trailing_minus>-?)"  # As in 12-.
    r"(?P<close>\)?)$"
)
_MAX_UNIT_LENGTH = 8
"""This is checked apart from the pattern, which would compile slowly with a bound on the unit."""
_INFINITY = r"(?i)^[-+]?inf(inity)?$"
_NO_VALUE = pa.array(sorted(NO_VALUE), pa.large_string())


def as_text(column: pd.Series) -> pa.Array:
    """Convert a column of any dtype to trimmed Arrow strings, with null for every way of writing "no value"."""
    strings = pa.array(column.astype("str"), pa.large_string())
    strings = pa.chunked_array(strings).combine_chunks()
    strings = pc.utf8_trim_whitespace(strings)
    has_no_value = pc.is_in(pc.utf8_lower(strings), _NO_VALUE)
    return pc.if_else(has_no_value, None, strings)


def any_match(texts: pa.Array, pattern: str) -> bool:
    """Tell whether the pattern is found in any of the texts."""
    return bool(pc.any(pc.match_substring_regex(texts, pattern)).as_py())


def named_groups(matches: pa.StructArray) -> dict[str, pa.Array]:
    """Split the result of Arrow's `extract_regex` into an array for each named group of the pattern."""
    names = [field.name for field in matches.type]
    return dict(zip(names, matches.flatten(), strict=True))


def parse_numbers(texts: pa.Array, mark: DecimalMark) -> tuple[np.ndarray, set[str]]:
    """Return float64 values, with NaN where a cell is missing or is not a number, and the units that they carry."""
    if mark == ".":
        try:
            return texts.cast(pa.float64()).to_numpy(zero_copy_only=False), set()
        except pa.ArrowInvalid:
            pass  # Some cell is not a plain number, so the column needs the full pattern.

    encoded = texts.dictionary_encode()
    distinct = encoded.dictionary
    parts = named_groups(pc.extract_regex(_with_ascii_digits(distinct), _NUMBER_PARTS))
    valid = _is_valid(parts, mark)
    size = _absolute_values(parts, valid, mark)
    signed = pc.if_else(_is_negative(parts), pc.negate(size), size)

    infinities = pc.if_else(pc.match_substring_regex(distinct, _INFINITY), distinct, None)
    values = pc.coalesce(signed, infinities.cast(pa.float64()))
    return values.take(encoded.indices).to_numpy(zero_copy_only=False), _units(parts, valid)


def _digits_pattern(mark: DecimalMark) -> str:
    """Build the pattern of well-formed digits, in which any thousands marks stand in the right places."""
    point = re.escape(mark)
    thousands = "," if mark == "." else r"\."
    in_threes = rf"[1-9]\d{{0,2}}(?:(?:{thousands}|{_THOUSANDS_GAP})\d{{3}})+"
    in_lakhs = rf"[1-9]\d?(?:{thousands}\d\d)+{thousands}\d{{3}}"  # As in India: 12,34,567.
    whole_part = rf"(?:\d+|{in_threes}|{in_lakhs})"
    exponent = r"(?:[eE][-+]?\d+)?"
    return rf"^(?:{whole_part}(?:{point}\d*)?|{point}\d+){exponent}$"


def _is_valid(parts: dict[str, pa.Array], mark: DecimalMark) -> pa.Array:
    well_formed = pc.match_substring_regex(parts["digits"], _digits_pattern(mark))
    brackets_match = pc.equal(pc.equal(parts["open"], "("), pc.equal(parts["close"], ")"))
    unit_is_short = pc.less_equal(pc.utf8_length(parts["unit"]), _MAX_UNIT_LENGTH)
    return pc.and_(pc.and_(well_formed, brackets_match), unit_is_short)


def _absolute_values(parts: dict[str, pa.Array], valid: pa.Array, mark: DecimalMark) -> pa.Array:
    digits = pc.if_else(valid, parts["digits"], None)
    without_thousands_marks = pc.replace_substring_regex(digits, rf"[^-+\deE{mark}]", "")
    size = pc.replace_substring(without_thousands_marks, ",", ".").cast(pa.float64())
    return pc.if_else(pc.equal(parts["unit"], "%"), pc.divide(size, 100), size)


def _is_negative(parts: dict[str, pa.Array]) -> pa.Array:
    negative = pc.match_substring_regex(parts["sign"], r"[^+]")
    negative = pc.or_(negative, pc.equal(parts["open"], "("))
    negative = pc.or_(negative, pc.equal(parts["inner_minus"], "-"))
    return pc.or_(negative, pc.equal(parts["trailing_minus"], "-"))


def _units(parts: dict[str, pa.Array], valid: pa.Array) -> set[str]:
    """Collect the currencies and units. The set includes "" if bare numbers stand beside numbers with a unit."""
    currencies = set(parts["currency"].filter(valid).unique().to_pylist())
    suffixes = set(parts["unit"].filter(valid).unique().to_pylist())
    units = (currencies | suffixes) - {""}
    if "" in suffixes and any(not re.fullmatch(_CURRENCY, unit) for unit in units):
        units.add("")  # "500" beside "12k" is on another scale, while "500" beside "$12" is not.
    return units


def _with_ascii_digits(texts: pa.Array) -> pa.Array:
    """Replace the full-width digits of East Asian keyboards with the usual ones."""
    is_full_width = pc.match_substring_regex(texts, r"[\x{ff10}-\x{ff19}]")
    if not is_full_width.true_count:
        return texts
    return pc.if_else(is_full_width, pc.utf8_normalize(texts, "NFKC"), texts)


def has_leading_zeros(texts: pa.Array) -> bool:
    """Tell whether cells such as 007 show the column to hold codes rather than amounts."""
    return any_match(texts, r"^0\d+$")


def are_plain_integers(texts: pa.Array) -> bool:
    """Tell whether every cell is plain digits, perhaps with a minus sign, that fit in int64."""
    try:
        texts.cast(pa.int64())
    except pa.ArrowInvalid:
        return False
    return True

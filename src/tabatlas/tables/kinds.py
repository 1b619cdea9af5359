"""The rules that decide what a column is. Each verdict comes with its reason."""

import re
from collections.abc import Hashable
from typing import Literal, NamedTuple

import numpy as np

from tabatlas.tables.levels import Levels
from tabatlas.tables.ordering import judge_order

Kind = Literal["number", "category", "both", "date", "text", "ignore"]


class Verdict(NamedTuple):
    """`own_effects` marks a column of the kind "both" whose values are known to matter one by one."""

    kind: Kind
    reason: str
    own_effects: bool = False


_ID_WORDS = {"id", "uuid", "guid", "key", "code", "zip", "zipcode", "postcode", "sku", "ean", "isbn"}
_ROW_NAMES = re.compile(r"(unnamed( \d+)?|index|idx|row|row ?(number|no|num|id)|(s|sr|serial) no|no|nr|#)?")
_FEWEST_ROWS = 20
"""Below this, values are all different by chance too often to say anything."""


def _words(name: Hashable) -> list[str]:
    return re.findall(r"[^\W_]+|#", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(name)).lower())


def _named_like_an_id(name: Hashable) -> bool:
    words = _words(name)
    return bool(words) and (words[-1] in _ID_WORDS or words[0] == "id")


def judge_integers(name: Hashable, values: np.ndarray, targets: np.ndarray | None) -> Verdict:
    """A column of two or more distinct whole numbers, without gaps, beside the target's (rows, k) numbers."""
    distinct, ranks = np.unique(values, return_inverse=True)
    count, per_value, id_name = len(distinct), len(values) / len(distinct), _named_like_an_id(name)
    summary = f"{count:,} whole numbers"
    if count == 2:
        return Verdict("category", "two values")
    if count == len(values):
        return _judge_unique(name, values)
    if per_value < 2 and not id_name:
        return Verdict("number", "whole numbers that seldom repeat")
    order = None if targets is None else judge_order(ranks, targets)
    if id_name and order and order.trend and order.roughness < 0.5:
        return Verdict("both", f"{summary}, named like an id, yet the target follows their order", own_effects=True)
    if id_name:
        return Verdict("category", f"{summary}, named like an id")
    if order is None:
        return Verdict("both", f"{summary} that repeat; only a target can tell if their order matters")
    orderless = order.jumps and order.roughness > np.clip(
        1 - 3 / count**0.5, 0.5, 0.8
    )  # Few values measure it loosely.
    if orderless and count >= 20 and per_value >= 3 and _could_be_ids(distinct, ranks):
        return Verdict("category", f"{summary}; the target differs between them, but not by their order")
    if order.jumps and order.roughness > 0.1:
        return Verdict("both", f"{summary}; their order explains only a part of their effect", per_value >= 4)
    if order.trend or order.jumps:
        return Verdict("number", f"{summary}; the target follows their order")
    if per_value >= 10:
        return Verdict("both", f"{summary} that repeat; the target does not tell if their order matters")
    return Verdict("number", f"{summary}, with too few rows each to be levels")


def _could_be_ids(distinct: np.ndarray, ranks: np.ndarray) -> bool:
    """Ids are handed out in a run, or are codes of some length. Amounts leave gaps, and often pile up at zero."""
    least, middle, greatest = np.quantile(distinct.astype(float), [0, 0.5, 1])
    if 1900 <= least <= greatest <= 2100 or (ranks == 0).mean() > 0.15:  # Years keep their order.
        return False
    return bool(np.median(np.diff(distinct)) == 1 or middle >= 10_000 or 100 <= least > greatest / 10)


def _judge_unique(name: Hashable, values: np.ndarray) -> Verdict:
    if _named_like_an_id(name) or _ROW_NAMES.fullmatch(" ".join(_words(name))):
        return Verdict("ignore", "a row id: named like one, and different in every row")
    if len(values) >= _FEWEST_ROWS and values[0] in (0, 1) and (np.diff(values) == 1).all():
        return Verdict("ignore", "a row number: it counts the rows in order")
    return Verdict("number", "whole numbers, all different")


def judge_words(name: Hashable, levels: Levels, filled: int) -> Verdict:
    """A column of text that is neither numbers nor dates, with `filled` cells that are not missing."""
    share = levels.count / max(filled, 1)
    if filled >= _FEWEST_ROWS and share > 0.5:
        sample = _sample(levels)
        words = np.mean([label.count(" ") + 1 for label in sample])
        coded = words < 1.5 and np.mean([any(map(str.isdigit, label)) for label in sample]) > 0.9
        if share > 0.99 and (coded or _named_like_an_id(name)):
            return Verdict("ignore", "a row id: a different code in every row")
        if share > 0.9 or words >= 3:
            return Verdict("text", f"{levels.count:,} different texts in {filled:,} cells")
    return Verdict("category", "two values" if levels.count == 2 else f"{levels.count:,} labels")


def is_wordy(levels: Levels) -> bool:
    """Whether a category has enough labels, made of words, for their spelling to link them."""
    return levels.count >= 30 and bool(np.mean([sum(map(str.isalpha, label)) for label in _sample(levels)]) >= 7)


def _sample(levels: Levels) -> tuple[str, ...]:
    return levels.labels[: levels.count : max(1, levels.count // 500)]

"""The rules that decide what a column is. Each verdict comes with its reason."""

import re
from collections.abc import Hashable
from typing import Literal

import numpy as np

from tabatlas.tables.levels import Levels
from tabatlas.tables.ordering import judge_order

Kind = Literal["number", "category", "both", "date", "text", "ignore"]
Verdict = tuple[Kind, str]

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
    if count == 2:
        return "category", "two values"
    if count == len(values):
        return _judge_unique(name, values)
    if per_value < 2 and not id_name:
        return "number", "whole numbers that seldom repeat"
    order = None if targets is None else judge_order(ranks, targets)
    summary = f"{count:,} whole numbers"
    if id_name:
        if order and order.trend and order.roughness < 0.5:
            return "both", f"{summary}, named like an id, yet the target follows their order"
        return "category", f"{summary}, named like an id"
    if order is None:
        return (
            ("both", f"{summary} that repeat; only a target can tell if their order matters")
            if per_value >= 3
            else ("number", f"{summary} that seldom repeat")
        )
    # Ids are handed out in a run, or are long codes. Amounts leave gaps, and often pile up at zero.
    issued = count > (float(distinct[-1]) - float(distinct[0])) / 2 or np.median(distinct) >= 10_000
    orderless = order.jumps and order.roughness > np.clip(
        1 - 3 / count**0.5, 0.5, 0.8
    )  # Few values measure it loosely.
    if orderless and count >= 20 and per_value >= 3 and issued and (ranks == 0).mean() < 0.15:
        return "category", f"{summary}; the target differs between them, but not by their order"
    if order.jumps and order.roughness > 0.1:
        return "both", f"{summary}; their order explains only a part of their effect"
    if order.trend or order.jumps:
        return "number", f"{summary}; the target follows their order"
    if per_value >= 10:
        return "both", f"{summary} that repeat; the target does not tell if their order matters"
    return "number", f"{summary}, with too few rows each to be levels"


def _judge_unique(name: Hashable, values: np.ndarray) -> Verdict:
    if _named_like_an_id(name) or _ROW_NAMES.fullmatch(" ".join(_words(name))):
        return "ignore", "a row id: named like one, and different in every row"
    if len(values) >= _FEWEST_ROWS and values[0] in (0, 1) and (np.diff(values) == 1).all():
        return "ignore", "a row number: it counts the rows in order"
    if len(values) >= _FEWEST_ROWS and np.abs(values).min() >= 2**53:
        return "ignore", "a row id: very long, and different in every row"
    return "number", "whole numbers, all different"


def judge_words(name: Hashable, levels: Levels, filled: int) -> Verdict:
    """A column of text that is neither numbers nor dates, with `filled` cells that are not missing."""
    share = levels.count / max(filled, 1)
    if filled >= _FEWEST_ROWS and share > 0.5:
        sample = _sample(levels)
        words = np.mean([label.count(" ") + 1 for label in sample])
        coded = words < 1.5 and np.mean([any(map(str.isdigit, label)) for label in sample]) > 0.9
        if share > 0.99 and (coded or _named_like_an_id(name)):
            return "ignore", "a row id: a different code in every row"
        if share > 0.9 or words >= 3:
            return "text", f"{levels.count:,} different texts in {filled:,} cells"
    return "category", "two values" if levels.count == 2 else f"{levels.count:,} labels"


def is_wordy(levels: Levels) -> bool:
    """Whether a category has enough labels, made of words, for their spelling to link them."""
    return levels.count >= 30 and bool(np.mean([sum(map(str.isalpha, label)) for label in _sample(levels)]) >= 7)


def _sample(levels: Levels) -> tuple[str, ...]:
    return levels.labels[: levels.count : max(1, levels.count // 500)]

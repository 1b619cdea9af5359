"""The rules that decide what kind a column of integers or of text is. Each decision comes with its reason."""

import re
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from tabatlas import defaults
from tabatlas.tables.amounts import sign_of_an_amount
from tabatlas.tables.counters import counts_rows
from tabatlas.tables.levels import Levels
from tabatlas.tables.names import (
    is_named_like_a_row_number,
    is_named_like_an_amount,
    is_named_like_an_id,
    is_named_like_time,
)
from tabatlas.tables.ordering import Ordering, judge_order

Kind = Literal["number", "category", "both", "date", "text", "ignore"]
"""How models use a column. One of the kind "both" is given to them as a number and also as a category."""


@dataclass(frozen=True)
class Decision:
    """A column's kind, with the reason that users are shown."""

    kind: Kind
    reason: str
    own_effects: bool = False
    """For the kind "both", whether single values are known to matter in ways that their order does not explain."""


def judge_integers(name: Hashable, values: np.ndarray, targets: np.ndarray | None) -> Decision:
    """Decide whether a column of whole numbers is an id, a quantity, or something of both.

    Args:
        name: The column's name.
        values: Its values, of which none is missing and at least two differ.
        targets: The target of the same rows as (rows, k) numbers, if there is one.
    """
    distinct, ranks = np.unique(values, return_inverse=True)
    if len(distinct) == 2:
        return _judge_two_values(name, distinct)
    if counts_rows(name, values, distinct):
        return Decision("ignore", "a row number: it counts the rows")
    if len(distinct) == len(values):
        return _judge_all_different(name)

    named_like_an_id = is_named_like_an_id(name)
    rows_per_value = len(values) / len(distinct)
    if rows_per_value < defaults.SCHEMA_MIN_ROWS_PER_REPEATED_VALUE and not named_like_an_id:
        return Decision("number", "whole numbers that seldom repeat")

    summary = f"{len(distinct):,} whole numbers"
    order = None if targets is None else judge_order(ranks, targets)
    if named_like_an_id:
        return _judge_named_id(summary, order)
    by_target = _judge_by_target(summary, order, distinct, ranks)
    if by_target.kind != "number" and (sign := sign_of_an_amount(name, distinct, np.bincount(ranks), order)):
        return Decision("number", f"{summary} {sign}")
    return by_target


def _judge_by_target(summary: str, order: Ordering | None, distinct: np.ndarray, ranks: np.ndarray) -> Decision:
    rows_per_value = len(ranks) / len(distinct)
    if order is None:
        return Decision("both", f"{summary} that repeat; only a target can tell if their order matters")
    if _behaves_like_an_id(order, len(distinct), rows_per_value) and _looks_like_an_id(distinct, ranks):
        return Decision("category", f"{summary}; the target differs between them, but not by their order")
    return _judge_quantity(summary, order, rows_per_value)


def _judge_two_values(name: Hashable, distinct: np.ndarray) -> Decision:
    could_be_a_flag = distinct[1] - distinct[0] <= 2
    if is_named_like_an_amount(name) and not could_be_a_flag:
        return Decision("number", "two values, named like an amount")
    return Decision("category", "two values")


def _judge_all_different(name: Hashable) -> Decision:
    if is_named_like_time(name):
        return Decision("number", "whole numbers, all different, named like a time")
    if is_named_like_a_row_number(name) or is_named_like_an_id(name):
        return Decision("ignore", "a row id: named like one, and different in every row")
    return Decision("number", "whole numbers, all different")


def _judge_named_id(summary: str, order: Ordering | None) -> Decision:
    if order is not None and order.trend and order.roughness < defaults.SCHEMA_NAMED_ID_MAX_ROUGHNESS:
        return Decision("both", f"{summary}, named like an id, yet the target follows their order", own_effects=True)
    return Decision("category", f"{summary}, named like an id")


def _judge_quantity(summary: str, order: Ordering, rows_per_value: float) -> Decision:
    """Decide whether integers that keep their order should be a category as well."""
    if order.jumps and order.roughness > defaults.SCHEMA_BOTH_MIN_ROUGHNESS:
        own_effects = rows_per_value >= defaults.SCHEMA_OWN_EFFECTS_MIN_ROWS_PER_VALUE
        return Decision("both", f"{summary}; their order explains only a part of their effect", own_effects)
    if order.trend or order.jumps:
        return Decision("number", f"{summary}; the target follows their order")
    if rows_per_value >= defaults.SCHEMA_BOTH_MIN_ROWS_PER_VALUE:
        return Decision("both", f"{summary} that repeat; the target does not tell if their order matters")
    return Decision("number", f"{summary}, with too few rows each to be levels")


def _behaves_like_an_id(order: Ordering, value_count: int, rows_per_value: float) -> bool:
    """Tell whether there is enough evidence that the target differs between values without regard to their order."""
    if value_count < defaults.SCHEMA_ID_MIN_VALUES or rows_per_value < defaults.SCHEMA_ID_MIN_ROWS_PER_VALUE:
        return False
    # An id has a roughness of 1, but the fewer its values, the more loosely that is measured.
    margin = defaults.SCHEMA_ID_ROUGHNESS_STANDARD_ERRORS / value_count**0.5
    threshold = np.clip(1 - margin, *defaults.SCHEMA_ID_ROUGHNESS_RANGE)
    return bool(order.jumps and order.roughness > threshold)


def _looks_like_an_id(distinct: np.ndarray, ranks: np.ndarray) -> bool:
    """Tell whether the values themselves could be ids, which are consecutive, long, or all of about one width.

    Amounts leave gaps and often pile up at zero, and years must keep their order.
    """
    least, median, greatest = np.quantile(distinct.astype(float), [0, 0.5, 1])
    first_year, last_year = defaults.SCHEMA_YEAR_RANGE
    if first_year <= least and greatest <= last_year:
        return False
    if (ranks == 0).mean() > defaults.SCHEMA_ID_MAX_SHARE_AT_MINIMUM:
        return False
    consecutive = np.median(np.diff(distinct)) == 1
    long = median >= defaults.SCHEMA_ID_MIN_LONG_CODE
    of_one_width = least >= defaults.SCHEMA_ID_MIN_FIXED_WIDTH_CODE and least > greatest / 10
    return bool(consecutive or long or of_one_width)


def judge_words(name: Hashable, levels: Levels, filled: int) -> Decision:
    """Decide whether a column of words is a category, free text or a row id. `filled` cells are not missing."""
    distinct_share = levels.count / max(filled, 1)
    if filled >= defaults.SCHEMA_MIN_ROWS_FOR_ROW_ID and distinct_share > defaults.SCHEMA_SENTENCE_MIN_DISTINCT_SHARE:
        labels = _sample_labels(levels)
        mean_words = np.mean([label.count(" ") + 1 for label in labels])
        all_different = distinct_share > defaults.SCHEMA_ROW_ID_MIN_DISTINCT_SHARE
        are_codes = mean_words < defaults.SCHEMA_CODE_MAX_WORDS and _nearly_all_have_digits(labels)
        if all_different and (are_codes or is_named_like_an_id(name)):
            return Decision("ignore", "a row id: a different code in every row")
        seldom_repeat = distinct_share > defaults.SCHEMA_TEXT_MIN_DISTINCT_SHARE
        if seldom_repeat and _are_numbered(labels) and not is_named_like_time(name):
            return Decision("ignore", "a row id: the same word with a different number in nearly every row")
        if seldom_repeat or mean_words >= defaults.SCHEMA_SENTENCE_MIN_WORDS:
            return Decision("text", f"{levels.count:,} different texts in {filled:,} cells")
    if levels.count == 2:
        return Decision("category", "two values")
    return Decision("category", f"{levels.count:,} labels")


def is_wordy(levels: Levels) -> bool:
    """Tell whether a category has enough labels, with enough letters, for character n-grams to link similar ones."""
    if levels.count < defaults.NGRAM_MIN_LEVELS:
        return False
    letters = [sum(map(str.isalpha, label)) for label in _sample_labels(levels)]
    return bool(np.mean(letters) >= defaults.NGRAM_MIN_LETTERS)


def _sample_labels(levels: Levels) -> tuple[str, ...]:
    step = max(1, levels.count // defaults.SCHEMA_LABEL_SAMPLE)
    return levels.labels[: levels.count : step]


def _are_numbered(labels: tuple[str, ...]) -> bool:
    """Tell whether the labels are a counter with at most a word beside it, as "Case 17" and "Case 204" are."""
    templates = {re.sub(r"\d+", "0", label, count=1) for label in labels}
    return len(templates) == 1 and labels[0].count(" ") <= 1


def _nearly_all_have_digits(labels: tuple[str, ...]) -> bool:
    has_digit = [any(map(str.isdigit, label)) for label in labels]
    return bool(np.mean(has_digit) > defaults.SCHEMA_CODE_MIN_DIGIT_SHARE)

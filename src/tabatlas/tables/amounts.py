"""Tells money, areas and other quantities from ids, where some values are so popular that they could be levels.

A quantity must not get levels. With them, a value next to a popular one would be a rare or unknown level, and its
prediction would jump. Trees can still single out a few exact values by splitting on both sides of them.
"""

from collections.abc import Hashable

import numpy as np

from tabatlas import defaults
from tabatlas.tables.names import is_named_like_a_label, is_named_like_a_quantity, is_named_like_an_amount
from tabatlas.tables.ordering import Ordering


def sign_of_an_amount(name: Hashable, distinct: np.ndarray, counts: np.ndarray, order: Ordering | None) -> str:
    """Say what shows whole numbers to be a quantity, or return "" if nothing does.

    Args:
        name: The column's name, which is not like that of an id.
        distinct: Its sorted distinct values.
        counts: The rows that hold each of them.
        order: How the target depends on their order, if there is a target.
    """
    if _works_like_a_list_of_codes(distinct, counts, order):
        return ""
    if is_named_like_an_amount(name):
        return "named like an amount"
    if is_named_like_a_label(name):
        return ""
    sure_sign = _sure_sign(distinct, counts)
    if sure_sign:
        return sure_sign
    hint = _hint(distinct, counts)
    is_rough = order is not None and order.jumps and order.roughness > defaults.AMOUNT_MAX_ROUGHNESS
    if is_named_like_a_quantity(name) and (hint or not is_rough):
        return "named like a quantity"
    return "" if is_rough else hint


def _works_like_a_list_of_codes(distinct: np.ndarray, counts: np.ndarray, order: Ordering | None) -> bool:
    """Tell whether the values come from a fixed list of odd figures, each of which has an effect of its own.

    That is so where each amount stands for a bracket or a route. New rows then hardly ever hold another value.
    """
    if order is None or not order.jumps or order.roughness < defaults.AMOUNT_LIST_MIN_ROUGHNESS:
        return False
    if len(distinct) < defaults.AMOUNT_LIST_MIN_VALUES or counts.mean() < defaults.AMOUNT_LIST_MIN_ROWS_PER_VALUE:
        return False
    return _have_gaps(distinct) and not _are_round(distinct) and not _sure_sign(distinct, counts)


def _sure_sign(distinct: np.ndarray, counts: np.ndarray) -> str:
    """Look for what people do to amounts, and no numbering does to ids."""
    if _beats_chance(distinct % 100 == 99, chance=0.01, least_share=0.5):
        return "that end in 99, as prices do"
    if _is_heaped(distinct[distinct != 0], counts[distinct != 0]):
        return "of which the round ones are popular, as with amounts"
    return ""


def _hint(distinct: np.ndarray, counts: np.ndarray) -> str:
    """Look for what is usual in a quantity, but also occurs in ids."""
    first_year, last_year = defaults.SCHEMA_YEAR_RANGE
    if first_year <= distinct[0] and distinct[-1] <= last_year:
        return ""
    if _are_round(distinct):
        return "that are mostly round, as amounts are"
    are_many = len(distinct) >= defaults.SCHEMA_ID_MIN_VALUES
    share_at_zero = counts[distinct == 0].sum() / counts.sum()
    if share_at_zero > defaults.SCHEMA_ID_MAX_SHARE_AT_MINIMUM and (are_many or _have_gaps(distinct)):
        return "that pile up at 0, as amounts do"
    top_tenth = counts[-len(counts) // 10 :]
    if are_many and top_tenth.mean() < defaults.AMOUNT_MAX_TAIL_POPULARITY * counts.mean():
        return "that thin out towards the largest, as amounts do"
    return ""


def _have_gaps(distinct: np.ndarray) -> bool:
    return bool(np.quantile(np.diff(distinct), 0.5, method="lower") > 1)


def _are_round(distinct: np.ndarray) -> bool:
    return _beats_chance(distinct % 5 == 0, chance=0.2, least_share=0.5)


def _beats_chance(matches: np.ndarray, chance: float, least_share: float) -> bool:
    standard_error = np.sqrt(chance * (1 - chance) / len(matches))
    return bool(matches.mean() >= max(least_share, chance + defaults.AMOUNT_ROUND_SIGNIFICANCE * standard_error))


def _is_heaped(distinct: np.ndarray, counts: np.ndarray) -> bool:
    """Tell whether round values have many more rows than others, and are too many for that to be a few popular ids."""
    is_popular = counts > defaults.AMOUNT_MIN_HEAPING * np.median(counts)
    if is_popular.sum() < 2:
        return False
    is_round = distinct % 10 == 0
    chance = max(is_round[~is_popular].mean(), 0.1)
    return chance < 0.5 and _beats_chance(is_round[is_popular], chance, least_share=0.5)

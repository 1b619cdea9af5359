"""A fit in plain words: the verdict, and the warnings that a careful analyst would give."""

import numpy as np

from tabatlas import defaults
from tabatlas.core.metrics import Metric
from tabatlas.diagnostics.leaderboard import BLEND, LeaderboardRow
from tabatlas.learners.entries import BASELINE, TREES
from tabatlas.model.fitted import FittedModel


def verdict(leaderboard: tuple[LeaderboardRow, ...], metric: Metric, rows: int, validation: str) -> list[str]:
    """How much better the blend is than the average and than trees alone, and how that was found."""
    scored = {row.model: row for row in leaderboard if row.score is not None}
    method = f"It learned from {rows:,} rows, and was validated on {validation}."
    if BLEND not in scored or BASELINE not in scored or not _error(scored[BASELINE], metric):
        return ["The held-out rows were too few, or too alike, to judge this model.", method]
    measure = f"1 - {metric.name}" if metric.higher_is_better else metric.name
    return [
        _headline(scored, metric),
        f"{method} Error here is {measure}, on rows that the scored models had not seen.",
    ]


def sparse_levels(model: FittedModel, unseen_shares: np.ndarray) -> tuple[str, ...]:
    """Names each category column in which many rows have a rare level, or one that was new to their fold model."""
    fields = model.encoder.fields
    cautions = []
    for field, counts, unseen in zip(fields.codes, model.maps.effects.counts, unseen_shares, strict=True):
        rare = 1 - counts[1:][counts[1:] >= defaults.CAUTION_RARE_LEVEL_ROWS].sum() / counts.sum()
        name = fields.names[field.source]
        # Validation holds out new groups and new times on purpose.
        is_judged = not field.also_number and name not in (model.scheme.group_column, *model.scheme.time_columns)
        if is_judged and max(rare, unseen) > defaults.CAUTION_RARE_SHARE:
            cautions.append(
                f"{name!r} has few rows a level: {rare:.0%} of the rows are in levels of under "
                f"{defaults.CAUTION_RARE_LEVEL_ROWS}, and {unseen:.0%} of the held-out rows had a level that training "
                "had not seen. Such levels get little effect of their own."
            )
    return tuple(cautions)


def _headline(scored: dict[str, LeaderboardRow], metric: Metric) -> str:
    blend = scored[BLEND]
    average = scored[BASELINE]
    if _error(blend, metric) > defaults.VERDICT_NO_BETTER_RATIO * _error(average, metric):
        return "This model is no better than guessing the average: the columns say little about the target."
    against_average = f"{_compared(blend, average, metric)} guessing the average"
    if average.gap_error is None:
        return f"This model scored {against_average}, with no standard error to tell how much of that is chance."
    if not _differ(blend, average, metric):
        return "This model cannot be told apart from guessing the average: the gap between their scores may be chance."
    return f"This model has {against_average}{_against_trees(scored, metric)}."


def _against_trees(scored: dict[str, LeaderboardRow], metric: Metric) -> str:
    """The rest of the headline. It is empty unless trees had their whole training, and other learners ran too."""
    trees = scored.get(TREES)
    has_other_learners = bool(scored.keys() - {BLEND, BASELINE, TREES})
    if trees is None or trees.cut_short or not has_other_learners or not _error(trees, metric):
        return ""
    if not _differ(scored[BLEND], trees, metric):
        return ", and cannot be told apart from boosted trees alone"
    return f", and {_compared(scored[BLEND], trees, metric)} boosted trees alone"


def _differ(blend: LeaderboardRow, other: LeaderboardRow, metric: Metric) -> bool:
    """Whether their gap is beyond the standard error of either score, and is clear by a paired test too."""
    if blend.standard_error is None or other.standard_error is None or other.gap_error is None:
        return False
    gap = abs(_error(blend, metric) - _error(other, metric))
    errors = defaults.VERDICT_GAP_ERRORS_TO_AVERAGE if other.model == BASELINE else defaults.VERDICT_GAP_ERRORS
    return gap > max(blend.standard_error, other.standard_error, errors * other.gap_error)


def _error(row: LeaderboardRow, metric: Metric) -> float:
    assert row.score is not None
    return metric.as_error(row.score)


def _compared(blend: LeaderboardRow, other: LeaderboardRow, metric: Metric) -> str:
    change = _error(blend, metric) / _error(other, metric) - 1
    if abs(change) < 0.005:  # It would be shown as 0%.
        return "about the same error as"
    return f"{abs(change):.0%} {'less' if change < 0 else 'more'} error than"

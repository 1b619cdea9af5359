"""A fit in plain words: the verdict, and the warnings that a careful analyst would give."""

import numpy as np
import pandas as pd

from tabatlas import defaults
from tabatlas.core.metrics import Metric
from tabatlas.diagnostics.leaderboard import BLEND, LeaderboardRow
from tabatlas.learners.entries import BASELINE, TREES
from tabatlas.model.fitted import FittedModel


def verdict(leaderboard: tuple[LeaderboardRow, ...], metric: Metric, rows: int, validation: str) -> list[str]:
    """How much better the blend is than the average and than trees alone, and how that was found."""
    errors = _errors(leaderboard, metric)
    method = f"It learned from {rows:,} rows, and was validated on {validation}."
    if not errors.get(BASELINE) or BLEND not in errors:
        return ["The held-out rows were too few, or too alike, to judge this model.", method]
    if errors[BLEND] > defaults.VERDICT_NO_BETTER_RATIO * errors[BASELINE]:
        headline = "This model is no better than guessing the average: the columns say little about the target"
    else:
        headline = f"This model has {_compared(errors[BLEND], errors[BASELINE])} guessing the average"
        has_other_learners = bool(errors.keys() - {BLEND, BASELINE, TREES})
        if errors.get(TREES) and has_other_learners:
            headline += f", and {_compared(errors[BLEND], errors[TREES])} boosted trees alone"
    measure = f"1 - {metric.name}" if metric.higher_is_better else metric.name
    return [f"{headline}.", f"{method} Error here is {measure}, on rows that the scored models had not seen."]


def leaks(leaderboard: tuple[LeaderboardRow, ...], metric: Metric, importance: pd.Series) -> list[str]:
    """Names a column that removes nearly all of the baseline's error by itself. `importance` has the largest first."""
    errors = _errors(leaderboard, metric)
    if len(importance) < 2 or BLEND not in errors:
        return []
    first, second = importance.iloc[:2]
    small_error = defaults.LEAK_ERROR_SHARE * errors.get(BASELINE, 0)
    acts_alone = second < defaults.LEAK_RUNNER_UP_SHARE * first
    if not (acts_alone and errors[BLEND] < small_error < first):
        return []
    return [
        f"{importance.index.tolist()[0]!r} may leak the target: it predicts it almost perfectly, and by itself. "
        "If it is not known at the time of predicting, ignore it and fit again."
    ]


def sparse_levels(model: FittedModel, unseen_shares: np.ndarray) -> tuple[str, ...]:
    """Names each category column in which many rows have a rare level, or one that was new to their fold model."""
    fields = model.encoder.fields
    cautions = []
    for field, counts, unseen in zip(fields.codes, model.maps.effects.counts, unseen_shares, strict=True):
        rare = counts[counts < defaults.CAUTION_RARE_LEVEL_ROWS].sum() / counts.sum()
        name = fields.names[field.source]
        # Validation by group holds out only new groups, on purpose.
        is_judged = not field.also_number and name != model.scheme.group_column
        if is_judged and max(rare, unseen) > defaults.CAUTION_RARE_SHARE:
            cautions.append(
                f"{name!r} has few rows a level: {rare:.0%} of the rows are in levels of under "
                f"{defaults.CAUTION_RARE_LEVEL_ROWS}, and {unseen:.0%} of the held-out rows had a level that training "
                "had not seen. Such levels get little effect of their own."
            )
    return tuple(cautions)


def _errors(leaderboard: tuple[LeaderboardRow, ...], metric: Metric) -> dict[str, float]:
    return {row.model: metric.as_error(row.score) for row in leaderboard if row.score is not None}


def _compared(error: float, other: float) -> str:
    change = error / other - 1
    if abs(change) < 0.005:  # It would be shown as 0%.
        return "about the same error as"
    return f"{abs(change):.0%} {'less' if change < 0 else 'more'} error than"

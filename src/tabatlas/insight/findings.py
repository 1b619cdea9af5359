"""A fit in plain words: the verdict, and the warnings that a careful analyst would give."""

import numpy as np

from tabatlas.core.metrics import Metric
from tabatlas.core.task import Task
from tabatlas.features.encoder import Encoder
from tabatlas.insight.atlas import Atlas
from tabatlas.learners.entries import BASELINE, TREES

_FEW_ROWS = 5
_NOTABLE_SHARE = 0.1


def _errors(atlas: Atlas, metric: Metric) -> dict[str, float]:
    scores = {line.model: line.score for line in atlas.ensemble.standings if line.score is not None}
    return {name: 1 - score if metric.higher_is_better else score for name, score in scores.items()}


def verdict(atlas: Atlas, task: Task) -> list[str]:
    """How much better the blend is than the average and than trees alone, and how that was found."""
    errors, metric = _errors(atlas, task.metric), task.metric
    method = f"It learned from {atlas.evidence.rows:,} rows, and was validated on {atlas.ensemble.validation}."
    if not errors.get(BASELINE) or "blend" not in errors:
        return ["The held-out rows were too few, or too alike, to judge this model.", method]

    def against(name: str) -> str:
        change = errors["blend"] / errors[name] - 1
        return (
            "about the same error as"
            if abs(change) < 0.005
            else f"{abs(change):.0%} {'less' if change < 0 else 'more'} error than"
        )

    headline = f"This model has {against(BASELINE)} guessing the average"
    if errors["blend"] > 0.98 * errors[BASELINE]:
        headline = "This model is no better than guessing the average: the columns say little about the target"
    elif errors.get(TREES) and len(errors) > 3:
        headline += f", and {against(TREES)} boosted trees alone"
    measure = f"1 - {metric.name}" if metric.higher_is_better else metric.name
    return [f"{headline}.", f"{method} Error here is {measure}, on rows that the scored models had not seen."]


def cautions(atlas: Atlas, task: Task, encoder: Encoder) -> list[str]:
    """Likely leaks of the target, and category columns with too few rows a level."""
    found, used, errors = [], encoder.schema.used, _errors(atlas, task.metric)
    growth = np.sort(atlas.evidence.importance)[::-1]
    baseline, blend = errors.get(BASELINE, 0), errors.get("blend", np.inf)
    alone = len(growth) > 1 and growth[1] < 0.1 * growth[0]
    if alone and blend < 0.1 * baseline < growth[0]:
        name = used[int(atlas.evidence.importance.argmax())].name
        found.append(
            f"{name!r} may leak the target: it predicts it almost perfectly, and by itself. "
            "If it is not known at the time of predicting, ignore it and fit again."
        )
    for field, counts, unseen in zip(encoder.fields.codes, atlas.surveyor.counts, atlas.evidence.unseen, strict=True):
        name, rare = used[field.source].name, counts[counts < _FEW_ROWS].sum() / counts.sum()
        if not field.twin and max(rare, unseen) > _NOTABLE_SHARE:
            found.append(
                f"{name!r} has few rows a level: {rare:.0%} of the rows are in levels of under {_FEW_ROWS}, and "
                f"{unseen:.0%} of the held-out rows had a level that training had not seen. Such levels get "
                "little effect of their own."
            )
    return found

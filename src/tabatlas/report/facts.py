"""What the report shows, as plain data. The page only draws it."""

from typing import Any

import numpy as np

from tabatlas import defaults
from tabatlas.core import progress
from tabatlas.core.display import records
from tabatlas.core.task import Task
from tabatlas.diagnostics.charts import HIDDEN, Charts, ClassCharts
from tabatlas.diagnostics.importance import Importance
from tabatlas.diagnostics.value import Diagnostics
from tabatlas.model.fitted import FittedModel

_MOST_LEVELS = 20_000
_MOST_LABEL_CHARACTERS = 200
_MOST_MAPS = 50
_FEWEST_MAPPED_LEVELS = 3
_MOST_IMPORTANCE_BARS = 15


def gather_facts(model: FittedModel, diagnostics: Diagnostics) -> dict[str, Any]:
    charts = diagnostics.charts
    class_names = _class_names(model.task, charts)
    maps, unmapped = map_facts(model, diagnostics)
    return {
        "target": model.target_name or "the target",
        "verdict": diagnostics.verdict,
        "cautions": model.restrictions + diagnostics.cautions,
        "licences": model.licence_records(),
        "metric": model.task.metric,
        "leaderboard": diagnostics.leaderboard,
        "schema": records(model.schema.table()),
        "importance": diagnostics.importance,
        "bars": _importance_bars(diagnostics.importance),
        "sampled": charts.rows,
        "least_rows": charts.least_rows,
        "privacy_rows": defaults.PRIVACY_MIN_ROWS,
        "rare_levels": _rare_levels(model),
        "rare_classes": 0 if charts.classes is None else len(charts.classes.rare),
        "unmapped": unmapped,
        "confusion": None if charts.classes is None else _confusion(charts.classes, class_names),
        "charts": {"maps": maps} | _drawn(charts, class_names),
    }


def map_facts(model: FittedModel, diagnostics: Diagnostics) -> tuple[list[dict[str, Any]], int]:
    """The maps of the most important columns that have enough levels to name, and how many were left out."""
    importance = diagnostics.importance.ranked()
    columns = model.maps.columns
    mapped = [index for index in columns if _is_worth_a_map(model, index)]
    mapped.sort(key=lambda index: -importance[columns[index].name])
    shown = mapped[:_MOST_MAPS]
    class_names = _class_names(model.task, diagnostics.charts)
    maps = []
    for index in shown:
        maps.append(_map(model, index, float(diagnostics.unseen_shares[index]), class_names))
        progress.step("report", len(maps) / len(shown))
    return maps, len(mapped) - len(shown)


def _rounded(values: np.ndarray) -> list[Any]:
    """Four digits of the values' own range, which keeps the page small."""
    spread = float(np.ptp(values)) if values.size else 0
    return np.round(values.astype(np.float64), 4 - int(np.log10(spread or 1))).tolist()


def _class_names(task: Task, charts: Charts) -> list[str]:
    """What the page may call each class. It is empty for regression."""
    if task.classes is None or charts.classes is None:
        return []
    rare = set(charts.classes.rare.tolist())
    return ["a rare class" if code in rare else str(label) for code, label in enumerate(task.classes)]


def _drawn(charts: Charts, class_names: list[str]) -> dict[str, Any]:
    if charts.classes is None:
        assert charts.scatter is not None
        return {"scatter": _rounded(charts.scatter)}
    roc = [{"name": class_names[code], "points": _rounded(points)} for code, points in charts.classes.roc.items()]
    subject = class_names[1] if len(class_names) == 2 else "the likeliest class"
    return {"roc": roc, "calibration": {"name": subject, "points": _rounded(charts.classes.calibration)}}


def _confusion(charts: ClassCharts, class_names: list[str]) -> list[dict[str, Any]]:
    """For each actual class, its label, and each count with its share of the row. A hidden count is None."""
    labels = [class_names[code] for code in charts.confused]
    if len(labels) < len(charts.confusion):
        labels.append("(others)")
    known = np.maximum(charts.confusion, 0)
    shares = known / np.maximum(known.sum(1, keepdims=True), 1)
    return [
        {"label": label, "counts": [None if count == HIDDEN else count for count in counts], "shares": row_shares}
        for label, counts, row_shares in zip(labels, charts.confusion.tolist(), shares.round(3).tolist(), strict=True)
    ]


def _importance_bars(importance: Importance) -> list[dict[str, Any]]:
    """The most important columns. Each one's `bar`, and its whisker from `low` to `high`, are in % of the track."""
    table = importance.table().head(_MOST_IMPORTANCE_BARS)
    values = table["importance"]
    errors = table["standard_error"].fillna(0)
    full_track = max((values + errors).max(), 1e-300)
    for name, ends in {"bar": values, "low": values - errors, "high": values + errors}.items():
        table[name] = (100 * (ends.clip(lower=0) / full_track)).round(1)
    return records(table.reset_index())


def _level_rows(model: FittedModel, index: int) -> np.ndarray:
    return model.maps.effects.counts[index][1:]  # Code 0 is the unknown level.


def _named_levels(model: FittedModel, index: int) -> np.ndarray:
    """The levels that have enough rows to be named, from the commonest down."""
    counts = _level_rows(model, index)
    return np.argsort(-counts, kind="stable")[: np.count_nonzero(counts >= defaults.PRIVACY_MIN_ROWS)]


def _is_worth_a_map(model: FittedModel, index: int) -> bool:
    levels = model.maps.columns[index].levels
    assert levels is not None
    return min(levels.count, len(_named_levels(model, index))) >= _FEWEST_MAPPED_LEVELS


def _rare_levels(model: FittedModel) -> list[int]:
    """For each column that has any, how many levels have too few rows to be named."""
    counts = [len(_level_rows(model, index)) - len(_named_levels(model, index)) for index in model.maps.columns]
    return [count for count in counts if count]


def _map(model: FittedModel, index: int, unseen_share: float, class_names: list[str]) -> dict[str, Any]:
    column = model.maps.columns[index]
    assert column.levels is not None
    counts = _level_rows(model, index)
    named = _named_levels(model, index)
    shown = named[:_MOST_LEVELS]
    drawn = model.maps.part(index, shown + 1)
    effects, unit = _effects_in_users_terms(model.task, drawn.effects[shown + 1], class_names)
    return {
        "column": str(column.name),
        "levels": len(counts),
        "rare": len(counts) - len(named),
        "leastRows": defaults.PRIVACY_MIN_ROWS,
        "unseen": unseen_share,
        "unit": unit,
        "labels": [column.levels.labels[level][:_MOST_LABEL_CHARACTERS] or "(missing)" for level in shown],
        "rows": counts[shown].tolist(),
        "effects": _rounded(effects),
        "vectors": _rounded(drawn.vectors[shown + 1]),
    }


def _effects_in_users_terms(task: Task, by_output: np.ndarray, class_names: list[str]) -> tuple[np.ndarray, str]:
    """The levels' effects on the output that they move most, and what those numbers measure."""
    output = int(by_output.var(0).argmax())
    effects = by_output[:, output].astype(np.float64)
    if not task.is_regression:
        return effects, f"the log-odds of {class_names[1 if task.outputs == 2 else output]}"
    if task.log:
        return 100 * np.expm1(effects * task.scale), "the prediction, in %"
    return effects * task.scale, "the prediction"

"""What the report shows, as plain data. The page only draws it."""

from typing import Any

import numpy as np
from sklearn.metrics import roc_curve

from tabatlas.core import progress
from tabatlas.core.display import records
from tabatlas.core.task import Task
from tabatlas.diagnostics.value import Diagnostics, HeldOutSample
from tabatlas.model.fitted import FittedModel

_MOST_POINTS = 2000
_MOST_LEVELS = 20_000
_MOST_LABEL_CHARACTERS = 200
_MOST_MAPS = 50
_MOST_CONFUSION_CLASSES = 12
_MOST_CURVES = 6
_MOST_CURVE_POINTS = 300
_MOST_CALIBRATION_BINS = 10
_ROWS_A_CALIBRATION_BIN = 40


def gather_facts(model: FittedModel, diagnostics: Diagnostics) -> dict[str, Any]:
    task = model.task
    sample = diagnostics.held_out
    importance = diagnostics.importance.ranked()
    largest = max(importance.max(), 1e-300)
    maps, unmapped = map_facts(model, diagnostics)
    charts = _scatter(task, sample) if task.is_regression else _curves(task, sample)
    return {
        "target": model.target_name or "the target",
        "verdict": diagnostics.verdict,
        "cautions": model.restrictions + diagnostics.cautions,
        "licences": model.licence_records(),
        "metric": task.metric,
        "leaderboard": diagnostics.leaderboard,
        "schema": records(model.schema.table()),
        "importance": [(name, value, max(value, 0) / largest) for name, value in importance.items()],
        "sampled": len(sample.y),
        "unmapped": unmapped,
        "confusion": None if task.is_regression else _confusion(task, sample),
        "charts": {"maps": maps} | charts,
    }


def map_facts(model: FittedModel, diagnostics: Diagnostics) -> tuple[list[dict[str, Any]], int]:
    """The maps of the most important columns that have more than two levels, and how many were left out."""
    importance = diagnostics.importance.ranked()
    columns = model.maps.columns
    mapped = [index for index, column in columns.items() if column.levels is not None and column.levels.count > 2]
    mapped.sort(key=lambda index: -importance[columns[index].name])
    shown = mapped[:_MOST_MAPS]
    maps = []
    for index in shown:
        maps.append(_map(model, index, float(diagnostics.unseen_shares[index])))
        progress.step("report", len(maps) / len(shown))
    return maps, len(mapped) - len(shown)


def _rounded(values: np.ndarray) -> list[Any]:
    """Four digits of the values' own range, which keeps the page small."""
    spread = float(np.ptp(values)) if values.size else 0
    return np.round(values.astype(np.float64), 4 - int(np.log10(spread or 1))).tolist()


def _scatter(task: Task, sample: HeldOutSample) -> dict[str, Any]:
    pairs = np.column_stack([task.decode(sample.outputs), task.unscale(sample.y)])
    return {"scatter": _rounded(pairs[:_MOST_POINTS])}


def _curves(task: Task, sample: HeldOutSample) -> dict[str, Any]:
    """For two classes, those of the second. For more, of each common class against the rest, and of all at once."""
    assert task.classes is not None
    codes = [1] if task.outputs == 2 else _common_classes(sample.y)[:_MOST_CURVES].tolist()
    roc = [
        {"name": str(task.classes[code]), "points": _roc_points(sample, code)}
        for code in codes
        if 0 < (sample.y == code).sum() < len(sample.y)
    ]
    if task.outputs == 2:
        subject = str(task.classes[1])
        points = _calibration_points(sample.outputs[:, 1], sample.y == 1, sample.weights)
    else:
        subject = "the likeliest class"
        points = _calibration_points(sample.outputs.max(1), sample.outputs.argmax(1) == sample.y, sample.weights)
    return {"roc": roc, "calibration": {"name": subject, "points": points}}


def _roc_points(sample: HeldOutSample, code: int) -> list[Any]:
    false_rates, true_rates, _ = roc_curve(sample.y == code, sample.outputs[:, code], sample_weight=sample.weights)
    kept = np.unique(np.linspace(0, len(false_rates) - 1, _MOST_CURVE_POINTS).astype(int))
    return _rounded(np.column_stack([false_rates, true_rates])[kept])


def _calibration_points(stated: np.ndarray, happened: np.ndarray, weights: np.ndarray) -> list[Any]:
    """For bins of like probabilities, the mean probability and how often the thing happened."""
    count = int(np.clip(len(stated) // _ROWS_A_CALIBRATION_BIN, 1, _MOST_CALIBRATION_BINS))
    points = [
        [np.average(stated[rows], weights=weights[rows]), np.average(happened[rows], weights=weights[rows])]
        for rows in np.array_split(np.argsort(stated, kind="stable"), count)
    ]
    return _rounded(np.array(points))


def _common_classes(y: np.ndarray) -> np.ndarray:
    counts = np.bincount(y)
    return np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]


def _confusion(task: Task, sample: HeldOutSample) -> dict[str, Any]:
    """The commonest classes, with all the others in one last row and column."""
    assert task.classes is not None
    if task.outputs <= _MOST_CONFUSION_CLASSES:
        shown = np.arange(task.outputs)
    else:
        shown = np.sort(_common_classes(sample.y)[: _MOST_CONFUSION_CLASSES - 1])
    labels = [str(label) for label in task.classes[shown]]
    if len(shown) < task.outputs:
        labels.append("(others)")
    places = np.full(task.outputs, len(shown))
    places[shown] = np.arange(len(shown))
    counts = np.zeros((len(labels), len(labels)), dtype=int)
    np.add.at(counts, (places[sample.y], places[sample.outputs.argmax(1)]), 1)
    return {"labels": labels, "counts": counts.tolist()}


def _map(model: FittedModel, index: int, unseen_share: float) -> dict[str, Any]:
    column = model.maps.columns[index]
    assert column.levels is not None
    counts = model.maps.effects.counts[index][1:]  # Code 0 is the unknown level.
    shown = np.argsort(-counts, kind="stable")[:_MOST_LEVELS]
    drawn = model.maps.part(index, shown + 1)
    effects, unit = _effects_in_users_terms(model.task, drawn.effects[shown + 1])
    return {
        "column": str(column.name),
        "levels": len(counts),
        "unseen": unseen_share,
        "unit": unit,
        "labels": [column.levels.labels[level][:_MOST_LABEL_CHARACTERS] or "(missing)" for level in shown],
        "rows": counts[shown].tolist(),
        "effects": _rounded(effects),
        "vectors": _rounded(drawn.vectors[shown + 1]),
    }


def _effects_in_users_terms(task: Task, by_output: np.ndarray) -> tuple[np.ndarray, str]:
    """The levels' effects on the output that they move most, and what those numbers measure."""
    output = int(by_output.var(0).argmax())
    effects = by_output[:, output].astype(np.float64)
    if task.classes is not None:
        return effects, f"the log-odds of {task.classes[1 if task.outputs == 2 else output]}"
    if task.log:
        return 100 * np.expm1(effects * task.scale), "the prediction, in %"
    return effects * task.scale, "the prediction"

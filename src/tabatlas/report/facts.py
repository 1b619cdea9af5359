"""What the report shows, as plain data. The page only draws it."""

from typing import Any

import numpy as np
from sklearn.metrics import roc_curve

from tabatlas.core import progress
from tabatlas.core.task import Task
from tabatlas.estimators.mapping import Maps
from tabatlas.insight.evidence import Evidence

_MOST_POINTS = 2000
_MOST_LEVELS = 20_000
_MOST_MAPS = 50
_MOST_CLASSES = 12


def gather_facts(model: Any) -> dict[str, Any]:
    task, evidence, importance = model._task, model._predictor.evidence, model.importance()
    board, schema = (frame.astype(object).where(frame.notna(), None) for frame in (model.leaderboard_, model.schema_))
    drawn, unmapped = map_facts(model)
    return {
        "target": model.target_name_ or "the target",
        "verdict": model.verdict_,
        "cautions": model.restrictions_ + model.cautions_,
        "licences": model.licences_.to_dict("records"),
        "metric": task.metric,
        "leaderboard": board.to_dict("records"),
        "schema": schema.to_dict("records"),
        "importance": [
            (name, value, max(value, 0) / max(importance.max(), 1e-300)) for name, value in importance.items()
        ],
        "sampled": len(evidence.y),
        "unmapped": unmapped,
        "confusion": None if task.is_regression else _confusion(task, evidence),
        "charts": {"maps": drawn} | (_scatter(task, evidence) if task.is_regression else _curves(task, evidence)),
    }


def map_facts(model: Any) -> tuple[list[dict[str, Any]], int]:
    """The maps of the most important columns that have more than two levels, and how many were left out."""
    maps, importance, drawn = model._maps, model.importance(), []
    mapped = [index for index, column in maps.columns.items() if column.levels.count > 2]
    mapped.sort(key=lambda index: -importance[maps.columns[index].name])
    for done, index in enumerate(mapped[:_MOST_MAPS], 1):
        drawn.append(_map(maps, index, model._task, float(model._predictor.evidence.unseen[index])))
        progress.step("report", done / min(len(mapped), _MOST_MAPS))
    return drawn, len(mapped) - len(drawn)


def _short(values: np.ndarray) -> list[Any]:
    """Four digits of the values' own range, which keeps the page small."""
    spread = float(np.ptp(values)) if values.size else 0
    return np.round(values.astype(np.float64), 4 - int(np.log10(spread or 1))).tolist()


def _scatter(task: Task, evidence: Evidence) -> dict[str, Any]:
    pairs = np.column_stack([task.decode(evidence.outputs), task.unscale(evidence.y)])
    return {"scatter": _short(pairs[:_MOST_POINTS])}


def _curves(task: Task, evidence: Evidence) -> dict[str, Any]:
    """For two classes, those of the second. For more, of each common class against the rest, and of all at once."""
    assert task.classes is not None
    y, chances, weights = evidence.y, evidence.outputs, evidence.weights
    roc = []
    for code in [1] if task.outputs == 2 else _common_classes(y)[:6]:
        if 0 < (y == code).sum() < len(y):
            points = np.column_stack(roc_curve(y == code, chances[:, code], sample_weight=weights)[:2])
            roc.append(
                {
                    "name": str(task.classes[code]),
                    "points": _short(points[np.unique(np.linspace(0, len(points) - 1, 300).astype(int))]),
                }
            )
    said, happened = (chances[:, 1], y == 1) if task.outputs == 2 else (chances.max(1), chances.argmax(1) == y)
    bins = np.array_split(np.argsort(said, kind="stable"), int(np.clip(len(y) // 40, 1, 10)))
    calibration = [[np.average(part[rows], weights=weights[rows]) for part in (said, happened)] for rows in bins]
    subject = str(task.classes[1]) if task.outputs == 2 else "the likeliest class"
    return {"roc": roc, "calibration": {"name": subject, "points": _short(np.array(calibration))}}


def _common_classes(y: np.ndarray) -> np.ndarray:
    counts = np.bincount(y)
    return np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]


def _confusion(task: Task, evidence: Evidence) -> dict[str, Any]:
    """The commonest classes, with all the others in one last row and column."""
    assert task.classes is not None
    shown = (
        np.arange(task.outputs)
        if task.outputs <= _MOST_CLASSES
        else np.sort(_common_classes(evidence.y)[: _MOST_CLASSES - 1])
    )
    labels = [str(label) for label in task.classes[shown]] + ["(others)"] * (len(shown) < task.outputs)
    places = np.full(task.outputs, len(shown))
    places[shown] = np.arange(len(shown))
    counts = np.zeros((len(labels), len(labels)), dtype=int)
    np.add.at(counts, (places[evidence.y], places[evidence.outputs.argmax(1)]), 1)
    return {"labels": labels, "counts": counts.tolist()}


def _map(maps: Maps, index: int, task: Task, unseen: float) -> dict[str, Any]:
    counts, levels = maps.surveyor.counts[index][1:], maps.columns[index].levels
    assert levels is not None
    shown = np.argsort(-counts, kind="stable")[:_MOST_LEVELS]
    found = maps.part(index, shown + 1)
    output = int(found.effects[shown + 1].var(0).argmax())
    effects = found.effects[1:, output].astype(np.float64)
    if task.classes is not None:
        unit = f"the log-odds of {task.classes[1 if task.outputs == 2 else output]}"
    else:
        effects, unit = (
            (100 * np.expm1(effects * task.scale), "the prediction, in %")
            if task.log
            else (effects * task.scale, "the prediction")
        )
    return {
        "column": str(maps.columns[index].name),
        "levels": len(counts),
        "unseen": unseen,
        "unit": unit,
        "labels": [levels.labels[level][:200] or "(missing)" for level in shown],
        "rows": counts[shown].tolist(),
        "effects": _short(effects[shown]),
        "vectors": _short(found.vectors[1:][shown]),
    }

"""`Charts`: what the report draws of the held-out rows. They are saved in place of those rows."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tabatlas import defaults
from tabatlas.core.state import State
from tabatlas.core.task import Task

HIDDEN = -1
"""What the confusion matrix holds in place of a count that is too small to keep."""

_MOST_POINTS = 2000
_MOST_RUNS = 200
_MOST_CONFUSION_CLASSES = 12
_MOST_CURVES = 6
_MOST_CURVE_POINTS = 300
_MOST_CALIBRATION_BINS = 10
_ROWS_A_CALIBRATION_BIN = 40


class HeldOutSample(NamedTuple):
    """Distinct held-out rows in a random order: their coded targets, the blend's outputs, their weights and units."""

    y: np.ndarray
    outputs: np.ndarray
    weights: np.ndarray
    units: np.ndarray


@dataclass(frozen=True)
class ClassCharts:
    """The charts of a classifier.

    Attributes:
        rare: The codes of the classes that have too few rows to be named.
        roc: By class code, (points, 2) false and true positive rates.
        calibration: (points, 2) stated probabilities and observed shares: of the second class if there are two,
            and otherwise of the likeliest.
        confused: The codes of the classes in `confusion`. Any others share one more row and column.
        confusion: Counts of rows, by actual and by predicted class.
    """

    rare: np.ndarray
    roc: dict[int, np.ndarray]
    calibration: np.ndarray
    confused: np.ndarray
    confusion: np.ndarray

    @classmethod
    def of(cls, sample: HeldOutSample, class_rows: np.ndarray, least_rows: int) -> "ClassCharts":
        rare = np.flatnonzero(class_rows < defaults.PRIVACY_MIN_ROWS)
        commonest_first = np.argsort(-np.bincount(sample.y, minlength=len(class_rows)), kind="stable")
        named = commonest_first[~np.isin(commonest_first, rare)]
        curves = [1] if len(class_rows) == 2 else named[:_MOST_CURVES].tolist()
        roc = {
            code: _roc_points(sample, code, least_rows)
            for code in curves
            if least_rows <= (sample.y == code).sum() <= len(sample.y) - least_rows
        }
        confused = np.sort(named if len(named) <= _MOST_CONFUSION_CLASSES else named[: _MOST_CONFUSION_CLASSES - 1])
        return cls(
            rare, roc, _calibration_points(sample, least_rows), confused, _confusion(sample, confused, least_rows)
        )

    def state(self) -> State:
        return {
            "rare": self.rare,
            "roc": [{"class": code, "points": points} for code, points in self.roc.items()],
            "calibration": self.calibration,
            "confused": self.confused,
            "confusion": self.confusion,
        }

    @classmethod
    def restore(cls, state: State) -> "ClassCharts":
        roc = {curve["class"]: curve["points"] for curve in state["roc"]}
        return cls(state["rare"], roc, state["calibration"], state["confused"], state["confusion"])


@dataclass(frozen=True)
class Charts:
    """A regressor has `scatter`, and a classifier has `classes`.

    Attributes:
        rows: How many held-out rows they were made from.
        least_rows: The fewest rows behind any point or count. It is 1 where the model may keep rows.
        scatter: (points, 2) predicted and actual values, of single rows or as means of runs of rows.
    """

    rows: int
    least_rows: int
    scatter: np.ndarray | None
    classes: ClassCharts | None

    @classmethod
    def of(cls, task: Task, sample: HeldOutSample, all_y: np.ndarray, keep_rows: bool) -> "Charts":
        """`all_y` is the coded target of the whole table, which tells the classes that are rare."""
        least_rows = 1 if keep_rows else defaults.PRIVACY_MIN_ROWS
        if not task.is_regression:
            class_rows = np.bincount(all_y, minlength=task.outputs)
            return cls(len(sample.y), least_rows, None, ClassCharts.of(sample, class_rows, least_rows))
        pairs = np.column_stack([task.decode(sample.outputs), task.unscale(sample.y)])
        if keep_rows:
            return cls(min(len(pairs), _MOST_POINTS), least_rows, pairs[:_MOST_POINTS], None)
        return cls(len(pairs), least_rows, _means_of_runs(pairs, sample.units, least_rows), None)

    def state(self) -> State:
        return {
            "rows": self.rows,
            "least_rows": self.least_rows,
            "scatter": self.scatter,
            "classes": None if self.classes is None else self.classes.state(),
        }

    @classmethod
    def restore(cls, state: State) -> "Charts":
        classes = None if state["classes"] is None else ClassCharts.restore(state["classes"])
        return cls(state["rows"], state["least_rows"], state["scatter"], classes)


def _runs(values: np.ndarray, count: int) -> list[np.ndarray]:
    """The positions of the values from the least up, cut into `count` runs of even length."""
    return np.array_split(np.argsort(values, kind="stable"), count) if count else []


def _means_of_runs(pairs: np.ndarray, units: np.ndarray, least_rows: int) -> np.ndarray:
    """A run of copies, or of one person's rows, is left out: its mean would be their own target."""
    means = [
        pairs[run].mean(0)
        for run in _runs(pairs[:, 0], min(len(pairs) // least_rows, _MOST_RUNS))
        if np.ptp(pairs[run, 1]) or len(np.unique(units[run])) >= least_rows
    ]
    return np.reshape(means, (-1, 2))


def _roc_points(sample: HeldOutSample, code: int, least_rows: int) -> np.ndarray:
    """Points of the curve that lie at least `least_rows` rows apart."""
    order = np.argsort(-sample.outputs[:, code], kind="stable")
    is_positive = sample.y[order] == code
    weights_by_side = sample.weights[order, None] * np.column_stack([~is_positive, is_positive])
    totals = np.vstack([np.zeros(2), weights_by_side.cumsum(0)])
    step = max(least_rows, len(order) // _MOST_CURVE_POINTS)
    cuts = [0]
    for cut in (np.flatnonzero(np.diff(sample.outputs[order, code])) + 1).tolist():  # Tied rows are never parted.
        if cuts[-1] + step <= cut <= len(order) - least_rows:
            cuts.append(cut)
    return totals[[*cuts, len(order)]] / totals[-1]


def _calibration_points(sample: HeldOutSample, least_rows: int) -> np.ndarray:
    """For bins of like probabilities, the mean probability and how often the thing happened."""
    if sample.outputs.shape[1] == 2:
        pairs = np.column_stack([sample.outputs[:, 1], sample.y == 1])
    else:
        pairs = np.column_stack([sample.outputs.max(1), sample.outputs.argmax(1) == sample.y])
    wanted = int(np.clip(len(pairs) // _ROWS_A_CALIBRATION_BIN, 1, _MOST_CALIBRATION_BINS))
    bins = _runs(pairs[:, 0], min(wanted, len(pairs) // least_rows))
    return np.reshape([np.average(pairs[rows], axis=0, weights=sample.weights[rows]) for rows in bins], (-1, 2))


def _confusion(sample: HeldOutSample, shown: np.ndarray, least_rows: int) -> np.ndarray:
    """The `shown` classes, with all the others in one last row and column."""
    classes = sample.outputs.shape[1]
    places = np.full(classes, len(shown))
    places[shown] = np.arange(len(shown))
    size = min(len(shown) + 1, classes)
    counts = np.zeros((size, size), dtype=np.int64)
    np.add.at(counts, (places[sample.y], places[sample.outputs.argmax(1)]), 1)
    if least_rows > 1:
        counts[counts < least_rows] = HIDDEN
    return counts

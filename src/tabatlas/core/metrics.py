"""The measures by which models are trained, compared and blended."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from tabatlas.core.errors import AtlasError, suggest

Measure = Callable[[np.ndarray, np.ndarray, np.ndarray], float]


@dataclass(frozen=True)
class Metric:
    """`measure(truth, predicted, weights)` takes class codes and probabilities, or numbers and numbers."""

    name: str
    regression: bool
    measure: Measure
    higher_is_better: bool = False

    def as_error(self, score: float) -> float:
        """The score, turned so that lower is better and 0 is perfect."""
        return 1 - score if self.higher_is_better else score


def _rmse(truth: np.ndarray, predicted: np.ndarray, weights: np.ndarray) -> float:
    miss = truth - predicted
    unit = np.abs(miss).max() or 1.0  # Keeps the squares of huge targets finite.
    return float(unit * np.sqrt(np.average(np.square(miss / unit), weights=weights)))


def _mae(truth: np.ndarray, predicted: np.ndarray, weights: np.ndarray) -> float:
    return float(np.average(np.abs(truth - predicted), weights=weights))


def _mape(truth: np.ndarray, predicted: np.ndarray, weights: np.ndarray) -> float:
    if (truth == 0).any():
        return float("nan")
    return float(np.average(np.abs(predicted / truth - 1), weights=weights))


def _log_loss(truth: np.ndarray, predicted: np.ndarray, weights: np.ndarray) -> float:
    of_true_class = predicted[np.arange(len(truth)), truth]
    return float(-np.average(np.log(np.maximum(of_true_class, 1e-7)), weights=weights))


def _accuracy(truth: np.ndarray, predicted: np.ndarray, weights: np.ndarray) -> float:
    return float(np.average(predicted.argmax(1) == truth, weights=weights))


def _roc_auc(truth: np.ndarray, predicted: np.ndarray, weights: np.ndarray) -> float:
    """One class against the rest, averaged over the classes that are present. Ties count half."""
    areas = []
    positive_classes = [1] if predicted.shape[1] == 2 else np.unique(truth)
    for code in positive_classes:
        _, ranks = np.unique(predicted[:, code], return_inverse=True)
        positives = np.bincount(ranks, weights * (truth == code))
        negatives = np.bincount(ranks, weights * (truth != code))
        pairs = positives.sum() * negatives.sum()
        if pairs:
            negatives_below = negatives.cumsum() - negatives / 2
            areas.append(positives @ negatives_below / pairs)
    return float(np.mean(areas)) if areas else float("nan")


METRICS = {
    metric.name: metric
    for metric in (
        Metric("rmse", True, _rmse),
        Metric("mae", True, _mae),
        Metric("mape", True, _mape),
        Metric("log_loss", False, _log_loss),
        Metric("roc_auc", False, _roc_auc, higher_is_better=True),
        Metric("accuracy", False, _accuracy, higher_is_better=True),
    )
}


def find_metric(name: str | None, regression: bool) -> Metric:
    """The named metric, or the task's default: rmse or log_loss."""
    suitable = {key: metric for key, metric in METRICS.items() if metric.regression == regression}
    key = next(iter(suitable)) if name is None else str(name).lower()
    if key not in suitable:
        task = "regression" if regression else "classification"
        raise AtlasError(f"{name!r} is not a metric for {task}. {suggest(name, suitable)}")
    return suitable[key]


def figure(value: float, digits: int = 4) -> str:
    """A score for people to read: this many significant digits, and no exponent at everyday sizes."""
    if not value or not 1e-5 < abs(value) < 1e12:
        return f"{value:.{digits}g}"
    magnitude = int(np.floor(np.log10(abs(value))))
    decimals = max(0, digits - 1 - magnitude)
    return f"{value:,.{decimals}f}"


def counted(count: int, noun: str) -> str:
    """A count for people to read, such as "1 round" or "1,200 rounds"."""
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"

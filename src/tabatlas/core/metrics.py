"""The measures by which models are trained, compared and blended."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from tabatlas.core.errors import AtlasError, suggest

Measure = Callable[[np.ndarray, np.ndarray, np.ndarray], float]
Influence = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]
_RowValues = Callable[[np.ndarray, np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Metric:
    """`measure(truth, predicted, weights)` takes class codes and probabilities, or numbers and numbers.

    `influence` takes the same, and gives for each row how far the score would fall without it, to first order.
    Standard errors are made from that.
    """

    name: str
    regression: bool
    measure: Measure
    influence: Influence
    higher_is_better: bool = False

    def as_error(self, score: float) -> float:
        """The score, turned so that lower is better and 0 is perfect."""
        return 1 - score if self.higher_is_better else score


@dataclass(frozen=True)
class _Mean:
    """A metric that is the weighted mean of a value for each row."""

    of_rows: _RowValues

    def measure(self, truth: np.ndarray, predicted: np.ndarray, weights: np.ndarray) -> float:
        return float(np.average(self.of_rows(truth, predicted), weights=weights))

    def influence(self, truth: np.ndarray, predicted: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return _influence_on_mean(self.of_rows(truth, predicted), weights)

    def metric(self, name: str, regression: bool, higher_is_better: bool = False) -> Metric:
        return Metric(name, regression, self.measure, self.influence, higher_is_better)


def _influence_on_mean(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    shares = weights / weights.sum()
    return shares * (values - shares @ values)


def _rmse(truth: np.ndarray, predicted: np.ndarray, weights: np.ndarray) -> float:
    miss = truth - predicted
    unit = np.abs(miss).max() or 1.0  # Keeps the squares of huge targets finite.
    return float(unit * np.sqrt(np.average(np.square(miss / unit), weights=weights)))


def _rmse_influence(truth: np.ndarray, predicted: np.ndarray, weights: np.ndarray) -> np.ndarray:
    rmse = _rmse(truth, predicted, weights)
    relative_squares = np.square((truth - predicted) / (rmse or 1.0))
    return rmse / 2 * _influence_on_mean(relative_squares, weights)


def _absolute_errors(truth: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    return np.abs(truth - predicted)


def _relative_errors(truth: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    if (truth == 0).any():
        return np.full(len(truth), np.nan)
    return np.abs(predicted / truth - 1)


def _log_losses(truth: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    of_true_class = predicted[np.arange(len(truth)), truth]
    return -np.log(np.maximum(of_true_class, 1e-7))


def _hits(truth: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    return predicted.argmax(1) == truth


def _roc_auc(truth: np.ndarray, predicted: np.ndarray, weights: np.ndarray) -> float:
    """One class against the rest, averaged over the classes that are present. Ties count half."""
    areas = []
    for code in _positive_classes(truth, predicted):
        _, ranks = np.unique(predicted[:, code], return_inverse=True)
        positives = np.bincount(ranks, weights * (truth == code))
        negatives = np.bincount(ranks, weights * (truth != code))
        pairs = positives.sum() * negatives.sum()
        if pairs:
            areas.append(positives @ _weight_below(negatives) / pairs)
    return float(np.mean(areas)) if areas else float("nan")


def _roc_auc_influence(truth: np.ndarray, predicted: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """DeLong's method: the area is the mean, over either side's rows, of the other side's share that they beat."""
    influence = np.zeros(len(truth))
    classes = 0
    for code in _positive_classes(truth, predicted):
        _, ranks = np.unique(predicted[:, code], return_inverse=True)
        positives = weights * (truth == code)
        negatives = weights * (truth != code)
        if positives.any() and negatives.any():
            negatives_below = _weight_below(np.bincount(ranks, negatives))[ranks] / negatives.sum()
            positives_above = 1 - _weight_below(np.bincount(ranks, positives))[ranks] / positives.sum()
            influence += _influence_on_mean(negatives_below, positives)
            influence += _influence_on_mean(positives_above, negatives)
            classes += 1
    return influence / classes if classes else np.full(len(truth), np.nan)


def _positive_classes(truth: np.ndarray, predicted: np.ndarray) -> list[int]:
    return [1] if predicted.shape[1] == 2 else np.unique(truth).tolist()


def _weight_below(weight_by_rank: np.ndarray) -> np.ndarray:
    """For each rank, the weight of the lower ranks and half of its own."""
    return weight_by_rank.cumsum() - weight_by_rank / 2


METRICS = {
    metric.name: metric
    for metric in (
        Metric("rmse", True, _rmse, _rmse_influence),
        _Mean(_absolute_errors).metric("mae", True),
        _Mean(_relative_errors).metric("mape", True),
        _Mean(_log_losses).metric("log_loss", False),
        Metric("roc_auc", False, _roc_auc, _roc_auc_influence, higher_is_better=True),
        _Mean(_hits).metric("accuracy", False, higher_is_better=True),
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

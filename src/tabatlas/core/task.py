"""The task as a value: how the target is coded for the learners, and how their outputs are judged.

Learners see class codes, or a standardised number. They return a (rows, outputs) array: one probability for
each class, or one column on the standardised scale.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from tabatlas import defaults
from tabatlas.core import limits
from tabatlas.core.errors import AtlasError
from tabatlas.core.machine import memory_shortage
from tabatlas.core.metrics import METRICS, Metric, find_metric
from tabatlas.core.state import State

Loss = Literal["squared", "absolute", "cross_entropy"]

_MANY_CLASSES = 100
"""With more classes, the arrays of probabilities alone may not fit in memory."""


@dataclass(frozen=True)
class Task:
    """Classification among `classes`, or regression where that is None.

    Attributes:
        centre: What is subtracted from a numeric target.
        scale: What it is then divided by.
        log: Whether it is the target's logarithm that gets standardised.
        floor: The least value that is ever predicted.
    """

    metric: Metric
    classes: np.ndarray | None = None
    centre: float = 0.0
    scale: float = 1.0
    log: bool = False
    floor: float = -np.inf

    @classmethod
    def of(cls, y: np.ndarray, weights: np.ndarray, regression: bool, metric: str | None) -> "Task":
        chosen = find_metric(metric, regression)
        if not regression:
            return cls(chosen, _checked_classes(y))
        zeros = int((y == 0).sum())
        if chosen.name == "mape" and zeros:
            raise AtlasError(f"mape divides by the target, which is 0 in {zeros:,} rows. Use mae or rmse.")
        log = chosen.name == "mape" and bool((y > 0).all())
        values = np.log(y) if log else y
        # Measured from the first value, so that a constant target has exactly its own value as the centre.
        centre = float(values[0] + np.average(values - values[0], weights=weights))
        scale = METRICS["rmse"].measure(values, np.array(centre), weights)
        floor = 0.0 if y.min() >= 0 else -np.inf
        return cls(chosen, None, centre, scale, log, floor)

    @property
    def is_regression(self) -> bool:
        return self.classes is None

    @property
    def outputs(self) -> int:
        """How many columns a learner returns."""
        return 1 if self.classes is None else len(self.classes)

    @property
    def margins(self) -> int:
        """How many scores a model must learn: one for a number or for two classes, and otherwise one a class."""
        return self.outputs if self.outputs > 2 else 1

    @property
    def loss(self) -> Loss:
        """What training minimises on the coded target, so as to do well by the metric."""
        if self.classes is not None:
            return "cross_entropy"
        return "squared" if self.metric.name == "rmse" else "absolute"

    def encode(self, y: np.ndarray) -> np.ndarray:
        """The target as learners see it."""
        if self.classes is None:
            values = np.log(y) if self.log else y
            return (values - self.centre) / (self.scale or 1)
        unknown = y[~np.isin(y, self.classes)].tolist()
        if unknown:
            raise AtlasError(f"The target holds {unknown[0]!r}, a class that the model never saw. Leave out its rows.")
        return np.searchsorted(self.classes, y)

    def decode(self, outputs: np.ndarray) -> np.ndarray:
        """(rows, outputs) as probabilities, or as (rows,) numbers in the target's own units."""
        return outputs if self.classes is not None else self.unscale(outputs[:, 0])

    def unscale(self, values: np.ndarray) -> np.ndarray:
        """Standardised values in the target's units. A target that was never negative is not predicted so."""
        values = values.astype(np.float64) * self.scale + self.centre
        return np.exp(values) if self.log else np.maximum(values, self.floor)

    def loss_weights(self, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Row weights, of mean 1, under which `loss` is minimised. mape counts small targets for more."""
        if self.metric.name == "mape" and not self.log:
            weights = weights / np.abs(self.unscale(y))
        return weights / weights.mean()

    def as_numbers(self, y: np.ndarray) -> np.ndarray:
        """The coded target as (rows, outputs): what a perfect learner would return."""
        if self.classes is None:
            return y[:, None]
        return (y[:, None] == np.arange(self.outputs)).astype(np.float32)

    def score(self, y: np.ndarray, outputs: np.ndarray, weights: np.ndarray) -> float:
        """The metric, for a coded target."""
        truth = y if self.classes is not None else self.unscale(y)
        return self.metric.measure(truth, self.decode(outputs), weights)

    def error(self, y: np.ndarray, outputs: np.ndarray, weights: np.ndarray) -> float:
        """What early stopping and blending minimise.

        Accuracy and AUC move in steps, and on few rows mostly by luck. A little log loss breaks their ties.
        """
        error = self.metric.as_error(self.score(y, outputs, weights))
        if not self.metric.higher_is_better:
            return error
        log_loss = METRICS["log_loss"].measure(y, outputs, weights)
        return float(np.nan_to_num(error)) + defaults.METRIC_TIE_BREAKER * log_loss

    def state(self) -> State:
        classes = None
        if self.classes is not None:
            classes = {"dtype": self.classes.dtype.str, "labels": self.classes.tolist()}
        return {
            "metric": self.metric.name,
            "classes": classes,
            "non_negative": self.floor == 0,
            "centre": self.centre,
            "scale": self.scale,
            "log": self.log,
        }

    @classmethod
    def restore(cls, state: State) -> "Task":
        classes = None
        if state["classes"] is not None:
            classes = np.array(state["classes"]["labels"], dtype=state["classes"]["dtype"])
        floor = 0.0 if state["non_negative"] else -np.inf
        return cls(METRICS[state["metric"]], classes, state["centre"], state["scale"], state["log"], floor)


def _checked_classes(y: np.ndarray) -> np.ndarray:
    classes = np.unique(y)
    if len(classes) < 2:
        raise AtlasError(f"The target has only one class, {classes.tolist()[0]!r}. There is nothing to predict.")
    if len(classes) > limits.CLASSES:
        raise AtlasError(
            f"The target has {len(classes):,} classes, and the limit is {limits.CLASSES:,}. "
            "If it is an amount, it calls for regression."
        )
    if len(classes) > _MANY_CLASSES:
        shortage = memory_shortage(16 * len(y) * len(classes))
        if shortage:
            raise AtlasError(f"With {len(classes):,} classes, {shortage}. Use fewer rows or classes.")
    return classes

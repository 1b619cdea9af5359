"""The task as a value: how the target is coded for the learners, and how their outputs are judged.

Learners see class codes, or a standardised number. They return a (rows, outputs) array: one probability for
each class, or one column on the standardised scale.
"""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from tabatlas.core import limits
from tabatlas.core.errors import AtlasError
from tabatlas.core.machine import memory_objection
from tabatlas.core.metrics import METRICS, Metric, find_metric

Loss = Literal["squared", "absolute", "cross_entropy"]


@dataclass(frozen=True)
class Task:
    """`classes` is None for regression. With `log`, the target's logarithm is what gets standardised."""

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
            if len(classes := np.unique(y)) < 2:
                raise AtlasError(
                    f"The target has only one class, {classes.tolist()[0]!r}. There is nothing to predict."
                )
            if len(classes) > limits.CLASSES:
                raise AtlasError(
                    f"The target has {len(classes):,} classes, and the limit is {limits.CLASSES:,}. "
                    "If it is an amount, it calls for regression."
                )
            if len(classes) > 100 and (objection := memory_objection(16 * len(y) * len(classes))):
                raise AtlasError(f"With {len(classes):,} classes, {objection}. Use fewer rows or classes.")
            return cls(chosen, classes)
        if chosen.name == "mape" and (zeros := int((y == 0).sum())):
            raise AtlasError(f"mape divides by the target, which is 0 in {zeros:,} rows. Use mae or rmse.")
        log = chosen.name == "mape" and bool((y > 0).all())
        values = np.log(y) if log else y
        centre = float(values[0] + np.average(values - values[0], weights=weights))
        scale = METRICS["rmse"].measure(values, np.array(centre), weights)
        return cls(chosen, None, centre, scale, log, 0.0 if y.min() >= 0 else -np.inf)

    @property
    def is_regression(self) -> bool:
        return self.classes is None

    @property
    def outputs(self) -> int:
        return 1 if self.classes is None else len(self.classes)

    @property
    def loss(self) -> Loss:
        """What training minimises on the coded target, so as to do well by the metric."""
        if self.classes is not None:
            return "cross_entropy"
        return "squared" if self.metric.name == "rmse" else "absolute"

    def encode(self, y: np.ndarray) -> np.ndarray:
        if self.classes is not None:
            if len(foreign := y[~np.isin(y, self.classes)]):
                raise AtlasError(f"The target holds {foreign.tolist()[0]!r}, a class that the model never saw.")
            return np.searchsorted(self.classes, y)
        return ((np.log(y) if self.log else y) - self.centre) / (self.scale or 1)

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
        return y[:, None] if self.classes is None else (y[:, None] == np.arange(self.outputs)).astype(np.float32)

    def score(self, y: np.ndarray, outputs: np.ndarray, weights: np.ndarray) -> float:
        """The metric, for a coded target."""
        return self.metric.measure(self._truth(y), self.decode(outputs), weights)

    def error(self, y: np.ndarray, outputs: np.ndarray, weights: np.ndarray) -> float:
        """What early stopping and blending minimise.

        Accuracy and AUC move in steps, and on few rows mostly by luck. A little log loss breaks their ties.
        """
        error = self.metric.error(self._truth(y), self.decode(outputs), weights)
        if self.metric.higher_is_better:
            return float(np.nan_to_num(error)) + 0.1 * METRICS["log_loss"].measure(y, outputs, weights)
        return error

    def _truth(self, y: np.ndarray) -> np.ndarray:
        return y if self.classes is not None else self.unscale(y)

    def state(self) -> dict[str, Any]:
        classes = None if self.classes is None else {"dtype": self.classes.dtype.str, "labels": self.classes.tolist()}
        scaling = {"centre": self.centre, "scale": self.scale, "log": self.log}
        return {"metric": self.metric.name, "classes": classes, "non_negative": self.floor == 0, **scaling}

    @classmethod
    def restore(cls, state: dict[str, Any]) -> "Task":
        classes = state["classes"] and np.array(state["classes"]["labels"], dtype=state["classes"]["dtype"])
        floor = 0.0 if state["non_negative"] else -np.inf
        return cls(METRICS[state["metric"]], classes, state["centre"], state["scale"], state["log"], floor)

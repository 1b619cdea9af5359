"""What all the estimators share: taking the user's table, showing the fitted model's facts, and saving."""

import os
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from tabatlas.core import progress
from tabatlas.core.machine import thread_count
from tabatlas.core.runtime import Runtime
from tabatlas.core.state import State
from tabatlas.estimators.inputs import as_coverage, as_quantile_levels, as_table, as_target, as_weights, target_name
from tabatlas.learners.saved_settings import plain_setting, restored_setting
from tabatlas.model.base import PredictingModel, TableModel
from tabatlas.storage.migrations import migrate
from tabatlas.storage.model_file import FORMAT, write_model
from tabatlas.tables.training import TrainingData

_SETTINGS_OF_THE_MACHINE = ("device", "n_jobs", "verbose")
"""These say how to run here, and are no part of the model, so they are not saved."""
_PICKLED_MODEL = "_saved_model"


class TableEstimator(BaseEstimator, ABC):
    """A scikit-learn shell round one fitted model, which is its `model_`."""

    saved_as: ClassVar[str]
    """What a model file calls this estimator."""

    model_: TableModel

    def unseen(self, X: Any) -> pd.Series:
        """Find how many rows have a category level that the fit never saw.

        Args:
            X: The rows to check.

        Returns:
            For each category column, the share of the rows whose level is new.
        """
        frame = self._frame(X)
        return self.model_.unseen(frame)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to one file, which `tabatlas.load` reads.

        An earlier file at `path` is replaced only once the new one is whole. A warning says if the model holds
        training rows, and a note if it holds other values of single rows.

        Args:
            path: Where to write. By custom its name ends in `.atlas`.
        """
        check_is_fitted(self)
        write_model(self._state(), path)
        if self.model_.holds_rows:
            progress.warn(
                f"{path} holds training rows, which its models consult. Share it only as you would the table."
            )
        elif self.model_.encoder.min_rows == 1:
            progress.note(
                f"{path} holds values of single rows, such as rare labels and what was learned of their targets. "
                "To leave them out, fit a blend with keep_rows=False (--no-rows)."
            )

    @property
    def licences_(self) -> pd.DataFrame:
        """The pretrained weights that the model contains, each with its licence, a link, and any duty."""
        check_is_fitted(self)
        return pd.DataFrame(self.model_.licence_records(), columns=["part", "name", "link", "commercial", "duty"])

    @property
    def restrictions_(self) -> list[str]:
        """What those licences bar or demand, in sentences."""
        check_is_fitted(self)
        return self.model_.restrictions

    @classmethod
    def from_state(cls, state: State, runtime: Runtime, n_jobs: int | None) -> Self:
        """The estimator that a model file holds. Call `tabatlas.load` rather than this."""
        params = {name: restored_setting(value) for name, value in state["params"].items()}
        estimator = cls(**params, device=runtime.device, n_jobs=n_jobs)
        estimator._restore(state, runtime)
        return estimator

    @abstractmethod
    def _restore(self, state: State, runtime: Runtime) -> None:
        """Take on the fitted model that `state` holds."""

    def _state(self) -> State:
        params = {
            name: plain_setting(value)
            for name, value in self.get_params().items()
            if name not in _SETTINGS_OF_THE_MACHINE
        }
        return {"estimator": self.saved_as, "params": params} | self.model_.state()

    def _adopt(self, model: TableModel) -> None:
        """Hold a fitted model, and set the attributes that scikit-learn expects."""
        self.model_ = model
        self.target_name_ = model.target_name
        self.schema_ = model.schema.table()
        names = model.column_names
        self.n_features_in_ = len(names)
        if all(isinstance(name, str) for name in names):
            self.feature_names_in_: np.ndarray = np.array(names, dtype=object)
        elif hasattr(self, "feature_names_in_"):
            del self.feature_names_in_
        if isinstance(self, ClassifierMixin):
            self.classes_ = model.task.classes
        for line in model.restrictions:
            progress.warn(line)

    def _frame(self, X: Any) -> pd.DataFrame:
        """The rows under the fitted model's column names."""
        check_is_fitted(self)
        frame, has_names = as_table(X)
        return self.model_.named(frame, has_names, owner=type(self).__name__)

    def __getstate__(self) -> dict[str, Any]:
        """A fitted model is pickled as the data that `save` writes, so that it gives away no more than a file."""
        if not hasattr(self, "model_"):
            return dict(self.__dict__)
        attributes = {name: value for name, value in self.__dict__.items() if not name.endswith("_")}
        return attributes | {_PICKLED_MODEL: (FORMAT, self._state())}

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        pickled = attributes.pop(_PICKLED_MODEL, None)
        self.__dict__.update(attributes)
        if pickled is not None:
            saved_format, state = pickled
            runtime = Runtime(thread_count(attributes["n_jobs"]), attributes["device"])
            with progress.recording():  # The licences were named when the model was fitted.
                self._restore(migrate(state, saved_format), runtime)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.string = True
        return tags


def training_data(
    X: Any, y: Any, regression: bool, metric: str | None = None, sample_weight: Any = None
) -> TrainingData:
    """The arguments of `fit`, checked."""
    frame, _ = as_table(X)
    target = as_target(y, len(frame), regression)
    weights = as_weights(sample_weight, len(frame))
    data = TrainingData.of(frame, target, weights, regression, metric)
    return replace(data, target_name=target_name(y))


class Classifies(ClassifierMixin, TableEstimator):
    model_: PredictingModel

    def predict_proba(self, X: Any) -> np.ndarray:
        """Predict the probability of each class.

        Args:
            X: Rows with the columns that the model was fitted on, in any order. Extra columns are ignored.

        Returns:
            An array with a row for each row of `X`, and a column for each class in the order of `classes_`.
        """
        frame = self._frame(X)
        return self.model_.predict(frame)

    def predict(self, X: Any) -> np.ndarray:
        """Predict the likeliest class.

        Args:
            X: Rows with the columns that the model was fitted on, in any order. Extra columns are ignored.

        Returns:
            One of `classes_` for each row.
        """
        likeliest = self.predict_proba(X).argmax(1)
        assert self.classes_ is not None
        return self.classes_[likeliest]


class Regresses(RegressorMixin, TableEstimator):
    model_: PredictingModel

    def predict(self, X: Any) -> np.ndarray:
        """Predict the target.

        Args:
            X: Rows with the columns that the model was fitted on, in any order. Extra columns are ignored.

        Returns:
            One number for each row, in the target's own units.
        """
        frame = self._frame(X)
        return self.model_.predict(frame)

    def predict_interval(self, X: Any, coverage: float = 0.9, *, with_prediction: bool = False) -> np.ndarray:
        """Predict a range that should hold the target.

        Args:
            X: Rows with the columns that the model was fitted on.
            coverage: The share of the targets that should lie within their ranges, between 0 and 1.
            with_prediction: Whether to return the prediction too, which saves a call to `predict`.

        Returns:
            An array with the columns low and high, or with the columns low, prediction and high.
        """
        coverage = as_coverage(coverage)
        frame = self._frame(X)
        return self.model_.predict_interval(frame, coverage, with_prediction)

    def predict_quantiles(self, X: Any, quantiles: Sequence[float] = (0.1, 0.5, 0.9)) -> np.ndarray:
        """Predict quantiles of the target.

        Args:
            X: Rows with the columns that the model was fitted on.
            quantiles: Numbers between 0 and 1.

        Returns:
            An array with a row for each row of `X` and a column for each quantile, in the target's units.
        """
        levels = as_quantile_levels(quantiles)
        frame = self._frame(X)
        return self.model_.predict_quantiles(frame, levels)

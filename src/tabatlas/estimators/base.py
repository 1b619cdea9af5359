"""What all the estimators share: reading the table, predicting in pieces, and saving."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import asdict, replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from tabatlas.core import progress
from tabatlas.core.errors import TableError
from tabatlas.core.licences import restrictions
from tabatlas.core.limits import check_columns
from tabatlas.core.machine import thread_count
from tabatlas.core.task import Task
from tabatlas.estimators.inputs import as_coverage, as_seed, as_table, as_target, as_weights
from tabatlas.estimators.preparation import Options, Prepared, prepare
from tabatlas.features.encoder import Encoder
from tabatlas.features.rows import Rows
from tabatlas.learners.protocol import Budget, Predictor, Runtime, State
from tabatlas.storage.model_file import write_model
from tabatlas.storage.settings import plain_setting, restored_setting
from tabatlas.tables.levels import UNKNOWN

_PIECE, _PIECE_CELLS = 50_000, 2_000_000
_UNSEEN = "{share:.1%} of the rows ({count:,}) have a value of {subject!r} that was not seen at fit."


class TableEstimator(BaseEstimator, ABC):
    """A schema, an encoder and a task round one fitted predictor."""

    kinds: Mapping[Any, str] | None
    checkpoint: Any
    device: str
    n_jobs: int | None
    random_state: Any
    _saved_as: ClassVar[str]

    @abstractmethod
    def _options(self, y: Any) -> Options: ...

    @abstractmethod
    def _learn(self, prepared: Prepared, clock: Budget) -> Predictor:
        """`clock` was started when `fit` was called."""

    @abstractmethod
    def _restore_predictor(self, state: State, runtime: Runtime) -> Predictor: ...

    def _fit(self, X: Any, y: Any, sample_weight: Any, unlabelled: Any = None) -> Self:
        clock, runtime = Budget(), self._runtime()
        frame, _ = as_table(X)
        check_columns(frame.shape[1])
        options = self._options(y)
        target, weights = as_target(y, len(frame), options.regression), as_weights(sample_weight, len(frame))
        prepared = prepare(frame, target, weights, options, as_seed(self.random_state), runtime)
        if not prepared.encoder.schema.used:
            ignored = "; ".join(f"{column.name!r} is {column.reason}" for column in prepared.encoder.schema.columns[:5])
            raise TableError(
                f"There is no column to learn from ({ignored or 'none was given'}). Add one, or set kinds."
            )
        if unlabelled is not None and len(extra := as_table(unlabelled)[0]):
            prepared = replace(prepared, problem=replace(prepared.problem, unlabelled=prepared.encoder(extra)))
        predictor, name = self._learn(prepared, clock), getattr(y, "name", None)
        return self._adopt(prepared.encoder, prepared.problem.task, predictor, name if isinstance(name, str) else None)

    def _adopt(self, encoder: Encoder, task: Task, predictor: Predictor, target_name: str | None) -> Self:
        self.target_name_ = target_name
        self._encoder, self._task, self._predictor = encoder, task, predictor
        for line in self.restrictions_:
            progress.warn(line)
        self.schema_ = encoder.schema.table()
        names = [column.name for column in encoder.schema.columns]
        self.n_features_in_ = len(names)
        if hasattr(self, "feature_names_in_"):
            del self.feature_names_in_
        if all(isinstance(name, str) for name in names):
            self.feature_names_in_: np.ndarray = np.array(names, dtype=object)
        if task.classes is not None and isinstance(self, ClassifierMixin):
            self.classes_ = task.classes
        return self

    @property
    def licences_(self) -> pd.DataFrame:
        """The pretrained weights that the model contains, each with its licence, link and duties."""
        check_is_fitted(self, "_predictor")
        return pd.DataFrame(self._licences(), columns=["part", "name", "link", "commercial", "duty"])

    @property
    def restrictions_(self) -> list[str]:
        """In plain words: what those licences bar or demand."""
        check_is_fitted(self, "_predictor")
        return restrictions(self._predictor.licences)

    def _licences(self) -> list[State]:
        return [{"part": part} | asdict(terms) for part, terms in self._predictor.licences.items()]

    def _runtime(self) -> Runtime:
        return Runtime(thread_count(self.n_jobs), self.device, self.checkpoint)

    def _frame(self, X: Any) -> pd.DataFrame:
        """The rows under the schema's column names. Where either side has no names, position decides."""
        check_is_fitted(self)
        frame, named = as_table(X)
        names = [column.name for column in self._encoder.schema.columns]
        if named and not (names == list(range(len(names))) and not set(map(str, names)) & set(map(str, frame.columns))):
            return frame
        if frame.shape[1] != len(names):
            raise TableError(
                f"X has {frame.shape[1]} features, but {type(self).__name__} is expecting "
                f"{len(names)} features as input."
            )
        return frame.set_axis(names, axis=1)

    def _apply(self, X: Any, function: Callable[[Rows], np.ndarray]) -> np.ndarray:
        """`function` of the encoded rows, a piece at a time, with unseen levels reported."""
        frame = self._frame(X)
        if not len(frame):
            raise TableError("The table has no rows to predict.")
        rows = self._encoder(frame)
        for field, count in zip(self._encoder.fields.codes, (rows.codes == UNKNOWN).sum(0), strict=True):
            if not field.twin:
                progress.tally(progress.Count(_UNSEEN, int(count), len(rows), self._encoder.fields.names[field.source]))
        size = min(_PIECE, 1 + _PIECE_CELLS // (rows.numbers.shape[1] + rows.codes.shape[1] + self._task.outputs))
        return np.concatenate([function(rows[start : start + size]) for start in range(0, len(rows), size)])

    def _predictions(self, X: Any) -> np.ndarray:
        outputs = self._apply(X, lambda rows: self._predictor.predict(rows))
        return self._task.decode(outputs.astype(np.float64))

    def unseen(self, X: Any) -> pd.Series:
        """For each category column, the share of the rows whose level was not seen at fit."""
        frame, schema = self._frame(X), self._encoder.schema
        codes = {column.name: found.codes for column, found in zip(schema.used, schema.read(frame), strict=True)}
        return pd.Series(
            {name: np.mean(found == UNKNOWN) for name, found in codes.items() if found is not None}, dtype=float
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to one file, atomically. `tabatlas.load` reads it."""
        check_is_fitted(self)
        write_model(self._state(), path)
        if self._predictor.holds_rows:
            progress.warn(
                f"{path} holds training rows, which its models consult. Share it only as you would the table."
            )

    def _state(self) -> State:
        params = {name: plain_setting(value) for name, value in self.get_params().items()}
        del params["device"], params["n_jobs"]  # They describe this machine, not the model.
        about = {"estimator": self._saved_as, "params": params, "target": self.target_name_}
        return about | {
            "licences": self._licences(),
            "encoder": self._encoder.state(),
            "task": self._task.state(),
            "predictor": self._predictor.state(),
        }

    @classmethod
    def _from_state(cls, state: State, device: str, n_jobs: int | None, checkpoint: Any) -> Self:
        params = {name: restored_setting(value) for name, value in state["params"].items()}
        self = cls(**params, device=device, n_jobs=n_jobs)
        predictor = self._restore_predictor(state["predictor"], self._runtime()._replace(checkpoint=checkpoint))
        return self._adopt(Encoder.restore(state["encoder"]), Task.restore(state["task"]), predictor, state["target"])

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags


class Classifies(ClassifierMixin, TableEstimator):
    def predict_proba(self, X: Any) -> np.ndarray:
        """(rows, classes) probabilities, in the order of `classes_`."""
        probabilities = self._predictions(X)
        return probabilities / probabilities.sum(1, keepdims=True)

    def predict(self, X: Any) -> np.ndarray:
        """The likeliest class of each row."""
        likeliest = self.predict_proba(X).argmax(1)
        return self.classes_[likeliest]


class Regresses(RegressorMixin, TableEstimator):
    def predict(self, X: Any) -> np.ndarray:
        """The target's estimate for each row, in its own units."""
        return self._predictions(X)

    def predict_interval(self, X: Any, coverage: float = 0.9, *, with_prediction: bool = False) -> np.ndarray:
        """(rows, 2) bounds that should hold this share of the targets; (rows, 3) with the prediction between them."""
        coverage = as_coverage(coverage)
        standardised = self._apply(X, lambda rows: self._bounds(rows, coverage, with_prediction))
        return self._task.unscale(standardised)

    @abstractmethod
    def _bounds(self, rows: Rows, coverage: float, with_prediction: bool) -> np.ndarray:
        """On the standardised scale."""

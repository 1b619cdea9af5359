"""`EntityEncoder`: category maps as a scikit-learn transformer."""

from collections.abc import Hashable, Mapping
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from tabatlas.core.errors import AtlasError
from tabatlas.core.machine import thread_count
from tabatlas.core.runtime import Runtime
from tabatlas.core.state import State
from tabatlas.estimators.base import TableEstimator, training_data
from tabatlas.estimators.inputs import as_seed
from tabatlas.fitting.entity_vectors import fit_entity_vectors
from tabatlas.model.entity_vectors import EntityVectors
from tabatlas.tables.target import guess_task


class EntityEncoder(TransformerMixin, TableEstimator):
    """Replaces each category column with its learned vectors, for any other model to use.

    Number columns pass through, dates become calendar parts, texts become character n-gram features, and ignored
    columns are dropped. A column of the kind "both" gives its number and its vectors.

    `fit_transform` is cross-fitted: a row's vectors come from a network that never saw its target.
    It therefore differs from `fit` followed by `transform`, which would leak the target into the next model.
    """

    saved_as = "entity-encoder"
    model_: EntityVectors

    def __init__(
        self,
        task: str = "auto",
        *,
        metric: str | None = None,
        group: Hashable | None = None,
        kinds: Mapping[Any, str] | None = None,
        device: str = "auto",
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        """
        Args:
            task: "classification", "regression", or "auto" to tell from `y`.
            metric: What the networks optimise, as in `AtlasRegressor` and `AtlasClassifier`.
            group: A column whose groups are each kept within one fold.
            kinds: Column kinds that overrule the schema, such as `{"Store": "category"}`.
            device: "auto", "cpu", "cuda" or "cuda:N".
            n_jobs: The number of threads. None means every physical core.
            random_state: The seed.
        """
        self.task = task
        self.metric = metric
        self.group = group
        self.kinds = kinds
        self.device = device
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        """Learn the vectors, and return the estimator itself."""
        self.fit_transform(X, y)
        return self

    def fit_transform(self, X: Any, y: Any) -> np.ndarray:
        """Learn the vectors, and return the rows with vectors from networks that did not see their targets."""
        runtime = Runtime(thread_count(self.n_jobs), self.device)
        data = training_data(X, y, self._is_regression(y), self.metric)
        model, out_of_fold = fit_entity_vectors(data, self.kinds, self.group, as_seed(self.random_state), runtime)
        self._adopt(model)
        return model.transform(data.frame, out_of_fold)

    def transform(self, X: Any) -> np.ndarray:
        """Turn new rows into numbers. A level that was not seen at fit gets zeros."""
        frame = self._frame(X)
        return self.model_.transform(frame)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Name the output's columns, such as `Store_0` and `Store_1` for the axes of a map."""
        check_is_fitted(self)
        own = self.model_.column_names
        has_names = hasattr(self, "feature_names_in_")
        usual = own if has_names else [f"x{name}" for name in own]
        given = usual if input_features is None else list(input_features)
        if len(given) != len(own):
            raise AtlasError(f"input_features should have length equal to the number of features, {len(own)}.")
        if has_names and given != own:
            raise AtlasError("input_features is not equal to feature_names_in_.")
        return np.array(self.model_.output_names(dict(zip(own, given, strict=True))), dtype=object)

    def _is_regression(self, y: Any) -> bool:
        if self.task not in ("auto", "classification", "regression"):
            raise AtlasError(f"task={self.task!r} is unknown. Use 'auto', 'classification' or 'regression'.")
        if self.task == "auto" and y is not None:
            return guess_task(pd.Series(np.ravel(np.asarray(y)), name="y")).regression
        return self.task == "regression"

    def _restore(self, state: State, runtime: Runtime) -> None:
        self._adopt(EntityVectors.restore(state, runtime))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags

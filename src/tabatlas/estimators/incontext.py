"""`InContextClassifier` and `InContextRegressor`: the foundation model alone, with no training or validation."""

from collections.abc import Mapping
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.base import is_regressor
from sklearn.utils.validation import check_is_fitted

from tabatlas.core.errors import AtlasError
from tabatlas.core.machine import thread_count
from tabatlas.core.runtime import Runtime
from tabatlas.core.state import State
from tabatlas.estimators.base import Classifies, Regresses, TableEstimator, training_data
from tabatlas.estimators.inputs import as_seed
from tabatlas.model.in_context import InContextModel


class InContextEstimator(TableEstimator):
    """What `InContextRegressor` and `InContextClassifier` share, which is all but their ways to predict."""

    model_: InContextModel

    def __init__(
        self,
        checkpoint: Any = "auto",
        *,
        n_views: int = 8,
        precision: str = "auto",
        max_context: int | None = None,
        kinds: Mapping[Any, str] | None = None,
        device: str = "auto",
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        """
        Args:
            checkpoint: The weights: "bundled", "tabicl-v2" (the official ones, from the Hugging Face hub) or a path.
                "auto" takes the official weights where they can be had, and otherwise the bundled ones.
            n_views: How many views are averaged. A view is the table with its columns in one order and one scaling.
            precision: "float32", or "auto" for bfloat16 where the hardware has it and a trial agrees with float32.
            max_context: The most rows that one view reads. A longer table is sampled, differently for each
                view. None chooses a number that suits the weights and the device.
            kinds: Column kinds that overrule the schema, such as `{"Store": "category"}`.
            device: "auto", "cpu", "cuda" or "cuda:N".
            n_jobs: The number of threads. None means every physical core.
            random_state: The seed of the views and the samples.
        """
        self.checkpoint = checkpoint
        self.n_views = n_views
        self.precision = precision
        self.max_context = max_context
        self.kinds = kinds
        self.device = device
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        """Take the labelled rows as the context. Nothing is trained.

        Args:
            X: A pandas, Polars or Arrow table, or a NumPy array. It may hold text, dates and missing values.
            y: The target, with no missing values.

        Returns:
            The estimator itself.
        """
        from tabatlas.fitting.in_context import InContextOptions, fit_in_context  # Loads torch.

        if self.precision not in ("auto", "float32"):
            raise AtlasError(f"precision={self.precision!r} is unknown. Use 'auto' or 'float32'.")
        _check_count("n_views", self.n_views)
        if self.max_context is not None:
            _check_count("max_context", self.max_context)
        bfloat16 = None if self.precision == "auto" else False
        options = InContextOptions(self.n_views, self.max_context, bfloat16, self.kinds, as_seed(self.random_state))
        runtime = Runtime(thread_count(self.n_jobs), self.device, self.checkpoint)
        self._adopt(fit_in_context(training_data(X, y, is_regressor(self)), options, runtime))
        return self

    def row_vectors(self, X: Any) -> np.ndarray:
        """Give a vector for each row: the network's state after the row has read the context.

        Args:
            X: Rows with the columns that the model was fitted on.

        Returns:
            An array with a row for each row of `X`.
        """
        frame = self._frame(X)
        return self.model_.apply(frame, self.model_.context.vectors)

    @property
    def checkpoint_(self) -> dict[str, str]:
        """The `name` and the `sha256` of the weights in use."""
        check_is_fitted(self)
        weights = self.model_.context.engine.weights
        return {"name": weights.name, "sha256": weights.sha256}

    @property
    def precision_(self) -> str:
        """The precision in use, which is "bfloat16" or "float32"."""
        check_is_fitted(self)
        return "bfloat16" if self.model_.context.engine.reduced else "float32"

    def _restore(self, state: State, runtime: Runtime) -> None:
        self._adopt(InContextModel.restore(state, runtime))


class InContextClassifier(Classifies, InContextEstimator):
    """Predicts any number of classes from labelled rows given as context, with frozen weights."""

    saved_as = "in-context-classifier"
    model_: InContextModel


class InContextRegressor(Regresses, InContextEstimator):
    """Predicts a number, and its quantiles, from labelled rows given as context, with frozen weights.

    Its intervals are the network's own quantiles. Unlike `AtlasRegressor`'s, they are not calibrated on held-out rows.
    """

    saved_as = "in-context-regressor"
    model_: InContextModel


def _check_count(name: str, count: object) -> None:
    if not isinstance(count, Integral) or int(count) < 1:
        raise AtlasError(f"{name}={count!r} is not a whole number above 0.")

"""`InContextClassifier` and `InContextRegressor`: the foundation model alone, with no training or validation."""

from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from sklearn.base import is_regressor
from sklearn.utils.validation import check_is_fitted

from tabatlas.core import progress
from tabatlas.core.errors import AtlasError
from tabatlas.estimators.base import Classifies, Regresses, TableEstimator
from tabatlas.estimators.preparation import Options, Prepared
from tabatlas.features.rows import Rows
from tabatlas.learners.catalogue import find_learner
from tabatlas.learners.protocol import Budget, Predictor, Runtime, State

if TYPE_CHECKING:
    from tabatlas.learners.incontext.learner import Context


class _InContext(TableEstimator):
    _predictor: "Context"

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
            checkpoint: "bundled", "tabicl-v2" (the official weights, from the Hugging Face hub) or a path.
                "auto" takes the official weights where they can be had, else the bundled ones.
            n_views: How many orders and scalings of the table are averaged.
            precision: "float32", or "auto" for bfloat16 where the hardware has it and a trial agrees.
            max_context: The most rows that one view reads. A longer table is sampled, differently for each
                view. None suits the weights and the device.
            kinds: Column kinds that overrule the schema.
            device: "auto", "cpu", "cuda" or "cuda:N".
            n_jobs: Threads. None means every physical core.
            random_state: Seeds the views and the samples.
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
        """Encode the labelled rows as the context, once."""
        if self.precision not in ("auto", "float32"):
            raise AtlasError(f"precision={self.precision!r} is unknown. Use 'auto' or 'float32'.")
        for name, count in (
            ("n_views", self.n_views),
            ("max_context", 1 if self.max_context is None else self.max_context),
        ):
            if not isinstance(count, Integral) or count < 1:
                raise AtlasError(f"{name}={count!r} is not a whole number above 0.")
        return self._fit(X, y, None)

    def _options(self, y: Any) -> Options:
        return Options(is_regressor(self), self.kinds, purpose="context")

    def _learn(self, prepared: Prepared, clock: Budget) -> "Context":
        from tabatlas.learners.incontext.learner import Context, Settings  # Loads torch.
        from tabatlas.learners.incontext.weights import find_weights

        problem = prepared.problem
        settings = Settings(self.n_views, None if self.precision == "auto" else False, self.max_context)
        context = Context.fit(problem, problem.whole.train, find_weights(self.checkpoint, is_regressor(self)), settings)
        if context.rows_a_view < len(problem.rows):
            progress.warn(
                f"Each view reads its own sample of {context.rows_a_view:,} of the {len(problem.rows):,} rows."
            )
        context.engine.warm()
        return context

    def _restore_predictor(self, state: State, runtime: Runtime) -> Predictor:
        return find_learner("in-context").restore(state, runtime)

    def row_vectors(self, X: Any) -> np.ndarray:
        """A vector for each row: the network's state after the row has read the context."""
        return self._apply(X, lambda rows: self._predictor.vectors(rows))

    @property
    def checkpoint_(self) -> dict[str, str]:
        """The name and the SHA-256 of the weights in use."""
        check_is_fitted(self)
        return {"name": self._predictor.engine.weights.name, "sha256": self._predictor.engine.weights.sha256}

    @property
    def precision_(self) -> str:
        """ "bfloat16" or "float32"."""
        check_is_fitted(self)
        return "bfloat16" if self._predictor.engine.reduced else "float32"


class InContextClassifier(Classifies, _InContext):
    """Predicts any number of classes from labelled rows given as context, with frozen weights."""

    _saved_as = "in-context-classifier"


class InContextRegressor(Regresses, _InContext):
    """Predicts a number, and its quantiles, from labelled rows given as context, with frozen weights."""

    _saved_as = "in-context-regressor"

    def predict_quantiles(self, X: Any, quantiles: Sequence[float] = (0.1, 0.5, 0.9)) -> np.ndarray:
        """(rows, quantiles), in the target's units."""
        levels = np.atleast_1d(np.asarray(quantiles, dtype=np.float64))
        if levels.ndim != 1 or not len(levels) or not ((levels > 0) & (levels < 1)).all():
            raise AtlasError(f"quantiles={quantiles!r} must be numbers between 0 and 1, such as [0.1, 0.9].")
        standardised = self._apply(X, lambda rows: self._predictor.quantiles(rows, levels))
        return self._task.unscale(standardised)

    def _bounds(self, rows: Rows, coverage: float, with_prediction: bool) -> np.ndarray:
        """The central quantiles. Unlike `AtlasRegressor`'s, they are not calibrated on held-out rows."""
        bounds = self._predictor.quantiles(rows, np.array([1 - coverage, 1 + coverage]) / 2)
        return np.insert(bounds, 1, self._predictor.predict(rows)[:, 0], axis=1) if with_prediction else bounds

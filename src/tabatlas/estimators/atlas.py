"""`AtlasClassifier` and `AtlasRegressor`: every suitable learner, validated alike and blended."""

import math
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import asdict, replace
from numbers import Real
from typing import Any, Self

import pandas as pd
from sklearn.base import is_regressor
from sklearn.utils.validation import check_is_fitted

from tabatlas.blend.ensemble import Ensemble, fit_ensemble
from tabatlas.core.errors import AtlasError
from tabatlas.estimators.base import Classifies, Regresses, TableEstimator
from tabatlas.estimators.preparation import Options, Prepared
from tabatlas.learners.catalogue import choose_learners
from tabatlas.learners.protocol import Budget, Runtime, State

_RESERVE = 0.06
"""The share of a time limit that is kept for blending and for the learners' last steps."""
_DOWNLOAD_SECONDS = 300
"""Under a shorter time limit, `checkpoint="auto"` starts no download."""


class _Atlas(TableEstimator):
    _predictor: Ensemble

    def __init__(
        self,
        models: str | Sequence[str] = "auto",
        *,
        metric: str | None = None,
        time_limit: float | None = None,
        time: Hashable | None = None,
        group: Hashable | None = None,
        kinds: Mapping[Any, str] | None = None,
        checkpoint: Any = "auto",
        device: str = "auto",
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        """
        Args:
            models: "auto", or names from "embedding", "lightgbm" and "in-context".
            metric: rmse (the default), mae or mape; for classes, log_loss (the default), roc_auc or accuracy.
            time_limit: Seconds for the whole fit. The learners do less or more work to match.
            time: Validate on the latest rows by this column. By default, a date column that the rows are
                sorted by is used; False turns that off.
            group: Validate on whole groups of this column.
            kinds: Column kinds that overrule the schema, such as {"Store": "category", "Notes": "ignore"}.
            checkpoint: The in-context model's weights: "auto", "bundled", "tabicl-v2" or a path.
            device: "auto", "cpu", "cuda" or "cuda:N".
            n_jobs: Threads. None means every physical core.
            random_state: The same seed gives the same model, unless a time limit cuts work short.
        """
        self.models = models
        self.metric = metric
        self.time_limit = time_limit
        self.time = time
        self.group = group
        self.kinds = kinds
        self.checkpoint = checkpoint
        self.device = device
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Decide what each column is, validate the learners on the same splits, and blend them."""
        if self.time_limit is not None and not (isinstance(self.time_limit, Real) and self.time_limit > 0):
            raise AtlasError(f"time_limit={self.time_limit!r} is not a number of seconds above 0.")
        return self._fit(X, y, sample_weight)

    def _runtime(self) -> Runtime:
        return super()._runtime()._replace(download=(self.time_limit or math.inf) >= _DOWNLOAD_SECONDS)

    def _options(self) -> Options:
        return Options(is_regressor(self), self.kinds, self.metric, self.time, self.group)

    def _learn(self, prepared: Prepared, clock: Budget) -> Ensemble:
        problem = prepared.problem
        budget = replace(clock, seconds=(self.time_limit or math.inf) * (1 - _RESERVE))
        return fit_ensemble(problem, prepared.validation, choose_learners(self.models, problem), budget)

    def _restore_predictor(self, state: State, runtime: Runtime) -> Ensemble:
        return Ensemble.restore(state, runtime)

    @property
    def leaderboard_(self) -> pd.DataFrame:
        """The blend, each learner and the baseline: held-out score by `metric_`, weight, seconds and a note."""
        check_is_fitted(self)
        return pd.DataFrame(map(asdict, self._predictor.standings)).astype({"score": float})

    @property
    def metric_(self) -> str:
        """The metric that steered the fit."""
        check_is_fitted(self)
        return self._task.metric.name

    @property
    def validation_(self) -> str:
        """Which rows the leaderboard's scores come from."""
        check_is_fitted(self)
        return self._predictor.validation


class AtlasClassifier(Classifies, _Atlas):
    """Predicts a class from a table as it is, with a blend of networks, trees and an in-context model."""

    _saved_as = "atlas-classifier"


class AtlasRegressor(Regresses, _Atlas):
    """Predicts a number from a table as it is, with a blend of networks, trees and an in-context model."""

    _saved_as = "atlas-regressor"

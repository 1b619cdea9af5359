"""`AtlasClassifier` and `AtlasRegressor`: every suitable learner, validated alike and blended."""

import math
from collections.abc import Hashable, Mapping
from dataclasses import asdict, replace
from html import escape
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import ndtri
from sklearn.base import is_regressor
from sklearn.utils.validation import check_is_fitted

from tabatlas.blend.contest import hold_contest
from tabatlas.core.errors import AtlasError
from tabatlas.core.metrics import figure
from tabatlas.core.task import Task
from tabatlas.estimators.base import Classifies, Regresses, TableEstimator
from tabatlas.estimators.inputs import as_target
from tabatlas.estimators.mapping import Maps, mapped_columns
from tabatlas.estimators.preparation import Options, Prepared
from tabatlas.features.encoder import Encoder
from tabatlas.features.rows import Rows
from tabatlas.insight.atlas import Atlas
from tabatlas.insight.evidence import importance_on
from tabatlas.insight.findings import cautions, verdict
from tabatlas.learners.catalogue import Models, check_models, choose_learners, is_automatic
from tabatlas.learners.protocol import Budget, Runtime, State
from tabatlas.tables.levels import UNKNOWN

_RESERVE = 0.06
"""The share of a time limit that is kept for blending and for the learners' last steps."""
_ENOUGH_UNSEEN = 100
"""With this many held-out rows of unseen levels, the residuals already show what such a level costs."""
_DOWNLOAD_SECONDS = 300
"""Under a shorter time limit, `checkpoint="auto"` starts no download."""


class _Atlas(TableEstimator):
    _predictor: Atlas

    def __init__(
        self,
        models: Models = "auto",
        *,
        metric: str | None = None,
        time_limit: float | None = None,
        time: Hashable | None = None,
        group: Hashable | None = None,
        kinds: Mapping[Any, str] | None = None,
        checkpoint: Any = "auto",
        non_commercial: bool = False,
        device: str = "auto",
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        """
        Args:
            models: "auto", or names that `tabatlas models` lists. An `MLP`, `FTTransformer`, `TabTransformer`,
                `TabNet` or `TabR` stands for that network with other settings.
            metric: rmse (the default), mae or mape; for classes, log_loss (the default), roc_auc or accuracy.
            time_limit: Seconds for the whole fit. The learners do less or more work to match.
            time: Validate on the latest rows by this column. By default, a date column that the rows are
                sorted by is used; False turns that off.
            group: Validate on whole groups of this column.
            kinds: Column kinds that overrule the schema, such as {"Store": "category", "Notes": "ignore"}.
            checkpoint: The in-context model's weights: "auto", "bundled", "tabicl-v2" or a path.
            non_commercial: Whether models whose licence bars commercial use may be named.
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
        self.non_commercial = non_commercial
        self.device = device
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None, *, unlabelled: Any = None) -> Self:
        """Decide what each column is, validate the learners on the same splits, and blend them.

        `unlabelled` is further rows, without a target. Of the learners, `tabnet` pretrains on them.
        """
        check_models(self.models, self.non_commercial)
        if self.time_limit is not None and not (isinstance(self.time_limit, Real) and self.time_limit > 0):
            raise AtlasError(f"time_limit={self.time_limit!r} is not a number of seconds above 0.")
        return self._fit(X, y, sample_weight, unlabelled)

    def _runtime(self) -> Runtime:
        return super()._runtime()._replace(download=(self.time_limit or math.inf) >= _DOWNLOAD_SECONDS)

    def _options(self, y: Any) -> Options:
        return Options(is_regressor(self), self.kinds, self.metric, self.time, self.group)

    def _learn(self, prepared: Prepared, clock: Budget) -> Atlas:
        problem = prepared.problem
        budget = replace(clock, seconds=(self.time_limit or math.inf) * (1 - _RESERVE))
        learners = choose_learners(self.models, self.non_commercial, problem)
        result = hold_contest(problem, prepared.validation, learners, budget, is_automatic(self.models))
        return Atlas.of(problem, result, list(mapped_columns(prepared.encoder)))

    def _restore_predictor(self, state: State, runtime: Runtime) -> Atlas:
        return Atlas.restore(state, runtime)

    def _adopt(self, encoder: Encoder, task: Task, predictor: Any, target_name: str | None) -> Self:
        self._maps = Maps(encoder, predictor.surveyor, predictor.ensemble.mapper)
        return super()._adopt(encoder, task, predictor, target_name)

    def embeddings(self, column: Hashable) -> pd.DataFrame:
        """A vector for each level of a category column, indexed by the column's own values.

        Distance is difference in effect on the target. An unknown level lies at zero.
        """
        check_is_fitted(self)
        return self._maps.table(column)

    def neighbours(self, column: Hashable, value: Any, n: int = 5) -> pd.DataFrame:
        """The `n` levels nearest to `value`, with their distances and their numbers of training rows."""
        check_is_fitted(self)
        return self._maps.neighbours(column, value, n)

    def column_masks(self, X: Any) -> pd.DataFrame:
        """For each row, the share of its attention that the `tabnet` member gives to each column."""
        check_is_fitted(self)
        masking = [member for member in self._predictor.ensemble.members.values() if member.masks_columns]
        if not masking:
            raise AtlasError("No member of this model masks columns. Fit it with 'tabnet' among the models.")
        names, shares = self._encoder.fields.names, self._apply(X, masking[0].column_masks)
        return pd.DataFrame(shares, X.index if isinstance(X, pd.DataFrame) else None, list(names))

    def importance(self, X: Any = None, y: Any = None, *, time_limit: float = 10) -> pd.Series:
        """For each column, how much worse `metric_` gets when it is shuffled; the largest first.

        Give rows that the model has not learned from. Without any, the rows held out at fit are used.
        """
        check_is_fitted(self)
        if X is None:
            growth = self._predictor.evidence.importance
        else:
            rows = self._encoder(self._frame(X))
            target = self._task.encode(as_target(y, len(rows), is_regressor(self)))
            growth = importance_on(
                self._predictor, self._task, self._encoder.fields, rows, target, np.ones(len(rows)), time_limit
            )
        names = pd.Index([column.name for column in self._encoder.schema.used], name="column")
        return pd.Series(growth, names, name="importance").sort_values(ascending=False, kind="stable")

    def _repr_html_(self) -> str:
        """A notebook shows the verdict and the leaderboard."""
        if not hasattr(self, "_predictor"):
            return super()._repr_html_()
        lines = [repr(self), *self.restrictions_, *self.verdict_, *self.cautions_]
        board = self.leaderboard_.rename(columns={"score": self.metric_})
        return "".join(f"<p>{escape(line)}</p>" for line in lines) + board.to_html(
            index=False, na_rep="", float_format=figure
        )

    def _repr_mimebundle_(self, **_: Any) -> dict[str, str]:
        return {"text/plain": repr(self), "text/html": self._repr_html_()}

    @property
    def leaderboard_(self) -> pd.DataFrame:
        """The blend, each learner and the baseline: held-out score by `metric_`, weight, seconds and a note."""
        check_is_fitted(self)
        return pd.DataFrame(map(asdict, self._predictor.ensemble.standings)).astype({"score": float})

    @property
    def verdict_(self) -> list[str]:
        """In plain words: how good the model is, and how that was found."""
        check_is_fitted(self)
        return verdict(self._predictor, self._task)

    @property
    def cautions_(self) -> list[str]:
        """Columns that may leak the target, or that have too few rows a level."""
        check_is_fitted(self)
        return cautions(self._predictor, self._task, self._encoder)

    @property
    def metric_(self) -> str:
        """The metric that steered the fit."""
        check_is_fitted(self)
        return self._task.metric.name

    @property
    def validation_(self) -> str:
        """Which rows the leaderboard's scores come from."""
        check_is_fitted(self)
        return self._predictor.ensemble.validation


class AtlasClassifier(Classifies, _Atlas):
    """Predicts a class from a table as it is, with a blend of networks, trees and an in-context model."""

    _saved_as = "atlas-classifier"


class AtlasRegressor(Regresses, _Atlas):
    """Predicts a number from a table as it is, with a blend of networks, trees and an in-context model."""

    _saved_as = "atlas-regressor"

    def _bounds(self, rows: Rows, coverage: float, with_prediction: bool) -> np.ndarray:
        """Calibrated on held-out rows. An unknown level adds the spread of the known ones' effects."""
        atlas, cold = self._predictor, np.zeros((len(rows), 1))
        assert atlas.intervals is not None
        for index in self._maps.columns:
            unshown = max(0, 1 - atlas.evidence.unseen[index] * len(atlas.evidence.y) / _ENOUGH_UNSEEN)
            if unshown and (unknown := rows.codes[:, index] == UNKNOWN).any():
                cold[unknown] += unshown * self._maps.cold_variance(index)
        predicted = atlas.predict(rows)
        reach = np.hypot(
            atlas.intervals.reach(rows, predicted[:, 0], coverage), ndtri((1 + coverage) / 2) * np.sqrt(cold)
        )
        return np.hstack([predicted - reach[:, :1], *[predicted] * with_prediction, predicted + reach[:, 1:]])

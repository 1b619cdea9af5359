"""`AtlasClassifier` and `AtlasRegressor`: several learners, validated alike and blended."""

from collections.abc import Hashable, Mapping
from contextlib import nullcontext
from dataclasses import replace
from html import escape
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import is_regressor
from sklearn.utils.validation import check_is_fitted

from tabatlas.core import progress
from tabatlas.core.display import showing_progress
from tabatlas.core.errors import AtlasError
from tabatlas.core.machine import thread_count
from tabatlas.core.metrics import figure
from tabatlas.core.runtime import Runtime, check_checkpoint
from tabatlas.core.state import State
from tabatlas.diagnostics.importance import PermutationTest
from tabatlas.diagnostics.standard_errors import Jackknife
from tabatlas.diagnostics.value import Diagnostics
from tabatlas.estimators.base import Classifies, Regresses, TableEstimator
from tabatlas.estimators.held_out import as_folds, is_splitter, splitter_splits, with_eval_set
from tabatlas.estimators.inputs import as_seed, as_table, as_target, as_weights, target_name
from tabatlas.fitting.blend import BlendOptions, fit_blend
from tabatlas.learners.catalogue import Models, find_learner
from tabatlas.model.fitted import FittedModel
from tabatlas.planning.plan import Plan
from tabatlas.planning.planner import PlanRequest
from tabatlas.tables.training import TrainingData
from tabatlas.validation.given import GivenSplits
from tabatlas.validation.scheme import ValidationOptions


class AtlasEstimator(TableEstimator):
    """What `AtlasRegressor` and `AtlasClassifier` share, which is all but their ways to predict.

    Attributes:
        schema_ (DataFrame): For each column, its kind, its number of levels, and the reason for the kind.
        target_name_ (str | None): The name of `y`, if it had one.
        model_ (FittedModel): The fitted model that the estimator wraps.
        diagnostics_ (Diagnostics): All that validation showed.
        oof_predictions_ (ndarray): For each row of `X`, and then of `eval_set`, the blend's prediction from models that
            had not seen it: a number, or the probability of each class. It is NaN for a row that was never held
            out. It is not saved or pickled.
    """

    model_: FittedModel
    diagnostics_: Diagnostics

    def __init__(
        self,
        models: Models = "auto",
        *,
        preset: str | None = None,
        time_limit: float | None = None,
        metric: str | None = None,
        time: Hashable | list[Hashable] | None = None,
        horizon: int | None = None,
        group: Hashable | None = None,
        cv: Any = None,
        kinds: Mapping[Any, str] | None = None,
        keep_rows: bool = True,
        keep_outliers: bool = False,
        checkpoint: Any = "auto",
        non_commercial: bool = False,
        device: str = "auto",
        n_jobs: int | None = None,
        random_state: Any = 0,
        verbose: bool = False,
    ) -> None:
        """
        Args:
            models: The learners to fit. "auto" lets the preset choose. Otherwise give a list of names from
                `tabatlas models`, in which an object such as `LightGBM(num_leaves=15)` stands for that learner with
                other settings.
            preset: How much work to do: "fast", "default" or "best". None means "default", or with a `time_limit`
                the largest plan that should fit in it.
            time_limit: Seconds for the fit, without the loading of libraries in a process's first fit. Alone, a
                generous limit makes the fit longer and more accurate. With a `preset`, it can only reduce the plan.
            metric: What to optimise. For numbers it is "rmse" (the default), "mae" or "mape". For classes it is
                "log_loss" (the default), "roc_auc" or "accuracy".
            time: A column of dates or numbers, or a list such as `["year", "month"]`. The latest rows by it are held
                out, and predicted from earlier ones. None looks for the time of a panel or a log, unless `group` is
                given without a `horizon`. False never validates by time.
            horizon: How many periods ahead you will predict. A period is one distinct value of the time column, or a
                day where the time stamps follow no regular step.
            group: A column, such as a patient's number. The held-out rows are of groups that training did not see.
                None looks for a column whose values each have one target.
            cv: A number of folds (by time, of windows), a scikit-learn splitter, or a list of splits. A splitter's
                groups are the `group` column. None gives five folds, or one held-out part of a long table.
            kinds: Column kinds that overrule the schema, such as `{"Store": "category", "Notes": "ignore"}`.
            keep_rows: False gives a model that holds no training row, no single target, and no statistic of fewer
                than five rows. The learners that consult training rows are then left out.
            keep_outliers: True takes every target as it is. Otherwise rows of totals and of codes for missing, such as
                -99.99, are left out, and a lone wild value is capped. The cautions name them.
            checkpoint: The in-context model's weights: "auto", "bundled", "tabicl-v2" or a path.
            non_commercial: Whether `models` may name learners whose licence bars commercial use.
            device: "auto", "cpu", "cuda" or "cuda:N".
            n_jobs: The number of threads. None means every physical core.
            random_state: The seed. On one machine, the same seed and `n_jobs` give the same model, unless the
                leaderboard says that work was cut short, was skipped or failed.
            verbose: Whether to show the plan, each learner's progress and its score, in a terminal or a notebook.
        """
        self.models = models
        self.preset = preset
        self.time_limit = time_limit
        self.metric = metric
        self.time = time
        self.horizon = horizon
        self.group = group
        self.cv = cv
        self.kinds = kinds
        self.keep_rows = keep_rows
        self.keep_outliers = keep_outliers
        self.checkpoint = checkpoint
        self.non_commercial = non_commercial
        self.device = device
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, X: Any, y: Any, sample_weight: Any = None, *, eval_set: Any = None, unlabelled: Any = None) -> Self:
        """Decide what each column is, validate the learners on the same splits, and blend them.

        Args:
            X: A pandas, Polars or Arrow table, or a NumPy array. It may hold text, dates and missing values.
            y: The target, with no missing values.
            sample_weight: A weight for each row. A row of weight 0 is as if absent.
            eval_set: Rows and their targets, as `(X_valid, y_valid)`, to hold out in place of any of `X`. They decide
                when training stops, the blend's weights and the intervals. No learner trains on them.
            unlabelled: Further rows without a target. Only the `tabnet` learner uses them, to pretrain.

        Returns:
            The estimator itself.
        """
        request = PlanRequest.of(self.models, self.preset, self.time_limit, self.non_commercial)
        check_checkpoint(self.checkpoint or "auto")
        runtime = Runtime(thread_count(self.n_jobs), self.device, self.checkpoint or "auto", request.may_download)
        with showing_progress(milestones=True) if self.verbose else nullcontext():
            data, given = self._data_and_splits(X, y, sample_weight, eval_set)
            data = replace(data, unlabelled=_unlabelled_rows(unlabelled, request))
            options = BlendOptions(
                plan=request,
                seed=as_seed(self.random_state),
                kinds=self.kinds,
                validation=ValidationOptions(self.time, self.group, self.horizon, as_folds(self.cv), given),
                keep_rows=self.keep_rows,
                keep_outliers=self.keep_outliers,
            )
            model, self.diagnostics_, self.oof_predictions_ = fit_blend(data, options, runtime)
            self._adopt(model)
            if self.verbose:  # The command line follows the milestones too, but prints the verdict itself.
                progress.milestone(self.verdict_[0])
        return self

    def embeddings(self, column: Hashable) -> pd.DataFrame:
        """Give the map of a category column: a vector for each of its levels.

        Two levels lie as far apart as their effects on the prediction differ. An unknown level lies at zero.

        Args:
            column: The name of a column whose kind is "category" or "both".

        Returns:
            A row for each level, indexed by the column's own values.
        """
        check_is_fitted(self)
        return self.model_.maps.table(column)

    def neighbours(self, column: Hashable, value: Any, n: int = 5) -> pd.DataFrame:
        """Find the levels whose effect on the prediction is most like that of one level.

        Args:
            column: The name of a category column.
            value: One of its levels.
            n: How many to return.

        Returns:
            The nearest levels first, each with its `distance` and its number of training `rows`.
        """
        check_is_fitted(self)
        return self.model_.maps.neighbours(column, value, n)

    def column_masks(self, X: Any) -> pd.DataFrame:
        """Show which columns the `tabnet` learner looks at in each row. It must be among the `models`.

        Args:
            X: Rows with the columns that the model was fitted on.

        Returns:
            For each row, each column's share of the attention. A row's shares sum to 1.
        """
        frame = self._frame(X)
        index = X.index if isinstance(X, pd.DataFrame) else None
        return pd.DataFrame(self.model_.column_masks(frame), index, list(self.model_.encoder.fields.names))

    def importance(
        self, X: Any = None, y: Any = None, *, time_limit: float | None = None, with_error: bool = False
    ) -> pd.Series | pd.DataFrame:
        """Measure how much worse `metric_` gets when each column is shuffled.

        The table's shape decides how many rows and shuffles are used, so the same call gives the same numbers.

        Args:
            X: Rows that the model has not learned from. Without any, the rows held out at fit are used.
            y: Their targets.
            time_limit: Seconds to spend on `X`. If they are too few, a smaller sample is used, and a warning says so.
            with_error: Whether to return each number's standard error too.

        Returns:
            A number for each column that the model uses, with the most important first. With `with_error`, a table
                with the columns `importance` and `standard_error`.
        """
        check_is_fitted(self)
        importance = self.diagnostics_.importance if X is None else self._test_on(X, y).importance(time_limit)
        return importance.table() if with_error else importance.ranked()

    def _test_on(self, X: Any, y: Any) -> PermutationTest:
        model = self.model_
        rows = model.encoder(self._frame(X))
        target = model.task.encode(as_target(y, len(rows), model.task.is_regression))
        jackknife = Jackknife.of_independent_rows(len(rows))
        return PermutationTest(model.ensemble, model.task, model.encoder.fields, rows, target, jackknife)

    @property
    def plan_(self) -> Plan:
        """The learners that the fit set out to run, each with its settings and its estimated time. Print it."""
        check_is_fitted(self)
        return self.model_.plan

    @property
    def leaderboard_(self) -> pd.DataFrame:
        """The blend, each learner and the baseline, with a row for each.

        The columns are `model`, `score`, `weight`, `seconds`, `note` and `standard_error`, which is that of the score.
        The score is `metric_` on held-out rows. The note says when a learner was cut short, was skipped or failed.
        """
        check_is_fitted(self)
        return self.diagnostics_.leaderboard_table()

    @property
    def verdict_(self) -> list[str]:
        """How good the model is, and how that was found, in sentences."""
        check_is_fitted(self)
        return self.diagnostics_.verdict

    @property
    def cautions_(self) -> list[str]:
        """A sentence for each column that may leak the target or has thin levels, and for each spoiled target."""
        check_is_fitted(self)
        return self.diagnostics_.cautions

    @property
    def metric_(self) -> str:
        """The name of the metric that steered the fit."""
        check_is_fitted(self)
        return self.model_.task.metric.name

    @property
    def validation_(self) -> str:
        """Which rows the leaderboard's scores come from, such as "5 folds", and then the reason for that choice."""
        check_is_fitted(self)
        return f"{self.diagnostics_.validation}. {self.model_.scheme.reason}"

    def _data_and_splits(
        self, X: Any, y: Any, sample_weight: Any, eval_set: Any
    ) -> tuple[TrainingData, GivenSplits | None]:
        """All the rows, with those of `eval_set` last, and the splits if the user has made them."""
        regression = is_regressor(self)
        frame, _ = as_table(X)
        target = as_target(y, len(frame), regression)
        weights = as_weights(sample_weight, len(frame))
        given = None
        if eval_set is not None and self.cv is not None:
            raise AtlasError("cv= and eval_set= both choose the held-out rows. Give only one of them.")
        if eval_set is not None:
            frame, target, given = with_eval_set(frame, target, eval_set, regression)
            weights = np.pad(weights, (0, len(frame) - len(weights)), constant_values=weights.mean())
        elif is_splitter(self.cv):
            given = splitter_splits(self.cv, frame, target, self.group)
        data = TrainingData.of(frame, target, weights, regression, self.metric)
        return replace(data, target_name=target_name(y)), given

    def _state(self) -> State:
        state = super()._state()
        state["params"]["cv"] = as_folds(self.cv)  # A splitter is code, which a model file never holds.
        return state | {"diagnostics": self.diagnostics_.state()}

    def _restore(self, state: State, runtime: Runtime) -> None:
        model = FittedModel.restore(state, runtime)
        self.diagnostics_ = Diagnostics.restore(state["diagnostics"], model)
        self._adopt(model)

    def _repr_html_(self) -> str:
        """A notebook shows the verdict and the leaderboard."""
        if not hasattr(self, "model_"):
            return super()._repr_html_()
        lines = [repr(self), *self.restrictions_, *self.verdict_, *self.cautions_]
        paragraphs = "".join(f"<p>{escape(line)}</p>" for line in lines)
        board = self.leaderboard_.rename(columns={"score": self.metric_})
        return paragraphs + board.to_html(index=False, na_rep="", float_format=figure)

    def _repr_mimebundle_(self, **_: Any) -> dict[str, str]:
        return {"text/plain": repr(self), "text/html": self._repr_html_()}


class AtlasClassifier(Classifies, AtlasEstimator):
    """Predicts a class from a table as it is, with a blend of trees, networks and an in-context model.

    Attributes:
        classes_ (ndarray): The class labels, sorted.
    """

    saved_as = "atlas-classifier"
    model_: FittedModel


class AtlasRegressor(Regresses, AtlasEstimator):
    """Predicts a number from a table as it is, with a blend of trees, networks and an in-context model."""

    saved_as = "atlas-regressor"
    model_: FittedModel


def _unlabelled_rows(unlabelled: Any, request: PlanRequest) -> pd.DataFrame | None:
    if unlabelled is None:
        return None
    frame, _ = as_table(unlabelled)
    if not len(frame):
        return None
    if not any(find_learner(name).uses_unlabelled for name in request.named or ()):
        progress.warn("The unlabelled rows are not used: only tabnet learns from them, and it is not among the models.")
        return None
    return frame

"""`FittedModel`: the blend, with its intervals and its maps, and the record of how it was made."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import ndtri

from tabatlas.blend.ensemble import Blend, Ensemble
from tabatlas.blend.intervals import Intervals
from tabatlas.core.errors import AtlasError
from tabatlas.core.runtime import Runtime
from tabatlas.core.state import State
from tabatlas.features.encoder import Encoder
from tabatlas.features.rows import Rows
from tabatlas.learners.problem import Problem
from tabatlas.model.base import PredictingModel
from tabatlas.model.level_effects import LevelEffects
from tabatlas.model.maps import Maps, mapped_columns
from tabatlas.planning.plan import Plan
from tabatlas.tables.levels import UNKNOWN
from tabatlas.validation.scheme import Scheme

_ENOUGH_UNSEEN_ROWS = 100
"""With this many held-out rows of unseen levels, the residuals already show what such a level costs.

Saved models' intervals depend on it.
"""


@dataclass(frozen=True, repr=False)
class FittedModel(PredictingModel):
    """What `AtlasRegressor` and `AtlasClassifier` hold after a fit, as `model_`.

    Attributes:
        scheme: How rows were held out, and why.
        plan: The learners that the fit set out to run.
        ensemble: The members, their weights and the calibration.
        maps: A vector for each level of each category column.
        intervals: What widens a prediction to an interval. It is None for classification.
        unseen_rows: For each column that has levels, how many held-out rows had a level that was new to their model.
    """

    scheme: Scheme
    plan: Plan
    ensemble: Ensemble
    maps: Maps
    intervals: Intervals | None
    unseen_rows: np.ndarray

    @classmethod
    def assemble(
        cls, encoder: Encoder, target_name: str | None, problem: Problem, plan: Plan, blend: Blend
    ) -> "FittedModel":
        effects = LevelEffects.fit(problem.fields, problem.rows, list(mapped_columns(encoder)), problem.seed)
        intervals = None
        if problem.task.is_regression:
            intervals = Intervals.fit(problem, blend.held_out[:, 0], effects.counts)
        return cls(
            encoder=encoder,
            task=problem.task,
            target_name=target_name,
            scheme=problem.validation.scheme,
            plan=plan,
            ensemble=blend.ensemble,
            maps=Maps(encoder, effects, blend.ensemble.map_source),
            intervals=intervals,
            unseen_rows=problem.unseen_held_out_rows,
        )

    @property
    def predictor(self) -> Ensemble:
        return self.ensemble

    def bounds(self, rows: Rows, coverage: float, with_prediction: bool) -> np.ndarray:
        """Calibrated on held-out rows. An unknown level adds the spread of the known levels' effects."""
        assert self.intervals is not None
        predicted = self.ensemble.predict(rows)
        for_unknown_levels = ndtri((1 + coverage) / 2) * np.sqrt(self._unknown_level_variance(rows))
        reach = np.hypot(self.intervals.reach(rows, predicted[:, 0], coverage), for_unknown_levels)
        low = predicted - reach[:, :1]
        high = predicted + reach[:, 1:]
        return np.hstack([low, predicted, high] if with_prediction else [low, high])

    def column_masks(self, frame: pd.DataFrame) -> np.ndarray:
        """(rows, used columns): the share of its attention that the member with masks gives to each column."""
        for member in self.ensemble.members.values():
            if member.masks_columns:
                return self.apply(frame, member.column_masks)
        raise AtlasError("No member of this model masks columns. Fit it with 'tabnet' among the models.")

    def state(self) -> State:
        return super().state() | {
            "scheme": self.scheme.state(),
            "plan": self.plan.state(),
            "ensemble": self.ensemble.state(),
            "level_effects": self.maps.effects.state(),
            "intervals": None if self.intervals is None else self.intervals.state(),
            "unseen_rows": self.unseen_rows,
        }

    @classmethod
    def restore(cls, state: State, runtime: Runtime) -> "FittedModel":
        encoder, task, target_name = cls.restore_shared(state)
        ensemble = Ensemble.restore(state["ensemble"], runtime)
        effects = LevelEffects.restore(state["level_effects"])
        return cls(
            encoder=encoder,
            task=task,
            target_name=target_name,
            scheme=Scheme.restore(state["scheme"]),
            plan=Plan.restore(state["plan"]),
            ensemble=ensemble,
            maps=Maps(encoder, effects, ensemble.map_source),
            intervals=None if state["intervals"] is None else Intervals.restore(state["intervals"], effects.counts),
            unseen_rows=state["unseen_rows"],
        )

    def _unknown_level_variance(self, rows: Rows) -> np.ndarray:
        """(rows, 1): the variance that unknown levels add, as far as the held-out residuals do not show it already."""
        variance = np.zeros((len(rows), 1))
        for index in self.maps.columns:
            not_shown = max(0, 1 - self.unseen_rows[index] / _ENOUGH_UNSEEN_ROWS)
            is_unknown = rows.codes[:, index] == UNKNOWN
            if not_shown and is_unknown.any():
                variance[is_unknown] += not_shown * self.maps.unknown_level_variance(index)
        return variance

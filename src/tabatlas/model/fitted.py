"""`FittedModel`: the blend, with its intervals and its maps, and the record of how it was made."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from tabatlas.blend.ensemble import Ensemble
from tabatlas.blend.repeats import Repeats
from tabatlas.core.errors import AtlasError
from tabatlas.core.runtime import Runtime
from tabatlas.core.state import State
from tabatlas.core.tails import Tails
from tabatlas.features.rows import Rows
from tabatlas.model.base import PredictingModel
from tabatlas.model.level_effects import LevelEffects
from tabatlas.model.map_source import MapSource
from tabatlas.model.maps import Maps
from tabatlas.model.uncertainty import Uncertainty
from tabatlas.planning.plan import Plan
from tabatlas.validation.scheme import Scheme


@dataclass(frozen=True, repr=False)
class FittedModel(PredictingModel):
    """What `AtlasRegressor` and `AtlasClassifier` hold after a fit, as `model_`.

    Attributes:
        scheme: How rows were held out, and why.
        plan: The learners that the fit set out to run.
        ensemble: The members, their weights and the calibration.
        repeats: What answers for a row that repeats a training row. It is None unless the table had copies.
        maps: A vector for each level of each category column.
        uncertainty: What widens a prediction to an interval. It is None for classification.
        unseen_rows: For each column that has levels, how many held-out rows had a level that was new to their model.
    """

    scheme: Scheme
    plan: Plan
    ensemble: Ensemble
    repeats: Repeats | None
    maps: Maps
    uncertainty: Uncertainty | None
    unseen_rows: np.ndarray

    @property
    def predictor(self) -> Ensemble:
        return self.ensemble

    @property
    def holds_rows(self) -> bool:
        return self.repeats is not None or super().holds_rows

    def outputs(self, rows: Rows) -> np.ndarray:
        outputs = self.ensemble.predict(rows)
        return outputs if self.repeats is None else self.repeats.adjust(rows, outputs)

    def bounds(self, rows: Rows, coverage: float, with_prediction: bool) -> np.ndarray:
        """The central quantiles, stretched where need be to hold the prediction."""
        assert self.uncertainty is not None
        predicted = self.outputs(rows)
        reach = np.maximum(self.uncertainty.reach(rows, predicted[:, 0], Tails.of_coverage(coverage)), 0)
        low = predicted - reach[:, :1]
        high = predicted + reach[:, 1:]
        return np.hstack([low, predicted, high] if with_prediction else [low, high])

    def quantiles(self, rows: Rows, levels: np.ndarray) -> np.ndarray:
        assert self.uncertainty is not None
        predicted = self.outputs(rows)
        tails = Tails.of_levels(levels)
        return predicted + tails.signs * self.uncertainty.reach(rows, predicted[:, 0], tails)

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
            "repeats": None if self.repeats is None else self.repeats.state(),
            "level_effects": self.maps.effects.state(),
            "map_source": self.maps.source.state(),
            "uncertainty": None if self.uncertainty is None else self.uncertainty.state(),
            "unseen_rows": self.unseen_rows,
        }

    @classmethod
    def restore(cls, state: State, runtime: Runtime) -> "FittedModel":
        encoder, task, target_name, reference = cls.restore_shared(state)
        ensemble = Ensemble.restore(state["ensemble"], runtime)
        maps = Maps(
            encoder, LevelEffects.restore(state["level_effects"]), ensemble, MapSource.restore(state["map_source"])
        )
        uncertainty = None
        if state["uncertainty"] is not None:
            uncertainty = Uncertainty.restore(state["uncertainty"], maps, state["unseen_rows"])
        return cls(
            encoder=encoder,
            task=task,
            target_name=target_name,
            reference=reference,
            scheme=Scheme.restore(state["scheme"]),
            plan=Plan.restore(state["plan"]),
            ensemble=ensemble,
            repeats=None if state["repeats"] is None else Repeats.restore(state["repeats"]),
            maps=maps,
            uncertainty=uncertainty,
            unseen_rows=state["unseen_rows"],
        )

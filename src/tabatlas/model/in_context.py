"""`InContextModel`: the foundation model alone, with a table as its context."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from tabatlas.core.runtime import Runtime
from tabatlas.core.state import State
from tabatlas.features.rows import Rows
from tabatlas.model.base import PredictingModel

if TYPE_CHECKING:
    from tabatlas.learners.incontext.context import Context


@dataclass(frozen=True, repr=False)
class InContextModel(PredictingModel):
    """What `InContextRegressor` and `InContextClassifier` hold after a fit, as `model_`."""

    context: "Context"

    @property
    def predictor(self) -> "Context":
        return self.context

    def bounds(self, rows: Rows, coverage: float, with_prediction: bool) -> np.ndarray:
        """The network's central quantiles. Unlike a blend's bounds, they are not calibrated on held-out rows."""
        bounds = self.context.quantiles(rows, np.array([1 - coverage, 1 + coverage]) / 2)
        if not with_prediction:
            return bounds
        return np.insert(bounds, 1, self.context.predict(rows)[:, 0], axis=1)

    def quantiles(self, rows: Rows, levels: np.ndarray) -> np.ndarray:
        return self.context.quantiles(rows, levels)

    def state(self) -> State:
        return super().state() | {"context": self.context.state()}

    @classmethod
    def restore(cls, state: State, runtime: Runtime) -> "InContextModel":
        from tabatlas.learners.incontext.context import Context  # Loads torch.

        return cls(*cls.restore_shared(state), Context.restore(state["context"], runtime))

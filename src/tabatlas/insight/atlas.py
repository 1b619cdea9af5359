"""All that a fit leaves behind: the blend, the evidence for it, its intervals, and the means to draw maps."""

from dataclasses import dataclass

import numpy as np

from tabatlas.blend.contest import Result
from tabatlas.blend.ensemble import Ensemble
from tabatlas.blend.intervals import Intervals
from tabatlas.core.licences import Licence
from tabatlas.features.rows import Rows
from tabatlas.insight.evidence import Evidence
from tabatlas.insight.maps import Surveyor
from tabatlas.learners.protocol import Predictor, Problem, Runtime, State


@dataclass(frozen=True)
class Atlas(Predictor):
    """`intervals` is None for classification."""

    ensemble: Ensemble
    evidence: Evidence
    surveyor: Surveyor
    intervals: Intervals | None

    @classmethod
    def of(cls, problem: Problem, result: Result, mapped: list[int]) -> "Atlas":
        surveyor = Surveyor.fit(problem.fields, problem.rows, mapped, problem.seed)
        intervals = (
            Intervals.fit(problem, result.held_out[:, 0], surveyor.counts) if problem.task.is_regression else None
        )
        return cls(result.ensemble, Evidence.gather(problem, result.held_out, result.witness), surveyor, intervals)

    @property
    def holds_rows(self) -> bool:
        return self.ensemble.holds_rows

    @property
    def licences(self) -> dict[str, Licence]:
        return self.ensemble.licences

    def predict(self, rows: Rows) -> np.ndarray:
        return self.ensemble.predict(rows)

    def state(self) -> State:
        return {name: part and part.state() for name, part in vars(self).items()}

    @classmethod
    def restore(cls, state: State, runtime: Runtime) -> "Atlas":
        surveyor = Surveyor.restore(state["surveyor"])
        intervals = state["intervals"] and Intervals.restore(state["intervals"], surveyor.counts)
        return cls(
            Ensemble.restore(state["ensemble"], runtime), Evidence.restore(state["evidence"]), surveyor, intervals
        )

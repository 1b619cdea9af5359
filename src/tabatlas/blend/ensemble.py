"""`Ensemble`: the weighted mean of the fitted learners."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tabatlas.blend.calibration import sharpen
from tabatlas.blend.running import Outcome
from tabatlas.blend.weights import choose_weights
from tabatlas.core.licences import Licence
from tabatlas.core.runtime import Runtime
from tabatlas.core.state import State
from tabatlas.features.rows import Rows
from tabatlas.learners.base import Predictor
from tabatlas.learners.catalogue import find_learner
from tabatlas.learners.entries import BASELINE
from tabatlas.learners.problem import Problem


@dataclass(frozen=True)
class Ensemble(Predictor):
    """The blend.

    Attributes:
        members: The fitted learners by name, the most accurate first.
        weights: Each member's share. A member of no weight is kept only for its column masks, or in an old
            file for its maps.
        power: What calibrates the probabilities. See `calibration.sharpen`.
    """

    members: dict[str, Predictor]
    weights: dict[str, float]
    power: float

    @property
    def holds_rows(self) -> bool:
        return any(member.holds_rows for member in self.members.values())

    @property
    def licences(self) -> dict[str, Licence]:
        return {part: terms for member in self.members.values() for part, terms in member.licences.items()}

    def predict(self, rows: Rows) -> np.ndarray:
        parts = [
            weight * self.members[name].predict(rows).astype(np.float64)
            for name, weight in self.weights.items()
            if weight
        ]
        return sharpen(np.sum(parts, axis=0), self.power)

    def state(self) -> State:
        members = [
            {"learner": name, "weight": self.weights[name], "state": member.state()}
            for name, member in self.members.items()
        ]
        return {"members": members, "power": self.power}

    @classmethod
    def restore(cls, state: State, runtime: Runtime) -> "Ensemble":
        members = {}
        weights = {}
        for saved in state["members"]:
            name = saved["learner"]
            members[name] = find_learner(name).restore(saved["state"], runtime)
            weights[name] = saved["weight"]
        return cls(members, weights, state["power"])


class Blend(NamedTuple):
    """The ensemble, its outputs for `Validation.held_out`, and its like made of the last split's fold models."""

    ensemble: Ensemble
    held_out: np.ndarray
    fold_model: Ensemble


def fit_ensemble(problem: Problem, outcomes: dict[str, Outcome]) -> Blend:
    """The baseline, which guesses the average, joins the blend only where no learner beats it."""
    fitted = {name: outcome.fitted for name, outcome in outcomes.items() if outcome.fitted is not None}
    errors = {name: problem.error(result.held_out) for name, result in fitted.items()}
    if min(errors.values()) < errors[BASELINE]:
        del fitted[BASELINE]
    mix = choose_weights(problem, np.stack([result.held_out for result in fitted.values()]))
    all_weights = dict(zip(fitted, mix.weights.tolist(), strict=True))
    ranked = sorted(fitted, key=lambda name: errors[name])
    weights = {name: all_weights[name] for name in ranked if all_weights[name] or fitted[name].predictor.masks_columns}
    ensemble = Ensemble({name: fitted[name].predictor for name in weights}, weights, mix.power)
    fold_model = Ensemble({name: fitted[name].fold_model for name in weights}, weights, mix.power)
    return Blend(ensemble, mix.held_out, fold_model)

"""A fitted blend: its members and their weights, with what validation showed of them."""

from dataclasses import asdict, dataclass

import numpy as np

from tabatlas.blend.calibration import sharpen
from tabatlas.core.licences import Licence
from tabatlas.features.rows import Rows
from tabatlas.learners.catalogue import find_learner
from tabatlas.learners.protocol import Predictor, Runtime, State


@dataclass
class Standing:
    """One line of the leaderboard. `score` is None for a learner that did not finish."""

    model: str
    score: float | None = None
    weight: float = 0.0
    seconds: float = 0.0
    note: str = ""


@dataclass(frozen=True)
class Ensemble(Predictor):
    """`standings` are best first. `power` calibrates probabilities. A member of no weight gives maps or masks."""

    members: dict[str, Predictor]
    standings: list[Standing]
    validation: str
    power: float

    @property
    def holds_rows(self) -> bool:
        return any(member.holds_rows for member in self.members.values())

    @property
    def licences(self) -> dict[str, Licence]:
        return {part: terms for member in self.members.values() for part, terms in member.licences.items()}

    @property
    def weights(self) -> dict[str, float]:
        return {line.model: line.weight for line in self.standings if line.model in self.members}

    @property
    def mapper(self) -> Predictor:
        """The member that maps are drawn from: one that embeds levels, or else the one of most weight."""
        weights = self.weights
        return self.members[max(weights, key=lambda name: (self.members[name].embeds_levels, weights[name]))]

    def predict(self, rows: Rows) -> np.ndarray:
        parts = [
            weight * self.members[name].predict(rows).astype(np.float64)
            for name, weight in self.weights.items()
            if weight
        ]
        return sharpen(np.sum(parts, axis=0), self.power)

    def state(self) -> State:
        return {
            "members": {name: member.state() for name, member in self.members.items()},
            "standings": [asdict(standing) for standing in self.standings],
            "validation": self.validation,
            "power": self.power,
        }

    @classmethod
    def restore(cls, state: State, runtime: Runtime) -> "Ensemble":
        members = {name: find_learner(name).restore(saved, runtime) for name, saved in state["members"].items()}
        return cls(members, [Standing(**line) for line in state["standings"]], state["validation"], state["power"])

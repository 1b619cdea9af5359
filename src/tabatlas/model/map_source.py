"""`MapSource`: the blend that maps are drawn from, and how many probe rows its members can afford."""

import math
from dataclasses import dataclass

from tabatlas import defaults
from tabatlas.blend.ensemble import Ensemble
from tabatlas.core.state import State
from tabatlas.model.level_effects import Responder, usual_probes


@dataclass(frozen=True)
class MapSource:
    """It is chosen at fit, without the clock, and saved, so a model's maps are the same on every machine.

    Attributes:
        weights: The share of each member that responds.
        power: What calibrates their probabilities.
        slow: The members that answer only the first `slow_probes` probes.
        probe_share: The share of the usual number of probes that is used.
    """

    weights: dict[str, float]
    power: float
    slow: list[str]
    slow_probes: int
    probe_share: float

    @classmethod
    def choose(cls, ensemble: Ensemble, levels: list[int]) -> "MapSource":
        """The whole blend, in about the time of one network. `levels` has the number of codes of each mapped column."""
        weights = {name: weight for name, weight in ensemble.weights.items() if weight}
        costs = {name: ensemble.members[name].row_cost for name in weights}
        slow = [name for name in weights if costs[name] > 1]

        slow_cost = sum(costs[name] for name in slow) * sum(levels)
        fewest = math.ceil(defaults.MAP_MIN_SLOW_PROBES * sum(weights[name] for name in slow))
        slow_probes = max(int(defaults.MAP_SLOW_RESPONSES / max(slow_cost, 1)), fewest)

        responses = sum(count * usual_probes(count) for count in levels)
        quick_cost = sum(costs[name] for name in weights if name not in slow) * responses
        probe_share = min(max(responses, defaults.MAP_FREE_RESPONSES) / max(quick_cost, 1), 1.0)
        return cls(weights, ensemble.power, slow, slow_probes, probe_share)

    def responder(self, ensemble: Ensemble) -> Responder:
        whole = self._blend(ensemble, list(self.weights))
        if not self.slow:
            return Responder(whole, probe_share=self.probe_share)
        quick = [name for name in self.weights if name not in self.slow]
        stand_in = self._blend(ensemble, quick) if quick else None
        return Responder(whole, stand_in, self.slow_probes, self.probe_share)

    def state(self) -> State:
        members = [
            {"learner": name, "weight": weight, "slow": name in self.slow} for name, weight in self.weights.items()
        ]
        return {
            "members": members,
            "power": self.power,
            "slow_probes": self.slow_probes,
            "probe_share": self.probe_share,
        }

    @classmethod
    def restore(cls, state: State) -> "MapSource":
        weights = {member["learner"]: member["weight"] for member in state["members"]}
        slow = [member["learner"] for member in state["members"] if member["slow"]]
        return cls(weights, state["power"], slow, state["slow_probes"], state["probe_share"])

    def _blend(self, ensemble: Ensemble, names: list[str]) -> Ensemble:
        """These members alone, with their weights scaled to a sum of 1."""
        total = sum(self.weights[name] for name in names)
        members = {name: ensemble.members[name] for name in names}
        return Ensemble(members, {name: self.weights[name] / total for name in names}, self.power)

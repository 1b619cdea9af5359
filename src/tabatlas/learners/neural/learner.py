"""What every learner that trains a network shares: fitting its copies, predicting, and saving."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import partial
from typing import ClassVar

import numpy as np
import torch

from tabatlas.core import progress
from tabatlas.core.machine import memory_objection
from tabatlas.features.rows import Rows
from tabatlas.learners.neural.feed import Feed
from tabatlas.learners.neural.network import Batch, Blueprint, Network, stack
from tabatlas.learners.neural.plan import Plan
from tabatlas.learners.neural.sampler import Sampler
from tabatlas.learners.neural.training import Check, Outcome, train
from tabatlas.learners.protocol import Budget, Fitted, Learner, Predictor, Problem, Runtime, State
from tabatlas.networks.backbone import Backbone
from tabatlas.networks.hardware import has_bfloat16, padded_rows, resolve_device, torch_threads


@dataclass(frozen=True)
class Networks(Predictor):
    """The mean of the copies, each behind its own feed. It predicts in float32."""

    network: Network
    feeds: list[Feed]
    runtime: Runtime

    @property
    def embeds_levels(self) -> bool:
        """One that searches its rows is too slow to be preferred for maps."""
        return bool(self.network.tables) and not self.holds_rows

    @property
    def holds_rows(self) -> bool:
        return self.network.backbone.retrieves_rows

    @property
    def masks_columns(self) -> bool:
        return type(self.network.backbone).masks is not Backbone.masks

    def copies(self, kept: slice) -> "Networks":
        return Networks(self.network.copies(kept).requires_grad_(False), self.feeds[kept], self.runtime)

    def copy(self, split: int) -> "Networks":
        """The network that learned from one split's training rows."""
        return self.copies(slice(split, split + 1))

    def predict(self, rows: Rows) -> np.ndarray:
        return self._mean(rows, self.network.infer)

    @torch.no_grad()
    def column_masks(self, rows: Rows) -> np.ndarray:
        network = self.network
        return self._mean(rows, lambda batch: torch.cat(list(map(network.backbone.masks, network.pieces(batch))), 1))

    def _mean(self, rows: Rows, function: Callable[[Batch], torch.Tensor]) -> np.ndarray:
        with torch_threads(self.runtime.threads if len(rows) > 16 else 1):
            batch = stack([feed(rows) for feed in self.feeds], next(self.network.parameters()).device)
            return function(Batch(*map(padded_rows, batch))).mean(0)[: len(rows)].cpu().numpy()

    def state(self) -> State:
        tensors = {name: tensor.cpu().numpy() for name, tensor in self.network.state_dict().items()}
        return {
            "blueprint": asdict(self.network.plan),
            "tensors": tensors,
            "feeds": [feed.state() for feed in self.feeds],
        }


class NeuralLearner(Learner):
    """A subclass only makes the plan."""

    name: ClassVar[str]

    @abstractmethod
    def plan(self, problem: Problem, effort: float) -> Plan: ...

    def watch(self, check: Check) -> None:
        progress.step(self.name, check.share)

    def objection(self, problem: Problem) -> str | None:
        return memory_objection(self.plan(problem, 1).memory(problem))

    def cost(self, problem: Problem) -> float:
        device = resolve_device(problem.runtime.device)
        return self.plan(problem, 1).seconds(problem) * (1 if has_bfloat16(device) else 2.5)

    def fit(self, problem: Problem, budget: Budget) -> Fitted:
        plan, device = self.plan(problem, budget.effort), resolve_device(problem.runtime.device)
        with torch_threads(problem.runtime.threads), torch.enable_grad():
            feeds = [Feed.fit(problem, split.train, plan.inputs) for split in plan.splits]
            held_out = zip(feeds[: plan.validated], plan.splits, strict=False)
            valid = stack([feed(problem.rows[split.valid]) for feed, split in held_out], device)
            attempt = partial(_train, problem, plan, feeds, valid, budget, self.watch)
            try:
                network, outcome = attempt(has_bfloat16(device))
            except FloatingPointError:
                progress.note(f"The {self.name} network overflowed, and starts again in float32.")
                network, outcome = attempt(False)
        networks = Networks(network, feeds, problem.runtime)
        final = networks.copies(
            slice(plan.validated if problem.inner.ordered else 0, None)
        )  # A forecast needs the newest rows.
        return Fitted(final, outcome.held_out, networks.copy(plan.validated - 1), f"{outcome.steps:,} steps")

    def restore(self, state: State, runtime: Runtime) -> Networks:
        tensors = {name: torch.tensor(array) for name, array in state["tensors"].items()}
        network = Network.holding(Blueprint(**state["blueprint"]), tensors).to(resolve_device(runtime.device))
        return Networks(network.requires_grad_(False), [Feed.restore(feed) for feed in state["feeds"]], runtime)


def _train(
    problem: Problem,
    plan: Plan,
    feeds: list[Feed],
    valid: Batch,
    budget: Budget,
    watch: Callable[[Check], None],
    reduced: bool,
) -> tuple[Network, Outcome]:
    network = Network(plan.blueprint, torch.Generator().manual_seed(problem.seed)).to(valid.plain.device)

    def validate(candidate: Network) -> np.ndarray:
        if plan.validated < len(plan.splits):
            candidate = candidate.copies(slice(plan.validated))
        outputs = candidate.infer(valid).unflatten(0, (len(problem.splits), -1)).mean(1).cpu().numpy()
        return np.vstack([own[: len(split.valid)] for own, split in zip(outputs, problem.splits, strict=True)])

    sampler = Sampler(
        network,
        [feed(problem.rows[split.train]) for feed, split in zip(feeds, plan.splits, strict=True)],
        problem,
        plan.splits,
        plan.batch,
        plan.schedule.dropout,
        plan.schedule.half_life,
    )
    extra = problem.rows[:0] if problem.unlabelled is None or not plan.schedule.pretraining else problem.unlabelled
    unlabelled = [feed(extra) for feed in feeds]
    return network, train(network, sampler, validate, problem, plan.schedule, budget, reduced, watch, unlabelled)

"""The `embedding` learner: entity embeddings and embedded numbers under a TabM-style ensemble."""

from dataclasses import asdict, dataclass
from functools import partial

import numpy as np
import torch

from tabatlas.core import progress
from tabatlas.core.machine import memory_objection
from tabatlas.features.rows import Rows
from tabatlas.learners.neural.feed import Feed
from tabatlas.learners.neural.network import Batch, Blueprint, Network, stack
from tabatlas.learners.neural.sampler import Sampler
from tabatlas.learners.neural.sizing import Plan, plan_for
from tabatlas.learners.neural.training import Outcome, train
from tabatlas.learners.protocol import Budget, Fitted, Learner, Predictor, Problem, Runtime, State
from tabatlas.networks.hardware import has_bfloat16, resolve_device, torch_threads


@dataclass(frozen=True)
class Networks(Predictor):
    """The mean of the copies, each behind its own feed. It predicts in float32."""

    network: Network
    feeds: list[Feed]
    runtime: Runtime

    def predict(self, rows: Rows) -> np.ndarray:
        with torch_threads(self.runtime.threads if len(rows) > 16 else 1):
            batch = stack([feed(rows) for feed in self.feeds], next(self.network.parameters()).device)
            return self.network.infer(batch).mean(0).cpu().numpy()

    def state(self) -> State:
        tensors = {name: tensor.cpu().numpy() for name, tensor in self.network.state_dict().items()}
        return {
            "blueprint": asdict(self.network.plan),
            "tensors": tensors,
            "feeds": [feed.state() for feed in self.feeds],
        }


class Embedding(Learner):
    """One copy of the network for each split, and one on all the rows unless those already cover them."""

    def objection(self, problem: Problem) -> str | None:
        return memory_objection(plan_for(problem, 1).memory(problem))

    def cost(self, problem: Problem) -> float:
        device = resolve_device(problem.runtime.device)
        return plan_for(problem, 1).seconds(problem) * (1 if has_bfloat16(device) else 2.5)

    def fit(self, problem: Problem, budget: Budget) -> Fitted:
        plan, device = plan_for(problem, budget.effort), resolve_device(problem.runtime.device)
        with torch_threads(problem.runtime.threads), torch.enable_grad():
            feeds = [Feed.fit(problem, split.train, plan.inputs) for split in plan.splits]
            valid = stack(
                [feed(problem.rows[split.valid]) for feed, split in zip(feeds, plan.splits, strict=True)], device
            )
            attempt = partial(_train, problem, plan, feeds, valid, budget, device)
            try:
                network, outcome = attempt(has_bfloat16(device))
            except FloatingPointError:
                progress.note("The embedding network overflowed, and starts again in float32.")
                network, outcome = attempt(False)
        kept = slice(-1 if problem.inner.ordered else 0, None)  # In a forecast, the other copies are out of date.
        networks = Networks(network.copies(kept).requires_grad_(False), feeds[kept], problem.runtime)
        return Fitted(networks, outcome.held_out, f"{outcome.steps:,} steps")

    def restore(self, state: State, runtime: Runtime) -> Networks:
        tensors = {name: torch.tensor(array) for name, array in state["tensors"].items()}
        network = Network.holding(Blueprint(**state["blueprint"]), tensors).to(resolve_device(runtime.device))
        return Networks(network.requires_grad_(False), [Feed.restore(feed) for feed in state["feeds"]], runtime)


def _train(
    problem: Problem, plan: Plan, feeds: list[Feed], valid: Batch, budget: Budget, device: torch.device, reduced: bool
) -> tuple[Network, Outcome]:
    network = Network(plan.blueprint, torch.Generator().manual_seed(problem.seed)).to(device)

    def validate(candidate: Network) -> np.ndarray:
        outputs = candidate.infer(valid).cpu().numpy()
        return np.vstack([own[: len(split.valid)] for own, split in zip(outputs, plan.splits, strict=True)])

    sampler = Sampler(
        network,
        [feed(problem.rows[split.train]) for feed, split in zip(feeds, plan.splits, strict=True)],
        problem,
        plan.splits,
        plan.batch,
    )
    return network, train(
        network, sampler, validate, problem, plan.schedule, budget, reduced, partial(progress.step, "embedding")
    )

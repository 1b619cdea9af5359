"""What every learner that trains a network shares: fitting its copies, predicting, and saving."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch

from tabatlas import defaults
from tabatlas.core import progress
from tabatlas.core.deadline import CUT_BY_CLOCK, Deadline
from tabatlas.core.runtime import Runtime
from tabatlas.core.state import State
from tabatlas.features.rows import Rows
from tabatlas.learners.base import Fitted, Learner, Predictor
from tabatlas.learners.neural.blueprint import Blueprint
from tabatlas.learners.neural.feed import Feed
from tabatlas.learners.neural.network import Batch, Network, stack
from tabatlas.learners.neural.setup import Setup
from tabatlas.learners.neural.training import Check, Trainer
from tabatlas.learners.problem import Problem
from tabatlas.networks.backbone import Backbone
from tabatlas.networks.hardware import has_bfloat16, padded_rows, resolve_device, torch_threads

_FEWEST_ROWS_FOR_THREADS = 16


@dataclass(frozen=True)
class Networks(Predictor):
    """The mean of the copies, each behind its own feed. It predicts in float32."""

    network: Network
    feeds: list[Feed]
    runtime: Runtime

    @property
    def row_cost(self) -> float:
        return defaults.COST_ROW_BY_BACKBONE.get(self.network.blueprint.backbone, 1)

    @property
    def holds_rows(self) -> bool:
        return self.network.backbone.retrieves_rows

    @property
    def masks_columns(self) -> bool:
        return type(self.network.backbone).masks is not Backbone.masks

    def copies(self, kept: slice) -> "Networks":
        return Networks(self.network.copies(kept).requires_grad_(False), self.feeds[kept], self.runtime)

    def copy(self, index: int) -> "Networks":
        """One of the copies alone."""
        return self.copies(slice(index, index + 1))

    def predict(self, rows: Rows) -> np.ndarray:
        return self._mean_over_copies(rows, self.network.infer)

    @torch.no_grad()
    def column_masks(self, rows: Rows) -> np.ndarray:
        def masks(batch: Batch) -> torch.Tensor:
            return torch.cat([self.network.backbone.masks(piece) for piece in self.network.pieces(batch)], 1)

        return self._mean_over_copies(rows, masks)

    def state(self) -> State:
        return {
            "blueprint": self.network.blueprint.state(),
            "tensors": {name: tensor.cpu().numpy() for name, tensor in self.network.state_dict().items()},
            "feeds": [feed.state() for feed in self.feeds],
        }

    def _mean_over_copies(self, rows: Rows, function: Callable[[Batch], torch.Tensor]) -> np.ndarray:
        with torch_threads(self.runtime.threads if len(rows) > _FEWEST_ROWS_FOR_THREADS else 1):
            batch = stack([feed(rows) for feed in self.feeds], self.network.device)
            padded = Batch(*map(padded_rows, batch))
            return function(padded).mean(0)[: len(rows)].cpu().numpy()


@dataclass(frozen=True)
class NeuralLearner(Learner):
    """A subclass has its settings as fields, and supplies `configure` and `setup`."""

    @abstractmethod
    def setup(self, problem: Problem) -> Setup:
        """The network and the training that these settings stand for."""

    def on_check(self, check: Check) -> None:
        """Called each time that the held-out error has been measured."""
        progress.step(self.name, check.share)

    def seconds(self, problem: Problem) -> float:
        return self.setup(problem).seconds(problem) * self.slowness(problem)

    @staticmethod
    def slowness(problem: Problem) -> float:
        """How much longer than the estimates training takes on this device."""
        return 1 if has_bfloat16(resolve_device(problem.runtime.device)) else defaults.COST_FLOAT32_FACTOR

    def memory(self, problem: Problem) -> int:
        return self.setup(problem).memory(problem)

    def fit(self, problem: Problem, deadline: Deadline) -> Fitted:
        setup = self.setup(problem)
        device = resolve_device(problem.runtime.device)
        with torch_threads(problem.runtime.threads), torch.enable_grad():
            feeds = [Feed.fit(problem, split.train, setup.columns) for split in setup.bagging.splits]
            try:
                trained = Trainer(problem, setup, feeds, device, has_bfloat16(device)).train(deadline, self.on_check)
            except FloatingPointError:
                progress.note(f"The {self.name} network overflowed, and starts again in float32.")
                trained = Trainer(problem, setup, feeds, device, bfloat16=False).train(deadline, self.on_check)
        networks = Networks(trained.network, feeds, problem.runtime)
        return Fitted(
            predictor=networks.copies(setup.bagging.final),
            held_out=trained.held_out,
            fold_model=networks.copy(setup.validated - 1),
            note=f"{trained.steps:,} steps",
            cuts=(CUT_BY_CLOCK,) if trained.cut_short else (),
        )

    @classmethod
    def restore(cls, state: State, runtime: Runtime) -> Networks:
        tensors = {name: torch.tensor(array) for name, array in state["tensors"].items()}
        network = Network.holding(Blueprint.restore(state["blueprint"]), tensors).to(resolve_device(runtime.device))
        feeds = [Feed.restore(feed) for feed in state["feeds"]]
        return Networks(network.requires_grad_(False), feeds, runtime)

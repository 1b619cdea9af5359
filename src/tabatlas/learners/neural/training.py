"""The one loop that trains networks on a user's table."""

import copy
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from tabatlas import defaults
from tabatlas.core.deadline import Deadline
from tabatlas.core.task import Loss
from tabatlas.learners.neural.feed import Feed
from tabatlas.learners.neural.network import Network, stack
from tabatlas.learners.neural.sampler import Sampler
from tabatlas.learners.neural.schedule import RateSchedule, TrainingSettings
from tabatlas.learners.neural.setup import Setup
from tabatlas.learners.problem import Problem
from tabatlas.networks.optimisers import AdamW, Muon


class Check(NamedTuple):
    """One measurement of the held-out error: the network as it stands, and the share of training that is done."""

    network: Network
    step: int
    share: float
    error: float


class Trained(NamedTuple):
    """The network as it was after `steps`, where its held-out error was least, and its held-out outputs there."""

    network: Network
    held_out: np.ndarray
    steps: int
    cut_short: bool


class Trainer:
    """Trains all the copies in step, and leaves them where their pooled held-out error was least.

    What is validated, and kept, is a running average of the weights.
    """

    def __init__(self, problem: Problem, setup: Setup, feeds: list[Feed], device: torch.device, bfloat16: bool) -> None:
        self._problem = problem
        self._setup = setup
        self._settings = setup.training
        self._feeds = feeds
        self._precision = torch.autocast(device.type, torch.bfloat16, enabled=bfloat16)
        self._network = Network(setup.blueprint, torch.Generator().manual_seed(problem.seed)).to(device)

        splits = setup.bagging.splits
        pairs = list(zip(feeds, splits, strict=True))
        self._held_out = stack([feed(problem.rows[split.valid]) for feed, split in pairs[: setup.validated]], device)
        inputs = [feed(problem.rows[split.train]) for feed, split in pairs]
        self._sampler = Sampler(self._network, inputs, problem, setup)
        self._optimiser = _Optimiser(self._network, self._sampler, self._settings)

    def train(self, deadline: Deadline, on_check: Callable[[Check], None]) -> Trained:
        """Raises FloatingPointError if the network overflows."""
        settings = self._settings
        network = self._network
        pretraining_was_cut = self._pretrain(deadline)
        check_cost = len(self._problem.splits[0].valid) // settings.batch_size
        schedule = RateSchedule(settings.steps, check_cost, deadline)
        average = copy.deepcopy(network, {id(table): table for table in network.tables})  # Level vectors are shared.
        candidates = self._sampler.candidates(settings.candidates) if network.backbone.retrieves_rows else None
        best = _Best(settings.tolerance)

        for step, (batch, labels, weights) in enumerate(self._sampler, 1):
            with self._precision:
                inputs = self._sampler.with_dropout(network.embed(batch))
                outputs, penalty = network.backbone.training_forward(inputs, labels)
            loss = _loss(outputs.float(), labels.y, weights, self._problem.task.loss) + penalty
            self._optimiser.step(loss, schedule.factor(step))
            schedule.watch_deadline(step)
            if step % defaults.NETWORK_AVERAGE_EVERY == 0 or step == schedule.end:
                _update_average(average, network, step)
            if not schedule.take_check(step):
                continue

            if candidates is not None:
                rows, y, present = candidates
                with torch.no_grad():
                    average.backbone.store_candidates(average.embed(rows), y, present)
            held_out = self._predict_held_out(average)
            error = self._problem.error(held_out)
            best.consider(average, held_out, step, error)
            on_check(Check(average, step, step / schedule.end, error))
            if step >= schedule.end:
                break
            if self._has_stalled(step, best.step):
                if error > (1 + defaults.NETWORK_CLEARLY_WORSE) * best.least_error:
                    break
                schedule.wind_down(step)  # It is neither better nor worse, so a falling rate may still gain something.

        network.load_state_dict(best.weights)
        return Trained(network, best.held_out, best.step, pretraining_was_cut or schedule.cut_short)

    def _pretrain(self, deadline: Deadline) -> bool:
        """The self-supervised steps, which may take half of the time left. Returns whether that cut them short."""
        steps = self._settings.pretraining_steps
        if not steps:
            return False
        halfway = Deadline.after(deadline.seconds_left / 2)
        unlabelled = self._problem.unlabelled
        if unlabelled is None:
            unlabelled = self._problem.rows[:0]
        batches = self._sampler.unlabelled_batches([feed(unlabelled) for feed in self._feeds])
        for step, batch in zip(range(1, steps + 1), batches, strict=False):
            with self._precision:
                inputs = self._network.embed(batch)
                loss = self._network.backbone.reconstruction_loss(inputs, self._sampler.noise(inputs))
            self._optimiser.step(loss, min(step / defaults.NETWORK_WARM_UP_STEPS, 1))
            if halfway.has_passed:
                return True
        return False

    def _predict_held_out(self, network: Network) -> np.ndarray:
        """Outputs in the order of `Validation.held_out`. Where a split has several copies, they are averaged."""
        splits = self._problem.splits
        with self._precision:
            if self._setup.validated < network.blueprint.copies:
                network = network.copies(slice(self._setup.validated))
            by_split = network.infer(self._held_out).unflatten(0, (len(splits), -1)).mean(1).cpu().numpy()
        held_out = np.vstack([padded[: len(split.valid)] for padded, split in zip(by_split, splits, strict=True)])
        if not np.isfinite(held_out).all():
            raise FloatingPointError("training overflowed")
        return held_out

    def _has_stalled(self, step: int, best_step: int) -> bool:
        """Whether the best error lies long ago. That is not judged before every row has been seen a few times."""
        patience = self._settings.patience * best_step + 2 * defaults.NETWORK_WARM_UP_STEPS
        passes = defaults.NETWORK_MIN_PASSES * max(self._sampler.sizes) / self._settings.batch_size
        return step >= max(patience, passes)


class _Best:
    """The latest check whose error was within `tolerance` of the least."""

    def __init__(self, tolerance: float) -> None:
        self._tolerance = tolerance
        self.least_error = math.inf
        self.step = 0
        self.held_out = np.empty(0)
        self.weights: dict[str, Tensor] = {}

    def consider(self, network: Network, held_out: np.ndarray, step: int, error: float) -> None:
        if error < self.least_error * (1 + self._tolerance):
            self.least_error = min(error, self.least_error)
            self.step = step
            self.held_out = held_out
            self.weights = copy.deepcopy(network.state_dict())


class _Optimiser:
    """Muon for the weight matrices, AdamW for the other parameters, and sparse steps for the level vectors."""

    def __init__(self, network: Network, sampler: Sampler, settings: TrainingSettings) -> None:
        self._network = network
        self._rate = settings.learning_rate
        matrices = []
        others = []
        for name, parameter in network.named_parameters():
            if settings.muon and name.endswith(".weight"):
                matrices.append(parameter)
            else:
                others.append(parameter)
        self._muon = Muon(matrices, momentum=defaults.NETWORK_MOMENTUM, weight_decay=settings.weight_decay)
        self._adam = AdamW(others, beta2=defaults.NETWORK_ADAM_BETA2, weight_decay=settings.weight_decay)
        self._level_factors = [_level_factors(visits, sampler.sizes, settings) for visits in sampler.visits]

    def step(self, loss: Tensor, factor: float) -> None:
        """`factor` is the share of the peak learning rates."""
        loss.backward()
        self._muon.step(self._rate * factor)
        self._adam.step(self._rate * factor * defaults.NETWORK_ADAM_RATE_SHARE)
        for table, (steps, decays) in zip(self._network.tables, self._level_factors, strict=True):
            table.sparse_step(defaults.NETWORK_LEVEL_RATE * factor, steps, decays)
        self._network.zero_grad()


def _level_factors(visits: Tensor, sizes: list[int], settings: TrainingSettings) -> tuple[Tensor, Tensor]:
    """Each level's step size, and its pull to zero, for one visit.

    Under Adam, a level would move by 1 / sqrt(its visits a batch) for each visit. A floor calms the rare ones.
    """
    visits_a_batch = visits * settings.batch_size / visits.new_tensor(sizes)[:, None]
    steps = (visits_a_batch + defaults.NETWORK_LEVEL_VISITS_FLOOR).rsqrt()
    decays = steps * settings.level_prior / visits.clamp(min=1)
    return steps.flatten(), decays.flatten()


@torch.no_grad()
def _update_average(average: Network, network: Network, step: int) -> None:
    share = min(1, defaults.NETWORK_AVERAGE_EVERY / (defaults.NETWORK_AVERAGED_SHARE * step))
    for mean, value in zip(_averaged_tensors(average), _averaged_tensors(network), strict=True):
        mean.lerp_(value, share)


def _averaged_tensors(network: Network) -> list[Tensor]:
    """The buffers of a backbone that retrieves rows are its candidates, which are stored anew before each check."""
    if network.backbone.retrieves_rows:
        return list(network.parameters())
    return [*network.parameters(), *network.backbone.buffers()]


def _loss(outputs: Tensor, y: Tensor, weights: Tensor, kind: Loss) -> Tensor:
    """Of (C, members, rows, outputs). Each member is judged alone, and each copy learns as it would by itself."""
    _, members, rows, _ = outputs.shape
    y = y[:, :rows]  # A backbone may answer only the first rows of a batch.
    weights = weights[:, :rows]
    if kind == "cross_entropy":
        logs = outputs.mT.log_softmax(2)  # Along the rows, a softmax over two classes is far quicker.
        true_classes = y[:, None, None].expand(-1, members, 1, -1)
        losses = -logs.gather(2, true_classes)[:, :, 0]
    else:
        misses = outputs[..., 0] - y[:, None]
        losses = misses.square() if kind == "squared" else misses.abs()
    return (losses * weights[:, None]).mean((1, 2)).sum()

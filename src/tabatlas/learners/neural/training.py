"""The one loop that trains networks on a user's table."""

import copy
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from tabatlas.core.task import Loss
from tabatlas.learners.neural.network import Batch, Network
from tabatlas.learners.neural.sampler import Sampler
from tabatlas.learners.protocol import Budget, Problem
from tabatlas.networks.optimisers import AdamW, Muon

_WARM_UP = 20
_FALLING_SHARE = 0.6
_AVERAGE_EVERY = 4
_AVERAGED_SHARE = 0.1
"""The running average spans about this share of the steps so far."""


@dataclass(frozen=True)
class Schedule:
    """How a network is trained.

    Attributes:
        level_prior: The pull of a level's vector to zero, in rows' worth of gradient.
        patience: Training has stalled once it has run this many times as long as it took to its best error.
        tolerance: An error within this share of the least counts as the best, so that luck favours no early check.
        dropout: Of the inputs.
        half_life: In a forecast, a row's weight halves for each such share of the rows that came after it.
        pretraining: Self-supervised steps before the others.
        memory: How many rows a backbone that remembers is shown.
    """

    steps: int
    rate: float
    weight_decay: float = 0.04
    level_rate: float = 0.02
    level_prior: float = 3.0
    patience: float = 1.3
    tolerance: float = 0
    dropout: float = 0
    half_life: float = math.inf
    muon: bool = True
    pretraining: int = 0
    memory: int = 0


class Outcome(NamedTuple):
    held_out: np.ndarray
    steps: int


class Check(NamedTuple):
    """A moment of validation: the network as it stands, the share of training done, and the held-out error."""

    network: Network
    step: int
    share: float
    error: float


class _Optimiser:
    """Muon for the weight matrices, AdamW for the other parameters, and sparse steps for the level vectors."""

    def __init__(self, network: Network, sampler: Sampler, schedule: Schedule) -> None:
        self._schedule, self._network = schedule, network
        named = dict(network.named_parameters())
        matrices = [named.pop(name) for name in list(named) if name.endswith(".weight") and schedule.muon]
        self._adam = AdamW(named.values(), beta2=0.97, weight_decay=schedule.weight_decay)
        self._muon = Muon(matrices, momentum=0.9, weight_decay=schedule.weight_decay)
        self._paces = []
        for visits in sampler.visits:
            # Under Adam a level moves by 1 / sqrt(its visits a batch) for each visit. The floor calms rare ones.
            steps = (visits * sampler.batch / visits.new_tensor(sampler.sizes)[:, None] + 0.3).rsqrt()
            self._paces.append((steps.flatten(), (steps * schedule.level_prior / visits.clamp(min=1)).flatten()))

    def descend(self, loss: Tensor, factor: float) -> None:
        loss.backward()
        self._muon.step(self._schedule.rate * factor)
        self._adam.step(self._schedule.rate * factor / 2)
        for table, pace in zip(self._network.tables, self._paces, strict=True):
            table.sparse_step(self._schedule.level_rate * factor, *pace)
        self._network.zero_grad()


class _Course:
    """The rate rises, holds, and falls to zero at `end`. The clock, or a plateau, brings the end closer.

    Checks are at least `spacing` steps apart, so that validation stays a small part of the work.
    """

    def __init__(self, steps: int, spacing: int, budget: Budget) -> None:
        self.end = self._planned = steps
        self._fall, self._spacing, self._budget = math.inf, max(_WARM_UP, min(spacing, steps // 8)), budget
        self._checked, self._mark = 0, math.inf

    def factor(self, step: int) -> float:
        return min(step / _WARM_UP, 1, (self.end + 1 - step) / min(self._fall, _FALLING_SHARE * self.end))

    def wind_down(self, step: int) -> None:
        """Let the rate fall from where it is, over a few more steps."""
        if (end := int(1.3 * step)) < self.end:
            self._fall = (end + 1 - step) / self.factor(step)
            self.end = self._planned = end

    def watch_clock(self, step: int) -> None:
        """The pace is measured after the slow first steps. It includes the checks."""
        left = self._budget.left
        if left <= 0:
            self.end = step
        elif step == _WARM_UP:
            self._mark = left
        elif step >= 2 * _WARM_UP and math.isfinite(left):
            self.end = min(self._planned, step + int(0.97 * left * (step - _WARM_UP) / (self._mark - left + 1e-9)))

    def is_due(self, step: int) -> bool:
        due = step >= self.end or step - self._checked >= max(self._spacing, min(self._checked // 5, self.end // 16))
        self._checked = step if due else self._checked
        return due


def train(
    network: Network,
    sampler: Sampler,
    validate: Callable[[Network], np.ndarray],
    problem: Problem,
    schedule: Schedule,
    budget: Budget,
    reduced: bool,
    watch: Callable[[Check], None],
    unlabelled: list[Batch],
) -> Outcome:
    """Train all the copies in step, and leave them where their pooled held-out error was least.

    What is validated, and kept, is a running average of the weights. Raises FloatingPointError on overflow.
    """
    optimiser = _Optimiser(network, sampler, schedule)
    precision = torch.autocast(next(network.parameters()).device.type, torch.bfloat16, enabled=reduced)
    half_time = budget.left / 2
    for step, batch in zip(range(1, schedule.pretraining + 1), sampler.unlabelled_batches(unlabelled), strict=False):
        with precision:
            inputs = network.embed(batch)
            loss = network.backbone.reconstruction_loss(inputs, sampler.noise(inputs))
        optimiser.descend(loss, min(step / _WARM_UP, 1))
        if budget.left < half_time:
            break
    course = _Course(schedule.steps, len(problem.splits[0].valid) // sampler.batch, budget)
    average = copy.deepcopy(network, {id(table): table for table in network.tables})
    memory = sampler.last_rows(schedule.memory) if network.backbone.retrieves_rows else None
    least, best, kept = math.inf, Outcome(np.empty(0), 0), {}
    for step, (batch, labels, weights) in enumerate(sampler, 1):
        with precision:
            outputs, penalty = network.backbone.training_forward(sampler.thinned(network.embed(batch)), labels)
        optimiser.descend(_loss(outputs, labels.y, weights, problem.task.loss) + penalty, course.factor(step))
        course.watch_clock(step)
        if step % _AVERAGE_EVERY == 0 or step == course.end:
            _pull(average, network, min(1, _AVERAGE_EVERY / (_AVERAGED_SHARE * step)))
        if not course.is_due(step):
            continue
        if memory:
            with torch.no_grad():
                average.backbone.store_candidates(average.embed(memory[0]), *memory[1:])
        with precision:
            held_out = validate(average)
        if not np.isfinite(held_out).all():
            raise FloatingPointError("training overflowed")
        if (error := problem.error(held_out)) < least * (1 + schedule.tolerance):
            least, best, kept = min(error, least), Outcome(held_out, step), copy.deepcopy(average.state_dict())
        watch(Check(average, step, step / course.end, error))
        stalled = step >= max(schedule.patience * best.steps + 2 * _WARM_UP, 2 * max(sampler.sizes) / sampler.batch)
        if step >= course.end or (stalled and error > 1.005 * least):
            break
        if stalled:  # Neither better nor worse: a falling rate may still gain something.
            course.wind_down(step)
    network.load_state_dict(kept)
    return best


@torch.no_grad()
def _pull(average: Network, network: Network, share: float) -> None:
    """Remembered rows are not averaged: they are taken in anew before each check."""
    buffers = not network.backbone.retrieves_rows
    means, values = ([*each.parameters(), *(each.backbone.buffers() if buffers else ())] for each in (average, network))
    for mean, value in zip(means, values, strict=True):
        mean.lerp_(value, share)


def _loss(outputs: Tensor, y: Tensor, weights: Tensor, kind: Loss) -> Tensor:
    """Each member is judged alone. Copies are summed, so that each learns as it would by itself."""
    y, weights = y[:, : outputs.shape[2]], weights[:, : outputs.shape[2]]
    if kind == "cross_entropy":
        logs = outputs.mT.log_softmax(2)  # Along the rows, a softmax over two classes is far quicker.
        losses = -logs.gather(2, y[:, None, None].expand(-1, outputs.shape[1], 1, -1))[:, :, 0]
    else:
        misses = outputs[..., 0] - y[:, None]
        losses = misses.square() if kind == "squared" else misses.abs()
    return (losses * weights[:, None]).mean((1, 2)).sum()

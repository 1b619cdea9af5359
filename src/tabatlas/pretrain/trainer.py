"""The optimisation of the in-context network: one step, the held-out score, and the state to resume from."""

import copy
from collections.abc import Sequence

import torch
from torch import Tensor, distributed
from torch.nn import functional as F

from tabatlas.networks.hardware import has_bfloat16
from tabatlas.networks.incontext.graph import InContextNetwork
from tabatlas.networks.optimisers import AdamW, Muon
from tabatlas.pretrain.episodes import Episode
from tabatlas.pretrain.recipe import Recipe

_PINBALL_WEIGHT = 3.0
"""This factor brings the pinball loss of a standardised target to about the size of a cross-entropy."""

_MIN_MUON_SIDE = 16
"""Matrices with a shorter side than this are left to AdamW. The optimiser state of saved runs depends on it."""

_ADAMW_BETA2 = 0.98

_AVERAGE_WARM_UP_STEPS = 10
"""Step n enters the moving average with a weight of at least 10 / (n + 10), so the first weights soon fade."""


def episode_loss(outputs: Tensor, episode: Episode) -> Tensor:
    """Return the mean loss of the network's (tables, queries, outputs) logits or quantiles."""
    if episode.answers.is_floating_point():
        return _PINBALL_WEIGHT * _pinball_loss(outputs.float(), episode.answers)
    return _cross_entropy(outputs.float(), episode.answers, episode.classes)


def _pinball_loss(quantiles: Tensor, answers: Tensor) -> Tensor:
    """Return the quantile loss of K quantiles, which stand for the levels k / (K + 1)."""
    count = quantiles.shape[-1]
    levels = torch.arange(1, count + 1, device=quantiles.device) / (count + 1)
    errors = answers[..., None] - quantiles
    slopes = levels - (errors < 0).float()
    return (errors * slopes).mean()


def _cross_entropy(logits: Tensor, answers: Tensor, class_counts: Tensor) -> Tensor:
    """Return the cross-entropy, leaving out the logits of classes that a table does not have."""
    classes = torch.arange(logits.shape[-1], device=logits.device)
    is_absent = classes >= class_counts[:, None, None]
    logits = logits.masked_fill(is_absent, -torch.inf)
    return F.cross_entropy(logits.flatten(0, 1), answers.flatten())


class Trainer:
    """Holds the network in training, the moving average of its weights, and its optimisers."""

    def __init__(self, network: InContextNetwork, recipe: Recipe, device: torch.device) -> None:
        self.recipe = recipe
        self.device = device
        self.network = network.to(device).requires_grad_(True)
        self.average = copy.deepcopy(self.network).requires_grad_(False)
        matrices = []
        others = []
        for parameter in self.network.parameters():
            if parameter.ndim == 2 and min(parameter.shape) >= _MIN_MUON_SIDE:
                matrices.append(parameter)
            else:
                others.append(parameter)
        self.muon = Muon(matrices, recipe.momentum, recipe.weight_decay)
        self.adamw = AdamW(others, beta2=_ADAMW_BETA2, weight_decay=0)

    def step(self, episodes: Sequence[Episode], progress: float, steps_done: int) -> None:
        """Learn from the episodes, together with any other processes. A gradient that is not finite is skipped."""
        self.network.zero_grad()
        for episode in episodes:
            loss = self._loss(self.network, episode) / len(episodes)
            loss.backward()
        if distributed.is_initialized():
            self._average_gradients_over_processes()
        gradient_norm = torch.nn.utils.clip_grad_norm_(self.network.parameters(), self.recipe.clip, foreach=True)
        if gradient_norm.isfinite():
            learning_rate = self.recipe.rate_at(progress)
            self.muon.step(learning_rate)
            self.adamw.step(learning_rate)
        self._update_average(steps_done)

    @torch.no_grad()
    def score(self, episodes: Sequence[Episode]) -> float:
        """Return the averaged network's mean loss on the episodes."""
        losses = [self._loss(self.average, episode).item() for episode in episodes]
        return sum(losses) / len(losses)

    def state(self) -> list[Tensor]:
        """Return every tensor that a resumed run needs. Saved runs depend on their order."""
        return [
            *self.network.state_dict().values(),
            *self.average.state_dict().values(),
            *self.muon.state,
            *self.adamw.state,
        ]

    def restore(self, state: list[Tensor]) -> None:
        """Overwrite the weights and the optimisers' state with what `state` returned earlier."""
        for tensor, saved in zip(self.state(), state, strict=True):
            tensor.copy_(saved)

    def _loss(self, network: InContextNetwork, episode: Episode) -> Tensor:
        episode = Episode(*(tensor.to(self.device, non_blocking=True) for tensor in episode))
        with torch.autocast(self.device.type, torch.bfloat16, enabled=has_bfloat16(self.device)):
            outputs = network(episode.x, episode.y, episode.queries)
        return episode_loss(outputs, episode)

    def _average_gradients_over_processes(self) -> None:
        gradients = [parameter.grad for parameter in self.network.parameters() if parameter.grad is not None]
        flat = torch.nn.utils.parameters_to_vector(gradients)
        distributed.all_reduce(flat)
        torch.nn.utils.vector_to_parameters(flat / distributed.get_world_size(), gradients)

    @torch.no_grad()
    def _update_average(self, steps_done: int) -> None:
        warm_up_weight = _AVERAGE_WARM_UP_STEPS / (steps_done + _AVERAGE_WARM_UP_STEPS)
        weight = max(1 - self.recipe.average, warm_up_weight)
        for averaged, current in zip(self.average.parameters(), self.network.parameters(), strict=True):
            averaged.lerp_(current, weight)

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
"""Brings the pinball loss of a standardised target to about the size of a cross-entropy."""


def episode_loss(outputs: Tensor, episode: Episode) -> Tensor:
    """Cross-entropy over each table's own classes, or the mean pinball loss of the quantiles."""
    positions = torch.arange(outputs.shape[-1], device=outputs.device)
    if episode.answers.is_floating_point():
        levels, miss = (positions + 1) / (len(positions) + 1), episode.answers[..., None] - outputs.float()
        return _PINBALL_WEIGHT * (miss * (levels - (miss < 0).float())).mean()
    logits = outputs.float().masked_fill(positions >= episode.classes[:, None, None], -torch.inf)
    return F.cross_entropy(logits.flatten(0, 1), episode.answers.flatten())


class Trainer:
    """A network, its running average and its optimisers: Muon for the matrices, AdamW for the rest."""

    def __init__(self, network: InContextNetwork, recipe: Recipe, device: torch.device) -> None:
        self.recipe, self.device = recipe, device
        self.network = network.to(device).requires_grad_(True)
        self.average = copy.deepcopy(self.network).requires_grad_(False)
        matrices = {name for name, p in network.named_parameters() if p.ndim == 2 and min(p.shape) >= 16}
        muon = Muon(
            [p for name, p in network.named_parameters() if name in matrices], recipe.momentum, recipe.weight_decay
        )
        others = [p for name, p in network.named_parameters() if name not in matrices]
        adam = AdamW(others, beta2=0.98, weight_decay=0)
        self.optimisers = muon, adam

    def step(self, episodes: Sequence[Episode], progress: float, number: int) -> float:
        """Learn from the episodes, together with the other processes, and return the mean loss."""
        self.network.zero_grad()
        total = torch.zeros((), device=self.device)
        for episode in episodes:
            loss = self._loss(self.network, episode) / len(episodes)
            loss.backward()
            total += loss.detach()
        self._share_gradients()
        if torch.nn.utils.clip_grad_norm_(self.network.parameters(), self.recipe.clip, foreach=True).isfinite():
            for optimiser in self.optimisers:
                optimiser.step(self.recipe.rate_at(progress))
        share = max(1 - self.recipe.average, 10 / (number + 10))
        with torch.no_grad():
            for mean, weight in zip(self.average.parameters(), self.network.parameters(), strict=True):
                mean.lerp_(weight, share)
        return total.item()

    @torch.no_grad()
    def score(self, episodes: Sequence[Episode]) -> float:
        """The averaged network's mean loss."""
        return sum(self._loss(self.average, episode).item() for episode in episodes) / len(episodes)

    def _loss(self, network: InContextNetwork, episode: Episode) -> Tensor:
        episode = Episode(*(part.to(self.device, non_blocking=True) for part in episode))
        with torch.autocast(self.device.type, torch.bfloat16, enabled=has_bfloat16(self.device)):
            outputs = network(episode.x, episode.y, episode.queries)
        return episode_loss(outputs, episode)

    def _share_gradients(self) -> None:
        if not distributed.is_initialized():
            return
        gradients = [p.grad for p in self.network.parameters() if p.grad is not None]
        flat = torch.nn.utils.parameters_to_vector(gradients)
        distributed.all_reduce(flat)
        torch.nn.utils.vector_to_parameters(flat / distributed.get_world_size(), gradients)

    def state(self) -> list[Tensor]:
        """Every tensor that a resumed run needs, in a fixed order."""
        weights = (tensor for network in (self.network, self.average) for tensor in network.state_dict().values())
        return [*weights, *(tensor for optimiser in self.optimisers for tensor in optimiser.state)]

    def restore(self, state: list[Tensor]) -> None:
        for tensor, saved in zip(self.state(), state, strict=True):
            tensor.copy_(saved)

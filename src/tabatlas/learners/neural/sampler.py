"""Minibatches for all the copies of a network, cut from whole tensors that already lie on the device."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from tabatlas.learners.neural.network import Batch, Network, stack
from tabatlas.learners.protocol import Problem, Split
from tabatlas.networks.backbone import Labels

_WIDE = 32
_FORGET_WIDE, _FORGET_SHORT = 0.03, 0.003
"""How often even a common level is shown as unknown, in a column where new ones are likely and in any other."""


class Sampler:
    """Endless shuffled passes over each copy's rows. Some levels are shown as unknown, which trains that row.

    The rarer a level, the more often that happens: new levels resemble rare ones more than common ones.
    """

    def __init__(
        self,
        network: Network,
        inputs: list[Batch],
        problem: Problem,
        splits: list[Split],
        batch: int,
        dropout: float,
        half_life: float,
    ) -> None:
        self.batch, self._device = batch, next(network.parameters()).device
        self.sizes = [len(split.train) for split in splits]
        self._random = torch.Generator(self._device).manual_seed(problem.seed)
        self._inputs = Batch(*(torch.cat(parts).to(self._device) for parts in zip(*inputs, strict=True)))
        train = np.concatenate([split.train for split in splits])
        self._y = torch.tensor(
            problem.y[train], dtype=torch.float32 if problem.task.is_regression else torch.int64, device=self._device
        )
        ages = (1 - (problem.inner.ids + 1) / (problem.inner.ids.max() + 1)) * problem.inner.ordered
        weights = problem.loss_weights * 0.5 ** (ages / half_life)
        self._dropout, self._kept = dropout, torch.empty(0)
        self._weights = torch.tensor((weights / weights.mean())[train], dtype=torch.float32, device=self._device)
        self._ages, self._train = torch.from_numpy(ages), torch.from_numpy(train)
        self._forgetting = torch.zeros(self._inputs.codes.shape, dtype=torch.float16, device=self._device)
        self.visits = [self._plan_forgetting(network, index) for index in range(len(network.tables))]
        """For each table, (C, levels): how often a pass looks each level up."""

    def _plan_forgetting(self, network: Network, index: int) -> Tensor:
        table = network.tables[index]
        visits = torch.zeros(table.table.shape[:2], device=self._device)
        floor = torch.tensor(
            [_FORGET_WIDE if count > _WIDE else _FORGET_SHORT for count in network.plan.levels[index][1]],
            device=self._device,
        )
        codes, chances = (
            network.split_codes(part)[index].split(self.sizes) for part in (self._inputs.codes, self._forgetting)
        )
        for own, own_codes, own_chances in zip(visits, codes, chances, strict=True):
            positions = own_codes + table.starts
            counts = torch.bincount(positions.flatten(), minlength=len(own))
            chance = (1 / (1 + 2 * counts[positions])).clamp(max=0.25) + floor
            own_chances.copy_(chance)
            own.index_add_(0, positions.flatten(), 1 - chance.flatten()).index_add_(0, table.starts, chance.sum(0))
        return visits

    def _positions(self, start: int, size: int) -> Iterator[Tensor]:
        waiting = torch.empty(0, dtype=torch.int64, device=self._device)
        while True:
            while len(waiting) < self.batch:
                waiting = torch.cat(
                    [waiting, start + torch.randperm(size, generator=self._random, device=self._device)]
                )
            yield waiting[: self.batch]
            waiting = waiting[self.batch :]

    def last_rows(self, count: int) -> tuple[Batch, Tensor, Tensor]:
        """Inputs and targets of `count` rows of each copy, and whether each is a row or padding.

        Of more rows, a forecast keeps the latest, and any other a sample.
        """
        ages = self._ages[self._train].to(self._device)
        order = [own.argsort()[:count] for own in (ages + 1e-3 * self.noise(ages)).split(self.sizes)]
        y = [own[kept] for own, kept in zip(self._y.split(self.sizes), order, strict=True)]
        present = pad_sequence([torch.ones_like(own, dtype=torch.bool) for own in y], batch_first=True)
        return self._picked(self._by_copy(), order), pad_sequence(y, batch_first=True), present

    def unlabelled_batches(self, unlabelled: list[Batch]) -> Iterator[Batch]:
        """Batches drawn from each copy's training rows and its view of the unlabelled ones."""
        pools = [
            Batch(*(torch.cat([part, more.to(self._device)]) for part, more in zip(own, extra, strict=True)))
            for own, extra in zip(self._by_copy(), unlabelled, strict=True)
        ]
        for positions in zip(*(self._positions(0, len(pool.plain)) for pool in pools), strict=True):
            yield self._picked(pools, positions)

    def _by_copy(self) -> list[Batch]:
        return list(map(Batch, *(part.split(self.sizes) for part in self._inputs)))

    def _picked(self, pools: list[Batch], positions: Sequence[Tensor]) -> Batch:
        picked = [Batch(*(part[rows] for part in pool)) for pool, rows in zip(pools, positions, strict=True)]
        return stack(picked, self._device)

    def noise(self, like: Tensor) -> Tensor:
        return torch.rand(like.shape, generator=self._random, device=self._device)

    def thinned(self, x: Tensor) -> Tensor:
        """After dropout. Drawing a mask would cost a third of a step, so each is a window on one long one."""
        if not self._dropout:
            return x
        if len(self._kept) != 2 * x.numel():
            self._kept = ((self.noise(x.new_empty(2 * x.numel())) > self._dropout) / (1 - self._dropout)).to(x.dtype)
        start = int(torch.randint(x.numel(), (), generator=self._random, device=self._device))
        return x * self._kept[start : start + x.numel()].view_as(x)

    def __iter__(self) -> Iterator[tuple[Batch, Labels, Tensor]]:
        """Inputs, targets and weights, each (C, batch, ...)."""
        starts = np.cumsum([0, *self.sizes[:-1]]).tolist()
        for positions in zip(*map(self._positions, starts, self.sizes), strict=True):
            rows = torch.cat(positions)
            plain, ranks, codes, chance, y, weights = (
                part.index_select(0, rows).unflatten(0, (len(positions), -1))
                for part in (*self._inputs, self._forgetting, self._y, self._weights)
            )
            kept = self.noise(chance) >= chance
            yield Batch(plain, ranks, codes * kept), Labels(y, rows.view(len(positions), -1)), weights

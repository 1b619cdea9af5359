"""Minibatches for all the copies of a network, cut from whole tensors that already lie on the device."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from tabatlas import defaults
from tabatlas.features.rows import CodeField
from tabatlas.learners.neural.network import Batch, Network, stack
from tabatlas.learners.neural.setup import Setup
from tabatlas.learners.problem import Problem
from tabatlas.networks.backbone import Labels

_TIE_BREAK = 1e-3
"""Noise of this size orders rows of one age at random, and leaves rows of different ages in their order."""


class Sampler:
    """Endless shuffled passes over each copy's rows. Some levels are shown as unknown, which trains that vector.

    The rarer a level, the more often it is hidden, since new levels resemble rare ones more than common ones.
    All the copies' rows lie one after another in single tensors.

    Attributes:
        sizes: The number of rows of each copy.
        visits: For each table of level vectors, (C, levels): how often one pass looks each level up.
    """

    def __init__(self, network: Network, inputs: list[Batch], problem: Problem, setup: Setup) -> None:
        splits = setup.bagging.splits
        settings = setup.training
        self.sizes = [len(split.train) for split in splits]
        self._batch_size = settings.batch_size
        self._dropout = settings.dropout
        self._dropout_mask = torch.empty(0)
        self._device = network.device
        self._random = torch.Generator(self._device).manual_seed(problem.seed)
        self._inputs = Batch(*(torch.cat(parts).to(self._device) for parts in zip(*inputs, strict=True)))

        train = np.concatenate([split.train for split in splits])
        label_type = torch.float32 if problem.task.is_regression else torch.int64
        self._y = torch.tensor(problem.y[train], dtype=label_type, device=self._device)
        weights = problem.loss_weights
        if settings.half_life is not None:
            weights = weights * problem.validation.recency_weights(settings.half_life)
        self._weights = torch.tensor((weights / weights.mean())[train], dtype=torch.float32, device=self._device)
        self._ages = problem.validation.ages[train] if settings.candidates else None

        self._hiding_chances = torch.zeros(self._inputs.codes.shape, dtype=torch.float16, device=self._device)
        least_chances = [_least_hiding_chance(problem.fields.codes[column]) for column in setup.columns.codes]
        floors = network.split_codes(torch.tensor(least_chances, device=self._device))
        self.visits = [self._set_hiding_chances(network, index, floors[index]) for index in range(len(network.tables))]

    def __iter__(self) -> Iterator[tuple[Batch, Labels, Tensor]]:
        """Inputs, labels and weights, each (C, batch, ...)."""
        copies = len(self.sizes)
        starts = np.cumsum([0, *self.sizes[:-1]]).tolist()
        for positions in zip(*map(self._shuffled_positions, starts, self.sizes), strict=True):
            rows = torch.cat(positions)
            plain, ranks, codes, chances, y, weights = (
                part.index_select(0, rows).unflatten(0, (copies, -1))
                for part in (*self._inputs, self._hiding_chances, self._y, self._weights)
            )
            shown = self.noise(chances) >= chances
            yield Batch(plain, ranks, codes * shown), Labels(y, rows.view(copies, -1)), weights

    def unlabelled_batches(self, unlabelled: list[Batch]) -> Iterator[Batch]:
        """Batches drawn from each copy's training rows and its view of the unlabelled ones."""
        pools = []
        for labelled, extra in zip(self._inputs_by_copy(), unlabelled, strict=True):
            joined = (torch.cat([part, more.to(self._device)]) for part, more in zip(labelled, extra, strict=True))
            pools.append(Batch(*joined))
        for positions in zip(*(self._shuffled_positions(0, len(pool.plain)) for pool in pools), strict=True):
            yield self._picked(pools, positions)

    def candidates(self, count: int) -> tuple[Batch, Tensor, Tensor]:
        """Inputs and labels of the newest `count` rows of each copy, and whether each is a row or padding."""
        ages = torch.tensor(self._ages, device=self._device)
        ages = ages + _TIE_BREAK * self.noise(ages)
        kept = [own.argsort()[:count] for own in ages.split(self.sizes)]
        y = [own[rows] for own, rows in zip(self._y.split(self.sizes), kept, strict=True)]
        present = [torch.ones_like(own, dtype=torch.bool) for own in y]
        inputs = self._picked(self._inputs_by_copy(), kept)
        return inputs, pad_sequence(y, batch_first=True), pad_sequence(present, batch_first=True)

    def noise(self, like: Tensor) -> Tensor:
        """Uniform numbers between 0 and 1, in the shape of `like`."""
        return torch.rand(like.shape, generator=self._random, device=self._device)

    def with_dropout(self, x: Tensor) -> Tensor:
        """Drawing a mask would cost a third of a step, so each step takes a random window on one long mask."""
        if not self._dropout:
            return x
        size = x.numel()
        if len(self._dropout_mask) != 2 * size:
            kept = self.noise(x.new_empty(2 * size)) > self._dropout
            self._dropout_mask = (kept / (1 - self._dropout)).to(x.dtype)
        start = int(torch.randint(size, (), generator=self._random, device=self._device))
        return x * self._dropout_mask[start : start + size].view_as(x)

    def _set_hiding_chances(self, network: Network, index: int, floor: Tensor) -> Tensor:
        """Fill in how often each cell of one table's columns is shown as unknown. Returns that table's visits."""
        table = network.tables[index]
        codes_by_copy = network.split_codes(self._inputs.codes)[index].split(self.sizes)
        chances_by_copy = network.split_codes(self._hiding_chances)[index].split(self.sizes)
        visits = torch.zeros(table.table.shape[:2], device=self._device)
        for own_visits, codes, own_chances in zip(visits, codes_by_copy, chances_by_copy, strict=True):
            positions = codes + table.starts
            counts = torch.bincount(positions.flatten(), minlength=len(own_visits))
            for_rarity = (1 / (1 + 2 * counts[positions])).clamp(max=defaults.NETWORK_HIDE_RAREST_LEVELS)
            chances = for_rarity + floor
            own_chances.copy_(chances)
            own_visits.index_add_(0, positions.flatten(), 1 - chances.flatten())
            own_visits.index_add_(0, table.starts, chances.sum(0))  # A hidden level visits the unknown vector.
        return visits

    def _shuffled_positions(self, start: int, size: int) -> Iterator[Tensor]:
        """Batches of the positions from `start` on, in one shuffled pass after another."""
        waiting = torch.empty(0, dtype=torch.int64, device=self._device)
        while True:
            while len(waiting) < self._batch_size:
                next_pass = start + torch.randperm(size, generator=self._random, device=self._device)
                waiting = torch.cat([waiting, next_pass])
            yield waiting[: self._batch_size]
            waiting = waiting[self._batch_size :]

    def _inputs_by_copy(self) -> list[Batch]:
        return list(map(Batch, *(part.split(self.sizes) for part in self._inputs)))

    def _picked(self, pools: list[Batch], positions: Sequence[Tensor]) -> Batch:
        picked = [Batch(*(part[rows] for part in pool)) for pool, rows in zip(pools, positions, strict=True)]
        return stack(picked, self._device)


def _least_hiding_chance(field: CodeField) -> float:
    """New levels are likely in a wide column, so even its common levels are often hidden."""
    if field.is_moment:
        return defaults.FORECAST_HIDE_MOMENTS
    if field.levels > defaults.NETWORK_OPEN_COLUMN_LEVELS:
        return defaults.NETWORK_HIDE_OPEN_LEVELS
    return defaults.NETWORK_HIDE_OTHER_LEVELS

"""Input embeddings joined to a backbone: the whole network that the training loop sees.

In the shapes, C counts the copies: independent networks that are stacked so that they run as one.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple, cast

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from tabatlas.learners.neural.blueprint import Blueprint
from tabatlas.networks.inputs import LevelVectors, NumberVectors

_CPU_PIECE_VECTORS = 4096
_GPU_PIECE_VECTORS = 1 << 18
_FEWEST_PIECE_ROWS = 32


class Batch(NamedTuple):
    """(C, rows, ...) inputs: plain numbers, ranks of the numbers to embed, and level codes."""

    plain: Tensor
    ranks: Tensor
    codes: Tensor


def stack(batches: list[Batch], device: torch.device) -> Batch:
    """Each copy's (rows, ...) tensors along a first axis, padded to one length."""
    stacked = (pad_sequence(list(parts), batch_first=True) for parts in zip(*batches, strict=True))
    return Batch(*(part.to(device) for part in stacked))


class Network(nn.Module):
    def __init__(self, blueprint: Blueprint, generator: torch.Generator) -> None:
        super().__init__()
        self.blueprint = blueprint
        copies = blueprint.copies
        self.numbers = NumberVectors(copies, blueprint.ranked, blueprint.bins, blueprint.number_width, generator)
        self.levels = nn.ModuleList(
            LevelVectors(copies, counts, width, generator) for width, counts in blueprint.levels
        )
        self.backbone = blueprint.build_backbone(generator)

    @classmethod
    def holding(cls, blueprint: Blueprint, tensors: dict[str, Tensor]) -> "Network":
        """A network with these weights."""
        network = cls(blueprint, torch.Generator())
        network.load_state_dict(tensors, assign=True)
        return network

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    @property
    def tables(self) -> list[LevelVectors]:
        """The level vectors, in one table for each width."""
        return cast(list[LevelVectors], list(self.levels))

    def copies(self, kept: slice) -> "Network":
        """A network of some of the copies."""
        tensors = {name: tensor[kept].clone() for name, tensor in self.state_dict().items()}
        count = len(range(self.blueprint.copies)[kept])
        return self.holding(replace(self.blueprint, copies=count), tensors).to(self.device)

    def split_codes(self, codes: Tensor) -> tuple[Tensor, ...]:
        """The code columns of each table, and last the columns that have none."""
        sizes = [len(counts) for _, counts in self.blueprint.levels]
        return codes.split([*sizes, len(self.blueprint.coded)], -1)

    def embed(self, batch: Batch) -> Tensor:
        """(C, rows, inputs), as the blueprint's layout says."""
        numbers = self.numbers(batch.ranks).flatten(2)
        *by_table, unembedded = self.split_codes(batch.codes)
        levels = [table(codes).flatten(2) for table, codes in zip(self.tables, by_table, strict=True)]
        columns = unembedded[..., None].unbind(2)
        coded = [self._unembedded(codes, count) for codes, count in zip(columns, self.blueprint.coded, strict=True)]
        return torch.cat([part.to(numbers.dtype) for part in (batch.plain, *coded, numbers, *levels)], -1)

    def pieces(self, batch: Batch) -> Iterator[Tensor]:
        """The embedded rows, in pieces whose hidden vectors stay in the cache."""
        vectors = _CPU_PIECE_VECTORS if batch.plain.is_cpu else _GPU_PIECE_VECTORS
        rows = max(_FEWEST_PIECE_ROWS, vectors // (self.blueprint.copies * self.backbone.vectors_per_row))
        for piece in zip(*(part.split(rows, 1) for part in batch), strict=True):
            yield self.embed(Batch(*piece))

    @torch.no_grad()
    def infer(self, batch: Batch) -> Tensor:
        """(C, rows, outputs): the members' mean prediction."""
        predictions = []
        for piece in self.pieces(batch):
            outputs = self.backbone(piece).float()
            if not self.blueprint.regression:
                outputs = outputs.mT.softmax(2).mT  # Along the rows, a softmax over two classes is far quicker.
            predictions.append(outputs.mean(1))
        return torch.cat(predictions, 1)

    def _unembedded(self, codes: Tensor, levels: int) -> Tensor:
        """One code column as one-hot flags, or as an integer scaled to a variance of 1."""
        if self.blueprint.one_hot:
            return codes == torch.arange(levels, device=codes.device)
        return (codes / levels - 0.5) * 12**0.5

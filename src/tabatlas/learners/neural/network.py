"""Input embeddings joined to a backbone: the whole network that the training loop sees."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from tabatlas.networks.backbone import Backbone, Layout
from tabatlas.networks.inputs import LevelVectors, NumberVectors
from tabatlas.networks.mlp import PlainMLP
from tabatlas.networks.tabm import TabM
from tabatlas.networks.tabnet import TabNet
from tabatlas.networks.tabr import TabR
from tabatlas.networks.transformers import FTTransformer, TabTransformer

_BACKBONES: dict[str, Callable[..., Backbone]] = {
    "ft-transformer": FTTransformer,
    "tab-transformer": TabTransformer,
    "tabnet": TabNet,
    "tabr": TabR,
}


class Batch(NamedTuple):
    """(C, rows, ...) inputs: plain numbers, ranks of the numbers to embed, and level codes."""

    plain: Tensor
    ranks: Tensor
    codes: Tensor


def stack(batches: list[Batch], device: torch.device) -> Batch:
    """Each copy's (rows, ...) tensors along a first axis, padded to one length."""
    return Batch(*(pad_sequence(list(parts), batch_first=True).to(device) for parts in zip(*batches, strict=True)))


@dataclass(frozen=True)
class Blueprint:
    """All that fixes the network's shapes.

    Code columns enter by table or as they are: `levels` has, for each vector width, its columns' level counts;
    `coded` has those of the columns that come after them, one-hot or as integers. `settings` are the backbone's own.
    """

    backbone: str
    copies: int
    plain: int
    levels: list[tuple[int, list[int]]]
    outputs: int
    regression: bool
    widths: tuple[int, ...]
    members: int = 1
    ranked: int = 0
    bins: int = 1
    number_width: int = 1
    coded: Sequence[int] = ()
    one_hot: bool = False
    normalise_codes: bool = False
    settings: dict[str, Any] = field(default_factory=dict)

    @property
    def unembedded(self) -> int:
        return self.plain + (sum(self.coded) if self.one_hot else len(self.coded))

    @property
    def layout(self) -> Layout:
        levels = [width for width, counts in self.levels for _ in counts]
        return Layout(self.copies, self.unembedded, [self.number_width] * self.ranked, levels, self.outputs)

    @property
    def inputs(self) -> int:
        return self.layout.inputs

    def build_backbone(self, generator: torch.Generator) -> Backbone:
        if self.backbone == "tabm":
            return TabM(self.copies, self.inputs, self.outputs, self.members, self.widths, generator)
        if self.backbone == "mlp":
            normalised = self.unembedded if self.normalise_codes else self.plain
            return PlainMLP(self.copies, self.inputs, normalised, self.outputs, self.widths, generator)
        return _BACKBONES[self.backbone](self.layout, generator, **self.settings)


class Network(nn.Module):
    def __init__(self, plan: Blueprint, generator: torch.Generator) -> None:
        super().__init__()
        self.plan = plan
        self.numbers = NumberVectors(plan.copies, plan.ranked, plan.bins, plan.number_width, generator)
        self.levels = nn.ModuleList(
            LevelVectors(plan.copies, counts, width, generator) for width, counts in plan.levels
        )
        self.backbone = plan.build_backbone(generator)

    @classmethod
    def holding(cls, plan: Blueprint, tensors: dict[str, Tensor]) -> "Network":
        network = cls(plan, torch.Generator())
        network.load_state_dict(tensors, assign=True)
        return network

    def copies(self, kept: slice) -> "Network":
        """A network of some of the copies."""
        tensors = {name: tensor[kept].clone() for name, tensor in self.state_dict().items()}
        plan = replace(self.plan, copies=len(range(self.plan.copies)[kept]))
        return self.holding(plan, tensors).to(next(self.parameters()).device)

    @property
    def tables(self) -> list[LevelVectors]:
        return list(self.levels)  # type: ignore[arg-type]

    def split_codes(self, codes: Tensor) -> tuple[Tensor, ...]:
        """The code columns of each table, and last the columns that have none."""
        return codes.split([*(len(counts) for _, counts in self.plan.levels), len(self.plan.coded)], -1)

    def embed(self, batch: Batch) -> Tensor:
        """(C, rows, inputs), as the blueprint's layout says."""
        numbers, (*looked_up, others) = self.numbers(batch.ranks).flatten(2), self.split_codes(batch.codes)
        levels = [table(codes).flatten(2) for table, codes in zip(self.tables, looked_up, strict=True)]
        coded = [
            codes == torch.arange(count, device=codes.device) if self.plan.one_hot else (codes / count - 0.5) * 12**0.5
            for codes, count in zip(others[..., None].unbind(2), self.plan.coded, strict=True)
        ]
        return torch.cat([part.to(numbers.dtype) for part in (batch.plain, *coded, numbers, *levels)], -1)

    def pieces(self, batch: Batch) -> Iterator[Tensor]:
        """The embedded rows, in pieces whose hidden vectors stay in the cache."""
        most = (4096 if batch.plain.is_cpu else 1 << 18) // (self.plan.copies * self.backbone.vectors_per_row)
        parts = (part.split(max(32, most), 1) for part in batch)
        return (self.embed(Batch(*piece)) for piece in zip(*parts, strict=True))

    @torch.no_grad()
    def infer(self, batch: Batch) -> Tensor:
        """(C, rows, outputs): the members' mean prediction."""
        outputs = map(self.backbone, self.pieces(batch))
        return torch.cat([(piece if self.plan.regression else piece.mT.softmax(2).mT).mean(1) for piece in outputs], 1)

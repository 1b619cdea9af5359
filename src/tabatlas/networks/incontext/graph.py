"""The TabICLv2 graph: cells, then columns, then rows, then in-context learning, then a head.

Query rows influence no other row. Each stage that looks across rows therefore has two halves: one reads the
labelled context into a memory, and one lets any number of queries consult that memory. Pretraining runs both
halves back to back; inference runs the first once and streams queries through the second.

In the shapes, B counts tables, T rows, d columns, E is the cell width and R = E * `cls_tokens` the row width.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Self, TypeVar, cast

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from tabatlas.networks.incontext.blocks import MLP, Block, Memory, QASSMax, Rotary
from tabatlas.networks.incontext.kernels import Linear, in_pieces

Layer = TypeVar("Layer", bound=nn.Module)


@dataclass(frozen=True)
class Architecture:
    """The network's sizes. The defaults are the released TabICLv2's; a head of size 0 is left out."""

    classes: int = 10
    quantiles: int = 999
    width: int = 128
    group: int = 3
    column_blocks: int = 3
    column_heads: int = 8
    inducing: int = 128
    row_blocks: int = 3
    row_heads: int = 8
    cls_tokens: int = 4
    rope_base: float = 100_000
    rope_interleaved: bool = False
    context_blocks: int = 12
    context_heads: int = 8
    expansion: int = 2
    norm_bias: bool = True

    @property
    def row_width(self) -> int:
        return self.width * self.cls_tokens

    @property
    def is_small(self) -> bool:
        """Networks below the released size come from short pretraining, on shorter and narrower tables."""
        return self.row_width < Architecture().row_width

    def block(self, width: int, heads: int, scalable: bool) -> Block:
        return Block(width, heads, self.expansion, self.norm_bias, scalable)


class Head(nn.Module):
    """All that differs between classification and regression: two label embeddings and the decoder."""

    def __init__(self, size: Architecture, label_width: int, outputs: int) -> None:
        super().__init__()
        self.cell_label = Linear(label_width, size.width, exact=True)
        self.row_label = Linear(label_width, size.row_width, exact=True)
        self.decoder = MLP(size.row_width, 2 * size.row_width, outputs, exact=True)

    def encode(self, y: Tensor) -> Tensor:
        """(B, T) labels as (B, T, label width): one-hot for class codes, as they are for numbers."""
        return y[..., None] if y.is_floating_point() else F.one_hot(y, self.cell_label.weight.shape[1]).float()


class ColumnBlock(nn.Module):
    """Induced attention down one column: learned vectors summarise its context cells for all its cells."""

    def __init__(self, size: Architecture) -> None:
        super().__init__()
        self.inducing = nn.Parameter(torch.empty(size.inducing, size.width))
        self.gather = size.block(size.width, size.column_heads, scalable=True)
        self.spread = size.block(size.width, size.column_heads, scalable=False)

    def summarise(self, cells: Tensor) -> Memory:
        """The memory of (columns, T, E) context cells. Its size does not depend on T."""
        inducing = self.inducing.to(cells.dtype).expand(len(cells), -1, -1)
        return self.spread.remember(self.gather(inducing, *self.gather.remember(cells)))


def _listed(layers: Iterable[Layer]) -> Sequence[Layer]:
    """A ModuleList whose members keep their type."""
    return cast(Sequence[Layer], nn.ModuleList(layers))


class InContextNetwork(nn.Module):
    """Predicts the labels of query rows from labelled context rows, in one pass with frozen weights.

    It is built without values: load some, or draw them with `initialise`.
    """

    def __init__(self, size: Architecture) -> None:
        super().__init__()
        self.size = size
        self.precision: torch.dtype | None = None
        self.cell = Linear(size.group, size.width, exact=True)
        self.column_blocks = _listed(ColumnBlock(size) for _ in range(size.column_blocks))
        self.cls_tokens = nn.Parameter(torch.empty(size.cls_tokens, size.width))
        self.rotary = Rotary(size.width // size.row_heads, size.rope_base, size.rope_interleaved)
        self.row_blocks = _listed(
            size.block(size.width, size.row_heads, scalable=False) for _ in range(size.row_blocks)
        )
        self.row_norm = nn.LayerNorm(size.width, bias=size.norm_bias)
        self.context_blocks = _listed(
            size.block(size.row_width, size.context_heads, scalable=True) for _ in range(size.context_blocks)
        )
        self.context_norm = nn.LayerNorm(size.row_width, bias=size.norm_bias)
        self.class_head = Head(size, size.classes, size.classes) if size.classes else None
        self.quantile_head = Head(size, 1, size.quantiles) if size.quantiles else None

    @torch.no_grad()
    def initialise(self, generator: torch.Generator) -> Self:
        for tokens in self.cls_tokens, *(block.inducing for block in self.column_blocks):
            tokens.normal_(0, 0.5, generator=generator)
        for layer in (module for module in self.modules() if isinstance(module, Linear)):
            for parameter in layer.weight, layer.bias:
                parameter.uniform_(-1, 1, generator=generator).div_(layer.weight.shape[1] ** 0.5)
        for scale in (module for module in self.modules() if isinstance(module, QASSMax)):
            for layer, start in (scale.base.down, 1), (scale.gate.down, 0):  # Begin as plain attention.
                layer.weight.zero_()
                layer.bias.fill_(start)
        return self

    def freeze(self, dtype: torch.dtype) -> None:
        """Lay the weights out for inference in float32 or bfloat16. They can no longer be trained or saved."""
        self.precision = dtype
        for module in self.modules():
            if isinstance(module, Linear):
                module.freeze(dtype)
            elif isinstance(module, nn.LayerNorm) and not module.weight.is_cpu:  # Only a CPU mixes precisions here.
                module.to(dtype)
        for tensor in (*self.parameters(), *self.buffers()):  # Lets go of a checkpoint that is mapped into memory.
            tensor.data = tensor.data.clone()

    def head(self, regression: bool) -> Head:
        head = self.quantile_head if regression else self.class_head
        assert head is not None, "this network has no head for the task"
        return head

    def forward(self, x: Tensor, y: Tensor, queries: Tensor) -> Tensor:
        """Logits or quantiles for (B, Q, d) queries, given (B, T, d) context rows and their (B, T) labels."""
        head = self.head(regression=y.is_floating_point())
        cells, summaries = self.read_columns(x, y, head)
        memories = self.memories(self.read_context(self.rows(cells), y, head))
        return head.decoder(self.consult_context(self.rows(self.consult_columns(queries, summaries)), memories))

    def embed(self, x: Tensor) -> Tensor:
        """(B, T, d) -> (B, d, T, E). Position j groups columns j+1, j+2, j+4, wrapping round."""
        groups = torch.stack([x.mT.roll(-(2**i), 1) for i in range(self.size.group)], -1)
        cells = self.cell(groups)
        return cells.to(self.precision or cells.dtype)

    def read_columns(self, x: Tensor, y: Tensor, head: Head) -> tuple[Tensor, list[Memory]]:
        """Context cells (B, d, T, E) that know their column and its labels, and each block's summary."""
        cells = self.embed(x)
        cells, summaries = ((cells + head.cell_label(head.encode(y)).to(cells.dtype)[:, None]).flatten(0, 1), [])
        for block in self.column_blocks:
            summaries.append(in_pieces(block.summarise, cells))
            cells = in_pieces(block.spread, cells, *summaries[-1])
        return cells.unflatten(0, (len(x), -1)), summaries

    def consult_columns(self, x: Tensor, summaries: list[Memory]) -> Tensor:
        """Query cells (B, d, Q, E), placed within the context's columns."""
        cells = self.embed(x).flatten(0, 1)
        for block, summary in zip(self.column_blocks, summaries, strict=True):
            cells = in_pieces(block.spread, cells, *summary)
        return cells.unflatten(0, (len(x), -1))

    def rows(self, cells: Tensor) -> Tensor:
        """(B, d, T, E) -> (B, T, R): CLS tokens gather each row's cells into one vector."""
        tables, _, rows, _ = cells.shape
        vectors = in_pieces(self._gather_row, cells.transpose(1, 2).flatten(0, 1))
        return vectors.view(tables, rows, -1)

    def _gather_row(self, cells: Tensor) -> Tensor:
        tokens = torch.cat([self.cls_tokens.to(cells.dtype).expand(len(cells), -1, -1), cells], 1)
        turns = self.rotary(tokens)
        for block in self.row_blocks:
            tokens, _ = block.self_attend(tokens, turns, self.size.cls_tokens if block is self.row_blocks[-1] else None)
        return self.row_norm(tokens).flatten(1)

    def read_context(self, rows: Tensor, y: Tensor, head: Head) -> list[Tensor]:
        """The (B, T, R) labelled rows as each in-context block sees them."""
        rows, states = rows + head.row_label(head.encode(y)).to(rows.dtype), []
        *blocks, last = self.context_blocks
        for block in blocks:
            rows, normed = block.self_attend(rows)
            states.append(normed)
        return [*states, last.attention_norm(rows)]  # Nothing reads what the last block makes of the context.

    def memories(self, states: list[Tensor]) -> Iterator[Memory]:
        """Each in-context block's keys and values, one block at a time: they are twice the states' size."""
        return (block.project(state) for block, state in zip(self.context_blocks, states, strict=True))

    def consult_context(self, rows: Tensor, memories: Iterable[Memory]) -> Tensor:
        """(B, Q, R) query rows after they have attended to the context: the decoder's input."""
        for block, memory in zip(self.context_blocks, memories, strict=True):
            rows = block(rows, *memory)
        return self.context_norm(rows)

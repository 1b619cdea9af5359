"""The TabICLv2 network, which predicts the labels of query rows from labelled context rows without training on them.

It embeds each cell and then has three stages. The column stage tells each cell how its column is distributed. The
row stage condenses a row's cells into one vector. The in-context stage lets the queries' vectors attend to those of
the context. A head then turns each query's vector into logits or quantiles.

A query influences no other row. Each stage that looks across rows therefore has two halves: a `read_` method turns
the context into keys and values, and a `query_` method lets any number of queries attend to them. Pretraining runs
both halves together. Inference runs the first once, and streams queries through the second.

In the shapes, B counts tables, T context rows, Q query rows and d columns. E is the width of a cell's vector, and
R = E * `cls_tokens` that of a row's.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Self, TypeVar, cast

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from tabatlas.networks.incontext.blocks import MLP, Block, KeysValues, QASSMax, Rotary
from tabatlas.networks.incontext.kernels import Linear, in_pieces

Layer = TypeVar("Layer", bound=nn.Module)

_TOKEN_INITIAL_STD = 0.5
"""The standard deviation of the CLS tokens and inducing vectors when pretraining begins."""


@dataclass(frozen=True)
class Architecture:
    """The network's sizes. The defaults are those of the released TabICLv2.

    Attributes:
        classes: The most classes that the classification head tells apart, or 0 for no such head.
        quantiles: How many quantiles the regression head predicts, or 0 for no such head.
        width: The width E of a cell's vector.
        group: How many columns are embedded together in one cell.
        column_blocks: The number of blocks in the column stage, and `column_heads` their attention heads.
        inducing: How many learned vectors summarise a column.
        row_blocks: The number of blocks in the row stage, and `row_heads` their attention heads.
        cls_tokens: How many learned tokens collect a row's cells. Side by side, they are the row's vector.
        rope_base: The base of the rotary positions' frequencies.
        rope_interleaved: Whether rotary positions pair neighbouring channels.
        context_blocks: The number of blocks in the in-context stage, and `context_heads` their attention heads.
        expansion: The hidden width of a block's MLP, as a multiple of the block's width.
        norm_bias: Whether the layer norms have a bias.
    """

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
        """Whether this is below the released size. Such networks were pretrained briefly, on smaller tables."""
        return self.row_width < Architecture().row_width

    def block(self, width: int, heads: int, scalable: bool) -> Block:
        """Build a transformer block with the settings that all the stages share."""
        return Block(width, heads, self.expansion, self.norm_bias, scalable)


class Head(nn.Module):
    """The layers that differ between classification and regression: two label embeddings and the decoder."""

    def __init__(self, size: Architecture, label_width: int, outputs: int) -> None:
        super().__init__()
        self.label_width = label_width
        self.cell_label = Linear(label_width, size.width, keep_float32=True)
        self.row_label = Linear(label_width, size.row_width, keep_float32=True)
        self.decoder = MLP(size.row_width, 2 * size.row_width, outputs, float32_output=True)

    def encode(self, y: Tensor) -> Tensor:
        """Turn (B, T) labels into (B, T, label width). Class codes become one-hot, and numbers stay as they are."""
        if y.is_floating_point():
            return y[..., None]
        return F.one_hot(y, self.label_width).float()


class ColumnBlock(nn.Module):
    """Induced self-attention (Lee et al. 2019) down one column.

    In `gather`, a fixed number of learned inducing vectors attend to the column's context cells and so summarise
    them. In `spread`, each cell attends to that summary.
    """

    def __init__(self, size: Architecture) -> None:
        super().__init__()
        self.inducing = nn.Parameter(torch.empty(size.inducing, size.width))
        self.gather = size.block(size.width, size.column_heads, scalable=True)
        self.spread = size.block(size.width, size.column_heads, scalable=False)

    def summarise(self, cells: Tensor) -> KeysValues:
        """Summarise (columns, T, E) context cells as keys and values for `spread`, whose size does not depend on T."""
        inducing = self.inducing.to(cells.dtype).expand(len(cells), -1, -1)
        keys, values = self.gather.keys_values(cells)
        summary = self.gather(inducing, keys, values)  # (columns, inducing, E)
        return self.spread.keys_values(summary)


def _module_list(layers: Iterable[Layer]) -> Sequence[Layer]:
    """Return a ModuleList, typed so that a type checker knows the class of its members."""
    return cast(Sequence[Layer], nn.ModuleList(layers))


class InContextNetwork(nn.Module):
    """The whole network. Its weights are undefined until they are loaded or drawn by `initialise`.

    Attributes:
        size: The architecture.
        precision: The type that `freeze` chose for the activations, or None while the network can be trained.
    """

    def __init__(self, size: Architecture) -> None:
        super().__init__()
        self.size = size
        self.precision: torch.dtype | None = None
        self.cell = Linear(size.group, size.width, keep_float32=True)
        self.column_blocks = _module_list(ColumnBlock(size) for _ in range(size.column_blocks))
        self.cls_tokens = nn.Parameter(torch.empty(size.cls_tokens, size.width))
        self.rotary = Rotary(size.width // size.row_heads, size.rope_base, size.rope_interleaved)
        self.row_blocks = _module_list(
            size.block(size.width, size.row_heads, scalable=False) for _ in range(size.row_blocks)
        )
        self.row_norm = nn.LayerNorm(size.width, bias=size.norm_bias)
        self.context_blocks = _module_list(
            size.block(size.row_width, size.context_heads, scalable=True) for _ in range(size.context_blocks)
        )
        self.context_norm = nn.LayerNorm(size.row_width, bias=size.norm_bias)
        self.class_head = Head(size, size.classes, size.classes) if size.classes else None
        self.quantile_head = Head(size, 1, size.quantiles) if size.quantiles else None

    def forward(self, x: Tensor, y: Tensor, queries: Tensor) -> Tensor:
        """Return logits or quantiles for (B, Q, d) queries, given (B, T, d) context rows and their (B, T) labels."""
        head = self.head(regression=y.is_floating_point())
        context_cells, summaries = self.read_columns(x, y, head)
        context_rows = self.row_vectors(context_cells)
        states = self.read_context(context_rows, y, head)

        query_cells = self.query_columns(queries, summaries)
        query_rows = self.row_vectors(query_cells)
        query_rows = self.query_context(query_rows, self.context_keys_values(states))
        return head.decoder(query_rows)

    def head(self, regression: bool) -> Head:
        """Return the head for regression or for classification."""
        head = self.quantile_head if regression else self.class_head
        assert head is not None, "this network has no head for the task"
        return head

    def embed(self, x: Tensor) -> Tensor:
        """Embed (B, T, d) numbers as (B, d, T, E) cells. Cell j holds columns j+1, j+2 and j+4, wrapping round."""
        shifted = [x.mT.roll(-(2**member), dims=1) for member in range(self.size.group)]
        cells = self.cell(torch.stack(shifted, dim=-1))
        if self.precision is None:
            return cells
        return cells.to(self.precision)

    def read_columns(self, x: Tensor, y: Tensor, head: Head) -> tuple[Tensor, list[KeysValues]]:
        """Run the column stage on the context. Return its (B, d, T, E) cells, and each block's column summaries."""
        cells = self.embed(x)
        labels = head.cell_label(head.encode(y)).to(cells.dtype)  # (B, T, E)
        cells = (cells + labels[:, None]).flatten(0, 1)  # (B * d, T, E)
        summaries = []
        for block in self.column_blocks:
            summary = in_pieces(block.summarise, cells)
            cells = in_pieces(block.spread, cells, summary.keys, summary.values)
            summaries.append(summary)
        return cells.unflatten(0, (len(x), -1)), summaries

    def query_columns(self, queries: Tensor, summaries: list[KeysValues]) -> Tensor:
        """Run the column stage on (B, Q, d) queries, with the context's summaries. Return (B, d, Q, E) cells."""
        cells = self.embed(queries).flatten(0, 1)  # (B * d, Q, E)
        for block, summary in zip(self.column_blocks, summaries, strict=True):
            cells = in_pieces(block.spread, cells, summary.keys, summary.values)
        return cells.unflatten(0, (len(queries), -1))

    def row_vectors(self, cells: Tensor) -> Tensor:
        """Run the row stage, which turns (B, d, rows, E) cells into (B, rows, R) vectors."""
        tables, _, rows, _ = cells.shape
        cells_by_row = cells.transpose(1, 2).flatten(0, 1)  # (B * rows, d, E)
        vectors = in_pieces(self._condense_rows, cells_by_row)
        return vectors.view(tables, rows, -1)

    def _condense_rows(self, cells: Tensor) -> Tensor:
        """Let CLS tokens and (rows, d, E) cells attend to each other, and return the CLS tokens as (rows, R)."""
        cls_tokens = self.cls_tokens.to(cells.dtype).expand(len(cells), -1, -1)
        tokens = torch.cat([cls_tokens, cells], dim=1)
        rotation = self.rotary(tokens)
        *early_blocks, last_block = self.row_blocks
        for block in early_blocks:
            tokens, _ = block.self_attend(tokens, rotation)
        cls_tokens, _ = last_block.self_attend(tokens, rotation, query_count=self.size.cls_tokens)
        return self.row_norm(cls_tokens).flatten(1)

    def read_context(self, rows: Tensor, y: Tensor, head: Head) -> list[Tensor]:
        """Run the in-context stage on the context's (B, T, R) vectors, and return the states.

        A state is the (B, T, R) normalised input of one block, from which that block's keys and values are made.
        """
        rows = rows + head.row_label(head.encode(y)).to(rows.dtype)
        states = []
        *early_blocks, last_block = self.context_blocks
        for block in early_blocks:
            rows, state = block.self_attend(rows)
            states.append(state)
        states.append(last_block.attention_norm(rows))  # Nothing reads the last block's output for the context.
        return states

    def context_keys_values(self, states: list[Tensor]) -> Iterator[KeysValues]:
        """Yield each in-context block's keys and values. They are twice a state's size, so they are made on demand."""
        for block, state in zip(self.context_blocks, states, strict=True):
            yield block.project(state)

    def query_context(self, rows: Tensor, keys_values: Iterable[KeysValues]) -> Tensor:
        """Run the in-context stage on the queries' (B, Q, R) vectors. The result is the decoder's input."""
        for block, (keys, values) in zip(self.context_blocks, keys_values, strict=True):
            rows = block(rows, keys, values)
        return self.context_norm(rows)

    @torch.no_grad()
    def initialise(self, generator: torch.Generator) -> Self:
        """Draw random weights to begin pretraining from."""
        self.cls_tokens.normal_(0, _TOKEN_INITIAL_STD, generator=generator)
        for block in self.column_blocks:
            block.inducing.normal_(0, _TOKEN_INITIAL_STD, generator=generator)
        for module in self.modules():
            if isinstance(module, Linear):
                inputs = module.weight.shape[1]
                module.weight.uniform_(-1, 1, generator=generator).div_(inputs**0.5)
                module.bias.uniform_(-1, 1, generator=generator).div_(inputs**0.5)
        for module in self.modules():
            if isinstance(module, QASSMax):  # A base of 1 and a gate of 0 make it begin as plain attention.
                module.base.down.weight.zero_()
                module.base.down.bias.fill_(1)
                module.gate.down.weight.zero_()
                module.gate.down.bias.zero_()
        return self

    def freeze(self, dtype: torch.dtype) -> None:
        """Lay the weights out for inference in float32 or bfloat16. They can then be neither trained nor saved."""
        self.precision = dtype
        for module in self.modules():
            if isinstance(module, Linear):
                module.freeze(dtype)
            elif isinstance(module, nn.LayerNorm) and not module.weight.is_cpu:
                module.to(dtype)  # Only on a CPU does layer norm take float32 weights with bfloat16 inputs.
        # Copying the remaining tensors releases a checkpoint file that is mapped into memory.
        for tensor in (*self.parameters(), *self.buffers()):
            tensor.data = tensor.data.clone()

"""Attention between a row's columns.

FT-Transformer is from Gorishniy et al. 2021 (arXiv:2106.11959).
TabTransformer is from Huang et al. 2020 (arXiv:2012.06678).
"""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from tabatlas.networks.backbone import Backbone, Layout
from tabatlas.networks.stacked import StackedLinear, layer_norm, uniform


class _Block(nn.Module):
    """Pre-norm attention and a feed-forward layer, on (C, rows, tokens, width)."""

    def __init__(self, copies: int, width: int, heads: int, generator: torch.Generator) -> None:
        super().__init__()
        self.heads = heads
        self.query, self.key, self.value, self.out = (StackedLinear(copies, width, width, generator) for _ in range(4))
        self.up = StackedLinear(copies, width, 2 * width, generator)
        self.down = StackedLinear(copies, 2 * width, width, generator)

    def forward(self, tokens: Tensor, asking: int | None = None) -> Tensor:
        """Only the first `asking` tokens are updated, and returned."""
        copies, rows, _, width = tokens.shape

        def by_head(layer: StackedLinear, x: Tensor) -> Tensor:
            """(C * rows, heads, tokens, head width)."""
            return (
                layer(x.flatten(1, 2)).view(copies * rows, -1, self.heads, width // self.heads).transpose(1, 2).float()
            )

        normed = layer_norm(tokens)
        queries = by_head(self.query, normed[:, :, :asking])
        keys, values = by_head(self.key, normed), by_head(self.value, normed)
        # On so few tokens, this is ten times as quick on a CPU as the fused attention in bfloat16.
        with torch.autocast(tokens.device.type, enabled=False):
            read = (keys @ queries.mT * queries.shape[-1] ** -0.5).softmax(-2).mT @ values
        x = tokens[:, :, :asking].flatten(1, 2) + self.out(read.transpose(1, 2).reshape(copies, -1, width))
        return (x + self.down(F.relu(self.up(layer_norm(x))))).unflatten(1, (rows, -1))


class FTTransformer(Backbone):
    """Each number and level vector is a token. A first token, a linear map of the plain numbers, gathers the answer.

    `ranked` says which of the plain numbers each number vector belongs to.
    """

    def __init__(
        self, layout: Layout, generator: torch.Generator, width: int, blocks: int, heads: int, ranked: list[int]
    ) -> None:
        super().__init__()
        copies, self.plain, self.ranked = layout.copies, layout.plain, ranked
        self.vectors_per_row = 1 + len(layout.numbers) + len(layout.levels)
        self.first = uniform(generator, 0.3 * max(layout.plain, 1) ** -0.5, copies, layout.plain, width)
        self.slopes = uniform(generator, width**-0.5, copies, 1, len(ranked), width)
        self.places = uniform(generator, width**-0.5, copies, 1, self.vectors_per_row, width)
        self.blocks = nn.ModuleList(_Block(copies, width, heads, generator) for _ in range(blocks))
        self.head = StackedLinear(copies, width, layout.outputs, generator)

    def forward(self, x: Tensor) -> Tensor:
        plain, vectors = x[..., : self.plain], x[..., self.plain :]
        numbers, levels = vectors.view(*x.shape[:2], self.vectors_per_row - 1, self.places.shape[-1]).tensor_split(
            [len(self.ranked)], 2
        )
        numbers = numbers + plain[..., self.ranked, None] * self.slopes.to(x.dtype)
        tokens = torch.cat([(plain @ self.first)[:, :, None], numbers, levels], 2) + self.places.to(x.dtype)
        for index, block in enumerate(self.blocks, 1):
            tokens = block(tokens, 1 if index == len(self.blocks) else None)
        return self.head(F.relu(layer_norm(tokens[:, :, 0]))).float()[:, None]


class TabTransformer(Backbone):
    """Level vectors attend to each other. An MLP then reads them side by side, with the numbers."""

    def __init__(
        self, layout: Layout, generator: torch.Generator, width: int, blocks: int, heads: int, hidden: int
    ) -> None:
        super().__init__()
        copies, columns = layout.copies, len(layout.levels)
        self.vectors_per_row, self.others = max(columns, 1), layout.inputs - sum(layout.levels)
        self.places = uniform(generator, width**-0.5, copies, 1, columns, width)
        self.blocks = nn.ModuleList(_Block(copies, width, heads, generator) for _ in range(blocks if columns else 0))
        self.mlp = nn.Sequential(
            StackedLinear(copies, layout.inputs, hidden, generator),
            nn.GELU(),
            StackedLinear(copies, hidden, hidden, generator),
            nn.GELU(),
            StackedLinear(copies, hidden, layout.outputs, generator),
        )

    def forward(self, x: Tensor) -> Tensor:
        tokens = x[..., self.others :].view(*x.shape[:2], *self.places.shape[2:]) + self.places.to(x.dtype)
        for block in self.blocks:
            tokens = block(tokens)
        return self.mlp(torch.cat([x[..., : self.others], tokens.flatten(2) / 4], -1)).float()[:, None]

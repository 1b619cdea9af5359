"""Two networks in which a row's columns, as tokens, attend to each other.

FT-Transformer is from Gorishniy et al. 2021 (arXiv:2106.11959), and TabTransformer from Huang et al. 2020
(arXiv:2012.06678). In the shapes, C counts the copies of the network (see `stacked.py`).
"""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from tabatlas import defaults
from tabatlas.networks.backbone import Backbone, Layout
from tabatlas.networks.stacked import StackedLinear, layer_norm, uniform


class _Block(nn.Module):
    """A pre-norm transformer block: self-attention, then a feed-forward layer."""

    def __init__(self, copies: int, width: int, heads: int, generator: torch.Generator) -> None:
        super().__init__()
        self.heads = heads
        self.query = StackedLinear(copies, width, width, generator)
        self.key = StackedLinear(copies, width, width, generator)
        self.value = StackedLinear(copies, width, width, generator)
        self.out = StackedLinear(copies, width, width, generator)
        self.up = StackedLinear(copies, width, 2 * width, generator)
        self.down = StackedLinear(copies, 2 * width, width, generator)

    def forward(self, tokens: Tensor, query_count: int | None = None) -> Tensor:
        """Update (C, rows, tokens, width) tokens. With `query_count`, only the first so many are returned."""
        copies, rows, _, width = tokens.shape
        normed = layer_norm(tokens)
        queries = self._project(self.query, normed[:, :, :query_count])
        keys = self._project(self.key, normed)
        values = self._project(self.value, normed)
        attended = _attention(queries, keys, values)

        x = tokens[:, :, :query_count].flatten(1, 2)  # (C, rows * queries, width)
        attended = attended.transpose(1, 2).reshape(copies, -1, width)
        x = x + self.out(attended)
        hidden = F.relu(self.up(layer_norm(x)))
        x = x + self.down(hidden)
        return x.unflatten(1, (rows, -1))

    def _project(self, layer: StackedLinear, tokens: Tensor) -> Tensor:
        """Map (C, rows, tokens, width) through `layer`, to (C * rows, heads, tokens, head width) in float32."""
        copies, rows, _, width = tokens.shape
        projected = layer(tokens.flatten(1, 2))
        by_head = projected.view(copies * rows, -1, self.heads, width // self.heads)
        return by_head.transpose(1, 2).float()


def _attention(queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
    """Compute scaled dot-product attention in float32.

    On so few tokens, this is ten times as quick on a CPU as torch's fused attention in bfloat16.
    """
    with torch.autocast(queries.device.type, enabled=False):
        scores = keys @ queries.mT * queries.shape[-1] ** -0.5  # (batch, heads, keys, queries)
        weights = scores.softmax(-2)
        return weights.mT @ values


class FTTransformer(Backbone):
    """Each embedded number and each category is a token, and the prediction is read from a leading CLS token.

    `first` maps the plain numbers to the CLS token, `slopes` adds a linear term to each number's token, and `places`
    is a bias for each token. Saved models depend on these names.

    Args:
        ranked: For each number vector, the position of the same number among the plain ones.
    """

    def __init__(
        self, layout: Layout, generator: torch.Generator, width: int, blocks: int, heads: int, ranked: list[int]
    ) -> None:
        super().__init__()
        copies = layout.copies
        self.plain_count = layout.plain
        self.embedded_numbers = ranked
        self.vectors_per_row = 1 + len(layout.numbers) + len(layout.levels)
        cls_bound = defaults.FT_TRANSFORMER_CLS_INITIAL_SCALE * max(layout.plain, 1) ** -0.5
        self.first = uniform(generator, cls_bound, copies, layout.plain, width)
        self.slopes = uniform(generator, width**-0.5, copies, 1, len(ranked), width)
        self.places = uniform(generator, width**-0.5, copies, 1, self.vectors_per_row, width)
        self.blocks = nn.ModuleList(_Block(copies, width, heads, generator) for _ in range(blocks))
        self.head = StackedLinear(copies, width, layout.outputs, generator)

    def forward(self, x: Tensor) -> Tensor:
        """Map (C, rows, inputs) to (C, 1, rows, outputs)."""
        tokens = self._tokenise(x)
        *early_blocks, last_block = self.blocks
        for block in early_blocks:
            tokens = block(tokens)
        cls_token = last_block(tokens, query_count=1)[:, :, 0]  # (C, rows, width)
        outputs = self.head(F.relu(layer_norm(cls_token))).float()
        return outputs[:, None]

    def _tokenise(self, x: Tensor) -> Tensor:
        """Return (C, rows, tokens, width) tokens: the CLS token, then the numbers, then the categories."""
        copies, rows, _ = x.shape
        width = self.places.shape[-1]
        plain = x[..., : self.plain_count]
        vectors = x[..., self.plain_count :].view(copies, rows, self.vectors_per_row - 1, width)
        number_tokens, level_tokens = vectors.tensor_split([len(self.embedded_numbers)], dim=2)
        linear_terms = plain[..., self.embedded_numbers, None] * self.slopes.to(x.dtype)
        number_tokens = number_tokens + linear_terms
        cls_token = (plain @ self.first)[:, :, None]
        tokens = torch.cat([cls_token, number_tokens, level_tokens], dim=2)
        return tokens + self.places.to(x.dtype)


class TabTransformer(Backbone):
    """Only the categories are tokens. After attention, an MLP reads them side by side with the numbers.

    `places` is a bias for each token, which tells the columns apart.

    Args:
        hidden: The width of the MLP.
    """

    def __init__(
        self, layout: Layout, generator: torch.Generator, width: int, blocks: int, heads: int, hidden: int
    ) -> None:
        super().__init__()
        copies = layout.copies
        category_columns = len(layout.levels)
        if category_columns == 0:
            blocks = 0
        self.vectors_per_row = max(category_columns, 1)
        self.numeric_inputs = layout.inputs - sum(layout.levels)
        self.places = uniform(generator, width**-0.5, copies, 1, category_columns, width)
        self.blocks = nn.ModuleList(_Block(copies, width, heads, generator) for _ in range(blocks))
        self.mlp = nn.Sequential(
            StackedLinear(copies, layout.inputs, hidden, generator),
            nn.GELU(),
            StackedLinear(copies, hidden, hidden, generator),
            nn.GELU(),
            StackedLinear(copies, hidden, layout.outputs, generator),
        )

    def forward(self, x: Tensor) -> Tensor:
        """Map (C, rows, inputs) to (C, 1, rows, outputs)."""
        copies, rows, _ = x.shape
        _, _, category_columns, width = self.places.shape
        tokens = x[..., self.numeric_inputs :].view(copies, rows, category_columns, width)
        tokens = tokens + self.places.to(x.dtype)
        for block in self.blocks:
            tokens = block(tokens)
        numbers = x[..., : self.numeric_inputs]
        categories = tokens.flatten(2) * defaults.TAB_TRANSFORMER_TOKEN_SCALE
        outputs = self.mlp(torch.cat([numbers, categories], dim=-1)).float()
        return outputs[:, None]

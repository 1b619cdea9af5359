"""The transformer block that all three stages use, and its two optional parts: QASSMax and rotary positions."""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn

from tabatlas.networks.incontext.kernels import Attend, Linear, in_pieces

_QASSMAX_HIDDEN_WIDTH = 64
"""As in TabICLv2. Saved weights depend on it."""

_MAX_CACHED_SCALES = 256

_LONG_SEQUENCE = 1024
"""Columns and contexts with more tokens than this are updated a few tokens at a time."""


class KeysValues(NamedTuple):
    """What a block needs of the tokens that it attends to. Both are (batch, heads, tokens, head width)."""

    keys: Tensor
    values: Tensor


class MLP(nn.Module):
    """Two linear layers with a GELU between them. `float32_output` keeps the second out of bfloat16."""

    def __init__(self, inputs: int, hidden: int, outputs: int, float32_output: bool = False) -> None:
        super().__init__()
        # A single input has no others to average out its rounding error.
        self.up = Linear(inputs, hidden, keep_float32=inputs == 1)
        self.down = Linear(hidden, outputs, keep_float32=float32_output)

    def forward(self, x: Tensor, residual: Tensor | None = None) -> Tensor:
        hidden = self.up(x, gelu=True)
        return self.down(hidden, residual=residual)


class QASSMax(nn.Module):
    """Query-aware scalable softmax, which rescales the queries so that attention stays sharp over many keys.

    A query is multiplied by `base(log(number of keys))` and by `1 + tanh(gate(query))`.
    """

    def __init__(self, heads: int, head_width: int) -> None:
        super().__init__()
        self.base = MLP(1, _QASSMAX_HIDDEN_WIDTH, heads * head_width, float32_output=True)
        self.gate = MLP(head_width, _QASSMAX_HIDDEN_WIDTH, head_width)
        self._scale_by_key_count: dict[int, Tensor] = {}

    def forward(self, queries: Tensor, key_count: int) -> Tensor:
        """Rescale (batch, tokens, heads, head width) queries."""
        scaled = queries * self._base_scale(queries, key_count)
        gate = self.gate(queries).tanh()
        return torch.addcmul(scaled, scaled, gate)  # scaled * (1 + gate)

    def _base_scale(self, queries: Tensor, key_count: int) -> Tensor:
        """Return the (heads, head width) factor. With frozen weights it depends on the number of keys alone."""
        if key_count in self._scale_by_key_count:
            return self._scale_by_key_count[key_count]
        log_count = torch.full((1, 1), key_count, device=queries.device, dtype=torch.float32).log()
        scale = self.base(log_count).view(queries.shape[-2:]).to(queries.dtype)
        if self.base.up.is_frozen and len(self._scale_by_key_count) < _MAX_CACHED_SCALES:
            self._scale_by_key_count[key_count] = scale
        return scale


class Rotation(NamedTuple):
    """The rotation of each pair of channels at each position.

    Attributes:
        cos: The (tokens, width) cosines of the angles.
        sin: The (tokens, width) sines, negated for the first channel of each pair.
        swap: A (width, width) matrix that swaps the channels of each pair. A product is quicker than indexing.
    """

    cos: Tensor
    sin: Tensor
    swap: Tensor

    def apply(self, x: Tensor) -> Tensor:
        """Rotate (batch, tokens, width) vectors, which may be only the first few tokens."""
        tokens = x.shape[1]
        return torch.addcmul(x * self.cos[:tokens], x @ self.swap, self.sin[:tokens])


class Rotary(nn.Module):
    """Rotary position embedding (RoPE, Su et al. 2021), which rotates pairs of channels by a token's position.

    A channel is paired with the one half a head further on or, if `interleaved`, with the next one.
    """

    frequencies: Tensor

    def __init__(self, head_width: int, base: float, interleaved: bool) -> None:
        super().__init__()
        self.interleaved = interleaved
        exponents = torch.arange(0, head_width, 2) / head_width
        self.register_buffer("frequencies", 1 / base**exponents)

    def forward(self, tokens: Tensor) -> Rotation:
        """Return the rotation for tensors with the shape and type of the (batch, tokens, width) `tokens`."""
        _, token_count, width = tokens.shape
        pairs_per_head = len(self.frequencies)
        channels = torch.arange(width, device=tokens.device)
        if self.interleaved:
            partner_distance = 1
            pair_of_channel = channels // 2 % pairs_per_head
        else:
            partner_distance = pairs_per_head
            pair_of_channel = channels % pairs_per_head
        is_second_of_pair = channels // partner_distance % 2
        direction = 1 - 2 * is_second_of_pair  # 1 where the partner comes later, and -1 where it comes earlier.
        partners = channels + direction * partner_distance

        positions = torch.arange(token_count, device=tokens.device)
        angles = positions[:, None] * self.frequencies[pair_of_channel]  # (tokens, width)
        signed_sines = -direction * angles.sin()
        swap = channels[:, None] == partners
        return Rotation(angles.cos().to(tokens.dtype), signed_sines.to(tokens.dtype), swap.to(tokens.dtype))


class Block(nn.Module):
    """A pre-norm transformer block: attention, then an MLP. Tokens are (batch, tokens, width) throughout.

    Args:
        expansion: The MLP's hidden width, as a multiple of `width`.
        norm_bias: Whether the layer norms have a bias.
        scalable: Whether the queries are rescaled by QASSMax.
    """

    def __init__(self, width: int, heads: int, expansion: int, norm_bias: bool, scalable: bool) -> None:
        super().__init__()
        self.heads = heads
        self.attention_norm = nn.LayerNorm(width, bias=norm_bias)
        self.query = Linear(width, width)
        self.key = Linear(width, width, gain=math.sqrt(heads / width))  # Attention's factor of 1 / sqrt(head width).
        self.value = Linear(width, width)
        self.out = Linear(width, width)
        self.scale = QASSMax(heads, width // heads) if scalable else None
        self.attend = Attend()
        self.mlp_norm = nn.LayerNorm(width, bias=norm_bias)
        self.mlp = MLP(width, expansion * width, width)

    def forward(self, x: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        """Return the tokens `x` after cross-attention to the given keys and values."""
        return self._update_in_pieces(x, self.attention_norm(x), KeysValues(keys, values), rotation=None)

    def self_attend(
        self, x: Tensor, rotation: Rotation | None = None, query_count: int | None = None
    ) -> tuple[Tensor, Tensor]:
        """Let the tokens attend to each other. With `query_count`, only the first so many are updated.

        Returns:
            The updated tokens, and all of `x` after `attention_norm`, from which `project` makes keys and values.
        """
        normed = self.attention_norm(x)
        query_tokens = x[:, :query_count].contiguous()
        normed_query_tokens = normed[:, :query_count].contiguous()
        sources = self.project(normed, rotation)
        return self._update_in_pieces(query_tokens, normed_query_tokens, sources, rotation), normed

    def keys_values(self, tokens: Tensor) -> KeysValues:
        """Return what `forward` needs in order to attend to `tokens`."""
        return self.project(self.attention_norm(tokens))

    def project(self, normed: Tensor, rotation: Rotation | None = None) -> KeysValues:
        """Return the keys and values of tokens that have already passed `attention_norm`."""
        keys = self.key(normed)
        if rotation is not None:
            keys = rotation.apply(keys)
        values = self.value(normed)
        return KeysValues(self._split_heads(keys), self._split_heads(values))

    def _split_heads(self, x: Tensor) -> Tensor:
        """Rearrange (batch, tokens, width) as (batch, heads, tokens, head width)."""
        return x.unflatten(-1, (self.heads, -1)).transpose(1, 2).contiguous()

    def _update_in_pieces(self, x: Tensor, normed: Tensor, sources: KeysValues, rotation: Rotation | None) -> Tensor:
        # A rotation counts positions from the first token, so rotated tokens cannot be split.
        if rotation is not None or x.shape[1] <= _LONG_SEQUENCE:
            return self._update(x, normed, sources, rotation)

        def update_piece(x_piece: Tensor, normed_piece: Tensor) -> Tensor:
            return self._update(x_piece, normed_piece, sources, rotation=None)

        return in_pieces(update_piece, x, normed, dim=1)

    def _update(self, x: Tensor, normed: Tensor, sources: KeysValues, rotation: Rotation | None) -> Tensor:
        queries = self.query(normed)
        if rotation is not None:
            queries = rotation.apply(queries)
        queries = queries.unflatten(-1, (self.heads, -1))  # (batch, tokens, heads, head width)
        if self.scale is not None:
            queries = self.scale(queries, sources.keys.shape[2])
        attended = self.attend(queries.transpose(1, 2), sources.keys, sources.values)
        attended = attended.transpose(1, 2).flatten(2)  # (batch, tokens, width)
        x = self.out(attended, residual=x)
        return self.mlp(self.mlp_norm(x), residual=x)

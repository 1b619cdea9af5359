"""The one transformer block that all three stages use, with its two optional parts: QASSMax and RoPE."""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn

from tabatlas.networks.incontext.kernels import Attend, Linear, in_pieces


class Memory(NamedTuple):
    """What a block keeps of the tokens that it attends to. Both are (batch, heads, tokens, head width)."""

    keys: Tensor
    values: Tensor


class MLP(nn.Module):
    """Two layers with an exact GELU between them."""

    def __init__(self, inputs: int, hidden: int, outputs: int, exact: bool = False) -> None:
        super().__init__()
        self.up = Linear(inputs, hidden, exact=inputs == 1)
        self.down = Linear(hidden, outputs, exact=exact)

    def forward(self, x: Tensor, add: Tensor | None = None) -> Tensor:
        return self.down(self.up(x, gelu=True), add=add)


class QASSMax(nn.Module):
    """Query-aware scalable softmax: rescales queries so that attention stays sharp over many keys."""

    def __init__(self, heads: int, head_width: int) -> None:
        super().__init__()
        self.base = MLP(1, 64, heads * head_width, exact=True)
        self.gate = MLP(head_width, 64, head_width)
        self._bases: dict[int, Tensor] = {}

    def forward(self, q: Tensor, keys: int) -> Tensor:
        """(batch, tokens, heads, head width), in and out."""
        if (base := self._bases.get(keys)) is None:
            log_keys = torch.full((1, 1), keys, device=q.device, dtype=torch.float32).log()
            base = self.base(log_keys).view(q.shape[-2:]).to(q.dtype)
            if self.base.up.frozen and len(self._bases) < 256:  # It then depends on the number of keys alone.
                self._bases[keys] = base
        scaled = q * base
        return torch.addcmul(scaled, scaled, self.gate(q).tanh())


class Rotary(nn.Module):
    """Rotary positions (RoPE). Channel i turns with i + h/2, or with its neighbour when interleaved."""

    frequencies: Tensor

    def __init__(self, head_width: int, base: float, interleaved: bool) -> None:
        super().__init__()
        self.interleaved = interleaved
        self.register_buffer("frequencies", 1 / base ** (torch.arange(0, head_width, 2) / head_width))

    def forward(self, like: Tensor) -> "Turns":
        """The rotations for (batch, tokens, width) tensors such as `like`."""
        half, channels = len(self.frequencies), torch.arange(like.shape[-1], device=like.device)
        reach = 1 if self.interleaved else half
        side = 1 - 2 * (channels // reach % 2)
        pair = (channels // 2 if self.interleaved else channels) % half
        angles = torch.arange(like.shape[1], device=like.device)[:, None] * self.frequencies[pair]
        swap = channels[:, None] == channels + side * reach
        return Turns(*(part.to(like.dtype) for part in (angles.cos(), -side * angles.sin(), swap)))


class Turns(NamedTuple):
    """A rotation for each position. Swapping the paired channels is quickest as a matrix product."""

    cos: Tensor
    sin: Tensor
    swap: Tensor

    def __call__(self, x: Tensor) -> Tensor:
        return torch.addcmul(x * self.cos[: x.shape[1]], x @ self.swap, self.sin[: x.shape[1]])


class Block(nn.Module):
    """Pre-norm attention, then a pre-norm MLP. All tokens are (batch, tokens, width)."""

    def __init__(self, width: int, heads: int, expansion: int, norm_bias: bool, scalable: bool) -> None:
        super().__init__()
        self.heads = heads
        self.attention_norm = nn.LayerNorm(width, bias=norm_bias)
        self.query = Linear(width, width)
        self.key = Linear(width, width, gain=math.sqrt(heads / width))  # Attention's 1/sqrt(h), for free.
        self.value = Linear(width, width)
        self.out = Linear(width, width)
        self.scale = QASSMax(heads, width // heads) if scalable else None
        self.attend = Attend()
        self.mlp_norm = nn.LayerNorm(width, bias=norm_bias)
        self.mlp = MLP(width, expansion * width, width)

    def remember(self, sources: Tensor) -> Memory:
        """What `forward` needs in order to attend to `sources`."""
        return self.project(self.attention_norm(sources))

    def project(self, normed: Tensor, turns: Turns | None = None) -> Memory:
        """The memory of sources that have already passed `attention_norm`."""
        k, v = turns(self.key(normed)) if turns else self.key(normed), self.value(normed)
        return Memory(*(part.unflatten(-1, (self.heads, -1)).transpose(1, 2).contiguous() for part in (k, v)))

    def forward(self, x: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        """`x` after attending to a memory."""
        return self._update(x, self.attention_norm(x), Memory(keys, values), None)

    def self_attend(self, x: Tensor, turns: Turns | None = None, asking: int | None = None) -> tuple[Tensor, Tensor]:
        """The first `asking` tokens (all, by default) after attending to all of `x`; and `x`, normed."""
        normed = self.attention_norm(x)
        askers = x[:, :asking].contiguous(), normed[:, :asking].contiguous()
        return self._update(*askers, self.project(normed, turns), turns), normed

    def _update(self, x: Tensor, normed: Tensor, memory: Memory, turns: Turns | None) -> Tensor:
        if turns is None and x.shape[1] > 1024:  # A long column, or a long context.
            return in_pieces(lambda x, normed: self._read(x, normed, memory, None), x, normed, dim=1)
        return self._read(x, normed, memory, turns)

    def _read(self, x: Tensor, normed: Tensor, memory: Memory, turns: Turns | None) -> Tensor:
        q = (turns(self.query(normed)) if turns else self.query(normed)).unflatten(-1, (self.heads, -1))
        q = self.scale(q, memory.keys.shape[2]) if self.scale else q
        x = self.out(self.attend(q.transpose(1, 2), *memory).transpose(1, 2).flatten(2), add=x)
        return self.mlp(self.mlp_norm(x), add=x)

"""The arithmetic under the graph. Each piece has a plain form, for training, and a quick one for CPU inference.

The quick forms change no formula. They pack weights for oneDNN, fuse what follows a product into it, and work
in pieces that stay in the cache: a large temporary costs more in page faults than in arithmetic.
"""

from collections.abc import Callable
from typing import Any, TypeVar

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from tabatlas.networks.hardware import has_onednn

_PIECE_VALUES = 1 << 19
"""How many activations a piece holds."""
_TILE_SCORES = 1 << 21
_SHORT = 64
"""With fewer keys than this, torch's softmax is several times quicker in float32 than in bfloat16."""

_SAFE = 1e30

Product = Callable[[Tensor], Tensor]
Result = TypeVar("Result", bound=Tensor | tuple[Tensor, ...])


class Linear(nn.Module):
    """`gain * (x W + b)`, then a GELU or a residual. An `exact` layer computes in float32 at any precision."""

    def __init__(self, inputs: int, outputs: int, gain: float = 1.0, exact: bool = False) -> None:
        super().__init__()
        self.weight: Tensor = nn.Parameter(torch.empty(outputs, inputs))
        self.bias: Tensor = nn.Parameter(torch.empty(outputs))
        self.gain, self.exact = gain, exact
        self.frozen = False

    def _scaled(self) -> tuple[Tensor, Tensor]:
        return (self.weight, self.bias) if self.gain == 1 else (self.weight * self.gain, self.bias * self.gain)

    def freeze(self, dtype: torch.dtype) -> None:
        """Trade the trainable weights for ones laid out for inference in `dtype`."""
        weight, bias = (part.detach().to(torch.float32 if self.exact else dtype, copy=True) for part in self._scaled())
        del self.weight, self.bias
        packed = has_onednn(weight) and not self.exact
        self.weight, self.bias = (torch.ops.mkldnn._reorder_linear_weight(weight, 256) if packed else weight, bias)
        self.gain, self.frozen = 1.0, True

    def forward(self, x: Tensor, gelu: bool = False, add: Tensor | None = None) -> Tensor:
        if self.weight.is_mkldnn:
            fused, x = torch.ops.mkldnn._linear_pointwise, x.to(self.bias.dtype)
            if add is not None:
                return fused.binary(x, add.contiguous(), self.weight, self.bias, "add")
            return fused(x, self.weight, self.bias, "gelu" if gelu else "none", [], "none")
        weight, bias = self._scaled()
        out = F.linear(x.to(weight.dtype) if self.frozen else x, weight, bias)
        out = F.gelu(out) if gelu else out
        return out if add is None else out + add


class Attend(nn.Module):
    """softmax(q kᵀ) v, all (batch, heads, tokens, head width). It is a module so that a trace can hook it."""

    def forward(self, q: Tensor, k: Tensor, v: Tensor) -> Tensor:
        if not q.is_cpu:
            return F.scaled_dot_product_attention(q, k, v, scale=1.0)
        if torch.is_grad_enabled():
            return _softmax(q @ k.mT) @ v
        scores = q.shape[2] * k.shape[2]
        if scores * q.shape[0] * q.shape[1] <= _TILE_SCORES:
            return _attend(q, lambda x: x @ k.mT, lambda x: x @ v)
        out = q.new_empty(q.shape)
        matrices, queries = max(1, _TILE_SCORES // scores), max(64, _TILE_SCORES // k.shape[2])
        for own_q, own_k, own_v, own_out in zip(
            *(t.flatten(0, 1).split(matrices) for t in (q, k, v, out)), strict=True
        ):
            score, mix = _product_with(own_k), _product_with(own_v.mT)
            for tile, result in zip(own_q.split(queries, 1), own_out.split(queries, 1), strict=True):
                result.copy_(_attend(tile, score, mix))
        return out


def _softmax(scores: Tensor) -> Tensor:
    return scores.softmax(-1, dtype=torch.float32 if scores.shape[-1] < _SHORT else None).to(scores.dtype)


def _attend(q: Tensor, score: Product, mix: Product) -> Tensor:
    """Attention that divides after mixing, and does not first subtract each row's greatest score.

    That takes less than half of softmax's time. The rare rows that leave float's range are done again with it.
    """
    weights = score(q).exp_()
    totals = weights.sum(-1, keepdim=True)
    out, (least, greatest) = mix(weights).div_(totals), totals.aminmax()
    if least.item() > 1 / _SAFE and greatest.item() < _SAFE:
        return out
    return torch.where((totals > 1 / _SAFE) & (totals < _SAFE), out, mix(_softmax(score(q))))


def _product_with(matrices: Tensor) -> Product:
    """x -> x @ matrices.mT. In float32, oneDNN's products are twice as quick as torch's default."""
    if matrices.dtype != torch.float32 or len(matrices) > 1 or not has_onednn(matrices):
        return lambda x: x @ matrices.mT
    packed = torch.ops.mkldnn._reorder_linear_weight(matrices[0].contiguous(), 256)
    return lambda x: torch.ops.mkldnn._linear_pointwise(x, packed, None, "none", [], "none")


def in_pieces(function: Callable[..., Result], *tensors: Tensor, dim: int = 0) -> Result:
    """`function` of tensors whose slices along `dim` are independent, a few slices at a time."""
    first = tensors[0]
    limit = _PIECE_VALUES if first.is_cpu else _PIECE_VALUES << 7
    count = min(round(first.numel() / limit), first.shape[dim])
    if torch.is_grad_enabled() or count <= 1:
        return function(*tensors)
    size = -(-first.shape[dim] // count)
    results: list[Any] = [function(*piece) for piece in zip(*(t.split(size, dim) for t in tensors), strict=True)]
    if isinstance(results[0], Tensor):
        return torch.cat(results, dim)  # type: ignore[return-value]
    return type(results[0])(*(torch.cat(parts, dim) for parts in zip(*results, strict=True)))

"""The arithmetic of the in-context network. Each operation has a plain form for training and a quick one for inference.

The quick forms compute the same formulas. They use oneDNN's matrix products, and they work in pieces that stay in
the CPU's cache, because a large temporary tensor costs more in page faults than in arithmetic.
"""

import math
from collections.abc import Callable
from typing import Any, TypeVar

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from tabatlas.networks import onednn

_PIECE_VALUES = 1 << 19
"""How many activations `in_pieces` processes at once on a CPU."""

_GPU_PIECE_FACTOR = 128
"""How many times larger a piece is on a GPU, where pieces only bound the memory."""

_TILE_SCORES = 1 << 21
"""How many attention scores are computed at once on a CPU."""

_MIN_TILE_QUERIES = 64

_MIN_KEYS_FOR_BFLOAT16_SOFTMAX = 64
"""With fewer keys than this, torch's softmax is several times quicker in float32 than in bfloat16."""

_MAX_SAFE_TOTAL = 1e30
_MIN_SAFE_TOTAL = 1 / _MAX_SAFE_TOTAL
"""A sum of exponentials between these bounds has neither overflowed nor underflowed."""

Product = Callable[[Tensor], Tensor]
Result = TypeVar("Result", bound=Tensor | tuple[Tensor, ...])


class Linear(nn.Module):
    """A linear layer, `gain * (x Wᵀ + b)`, that can be frozen into a quicker form for inference.

    Args:
        gain: A constant factor on the outputs. Freezing folds it into the weights.
        keep_float32: Whether the layer stays in float32 when the network is frozen in bfloat16.
    """

    def __init__(self, inputs: int, outputs: int, gain: float = 1.0, keep_float32: bool = False) -> None:
        super().__init__()
        self.weight: Tensor = nn.Parameter(torch.empty(outputs, inputs))
        self.bias: Tensor = nn.Parameter(torch.empty(outputs))
        self.gain = gain
        self.keep_float32 = keep_float32
        self.is_frozen = False
        self._uses_onednn = False

    def forward(self, x: Tensor, gelu: bool = False, residual: Tensor | None = None) -> Tensor:
        """Apply the layer, and then either apply a GELU or add a residual, if one is asked for."""
        if self.is_frozen:
            x = x.to(self.bias.dtype)
        if self._uses_onednn:
            return onednn.linear(x, self.weight, self.bias, gelu, residual)
        weight, bias = self._scaled_parameters()
        outputs = F.linear(x, weight, bias)
        if gelu:
            return F.gelu(outputs)
        if residual is not None:
            return outputs + residual
        return outputs

    def freeze(self, dtype: torch.dtype) -> None:
        """Replace the trainable parameters with plain tensors that are laid out for inference in `dtype`."""
        if self.keep_float32:
            dtype = torch.float32
        weight, bias = self._scaled_parameters()
        weight = weight.detach().to(dtype, copy=True)
        bias = bias.detach().to(dtype, copy=True)
        self._uses_onednn = onednn.supports(weight) and not self.keep_float32
        if self._uses_onednn:
            weight = onednn.pack(weight)
        del self.weight, self.bias  # A module refuses a plain tensor under the name of a parameter.
        self.weight = weight
        self.bias = bias
        self.gain = 1.0
        self.is_frozen = True

    def _scaled_parameters(self) -> tuple[Tensor, Tensor]:
        if self.gain == 1:
            return self.weight, self.bias
        return self.weight * self.gain, self.bias * self.gain


class Attend(nn.Module):
    """Attention, `softmax(queries keysᵀ) values`, on (batch, heads, tokens, head width) tensors.

    The caller has already scaled the keys. This is a module so that `trace.py` can attach a hook to it.
    """

    def forward(self, queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        if not queries.is_cpu:
            return F.scaled_dot_product_attention(queries, keys, values, scale=1.0)
        if torch.is_grad_enabled():
            return _softmax(queries @ keys.mT) @ values
        batch, heads, query_count, _ = queries.shape
        if batch * heads * query_count * keys.shape[2] > _TILE_SCORES:
            return _tiled_attention(queries, keys, values)
        return _quick_attention(queries, times_keys=lambda x: x @ keys.mT, times_values=lambda x: x @ values)


def _softmax(scores: Tensor) -> Tensor:
    if scores.shape[-1] < _MIN_KEYS_FOR_BFLOAT16_SOFTMAX:
        return scores.softmax(-1, dtype=torch.float32).to(scores.dtype)
    return scores.softmax(-1).to(scores.dtype)


def _tiled_attention(queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
    """Compute attention for a few heads at a time or, if one head is too large, for a few of its queries."""
    query_count = queries.shape[2]
    key_count = keys.shape[2]
    heads_per_tile = max(1, _TILE_SCORES // (query_count * key_count))
    queries_per_tile = max(_MIN_TILE_QUERIES, _TILE_SCORES // key_count)

    shape = queries.shape
    queries = queries.flatten(0, 1)  # (batch * heads, tokens, head width)
    keys = keys.flatten(0, 1)
    values = values.flatten(0, 1)
    outputs = queries.new_empty(queries.shape)
    for first_head in range(0, len(queries), heads_per_tile):
        heads = slice(first_head, first_head + heads_per_tile)
        times_keys = _product_with_transpose(keys[heads])
        times_values = _product_with_transpose(values[heads].mT)
        for first_query in range(0, query_count, queries_per_tile):
            rows = slice(first_query, first_query + queries_per_tile)
            outputs[heads, rows] = _quick_attention(queries[heads, rows], times_keys, times_values)
    return outputs.view(shape)


def _quick_attention(queries: Tensor, times_keys: Product, times_values: Product) -> Tensor:
    """Compute attention in less than half the time that it takes with softmax.

    This does not subtract each query's largest score before exponentiating, and it divides by the total only after
    averaging the values. The rare queries whose totals leave the range of floats are computed again with softmax.
    """
    weights = times_keys(queries).exp_()
    totals = weights.sum(-1, keepdim=True)
    outputs = times_values(weights).div_(totals)

    smallest, largest = totals.aminmax()
    if smallest.item() > _MIN_SAFE_TOTAL and largest.item() < _MAX_SAFE_TOTAL:
        return outputs
    is_safe = (totals > _MIN_SAFE_TOTAL) & (totals < _MAX_SAFE_TOTAL)
    stable_outputs = times_values(_softmax(times_keys(queries)))
    return torch.where(is_safe, outputs, stable_outputs)


def _product_with_transpose(matrices: Tensor) -> Product:
    """Return a function that computes `x @ matrices.mT`. It uses oneDNN for a single float32 matrix."""
    if matrices.dtype == torch.float32 and len(matrices) == 1 and onednn.supports(matrices):
        matrix = matrices[0].contiguous()
        return lambda x: onednn.public_linear(x, matrix)
    return lambda x: x @ matrices.mT


def in_pieces(function: Callable[..., Result], *tensors: Tensor, dim: int = 0) -> Result:
    """Return `function(*tensors)`, computed a few slices at a time when gradients are off.

    The function must treat the slices along `dim` independently, and return a tensor or a named tuple of tensors.
    """
    first = tensors[0]
    piece_values = _PIECE_VALUES if first.is_cpu else _PIECE_VALUES * _GPU_PIECE_FACTOR
    piece_count = min(round(first.numel() / piece_values), first.shape[dim])
    if torch.is_grad_enabled() or piece_count <= 1:
        return function(*tensors)

    piece_size = math.ceil(first.shape[dim] / piece_count)
    split_tensors = [tensor.split(piece_size, dim) for tensor in tensors]
    results = [function(*pieces) for pieces in zip(*split_tensors, strict=True)]
    return _concatenate(results, dim)


def _concatenate(results: list[Any], dim: int) -> Any:
    """Join tensors along `dim`, or join named tuples of tensors field by field."""
    if isinstance(results[0], Tensor):
        return torch.cat(results, dim)
    named_tuple = type(results[0])
    fields = [torch.cat(parts, dim) for parts in zip(*results, strict=True)]
    return named_tuple(*fields)

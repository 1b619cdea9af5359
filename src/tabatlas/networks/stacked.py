"""Layers for several independent copies of a network, one for each validation split, run as one.

Small tables are bound by the cost of calling an operation rather than by arithmetic, so five copies in a batch
cost far less than five in turn. Every tensor's first axis, C, counts the copies.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from tabatlas.networks.hardware import has_onednn

_MANY_ROWS = 512


def uniform(generator: torch.Generator, bound: float, *shape: int) -> nn.Parameter:
    return nn.Parameter(torch.empty(shape).uniform_(-bound, bound, generator=generator))


class StackedLinear(nn.Module):
    """(C, rows, inputs) -> (C, rows, outputs)."""

    def __init__(self, copies: int, inputs: int, outputs: int, generator: torch.Generator) -> None:
        super().__init__()
        self.weight = uniform(generator, inputs**-0.5, copies, inputs, outputs)
        self.bias = uniform(generator, inputs**-0.5, copies, 1, outputs)

    def forward(self, x: Tensor, gelu: bool = False) -> Tensor:
        plain = torch.is_grad_enabled() or torch.is_autocast_enabled("cpu")
        if plain or x.shape[1] < _MANY_ROWS or not has_onednn(x):
            out = torch.baddbmm(self.bias, x, self.weight)
            return F.gelu(out) if gelu else out
        fused, copies = torch.ops.mkldnn._linear_pointwise, zip(x, self.weight, self.bias, strict=True)
        return torch.stack(
            [fused(rows, weight.T, bias[0], "gelu" if gelu else "none", [], "none") for rows, weight, bias in copies]
        )


class StackedBatchNorm(nn.Module):
    """(C, rows, width), in and out. It uses the batch's own statistics only while gradients are on."""

    mean: Tensor
    variance: Tensor

    def __init__(self, copies: int, width: int) -> None:
        super().__init__()
        self.gain, self.bias = nn.Parameter(torch.ones(copies, width)), nn.Parameter(torch.zeros(copies, width))
        self.register_buffer("mean", torch.zeros(copies, width))
        self.register_buffer("variance", torch.ones(copies, width))

    def forward(self, x: Tensor) -> Tensor:
        mean, variance, gain, bias = (part.view(-1) for part in (self.mean, self.variance, self.gain, self.bias))
        normed = F.batch_norm(x.transpose(0, 1).flatten(1), mean, variance, gain, bias, torch.is_grad_enabled())
        return normed.unflatten(1, (len(x), -1)).transpose(0, 1)


def layer_norm(x: Tensor) -> Tensor:
    """Without a gain or a bias, which the linear layer that follows would absorb."""
    return F.layer_norm(x, x.shape[-1:])

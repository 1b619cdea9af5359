"""Layers that run several independent copies of a network as one. Each copy learns from one validation split.

On small tables the time goes into calling operations rather than into arithmetic, so five copies in a batch cost
far less than five in turn. Every tensor's first axis, C, counts the copies.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from tabatlas.networks import onednn

_MIN_ROWS_FOR_ONEDNN = 512
"""With fewer rows, one batched product is quicker than a oneDNN product for each copy."""


def uniform(generator: torch.Generator, bound: float, *shape: int) -> nn.Parameter:
    """Return a new parameter whose values are drawn uniformly between `-bound` and `bound`."""
    values = torch.empty(shape).uniform_(-bound, bound, generator=generator)
    return nn.Parameter(values)


class StackedLinear(nn.Module):
    """A linear layer with separate weights for each copy."""

    def __init__(self, copies: int, inputs: int, outputs: int, generator: torch.Generator) -> None:
        super().__init__()
        self.weight = uniform(generator, inputs**-0.5, copies, inputs, outputs)
        self.bias = uniform(generator, inputs**-0.5, copies, 1, outputs)

    def forward(self, x: Tensor, gelu: bool = False) -> Tensor:
        """Map (C, rows, inputs) to (C, rows, outputs), and apply a GELU if `gelu` is set."""
        if _suits_onednn(x):
            copies = zip(x, self.weight, self.bias, strict=True)
            return torch.stack([onednn.linear(rows, weight.T, bias[0], gelu=gelu) for rows, weight, bias in copies])
        outputs = torch.baddbmm(self.bias, x, self.weight)
        return F.gelu(outputs) if gelu else outputs


def _suits_onednn(x: Tensor) -> bool:
    """Return whether `x` is a large batch to predict in float32, for which oneDNN is quicker."""
    if torch.is_grad_enabled() or torch.is_autocast_enabled("cpu"):
        return False
    return x.shape[1] >= _MIN_ROWS_FOR_ONEDNN and onednn.supports(x)


class StackedBatchNorm(nn.Module):
    """Batch norm with separate statistics for each copy. It counts as training whenever gradients are on."""

    mean: Tensor
    variance: Tensor

    def __init__(self, copies: int, width: int) -> None:
        super().__init__()
        self.gain = nn.Parameter(torch.ones(copies, width))
        self.bias = nn.Parameter(torch.zeros(copies, width))
        self.register_buffer("mean", torch.zeros(copies, width))
        self.register_buffer("variance", torch.ones(copies, width))

    def forward(self, x: Tensor) -> Tensor:
        """Normalise a (C, rows, width) tensor over its rows."""
        side_by_side = x.transpose(0, 1).flatten(1)  # (rows, C * width)
        normalised = F.batch_norm(
            side_by_side,
            running_mean=self.mean.view(-1),
            running_var=self.variance.view(-1),
            weight=self.gain.view(-1),
            bias=self.bias.view(-1),
            training=torch.is_grad_enabled(),
        )
        return normalised.unflatten(1, (len(x), -1)).transpose(0, 1)


def layer_norm(x: Tensor) -> Tensor:
    """Normalise the last axis. There is no gain or bias, because the next linear layer can learn both."""
    return F.layer_norm(x, x.shape[-1:])

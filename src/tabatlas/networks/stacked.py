"""Layers for several independent copies of a network, one for each validation split, run as one.

Small tables are bound by the cost of calling an operation rather than by arithmetic, so five copies in a batch
cost far less than five in turn. Every tensor's first axis, C, counts the copies.
"""

import torch
from torch import Tensor, nn


def uniform(generator: torch.Generator, bound: float, *shape: int) -> nn.Parameter:
    return nn.Parameter(torch.empty(shape).uniform_(-bound, bound, generator=generator))


class StackedLinear(nn.Module):
    """(C, rows, inputs) -> (C, rows, outputs)."""

    def __init__(self, copies: int, inputs: int, outputs: int, generator: torch.Generator) -> None:
        super().__init__()
        self.weight = uniform(generator, inputs**-0.5, copies, inputs, outputs)
        self.bias = uniform(generator, inputs**-0.5, copies, 1, outputs)

    def forward(self, x: Tensor) -> Tensor:
        return torch.baddbmm(self.bias, x, self.weight)

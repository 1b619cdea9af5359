"""A TabM-style ensemble in one model (Gorishniy et al. 2025, arXiv:2410.24210, the "mini" variant)."""

import torch
from torch import Tensor, nn

from tabatlas.networks.backbone import Backbone
from tabatlas.networks.stacked import StackedLinear, uniform


class TabM(Backbone):
    """Members share one MLP. Each has its own rescaling of the inputs, and its own head."""

    def __init__(
        self, copies: int, inputs: int, outputs: int, members: int, widths: tuple[int, ...], generator: torch.Generator
    ) -> None:
        super().__init__()
        self.vectors_per_row = members
        self.adapter = nn.Parameter(torch.randn(copies, members, 1, inputs, generator=generator))
        sizes = zip((inputs, *widths), widths, strict=False)
        self.layers = nn.ModuleList(StackedLinear(copies, *size, generator) for size in sizes)
        self.heads = uniform(generator, 0.3 * widths[-1] ** -0.5, copies, members, widths[-1], outputs)
        self.offset = nn.Parameter(torch.zeros(copies, 1, 1, outputs))

    def forward(self, x: Tensor) -> Tensor:
        """(C, rows, inputs) -> (C, members, rows, outputs)."""
        hidden = (x[:, None] * self.adapter.to(x.dtype)).flatten(1, 2)
        for layer in self.layers:
            hidden = layer(hidden, gelu=True)
        return (hidden.unflatten(1, (self.adapter.shape[1], -1)) @ self.heads).float() + self.offset

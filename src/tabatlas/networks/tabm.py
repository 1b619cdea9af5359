"""TabM (Gorishniy et al. 2025, arXiv:2410.24210), in its "mini" variant: an ensemble of MLPs in one network."""

import torch
from torch import Tensor, nn

from tabatlas import defaults
from tabatlas.networks.backbone import Backbone
from tabatlas.networks.stacked import StackedLinear, uniform


class TabM(Backbone):
    """The members of the ensemble share one MLP. Each has its own head, and an adapter that rescales the inputs."""

    def __init__(
        self, copies: int, inputs: int, outputs: int, members: int, widths: tuple[int, ...], generator: torch.Generator
    ) -> None:
        super().__init__()
        self.vectors_per_row = members
        self.adapter = nn.Parameter(torch.randn(copies, members, 1, inputs, generator=generator))
        self.layers = nn.ModuleList()
        previous_width = inputs
        for width in widths:
            self.layers.append(StackedLinear(copies, previous_width, width, generator))
            previous_width = width
        head_bound = defaults.TABM_HEAD_INITIAL_SCALE * previous_width**-0.5
        self.heads = uniform(generator, head_bound, copies, members, previous_width, outputs)
        self.offset = nn.Parameter(torch.zeros(copies, 1, 1, outputs))

    def forward(self, x: Tensor) -> Tensor:
        """Map (C, rows, inputs) to (C, members, rows, outputs)."""
        members = self.adapter.shape[1]
        hidden = x[:, None] * self.adapter.to(x.dtype)  # (C, members, rows, inputs)
        hidden = hidden.flatten(1, 2)  # (C, members * rows, inputs)
        for layer in self.layers:
            hidden = layer(hidden, gelu=True)
        hidden = hidden.unflatten(1, (members, -1))  # (C, members, rows, width)
        return (hidden @ self.heads).float() + self.offset

"""The multilayer perceptron of fast.ai's tabular model."""

import torch
from torch import Tensor, nn

from tabatlas.networks.backbone import Backbone
from tabatlas.networks.stacked import StackedBatchNorm, StackedLinear


class PlainMLP(Backbone):
    """Applies batch norm to the first `normalised` inputs, then a linear layer, ReLU and batch norm for each width."""

    def __init__(
        self,
        copies: int,
        inputs: int,
        normalised: int,
        outputs: int,
        widths: tuple[int, ...],
        generator: torch.Generator,
    ) -> None:
        super().__init__()
        self.normalised = normalised
        self.norm = StackedBatchNorm(copies, normalised)
        self.layers = nn.Sequential()
        previous_width = inputs
        for width in widths:
            self.layers.append(StackedLinear(copies, previous_width, width, generator))
            self.layers.append(nn.ReLU())
            self.layers.append(StackedBatchNorm(copies, width))
            previous_width = width
        self.layers.append(StackedLinear(copies, previous_width, outputs, generator))

    def forward(self, x: Tensor) -> Tensor:
        """Map (C, rows, inputs) to (C, 1, rows, outputs), which is an ensemble of one member."""
        if self.normalised:
            numbers = self.norm(x[..., : self.normalised])
            others = x[..., self.normalised :]
            x = torch.cat([numbers, others], dim=-1)
        outputs = self.layers(x).float()
        return outputs[:, None]

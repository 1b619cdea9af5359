"""The multilayer perceptron of fast.ai's tabular model, as stacked copies."""

import torch
from torch import Tensor, nn

from tabatlas.networks.backbone import Backbone
from tabatlas.networks.stacked import StackedBatchNorm, StackedLinear


class PlainMLP(Backbone):
    """Batch norm on the first `normalised` inputs, then layers of linear, ReLU and batch norm."""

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
        self.normalised, self.norm = normalised, StackedBatchNorm(copies, normalised)
        self.layers = nn.Sequential()
        for size in zip((inputs, *widths), widths, strict=False):
            self.layers.extend([StackedLinear(copies, *size, generator), nn.ReLU(), StackedBatchNorm(copies, size[1])])
        self.layers.append(StackedLinear(copies, widths[-1], outputs, generator))

    def forward(self, x: Tensor) -> Tensor:
        """(C, rows, inputs) -> (C, 1, rows, outputs): an ensemble of one."""
        if self.normalised:
            x = torch.cat([self.norm(x[..., : self.normalised]), x[..., self.normalised :]], -1)
        return self.layers(x).float()[:, None]

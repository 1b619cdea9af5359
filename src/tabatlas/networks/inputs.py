"""Input embeddings, shared by every network: a vector for each level, and for each number."""

import torch
from torch import Tensor, nn

from tabatlas.networks.stacked import uniform


class LevelVectors(nn.Module):
    """Entity embeddings (Guo and Berkhahn 2016) for category columns of one vector width.

    Row 0 of each column's block is its "unknown" vector. The table stays outside autograd and keeps no
    optimiser state for a level: `sparse_step` touches the rows of the last batch alone, so a step costs the same
    for ten levels as for a million.
    """

    table: Tensor
    starts: Tensor

    def __init__(self, copies: int, levels: list[int], width: int, generator: torch.Generator) -> None:
        super().__init__()
        self.register_buffer("table", torch.randn(copies, sum(levels), width, generator=generator) * 0.02)
        self.register_buffer("starts", torch.tensor([0, *levels[:-1]]).cumsum(0), persistent=False)
        self._looked_up: tuple[Tensor, Tensor] | None = None
        self._power: Tensor | None = None

    def positions(self, codes: Tensor) -> Tensor:
        """(C, rows, columns) codes as rows of the flattened table."""
        copies, levels, _ = self.table.shape
        return codes + self.starts + torch.arange(copies, device=codes.device)[:, None, None] * levels

    def forward(self, codes: Tensor) -> Tensor:
        """(C, rows, columns) -> (C, rows, columns, width)."""
        positions = self.positions(codes)
        vectors = self.table.flatten(0, 1).index_select(0, positions.flatten()).view(*codes.shape, -1)
        if torch.is_grad_enabled():
            self._looked_up = positions, vectors.requires_grad_()
        return vectors

    @torch.no_grad()
    def sparse_step(self, rate: float, steps: Tensor, decays: Tensor) -> None:
        """Move the vectors just looked up. `steps` and `decays` hold a factor for each row of the table.

        Gradients are divided by their running size in each column, as Adam would, and clipped.
        """
        assert self._looked_up is not None
        (positions, vectors), self._looked_up = self._looked_up, None
        assert vectors.grad is not None
        power = vectors.grad.square().mean((1, 3), keepdim=True)
        self._power = power if self._power is None else self._power.lerp(power, 0.02)
        move = (vectors.grad * (self._power + 1e-30).rsqrt()).clamp_(-8, 8).mul_(steps[positions][..., None])
        move.addcmul_(vectors, (decays[positions][..., None]).clamp_(max=0.5 / max(rate, 1e-9)))
        self.table.flatten(0, 1).index_add_(0, positions.flatten(), move.flatten(0, 2).mul_(-rate))


class NumberVectors(nn.Module):
    """Piecewise-linear embeddings (Gorishniy et al. 2022): a learned curve through each number's quantiles.

    The curves start flat, so a network begins with the plain numbers and bends them only as the rows insist.
    """

    def __init__(self, copies: int, columns: int, bins: int, width: int, generator: torch.Generator) -> None:
        super().__init__()
        self.bins = bins
        self.rises = uniform(generator, 0.05, copies, columns, bins, width)

    def forward(self, ranks: Tensor) -> Tensor:
        """(C, rows, columns) ranks in [0, 1] -> (C, rows, columns, width)."""
        edges = torch.arange(self.bins, device=ranks.device) + 0.5
        ramps = (ranks.mT[..., None] * self.bins - edges).clamp_(-0.5, 0.5)
        return (ramps @ self.rises).transpose(1, 2)

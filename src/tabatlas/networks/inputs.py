"""The input embeddings that all the trained networks share: a vector for each category level and for each number.

In the shapes, C counts the copies of the network (see `stacked.py`).
"""

import torch
from torch import Tensor, nn

from tabatlas import defaults
from tabatlas.networks.stacked import uniform


class LevelVectors(nn.Module):
    """Entity embeddings (Guo and Berkhahn 2016) for the category columns that share one vector width.

    A level is one value of a category column, and `levels` gives each column's number of them. `table` holds the
    vectors of one column after another, and `starts` says where each column's begin. A column's first vector
    stands for unknown levels.

    The table is not an autograd parameter, and no optimiser state is kept for a level. `sparse_step` updates only
    the vectors of the last batch, so a step costs the same for ten levels as for a million.
    """

    table: Tensor
    starts: Tensor

    def __init__(self, copies: int, levels: list[int], width: int, generator: torch.Generator) -> None:
        super().__init__()
        table = torch.randn(copies, sum(levels), width, generator=generator) * defaults.EMBEDDING_LEVEL_INITIAL_SCALE
        starts = torch.tensor([0, *levels[:-1]]).cumsum(0)
        self.register_buffer("table", table)
        self.register_buffer("starts", starts, persistent=False)
        self._last_lookup: tuple[Tensor, Tensor] | None = None
        self._gradient_mean_square: Tensor | None = None

    def positions(self, codes: Tensor) -> Tensor:
        """Turn (C, rows, columns) level codes into row numbers of the table, flattened over its copies."""
        copies, levels, _ = self.table.shape
        copy_starts = torch.arange(copies, device=codes.device) * levels
        return codes + self.starts + copy_starts[:, None, None]

    def forward(self, codes: Tensor) -> Tensor:
        """Look up (C, rows, columns) level codes, and return (C, rows, columns, width) vectors."""
        positions = self.positions(codes)
        flat_table = self.table.flatten(0, 1)
        vectors = flat_table.index_select(0, positions.flatten()).view(*codes.shape, -1)
        if torch.is_grad_enabled():
            vectors.requires_grad_()
            self._last_lookup = (positions, vectors)
        return vectors

    @torch.no_grad()
    def sparse_step(self, rate: float, steps: Tensor, decays: Tensor) -> None:
        """Take one gradient step on the vectors of the last lookup.

        Args:
            rate: The learning rate.
            steps: A factor on the learning rate for each row of the flattened table.
            decays: The weight decay of each row of the flattened table.
        """
        assert self._last_lookup is not None, "sparse_step must follow a forward pass with gradients on"
        positions, vectors = self._last_lookup
        self._last_lookup = None
        assert vectors.grad is not None, "sparse_step must follow a backward pass"

        update = self._normalise(vectors.grad)  # (C, rows, columns, width)
        update.mul_(steps[positions][..., None])

        max_decay = defaults.EMBEDDING_MAX_DECAY_PER_STEP / max(rate, 1e-9)
        decay = decays[positions].clamp_(max=max_decay)
        update.addcmul_(vectors, decay[..., None])

        update.mul_(-rate)
        flat_table = self.table.flatten(0, 1)
        flat_table.index_add_(0, positions.flatten(), update.flatten(0, 2))

    def _normalise(self, gradient: Tensor) -> Tensor:
        """Divide each column's gradients by their running root mean square, as Adam would, and clip them."""
        mean_square = gradient.square().mean((1, 3), keepdim=True)  # (C, 1, columns, 1)
        if self._gradient_mean_square is not None:
            mean_square = self._gradient_mean_square.lerp(mean_square, defaults.EMBEDDING_GRADIENT_AVERAGE_RATE)
        self._gradient_mean_square = mean_square
        normalised = gradient * (mean_square + 1e-30).rsqrt()
        return normalised.clamp_(-defaults.EMBEDDING_GRADIENT_CLIP, defaults.EMBEDDING_GRADIENT_CLIP)


class NumberVectors(nn.Module):
    """Piecewise-linear embeddings (Gorishniy et al. 2022): a learned curve through each number's quantiles.

    `rises` holds how much the vector changes across each bin. The curves start nearly flat, so a network first
    relies on the plain numbers and bends the curves only where the data call for it.
    """

    def __init__(self, copies: int, columns: int, bins: int, width: int, generator: torch.Generator) -> None:
        super().__init__()
        self.bins = bins
        self.rises = uniform(generator, defaults.EMBEDDING_NUMBER_INITIAL_SCALE, copies, columns, bins, width)

    def forward(self, ranks: Tensor) -> Tensor:
        """Turn (C, rows, columns) ranks in [0, 1] into (C, rows, columns, width) vectors."""
        bin_centres = torch.arange(self.bins, device=ranks.device) + 0.5
        positions = ranks.mT[..., None] * self.bins  # (C, columns, rows, 1)
        # A bin's ramp is -0.5 below the bin, 0.5 above it, and linear inside it.
        ramps = (positions - bin_centres).clamp_(-0.5, 0.5)  # (C, columns, rows, bins)
        vectors = ramps @ self.rises  # (C, columns, rows, width)
        return vectors.transpose(1, 2)

"""The interface between the training loop and a backbone.

A backbone is the part of a network that turns embedded rows into predictions. Most backbones need only `forward`.
In the shapes, C counts the independent copies of the network that are trained side by side (see `stacked.py`).
"""

from typing import NamedTuple

from torch import Tensor, nn


class Layout(NamedTuple):
    """How a backbone's (C, rows, inputs) input is arranged: plain numbers, then number vectors, then level vectors.

    Attributes:
        copies: The number of copies, C.
        plain: How many inputs are plain numbers, without an embedding.
        numbers: The width of each embedded number's vector.
        levels: The width of each category column's vector.
        outputs: How many values are predicted for a row.
    """

    copies: int
    plain: int
    numbers: list[int]
    levels: list[int]
    outputs: int

    @property
    def inputs(self) -> int:
        return self.plain + sum(self.numbers) + sum(self.levels)


class Labels(NamedTuple):
    """The targets of a training batch.

    Attributes:
        y: The (C, rows) class codes or numbers.
        rows: The (C, rows) row ids. A row that was drawn twice has the same id both times.
    """

    y: Tensor
    rows: Tensor


class Backbone(nn.Module):
    """The base class of backbones. `forward` maps (C, rows, inputs) to (C, members, rows, outputs) in float32.

    Members are the predictors of an ensemble inside one network; most backbones have one. Parameters named
    `weight` are trained with Muon, and all others with AdamW.

    Attributes:
        vectors_per_row: How many hidden vectors a row has, which decides how many rows are predicted at once.
        retrieves_rows: Whether predictions consult stored training rows, given through `store_candidates`.
    """

    vectors_per_row = 1
    retrieves_rows = False

    def training_forward(self, x: Tensor, labels: Labels) -> tuple[Tensor, Tensor | float]:
        """Return the outputs for all the rows, or for the first few, and a penalty to add to the loss."""
        return self(x), 0.0

    def store_candidates(self, x: Tensor, y: Tensor, present: Tensor) -> None:
        """Keep the training rows that predictions retrieve from. `present` is False for rows that only pad a copy."""

    def reconstruction_loss(self, x: Tensor, noise: Tensor) -> Tensor:
        """Return a loss for pretraining on rows without labels. `noise` is uniform in [0, 1) and shaped like `x`."""
        raise NotImplementedError

    def masks(self, x: Tensor) -> Tensor:
        """Return the (C, rows, columns) share of attention that each row's prediction gives to each column."""
        raise NotImplementedError

"""What the training loop may ask of a backbone. Most need only `forward`."""

from typing import NamedTuple

from torch import Tensor, nn


class Layout(NamedTuple):
    """A backbone's input is (copies, rows, inputs): the `plain` numbers, then `numbers` vectors, then `levels` ones.

    Each of the two is a list of the vectors' widths.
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
    """(C, rows) targets, and a number for each row that tells whether two are the same one."""

    y: Tensor
    rows: Tensor


class Backbone(nn.Module):
    """`forward` is (C, rows, inputs) -> (C, members, rows, outputs), in float32.

    Parameters named `weight` are matrices for Muon. `vectors_per_row` is how many hidden vectors a row has.
    """

    vectors_per_row = 1
    retrieves_rows = False

    def training_forward(self, x: Tensor, labels: Labels) -> tuple[Tensor, Tensor | float]:
        """The outputs in training, for all the rows or for the first few, and a penalty to add to the loss."""
        return self(x), 0.0

    def store_candidates(self, x: Tensor, y: Tensor, present: Tensor) -> None:
        """Where it `retrieves_rows`: take in the training rows. `present` is False for the rows that pad a copy."""

    def reconstruction_loss(self, x: Tensor, noise: Tensor) -> Tensor:
        """A loss that needs no labels. `noise` is uniform noise, shaped like `x`."""
        raise NotImplementedError

    def masks(self, x: Tensor) -> Tensor:
        """(C, rows, columns) shares of attention."""
        raise NotImplementedError

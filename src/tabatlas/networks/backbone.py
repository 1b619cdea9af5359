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


class Lesson(NamedTuple):
    """(C, rows) targets, and a number for each row that tells whether two are the same one."""

    y: Tensor
    rows: Tensor


class Backbone(nn.Module):
    """`forward` is (C, rows, inputs) -> (C, members, rows, outputs), in float32.

    Parameters named `weight` are matrices for Muon. `breadth` is how many hidden vectors a row has.
    """

    breadth = 1
    remembers = False

    def practise(self, x: Tensor, lesson: Lesson) -> tuple[Tensor, Tensor | float]:
        """The outputs in training, for all the rows or for the first few, and a penalty to add to the loss."""
        return self(x), 0.0

    def remember(self, x: Tensor, y: Tensor, present: Tensor) -> None:
        """Where it `remembers`: take in the training rows. `present` is False for the rows that pad a copy."""

    def puzzle(self, x: Tensor, dice: Tensor) -> Tensor:
        """A loss that needs no labels. `dice` is uniform noise, shaped like `x`."""
        raise NotImplementedError

    def masks(self, x: Tensor) -> Tensor:
        """(C, rows, columns) shares of attention."""
        raise NotImplementedError

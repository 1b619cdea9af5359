"""Typed settings for the learners that have any. An instance stands in `models=` in place of the learner's name."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, get_args

from tabatlas.core.errors import AtlasError, suggest

Encoding = Literal["embedding", "one-hot", "integer"]
SizeRule = Literal["fastai", "pytorch-tabular"]


@dataclass(frozen=True)
class MLP:
    """The plain network of fast.ai: batch-normalised numbers and category inputs under a multilayer perceptron.

    Args:
        encoding: How a category column enters.
        sizes: The width of a column's vectors: a rule's name, one width for all, or widths by column name, with
            fast.ai's rule for the columns left out.
        widths: The hidden layers.
        epochs: The most passes over the rows. Training stops earlier when the held-out error rises.
        normalise_codes: Whether one-hot and integer inputs are batch-normalised along with the numbers.
    """

    name: ClassVar[str] = "mlp"

    encoding: Encoding = "embedding"
    sizes: SizeRule | int | Mapping[Any, int] = "fastai"
    widths: tuple[int, ...] = (200, 100)
    epochs: int = 20
    normalise_codes: bool = False

    def __post_init__(self) -> None:
        for value, choices in (self.encoding, get_args(Encoding)), (self.sizes, get_args(SizeRule)):
            if isinstance(value, str) and value not in choices:
                raise AtlasError(f"MLP has no setting {value!r}. {suggest(value, choices)}")
        sizes = self.sizes.values() if isinstance(self.sizes, Mapping) else [self.sizes] * isinstance(self.sizes, int)
        if not self.widths or not all(isinstance(n, int) and n > 0 for n in (*self.widths, self.epochs, *sizes)):
            raise AtlasError("An MLP's sizes, widths and epochs must be whole numbers above 0.")
        object.__setattr__(self, "widths", tuple(self.widths))

    def vector_width(self, column: Any, levels: int) -> int:
        if isinstance(self.sizes, int):
            return self.sizes
        if isinstance(self.sizes, Mapping) and column in self.sizes:
            return self.sizes[column]
        return min(50, (levels + 1) // 2) if self.sizes == "pytorch-tabular" else min(600, round(1.6 * levels**0.56))

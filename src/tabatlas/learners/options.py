"""Typed settings for the learners that have any. An instance stands in `models=` in place of the learner's name."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, fields
from numbers import Integral, Real
from typing import Any, ClassVar, Literal, get_args

from tabatlas.core.errors import AtlasError, suggest

Encoding = Literal["embedding", "one-hot", "integer"]
SizeRule = Literal["fastai", "pytorch-tabular"]


@dataclass(frozen=True)
class ModelOptions:
    """The settings of the learner called `name`. Whole-number settings are sizes, and so are above 0."""

    name: ClassVar[str]

    def __post_init__(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            if field.type in (int, int | None) and not (
                value is field.default or (isinstance(value, Integral) and int(value) > 0)
            ):
                raise AtlasError(f"{type(self).__name__}'s {field.name}={value!r} is not a whole number above 0.")
            if field.type is float and not (isinstance(value, Real) and 0 <= float(value) < math.inf):
                raise AtlasError(f"{type(self).__name__}'s {field.name}={value!r} is not a number from 0 up.")


@dataclass(frozen=True)
class MLP(ModelOptions):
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


@dataclass(frozen=True)
class Transformer(ModelOptions):
    """What the two transformers share."""

    width: int = 32
    blocks: int = 2
    heads: int = 2
    steps: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.width % self.heads:
            raise AtlasError(f"A width of {self.width} cannot be divided among {self.heads} heads.")


@dataclass(frozen=True)
class FTTransformer(Transformer):
    """Every column is a token, and one more token gathers the answer from them.

    Args:
        width: Of a token.
        blocks: Layers of attention.
        heads: Attention heads. They must divide the width.
        steps: The most training steps. By default, they follow from the table's length.
    """

    name: ClassVar[str] = "ft-transformer"


@dataclass(frozen=True)
class TabTransformer(Transformer):
    """Category columns attend to each other, and then meet the numbers in an MLP. Settings as in `FTTransformer`."""

    name: ClassVar[str] = "tab-transformer"


@dataclass(frozen=True)
class TabNet(ModelOptions):
    """A few decisions in turn, each on a sparse choice of columns.

    Args:
        width: Of a decision, and of what steers the next choice.
        decisions: How many there are.
        relaxation: 1 lets a column be chosen once; more lets it be chosen again.
        sparsity: The weight of the penalty on the choices' entropy.
        pretraining: Self-supervised steps, for each supervised one. They run where `fit` is given unlabelled rows.
        always_pretrain: Whether they run without such rows too.
        steps: The most supervised steps. By default, they follow from the table's length.
    """

    name: ClassVar[str] = "tabnet"

    width: int = 16
    decisions: int = 3
    relaxation: float = 1.5
    sparsity: float = 1e-3
    pretraining: float = 0.5
    always_pretrain: bool = False
    steps: int | None = None


@dataclass(frozen=True)
class TabR(ModelOptions):
    """A network that looks up the most similar training rows, and reads their labels.

    Args:
        width: Of a row's vector.
        neighbours: How many rows it retrieves.
        steps: The most training steps. By default, they follow from the table's length.
    """

    name: ClassVar[str] = "tabr"

    width: int = 64
    neighbours: int = 16
    steps: int | None = None


OPTIONS: dict[str, type[ModelOptions]] = {
    kind.name: kind for kind in (MLP, FTTransformer, TabTransformer, TabNet, TabR)
}

"""The settings that users can choose. An instance stands in `models=` in place of the learner's name.

Each field has the name of a field of its learner. A setting that is left at None follows from the table and the plan.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, fields
from numbers import Integral, Real
from typing import Any, ClassVar, Literal, get_args

from tabatlas import defaults
from tabatlas.core.errors import AtlasError, suggest

Encoding = Literal["embedding", "one-hot", "integer"]
SizeRule = Literal["fastai", "pytorch-tabular"]

_MOST_LEAVES = 131_072
"""LightGBM's own limit."""


@dataclass(frozen=True)
class ModelOptions:
    """The settings of the learner called `name`. Whole-number settings are above 0, and other numbers from 0 up."""

    name: ClassVar[str]

    def __post_init__(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            if value is None and field.default is None:
                continue
            if field.type in (int, int | None):
                self._require(field.name, _is_count(value), "a whole number above 0")
            elif field.type in (float, float | None):
                self._require(
                    field.name, isinstance(value, Real) and 0 <= float(value) < math.inf, "a number from 0 up"
                )
            elif field.type in (bool, bool | None):
                self._require(field.name, value in (True, False), "True or False")

    def chosen(self) -> dict[str, Any]:
        """The settings that are not left to the plan."""
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        return {name: value for name, value in values.items() if value is not None}

    def __repr__(self) -> str:
        settings = ", ".join(f"{name}={value!r}" for name, value in self.chosen().items())
        return f"{type(self).__name__}({settings})"

    def _require(self, name: str, holds: bool, expected: str) -> None:
        if not holds:
            raise AtlasError(f"{type(self).__name__}'s {name}={getattr(self, name)!r} is not {expected}.")

    def _require_within(self, name: str, above: float, up_to: float) -> None:
        value = getattr(self, name)
        self._require(name, value is None or above < value <= up_to, f"above {above:,} and at most {up_to:,}")


def _is_count(value: object) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool) and int(value) > 0


@dataclass(frozen=True, kw_only=True, repr=False)
class LightGBM(ModelOptions):
    """Settings for the `lightgbm` learner, under the names that LightGBM's scikit-learn interface uses.

    A setting that you leave out follows from the table's shape and the preset. `plan_` shows the values in use.

    Args:
        num_leaves: The most leaves in one tree.
        max_depth: The most levels in one tree. By default there is no limit.
        learning_rate: How much of each tree is added to the model.
        n_estimators: The most rounds of boosting. It stops earlier when the held-out error no longer falls.
        min_child_samples: The fewest rows in a leaf.
        reg_lambda: The L2 penalty on the leaves' values.
        subsample: The share of the rows that each tree sees.
        colsample_bytree: The share of the columns that each tree sees.
        colsample_bynode: The share of a tree's columns that each split may choose from.
        try_extra_trees: Whether a table that is overfitted early gets a second booster, with random cut points.
            The two are averaged if that lowers the held-out error.
    """

    name: ClassVar[str] = "lightgbm"

    num_leaves: int | None = None
    max_depth: int | None = None
    learning_rate: float | None = None
    n_estimators: int | None = None
    min_child_samples: int | None = None
    reg_lambda: float | None = None
    subsample: float | None = None
    colsample_bytree: float | None = None
    colsample_bynode: float | None = None
    try_extra_trees: bool | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require_within("num_leaves", 1, _MOST_LEAVES)
        for name in ("learning_rate", "subsample", "colsample_bytree", "colsample_bynode"):
            self._require_within(name, 0, 1)


@dataclass(frozen=True, kw_only=True, repr=False)
class Embedding(ModelOptions):
    """Settings for the `embedding` learner: a vector for each level and each number, under a multilayer perceptron.

    A setting that you leave out follows from the table's shape and the preset. `plan_` shows the values in use.

    Args:
        width: The units in each hidden layer.
        layers: The number of hidden layers.
        members: How many predictions one network makes and averages. They share its hidden layers, as in TabM.
        networks: How many independent networks learn from each set of rows.
        level_width: The length of a level's vector. By default it is 4, 8 or 24, by the column's number of levels.
        number_width: The length of a number's vector.
        steps: The most training steps. It stops earlier when the held-out error no longer falls.
        batch_size: The rows in one step.
        learning_rate: The peak learning rate of the hidden layers.
        weight_decay: The pull of their weights to zero.
        dropout: The share of the inputs that each step hides.
    """

    name: ClassVar[str] = "embedding"

    width: int | None = None
    layers: int | None = None
    members: int | None = None
    networks: int | None = None
    level_width: int | None = None
    number_width: int | None = None
    steps: int | None = None
    batch_size: int | None = None
    learning_rate: float | None = None
    weight_decay: float | None = None
    dropout: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require_within("learning_rate", 0, 1)
        self._require("dropout", self.dropout is None or self.dropout < 1, "below 1")


@dataclass(frozen=True)
class MLP(ModelOptions):
    """Settings for the `mlp` learner, the plain network of fast.ai.

    Args:
        encoding: How a category column enters: "embedding", "one-hot" or "integer".
        sizes: The length of a column's vectors. It is the name of a rule ("fastai" or "pytorch-tabular"), one length
            for all columns, or lengths by column name, with fast.ai's rule for the columns left out.
        widths: The units in each hidden layer.
        epochs: The most passes over the rows. Training stops earlier when the held-out error rises.
        normalise_codes: Whether one-hot and integer inputs are batch-normalised along with the numbers.
    """

    name: ClassVar[str] = "mlp"

    encoding: Encoding = "embedding"
    sizes: SizeRule | int | Mapping[Any, int] = "fastai"
    widths: tuple[int, ...] = defaults.MLP_WIDTHS
    epochs: int = defaults.MLP_EPOCHS
    normalise_codes: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        _check_choice(self.encoding, get_args(Encoding))
        sizes: list[int] = []
        if isinstance(self.sizes, str):
            _check_choice(self.sizes, get_args(SizeRule))
        else:
            sizes = list(self.sizes.values()) if isinstance(self.sizes, Mapping) else [self.sizes]
        if not self.widths or not all(map(_is_count, [*self.widths, *sizes])):
            raise AtlasError("An MLP's sizes and widths must be whole numbers above 0.")
        object.__setattr__(self, "widths", tuple(self.widths))

    def vector_width(self, column: Any, levels: int) -> int:
        """The length of the vectors of a column with this many levels."""
        if isinstance(self.sizes, int):
            return self.sizes
        if isinstance(self.sizes, Mapping) and column in self.sizes:
            return self.sizes[column]
        if self.sizes == "pytorch-tabular":
            return min(50, (levels + 1) // 2)
        return min(600, round(1.6 * levels**0.56))


def _check_choice(value: object, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise AtlasError(f"MLP has no setting {value!r}. {suggest(value, choices)}")


@dataclass(frozen=True)
class Transformer(ModelOptions):
    """What the two transformers share."""

    width: int = defaults.TRANSFORMER_WIDTH
    blocks: int = defaults.TRANSFORMER_BLOCKS
    heads: int = defaults.TRANSFORMER_HEADS
    steps: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.width % self.heads:
            raise AtlasError(f"A width of {self.width} cannot be divided among {self.heads} heads.")


@dataclass(frozen=True)
class FTTransformer(Transformer):
    """Settings for the `ft-transformer` learner, in which every column is a token.

    Args:
        width: The length of a token's vector.
        blocks: The layers of attention.
        heads: The attention heads. Their number must divide the width.
        steps: The most training steps. By default, they follow from the table's length and the preset.
    """

    name: ClassVar[str] = "ft-transformer"


@dataclass(frozen=True)
class TabTransformer(Transformer):
    """Settings for the `tab-transformer` learner, in which category columns attend to each other.

    Args:
        width: The length of a level's vector.
        blocks: The layers of attention.
        heads: The attention heads. Their number must divide the width.
        steps: The most training steps. By default, they follow from the table's length and the preset.
    """

    name: ClassVar[str] = "tab-transformer"


@dataclass(frozen=True)
class TabNet(ModelOptions):
    """Settings for the `tabnet` learner, which makes a few decisions in turn, each on a sparse choice of columns.

    Args:
        width: The length of a decision's vector.
        decisions: How many decisions there are.
        relaxation: At 1 a column can be chosen once; more lets it be chosen again.
        sparsity: The weight of the penalty on the choices' entropy.
        pretraining: Self-supervised steps for each supervised one. They run where `fit` is given unlabelled rows.
        always_pretrain: Whether they run without such rows too.
        steps: The most supervised steps. By default, they follow from the table's length and the preset.
    """

    name: ClassVar[str] = "tabnet"

    width: int = defaults.TABNET_WIDTH
    decisions: int = defaults.TABNET_DECISIONS
    relaxation: float = defaults.TABNET_RELAXATION
    sparsity: float = defaults.TABNET_SPARSITY
    pretraining: float = defaults.TABNET_PRETRAINING
    always_pretrain: bool = False
    steps: int | None = None


@dataclass(frozen=True)
class TabR(ModelOptions):
    """Settings for the `tabr` learner, which looks up the most similar training rows and reads their labels.

    Args:
        width: The length of a row's vector.
        neighbours: How many rows it retrieves.
        steps: The most training steps. By default, they follow from the table's length and the preset.
    """

    name: ClassVar[str] = "tabr"

    width: int = defaults.TABR_WIDTH
    neighbours: int = defaults.TABR_NEIGHBOURS
    steps: int | None = None


OPTIONS: dict[str, type[ModelOptions]] = {
    kind.name: kind for kind in (LightGBM, Embedding, MLP, FTTransformer, TabTransformer, TabNet, TabR)
}

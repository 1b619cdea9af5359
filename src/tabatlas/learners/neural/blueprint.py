"""`Blueprint`: all that fixes a network's shapes, so that a model file can rebuild it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch

from tabatlas.core.state import State
from tabatlas.networks.backbone import Backbone, Layout
from tabatlas.networks.mlp import PlainMLP
from tabatlas.networks.tabm import TabM
from tabatlas.networks.tabnet import TabNet
from tabatlas.networks.tabr import TabR
from tabatlas.networks.transformers import FTTransformer, TabTransformer

_BACKBONES: dict[str, Callable[..., Backbone]] = {
    "ft-transformer": FTTransformer,
    "tab-transformer": TabTransformer,
    "tabnet": TabNet,
    "tabr": TabR,
}
"""The backbones that are built from a `Layout`, a generator and their own settings. A new one goes here."""


@dataclass(frozen=True)
class Blueprint:
    """The shapes of the input embeddings, and the name and settings of the backbone that reads them.

    Attributes:
        copies: How many independent networks are stacked into one.
        plain: How many numbers enter as they are, with the flags for missing ones.
        levels: For each vector width, that width and the level counts of the code columns that have it.
        widths: The hidden layers. For a backbone with `settings`, they serve only to estimate its cost.
        members: How many hidden vectors a row has.
        ranked: How many numbers also get a vector, of `number_width`, from a curve of `bins` pieces.
        coded: The level counts of the code columns that get no vectors, but enter one-hot or as integers.
        settings: The backbone's own keyword arguments.
    """

    backbone: str
    copies: int
    plain: int
    levels: list[tuple[int, list[int]]]
    outputs: int
    regression: bool
    widths: tuple[int, ...]
    members: int = 1
    ranked: int = 0
    bins: int = 1
    number_width: int = 1
    coded: Sequence[int] = ()
    one_hot: bool = False
    normalise_codes: bool = False
    settings: dict[str, Any] = field(default_factory=dict)

    @property
    def layout(self) -> Layout:
        unembedded = self.plain + (sum(self.coded) if self.one_hot else len(self.coded))
        level_widths = [width for width, counts in self.levels for _ in counts]
        return Layout(self.copies, unembedded, [self.number_width] * self.ranked, level_widths, self.outputs)

    def build_backbone(self, generator: torch.Generator) -> Backbone:
        layout = self.layout
        if self.backbone == "tabm":
            return TabM(self.copies, layout.inputs, self.outputs, self.members, self.widths, generator)
        if self.backbone == "mlp":
            normalised = layout.plain if self.normalise_codes else self.plain
            return PlainMLP(self.copies, layout.inputs, normalised, self.outputs, self.widths, generator)
        return _BACKBONES[self.backbone](layout, generator, **self.settings)

    def state(self) -> State:
        return {
            "backbone": self.backbone,
            "copies": self.copies,
            "plain": self.plain,
            "levels": self.levels,
            "outputs": self.outputs,
            "regression": self.regression,
            "widths": self.widths,
            "members": self.members,
            "ranked": self.ranked,
            "bins": self.bins,
            "number_width": self.number_width,
            "coded": self.coded,
            "one_hot": self.one_hot,
            "normalise_codes": self.normalise_codes,
            "settings": self.settings,
        }

    @classmethod
    def restore(cls, state: State) -> "Blueprint":
        return cls(
            backbone=state["backbone"],
            copies=state["copies"],
            plain=state["plain"],
            levels=state["levels"],
            outputs=state["outputs"],
            regression=state["regression"],
            widths=tuple(state["widths"]),
            members=state["members"],
            ranked=state["ranked"],
            bins=state["bins"],
            number_width=state["number_width"],
            coded=state["coded"],
            one_hot=state["one_hot"],
            normalise_codes=state["normalise_codes"],
            settings=state["settings"],
        )

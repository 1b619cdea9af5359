"""A recipe is the configuration of a pretraining run: the network's size, the optimiser's settings and the stages.

It is written as a TOML file, whose keys are the fields of `Recipe`, with the fields of `Architecture` under
`[network]` and those of `Stage` under each `[[stages]]`. The presets in `recipes/` are examples.
"""

import tomllib
from dataclasses import dataclass
from pathlib import Path

from tabatlas.core.errors import AtlasError, suggest
from tabatlas.networks.incontext.graph import Architecture

_PRESET_FOLDER = Path(__file__).parent / "recipes"
_MIN_ROWS = 16

_MIN_RATE_FACTOR = 0.01
"""The share of the peak learning rate at the very start and the very end of a run."""


@dataclass(frozen=True)
class Stage:
    """A part of the run whose tables have sizes in the same ranges.

    Attributes:
        until: The share of the run, from 0 to 1, at which the stage ends.
        rows: The fewest and the most rows of a table. Sizes are drawn uniformly on a logarithmic scale.
        columns: The fewest and the most columns.
        cells: About how many cells an episode has, which decides how many tables it holds.
    """

    until: float
    rows: tuple[int, int]
    columns: tuple[int, int]
    cells: int

    def __post_init__(self) -> None:
        if not _MIN_ROWS <= self.rows[0] <= self.rows[1]:
            raise ValueError(f"a stage has rows={self.rows}. Give [fewest, most], with at least {_MIN_ROWS} rows")
        if not 1 <= self.columns[0] <= self.columns[1]:
            raise ValueError(f"a stage has columns={self.columns}. Give [fewest, most], with at least 1 column")


@dataclass(frozen=True)
class Recipe:
    """Everything that decides a run, apart from its seed. Progress is the share of the run that is done, from 0 to 1.

    Attributes:
        network: The network's sizes.
        stages: The stages, in order.
        steps: The number of optimiser steps.
        rate: The peak learning rate.
        warm_up: The share of the run, at its start, over which the learning rate rises.
        decay: The share of the run, at its end, over which the learning rate falls.
        momentum: Muon's momentum.
        weight_decay: The weight decay of the matrices.
        clip: The largest norm of the gradient.
        average: The decay of the weights' exponential moving average. That average is what the run saves.
    """

    network: Architecture
    stages: tuple[Stage, ...]
    steps: int
    rate: float = 2e-3
    warm_up: float = 0.02
    decay: float = 0.4
    momentum: float = 0.95
    weight_decay: float = 0.02
    clip: float = 2.0
    average: float = 0.995

    def __post_init__(self) -> None:
        if not self.stages:
            raise ValueError("it has no stages. Add a [[stages]] table")
        if self.steps < 1:
            raise ValueError(f"it has steps={self.steps}. Give at least 1")
        for name, value in ("rate", self.rate), ("warm_up", self.warm_up), ("decay", self.decay):
            if value <= 0:
                raise ValueError(f"it has {name}={value}. Give a number above 0")

    def stage_at(self, progress: float) -> Stage:
        """Return the stage that the run is in."""
        for stage in self.stages:
            if progress < stage.until:
                return stage
        return self.stages[-1]

    def rate_at(self, progress: float) -> float:
        """Return the learning rate, which rises linearly, stays at its peak, and falls linearly."""
        rising = progress / self.warm_up
        falling = (1 - progress) / self.decay
        factor = min(rising, 1, falling)
        return self.rate * max(factor, _MIN_RATE_FACTOR)


def read_recipe(name: str) -> Recipe:
    """Read the preset called `name`, or else the TOML file at that path."""
    presets = {path.stem: path for path in sorted(_PRESET_FOLDER.glob("*.toml"))}
    path = presets.get(name, Path(name))
    if not path.is_file():
        raise AtlasError(f"The recipe {name!r} is neither a preset nor a file. {suggest(name, presets)}")
    try:
        settings = tomllib.loads(path.read_text(encoding="utf-8"))
        network = Architecture(**settings.pop("network", {}))
        stages = tuple(Stage(**stage) for stage in settings.pop("stages", []))
        return Recipe(network, stages, **settings)
    except (ValueError, TypeError, IndexError) as error:
        raise AtlasError(f"The recipe {path} is not valid: {error}.") from error

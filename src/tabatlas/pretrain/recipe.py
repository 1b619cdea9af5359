"""A pretraining run as configuration: the network's size, the optimiser's settings and the stages."""

import tomllib
from dataclasses import dataclass
from pathlib import Path

from tabatlas.core.errors import AtlasError, suggest
from tabatlas.networks.incontext.graph import Architecture

_PRESETS = Path(__file__).parent / "recipes"


@dataclass(frozen=True)
class Stage:
    """Tables of these sizes (log-uniform, ends included), until this share of the run has passed."""

    until: float
    rows: tuple[int, int]
    columns: tuple[int, int]
    cells: int

    def __post_init__(self) -> None:
        if not (16 <= self.rows[0] <= self.rows[1] and 1 <= self.columns[0] <= self.columns[1]):
            raise ValueError("a stage needs rising ranges, of at least 16 rows and 1 column")


@dataclass(frozen=True)
class Recipe:
    """The rate rises over the first `warm_up` of the run, holds, and falls to zero over the last `decay`."""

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
        if not self.stages or self.steps < 1 or min(self.rate, self.warm_up, self.decay) <= 0:
            raise ValueError("it needs a stage, and positive steps, rate, warm_up and decay")

    def stage_at(self, progress: float) -> Stage:
        return next((stage for stage in self.stages if progress < stage.until), self.stages[-1])

    def rate_at(self, progress: float) -> float:
        return self.rate * max(min(progress / self.warm_up, 1, (1 - progress) / self.decay), 0.01)


def read_recipe(name: str) -> Recipe:
    """A preset by name, or a TOML file."""
    presets = {path.stem: path for path in sorted(_PRESETS.glob("*.toml"))}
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

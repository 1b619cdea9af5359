"""Category maps under the user's own column names and values."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from tabatlas.blend.ensemble import Ensemble
from tabatlas.core.errors import AtlasError, suggest
from tabatlas.features.encoder import Encoder
from tabatlas.model.level_effects import LevelEffects, Map
from tabatlas.model.map_source import MapSource
from tabatlas.tables.frames import find_columns
from tabatlas.tables.levels import UNKNOWN
from tabatlas.tables.schema import Column, read_column

_MOST_SUGGESTED_FROM = 20_000


def mapped_columns(encoder: Encoder) -> dict[int, Column]:
    """The columns that have levels, by their position among the codes."""
    used = encoder.schema.used
    return {index: used[field.source] for index, field in enumerate(encoder.fields.codes) if used[field.source].levels}


class Maps:
    """Draws each column's map on first use, and keeps it. An `index` is a column's position among the codes."""

    def __init__(self, encoder: Encoder, effects: LevelEffects, ensemble: Ensemble, source: MapSource) -> None:
        self.effects = effects
        self.source = source
        self.columns = mapped_columns(encoder)
        self._schema = encoder.schema
        self._min_rows = encoder.min_rows
        self._responder = source.responder(ensemble)
        self._drawn: dict[int, Map] = {}
        self._variances: dict[int, float] = {}

    @classmethod
    def of_blend(cls, encoder: Encoder, effects: LevelEffects, ensemble: Ensemble) -> "Maps":
        """The maps of a blend that has just been fitted."""
        levels = [len(effects.counts[index]) for index in mapped_columns(encoder)]
        return cls(encoder, effects, ensemble, MapSource.choose(ensemble, levels))

    def of(self, index: int) -> Map:
        if index not in self._drawn:
            self._drawn[index] = self.effects.draw(index, self._responder)
        return self._drawn[index]

    def part(self, index: int, codes: np.ndarray) -> Map:
        """A map that is right for these codes at least."""
        if index in self._drawn or 2 * len(codes) > len(self.effects.counts[index]):
            return self.of(index)
        return self.effects.draw(index, self._responder, only=codes)

    def unknown_level_variance(self, index: int) -> float:
        if index not in self._variances:
            self._variances[index] = self.effects.unknown_level_variance(index, self._responder)
        return self._variances[index]

    def table(self, name: Hashable) -> pd.DataFrame:
        """A row for each level of the column, and a column for each axis of its map."""
        index = self._position(name)
        vectors = self.of(index).vectors[1:]
        names = [f"{self.columns[index].name}_{axis}" for axis in range(vectors.shape[1])]
        return pd.DataFrame(vectors, self._levels(index), names, copy=True)

    def neighbours(self, name: Hashable, value: Any, count: int) -> pd.DataFrame:
        """The `count` other levels nearest to `value`."""
        if not isinstance(count, int | np.integer) or count < 1:
            raise AtlasError(f"n={count!r} is not a whole number above 0.")
        index = self._position(name)
        levels = self._levels(index)
        codes = read_column(self.columns[index], pd.Series([value], name=name)).codes
        assert codes is not None
        if codes[0] == UNKNOWN:
            hint = suggest(value, levels[:_MOST_SUGGESTED_FROM].tolist(), 5)
            too_seldom = f", or in under {self._min_rows} rows" if self._min_rows > 1 else ""
            raise AtlasError(f"Column {name!r} never held {value!r} at fit{too_seldom}. {hint}")
        own = codes[0] - 1  # Codes count from 1, after the unknown level.
        vectors = self.of(index).vectors[1:]
        distances = np.linalg.norm(vectors - vectors[own], axis=1)
        order = np.argsort(distances, kind="stable")
        nearest = order[order != own][:count]
        rows = self.effects.counts[index][1:]
        return pd.DataFrame({"distance": distances[nearest], "rows": rows[nearest]}, levels[nearest])

    def _position(self, name: Hashable) -> int:
        everything = {column.name: column for column in self._schema.columns}
        (name,) = find_columns(pd.DataFrame(columns=list(everything)), [name])
        for index, column in self.columns.items():
            if column.name == name:
                return index
        raise AtlasError(
            f"Column {name!r} has no map: its kind is {everything[name].kind!r} ({everything[name].reason}). "
            "To give it one, fit with its kind set to 'category'."
        )

    def _levels(self, index: int) -> pd.Index:
        """The column's levels in the order of their codes. A missing level comes last."""
        column = self.columns[index]
        assert column.levels is not None
        return column.levels.values().rename(column.name)

"""Category maps under the user's own column names and values."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from tabatlas.core.errors import AtlasError, suggest
from tabatlas.features.encoder import Encoder
from tabatlas.insight.maps import Map, Surveyor, nearest
from tabatlas.learners.protocol import Predictor
from tabatlas.tables.frames import find_columns
from tabatlas.tables.levels import UNKNOWN
from tabatlas.tables.schema import Column, read_column


def mapped_columns(encoder: Encoder) -> dict[int, Column]:
    """The columns that have levels, by their position among the codes."""
    used = encoder.schema.used
    return {index: used[field.source] for index, field in enumerate(encoder.fields.codes) if used[field.source].levels}


class Maps:
    """Draws each column's map on first use, and keeps it."""

    def __init__(self, encoder: Encoder, surveyor: Surveyor, model: Predictor) -> None:
        self.encoder, self.surveyor, self.model = encoder, surveyor, model
        self.columns = mapped_columns(encoder)
        self._drawn: dict[int, Map] = {}
        self._cold: dict[int, float] = {}

    def of(self, index: int) -> Map:
        if index not in self._drawn:
            self._drawn[index] = self.surveyor.draw(index, self.model)
        return self._drawn[index]

    def part(self, index: int, codes: np.ndarray) -> Map:
        """A map that is right for these codes at least."""
        if index in self._drawn or 2 * len(codes) > len(self.surveyor.counts[index]):
            return self.of(index)
        return self.surveyor.draw(index, self.model, only=codes)

    def cold_variance(self, index: int) -> float:
        if index not in self._cold:
            self._cold[index] = self.surveyor.cold_variance(index, self.model)
        return self._cold[index]

    def position(self, name: Hashable) -> int:
        everything = {column.name: column for column in self.encoder.schema.columns}
        (name,) = find_columns(pd.DataFrame(columns=list(everything)), [name])
        for index, column in self.columns.items():
            if column.name == name:
                return index
        raise AtlasError(
            f"Column {name!r} has no map: its kind is {everything[name].kind!r} ({everything[name].reason}). "
            "To give it one, fit with its kind set to 'category'."
        )

    def values(self, index: int) -> pd.Index:
        """The column's levels in the order of their codes, from 1. A missing level comes last."""
        column = self.columns[index]
        assert column.levels is not None
        return column.levels.values().rename(column.name)

    def table(self, name: Hashable) -> pd.DataFrame:
        index = self.position(name)
        vectors = self.of(index).vectors[1:]
        names = [f"{self.columns[index].name}_{axis}" for axis in range(vectors.shape[1])]
        return pd.DataFrame(vectors, self.values(index), names, copy=True)

    def neighbours(self, name: Hashable, value: Any, count: int) -> pd.DataFrame:
        if not isinstance(count, int | np.integer) or count < 1:
            raise AtlasError(f"n={count!r} is not a whole number above 0.")
        index = self.position(name)
        codes = read_column(self.columns[index], pd.Series([value], name=name)).codes
        assert codes is not None
        if codes[0] == UNKNOWN:
            hint = suggest(value, self.values(index)[:20_000].tolist(), 5)
            raise AtlasError(f"Column {name!r} never held {value!r} at fit. {hint}")
        found, distances = nearest(self.of(index).vectors[1:], codes[0] - 1, count)
        return pd.DataFrame(
            {"distance": distances, "rows": self.surveyor.counts[index][found + 1]}, self.values(index)[found]
        )

"""`EntityVectors`: a table as numbers for another model, with each category replaced by its map."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from tabatlas.core.runtime import Runtime
from tabatlas.core.state import State
from tabatlas.features.rows import Rows
from tabatlas.learners.base import Predictor
from tabatlas.model.base import TableModel
from tabatlas.tables.layout import unique_names


@dataclass(frozen=True)
class Lookup(Predictor):
    """For each mapped column, by its position among the codes, a (codes, dimensions) table of vectors."""

    tables: dict[int, np.ndarray]

    def predict(self, rows: Rows) -> np.ndarray:
        vectors = [table[rows.codes[:, index]] for index, table in self.tables.items()]
        return np.hstack([np.empty((len(rows), 0)), *vectors])

    def state(self) -> State:
        return {"tables": [[index, table] for index, table in self.tables.items()]}


@dataclass(frozen=True, repr=False)
class EntityVectors(TableModel):
    """What `EntityEncoder` holds after a fit, as `model_`."""

    lookup: Lookup

    @property
    def predictor(self) -> Lookup:
        return self.lookup

    def transform(self, frame: pd.DataFrame, vectors: np.ndarray | None = None) -> np.ndarray:
        """The numbers and then the vectors, which are looked up unless they are given."""
        values = self.schema.read(frame)
        rows = self.encoder.encode(values, len(frame))
        columns = []
        for index in self._passed_numbers():
            field = self.encoder.fields.numbers[index]
            unscaled = values[field.source].numbers
            columns.append(unscaled if field.role == "value" and unscaled is not None else rows.numbers[:, index])
        return np.column_stack([*columns, self.lookup.predict(rows) if vectors is None else vectors])

    def output_names(self, input_names: Mapping[Hashable, Hashable]) -> list[str]:
        """A name for each column of `transform`. `input_names` gives what to call each of the schema's columns."""
        fields = self.encoder.fields
        parts = [(fields.numbers[index].source, fields.numbers[index].part) for index in self._passed_numbers()]
        for index, table in self.lookup.tables.items():
            parts += [(fields.codes[index].source, str(axis)) for axis in range(table.shape[1])]
        names = []
        for source, part in parts:
            words = [str(input_names[fields.names[source]]), part.replace(" ", "_")]
            names.append("_".join(word for word in words if word))
        return unique_names(names)

    def state(self) -> State:
        return super().state() | {"lookup": self.lookup.state()}

    @classmethod
    def restore(cls, state: State, runtime: Runtime) -> "EntityVectors":
        return cls(*cls.restore_shared(state), Lookup(dict(state["lookup"]["tables"])))

    def _passed_numbers(self) -> list[int]:
        """A category's character n-gram features are left out, since its vectors already reflect them."""
        used = self.schema.used
        numbers = self.encoder.fields.numbers
        return [index for index, field in enumerate(numbers) if used[field.source].kind != "category"]

"""The rows that a model learns from, before and after the schema has read them."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from tabatlas.core.errors import AtlasError, TableError
from tabatlas.core.limits import check_columns
from tabatlas.core.task import Task
from tabatlas.tables.schema import Schema, Values


@dataclass(frozen=True)
class TrainingData:
    """The user's table with its target, in the user's own values, and a weight above zero for each row."""

    frame: pd.DataFrame
    y: np.ndarray
    weights: np.ndarray
    task: Task
    target_name: str | None = None
    unlabelled: pd.DataFrame | None = None

    @classmethod
    def of(
        cls, frame: pd.DataFrame, y: np.ndarray, weights: np.ndarray, regression: bool, metric: str | None = None
    ) -> "TrainingData":
        """Rows of weight 0 are left out."""
        check_columns(frame.shape[1])
        if not weights.all():
            kept = weights > 0
            frame, y, weights = frame[kept], y[kept], weights[kept]
        if len(frame) < 2:
            raise AtlasError(f"Fitting needs at least 2 rows, and there are n_samples={len(frame)}.")
        return cls(frame, y, weights, Task.of(y, weights, regression, metric))

    @cached_property
    def coded_y(self) -> np.ndarray:
        """The target as learners see it: class codes, or a standardised number."""
        return self.task.encode(self.y)

    @property
    def target_numbers(self) -> np.ndarray:
        """The target as (rows, outputs) numbers, by which the schema tells ids from quantities."""
        return self.task.as_numbers(self.coded_y)


@dataclass(frozen=True)
class TypedTable:
    """Training data with the `values` of each column that its schema uses."""

    data: TrainingData
    schema: Schema
    values: list[Values]

    @classmethod
    def read(cls, data: TrainingData, schema: Schema) -> "TypedTable":
        if not schema.used:
            ignored = "; ".join(f"{column.name!r} is {column.reason}" for column in schema.columns[:5])
            raise TableError(
                f"There is no column to learn from ({ignored or 'none was given'}). Add one, or set kinds."
            )
        return cls(data, schema, schema.read(data.frame))

    def __len__(self) -> int:
        return len(self.data.y)

    def with_repeats_merged(self) -> "TypedTable":
        """One of each set of equal rows, with the set's weight, in an order that the caller's does not affect."""
        data = self.data
        _, kept, sets = np.unique(self._comparable_rows(), axis=0, return_index=True, return_inverse=True)
        if len(kept) < 2:
            return self
        y = data.y[kept]
        weights = np.bincount(sets, data.weights)
        task = Task.of(y, weights, data.task.is_regression, data.task.metric.name)
        merged = replace(data, frame=data.frame.iloc[kept], y=y, weights=weights, task=task)
        return TypedTable.read(merged, self.schema)

    def _comparable_rows(self) -> np.ndarray:
        """A matrix in which two rows are equal when the model could not tell them, or their targets, apart."""
        columns = [self.data.coded_y]
        for values in self.values:
            columns += [part for part in (values.numbers, values.codes) if part is not None]
        for values in self.values:
            if values.cells is not None:
                _, ranks = np.unique(values.cells.texts, return_inverse=True)
                columns.append(ranks[values.cells.positions])
        return np.nan_to_num(np.column_stack(columns), nan=np.inf)

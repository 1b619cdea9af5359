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
    """The user's table with its target, in the user's own values, and a weight above zero for each row.

    `origins` has, for each row that the user gave, the position of the row that stands for it here, or -1.
    """

    frame: pd.DataFrame
    y: np.ndarray
    weights: np.ndarray
    task: Task
    origins: np.ndarray
    target_name: str | None = None
    unlabelled: pd.DataFrame | None = None

    @classmethod
    def of(
        cls, frame: pd.DataFrame, y: np.ndarray, weights: np.ndarray, regression: bool, metric: str | None = None
    ) -> "TrainingData":
        """Rows of weight 0 are left out."""
        check_columns(frame.shape[1])
        kept = weights > 0
        origins = np.where(kept, kept.cumsum() - 1, -1)
        if not kept.all():
            frame, y, weights = frame[kept], y[kept], weights[kept]
        if len(frame) < 2:
            raise AtlasError(f"Fitting needs at least 2 rows, and there are n_samples={len(frame)}.")
        return cls(frame, y, weights, Task.of(y, weights, regression, metric), origins)

    @property
    def listings(self) -> np.ndarray:
        """For each row, how many of the user's rows it stands for."""
        return np.bincount(self.origins[self.origins >= 0])

    def by_users_row(self, values: np.ndarray) -> np.ndarray:
        """A value for each of the user's rows, from one for each row here. Those that were left out get NaN."""
        spread = values[self.origins]
        spread[self.origins < 0] = np.nan
        return spread

    def without(self, is_left_out: np.ndarray) -> "TrainingData":
        positions = np.where(is_left_out, -1, (~is_left_out).cumsum() - 1)
        return self._take(np.flatnonzero(~is_left_out), self.weights[~is_left_out], positions)

    def merged(self, sets: np.ndarray, weights: np.ndarray) -> "TrainingData":
        """The first row of each set, with these weights. `sets` has a code from 0 for each row."""
        _, first_rows = np.unique(sets, return_index=True)
        return self._take(first_rows, weights, sets)

    def _take(self, rows: np.ndarray, weights: np.ndarray, new_positions: np.ndarray) -> "TrainingData":
        origins = np.where(self.origins < 0, -1, new_positions[self.origins])
        y = self.y[rows]
        task = Task.of(y, weights, self.task.is_regression, self.task.metric.name)
        return replace(self, frame=self.frame.iloc[rows], y=y, weights=weights, task=task, origins=origins)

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

    @cached_property
    def value_codes(self) -> list[np.ndarray]:
        """For each used column, an int32 code from 0 that rows share when their values are equal."""
        columns = []
        for values in self.values:
            compared = values.codes if values.numbers is None else values.numbers
            if compared is None and values.cells is not None:
                compared = values.cells.positions
            columns.append(pd.factorize(compared, use_na_sentinel=False)[0].astype(np.int32))
        return columns

    def with_repeats_merged(self, *further_columns: np.ndarray) -> "TypedTable":
        """One of each set of equal rows, with the set's weight, in an order that the caller's does not affect."""
        _, sets = np.unique(np.column_stack([self._comparable_rows(), *further_columns]), axis=0, return_inverse=True)
        if sets.max() == 0:
            return self
        return TypedTable.read(self.data.merged(sets, np.bincount(sets, self.data.weights)), self.schema)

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

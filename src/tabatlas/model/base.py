"""`TableModel`: what every fitted model does with a table, whatever predictor is inside it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from tabatlas.core import progress
from tabatlas.core.errors import TableError
from tabatlas.core.licences import restrictions
from tabatlas.core.state import State
from tabatlas.core.task import Task
from tabatlas.features.encoder import Encoder
from tabatlas.features.rows import Rows
from tabatlas.learners.base import Predictor
from tabatlas.model.drift import Reference
from tabatlas.tables.levels import UNKNOWN
from tabatlas.tables.schema import Schema

_PIECE_ROWS = 50_000
_PIECE_CELLS = 2_000_000
_UNSEEN = "{share:.1%} of the rows ({count:,}) have a value of {subject!r} that was not seen at fit."
_UNSEEN_OR_RARE = "{share:.1%} of the rows ({count:,}) have a value of {subject!r} that was rare or not seen at fit."


@dataclass(frozen=True, repr=False)
class TableModel(ABC):
    """The encoder, which turns a table into `Rows`, and the task, which turns outputs into the user's terms.

    `reference` knows what the training rows were like. A model from a release that kept none has None.
    """

    encoder: Encoder
    task: Task
    target_name: str | None
    reference: Reference | None

    @property
    @abstractmethod
    def predictor(self) -> Predictor:
        """What turns `Rows` into outputs."""

    @property
    def schema(self) -> Schema:
        return self.encoder.schema

    @property
    def column_names(self) -> list[Hashable]:
        """All the columns of the training table, the ignored ones too."""
        return [column.name for column in self.schema.columns]

    @property
    def holds_rows(self) -> bool:
        """Whether it consults training rows, or their targets, when it predicts."""
        return self.predictor.holds_rows

    @property
    def restrictions(self) -> list[str]:
        """What the licences of its pretrained weights bar or demand."""
        return restrictions(self.predictor.licences)

    def licence_records(self) -> list[State]:
        """One record for each set of pretrained weights that the model contains."""
        return [
            {"part": part, "name": terms.name, "link": terms.link, "commercial": terms.commercial, "duty": terms.duty}
            for part, terms in self.predictor.licences.items()
        ]

    def named(self, frame: pd.DataFrame, has_names: bool = True, owner: str = "the model") -> pd.DataFrame:
        """The rows under the schema's column names. Where either side has no names, position decides."""
        names = self.column_names
        was_fitted_on_array = names == list(range(len(names)))
        shares_a_name = bool(set(map(str, names)) & set(map(str, frame.columns)))
        if has_names and (shares_a_name or not was_fitted_on_array):
            return frame
        if frame.shape[1] != len(names):
            raise TableError(
                f"X has {frame.shape[1]} features, but {owner} is expecting {len(names)} features as input."
            )
        return frame.set_axis(names, axis=1)

    def apply(self, frame: pd.DataFrame, function: Callable[[Rows], np.ndarray]) -> np.ndarray:
        """`function` of the encoded rows, a piece at a time. Levels that the fit never saw are counted and told."""
        if not len(frame):
            raise TableError("The table has no rows to predict.")
        values = self.schema.read(frame)
        if self.reference is not None:
            self.reference.warn(values)
        rows = self.encoder.encode(values, len(frame))
        del values  # They are a second copy of the rows.
        fields = self.encoder.fields
        template = _UNSEEN if self.encoder.min_rows == 1 else _UNSEEN_OR_RARE
        for field, count in zip(fields.codes, (rows.codes == UNKNOWN).sum(0), strict=True):
            if not field.also_number:
                progress.tally(progress.Count(template, int(count), len(rows), fields.names[field.source]))
        cells_a_row = len(fields.numbers) + len(fields.codes) + self.task.outputs
        size = min(_PIECE_ROWS, 1 + _PIECE_CELLS // cells_a_row)
        return np.concatenate([function(rows[start : start + size]) for start in range(0, len(rows), size)])

    def unseen(self, frame: pd.DataFrame) -> pd.Series:
        """For each category column, the share of the rows whose level was not seen at fit."""
        shares = {
            column.name: np.mean(values.codes == UNKNOWN)
            for column, values in zip(self.schema.used, self.schema.read(frame), strict=True)
            if values.codes is not None
        }
        return pd.Series(shares, dtype=float)

    def state(self) -> State:
        """A subclass adds its own parts."""
        return {
            "target": self.target_name,
            "licences": self.licence_records(),
            "encoder": self.encoder.state(),
            "task": self.task.state(),
            "reference": None if self.reference is None else self.reference.state(),
        }

    @staticmethod
    def restore_shared(state: State) -> tuple[Encoder, Task, str | None, Reference | None]:
        """The fields that all models have, in their order."""
        encoder = Encoder.restore(state["encoder"])
        reference = None if state["reference"] is None else Reference.restore(state["reference"], encoder.schema)
        return encoder, Task.restore(state["task"]), state["target"], reference

    def __repr__(self) -> str:
        task = "regression" if self.task.is_regression else f"classification among {self.task.outputs} classes"
        return f"<{type(self).__name__}: {task}, from {len(self.schema.used)} columns>"


class PredictingModel(TableModel):
    """A model that predicts the target."""

    @abstractmethod
    def bounds(self, rows: Rows, coverage: float, with_prediction: bool) -> np.ndarray:
        """What `predict_interval` gives, on the task's standardised scale."""

    @abstractmethod
    def quantiles(self, rows: Rows, levels: np.ndarray) -> np.ndarray:
        """What `predict_quantiles` gives, on the task's standardised scale."""

    def outputs(self, rows: Rows) -> np.ndarray:
        """What `predict` gives, as the task codes it."""
        return self.predictor.predict(rows)

    def predict(self, frame: pd.DataFrame) -> np.ndarray:
        """(rows,) numbers in the target's units, or (rows, classes) probabilities."""
        outputs = self.task.decode(self.apply(frame, self.outputs).astype(np.float64))
        if self.task.is_regression:
            return outputs
        return outputs / outputs.sum(1, keepdims=True)

    def predict_interval(self, frame: pd.DataFrame, coverage: float, with_prediction: bool = False) -> np.ndarray:
        """(rows, 2) lower and upper bounds of a number, or (rows, 3) with the prediction between them."""
        return self.task.unscale(self.apply(frame, lambda rows: self.bounds(rows, coverage, with_prediction)))

    def predict_quantiles(self, frame: pd.DataFrame, levels: np.ndarray) -> np.ndarray:
        """(rows, levels), in the target's units."""
        return self.task.unscale(self.apply(frame, lambda rows: self.quantiles(rows, levels)))

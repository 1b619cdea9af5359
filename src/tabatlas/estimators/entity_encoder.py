"""`EntityEncoder`: category maps as a scikit-learn transformer."""

from collections.abc import Hashable, Mapping
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from tabatlas.core.errors import AtlasError
from tabatlas.estimators.base import TableEstimator
from tabatlas.estimators.mapping import mapped_columns
from tabatlas.estimators.preparation import Options, Prepared
from tabatlas.features.rows import Rows
from tabatlas.insight.maps import Surveyor
from tabatlas.learners.catalogue import find_learner
from tabatlas.learners.protocol import Budget, Predictor, Runtime, State
from tabatlas.tables.layout import unique_names
from tabatlas.tables.target import guess_task

_LONG = 10_000
"""From here on, narrower networks do: five of them are trained, and only their maps are kept."""


class _Lookup(Predictor):
    """Each mapped column's (codes, dimensions) vectors. `out_of_fold` is the training rows' own, until it is taken."""

    def __init__(self, tables: dict[int, np.ndarray], out_of_fold: np.ndarray | None = None) -> None:
        self.tables, self.out_of_fold = tables, out_of_fold

    def predict(self, rows: Rows) -> np.ndarray:
        return np.hstack(
            [np.empty((len(rows), 0)), *(table[rows.codes[:, index]] for index, table in self.tables.items())]
        )

    def state(self) -> State:
        return {"tables": [list(pair) for pair in self.tables.items()]}


class EntityEncoder(TransformerMixin, TableEstimator):
    """Replaces each category column with its learned vectors, for any other model to use.

    Number columns pass through, dates become calendar parts, texts become spelling vectors, and ignored columns
    are dropped. `fit_transform` is cross-fitted: a row's vectors come from a network that never saw its target.
    It therefore differs from `fit` followed by `transform`, which would leak the target into the next model.
    """

    _saved_as = "entity-encoder"
    _predictor: _Lookup
    checkpoint = None

    def __init__(
        self,
        task: str = "auto",
        *,
        metric: str | None = None,
        group: Hashable | None = None,
        kinds: Mapping[Any, str] | None = None,
        device: str = "auto",
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        """`task` is "classification", "regression", or "auto" to tell by `y`. The rest are `AtlasRegressor`'s."""
        self.task = task
        self.metric = metric
        self.group = group
        self.kinds = kinds
        self.device = device
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        self.fit_transform(X, y)
        return self

    def fit_transform(self, X: Any, y: Any) -> np.ndarray:
        """Learn the vectors, and return the rows with out-of-fold ones."""
        self._fit(X, y, None)
        vectors, self._predictor.out_of_fold = self._predictor.out_of_fold, None
        return self._join(X, vectors)

    def transform(self, X: Any) -> np.ndarray:
        """New rows. A level that was not seen at fit gets zeros."""
        return self._join(X, None)

    def _join(self, X: Any, vectors: np.ndarray | None) -> np.ndarray:
        frame = self._frame(X)
        values, fields = self._encoder.schema.read(frame), self._encoder.fields
        rows = self._encoder.encode(values, len(frame))
        numbers: list[Any] = [
            values[fields.numbers[index].source].numbers
            if fields.numbers[index].role == "value"
            else rows.numbers[:, index]
            for index in self._passed()
        ]
        return np.column_stack([*numbers, self._predictor.predict(rows) if vectors is None else vectors])

    def _passed(self) -> list[int]:
        """A category's spelling is in its vectors already."""
        used = self._encoder.schema.used
        return [
            index for index, field in enumerate(self._encoder.fields.numbers) if used[field.source].kind != "category"
        ]

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        check_is_fitted(self)
        own = [column.name for column in self._encoder.schema.columns]
        named = hasattr(self, "feature_names_in_")
        given = list(input_features) if input_features is not None else own if named else [f"x{name}" for name in own]
        if len(given) != len(own):
            raise AtlasError(f"input_features should have length equal to the number of features, {len(own)}.")
        if named and given != own:
            raise AtlasError("input_features is not equal to feature_names_in_.")
        names, used, fields = dict(zip(own, given, strict=True)), self._encoder.schema.used, self._encoder.fields
        parts = [(fields.numbers[index].source, fields.numbers[index].part) for index in self._passed()]
        parts += [
            (fields.codes[index].source, str(axis))
            for index, table in self._predictor.tables.items()
            for axis in range(table.shape[1])
        ]
        labels = [
            "_".join(filter(None, [str(names[used[source].name]), part.replace(" ", "_")])) for source, part in parts
        ]
        return np.array(unique_names(labels), dtype=object)

    def _options(self, y: Any) -> Options:
        if self.task not in ("auto", "classification", "regression"):
            raise AtlasError(f"task={self.task!r} is unknown. Use 'auto', 'classification' or 'regression'.")
        guessed = (
            self.task == "auto"
            and y is not None
            and guess_task(pd.Series(np.ravel(np.asarray(y)), name="y")).regression
        )
        return Options(
            guessed or self.task == "regression", self.kinds, self.metric, False, self.group, "cross-fitting"
        )

    def _learn(self, prepared: Prepared, clock: Budget) -> _Lookup:
        problem, mapped = prepared.problem, list(mapped_columns(prepared.encoder))
        if not mapped:
            return _Lookup({})
        networks: Any = (
            find_learner("embedding").fit(problem, Budget(effort=1 if len(problem.rows) < _LONG else 0.45)).predictor
        )
        surveyor = Surveyor.fit(problem.fields, problem.rows, mapped, problem.seed)
        maps = {index: surveyor.draw(index, networks) for index in mapped}
        out_of_fold = np.empty((len(problem.rows), sum(found.vectors.shape[1] for found in maps.values())))
        for fold, split in enumerate(problem.splits):
            network = networks.copy(fold)
            own = _Lookup({index: surveyor.draw(index, network, like=found).vectors for index, found in maps.items()})
            out_of_fold[split.valid] = own.predict(problem.rows[split.valid])
        return _Lookup({index: found.vectors for index, found in maps.items()}, out_of_fold)

    def _restore_predictor(self, state: State, runtime: Runtime) -> _Lookup:
        return _Lookup(dict(state["tables"]))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags

"""`Problem`: what every learner is given."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tabatlas import defaults
from tabatlas.core.runtime import Runtime
from tabatlas.core.task import Task
from tabatlas.features.combinations import Group, GroupStatistics, statistic_targets
from tabatlas.features.pooling import pool_numbers
from tabatlas.features.rows import CodeField, Fields, Rows
from tabatlas.tables.levels import UNKNOWN
from tabatlas.validation.value import Split, Validation


@dataclass(frozen=True)
class Problem:
    """One encoded table with its validation.

    Attributes:
        fields: What each column of `rows` is.
        rows: The table as a block of numbers and a block of level codes.
        y: The target as the task codes it: class codes, or a standardised number.
        weights: The user's row weights, scaled to a mean of 1. Scores use these; training uses `loss_weights`.
        seed: The only source of randomness that a learner may use.
        unlabelled: Further rows without a target, if the user gave any.
        keep_rows: Whether the model may hold training rows, single targets, and statistics of only a few rows.
            If not, the rare values of `rows` are pooled already, and code 0 stands for the small levels as well.
    """

    task: Task
    fields: Fields
    rows: Rows
    y: np.ndarray
    weights: np.ndarray
    validation: Validation
    seed: int
    runtime: Runtime
    unlabelled: Rows | None = None
    keep_rows: bool = True

    @property
    def n_rows(self) -> int:
        return len(self.rows)

    @property
    def n_inputs(self) -> int:
        """The number of columns in `rows`, numbers and codes together."""
        return len(self.fields.numbers) + len(self.fields.codes)

    @property
    def splits(self) -> list[Split]:
        return self.validation.splits

    @property
    def min_rows(self) -> int:
        """The fewest rows that may be behind anything that a model keeps."""
        return 1 if self.keep_rows else defaults.PRIVACY_MIN_ROWS

    def targets(self, train: np.ndarray) -> np.ndarray:
        """`y` of these rows, for a learner that may keep its median. Without `keep_rows`, that is no row's own."""
        if self.task.loss == "absolute":
            return pool_numbers(self.y[train], self.min_rows)
        return self.y[train]

    @cached_property
    def loss_weights(self) -> np.ndarray:
        """The row weights under which the task's loss serves its metric."""
        return self.task.loss_weights(self.y, self.weights)

    @cached_property
    def numbers_with_gaps(self) -> list[int]:
        """The columns of `rows.numbers` that have a missing value."""
        return np.flatnonzero(np.isnan(self.rows.numbers).any(0)).tolist()

    @cached_property
    def unseen_held_out_rows(self) -> np.ndarray:
        """For each code column, how many held-out rows have a level that their split's training rows lack.

        Small levels that were pooled into the unknown one count too.
        """
        counts = np.zeros(len(self.fields.codes))
        for index, field in enumerate(self.fields.codes):
            codes = self.rows.codes[:, index]
            for train, valid in self.splits:
                is_unseen = np.bincount(codes[train], minlength=field.levels) == 0
                is_unseen[UNKNOWN] |= not self.keep_rows
                counts[index] += is_unseen[codes[valid]].sum()
        return counts

    def with_moments(self) -> "Problem":
        """The problem with one more code column, last, which has a level for each of the validation's moments."""
        moments = self.validation.moments
        assert moments is not None
        codes = np.column_stack([self.rows.codes, moments + 1]).astype(np.int32)
        field = CodeField(
            source=len(self.fields.names), levels=int(moments.max()) + 2, also_number=False, is_moment=True
        )
        fields = replace(self.fields, names=(*self.fields.names, "moment"), codes=(*self.fields.codes, field))
        return replace(self, fields=fields, rows=Rows(self.rows.numbers, codes))

    def sample(self, train: np.ndarray, size: int) -> np.ndarray:
        """At most `size` of the `train` rows, chosen as the validation prefers."""
        return self.validation.sample(train, size, self.seed)

    def statistics(self, groups: list[Group], train: np.ndarray) -> tuple[GroupStatistics, np.ndarray]:
        """Target statistics learned from the `train` rows, and those rows' own, which do not see their labels."""
        weights = self.loss_weights[train]
        targets = statistic_targets(self.task.as_numbers(self.y[train]), weights)
        folds = self.validation.inner[train]
        return GroupStatistics.fit(groups, self.rows.codes[train], targets, weights, folds, self.min_rows)

    def score(self, outputs: np.ndarray) -> float:
        """The metric, for outputs in the order of `validation.held_out`."""
        held_out = self.validation.held_out
        return self.task.score(self.y[held_out], outputs, self.weights[held_out])

    def error(self, outputs: np.ndarray) -> float:
        """What to minimise, for outputs in the order of `validation.held_out`."""
        held_out = self.validation.held_out
        return self.task.error(self.y[held_out], outputs, self.weights[held_out])

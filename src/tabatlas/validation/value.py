"""`Validation`: the splits that every learner shares, and the samples and weights that obey the same rule."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tabatlas.features.statistics import InnerFolds
from tabatlas.validation.scheme import Scheme


class Split(NamedTuple):
    """The positions of the rows to learn from, and of the rows held out."""

    train: np.ndarray
    valid: np.ndarray


class Bagging(NamedTuple):
    """A split for each model of a bag, and the models whose mean is the final predictor."""

    splits: list[Split]
    final: slice


@dataclass(frozen=True)
class Validation:
    """A scheme, applied to the rows of one table.

    Learners never look at the scheme. They take their samples, weights and folds from the methods here.

    Attributes:
        description: The held-out rows in words, such as "5 folds".
        situation: What they stand for, such as "later rows, up to 20 days ahead".
        units: A number for each row. Rows that share one (a group, a moment) are never parted by a split.
        inner: Which training rows a row's target statistics may learn from.
        final: The rows that the final model learns from, if that is not all of them.
        moments: A number from 0 for each row's period, where no row to be predicted lies in a training row's period.
    """

    scheme: Scheme
    description: str
    situation: str
    splits: list[Split] = field(repr=False)
    units: np.ndarray = field(repr=False)
    inner: InnerFolds = field(repr=False)
    final: np.ndarray | None = field(default=None, repr=False)
    moments: np.ndarray | None = field(default=None, repr=False)

    @cached_property
    def held_out(self) -> np.ndarray:
        """The held-out rows of all the splits, one split after another."""
        return np.concatenate([split.valid for split in self.splits])

    @property
    def all_rows(self) -> Split:
        """The split that a final model learns from, with no row held out."""
        rows = np.arange(len(self.units)) if self.final is None else self.final
        return Split(rows, np.arange(0))

    def by_row(self, outputs: np.ndarray) -> np.ndarray:
        """Outputs for `held_out` in the table's order: NaN for a row that was never held out, and else their mean."""
        sums = np.zeros((len(self.units), outputs.shape[1]))
        np.add.at(sums, self.held_out, outputs)
        counts = np.bincount(self.held_out, minlength=len(sums))[:, None]
        return sums / np.where(counts, counts, np.nan)

    @cached_property
    def ages(self) -> np.ndarray:
        """For each row, roughly the share of the rows that are later. All are 0 where time plays no part."""
        periods = self.inner.periods
        if periods is None:
            return np.zeros(len(self.units))
        return 1 - (periods + 1) / (periods.max() + 1)

    def recency_weights(self, half_life: float) -> np.ndarray:
        """A weight for each row, which halves with each `half_life` of its age."""
        return 0.5 ** (self.ages / half_life)

    def sample(self, rows: np.ndarray, size: int, seed: int) -> np.ndarray:
        """At most `size` of these rows, in their order: the newest, and among rows of one age a random choice."""
        if len(rows) <= size:
            return rows
        tie_breaks = np.random.default_rng(seed).random(len(rows))
        newest_first = np.lexsort((tie_breaks, self.ages[rows]))
        return rows[np.sort(newest_first[:size])]

    def bagging(self, repeats: int = 1) -> Bagging:
        """The splits for a learner whose final predictor is a mean of models, `repeats` of each kind.

        The models that have rows held out come first, with those of one split together.
        """
        if self._splits_learn_every_row and not self.scheme.is_forecast:
            # Between them, the fold models have learned from every row, so nothing needs a refit.
            return Bagging([split for split in self.splits for _ in range(repeats)], slice(None))
        validated = [split for split in self.splits for _ in range(max(1, repeats // 2))]
        refits = [self.all_rows] * repeats
        if self.scheme.is_forecast:  # A fold model has not seen the newest rows.
            return Bagging(validated + refits, slice(len(validated), None))
        return Bagging(validated + refits, slice(None))

    @cached_property
    def _splits_learn_every_row(self) -> bool:
        is_learned = np.zeros(len(self.units), bool)
        for split in self.splits:
            is_learned[split.train] = True
        return bool(is_learned[self.all_rows.train].all())

"""Finds the columns that restate the target. Each is judged without the model, so several cannot hide one another."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass

import numpy as np

from tabatlas import defaults
from tabatlas.core.task import Task
from tabatlas.diagnostics import association
from tabatlas.features.rows import Fields, Rows
from tabatlas.learners.problem import Problem

_CLOSELY = "it predicts it almost perfectly, and by itself"
_AS_BANDS = "its values stand for ranges of the target"
_AS_CLASS = "by itself, it tells almost perfectly which rows belong to a class"
_BY_GAPS = "whether it is missing gives the target away"


@dataclass(frozen=True)
class LeakSearch:
    """A random sample of a table's rows.

    Attributes:
        target: Class codes, or numbers in the target's own units.
        units: The rows' units, which in a forecast are moments.
        exempt: The columns that validation goes by. A target may well follow the time or the group.
    """

    task: Task
    fields: Fields
    rows: Rows
    target: np.ndarray
    units: np.ndarray
    is_forecast: bool
    exempt: tuple[Hashable, ...]

    @classmethod
    def of(cls, problem: Problem) -> "LeakSearch":
        size = min(
            problem.n_rows, int(np.clip(defaults.LEAK_SAMPLE_CELLS // problem.n_inputs, *defaults.LEAK_SAMPLE_ROWS))
        )
        sample = np.random.default_rng(problem.seed).choice(problem.n_rows, size, replace=False)
        task = problem.task
        scheme = problem.validation.scheme
        return cls(
            task=task,
            fields=problem.fields,
            rows=problem.rows[sample],
            target=task.unscale(problem.y[sample]) if task.is_regression else problem.y[sample],
            units=problem.validation.units[sample],
            is_forecast=scheme.is_forecast,
            exempt=(*scheme.time_columns, scheme.group_column),
        )

    def cautions(self) -> tuple[str, ...]:
        """A sentence for each column that restates the target, and for each pair that does so together."""
        names = self.fields.names
        reasons: dict[int, str] = {}
        for column, reason in self._reasons():
            if reason and names[column] not in self.exempt:
                reasons.setdefault(column, reason)
        alone = [
            f"{names[column]!r} may leak the target: {reason}. "
            "If it is not known at the time of predicting, ignore it and fit again."
            for column, reason in sorted(reasons.items())
        ]
        together = [
            f"{names[first]!r} and {names[second]!r} may leak the target: it can be worked out from the two. "
            "If either is not known at the time of predicting, ignore it and fit again."
            for first, second in self._pairs()
            if not {first, second} <= reasons.keys()
        ]
        return (*alone, *together)

    def _reasons(self) -> Iterator[tuple[int, str | None]]:
        """For each way to read each column, how that restates the target, if it does."""
        independent_rows = len(self.target) if self.is_forecast else len(np.unique(self.units))
        most_levels = min(
            max(defaults.LEAK_MAX_LEVELS, 2 * self.task.outputs), independent_rows // defaults.LEAK_UNITS_A_LEVEL
        )
        if most_levels < 2:
            return
        # A measurement with a few dozen values may tell classes apart honestly, and is not taken for a code.
        most_values = most_levels if self.task.is_regression else min(most_levels, 2 * self.task.outputs)
        for number_field, values in zip(self.fields.numbers, self.rows.numbers.T, strict=True):
            yield number_field.source, self._as_number(values)
            if number_field.role != "calendar":
                yield number_field.source, self._as_labels(values, most_values)
            yield number_field.source, self._by_gaps(np.isnan(values))
        for code_field, codes in zip(self.fields.codes, self.rows.codes.T, strict=True):
            if not code_field.also_number:
                yield code_field.source, self._as_labels(codes, most_levels)

    def _as_number(self, values: np.ndarray) -> str | None:
        is_given = ~np.isnan(values)
        if is_given.mean() < defaults.LEAK_FILLED_SHARE:
            return None
        if self.task.is_regression:
            leaks = (
                association.unexplained_by_line(values[is_given], self.target[is_given])
                < defaults.LEAK_NUMBER_UNEXPLAINED
            )
        else:
            leaks = association.overlap(self.target[is_given], values[is_given]) < defaults.LEAK_OVERLAP
        return _CLOSELY if leaks and not self._names_series(values) else None

    def _as_labels(self, values: np.ndarray, most_levels: int) -> str | None:
        labels = _few_labels(values, most_levels)
        if labels is None:
            return None
        if self.task.is_regression:
            reason = _AS_BANDS
            are_bands = association.overlap(labels, self.target) < defaults.LEAK_OVERLAP
            leaks = are_bands and association.bands_touch(labels, self.target)
        else:
            reason = _AS_CLASS
            marks_a_class = association.least_unexplained(self.target, labels) < defaults.LEAK_LABEL_UNEXPLAINED
            groups_the_classes = association.unexplained(labels, self.target) < defaults.LEAK_OVERLAP
            leaks = marks_a_class or groups_the_classes
        return reason if leaks and not self._names_series(values) else None

    def _by_gaps(self, is_missing: np.ndarray) -> str | None:
        if not is_missing.any():
            return None
        labels = is_missing.astype(np.int64)
        if self.task.is_regression:
            leaks = association.overlap(labels, self.target) < defaults.LEAK_OVERLAP
        else:
            leaks = association.least_unexplained(self.target, labels) < defaults.LEAK_MISSING_UNEXPLAINED
        return _BY_GAPS if leaks else None

    def _names_series(self, values: np.ndarray) -> bool:
        """Whether the same few values come back at every moment, once each. Series may differ widely in size."""
        moments = len(np.unique(self.units))
        if not self.is_forecast or moments == len(values):
            return False
        comes_back = len(np.unique(values)) * defaults.LEAK_UNITS_A_LEVEL <= len(values)
        return comes_back and len(np.unique(np.column_stack([self.units, values]), axis=0)) == len(values)

    def _pairs(self) -> list[tuple[int, int]]:
        """The pairs of columns whose sum, difference or product is the target, in any units."""
        if not self.task.is_regression:
            return []
        positions = [index for index, field in enumerate(self.fields.numbers) if field.role == "value"]
        sources = [self.fields.numbers[index].source for index in positions]
        low, high = np.quantile(self.target, [0.01, 0.99])
        is_ordinary = (low <= self.target) & (self.target <= high)  # One mistyped target must not hide a sum.
        numbers = self.rows.numbers[is_ordinary][:, positions].astype(np.float64)
        target = self.target[is_ordinary]
        return [
            (sources[first], sources[second])
            for first, second in association.best_pairs(numbers, target, defaults.LEAK_PAIR_CANDIDATES)
            if _restate_together(numbers[:, first], numbers[:, second], target)
        ]


def _few_labels(values: np.ndarray, most_levels: int) -> np.ndarray | None:
    """The values as labels. Among too many, one that is far the commonest may stand for "none", against the rest."""
    _, labels, counts = np.unique(values, return_inverse=True, return_counts=True)
    if len(counts) <= most_levels:
        return labels
    second, first = np.sort(counts)[-2:]
    if first < defaults.LEAK_COMMONEST_RATIO * second:
        return None
    return (labels == counts.argmax()).astype(np.int64)


def _restate_together(first: np.ndarray, second: np.ndarray, target: np.ndarray) -> bool:
    """A column that is enough by itself makes no pair with every other."""
    is_given = ~np.isnan(first + second)
    if is_given.mean() < defaults.LEAK_FILLED_SHARE:
        return False
    first, second, target = first[is_given], second[is_given], target[is_given]
    together = association.left_by_least_squares([first, second, first * second], target)
    alone = min(association.left_by_least_squares([values], target) for values in (first, second))
    return together < defaults.LEAK_PAIR_UNEXPLAINED and alone > 2 * defaults.LEAK_PAIR_UNEXPLAINED

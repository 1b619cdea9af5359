"""`Repeats`: a row that repeats a training row takes most of its prediction from that row's target.

Where a table has copies, the learners are trained for rows unlike any seen, and do not learn targets by heart.
This keeps what that would lose.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tabatlas import defaults
from tabatlas.core.state import State
from tabatlas.features.fingerprints import cell_prints
from tabatlas.features.rows import Fields, Rows
from tabatlas.learners.problem import Problem


@dataclass(frozen=True)
class Lookup:
    """The training rows by one way of matching them.

    Attributes:
        inputs: What must be equal, as positions among a row's numbers and then its codes.
        prints: The sorted fingerprints of the training rows in those inputs.
        targets: For each, the mean target as (prints, outputs).
    """

    inputs: np.ndarray
    prints: np.ndarray
    targets: np.ndarray


@dataclass(frozen=True)
class Repeats:
    """The first of the `lookups` that knows a row answers for it, with a share of `trust` beside the blend's."""

    lookups: tuple[Lookup, ...]
    trust: float

    def adjust(self, rows: Rows, outputs: np.ndarray) -> np.ndarray:
        cells = _cell_prints(rows)
        remembered = outputs.copy()
        for lookup in reversed(self.lookups):
            prints = cells[:, lookup.inputs].sum(1)
            places = np.minimum(np.searchsorted(lookup.prints, prints), len(lookup.prints) - 1)
            is_known = lookup.prints[places] == prints
            remembered[is_known] = lookup.targets[places[is_known]]
        return outputs + self.trust * (remembered - outputs)

    def state(self) -> State:
        lookups = [{"inputs": one.inputs, "prints": one.prints, "targets": one.targets} for one in self.lookups]
        return {"lookups": lookups, "trust": self.trust}

    @classmethod
    def restore(cls, state: State) -> "Repeats":
        lookups = tuple(Lookup(saved["inputs"], saved["prints"], saved["targets"]) for saved in state["lookups"])
        return cls(lookups, state["trust"])


class FittedRepeats(NamedTuple):
    """`score` is that of the held-out rows which have a copy, each predicted with the help of its copies."""

    repeats: Repeats
    score: float


def fit_repeats(problem: Problem, listings: np.ndarray, held_out: np.ndarray) -> FittedRepeats | None:
    """`listings` counts the user's rows behind each training row. It is None if matching a row would not help."""
    copies = problem.validation.scheme.copies
    if copies is None or not problem.keep_rows:
        return None
    cells = _cell_prints(problem.rows)
    targets = problem.task.as_numbers(problem.y)
    of_copies = np.full(targets.shape, np.nan)
    lookups = []
    for match in copies.matches[: defaults.REPEATS_MAX_LOOKUPS]:
        inputs = _inputs_of(problem.fields, match.columns)
        own = targets[match.rows]
        prints, sets = np.unique(cells[np.ix_(match.rows, inputs)].sum(1), return_inverse=True)
        counts = np.bincount(sets, listings[match.rows])[:, None]
        sums = np.column_stack([np.bincount(sets, listings[match.rows] * column) for column in own.T])
        lookups.append(Lookup(inputs, prints, sums / counts))
        is_first_match = (counts[sets, 0] > 1) & np.isnan(of_copies[match.rows, 0])
        others = (sums[sets] - own) / np.maximum(counts[sets] - 1, 1)
        of_copies[match.rows[is_first_match]] = others[is_first_match]

    has_copy = ~np.isnan(of_copies[problem.validation.held_out, 0])
    if not has_copy.any():
        return None
    rows = problem.validation.held_out[has_copy]
    y = problem.y[rows]
    weights = problem.weights[rows] * listings[rows]

    def outputs(trust: float) -> np.ndarray:
        return (1 - trust) * held_out[has_copy] + trust * of_copies[rows]

    trusts = [trust for trust in defaults.REPEATS_TRUSTS if trust < 1 or problem.task.is_regression]
    trust = min(trusts, key=lambda trust: problem.task.error(y, outputs(trust), weights))
    if not trust:
        return None
    score = problem.task.score(y, outputs(trust), weights)
    is_rounding = score < 1e-9 * problem.task.scale and problem.task.is_regression
    return FittedRepeats(Repeats(tuple(lookups), trust), 0.0 if is_rounding else score)


def _inputs_of(fields: Fields, columns: tuple[int, ...]) -> np.ndarray:
    """The inputs that are made from these columns. Where a label has a code, its n-gram features add nothing."""
    labelled = {field.source for field in fields.codes}
    sources = [-1 if field.role == "ngram" and field.source in labelled else field.source for field in fields.numbers]
    sources += [field.source for field in fields.codes]
    return np.flatnonzero(np.isin(sources, columns))


def _cell_prints(rows: Rows) -> np.ndarray:
    """(rows, numbers + codes). NaN and zero each have several bit patterns, so they are first given one."""
    numbers = np.where(np.isnan(rows.numbers), np.float32(np.inf), rows.numbers + np.float32(0))
    bits = np.hstack([numbers.view(np.int32), rows.codes.astype(np.int32, copy=False)])
    return cell_prints(bits, np.arange(bits.shape[1]))

"""From a checked table, target and weights to the `Problem` that the learners get."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from tabatlas.blend import splits
from tabatlas.core.errors import AtlasError
from tabatlas.core.task import Task
from tabatlas.features.encoder import Encoder
from tabatlas.learners.protocol import Problem, Runtime
from tabatlas.tables.cells import Cells
from tabatlas.tables.formats import Conventions, recognise
from tabatlas.tables.frames import find_columns
from tabatlas.tables.levels import Levels
from tabatlas.tables.schema import Schema, Values

_TINY = 50
"""Up to this many rows, one repeated row on both sides of a split would sway the leaderboard."""


@dataclass(frozen=True)
class Options:
    """The estimator's settings that bear on preparation. `time=False` rules out validation by time."""

    regression: bool
    kinds: Mapping[Any, str] | None
    metric: str | None = None
    time: Hashable | None = None
    group: Hashable | None = None
    purpose: Literal["blend", "context", "cross-fitting"] = "blend"


@dataclass(frozen=True)
class Prepared:
    encoder: Encoder
    problem: Problem
    validation: splits.Validation


def prepare(
    frame: pd.DataFrame, y: np.ndarray, weights: np.ndarray, options: Options, seed: int, runtime: Runtime
) -> Prepared:
    if not weights.all():
        frame, y, weights = frame[weights > 0], y[weights > 0], weights[weights > 0]
    if len(frame) < 2:
        raise AtlasError(f"Fitting needs at least 2 rows, and there are n_samples={len(frame)}.")
    task = Task.of(y, weights, options.regression, options.metric)
    schema = Schema.infer(frame, task.as_numbers(task.encode(y)), options.kinds)
    values, rng = schema.read(frame), np.random.default_rng(seed)
    validation = _named_validation(frame, options, rng) or _chronological(schema, values, options)
    if validation is None and options.purpose == "blend" and len(frame) <= _TINY:
        kept, weights = _merge_repeats(values, task.encode(y), weights)
        values, y = schema.read(frame.iloc[kept]), y[kept]
        task = Task.of(y, weights, options.regression, options.metric)
    if options.purpose == "context":  # The network's own quantiles, as the reference implementation gives them.
        task = replace(task, floor=-np.inf)
    coded = task.encode(y)
    validation = validation or splits.at_random(coded, rng, all_folds=options.purpose == "cross-fitting")
    encoder, rows = Encoder.fit(schema, values, len(y), forecasting=validation.inner.ordered)
    problem = Problem(
        task, encoder.fields, rows, coded, weights / weights.mean(), validation.splits, validation.inner, seed, runtime
    )
    return Prepared(encoder, problem, validation)


def _named_validation(frame: pd.DataFrame, options: Options, rng: np.random.Generator) -> splits.Validation | None:
    timed = options.time is not None and options.time is not False
    if timed and options.group is not None:
        raise AtlasError(
            "Validation goes by time or by group, not both. Keep the one that matches how you will predict."
        )
    if options.group is not None:
        (name,) = find_columns(frame, [options.group])
        cells = Cells.of(frame[name])
        return splits.by_group(
            Levels.learn(cells).encode(cells) - 1, str(name), rng, options.purpose == "cross-fitting"
        )
    if not timed:
        return None
    (name,) = find_columns(frame, [options.time])
    return splits.by_time(_times(frame, name, options.kinds or {}), str(name))


def _times(frame: pd.DataFrame, name: Hashable, kinds: Mapping[Any, str]) -> np.ndarray:
    """A column's dates or numbers, whether or not the models use it."""
    stated = dict(zip(find_columns(frame, list(kinds)), kinds.values(), strict=True)).get(name, "")
    found = recognise(frame[name])
    if found.type == "words":
        raise AtlasError(f"The time column {name!r} holds neither dates nor numbers. Choose another column.")
    kind = stated if stated.startswith("date") else "number" if found.type == "number" else "date"
    (column,) = Schema.infer(frame[[name]], kinds={name: kind}).columns
    return column.format.read(frame[name], Conventions.of(frame))


def _chronological(schema: Schema, values: list[Values], options: Options) -> splits.Validation | None:
    """Validation by the first date column that the rows are sorted by."""
    for column, found in zip(schema.used, values, strict=True) if options.time is None else ():
        if column.format.type == "date" and found.numbers is not None and splits.in_time_order(found.numbers):
            return splits.by_time(found.numbers, str(column.name))
    return None


def _merge_repeats(values: list[Values], y: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """One of each set of equal rows, in an order that the caller's does not affect, with the set's weight."""
    parts = [y] + [part for found in values for part in (found.numbers, found.codes) if part is not None]
    parts += [
        np.unique(found.cells.texts, return_inverse=True)[1][found.cells.positions] for found in values if found.cells
    ]
    _, kept, owners = np.unique(
        np.nan_to_num(np.column_stack(parts), nan=np.inf), axis=0, return_index=True, return_inverse=True
    )
    return (kept, np.bincount(owners, weights)) if len(kept) > 1 else (np.arange(len(y)), weights)

"""The encoding of a fit with `keep_rows=False`: no learner is shown a label or a number that only a few rows hold."""

from dataclasses import replace

import numpy as np

from tabatlas import defaults
from tabatlas.core import progress
from tabatlas.core.errors import AtlasError
from tabatlas.features.encoder import Encoder
from tabatlas.features.pooling import pool_numbers, pool_rows
from tabatlas.features.rows import Rows
from tabatlas.tables.formats import typical_size
from tabatlas.tables.levels import UNKNOWN
from tabatlas.tables.schema import Column
from tabatlas.tables.training import TrainingData, TypedTable


def encode_pooled(table: TypedTable, forecasting: bool, held_out_rows: int) -> tuple[Encoder, Rows]:
    """An encoder that knows no small level and no single row's number, and the training rows with those pooled."""
    _check_size(table.data, held_out_rows)
    _check_weights(table.data.weights)
    min_rows = defaults.PRIVACY_MIN_ROWS
    encoder, rows = Encoder.fit(table.schema, table.values, len(table), forecasting, min_rows)
    rows = pool_rows(rows, table.data.weights, min_rows)

    used = [
        _with_pooled_typical(column, values.numbers)
        for column, values in zip(table.schema.used, table.values, strict=True)
    ]
    for field, codes in zip(encoder.fields.codes, rows.codes.T, strict=True):
        used[field.source], codes[:] = _without_absent_levels(used[field.source], codes)
    by_name = {column.name: column for column in used}
    columns = [by_name.get(column.name) or _with_pooled_typical(column, None) for column in table.schema.columns]
    return encoder.with_schema(replace(table.schema, columns=tuple(columns))), rows


def _check_size(data: TrainingData, held_out_rows: int) -> None:
    """A fold model must have rows enough too, and a class cannot be pooled as a level can."""
    min_rows = defaults.PRIVACY_MIN_ROWS
    if len(data.y) < 2 * min_rows:
        raise AtlasError(f"keep_rows=False needs at least {2 * min_rows} different rows, and there are {len(data.y)}.")
    if held_out_rows < 2 * min_rows:
        raise AtlasError(f"keep_rows=False needs at least {2 * min_rows} held-out rows, and there are {held_out_rows}.")
    if data.task.classes is None:
        return
    counts = np.bincount(data.coded_y)
    if counts.min() < min_rows:
        rarest = data.task.classes.tolist()[counts.argmin()]
        raise AtlasError(
            f"With keep_rows=False every class needs at least {min_rows} rows, and {rarest!r} has {counts.min()}. "
            "Merge the rare classes, or leave out their rows."
        )


def _check_weights(weights: np.ndarray) -> None:
    if weights.max() > defaults.PRIVACY_MAX_WEIGHT_SHARE * weights.sum():
        raise AtlasError(
            f"One row has {weights.max() / weights.sum():.0%} of the sample weight, so the model would give its "
            "target away in spite of keep_rows=False. Cap the weights."
        )
    ratio = weights.max() / np.median(weights)
    if ratio > defaults.PRIVACY_MIN_ROWS:
        progress.warn(
            f"The heaviest row weighs as much as {ratio:,.0f} typical ones. Even with keep_rows=False, predictions for "
            "rows like it may come close to its own target. Cap the weights if that matters."
        )


def _with_pooled_typical(column: Column, numbers: np.ndarray | None) -> Column:
    """A column's typical size is one of its cells. Only a column that is read as numbers needs one."""
    typical = 0.0
    if numbers is not None and column.format.typical:
        typical = typical_size(pool_numbers(numbers, defaults.PRIVACY_MIN_ROWS))
    return replace(column, format=replace(column.format, typical=typical))


def _without_absent_levels(column: Column, codes: np.ndarray) -> tuple[Column, np.ndarray]:
    """The column with only the labels that `codes` still hold, and the codes numbered to match."""
    if column.levels is None:  # The codes are those of a calendar part.
        return column, codes
    present = np.union1d(codes, [UNKNOWN])
    labels = tuple(column.levels.labels[code - 1] for code in present[1:])
    return replace(column, levels=replace(column.levels, labels=labels)), np.searchsorted(present, codes)

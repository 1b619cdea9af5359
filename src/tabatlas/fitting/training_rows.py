"""Which of the user's rows a blend learns from: it takes each record once, however often that was listed."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from tabatlas import defaults
from tabatlas.core import progress
from tabatlas.tables.cells import Cells
from tabatlas.tables.frames import find_columns
from tabatlas.tables.schema import Schema
from tabatlas.tables.training import TrainingData, TypedTable
from tabatlas.validation.copies import equal_rows
from tabatlas.validation.scheme import Scheme, ValidationOptions
from tabatlas.validation.sets import sets_of


def typed_table(data: TrainingData, kinds: Mapping[Any, str] | None, options: ValidationOptions) -> TypedTable:
    """The data as its own schema reads it. Rows that are only to be scored have no say in the schema."""
    learned = data
    if options.given is not None and options.given.only_scores:
        ((train, _),) = options.given.among(data.origins)
        learned = data.without(~np.isin(np.arange(len(data.y)), train))
    return TypedTable.read(data, Schema.infer(learned.frame, learned.target_numbers, kinds))


def without_exact_copies(table: TypedTable, kinds: Mapping[Any, str] | None, options: ValidationOptions) -> TypedTable:
    """A copy is no further evidence, so the row that stays has the mean of the weights.

    The schema is then decided again, since copies make a row id or an amount look like a category.
    """
    if options.given is not None:
        return table
    frame = table.data.frame
    named = find_columns(frame, [*options.time_names, *([] if options.group is None else [options.group])])
    sets = equal_rows(table, *(Cells.of(frame[name]).positions for name in named))
    if sets.max() + 1 == len(table):
        return table
    weights = np.bincount(sets, table.data.weights) / np.bincount(sets)
    merged = table.data.merged(sets, weights)
    schema = Schema.infer(merged.frame, merged.target_numbers, kinds)
    if not _tells_rows_apart(table, schema):  # They match by an id alone, so they are the rows of an entity.
        return table
    return TypedTable.read(merged, schema)


def without_entity_labels(table: TypedTable, scheme: Scheme, options: ValidationOptions) -> TypedTable:
    """For a model without rows. What is learned of a patient's number is that patient's target, however many visits."""
    is_labelled = any(column.name == scheme.group_column and column.kind != "number" for column in table.schema.used)
    if options.group is not None or not is_labelled or len(table.schema.used) == 1:
        return table
    reason = "each of its values has a target of its own, which keep_rows=False leaves out"
    progress.warn(f"{scheme.group_column!r} is ignored: {reason}. To keep it, name it with group= (--group).")
    columns = [
        replace(column, kind="ignore", reason=reason, levels=None) if column.name == scheme.group_column else column
        for column in table.schema.columns
    ]
    return TypedTable.read(table.data, Schema(tuple(columns)))


def without_repeats_if_tiny(table: TypedTable, scheme: Scheme, options: ValidationOptions) -> TypedTable:
    """In a tiny table, copies cannot be told from rows that repeat by nature, and one of either would sway a score.

    Repeats become a weight, so that either way of giving them makes the same model. The user's splits stay as given.
    """
    if not scheme.is_random:
        return table
    if options.given is None:
        return table.with_repeats_merged() if len(table) <= defaults.VALIDATION_TINY_ROWS else table
    if len(table) <= defaults.VALIDATION_TINY_ROWS_WHEN_SPLIT:
        return table.with_repeats_merged(*options.given.memberships(table.data.origins))
    return table


def _tells_rows_apart(table: TypedTable, schema: Schema) -> bool:
    """Whether the columns that this schema uses have nearly as many different rows as all of the table's."""
    names = {column.name for column in schema.used}
    kept = [codes for column, codes in zip(table.schema.used, table.value_codes, strict=True) if column.name in names]
    return bool(kept) and sets_of(*kept).max() >= defaults.COPIES_MIN_DISTINCT_SHARE * sets_of(*table.value_codes).max()

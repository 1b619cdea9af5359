"""Finds the column of an entity that has several rows and one target, such as a patient with eight visits.

A model is of use only for the entities whose target is not yet known, so whole entities must be held out.
"""

from typing import NamedTuple

import numpy as np

from tabatlas import defaults
from tabatlas.tables.names import word_set, words_in
from tabatlas.tables.schema import Column, Values
from tabatlas.tables.training import TypedTable
from tabatlas.validation.copies import Copies
from tabatlas.validation.sets import Likeness, Targets, first_rows, is_repeated, sets_of

_SUBJECTS = word_set(
    "patient subject participant respondent donor volunteer person individual speaker animal mouse rat"
)
_LABEL_WORDS = {"id", "no", "nr", "nbr", "num", "number", "name"}


class Entity(NamedTuple):
    """`column` is a position among the schema's used columns, and `rows` are those that have a value in it.

    With `owns_target`, the target is the same in all of an entity's rows. Otherwise it is only much alike.
    """

    column: int
    rows: np.ndarray
    owns_target: bool


def find_entity(table: TypedTable, copies: Copies) -> Entity | None:
    """Of the columns that qualify, labels come before measurements, and then the one with the fewest values."""
    if len(table.values) == 1:  # There would be nothing to tell of a new entity.
        return None
    targets = Targets(table.data.coded_y, table.data.task.is_regression)
    originals = first_rows(copies.sets)
    judged = (_as_entity(table, index, targets, originals) for index in range(len(table.values)))

    def preference(entity: Entity) -> tuple[bool, bool, int]:
        is_measurement = table.values[entity.column].cells is None
        return not entity.owns_target, is_measurement, table.value_codes[entity.column].max()

    return min((entity for entity in judged if entity is not None), key=preference, default=None)


def _as_entity(table: TypedTable, index: int, targets: Targets, originals: np.ndarray) -> Entity | None:
    """A measurement that rows share can stand for an entity too. Copies share theirs, so only `originals` count."""
    column = table.schema.used[index]
    values = table.values[index]
    has_value = _has_value(column, values)
    rows = np.flatnonzero(has_value)
    if values.cells is None:
        if len(table) <= defaults.VALIDATION_TINY_ROWS:  # Its copies have not been looked for.
            return None
        rows = originals[has_value[originals]]
    sets = sets_of(table.value_codes[index][rows])
    if not _could_be_entities(column, sets, targets, len(table)):
        return None
    likeness = targets.likeness(sets, rows)
    marks_one_target = np.ptp(targets.codes[rows]) == 0  # As a date of leaving does, which is rather a leak.
    if likeness is None or marks_one_target:
        return None
    owns_target = likeness.mismatch <= defaults.ENTITY_MAX_MISMATCH or (values.cells is None and likeness.is_revised)
    if owns_target and values.numbers is not None:
        owns_target = not _follows_smoothly(values.numbers[rows], targets.ranks[rows])
    if owns_target or _is_subject_of_a_study(column, likeness):
        return Entity(index, np.flatnonzero(has_value), owns_target)
    return None


def _has_value(column: Column, values: Values) -> np.ndarray:
    if values.numbers is not None:
        return ~np.isnan(values.numbers)
    if values.codes is not None and column.levels is not None:
        return values.codes <= column.levels.count
    assert values.cells is not None
    return np.array(list(map(bool, values.cells.texts)))[values.cells.positions]


def _could_be_entities(column: Column, sets: np.ndarray, targets: Targets, table_rows: int) -> bool:
    """A few large sets are rather a category, and one set for each class is rather the target under another name."""
    sizes = np.bincount(sets)
    is_named_so = not (_SUBJECTS | _LABEL_WORDS).isdisjoint(words_in(column.name))
    fewest = defaults.ENTITY_MIN_COUNT if is_named_so else defaults.ENTITY_MIN_UNNAMED_COUNT
    if len(sizes) < fewest or sizes.max() > defaults.ENTITY_MAX_ROWS_SHARE * table_rows:
        return False
    if not targets.is_regression and len(sizes) < 2 * targets.distinct:
        return False
    return bool(is_repeated(sets).sum() >= defaults.ENTITY_MIN_REPEATED_SHARE * table_rows)


def _follows_smoothly(numbers: np.ndarray, ranks: np.ndarray) -> bool:
    """Whether neighbouring values have like targets. The column then explains the target, rather than labels it."""
    _, in_order = np.unique(numbers, return_index=True)
    steps = np.diff(ranks[in_order])
    return bool(np.square(steps).mean() < defaults.ENTITY_MIN_ROUGHNESS * 2 * ranks[in_order].var())


def _is_subject_of_a_study(column: Column, likeness: Likeness) -> bool:
    """The subjects of a study stand for others, so a target that mostly goes with the subject is enough."""
    words = set(words_in(column.name)) - _LABEL_WORDS - {"code"}
    return len(words) == 1 and words <= _SUBJECTS and likeness.spread <= defaults.ENTITY_PERSON_MAX_SPREAD

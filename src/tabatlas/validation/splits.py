"""From a scheme and a table to the splits."""

from dataclasses import replace

import numpy as np

from tabatlas.core.metrics import counted
from tabatlas.tables.training import TypedTable
from tabatlas.validation.columns import read_groups, read_times
from tabatlas.validation.folds import at_random, by_group
from tabatlas.validation.given import GivenSplits
from tabatlas.validation.scheme import Scheme
from tabatlas.validation.sets import joined
from tabatlas.validation.value import Split, Validation
from tabatlas.validation.windows import by_time


def make_validation(table: TypedTable, scheme: Scheme, seed: int, folds: int | None = None) -> Validation:
    """With a number of `folds`, there are that many folds or windows, however long the table is."""
    rng = np.random.default_rng(seed)
    copies = None if scheme.copies is None else scheme.copies.sets
    groups = None if scheme.group_column is None else read_groups(table, scheme.group_column)
    if scheme.is_forecast:
        return by_time(scheme, read_times(table, scheme.time_columns), groups, rng, folds)
    if groups is None:
        return at_random(scheme, table.data.coded_y, rng, folds, copies)
    return by_group(scheme, groups if copies is None else joined(groups, copies), rng, folds)


def with_given_splits(validation: Validation, given: GivenSplits, origins: np.ndarray) -> Validation:
    """The user's splits in place of the scheme's. The scheme still says what each row may learn from."""
    splits = [Split(train, valid) for train, valid in given.among(origins)]
    validation = replace(validation, situation="rows like those that you held out", splits=splits, moments=None)
    if given.only_scores:
        (split,) = splits
        return replace(validation, description=counted(len(split.valid), "given row"), final=split.train)
    return replace(validation, description=counted(len(splits), "given split"))

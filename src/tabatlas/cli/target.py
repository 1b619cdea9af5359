"""A file's rows, parted into columns to learn from and a target."""

from collections.abc import Hashable

import numpy as np
import pandas as pd

from tabatlas.core.display import say
from tabatlas.core.errors import AtlasError
from tabatlas.tables.cells import Cells, spell
from tabatlas.tables.frames import find_columns
from tabatlas.tables.outliers import find_outliers
from tabatlas.tables.target import read_labels, read_numbers


def column(cells: pd.DataFrame, name: Hashable) -> pd.Series:
    (label,) = find_columns(cells, [name])
    return cells[label]


def labelled_rows(
    cells: pd.DataFrame,
    target: pd.Series,
    regression: bool,
    classes: np.ndarray | None = None,
    missing: str = "auto",
    *,
    keep_outliers: bool = False,
) -> tuple[pd.DataFrame, pd.Series]:
    """The other columns and the target's values, for the rows that have one. The rest are counted.

    `missing` is a value that stands for a missing target, "auto" or "none". Rows of totals and of codes for
    missing are looked for and left out too, unless it is "none" or `keep_outliers` is true.
    """
    X = cells.drop(columns=target.name)
    if missing not in ("auto", "none"):
        target = target.mask(_is_spelled(target, missing))
    unknown_classes = 0
    if regression:
        y = pd.Series(read_numbers(target), name=target.name)
    else:
        y, unknown_classes = read_labels(target, classes)
    if unknown_classes:
        say(f"Left out {unknown_classes:,} rows of classes that the model never saw.")
    known = y.notna().to_numpy()
    if not known.any():
        raise AtlasError(f"No row has a usable value of {target.name!r}. Choose another target.")
    empty = int((~known).sum()) - unknown_classes
    if empty:
        say(f"Left out {empty:,} rows that have no {target.name}.")
    if regression and missing != "none" and not keep_outliers:
        known = known & ~_codes_and_totals(y, X)
    if known.all():
        return X, y.infer_objects()
    return X[known], y[known].infer_objects()


def _is_spelled(target: pd.Series, value: str) -> np.ndarray:
    """Which cells hold this value, in any letter case."""
    cells = Cells.of(target)
    wanted = spell(value).casefold()
    return np.array([text.casefold() == wanted for text in cells.texts])[cells.positions]


def _codes_and_totals(y: pd.Series, X: pd.DataFrame) -> np.ndarray:
    """Which rows a fit would leave out. Wild values stay as they are, so that a score is never flattered."""
    outliers = find_outliers(y.to_numpy(), X)
    for finding in outliers.describe_left_out():
        say(f"{finding}; to keep such rows, pass --missing-target none.")
    return outliers.left_out

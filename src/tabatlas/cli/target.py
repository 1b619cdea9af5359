"""A file's rows, parted into columns to learn from and a target."""

from collections.abc import Hashable

import numpy as np
import pandas as pd

from tabatlas.cli.display import say
from tabatlas.core.errors import AtlasError
from tabatlas.tables.cells import Cells, spell
from tabatlas.tables.frames import find_columns
from tabatlas.tables.target import read_labels, read_numbers, shared_missing_code


def column(cells: pd.DataFrame, name: Hashable) -> pd.Series:
    return cells[find_columns(cells, [name])[0]]


def labelled_rows(
    cells: pd.DataFrame, target: pd.Series, regression: bool, classes: np.ndarray | None = None, missing: str = "auto"
) -> tuple[pd.DataFrame, pd.Series]:
    """The other columns and the target's values, for the rows that have one. The rest are counted."""
    X = cells.drop(columns=target.name)
    if missing not in ("auto", "none"):
        found = Cells.of(target)
        target = target.mask(
            np.array([text.casefold() == spell(missing).casefold() for text in found.texts])[found.positions]
        )
    y, foreign = (pd.Series(read_numbers(target), name=target.name), 0) if regression else read_labels(target, classes)
    if regression and missing == "auto" and (code := shared_missing_code(y.to_numpy(), X)) is not None:
        say(f"{code:g} stands for missing in several columns, so also in the target. --missing-target none keeps it.")
        y = y.mask(y == code)
    known = y.notna().to_numpy()
    if foreign:
        say(f"Left out {foreign:,} rows of classes that the model never saw.")
    if not known.any():
        raise AtlasError(f"No row has a usable value of {target.name!r}. Choose another target.")
    if empty := int((~known).sum()) - foreign:
        say(f"Left out {empty:,} rows that have no {target.name}.")
    return (X, y.infer_objects()) if known.all() else (X[known], y[known].infer_objects())

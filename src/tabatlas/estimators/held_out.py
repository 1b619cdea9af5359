"""The options `cv` and `eval_set`, checked and turned into splits."""

from collections.abc import Hashable, Iterable
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from tabatlas.core.errors import AtlasError
from tabatlas.estimators.inputs import as_table, as_target
from tabatlas.tables.cells import Cells
from tabatlas.tables.frames import find_columns
from tabatlas.validation.given import GivenSplits


def is_splitter(cv: Any) -> bool:
    """Whether `cv` makes the splits itself, as a scikit-learn splitter or a list of splits does."""
    return not isinstance(cv, str) and (hasattr(cv, "split") or isinstance(cv, Iterable))


def as_folds(cv: Any) -> int | None:
    """The number of folds, if `cv` is one."""
    if cv is None or is_splitter(cv):
        return None
    if not isinstance(cv, Integral) or int(cv) < 2:
        raise AtlasError(f"cv={cv!r} is neither a number of folds from 2 up, nor a splitter such as KFold(10).")
    return int(cv)


def splitter_splits(cv: Any, frame: pd.DataFrame, y: np.ndarray, group: Hashable | None) -> GivenSplits:
    """What a scikit-learn splitter makes of the rows, with the `group` column as its groups, or a list of splits."""
    pairs = cv
    if hasattr(cv, "split"):
        groups = None if group is None else Cells.of(frame[find_columns(frame, [group])[0]]).positions
        pairs = cv.split(frame, y, groups)
    rows = np.arange(len(frame))
    try:
        splits = [(rows[train], rows[valid]) for train, valid in pairs]
    except (ValueError, IndexError, TypeError) as error:
        raise AtlasError(
            f"cv= could not split the rows: {error} A splitter of groups takes them from group=."
        ) from error
    if not splits:
        raise AtlasError("cv= gave no split. A generator of splits can be used only once, so pass a list.")
    return GivenSplits("cv=", splits)


def with_eval_set(
    frame: pd.DataFrame, y: np.ndarray, eval_set: Any, regression: bool
) -> tuple[pd.DataFrame, np.ndarray, GivenSplits]:
    """The training rows followed by those of `eval_set`, their targets, and the split between the two."""
    if isinstance(eval_set, list) and len(eval_set) == 1:  # As LightGBM and XGBoost take it.
        (eval_set,) = eval_set
    if not isinstance(eval_set, tuple | list) or len(eval_set) != 2:
        raise AtlasError("eval_set must be one pair of rows and targets, as in eval_set=(X_valid, y_valid).")
    valid, has_names = as_table(eval_set[0])
    if has_names:
        valid = valid[find_columns(valid, list(frame.columns))]
    if valid.shape[1] != frame.shape[1]:
        raise AtlasError(f"eval_set has {valid.shape[1]} columns and X has {frame.shape[1]}. They must match.")
    valid_y = as_target(eval_set[1], len(valid), regression)
    new_classes = [] if regression else valid_y[~np.isin(valid_y, y)].tolist()
    if new_classes:
        raise AtlasError(f"eval_set holds the class {new_classes[0]!r}, which y does not. Leave out its rows.")
    both = pd.concat([frame, valid.set_axis(frame.columns, axis=1)], ignore_index=True)
    for name in frame.select_dtypes("category"):  # Columns with different categories lose that type when joined.
        both[name] = both[name].astype("category")
    split = (np.arange(len(frame)), np.arange(len(frame), len(both)))
    return both, np.concatenate([y, valid_y]), GivenSplits("eval_set=", [split], only_scores=True)

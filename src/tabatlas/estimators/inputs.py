"""Tables, targets and weights from any library, checked and made plain."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import check_array, check_random_state, column_or_1d
from sklearn.utils.multiclass import check_classification_targets

from tabatlas.core.errors import AtlasError
from tabatlas.tables.frames import as_pandas
from tabatlas.tables.target import read_numbers


def as_table(X: Any) -> tuple[pd.DataFrame, bool]:
    """The rows as a DataFrame, and whether they came with column names. An array's columns are 0, 1, ..."""
    frame = as_pandas(X)
    if frame is not None:
        return frame, True
    if type(X) is dict:
        holds_columns = any(np.ndim(value) for value in X.values())  # Otherwise it holds the cells of one row.
        return pd.DataFrame(X) if holds_columns else pd.DataFrame([X], dtype=object), True
    if isinstance(X, list | tuple):
        if X and isinstance(X[0], dict):
            return pd.DataFrame(X, dtype=object), True
        if np.asarray(X).dtype.kind == "U":  # NumPy would turn the numbers beside a string into text.
            X = np.array(X, dtype=object)
    array = check_array(X, dtype=None, ensure_all_finite=False, ensure_min_samples=0)
    return pd.DataFrame(array, copy=False), False


def as_target(y: Any, rows: int, regression: bool) -> np.ndarray:
    """float64 numbers, or class labels in their own type."""
    if y is None:
        raise AtlasError("fit requires y to be passed, but the target y is None.")
    values = np.asarray(y)
    if values.ndim != 1 or values.dtype.kind == "c":
        values = column_or_1d(values, warn=True)
    if len(values) != rows:
        raise AtlasError(f"X has {rows:,} rows and y has {len(values):,}. They must match.")
    if regression:
        values = read_numbers(y if isinstance(y, pd.Series) else pd.Series(values, name="y"))
    is_missing = ~np.isfinite(values) if values.dtype.kind == "f" else pd.isna(values)
    if is_missing.any():
        raise AtlasError(
            f"The target y is missing (NaN) or infinite in {is_missing.sum():,} rows. Leave those rows out."
        )
    return values if regression else _as_labels(values)


def target_name(y: Any) -> str | None:
    name = getattr(y, "name", None)
    return name if isinstance(name, str) else None


def _as_labels(values: np.ndarray) -> np.ndarray:
    if values.dtype == object and not all(isinstance(label, str) for label in pd.unique(values)):
        values = pd.Series(values).infer_objects().to_numpy()
    if values.dtype == object:
        types = {type(label).__name__ for label in pd.unique(values)}
        if len(types) > 1:
            raise AtlasError(f"The class labels are of mixed types ({', '.join(sorted(types))}). Make them all text.")
    if values.dtype.kind == "f":
        # scikit-learn refuses fractions in its own words. The repeats keep it from warning that classes look unique.
        check_classification_targets(np.unique(values).repeat(3))
    return values


def as_weights(sample_weight: Any, rows: int) -> np.ndarray:
    if sample_weight is None:
        return np.ones(rows)
    weights = np.asarray(sample_weight, dtype=np.float64)
    if weights.shape != (rows,):
        raise AtlasError(f"sample_weight has shape {weights.shape}. It needs one number for each of the {rows:,} rows.")
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise AtlasError("sample_weight holds negative, missing or infinite values. Use numbers from 0 up.")
    if rows and not weights.any():
        raise AtlasError("Every sample_weight is zero. At least one weight must be above zero.")
    return weights


def as_coverage(coverage: Any) -> float:
    if not isinstance(coverage, int | float | np.floating) or not 0 < coverage < 1:
        raise AtlasError(f"A coverage of {coverage!r} is not between 0 and 1. For 90%, use 0.9.")
    return float(coverage)


def as_quantile_levels(quantiles: Any) -> np.ndarray:
    levels = np.atleast_1d(np.asarray(quantiles))
    are_numbers = levels.ndim == 1 and len(levels) and levels.dtype.kind == "f"
    if not are_numbers or not ((levels > 0) & (levels < 1)).all():
        raise AtlasError(f"quantiles={quantiles!r} must be numbers between 0 and 1, such as [0.1, 0.9].")
    return levels.astype(np.float64)


def as_seed(random_state: Any) -> int:
    """None is a fresh seed. scikit-learn would draw it from NumPy's global state, and so change that."""
    source = np.random.default_rng().integers(2**31) if random_state is None else random_state
    return int(check_random_state(source).randint(2**31 - 1))

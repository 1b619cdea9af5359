"""What the chapters have in common."""

from typing import Any

import numpy as np

from tabatlas.estimators.incontext import InContextClassifier, InContextRegressor
from tabatlas.learners.incontext.weights import find_weights


def listed(values: Any) -> Any:
    """Numbers for JSON, to five decimals, with null for missing."""
    array = np.round(np.asarray(values, dtype=np.float64), 5)
    return np.where(np.isnan(array), None, array).tolist()  # type: ignore[call-overload]


def in_context(checkpoint: str, x: np.ndarray, y: np.ndarray, quick: bool = False) -> Any:
    """The library's estimator, fitted. `quick` gives a network of the released size one view, to keep up a drag."""
    regression = y.dtype.kind == "f"
    views = 1 if quick and not find_weights(checkpoint, regression).size.is_small else 8
    kind = InContextRegressor if regression else InContextClassifier
    all_numbers = dict.fromkeys(range(x.shape[1]), "number")
    return kind(checkpoint, n_views=views, precision="float32", kinds=all_numbers).fit(x, y)


def about_weights(model: Any) -> str:
    return f"{model.checkpoint_['name']} weights, SHA-256 {model.checkpoint_['sha256'][:10]}"

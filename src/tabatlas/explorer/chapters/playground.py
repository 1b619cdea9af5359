"""Chapter 3: four predictors on the same points."""

from functools import lru_cache
from typing import Any

import numpy as np
from sklearn.datasets import make_circles, make_moons
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier

from tabatlas.core.errors import AtlasError
from tabatlas.explorer.chapters.shared import in_context, listed
from tabatlas.explorer.requests import Dataset, Fields, Points, Query

_CELLS, _POINTS = 36, 48


def dataset(asked: Dataset, checkpoint: str) -> list[list[float]]:
    rng = np.random.default_rng(0)
    if asked.name == "moons":
        x, y = make_moons(_POINTS, noise=0.12, random_state=0)
    elif asked.name == "rings":
        x, y = make_circles(_POINTS, noise=0.08, factor=0.4, random_state=0)
    elif asked.name == "blobs":
        y = np.arange(_POINTS) % 2
        x = rng.normal(size=(_POINTS, 2)) + 1.7 * y[:, None]
    else:
        x = rng.uniform(-1, 1, (_POINTS, 2))
        y = (x[:, 0] * x[:, 1] > 0).astype(int)
    x = 1.7 * ((x - x.min(0)) / np.ptp(x, axis=0) - 0.5)
    return [[*point, label] for point, label in zip(listed(x), y.tolist(), strict=True)]


@lru_cache(maxsize=4)
def predictors(points: Points, checkpoint: str) -> dict[str, Any]:
    x, y = np.array(points)[:, :2], np.array([label for *_, label in points])
    if y.min() == y.max():
        raise AtlasError("All the points are of one class. Add or relabel one.")
    return {
        "linear": LogisticRegression(C=10).fit(x, y),
        "tree": DecisionTreeClassifier(max_depth=3, random_state=0).fit(x, y),
        "neighbours": KNeighborsClassifier(min(5, len(y))).fit(x, y),
        "context": in_context(checkpoint, x, y, quick=True),
    }


def fields(asked: Fields, checkpoint: str) -> dict[str, Any]:
    """Each predictor's probability of class 1 on a square grid, top row first."""
    centres = (np.arange(_CELLS) + 0.5) / _CELLS * 2 - 1
    grid = np.stack(np.meshgrid(centres, -centres), -1).reshape(-1, 2)
    return {
        name: listed(model.predict_proba(grid)[:, 1]) for name, model in predictors(asked.points, checkpoint).items()
    }


def query(asked: Query, checkpoint: str) -> dict[str, float]:
    at = np.array([asked.query])
    return {name: listed(model.predict_proba(at)[0, 1]) for name, model in predictors(asked.points, checkpoint).items()}

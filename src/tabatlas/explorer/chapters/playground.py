"""Chapter 3: four classifiers fitted to the same points in the plane, which the reader can move and relabel."""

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

_GRID_SIDE = 36
_POINTS = 48

_POINTS_SPAN = 1.7
"""The width and height that a dataset is scaled to, within the square from -1 to 1."""


def dataset(request: Dataset, checkpoint: str) -> list[list[float]]:
    """Return a named set of points to start from, each as [x, y, class]."""
    points, labels = _make_points(request.name)
    in_unit_square = (points - points.min(axis=0)) / np.ptp(points, axis=0)
    centred = _POINTS_SPAN * (in_unit_square - 0.5)
    return [[*point, label] for point, label in zip(listed(centred), labels.tolist(), strict=True)]


def fields(request: Fields, checkpoint: str) -> dict[str, Any]:
    """Return each classifier's probability of class 1 on a square grid, row by row from the top."""
    cell_centres = (np.arange(_GRID_SIDE) + 0.5) / _GRID_SIDE * 2 - 1
    horizontal, vertical = np.meshgrid(cell_centres, -cell_centres)
    grid = np.column_stack([horizontal.ravel(), vertical.ravel()])
    classifiers = _fit_classifiers(request.points, checkpoint)
    return {name: listed(model.predict_proba(grid)[:, 1]) for name, model in classifiers.items()}


def query(request: Query, checkpoint: str) -> dict[str, float]:
    """Return each classifier's probability of class 1 at one point."""
    point = np.array([request.query])
    classifiers = _fit_classifiers(request.points, checkpoint)
    return {name: listed(model.predict_proba(point)[0, 1]) for name, model in classifiers.items()}


def _make_points(name: str) -> tuple[np.ndarray, np.ndarray]:
    if name == "moons":
        return make_moons(_POINTS, noise=0.12, random_state=0)
    if name == "rings":
        return make_circles(_POINTS, noise=0.08, factor=0.4, random_state=0)
    rng = np.random.default_rng(0)
    if name == "blobs":
        labels = np.arange(_POINTS) % 2
        return rng.normal(size=(_POINTS, 2)) + 1.7 * labels[:, None], labels
    # What remains is "checks", whose class alternates from one quadrant to the next.
    points = rng.uniform(-1, 1, (_POINTS, 2))
    return points, (points[:, 0] * points[:, 1] > 0).astype(int)


@lru_cache(maxsize=4)
def _fit_classifiers(points: Points, checkpoint: str) -> dict[str, Any]:
    x = np.array(points)[:, :2]
    y = np.array([label for _, _, label in points])
    if y.min() == y.max():
        raise AtlasError("All the points are of one class. Add or relabel one.")
    return {
        "linear": LogisticRegression(C=10).fit(x, y),
        "tree": DecisionTreeClassifier(max_depth=3, random_state=0).fit(x, y),
        "neighbours": KNeighborsClassifier(min(5, len(y))).fit(x, y),
        "context": in_context(checkpoint, x, y, quick=True),
    }

"""Chapter 1: boosting fits a small table by adding trees, while the in-context model only reads it."""

from typing import Any, NamedTuple

import lightgbm as lgb
import numpy as np

from tabatlas.explorer.chapters.shared import about_weights, in_context, listed
from tabatlas.explorer.requests import Curve

_TREES = 60
_MAX_ROWS = 120
_GRID_POINTS = 161
_NOISE_STD = 0.12
_BAND_COVERAGE = 0.8


class _Wave(NamedTuple):
    """The true function, which is a sine wave on a slope."""

    phase: float
    frequency: float
    slope: float

    def at(self, x: np.ndarray) -> np.ndarray:
        """Return the function's values at (rows, 1) points."""
        return 0.45 * np.sin(self.frequency * x[:, 0] + self.phase) + self.slope * x[:, 0]


def compare(request: Curve, checkpoint: str) -> dict[str, Any]:
    """Fit both models to noisy points on a random curve, and return their predictions and errors along it."""
    rng = np.random.default_rng(request.seed)
    wave = _Wave(phase=rng.uniform(0, 6), frequency=rng.uniform(2.5, 5), slope=rng.uniform(-0.4, 0.4))
    # The most rows are always drawn, so that asking for more keeps the points that are already shown.
    x = rng.uniform(-1, 1, (_MAX_ROWS, 1))
    y = wave.at(x) + rng.normal(0, _NOISE_STD, _MAX_ROWS)
    x = x[: request.rows]
    y = y[: request.rows]

    grid = np.linspace(-1, 1, _GRID_POINTS)[:, None]
    truth = wave.at(grid)
    stages = _boosting_stages(x, y, grid)
    model = in_context(checkpoint, x, y)
    mean = model.predict(grid)
    errors = [np.sqrt(np.mean(np.square(curve - truth))) for curve in [*stages, mean]]
    return {
        "grid": listed(grid[:, 0]),
        "truth": listed(truth),
        "stages": listed(stages),
        "mean": listed(mean),
        "band": listed(model.predict_interval(grid, _BAND_COVERAGE).T),
        "points": listed(np.column_stack([x, y])),
        "errors": listed(errors),
        "weights": about_weights(model),
    }


def _boosting_stages(x: np.ndarray, y: np.ndarray, grid: np.ndarray) -> list[Any]:
    """Return LightGBM's predictions on the grid with no trees, with one tree, with two, and so on."""
    settings = {
        "num_leaves": 4,
        "min_data_in_leaf": 2,
        "min_data_in_bin": 1,
        "learning_rate": 0.15,
        "num_threads": 1,
        "verbosity": -1,
    }
    booster = lgb.train(settings, lgb.Dataset(x, y, params=settings), _TREES)
    stages: list[Any] = [np.full(len(grid), y.mean())]
    for trees in range(1, _TREES + 1):
        stages.append(booster.predict(grid, num_iteration=trees, num_threads=1))
    return stages

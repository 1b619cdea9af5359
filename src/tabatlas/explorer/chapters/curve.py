"""Chapter 1: boosting adds trees to a small table, while the in-context model only reads it."""

from typing import Any

import lightgbm as lgb
import numpy as np

from tabatlas.explorer.chapters.shared import about_weights, in_context, listed
from tabatlas.explorer.requests import Curve

_TREES = 60


def compare(asked: Curve, checkpoint: str) -> dict[str, Any]:
    rng = np.random.default_rng(asked.seed)
    phase, speed, slope = rng.uniform(0, 6), rng.uniform(2.5, 5), rng.uniform(-0.4, 0.4)
    grid, x, noise = np.linspace(-1, 1, 161)[:, None], rng.uniform(-1, 1, (120, 1)), rng.normal(0, 0.12, 120)

    def truth(at: np.ndarray) -> np.ndarray:
        return 0.45 * np.sin(speed * at[:, 0] + phase) + slope * at[:, 0]

    x, y = x[: asked.rows], (truth(x) + noise)[: asked.rows]
    settings = {
        "num_leaves": 4,
        "min_data_in_leaf": 2,
        "min_data_in_bin": 1,
        "learning_rate": 0.15,
        "num_threads": 1,
        "verbosity": -1,
    }
    booster = lgb.train(settings, lgb.Dataset(x, y, params=settings), _TREES)
    stages = [
        np.full(len(grid), y.mean()),
        *(booster.predict(grid, num_iteration=n, num_threads=1) for n in range(1, _TREES + 1)),
    ]
    model = in_context(checkpoint, x, y)
    mean = model.predict(grid)
    errors = [np.sqrt(np.mean(np.square(curve - truth(grid)))) for curve in (*stages, mean)]
    curves = {
        "grid": grid[:, 0],
        "truth": truth(grid),
        "stages": stages,
        "mean": mean,
        "band": model.predict_interval(grid, 0.8).T,
    }
    numbers = curves | {"points": np.column_stack([x, y]), "errors": errors}
    return {name: listed(values) for name, values in numbers.items()} | {"weights": about_weights(model)}

"""Chapter 5: shop vectors find their clusters while a network trains."""

from dataclasses import replace
from functools import lru_cache
from typing import Any, get_args

import numpy as np

from tabatlas.core.machine import thread_count
from tabatlas.estimators.preparation import Options, prepare
from tabatlas.explorer.chapters.shared import listed
from tabatlas.explorer.requests import Seeded
from tabatlas.learners.neural.mlp import PlainNetwork
from tabatlas.learners.neural.training import Check
from tabatlas.learners.options import MLP, Encoding
from tabatlas.learners.protocol import Budget, Runtime
from tabatlas.tables.shops import NOISE, shop_sales

_SHOPS, _DAYS, _CLUSTERS = 150, 42, 6


class _Watched(PlainNetwork):
    """Keeps the held-out error at each check, and the shops' two-number vectors where there are any."""

    def __init__(self, encoding: Encoding) -> None:
        super().__init__(MLP(encoding, sizes=2, widths=(64, 32), epochs=20))
        self.errors: list[tuple[int, float]] = []
        self.frames: list[np.ndarray] = []

    def watch(self, check: Check) -> None:
        self.errors.append((check.step, check.error))
        self.frames += [table.table[0, 1 : _SHOPS + 1].cpu().numpy().copy() for table in check.network.tables]


def train(asked: Seeded, checkpoint: str) -> dict[str, Any]:
    return _train(asked.seed)


@lru_cache(maxsize=4)
def _train(seed: int) -> dict[str, Any]:
    sales = shop_sales(_SHOPS, _DAYS, _CLUSTERS, seed)
    X = sales[["shop", "promotion", "temperature"]].assign(weekday=sales["date"].dt.day_name())
    options, runtime = Options(True, {"shop": "category"}), Runtime(thread_count(None), "cpu")
    problem = prepare(X, sales["sales"].to_numpy(), np.ones(len(X)), options, seed, runtime).problem
    problem, learners = (
        replace(problem, splits=problem.splits[:1]),
        {name: _Watched(name) for name in get_args(Encoding)},
    )
    for learner in learners.values():
        learner.fit(problem, Budget())
    frames = np.array(learners["embedding"].frames)
    frames -= frames.mean(1, keepdims=True)
    return {
        "clusters": sales["cluster"][:_SHOPS].tolist(),
        "frames": listed(frames / np.abs(frames).max((1, 2), keepdims=True)),
        "errors": {name: listed(learner.errors) for name, learner in learners.items()},
        "noise": NOISE,
    }

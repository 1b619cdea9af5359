"""Chapter 5: shop vectors find their clusters while a network trains."""

from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any, get_args

import numpy as np
import pandas as pd

from tabatlas.core.deadline import Deadline
from tabatlas.core.machine import thread_count
from tabatlas.core.runtime import Runtime
from tabatlas.explorer.chapters.shared import listed
from tabatlas.explorer.requests import Seeded
from tabatlas.fitting.encoding import encode
from tabatlas.learners.neural.mlp import MLPLearner
from tabatlas.learners.neural.training import Check
from tabatlas.learners.options import Encoding
from tabatlas.learners.problem import Problem
from tabatlas.tables.schema import Schema
from tabatlas.tables.shops import NOISE, shop_sales
from tabatlas.tables.training import TrainingData, TypedTable
from tabatlas.validation.scheme import choose_scheme
from tabatlas.validation.splits import make_validation

_SHOPS = 150
_DAYS = 42
_CLUSTERS = 6


@dataclass(frozen=True)
class _Watched(MLPLearner):
    """Keeps the held-out error at each check, and the shops' two-number vectors where there are any."""

    errors: list[tuple[int, float]] = field(default_factory=list)
    frames: list[np.ndarray] = field(default_factory=list)

    def on_check(self, check: Check) -> None:
        self.errors.append((check.step, check.error))
        for vectors in check.network.tables:
            self.frames.append(vectors.table[0, 1 : _SHOPS + 1].cpu().numpy().copy())


def train(asked: Seeded, checkpoint: str) -> dict[str, Any]:
    return _train(asked.seed)


@lru_cache(maxsize=4)
def _train(seed: int) -> dict[str, Any]:
    sales = shop_sales(_SHOPS, _DAYS, _CLUSTERS, seed)
    problem = _problem_with_one_split(sales, seed)
    learners = {encoding: _Watched(encoding, sizes=2, widths=(64, 32), epochs=20) for encoding in get_args(Encoding)}
    for learner in learners.values():
        learner.fit(problem, Deadline())
    frames = np.array(learners["embedding"].frames)
    frames -= frames.mean(1, keepdims=True)
    return {
        "clusters": sales["cluster"][:_SHOPS].tolist(),
        "frames": listed(frames / np.abs(frames).max((1, 2), keepdims=True)),
        "errors": {encoding: listed(learner.errors) for encoding, learner in learners.items()},
        "noise": NOISE,
    }


def _problem_with_one_split(sales: pd.DataFrame, seed: int) -> Problem:
    X = sales[["shop", "promotion", "temperature"]].assign(weekday=sales["date"].dt.day_name())
    data = TrainingData.of(X, sales["sales"].to_numpy(), np.ones(len(X)), regression=True)
    table = TypedTable.read(data, Schema.infer(X, data.target_numbers, {"shop": "category"}))
    validation = make_validation(table, choose_scheme(table), seed)
    validation = replace(validation, splits=validation.splits[:1])
    _, problem = encode(table, validation, seed, Runtime(thread_count(None), "cpu"))
    return problem

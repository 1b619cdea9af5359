"""The `lightgbm` learner: boosted trees on numbers, short category columns and target statistics."""

import math
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import lightgbm as lgb
import numpy as np
from scipy.special import expit, softmax

from tabatlas.core import progress
from tabatlas.core.machine import memory_objection
from tabatlas.core.task import Task
from tabatlas.features.rows import Rows
from tabatlas.learners.openmp import quieten_thread, safe_threads, trees_from_text, trees_to_text
from tabatlas.learners.protocol import Budget, Fitted, Learner, Predictor, Problem, Runtime, Split, State
from tabatlas.learners.tree_inputs import InputPlan, TreeInputs, bins_by_column, plan_inputs

_EARLY, _LONGEST = 20, 60
"""Lengths of training, in rounds times the learning rate."""
_MANY_COLUMNS = 30


def _outputs(margins: np.ndarray, regression: bool) -> np.ndarray:
    if regression:
        return margins
    return np.hstack([expit(-margins), expit(margins)]) if margins.shape[1] == 1 else softmax(margins, axis=1)


@dataclass(frozen=True)
class Trees(Predictor):
    """The mean of the boosters' predictions."""

    inputs: TreeInputs
    boosters: list[lgb.Booster]
    regression: bool
    threads: int

    def predict(self, rows: Rows) -> np.ndarray:
        table, threads = self.inputs(rows), safe_threads(self.threads if len(rows) > 64 else 1)
        margins = (booster.predict(table, raw_score=True, num_threads=threads) for booster in self.boosters)
        return np.mean([_outputs(np.reshape(own, (len(rows), -1)), self.regression) for own in margins], axis=0)

    def state(self) -> State:
        trees = [trees_to_text(booster) for booster in self.boosters]
        return {"inputs": self.inputs.state(), "trees": trees, "regression": self.regression}


class _Side:
    """One split's rows, binned once for all the boosters that grow on them."""

    def __init__(self, problem: Problem, split: Split, plan: InputPlan, settings: dict[str, Any]) -> None:
        self.inputs, table = TreeInputs.fit(plan, problem, split.train)
        self.train = lgb.Dataset(
            table,
            problem.y[split.train],
            weight=problem.loss_weights[split.train],
            categorical_feature=list(range(len(plan.short))),
            params=settings | {"max_bin_by_feature": bins_by_column(problem, plan, table.shape[1])},
        ).construct()
        self.valid = self.inputs(problem.rows[split.valid])


class _Grown(NamedTuple):
    booster: lgb.Booster
    witness: lgb.Booster
    held_out: np.ndarray
    rounds: int


class _Grower:
    """One split's booster, grown a few rounds at a time, with the running margins of its held-out rows."""

    def __init__(self, side: _Side, settings: dict[str, Any]) -> None:
        self.booster = lgb.Booster(settings, side.train)
        self._valid, self._threads = side.valid, settings["num_threads"]
        self.margins = np.zeros((len(side.valid), settings.get("num_class", 1)))

    def first(self, rounds: int) -> lgb.Booster:
        """The first rounds' trees, free of the training rows."""
        return trees_from_text(trees_to_text(self.booster, rounds), trusted=True)

    def grow(self, rounds: int) -> None:
        done = self.booster.current_iteration()
        for _ in range(rounds):
            self.booster.update()
        if len(self._valid) and self.booster.current_iteration() > done:
            added = self.booster.predict(self._valid, done, raw_score=True, num_threads=self._threads)
            self.margins = self.margins + np.reshape(added, self.margins.shape)


class Boosting(Learner):
    """All the splits and the final model grow in step, and stop where the pooled held-out error is least."""

    def objection(self, problem: Problem) -> str | None:
        columns = len(problem.fields.numbers) + 2 * len(problem.fields.codes) + 16
        return memory_objection(
            len(problem.rows) * columns * (8 + 2 * len(problem.splits)) * min(problem.runtime.threads, 2)
        )

    def cost(self, problem: Problem) -> float:
        cells = len(problem.rows) * (len(problem.fields.numbers) + 3 * len(problem.fields.codes) + 10)
        return (0.1 + cells * 5e-7) * (len(problem.splits) + 1) * _trees_a_round(problem.task) ** 0.7

    def fit(self, problem: Problem, budget: Budget) -> Fitted:
        splits, threads = [*problem.splits, problem.whole], problem.runtime.threads
        plan, settings = plan_inputs(problem, budget.effort), _settings(problem, budget.effort)
        settings["num_threads"] = safe_threads(max(1, threads // len(splits)))
        with ThreadPoolExecutor(threads, initializer=quieten_thread) as pool:
            sides = list(pool.map(lambda split: _Side(problem, split, plan, settings), splits))
            before = budget.left
            grown = [_grow(problem, sides, settings, budget, pool)]
            # Trees that overfit early have met a noisy table. Random cuts do well there, and cost little.
            noisy = grown[0].rounds * settings["learning_rate"] < _EARLY and len(problem.rows) < 1e5 * budget.effort
            if noisy and 3 * budget.left >= 2 * before:
                grown.append(_grow(problem, sides, settings | {"extra_trees": True}, budget, pool))
        if problem.error(np.mean([each.held_out for each in grown], axis=0)) > problem.error(grown[0].held_out):
            del grown[1:]
        trees = Trees(sides[-1].inputs, [each.booster for each in grown], problem.task.is_regression, threads)
        witness = replace(trees, inputs=sides[-2].inputs, boosters=[each.witness for each in grown])
        rounds = " + ".join(f"{each.rounds:,}" for each in grown)
        return Fitted(trees, np.mean([each.held_out for each in grown], axis=0), witness, f"{rounds} rounds")

    def restore(self, state: State, runtime: Runtime) -> Trees:
        boosters = [trees_from_text(trees) for trees in state["trees"]]
        return Trees(TreeInputs.restore(state["inputs"]), boosters, state["regression"], runtime.threads)


def _grow(
    problem: Problem, sides: list[_Side], settings: dict[str, Any], budget: Budget, pool: ThreadPoolExecutor
) -> _Grown:
    growers, rate = [_Grower(side, settings) for side in sides], settings["learning_rate"]
    rounds, least, best_rounds, best = 0, math.inf, 0, np.empty(0)
    patience = 6 if problem.inner.ordered else 2  # A forecast's held-out error wanders.
    stride = 2  # The first stride is short: it measures the pace.
    while not rounds or (rounds < min(_LONGEST / rate, 1.25 * best_rounds + patience / rate) and stride > 0):
        started = time.monotonic()
        list(pool.map(_Grower.grow, growers, [stride] * len(growers)))
        rounds, pace = rounds + stride, (time.monotonic() - started) / stride
        outputs = _outputs(np.vstack([grower.margins for grower in growers]), problem.task.is_regression)
        if (error := problem.error(outputs)) < least * (1 - 1e-4):
            least, best_rounds, best = error, rounds, outputs
        stride = int(min(10 + rounds // 10, 50, budget.left / (pace + 1e-9)))
        progress.step("lightgbm", rounds * rate / _LONGEST)
    # The final model has more rows than the others, and so bears a few more trees.
    return _Grown(growers[-1].first(round(1.1 * best_rounds)), growers[-2].first(best_rounds), best, best_rounds)


def _trees_a_round(task: Task) -> int:
    return task.outputs if task.outputs > 2 else 1


def _settings(problem: Problem, effort: float) -> dict[str, Any]:
    rows, task = len(problem.rows), problem.task
    rate = 0.05 * (1 + rows / 200_000) ** 0.5 * _trees_a_round(task) ** 0.3 / effort
    objective: dict[str, Any] = {"objective": {"squared": "l2", "absolute": "l1", "cross_entropy": "binary"}[task.loss]}
    if task.outputs > 2:
        objective = {"objective": "multiclass", "num_class": task.outputs}
    # A column that a tree has left out costs it nothing, while one that only a node has left out is still counted.
    columns = len(problem.fields.numbers) + len(problem.fields.codes)
    by_tree = 1.0 if columns <= _MANY_COLUMNS else float(np.clip((40 / columns) ** 0.5, 0.2, 0.6))
    rate *= max(1, columns / 100) ** 0.3
    return objective | {
        "learning_rate": min(max(rate, 0.01), 0.3),
        "num_leaves": int(np.clip(rows**0.5 / 3, 8, 63)),
        "min_data_in_leaf": int(np.clip(rows**0.5 / 5, 1, 50)),
        "min_data_in_bin": 1 if rows < 200 else 3,
        "lambda_l2": 1.0,
        "feature_fraction": by_tree,
        "feature_fraction_bynode": min(0.5 / by_tree, 1),
        "bagging_fraction": 0.8 if rows >= 50 else 1.0,
        "bagging_freq": 1,
        "max_cat_to_onehot": 8,
        "min_data_per_group": int(np.clip(rows / 50, 2, 100)),
        "feature_pre_filter": False,
        "metric": "none",
        "seed": problem.seed,
        "deterministic": True,
        "force_col_wise": True,
        "verbosity": -1,
    }

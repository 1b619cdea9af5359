"""The `catboost` learner, with its own statistics of the category columns. It is saved in CatBoost's own format."""

import io
import math
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import catboost
import numpy as np
import pandas as pd
from scipy.special import softmax

from tabatlas import defaults
from tabatlas.core.deadline import Deadline
from tabatlas.core.runtime import Runtime
from tabatlas.core.state import State
from tabatlas.features.rows import Rows
from tabatlas.learners.problem import Problem
from tabatlas.learners.staged.learner import Staged, StagedTrees
from tabatlas.tables.levels import UNKNOWN
from tabatlas.validation.value import Split

_OBJECTIVES = {"squared": "RMSE", "absolute": "MAE", "cross_entropy": "CrossEntropy"}
_ABSENT_LOG_ODDS = -20.0
"""The margin of a class that the training rows lack."""


@dataclass(frozen=True)
class CatBoostTrees(StagedTrees):
    """`categories` are the code columns that it reads. `present` lists the classes that it has margins for."""

    model: catboost.CatBoost
    categories: list[int]
    present: list[int]
    outputs: int
    rounds: int
    threads: int

    def first(self, rounds: int) -> "CatBoostTrees":
        return replace(self, rounds=min(rounds, self.rounds))

    def predict(self, rows: Rows) -> np.ndarray:
        pool = _pool(rows, self.categories, self.threads)
        raw = self.model.predict(pool, "RawFormulaVal", ntree_end=self.rounds, thread_count=self.threads)
        if self.outputs == 1:
            return raw[:, None]
        margins = np.full((len(rows), self.outputs), _ABSENT_LOG_ODDS if self.outputs > 2 else 0.0)
        margins[:, self.present] = raw.reshape(len(rows), -1)
        return softmax(margins, axis=1)

    def state(self) -> State:
        with tempfile.TemporaryDirectory() as folder:  # CatBoost writes only to a path.
            path = Path(folder) / "model.cbm"
            self.model.save_model(str(path))
            trees = path.read_bytes()
        return {
            "categories": self.categories,
            "present": self.present,
            "outputs": self.outputs,
            "rounds": self.rounds,
            "trees": trees,
        }


@dataclass(frozen=True)
class _StopAtDeadline:
    deadline: Deadline

    def after_iteration(self, info: object) -> bool:
        """CatBoost goes on while this is true."""
        return not self.deadline.has_passed


@dataclass(frozen=True)
class CatBoost(Staged):
    name = "catboost"
    base_learning_rate = defaults.CATBOOST_LEARNING_RATE

    def grow(self, problem: Problem, split: Split, rounds: int, deadline: Deadline) -> CatBoostTrees:
        threads = problem.runtime.threads
        train, valid = split
        categories = [
            index for index, field in enumerate(problem.fields.codes) if not field.also_number or field.own_effects
        ]
        present = [1]
        if problem.task.outputs > 2:
            present = np.unique(problem.y[train]).tolist()
            valid = valid[np.isin(problem.y[valid], present)]

        def labelled(rows: Rows, positions: np.ndarray) -> catboost.Pool:
            return _pool(rows, categories, threads, label=problem.y[positions], weight=problem.loss_weights[positions])

        model = catboost.CatBoost(self._parameters(problem, len(train), rounds))
        model.fit(
            labelled(_with_some_levels_hidden(problem, train), train),
            eval_set=labelled(problem.rows[valid], valid) if len(valid) else None,
            early_stopping_rounds=defaults.STAGED_PATIENCE,
            use_best_model=False,
            verbose=False,
            log_cout=io.StringIO(),
            log_cerr=io.StringIO(),
            callbacks=[_StopAtDeadline(deadline)] if math.isfinite(deadline.moment) else None,
        )
        return CatBoostTrees(model, categories, present, problem.task.outputs, model.tree_count_, threads)

    @classmethod
    def restore(cls, state: State, runtime: Runtime) -> CatBoostTrees:
        model = catboost.CatBoost().load_model(blob=state["trees"])
        return CatBoostTrees(
            model, state["categories"], state["present"], state["outputs"], state["rounds"], runtime.threads
        )

    def _parameters(self, problem: Problem, rows: int, rounds: int) -> dict[str, Any]:
        return {
            "loss_function": "MultiClass" if problem.task.outputs > 2 else _OBJECTIVES[problem.task.loss],
            "iterations": rounds,
            "learning_rate": self.learning_rate,
            "depth": int(np.clip(np.log2(rows + 1) / 2 + 0.5, *defaults.CATBOOST_DEPTH_RANGE)),
            "one_hot_max_size": defaults.CATBOOST_ONE_HOT_LEVELS,
            "border_count": int(np.clip(rows / defaults.TREES_ROWS_A_BIN, *defaults.CATBOOST_BORDERS_RANGE)),
            "allow_const_label": True,
            "allow_writing_files": False,
            "random_seed": problem.seed,
            "thread_count": problem.runtime.threads,
        }


def _with_some_levels_hidden(problem: Problem, train: np.ndarray) -> Rows:
    """Shows CatBoost some unknown levels. Left to itself, it takes a new level for one whose targets were all low."""
    rows = problem.rows[train]
    is_wide = np.array([field.levels > defaults.CATBOOST_ONE_HOT_LEVELS for field in problem.fields.codes])
    chances = np.where(is_wide, defaults.CATBOOST_HIDDEN_LEVELS, 0)
    rows.codes[np.random.default_rng(problem.seed).random(rows.codes.shape) < chances] = UNKNOWN
    return rows


def _pool(rows: Rows, categories: list[int], threads: int, **labels: np.ndarray) -> catboost.Pool:
    table = pd.concat([pd.DataFrame(rows.codes[:, categories]), pd.DataFrame(rows.numbers)], axis=1, ignore_index=True)
    return catboost.Pool(table, cat_features=list(range(len(categories))), thread_count=threads, **labels)

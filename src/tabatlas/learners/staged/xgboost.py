"""The `xgboost` learner, on the same inputs as `lightgbm`. It is saved in XGBoost's own UBJSON."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import xgboost as xgb

from tabatlas import defaults
from tabatlas.core.deadline import Deadline
from tabatlas.core.runtime import Runtime
from tabatlas.core.state import State
from tabatlas.features.rows import Rows
from tabatlas.learners.openmp import safe_threads
from tabatlas.learners.problem import Problem
from tabatlas.learners.staged.learner import Staged, StagedTrees
from tabatlas.learners.tree_inputs import TreeInputs, choose_columns
from tabatlas.validation.value import Split

_OBJECTIVES = {"squared": "reg:squarederror", "absolute": "reg:absoluteerror", "cross_entropy": "binary:logistic"}


@dataclass(frozen=True)
class XGBoostTrees(StagedTrees):
    inputs: TreeInputs
    booster: xgb.Booster
    binary: bool
    rounds: int

    def first(self, rounds: int) -> "XGBoostTrees":
        rounds = min(rounds, self.rounds)
        return replace(self, booster=self.booster[:rounds], rounds=rounds)

    def predict(self, rows: Rows) -> np.ndarray:
        outputs = self.booster.inplace_predict(self.inputs(rows)).reshape(len(rows), -1).astype(np.float64)
        return np.hstack([1 - outputs, outputs]) if self.binary else outputs

    def state(self) -> State:
        return {"inputs": self.inputs.state(), "trees": bytes(self.booster.save_raw("ubj")), "binary": self.binary}


class _StopAtDeadline(xgb.callback.TrainingCallback):
    def __init__(self, deadline: Deadline) -> None:
        super().__init__()
        self._deadline = deadline

    def after_iteration(self, model: object, epoch: int, evals_log: object) -> bool:
        """XGBoost stops when this is true."""
        return self._deadline.has_passed


@dataclass(frozen=True)
class XGBoost(Staged):
    name = "xgboost"
    base_learning_rate = defaults.XGBOOST_LEARNING_RATE

    def grow(self, problem: Problem, split: Split, rounds: int, deadline: Deadline) -> XGBoostTrees:
        train, valid = split
        threads = safe_threads(problem.runtime.threads)
        inputs, matrix = TreeInputs.fit(choose_columns(problem, self.combinations), problem, train)
        types = ["c"] * len(inputs.short) + ["q"] * (matrix.shape[1] - len(inputs.short))

        def labelled(matrix: np.ndarray, rows: np.ndarray) -> xgb.DMatrix:
            return xgb.DMatrix(
                matrix,
                problem.y[rows],
                weight=problem.loss_weights[rows],
                feature_types=types,
                enable_categorical=True,
                nthread=threads,
            )

        booster = xgb.train(
            self._parameters(problem, len(train), threads),
            labelled(matrix, train),
            rounds,
            evals=[(labelled(inputs(problem.rows[valid]), valid), "valid")] if len(valid) else None,
            early_stopping_rounds=defaults.STAGED_PATIENCE if len(valid) else None,
            verbose_eval=False,
            callbacks=[_StopAtDeadline(deadline)],
        )
        return XGBoostTrees(inputs, booster, problem.task.outputs == 2, booster.num_boosted_rounds())

    @classmethod
    def restore(cls, state: State, runtime: Runtime) -> XGBoostTrees:
        booster = xgb.Booster({"nthread": safe_threads(runtime.threads)}, model_file=bytearray(state["trees"]))
        return XGBoostTrees(TreeInputs.restore(state["inputs"]), booster, state["binary"], booster.num_boosted_rounds())

    def _parameters(self, problem: Problem, rows: int, threads: int) -> dict[str, Any]:
        task = problem.task
        parameters = {
            "objective": _OBJECTIVES[task.loss],
            "eta": self.learning_rate,
            "max_depth": int(np.clip(np.log2(rows + 1) / 2, *defaults.XGBOOST_DEPTH_RANGE)),
            "min_child_weight": 1 if task.is_regression else defaults.XGBOOST_CLASS_LEAF_WEIGHT,
            "subsample": defaults.TREES_SUBSAMPLE if rows >= defaults.TREES_SUBSAMPLE_MIN_ROWS else 1,
            "colsample_bynode": defaults.XGBOOST_COLUMNS_A_SPLIT,
            "seed": problem.seed,
            "nthread": threads,
            "verbosity": 0,
        }
        if task.outputs > 2:
            parameters |= {"objective": "multi:softprob", "num_class": task.outputs}
        return parameters

"""The `xgboost` learner, on the same inputs as `lightgbm`. It is saved in XGBoost's own UBJSON."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import xgboost as xgb

from tabatlas.features.rows import Rows
from tabatlas.learners.openmp import safe_threads
from tabatlas.learners.protocol import Problem, Runtime, State
from tabatlas.learners.staged.learner import Grown, Job, Staged
from tabatlas.learners.tree_inputs import TreeInputs, plan_inputs

_OBJECTIVES = {"squared": "reg:squarederror", "absolute": "reg:absoluteerror", "cross_entropy": "binary:logistic"}


@dataclass(frozen=True)
class XGBoostTrees(Grown):
    inputs: TreeInputs
    booster: xgb.Booster
    binary: bool

    @property
    def rounds(self) -> int:
        return self.booster.num_boosted_rounds()

    def first(self, rounds: int) -> "XGBoostTrees":
        return replace(self, booster=self.booster[: min(rounds, self.rounds)])

    def predict(self, rows: Rows) -> np.ndarray:
        outputs = self.booster.inplace_predict(self.inputs(rows)).reshape(len(rows), -1).astype(np.float64)
        return np.hstack([1 - outputs, outputs]) if self.binary else outputs

    def state(self) -> State:
        return {"inputs": self.inputs.state(), "trees": bytes(self.booster.save_raw("ubj")), "binary": self.binary}


class _Clock(xgb.callback.TrainingCallback):
    def __init__(self, is_up: Callable[[], bool]) -> None:
        super().__init__()
        self._is_up = is_up

    def after_iteration(self, model: object, epoch: int, evals_log: object) -> bool:
        return self._is_up()


class XGBoost(Staged):
    name, rate = "xgboost", 0.06

    def grow(self, problem: Problem, job: Job) -> XGBoostTrees:
        clock, task, (train, valid) = _Clock(job.clock()), problem.task, job.split
        plan, threads = plan_inputs(problem, job.budget.effort), safe_threads(problem.runtime.threads)
        inputs, table = TreeInputs.fit(plan, problem, train)

        def matrix(table: np.ndarray, rows: np.ndarray) -> xgb.DMatrix:
            kinds = ["c"] * len(plan.short) + ["q"] * (table.shape[1] - len(plan.short))
            return xgb.DMatrix(
                table,
                problem.y[rows],
                weight=problem.loss_weights[rows],
                feature_types=kinds,
                enable_categorical=True,
                nthread=threads,
            )

        settings: dict[str, object] = {
            "objective": _OBJECTIVES[task.loss],
            "eta": job.rate,
            "max_depth": int(np.clip(np.log2(len(train) + 1) / 2, 3, 8)),
            "min_child_weight": 1 if task.is_regression else 0.1,
            "subsample": 0.8 if len(train) >= 50 else 1,
            "colsample_bynode": 0.6,
            "seed": problem.seed,
            "nthread": threads,
            "verbosity": 0,
        }
        if task.outputs > 2:
            settings |= {"objective": "multi:softprob", "num_class": task.outputs}
        booster = xgb.train(
            settings,
            matrix(table, train),
            job.rounds,
            evals=[(matrix(inputs(problem.rows[valid]), valid), "valid")] if len(valid) else None,
            early_stopping_rounds=job.patience if len(valid) else None,
            verbose_eval=False,
            callbacks=[clock],
        )
        return XGBoostTrees(inputs, booster, task.outputs == 2)

    def restore(self, state: State, runtime: Runtime) -> XGBoostTrees:
        booster = xgb.Booster({"nthread": safe_threads(runtime.threads)}, model_file=bytearray(state["trees"]))
        return XGBoostTrees(TreeInputs.restore(state["inputs"]), booster, state["binary"])

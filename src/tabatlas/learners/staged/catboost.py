"""The `catboost` learner, with its own statistics of the category columns. It is saved in CatBoost's own format."""

import io
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path
from types import SimpleNamespace

import catboost
import numpy as np
import pandas as pd
from scipy.special import softmax

from tabatlas.features.rows import Rows
from tabatlas.learners.protocol import Problem, Runtime, State
from tabatlas.learners.staged.learner import Grown, Job, Staged
from tabatlas.tables.levels import UNKNOWN

_OBJECTIVES = {"squared": "RMSE", "absolute": "MAE", "cross_entropy": "CrossEntropy"}
_ONE_HOT, _FORGOTTEN = 10, 0.04
_ABSENT = -20.0
"""The log-odds of a class that the training rows lack."""


def _pool(rows: Rows, categories: list[int], threads: int, **labels: np.ndarray) -> catboost.Pool:
    table = pd.concat([pd.DataFrame(rows.codes[:, categories]), pd.DataFrame(rows.numbers)], axis=1, ignore_index=True)
    return catboost.Pool(table, cat_features=list(range(len(categories))), thread_count=threads, **labels)


@dataclass(frozen=True)
class CatBoostTrees(Grown):
    """`present` lists the classes that the model has outputs for, among `outputs`."""

    model: catboost.CatBoost
    categories: list[int]
    present: list[int]
    outputs: int
    rounds: int = 0
    threads: int = 1

    def first(self, rounds: int) -> "CatBoostTrees":
        return replace(self, rounds=min(rounds, self.rounds))

    def predict(self, rows: Rows) -> np.ndarray:
        pool = _pool(rows, self.categories, self.threads)
        raw = self.model.predict(pool, "RawFormulaVal", ntree_end=self.rounds, thread_count=self.threads)
        if self.outputs == 1:
            return raw[:, None]
        margins = np.full((len(rows), self.outputs), _ABSENT if self.outputs > 2 else 0.0)
        margins[:, self.present] = raw.reshape(len(rows), -1)
        return softmax(margins, axis=1)

    def state(self) -> State:
        with tempfile.TemporaryDirectory() as folder:  # CatBoost writes only to a path.
            self.model.save_model(str(path := Path(folder) / "model.cbm"))
            trees = path.read_bytes()
        return {name: getattr(self, name) for name in ("categories", "present", "outputs", "rounds")} | {"trees": trees}


class CatBoost(Staged):
    name, rate = "catboost", 0.08

    def grow(self, problem: Problem, job: Job) -> CatBoostTrees:
        is_up, task, (train, valid), threads = job.clock(), problem.task, job.split, problem.runtime.threads
        categories = [i for i, field in enumerate(problem.fields.codes) if not field.twin or field.own_effects]
        wide = np.array([field.levels > _ONE_HOT for field in problem.fields.codes])
        present = np.unique(problem.y[train]).tolist() if task.outputs > 2 else [1]
        valid = valid[np.isin(problem.y[valid], present)] if task.outputs > 2 else valid

        def pool(rows: np.ndarray, forgotten: float = 0) -> catboost.Pool:
            """Left to itself, CatBoost takes a new level for one whose targets were all low."""
            own, rng = problem.rows[rows], np.random.default_rng(problem.seed)
            own.codes[rng.random(own.codes.shape) < forgotten * wide] = UNKNOWN
            return _pool(own, categories, threads, label=problem.y[rows], weight=problem.loss_weights[rows])

        model = catboost.CatBoost(
            {
                "loss_function": "MultiClass" if task.outputs > 2 else _OBJECTIVES[task.loss],
                "iterations": job.rounds,
                "learning_rate": job.rate,
                "depth": int(np.clip(np.log2(len(train) + 1) / 2 + 0.5, 2, 6)),
                "one_hot_max_size": _ONE_HOT,
                "border_count": int(np.clip(len(train) / 8, 16, 254)),
                "allow_const_label": True,
                "allow_writing_files": False,
                "random_seed": problem.seed,
                "thread_count": threads,
            }
        )
        model.fit(
            pool(train, _FORGOTTEN),
            eval_set=pool(valid) if len(valid) else None,
            early_stopping_rounds=job.patience,
            use_best_model=False,
            verbose=False,
            log_cout=io.StringIO(),
            log_cerr=io.StringIO(),
            callbacks=[SimpleNamespace(after_iteration=lambda _: not is_up())] if np.isfinite(job.seconds) else None,
        )
        return CatBoostTrees(model, categories, present, task.outputs, model.tree_count_, threads)

    def restore(self, state: State, runtime: Runtime) -> CatBoostTrees:
        model = catboost.CatBoost().load_model(blob=state["trees"])
        return CatBoostTrees(
            model, state["categories"], state["present"], state["outputs"], state["rounds"], runtime.threads
        )

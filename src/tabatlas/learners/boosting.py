"""The `lightgbm` learner: boosted trees on numbers, short category columns and target statistics."""

import math
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, Self

import lightgbm as lgb
import numpy as np

from tabatlas import defaults
from tabatlas.core.deadline import CUT_BY_CLOCK, Deadline
from tabatlas.core.metrics import counted
from tabatlas.core.runtime import Runtime
from tabatlas.core.state import State
from tabatlas.features.rows import Rows
from tabatlas.learners.base import Fitted, Learner, Predictor
from tabatlas.learners.boosting_rounds import BinnedSplit, Boosted, Stopping, as_outputs, boost
from tabatlas.learners.openmp import reset_lightgbm, safe_threads, trees_from_text, trees_to_text
from tabatlas.learners.problem import Problem
from tabatlas.learners.tree_inputs import TreeInputs, affordable_combinations, choose_columns, estimated_width

_OBJECTIVES = {"squared": "l2", "absolute": "l1", "cross_entropy": "binary"}
_FEWEST_ROWS_FOR_THREADS = 64


@dataclass(frozen=True)
class Trees(Predictor):
    """The mean of the boosters' predictions."""

    inputs: TreeInputs
    boosters: list[lgb.Booster]
    regression: bool
    threads: int

    def predict(self, rows: Rows) -> np.ndarray:
        matrix = self.inputs(rows)
        threads = safe_threads(self.threads if len(rows) > _FEWEST_ROWS_FOR_THREADS else 1)
        outputs = []
        for booster in self.boosters:
            margins = booster.predict(matrix, raw_score=True, num_threads=threads)
            outputs.append(as_outputs(np.reshape(margins, (len(rows), -1)), self.regression))
        return np.mean(outputs, axis=0)

    def state(self) -> State:
        trees = [trees_to_text(booster) for booster in self.boosters]
        return {"inputs": self.inputs.state(), "trees": trees, "regression": self.regression}


@dataclass(frozen=True)
class Boosting(Learner):
    """`options.LightGBM` describes the settings that users can choose. The others are these.

    Attributes:
        combinations: The most pairs and triples of category columns that get target statistics.
        max_length: Without `n_estimators`, the most rounds times the learning rate.
        patience: How long boosting goes on without a gain, in rounds times the learning rate.
    """

    name = "lightgbm"

    num_leaves: int
    learning_rate: float
    min_child_samples: int
    subsample: float
    colsample_bytree: float
    colsample_bynode: float
    try_extra_trees: bool
    combinations: int
    max_length: float
    n_estimators: int | None = None
    max_depth: int | None = None
    reg_lambda: float = defaults.LIGHTGBM_L2
    patience: float = defaults.LIGHTGBM_PATIENCE

    @classmethod
    def configure(cls, problem: Problem, effort: float) -> Self:
        rows = problem.n_rows
        by_tree = _share_of_columns(problem.n_inputs)
        wanted_rate = _learning_rate(problem, effort)
        rate = float(np.clip(wanted_rate, *defaults.LIGHTGBM_RATE_RANGE))
        leaf_rows = int(np.clip(rows**0.5 / defaults.LIGHTGBM_LEAF_ROWS_DIVISOR, *defaults.LIGHTGBM_LEAF_ROWS_RANGE))
        return cls(
            num_leaves=int(np.clip(rows**0.5 / defaults.LIGHTGBM_LEAVES_DIVISOR, *defaults.LIGHTGBM_LEAVES_RANGE)),
            learning_rate=rate,
            min_child_samples=max(leaf_rows, problem.min_rows),
            subsample=defaults.TREES_SUBSAMPLE if rows >= defaults.TREES_SUBSAMPLE_MIN_ROWS else 1.0,
            colsample_bytree=by_tree,
            colsample_bynode=min(defaults.LIGHTGBM_COLUMNS_A_SPLIT / by_tree, 1.0),
            try_extra_trees=rows < defaults.LIGHTGBM_EXTRA_TREES_MAX_ROWS * effort,
            combinations=affordable_combinations(problem, effort),
            # Where the rate cannot grow any further, less effort means fewer rounds.
            max_length=defaults.LIGHTGBM_MAX_LENGTH * min(1, rate / wanted_rate),
        )

    @property
    def most_rounds(self) -> int:
        return self.n_estimators or math.ceil(self.max_length / self.learning_rate)

    def seconds(self, problem: Problem) -> float:
        fits = len(problem.splits) + 1
        width = estimated_width(problem, self.combinations)
        rounds = min(self.most_rounds, defaults.COST_LIGHTGBM_LENGTH / self.learning_rate)
        trees = fits * rounds * problem.task.margins**defaults.COST_CLASS_EXPONENT
        columns = width * self.colsample_bytree + defaults.COST_LIGHTGBM_FIXED_COLUMNS
        a_tree = columns * (defaults.COST_LIGHTGBM_ROW * problem.n_rows + defaults.COST_LIGHTGBM_LEAF * self.num_leaves)
        return trees * a_tree + defaults.COST_LIGHTGBM_BINNING * fits * problem.n_rows * width

    def memory(self, problem: Problem) -> int:
        """The float matrices of the splits being binned at one time, and every split's bins."""
        cells = problem.n_rows * (len(problem.fields.numbers) + 2 * len(problem.fields.codes) + 16)
        return cells * (8 + 2 * len(problem.splits)) * min(problem.runtime.threads, 2)

    def fit(self, problem: Problem, deadline: Deadline) -> Fitted:
        splits = [*problem.splits, problem.validation.all_rows]
        threads = problem.runtime.threads
        parameters = self._parameters(problem, safe_threads(max(1, threads // len(splits))))
        columns = choose_columns(problem, self.combinations)
        stopping = Stopping(self.most_rounds, self.patience / self.learning_rate, deadline)
        with ThreadPoolExecutor(threads, initializer=reset_lightgbm) as pool:
            binned = list(pool.map(lambda split: BinnedSplit(problem, split, columns, parameters), splits))
            results = [boost(problem, binned, parameters, stopping, pool)]
            if self._overfitted_early(results[0]):
                results.append(boost(problem, binned, parameters | {"extra_trees": True}, stopping, pool))
        cuts = (CUT_BY_CLOCK,) if any(result.cut_short for result in results) else ()
        if problem.error(_mean_held_out(results)) > problem.error(results[0].held_out):
            results = results[:1]
        regression = problem.task.is_regression
        *_, last_split, all_rows = binned
        note = counted(results[0].rounds, "round")
        if len(results) > 1:
            note += f", and {results[1].rounds:,} of extra trees"
        return Fitted(
            predictor=Trees(all_rows.inputs, [result.final for result in results], regression, threads),
            held_out=_mean_held_out(results),
            fold_model=Trees(last_split.inputs, [result.fold_model for result in results], regression, threads),
            note=note,
            cuts=cuts,
        )

    @classmethod
    def restore(cls, state: State, runtime: Runtime) -> Trees:
        boosters = [trees_from_text(trees) for trees in state["trees"]]
        return Trees(TreeInputs.restore(state["inputs"]), boosters, state["regression"], runtime.threads)

    def _overfitted_early(self, result: Boosted) -> bool:
        """Trees that overfit early have met a noisy table. Random cut points do well there, and cost little."""
        early = result.rounds * self.learning_rate < defaults.LIGHTGBM_EARLY_LENGTH
        return self.try_extra_trees and early and not result.cut_short

    def _parameters(self, problem: Problem, threads: int) -> dict[str, Any]:
        """The settings under LightGBM's native names."""
        task = problem.task
        rows_a_group = problem.n_rows / defaults.LIGHTGBM_LEVEL_ROWS_DIVISOR
        parameters = {
            "objective": _OBJECTIVES[task.loss],
            "learning_rate": self.learning_rate,
            "num_leaves": self.num_leaves,
            "max_depth": self.max_depth or -1,
            "min_data_in_leaf": self.min_child_samples,
            "min_data_in_bin": 1 if problem.n_rows < defaults.LIGHTGBM_SHARED_BINS_MIN_ROWS else 3,
            "lambda_l2": self.reg_lambda,
            "feature_fraction": self.colsample_bytree,
            "feature_fraction_bynode": self.colsample_bynode,
            "bagging_fraction": self.subsample,
            "bagging_freq": 1,
            "max_cat_to_onehot": defaults.LIGHTGBM_ONE_HOT_LEVELS,
            "min_data_per_group": int(np.clip(rows_a_group, *defaults.LIGHTGBM_LEVEL_ROWS_RANGE)),
            "feature_pre_filter": False,
            "metric": "none",
            "seed": problem.seed,
            "deterministic": True,
            "force_col_wise": True,
            "num_threads": threads,
            "verbosity": -1,
        }
        if task.outputs > 2:
            parameters |= {"objective": "multiclass", "num_class": task.outputs}
        return parameters


def _learning_rate(problem: Problem, effort: float) -> float:
    """More effort means smaller steps. Many rows, classes or columns make a round costly, and so mean larger ones."""
    rate = defaults.LIGHTGBM_LEARNING_RATE * (1 + problem.n_rows / defaults.LIGHTGBM_RATE_ROWS) ** 0.5
    rate *= problem.task.margins**defaults.LIGHTGBM_RATE_EXPONENT
    rate /= effort
    return rate * max(1, problem.n_inputs / defaults.LIGHTGBM_RATE_COLUMNS) ** defaults.LIGHTGBM_RATE_EXPONENT


def _share_of_columns(columns: int) -> float:
    """A column that a whole tree leaves out costs no time, while one that only a split leaves out still does."""
    if columns <= defaults.LIGHTGBM_MANY_COLUMNS:
        return 1.0
    return float(np.clip((defaults.LIGHTGBM_COLUMNS_SCALE / columns) ** 0.5, *defaults.LIGHTGBM_COLUMNS_A_TREE_RANGE))


def _mean_held_out(results: list[Boosted]) -> np.ndarray:
    return np.mean([result.held_out for result in results], axis=0)

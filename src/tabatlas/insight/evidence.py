"""What validation showed, kept with the model so that a report can be written without the table."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from tabatlas.core.task import Task
from tabatlas.features.rows import Fields, Rows
from tabatlas.insight.importance import permutation_importance
from tabatlas.learners.protocol import Predictor, Problem, State

_MOST_ROWS = 5000
_IMPORTANCE_SECONDS = 2


@dataclass
class Evidence:
    """A sample of the held-out targets with the blend's outputs, and for each code column its unseen share there.

    Importance costs seconds, so it is measured on first use. Until then, held-out rows are kept in memory.
    """

    rows: int
    y: np.ndarray
    outputs: np.ndarray
    weights: np.ndarray
    unseen: np.ndarray
    _importance: np.ndarray | Callable[[], np.ndarray]

    @classmethod
    def gather(cls, problem: Problem, held_out: np.ndarray, witness: Predictor) -> "Evidence":
        """`witness` is a model that has not seen the last split's validation rows."""
        rng = np.random.default_rng(problem.seed)
        sample = rng.permutation(len(held_out))[: min(_MOST_ROWS, 100_000 // held_out.shape[1])]
        unseen = [
            sum(
                (np.bincount(codes[train], minlength=field.levels) == 0)[codes[valid]].sum()
                for train, valid in problem.splits
            )
            for codes, field in zip(problem.rows.codes.T, problem.fields.codes, strict=True)
        ]
        rows, last = problem.held_out[sample], rng.permutation(problem.splits[-1].valid)[:_MOST_ROWS]
        measure = partial(
            importance_on,
            witness,
            problem.task,
            problem.fields,
            problem.rows[last],
            problem.y[last],
            problem.weights[last],
            _IMPORTANCE_SECONDS,
        )
        shares = np.array(unseen, dtype=float) / len(held_out)
        return cls(
            len(problem.rows),
            problem.y[rows],
            held_out[sample].astype(np.float32),
            problem.weights[rows],
            shares,
            measure,
        )

    @property
    def importance(self) -> np.ndarray:
        if callable(self._importance):
            self._importance = self._importance()
        return self._importance

    def state(self) -> State:
        return {name: getattr(self, name) for name in ("rows", "y", "outputs", "weights", "unseen", "importance")}

    @classmethod
    def restore(cls, state: State) -> "Evidence":
        return cls(*(state[name] for name in ("rows", "y", "outputs", "weights", "unseen", "importance")))


def importance_on(
    model: Predictor, task: Task, fields: Fields, rows: Rows, y: np.ndarray, weights: np.ndarray, seconds: float
) -> np.ndarray:
    """By the task's metric: a rise in an error, or a fall in AUC or accuracy."""
    sign = -1 if task.metric.higher_is_better else 1

    def error(chosen: np.ndarray, outputs: np.ndarray) -> float:
        return sign * task.score(y[chosen], outputs, weights[chosen])

    return np.nan_to_num(permutation_importance(model, fields, rows, error, seconds, seed=0))

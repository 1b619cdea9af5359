"""`Context`: labelled rows that the frozen network reads. It is all that the in-context model learns from a table."""

from dataclasses import dataclass

import numpy as np

from tabatlas import defaults
from tabatlas.core.licences import Licence
from tabatlas.core.runtime import Runtime
from tabatlas.core.state import State
from tabatlas.features.rows import Rows
from tabatlas.learners.base import Predictor
from tabatlas.learners.incontext import limits
from tabatlas.learners.incontext.engine import Engine, bfloat16_agrees
from tabatlas.learners.incontext.inputs import ContextInputs, Treatment
from tabatlas.learners.incontext.targets import ContextTarget
from tabatlas.learners.incontext.views import View, choose_contexts, plan_views
from tabatlas.learners.incontext.weights import Weights, restore_weights
from tabatlas.learners.problem import Problem

_MOST_COPIES = 1_000_000


@dataclass(frozen=True)
class ContextSettings:
    """How a context is made.

    Attributes:
        most_rows: The most rows that one view reads.
        bfloat16: Whether to compute in bfloat16. None lets a trial on the rows decide.
    """

    views: int
    most_rows: int
    bfloat16: bool | None = None
    treatment: Treatment = "means"


@dataclass(frozen=True)
class Context(Predictor):
    """With `median`, a regression predicts the median in place of the mean."""

    inputs: ContextInputs
    target: ContextTarget
    engine: Engine
    median: bool

    @classmethod
    def fit(cls, problem: Problem, train: np.ndarray, weights: Weights, settings: ContextSettings) -> "Context":
        rng = np.random.default_rng(problem.seed)
        inputs, x = ContextInputs.fit(problem, train, settings.treatment, limits.most_columns(weights.size))
        copies = copies_of_rows(problem)[train]
        x = x.repeat(copies, axis=0)
        train = train.repeat(copies)
        target, y = ContextTarget.fit(problem.task, problem.y[train])

        most_rows = max(settings.most_rows, 2 * target.classes)
        contexts = choose_contexts(y, problem.validation.ages[train], most_rows, settings.views, rng)
        used = np.unique(np.concatenate(contexts))
        x = x[used]
        y = y[used]
        contexts = [np.searchsorted(used, rows) for rows in contexts]

        bfloat16 = settings.bfloat16
        if bfloat16 is None:
            bfloat16 = bfloat16_agrees(weights, x, y, target.classes, problem.runtime)
        views = plan_views(settings.views, x.shape[1], target.classes, contexts, rng)
        engine = Engine(weights, x, y, target.classes, views, bfloat16, problem.runtime)
        return cls(inputs, target, engine, median=problem.task.loss == "absolute")

    @property
    def holds_rows(self) -> bool:
        return True

    @property
    def row_cost(self) -> float:
        return defaults.COST_ROW_SMALL_CONTEXT if self.engine.weights.size.is_small else defaults.COST_ROW_LARGE_CONTEXT

    @property
    def licences(self) -> dict[str, Licence]:
        return {f"in-context ({self.engine.weights.name})": self.engine.weights.licence}

    @property
    def rows_a_view(self) -> int:
        return len(self.engine.views[0].rows)

    def predict(self, rows: Rows) -> np.ndarray:
        self.engine.serve()
        return self.predict_once(rows)

    def predict_once(self, rows: Rows) -> np.ndarray:
        """As `predict`, but without keeping the encoded context in memory for later calls."""
        x = self.inputs(rows)
        answers = self.engine.quantiles(x, np.array([0.5])) if self.median else self.engine.predict(x)
        return self.target.decode(answers)

    def quantiles(self, rows: Rows, levels: np.ndarray) -> np.ndarray:
        """(rows, levels), on the task's standardised scale."""
        self.engine.serve()
        return self.target.decode(self.engine.quantiles(self.inputs(rows), levels))

    def vectors(self, rows: Rows) -> np.ndarray:
        self.engine.serve()
        return self.engine.vectors(self.inputs(rows))

    def state(self) -> State:
        engine = self.engine
        return {
            "weights": engine.weights.state(),
            "inputs": self.inputs.state(),
            "x": engine.x,
            "y": engine.y,
            "views": [view.state() for view in engine.views],
            "reduced": engine.reduced,
            "median": self.median,
            **self.target.state(),
        }

    @classmethod
    def restore(cls, state: State, runtime: Runtime) -> "Context":
        target = ContextTarget.restore(state)
        weights = restore_weights(state["weights"], regression=not target.classes, moved_to=runtime.checkpoint)
        views = [View.restore(view) for view in state["views"]]
        engine = Engine(weights, state["x"], state["y"], target.classes, views, state["reduced"], runtime)
        return cls(ContextInputs.restore(state["inputs"]), target, engine, state["median"])


def copies_of_rows(problem: Problem) -> np.ndarray:
    """The network has no notion of weight, but a whole weight means that many copies of a row."""
    relative = problem.weights / problem.weights.min()
    return np.round(np.minimum(relative, _MOST_COPIES)).astype(np.int64)

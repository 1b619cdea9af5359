"""The `in-context` learner: no training, only a context that the frozen network reads."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from tabatlas.core.errors import AtlasError
from tabatlas.core.licences import Licence
from tabatlas.core.workers import spread
from tabatlas.features.rows import Rows
from tabatlas.learners.incontext import limits
from tabatlas.learners.incontext.engine import Engine, bfloat16_agrees
from tabatlas.learners.incontext.inputs import ContextInputs, Treatment
from tabatlas.learners.incontext.views import View, choose_contexts, plan_views
from tabatlas.learners.incontext.weights import Weights, find_weights, restore_weights
from tabatlas.learners.protocol import Budget, Fitted, Learner, Predictor, Problem, Runtime, State
from tabatlas.networks.incontext.graph import Architecture

_VALIDATION_VIEWS = 4
"""The final model has twice as many: it is encoded once, not once for each split."""


@dataclass(frozen=True)
class Settings:
    """`reduced` None lets a trial on the rows decide. `most_rows` None is as many as suit the weights."""

    views: int = 8
    reduced: bool | None = None
    most_rows: int | None = None
    treatment: Treatment = "means"


@dataclass(frozen=True)
class Context(Predictor):
    """`present` lists the classes among the context rows. `scaling` undoes their own standardisation."""

    inputs: ContextInputs
    engine: Engine
    outputs: int
    present: np.ndarray
    scaling: tuple[float, float]
    median: bool

    @classmethod
    def fit(cls, problem: Problem, train: np.ndarray, weights: Weights, settings: Settings) -> "Context":
        size, task, rng = weights.size, problem.task, np.random.default_rng(problem.seed)
        inputs, x = ContextInputs.fit(problem, train, settings.treatment, limits.most_columns(size))
        repeats = np.repeat(np.arange(len(train)), _repeats(problem)[train])
        x, y, train = x[repeats], problem.y[train][repeats], train[repeats]
        present, scaling = np.arange(0), (0.0, 1.0)
        if task.is_regression:
            scaling = float(y.mean()), float(y.std())
            y = (y - scaling[0]) / (scaling[1] or 1)
        else:
            present, y = np.unique(y, return_inverse=True)
        most_rows = max(limits.most_rows(problem, size, settings.most_rows), 2 * len(present))
        age = -problem.inner.ids[train] if problem.inner.ordered else None
        contexts = choose_contexts(y, age, most_rows, settings.views, rng)
        used = np.unique(np.concatenate(contexts))
        x, y, contexts = x[used], y[used], [np.searchsorted(used, rows) for rows in contexts]
        reduced = (
            bfloat16_agrees(weights, x, y, len(present), problem.runtime)
            if settings.reduced is None
            else settings.reduced
        )
        views = plan_views(settings.views, x.shape[1], len(present), contexts, rng)
        engine = Engine(weights, x, y, len(present), views, reduced, problem.runtime)
        return cls(inputs, engine, task.outputs, present, scaling, task.loss == "absolute")

    @property
    def holds_rows(self) -> bool:
        return True

    @property
    def licences(self) -> dict[str, Licence]:
        return {f"in-context ({self.engine.weights.name})": self.engine.weights.licence}

    @property
    def rows_a_view(self) -> int:
        return len(self.engine.views[0].rows)

    def predict(self, rows: Rows, cache: bool = True) -> np.ndarray:
        if cache:
            self.engine.serve()
        x = self.inputs(rows)
        if not len(self.present):
            standard = self.engine.quantiles(x, np.array([0.5])) if self.median else self.engine.predict(x)
            return standard * self.scaling[1] + self.scaling[0]
        probabilities = np.zeros((len(rows), self.outputs))
        probabilities[:, self.present] = self.engine.predict(x)
        return probabilities

    def quantiles(self, rows: Rows, levels: np.ndarray) -> np.ndarray:
        """(rows, levels), on the task's standardised scale."""
        self.engine.serve()
        return self.engine.quantiles(self.inputs(rows), levels) * self.scaling[1] + self.scaling[0]

    def vectors(self, rows: Rows) -> np.ndarray:
        self.engine.serve()
        return self.engine.vectors(self.inputs(rows))

    def state(self) -> State:
        engine = self.engine
        context = {
            "x": engine.x,
            "y": engine.y,
            "views": [view._asdict() for view in engine.views],
            "reduced": engine.reduced,
        }
        own = {"outputs": self.outputs, "present": self.present, "scaling": self.scaling, "median": self.median}
        return {"weights": engine.weights.state(), "inputs": self.inputs.state()} | context | own


class InContext(Learner):
    spreads_splits = True

    def objection(self, problem: Problem) -> str | None:
        repeats = _repeats(problem)
        whole = np.allclose(repeats * problem.weights.min(), problem.weights)
        return (
            None if whole and repeats.sum() <= max(2 * len(repeats), 500) else "it cannot honour these sample weights"
        )

    def suits(self, problem: Problem) -> bool:
        if len(problem.rows) > 10_000 or self.objection(problem):
            return False
        return len(problem.rows) <= 1500 if _weights(problem).size.is_small else self.cost(problem) < 90

    def cost(self, problem: Problem) -> float:
        size = _weights(problem).size
        return limits.seconds(problem, size, _VALIDATION_VIEWS, limits.most_rows(problem, size))

    def fit(self, problem: Problem, budget: Budget) -> Fitted:
        weights = _weights(problem)
        settings = _affordable(problem, weights.size, budget)
        final = Context.fit(problem, problem.whole.train, weights, replace(settings, views=2 * settings.views))
        validate = partial(_validate, weights, replace(settings, reduced=final.engine.reduced), budget)
        held_out, contexts = zip(*spread("in-context", validate, problem, range(len(problem.splits))), strict=True)
        sample = f", {final.rows_a_view:,} rows a view" if final.rows_a_view < len(problem.rows) else ""
        return Fitted(final, np.vstack(held_out), contexts[-1], f"{weights.name} weights{sample}")

    def restore(self, state: State, runtime: Runtime) -> Context:
        classes = len(state["present"])
        weights = restore_weights(state["weights"], not classes, runtime.checkpoint)
        engine = Engine(
            weights,
            state["x"],
            state["y"],
            classes,
            [View(**view) for view in state["views"]],
            state["reduced"],
            runtime,
        )
        return Context(
            ContextInputs.restore(state["inputs"]),
            engine,
            state["outputs"],
            state["present"],
            tuple(state["scaling"]),
            state["median"],
        )


def _validate(
    weights: Weights, settings: Settings, budget: Budget, problem: Problem, index: int
) -> tuple[np.ndarray, Context | None]:
    """One split's held-out outputs, and the last split's context. Behind time, a split makes do with less."""
    split, count = problem.splits[index], len(problem.splits)
    if budget.left < budget.seconds * (count - index) / (count + 2) / 2:
        rows = min(settings.most_rows or len(split.train), len(split.train))
        settings = replace(
            settings, views=1, most_rows=max(rows // (1 if settings.views > 1 else 4), limits.FEWEST_ROWS)
        )
    context = Context.fit(problem, split.train, weights, settings)
    return context.predict(problem.rows[split.valid], cache=False), context if index == count - 1 else None


def _weights(problem: Problem) -> Weights:
    return find_weights(problem.runtime.checkpoint or "auto", problem.task.is_regression, problem.runtime.download)


def _repeats(problem: Problem) -> np.ndarray:
    """The network has no notion of weight, but a whole weight means that many copies of a row."""
    return np.round(np.minimum(problem.weights / problem.weights.min(), 1e6)).astype(np.int64)


def _affordable(problem: Problem, size: Architecture, budget: Budget) -> Settings:
    """Fewer views, and then a shorter context, until validation fits the time."""
    views, rows = _VALIDATION_VIEWS, limits.most_rows(problem, size)
    while limits.seconds(problem, size, views, rows) > budget.seconds and (views > 1 or rows > limits.FEWEST_ROWS):
        if views > 1:
            views //= 2
        else:
            rows = max(min(rows, len(problem.rows)) * 2 // 3, limits.FEWEST_ROWS)
    if limits.seconds(problem, size, views, rows) > 2 * budget.seconds + 1:
        raise AtlasError("it could not answer the held-out rows within the time limit")
    return Settings(views, most_rows=rows)

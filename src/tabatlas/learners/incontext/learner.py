"""The `in-context` learner: no training, only a context that the frozen network reads."""

from dataclasses import dataclass, replace

import numpy as np

from tabatlas.core import progress
from tabatlas.core.errors import AtlasError
from tabatlas.features.rows import Rows
from tabatlas.learners.incontext.engine import Engine, bfloat16_agrees, room, state_bytes_per_row
from tabatlas.learners.incontext.inputs import ContextInputs, Treatment
from tabatlas.learners.incontext.views import View, choose_contexts, plan_views
from tabatlas.learners.incontext.weights import Weights, find_weights, restore_weights
from tabatlas.learners.protocol import Budget, Fitted, Learner, Predictor, Problem, Runtime, State
from tabatlas.networks.hardware import resolve_device
from tabatlas.networks.incontext.graph import Architecture

_FEWEST_CONTEXT_ROWS = 100
_OPERATIONS_A_SECOND = 2e11


@dataclass(frozen=True)
class Settings:
    """`reduced` None lets a trial on the rows decide. A limit of None is the one that suits the weights."""

    views: int = 8
    reduced: bool | None = None
    most_rows: int | None = None
    most_columns: int | None = None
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
        inputs, x = ContextInputs.fit(problem, train, settings.treatment, settings.most_columns or _most_columns(size))
        repeats = np.repeat(np.arange(len(train)), _repeats(problem)[train])
        x, y, train = x[repeats], problem.y[train][repeats], train[repeats]
        present, scaling = np.arange(0), (0.0, 1.0)
        if task.is_regression:
            scaling = float(y.mean()), float(y.std())
            y = (y - scaling[0]) / (scaling[1] or 1)
        else:
            present, y = np.unique(y, return_inverse=True)
        most_rows = max(_most_rows(problem, size, x.shape[1], settings.most_rows), 2 * len(present))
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
    def objection(self, problem: Problem) -> str | None:
        repeats = _repeats(problem)
        if not np.allclose(repeats * problem.weights.min(), problem.weights) or repeats.sum() > max(
            2 * len(repeats), 500
        ):
            return "it cannot honour these sample weights"
        return None

    def suits(self, problem: Problem) -> bool:
        if len(problem.rows) > 10_000 or self.objection(problem):
            return False
        return len(problem.rows) <= 2500 if _is_small(_weights(problem).size) else self.cost(problem) < 90

    def cost(self, problem: Problem) -> float:
        size = _weights(problem).size
        return _seconds(problem, size, 4, _most_rows(problem, size, _columns(problem, size), None))

    def fit(self, problem: Problem, budget: Budget) -> Fitted:
        weights = _weights(problem)
        settings = _affordable(problem, weights.size, budget)
        final = Context.fit(problem, problem.whole.train, weights, replace(settings, views=2 * settings.views))
        settings, held_out = replace(settings, reduced=final.engine.reduced), []
        for done, split in enumerate(problem.splits, 1):
            before = budget.left
            context = Context.fit(problem, split.train, weights, settings)
            held_out.append(context.predict(problem.rows[split.valid], cache=False))
            if (before - budget.left) * (len(problem.splits) - done) > budget.left:  # Behind: make the rest cheaper.
                settings = replace(settings, views=1, most_rows=final.rows_a_view // (1 if settings.views > 1 else 4))
            progress.step("in-context", done / len(problem.splits))
        sample = f", {final.rows_a_view:,} rows a view" if final.rows_a_view < len(problem.rows) else ""
        return Fitted(final, np.vstack(held_out), context, f"{weights.name} weights{sample}")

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


def _weights(problem: Problem) -> Weights:
    return find_weights(problem.runtime.checkpoint or "auto", problem.task.is_regression, problem.runtime.download)


def _repeats(problem: Problem) -> np.ndarray:
    """The network has no notion of weight, but a whole weight means that many copies of a row."""
    return np.round(np.minimum(problem.weights / problem.weights.min(), 1e6)).astype(np.int64)


def _is_small(size: Architecture) -> bool:
    """Networks well below the released size come from short pretraining, on shorter and narrower tables."""
    return size.row_width < Architecture().row_width


def _most_columns(size: Architecture) -> int:
    return 48 if _is_small(size) else 500


def _columns(problem: Problem, size: Architecture) -> int:
    return min(len(problem.fields.numbers) + sum(not field.twin for field in problem.fields.codes), _most_columns(size))


def _most_rows(problem: Problem, size: Architecture, columns: int, asked: int | None) -> int:
    """As many as were asked for, or as suit the weights and the device, and as one view has the memory for."""
    device = resolve_device(problem.runtime.device)
    suited = 4096 if _is_small(size) else 16_384 if device.type == "cpu" else 65_536
    classes = 0 if problem.task.is_regression else problem.task.outputs
    each = state_bytes_per_row(size, classes, 4) + 4 * (4 * columns * size.width + 8 * size.row_width)
    return min(asked or suited, max(room(device) // each, _FEWEST_CONTEXT_ROWS))


def _seconds(problem: Problem, size: Architecture, views: int, most_rows: int) -> float:
    """The time to validate, from the count of arithmetic operations."""
    columns, total = _columns(problem, size), 0.0
    cells = columns * size.column_blocks + (columns + size.cls_tokens) * (size.row_blocks - 0.5)
    for split in problem.splits:
        context = min(len(split.train), most_rows)
        each_row = 24 * cells * size.width**2 + size.context_blocks * size.row_width * (
            16 * size.row_width + 4 * context
        )
        total += (context + len(split.valid)) * each_row
    return 0.1 + views * total / _OPERATIONS_A_SECOND


def _affordable(problem: Problem, size: Architecture, budget: Budget) -> Settings:
    """Fewer views, and then a shorter context, until validation fits the time."""
    settings = Settings(views=4, most_rows=_most_rows(problem, size, _columns(problem, size), None))
    while (
        _seconds(problem, size, settings.views, settings.most_rows or 0) > budget.seconds
        and (settings.most_rows or 0) > _FEWEST_CONTEXT_ROWS
    ):
        if settings.views > 1:
            settings = replace(settings, views=settings.views // 2)
        else:
            settings = replace(
                settings, most_rows=max(min(settings.most_rows or 0, len(problem.rows)) * 2 // 3, _FEWEST_CONTEXT_ROWS)
            )
    if _seconds(problem, size, settings.views, settings.most_rows or 0) > 2 * budget.seconds + 1:
        raise AtlasError("it could not answer the held-out rows within the time limit")
    return settings

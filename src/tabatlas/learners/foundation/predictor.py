"""A context kept as plain data, and the maker's estimator that is rebuilt from it on first use."""

from dataclasses import dataclass, field, replace
from importlib.metadata import version
from typing import Any

import numpy as np

from tabatlas import defaults
from tabatlas.core.errors import AtlasError, ModelFileError
from tabatlas.core.licences import Licence
from tabatlas.core.runtime import Runtime
from tabatlas.core.state import State
from tabatlas.features.rows import Rows
from tabatlas.learners.base import Predictor
from tabatlas.learners.entries import Entry
from tabatlas.learners.foundation.containment import contained, environment_kept
from tabatlas.learners.foundation.makers import MAKERS, Answer, Context
from tabatlas.learners.incontext.inputs import ContextInputs
from tabatlas.learners.incontext.targets import ContextTarget
from tabatlas.networks.hardware import resolve_device

_PROBE_ROWS = 16
_PROBE_TOLERANCE = 0.02
"""In probability, or in standard deviations of the target: room for another machine's rounding."""
_FEWEST_AT_ONCE = 1024
_ROW_MULTIPLE = 32


@dataclass(frozen=True)
class Probe:
    """Made-up rows, and what this version of the maker's package answered for them at fit."""

    version: str
    x: np.ndarray
    answers: np.ndarray


@dataclass
class Adapted(Predictor):
    """The file holds no weights of the maker's, so the `probe` checks that those found later are the same."""

    entry: Entry
    inputs: ContextInputs
    target: ContextTarget
    context: Context
    runtime: Runtime
    probe: Probe | None = None
    _answer: Answer | None = field(default=None, repr=False)

    @property
    def holds_rows(self) -> bool:
        return True

    @property
    def row_cost(self) -> float:
        return defaults.COST_ROW_LARGE_CONTEXT

    @property
    def licences(self) -> dict[str, Licence]:
        return {self.entry.name: self.entry.licence} if self.entry.licence else {}

    def predict(self, rows: Rows) -> np.ndarray:
        x = self.inputs(rows)
        step = max(len(self.context.y), _FEWEST_AT_ONCE)
        answers = np.vstack([self._ask(x[start : start + step]) for start in range(0, len(x), step)])
        if not self.context.regression:
            answers = answers / answers.sum(1, keepdims=True)
        return self.target.decode(answers)

    def record_probe(self) -> None:
        """Each column is shuffled apart: on the context's own rows, any weights might give the same answer."""
        x = np.random.default_rng(self.context.seed).permuted(self.context.x, axis=0)[:_PROBE_ROWS].copy()
        self.probe = Probe(self._version(), x, self._ask(x))

    def state(self) -> State:
        context = self.context
        probe = None
        if self.probe is not None:
            probe = {"version": self.probe.version, "x": self.probe.x, "answers": self.probe.answers}
        return {
            "inputs": self.inputs.state(),
            "context": {
                "x": context.x,
                "y": context.y,
                "codes": context.codes,
                "median": context.median,
                "seed": context.seed,
            },
            "probe": probe,
            **self.target.state(),
        }

    @classmethod
    def restore(cls, entry: Entry, state: State, runtime: Runtime) -> "Adapted":
        saved = state["context"]
        context = Context(saved["x"], saved["y"], saved["codes"], saved["median"], saved["seed"])
        probe = None
        if state["probe"] is not None:
            probe = Probe(state["probe"]["version"], state["probe"]["x"], state["probe"]["answers"])
        inputs = ContextInputs.restore(state["inputs"])
        return cls(entry, inputs, ContextTarget.restore(state), context, runtime, probe)

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy leaves the maker's estimator behind, and builds its own when it needs it."""
        return Adapted, (self.entry, self.inputs, self.target, self.context, self.runtime, self.probe)

    def _ask(self, x: np.ndarray) -> np.ndarray:
        context = self.context
        if not context.x.shape[1] or context.y.min() == context.y.max():  # The makers refuse such a context.
            return np.tile(self._constant_answer(), (len(x), 1))
        with contained(context.seed, self.runtime.threads, resolve_device(self.runtime.device)):
            if self._answer is None:
                self._answer = self._build()
            return self._call(self._answer, x)

    def _constant_answer(self) -> np.ndarray:
        y = self.context.y
        if not self.context.regression:
            return np.bincount(y) / len(y)
        return np.array([np.median(y) if self.context.median else 0.0])

    def _build(self) -> Answer:
        context = replace(self.context, x=self.context.x.copy(), y=self.context.y.copy())  # Mitra fills gaps in place.
        device = resolve_device(self.runtime.device)
        with environment_kept():  # Some packages set variables when they are imported.
            answer = MAKERS[self.entry.name].build(context, device, self.runtime.may_download)
        if self.probe is not None:
            self._check(answer, self.probe)
        return answer

    def _call(self, answer: Answer, x: np.ndarray) -> np.ndarray:
        # Products of a few rows round differently, and Nori makes a column from a hash of such products.
        padding = -len(x) % _ROW_MULTIPLE
        padded = np.resize(x, (len(x) + padding, x.shape[1]))
        with contained(self.context.seed, self.runtime.threads, resolve_device(self.runtime.device)):
            answers = np.asarray(answer(padded), np.float64).reshape(len(padded), -1)[: len(x)]
        if not np.isfinite(answers).all():
            raise AtlasError(f"{self.entry.name} gave a prediction that is not finite. Look for extreme values.")
        return answers

    def _check(self, answer: Answer, probe: Probe) -> None:
        if np.abs(self._call(answer, probe.x) - probe.answers).max() <= _PROBE_TOLERANCE:
            return
        remedy = "Restore the weights that it had"
        if probe.version != self._version():
            remedy = f"Install {MAKERS[self.entry.name].distribution}=={probe.version} in place of {self._version()}"
        raise ModelFileError(
            f"{self.entry.name} no longer answers as it did when this model was fitted. {remedy}, or fit again."
        )

    def _version(self) -> str:
        return version(MAKERS[self.entry.name].distribution)

"""A context kept as plain data, and the maker's estimator that is rebuilt from it on first use."""

from dataclasses import dataclass, field
from importlib.metadata import version
from typing import Any

import numpy as np

from tabatlas.core.errors import AtlasError, ModelFileError
from tabatlas.core.licences import Licence
from tabatlas.features.rows import Rows
from tabatlas.learners.entries import Entry
from tabatlas.learners.foundation.containment import contained, environment_kept
from tabatlas.learners.foundation.makers import MAKERS, Answer, Context
from tabatlas.learners.incontext.inputs import ContextInputs
from tabatlas.learners.protocol import Predictor, Runtime, State
from tabatlas.networks.hardware import resolve_device

_PROBES = 16
_DRIFT = 0.02
"""In probability, or in standard deviations of the target: room for another machine's rounding."""
_FEWEST_AT_ONCE = 1024


@dataclass
class Adapted(Predictor):
    """`present` lists the classes among the context rows. `scaling` undoes their own standardisation.

    `probe` holds the package's version, some made-up rows, and what was answered for them at fit.
    """

    entry: Entry
    inputs: ContextInputs
    context: Context
    outputs: int
    present: np.ndarray
    scaling: tuple[float, float]
    runtime: Runtime
    probe: State | None = None
    _answer: Answer | None = field(default=None, repr=False)

    @property
    def holds_rows(self) -> bool:
        return True

    @property
    def licences(self) -> dict[str, Licence]:
        return {self.entry.name: self.entry.licence} if self.entry.licence else {}

    def predict(self, rows: Rows) -> np.ndarray:
        x, step = self.inputs(rows), max(len(self.context.y), _FEWEST_AT_ONCE)
        answers = np.vstack([self._ask(x[start : start + step]) for start in range(0, len(x), step)])
        if self.context.regression:
            return answers * self.scaling[1] + self.scaling[0]
        probabilities = np.zeros((len(rows), self.outputs))
        probabilities[:, self.present] = answers / answers.sum(1, keepdims=True)
        return probabilities

    def record_probe(self) -> None:
        """Each column is shuffled apart: on the context's own rows, any weights might give the same answer."""
        x = np.random.default_rng(self.context.seed).permuted(self.context.x, axis=0)[:_PROBES].copy()
        self.probe = {"version": self._version(), "x": x, "answers": self._ask(x)}

    def state(self) -> State:
        own = {"outputs": self.outputs, "present": self.present, "scaling": self.scaling, "probe": self.probe}
        return {"inputs": self.inputs.state(), "context": self.context._asdict()} | own

    @classmethod
    def restore(cls, entry: Entry, state: State, runtime: Runtime) -> "Adapted":
        inputs, context = ContextInputs.restore(state["inputs"]), Context(**state["context"])
        own = state["outputs"], state["present"], tuple(state["scaling"])
        return cls(entry, inputs, context, *own, runtime._replace(download=True), state["probe"])

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_answer": None}

    def _ask(self, x: np.ndarray) -> np.ndarray:
        context = self.context
        if not context.x.shape[1] or context.y.min() == context.y.max():  # Nothing to learn, which the makers refuse.
            centre = [np.median(context.y) if context.median else 0.0]
            return np.tile(centre if context.regression else np.bincount(context.y) / len(context.y), (len(x), 1))
        device = resolve_device(self.runtime.device)
        with contained(context.seed, self.runtime.threads, device):
            if self._answer is None:
                copy = context._replace(x=context.x.copy(), y=context.y.copy())  # Mitra fills gaps in place.
                with environment_kept():  # Some packages set variables when they are imported.
                    answer = MAKERS[self.entry.name].build(copy, device, self.runtime.download)
                self._check(answer)
                self._answer = answer
            return self._call(self._answer, x)

    def _call(self, answer: Answer, x: np.ndarray) -> np.ndarray:
        # Products of a few rows round differently, and Nori makes a column from a hash of such products.
        padded = np.resize(x, (len(x) + -len(x) % 32, x.shape[1]))
        with contained(self.context.seed, self.runtime.threads, resolve_device(self.runtime.device)):
            answers = np.asarray(answer(padded), np.float64).reshape(len(padded), -1)[: len(x)]
        if not np.isfinite(answers).all():
            raise AtlasError(f"{self.entry.name} gave a prediction that is not finite. Look for extreme values.")
        return answers

    def _check(self, answer: Answer) -> None:
        if self.probe and np.abs(self._call(answer, self.probe["x"]) - self.probe["answers"]).max() > _DRIFT:
            package, then, now = MAKERS[self.entry.name].distribution, self.probe["version"], self._version()
            remedy = (
                "Restore the weights that it had" if then == now else f"Install {package}=={then} in place of {now}"
            )
            raise ModelFileError(
                f"{self.entry.name} no longer answers as it did when this model was fitted. {remedy}, or fit again."
            )

    def _version(self) -> str:
        return version(MAKERS[self.entry.name].distribution)

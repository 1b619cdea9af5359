"""The target as an in-context network reads it, and the way back from its answers."""

from dataclasses import dataclass

import numpy as np

from tabatlas.core.state import State
from tabatlas.core.task import Task


@dataclass(frozen=True)
class ContextTarget:
    """A context has its own coding: its classes are numbered without gaps, and its numbers are standardised again.

    Attributes:
        outputs: The task's number of outputs.
        present: The task's codes of the classes in the context. It is empty for regression.
        mean: The mean of the context's targets, on the task's scale.
        spread: Their standard deviation.
    """

    outputs: int
    present: np.ndarray
    mean: float = 0.0
    spread: float = 1.0

    @classmethod
    def fit(cls, task: Task, y: np.ndarray) -> tuple["ContextTarget", np.ndarray]:
        """The coding of these targets, and the targets in it."""
        if not task.is_regression:
            present, codes = np.unique(y, return_inverse=True)
            return cls(task.outputs, present), codes
        mean = float(y.mean())
        spread = float(y.std())
        return cls(task.outputs, np.arange(0), mean, spread), (y - mean) / (spread or 1)

    @property
    def classes(self) -> int:
        """How many classes the context has, or 0 for regression."""
        return len(self.present)

    def decode(self, answers: np.ndarray) -> np.ndarray:
        """The network's answers as a learner's outputs. A class that the context lacks gets no probability."""
        if not self.classes:
            return answers * self.spread + self.mean
        probabilities = np.zeros((len(answers), self.outputs))
        probabilities[:, self.present] = answers
        return probabilities

    def state(self) -> State:
        return {"outputs": self.outputs, "present": self.present, "scaling": [self.mean, self.spread]}

    @classmethod
    def restore(cls, state: State) -> "ContextTarget":
        return cls(state["outputs"], state["present"], *state["scaling"])

"""The `mlp` learner: the plain fast.ai-style network, for comparing ways to feed it a category."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from tabatlas import defaults
from tabatlas.core.errors import AtlasError, suggest
from tabatlas.learners.neural.blueprint import Blueprint
from tabatlas.learners.neural.feed import FeedColumns
from tabatlas.learners.neural.learner import NeuralLearner
from tabatlas.learners.neural.schedule import TrainingSettings
from tabatlas.learners.neural.setup import Setup, grouped_by_width
from tabatlas.learners.options import MLP
from tabatlas.learners.problem import Problem


@dataclass(frozen=True)
class MLPLearner(MLP, NeuralLearner):
    """It has the settings of `options.MLP`."""

    @classmethod
    def configure(cls, problem: Problem, effort: float) -> Self:
        return cls(epochs=math.ceil(defaults.MLP_EPOCHS * min(effort, 1)))

    def setup(self, problem: Problem) -> Setup:
        fields = problem.fields
        bagging = problem.validation.bagging()
        widths = self._vector_widths(problem)
        if self.encoding == "embedding":
            codes, levels = grouped_by_width(problem, widths)
            coded = []
        else:
            codes = list(range(len(fields.codes)))
            levels = []
            coded = [field.levels for field in fields.codes]
        columns = FeedColumns([], problem.numbers_with_gaps, codes)
        blueprint = Blueprint(
            backbone="mlp",
            copies=len(bagging.splits),
            plain=len(fields.numbers) + len(columns.with_gaps),
            levels=levels,
            outputs=problem.task.outputs,
            regression=problem.task.is_regression,
            widths=self.widths,
            coded=coded,
            one_hot=self.encoding == "one-hot",
            normalise_codes=self.normalise_codes,
        )
        batch_size = int(np.clip(problem.n_rows // defaults.MLP_BATCHES_AN_EPOCH, *defaults.MLP_BATCH_RANGE))
        steps_an_epoch = max(defaults.MLP_MIN_STEPS_AN_EPOCH, math.ceil(len(bagging.splits[0].train) / batch_size))
        steps = max(defaults.NETWORK_WARM_UP_STEPS, self.epochs * steps_an_epoch)
        training = TrainingSettings(steps, batch_size, defaults.MLP_LEARNING_RATE, muon=False)
        return Setup(bagging, columns, blueprint, training)

    def _vector_widths(self, problem: Problem) -> dict[int, int]:
        """The length of each code column's vectors."""
        fields = problem.fields
        names = [fields.names[field.source] for field in fields.codes]
        if isinstance(self.sizes, Mapping):
            for name in self.sizes:
                if name not in names:
                    raise AtlasError(f"MLP sizes name {name!r}, which is not a category column. {suggest(name, names)}")
        return {index: self.vector_width(names[index], field.levels - 1) for index, field in enumerate(fields.codes)}

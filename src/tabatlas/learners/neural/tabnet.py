"""The `tabnet` learner."""

from dataclasses import dataclass, field, replace
from typing import Self

from tabatlas import defaults
from tabatlas.features.rows import Fields
from tabatlas.learners.neural.blueprint import Blueprint
from tabatlas.learners.neural.feed import FeedColumns
from tabatlas.learners.neural.learner import NeuralLearner
from tabatlas.learners.neural.schedule import TrainingSettings
from tabatlas.learners.neural.setup import Setup, embedded_inputs, usual_batch_size, usual_steps
from tabatlas.learners.options import TabNet
from tabatlas.learners.problem import Problem


@dataclass(frozen=True)
class TabNetLearner(TabNet, NeuralLearner):
    """It has the settings of `options.TabNet`."""

    steps: int = field(kw_only=True)
    uses_unlabelled = True

    @classmethod
    def configure(cls, problem: Problem, effort: float) -> Self:
        return cls(steps=usual_steps(problem.n_rows, effort * defaults.TABNET_STEPS_FACTOR))

    def setup(self, problem: Problem) -> Setup:
        bagging = problem.validation.bagging()
        columns, blueprint = embedded_inputs(
            problem, bagging, self.name, widths=(4 * self.width,) * 2, members=4 * (self.decisions + 1)
        )
        settings = {
            "width": self.width,
            "decisions": self.decisions,
            "relaxation": self.relaxation,
            "sparsity": self.sparsity,
            "owners": _source_of_each_input(problem.fields, columns, blueprint),
            "columns": len(problem.fields.names),
        }
        pretrains = self.always_pretrain or problem.unlabelled is not None
        training = TrainingSettings(
            self.steps,
            usual_batch_size(problem.n_rows),
            defaults.TABNET_LEARNING_RATE,
            pretraining_steps=round(self.steps * self.pretraining) if pretrains else 0,
        )
        return Setup(bagging, columns, replace(blueprint, settings=settings), training)


def _source_of_each_input(fields: Fields, columns: FeedColumns, blueprint: Blueprint) -> list[int]:
    """For each input of the backbone, in the order of its layout, the user's column that it comes from."""
    of_numbers = [number.source for number in fields.numbers]
    sources = of_numbers + [of_numbers[index] for index in columns.with_gaps]
    for index, width in zip(columns.ranked, blueprint.layout.numbers, strict=True):
        sources += [of_numbers[index]] * width
    for index, width in zip(columns.codes, blueprint.layout.levels, strict=True):
        sources += [fields.codes[index].source] * width
    return sources

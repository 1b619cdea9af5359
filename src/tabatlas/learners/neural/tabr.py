"""The `tabr` learner."""

from dataclasses import dataclass, field, replace
from typing import Self

from tabatlas import defaults
from tabatlas.learners.entries import TABR_LIMITS
from tabatlas.learners.neural.learner import NeuralLearner
from tabatlas.learners.neural.schedule import TrainingSettings
from tabatlas.learners.neural.setup import Setup, embedded_inputs, usual_batch_size, usual_steps
from tabatlas.learners.options import TabR
from tabatlas.learners.problem import Problem


@dataclass(frozen=True)
class TabRLearner(TabR, NeuralLearner):
    """It has the settings of `options.TabR`."""

    steps: int = field(kw_only=True)

    @classmethod
    def configure(cls, problem: Problem, effort: float) -> Self:
        return cls(steps=usual_steps(problem.n_rows, effort * defaults.TABR_STEPS_FACTOR))

    def seconds(self, problem: Problem) -> float:
        """Its time goes to retrieval, which the usual count of the layers' products leaves out."""
        setup = self.setup(problem)
        queries = setup.blueprint.settings["asking"]
        embedding = setup.training.batch_size * setup.blueprint.layout.inputs * defaults.COST_TABR_INPUT
        retrieving = queries * self.neighbours * self.width * defaults.COST_TABR_NEIGHBOUR
        a_step = defaults.COST_NETWORK_STEP + setup.blueprint.copies * (embedding + retrieving)
        searching = len(problem.validation.held_out) * setup.training.candidates * defaults.COST_TABR_DISTANCE
        return (self.steps * a_step + searching) * self.slowness(problem)

    def setup(self, problem: Problem) -> Setup:
        bagging = problem.validation.bagging()
        rows = max(len(split.train) for split in bagging.splits)
        candidates = min(rows, TABR_LIMITS.rows or rows)
        settings = {
            "width": self.width,
            "neighbours": self.neighbours,
            "asking": usual_batch_size(rows, defaults.TABR_MAX_QUERIES),
            "memory": candidates,
            "classes": not problem.task.is_regression,
        }
        columns, blueprint = embedded_inputs(problem, bagging, self.name, widths=(self.width,), settings=settings)
        blueprint = replace(blueprint, bins=min(blueprint.bins, defaults.TABR_MAX_BINS))
        batch_size = min(rows, defaults.TABR_STEP_CANDIDATES)
        training = TrainingSettings(self.steps, batch_size, defaults.TABR_LEARNING_RATE, candidates=candidates)
        if not problem.task.is_regression:  # Labels say less than numbers, and are overfitted sooner.
            training = replace(
                training, level_prior=defaults.TABR_CLASS_LEVEL_PRIOR, dropout=defaults.TABR_CLASS_DROPOUT
            )
        return Setup(bagging, columns, blueprint, training)

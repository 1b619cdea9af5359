"""The `tabr` learner."""

from dataclasses import dataclass, field, replace
from typing import Self

from tabatlas import defaults
from tabatlas.learners.base import HOLDS_ROWS
from tabatlas.learners.entries import TABR_LIMITS
from tabatlas.learners.neural.learner import NeuralLearner
from tabatlas.learners.neural.schedule import TrainingSettings
from tabatlas.learners.neural.setup import Setup, embedded_inputs, usual_batch_size, usual_steps
from tabatlas.learners.options import TabR
from tabatlas.learners.problem import Problem


@dataclass(frozen=True)
class TabRLearner(TabR, NeuralLearner):
    """It has the settings of `options.TabR`."""

    row_disclosure = HOLDS_ROWS

    steps: int = field(kw_only=True)

    @classmethod
    def configure(cls, problem: Problem, effort: float) -> Self:
        return cls(steps=usual_steps(problem.n_rows, effort * defaults.TABR_STEPS_FACTOR))

    def seconds(self, problem: Problem) -> float:
        """Its time goes to retrieval, which the usual count of the layers' products leaves out."""
        setup = self.setup(problem)
        blueprint = setup.blueprint
        training = setup.training
        embedding = training.batch_size * (blueprint.layout.inputs + self.width) * defaults.COST_TABR_VALUE
        retrieving = _queries(problem) * self.neighbours * self.width * defaults.COST_TABR_NEIGHBOUR
        a_step = defaults.COST_TABR_STEP + blueprint.copies * (embedding + retrieving)
        a_check = len(problem.validation.held_out) * training.candidates * defaults.COST_TABR_DISTANCE
        checks = min(self.steps / defaults.NETWORK_WARM_UP_STEPS, 2 * defaults.NETWORK_MIN_CHECKS)
        return (self.steps * a_step + checks * a_check) * self.slowness(problem)

    def setup(self, problem: Problem) -> Setup:
        bagging = problem.validation.bagging()
        rows = _most_rows(problem)
        candidates = min(rows, TABR_LIMITS.rows or rows)
        settings = {
            "width": self.width,
            "neighbours": self.neighbours,
            "asking": _queries(problem),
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


def _most_rows(problem: Problem) -> int:
    """The training rows of the copy that has most."""
    return max(len(split.train) for split in problem.validation.bagging().splits)


def _queries(problem: Problem) -> int:
    """How many rows of a training batch retrieve from the rest of it."""
    return usual_batch_size(_most_rows(problem), defaults.TABR_MAX_QUERIES)

"""The `ft-transformer` and `tab-transformer` learners."""

from dataclasses import dataclass, field
from typing import Any, Self

from tabatlas import defaults
from tabatlas.learners.neural.learner import NeuralLearner
from tabatlas.learners.neural.schedule import TrainingSettings
from tabatlas.learners.neural.setup import (
    Setup,
    embedded_codes,
    embedded_inputs,
    embedded_numbers,
    usual_batch_size,
    usual_steps,
)
from tabatlas.learners.options import Transformer
from tabatlas.learners.problem import Problem


@dataclass(frozen=True)
class _TransformerLearner(Transformer, NeuralLearner):
    """It has the settings of `options.FTTransformer`."""

    steps: int = field(kw_only=True)

    @classmethod
    def configure(cls, problem: Problem, effort: float) -> Self:
        return cls(steps=usual_steps(problem.n_rows, effort * defaults.TRANSFORMER_STEPS_FACTOR))

    def _setup(self, problem: Problem, tokens: int, number_width: int, settings: dict[str, Any]) -> Setup:
        bagging = problem.validation.bagging()
        columns, blueprint = embedded_inputs(
            problem,
            bagging,
            self.name,
            level_width=self.width,
            number_width=number_width,
            widths=(self.width, 8 * self.width + 4 * tokens) * self.blocks,  # As costly as attention and its MLP.
            members=tokens,
            settings={"width": self.width, "blocks": self.blocks, "heads": self.heads} | settings,
        )
        training = TrainingSettings(
            self.steps,
            usual_batch_size(problem.n_rows, defaults.TRANSFORMER_MAX_BATCH),
            defaults.TRANSFORMER_LEARNING_RATE,
            level_prior=defaults.TRANSFORMER_LEVEL_PRIOR,
            dropout=defaults.TRANSFORMER_DROPOUT,
        )
        return Setup(bagging, columns, blueprint, training)


@dataclass(frozen=True)
class FTTransformerLearner(_TransformerLearner):
    name = "ft-transformer"

    def setup(self, problem: Problem) -> Setup:
        ranked = embedded_numbers(problem)
        tokens = 1 + len(ranked) + len(embedded_codes(problem))
        return self._setup(problem, tokens, self.width, {"ranked": ranked})


@dataclass(frozen=True)
class TabTransformerLearner(_TransformerLearner):
    name = "tab-transformer"

    def setup(self, problem: Problem) -> Setup:
        tokens = max(len(embedded_codes(problem)), 1)
        return self._setup(problem, tokens, defaults.NETWORK_NUMBER_WIDTH, {"hidden": defaults.TAB_TRANSFORMER_HIDDEN})

"""The `ft-transformer` and `tab-transformer` learners."""

from tabatlas.learners.neural.learner import NeuralLearner
from tabatlas.learners.neural.plan import (
    Plan,
    batch_size,
    embedded_codes,
    embedded_inputs,
    embedded_numbers,
    training_splits,
    usual_steps,
)
from tabatlas.learners.neural.training import Schedule
from tabatlas.learners.options import FTTransformer, TabTransformer, Transformer
from tabatlas.learners.protocol import Problem


class FTTransformerLearner(NeuralLearner):
    name = FTTransformer.name
    is_luxury = True

    def __init__(self, options: FTTransformer | None = None) -> None:
        self.options = options or FTTransformer()

    def suits(self, problem: Problem) -> bool:
        return len(problem.fields.numbers) + len(problem.fields.codes) <= 64 and len(problem.rows) >= 100

    def plan(self, problem: Problem, effort: float) -> Plan:
        ranked = embedded_numbers(problem)
        tokens = 1 + len(ranked) + len(embedded_codes(problem))
        return _plan(problem, effort, self.options, tokens, self.options.width, ranked=ranked)


class TabTransformerLearner(NeuralLearner):
    name = TabTransformer.name

    def __init__(self, options: TabTransformer | None = None) -> None:
        self.options = options or TabTransformer()

    def plan(self, problem: Problem, effort: float) -> Plan:
        return _plan(problem, effort, self.options, max(len(embedded_codes(problem)), 1), 4, hidden=128)


def _plan(problem: Problem, effort: float, options: Transformer, tokens: int, number_width: int, **own: object) -> Plan:
    rows, width = len(problem.rows), options.width
    inputs, blueprint = embedded_inputs(
        problem,
        options.name,
        width,
        number_width,
        widths=(width, 8 * width + 4 * tokens) * options.blocks,
        members=tokens,
        settings={"width": width, "blocks": options.blocks, "heads": options.heads, **own},
    )
    steps = options.steps or max(20, round(usual_steps(rows, effort) * 0.3))
    return Plan(
        training_splits(problem),
        inputs,
        blueprint,
        Schedule(steps, rate=2e-2, level_prior=100, dropout=0.05),
        batch_size(rows, 256),
    )

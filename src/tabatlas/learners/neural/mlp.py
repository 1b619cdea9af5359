"""The `mlp` learner: the plain fast.ai-style network, for comparing ways to feed it a category."""

import math

from tabatlas.core.errors import AtlasError, suggest
from tabatlas.learners.neural.feed import FeedPlan
from tabatlas.learners.neural.learner import NeuralLearner
from tabatlas.learners.neural.network import Blueprint
from tabatlas.learners.neural.plan import Plan, by_width, gappy_numbers, training_splits
from tabatlas.learners.neural.training import Schedule
from tabatlas.learners.options import MLP
from tabatlas.learners.protocol import Problem

_BATCH = 128


class PlainNetwork(NeuralLearner):
    name = "mlp"

    def __init__(self, options: MLP | None = None) -> None:
        self.options = options or MLP()

    def plan(self, problem: Problem, effort: float) -> Plan:
        options, fields, splits = self.options, problem.fields, training_splits(problem)
        names = [fields.names[field.source] for field in fields.codes]
        for name in options.sizes if isinstance(options.sizes, dict) else ():
            if name not in names:
                raise AtlasError(f"MLP sizes name {name!r}, which is not a category column. {suggest(name, names)}")
        if options.encoding == "embedding":
            widths = {i: options.vector_width(names[i], field.levels - 1) for i, field in enumerate(fields.codes)}
            (columns, levels), coded = by_width(problem, widths), []
        else:
            columns, levels, coded = list(range(len(names))), [], [field.levels for field in fields.codes]
        inputs = FeedPlan([], gappy_numbers(problem), columns)
        blueprint = Blueprint(
            backbone="mlp",
            copies=len(splits),
            plain=len(fields.numbers) + len(inputs.gappy),
            levels=levels,
            outputs=problem.task.outputs,
            regression=problem.task.is_regression,
            widths=options.widths,
            coded=coded,
            one_hot=options.encoding == "one-hot",
            normalise_codes=options.normalise_codes,
        )
        batch = max(_BATCH, min(len(problem.rows) // 200, 1024))
        steps = min(effort, 1) * options.epochs * max(10, math.ceil(len(splits[0].train) / batch))
        return Plan(splits, inputs, blueprint, Schedule(max(20, round(steps)), rate=1e-2, muon=False), batch)

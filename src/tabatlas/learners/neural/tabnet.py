"""The `tabnet` learner."""

from dataclasses import replace

from tabatlas.learners.neural.learner import NeuralLearner
from tabatlas.learners.neural.plan import Plan, batch_size, embedded_inputs, training_splits, usual_steps
from tabatlas.learners.neural.training import Schedule
from tabatlas.learners.options import TabNet
from tabatlas.learners.protocol import Problem


class TabNetLearner(NeuralLearner):
    name = TabNet.name

    def __init__(self, options: TabNet | None = None) -> None:
        self.options = options or TabNet()

    def plan(self, problem: Problem, effort: float) -> Plan:
        options, fields, rows = self.options, problem.fields, len(problem.rows)
        widths = (4 * options.width,) * 2
        inputs, blueprint = embedded_inputs(problem, self.name, widths=widths, members=4 * (options.decisions + 1))
        numbers, layout = [field.source for field in fields.numbers], blueprint.layout
        vectors = [numbers[i] for i in inputs.ranked] + [fields.codes[i].source for i in inputs.columns]
        owners = numbers + [numbers[i] for i in inputs.gappy]
        owners += [
            source for source, width in zip(vectors, layout.numbers + layout.levels, strict=True) for _ in range(width)
        ]
        settings = {name: getattr(options, name) for name in ("width", "decisions", "relaxation", "sparsity")}
        blueprint = replace(blueprint, settings=settings | {"owners": owners, "columns": len(fields.names)})
        steps = options.steps or max(20, round(usual_steps(rows, effort) * 0.6))
        pretrains = options.always_pretrain or problem.unlabelled is not None
        schedule = Schedule(steps, rate=2e-2, pretraining=round(steps * options.pretraining) * pretrains)
        return Plan(training_splits(problem), inputs, blueprint, schedule, batch_size(rows))

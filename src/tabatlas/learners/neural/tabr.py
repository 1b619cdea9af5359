"""The `tabr` learner."""

from dataclasses import replace

from tabatlas.learners.catalogue import ENTRIES
from tabatlas.learners.neural.learner import NeuralLearner
from tabatlas.learners.neural.plan import Plan, batch_size, embedded_inputs, training_splits, usual_steps
from tabatlas.learners.neural.training import Schedule
from tabatlas.learners.options import TabR
from tabatlas.learners.protocol import Problem

_POOL = 2048
"""The most rows that a step retrieves from."""
_MOST_AUTOMATIC_ROWS = 20_000


class TabRLearner(NeuralLearner):
    name = TabR.name
    needs_detail = True

    def __init__(self, options: TabR | None = None) -> None:
        self.options = options or TabR()

    def suits(self, problem: Problem) -> bool:
        fields = problem.fields
        small = len(problem.rows) <= _MOST_AUTOMATIC_ROWS and len(fields.numbers) + len(fields.codes) <= 32
        return small and len(problem.rows) >= 100 and not problem.inner.ordered

    def plan(self, problem: Problem, effort: float) -> Plan:
        options, splits, width = self.options, training_splits(problem), self.options.width
        longest = max(len(split.train) for split in splits)
        memory, batch = min(longest, ENTRIES[self.name].limits.rows or longest), min(longest, _POOL)
        settings = {
            "width": width,
            "neighbours": options.neighbours,
            "asking": batch_size(longest, 256),
            "memory": memory,
            "classes": not problem.task.is_regression,
        }
        inputs, blueprint = embedded_inputs(problem, self.name, widths=(width, 32 * width), settings=settings)
        steps = options.steps or max(20, round(usual_steps(len(problem.rows), effort) * 0.28))
        schedule = Schedule(steps, rate=3e-2, memory=memory)
        if not problem.task.is_regression:  # Labels say less than numbers, and are overfitted sooner.
            schedule = replace(schedule, level_prior=30, dropout=0.05)
        return Plan(
            splits,
            inputs,
            replace(blueprint, bins=min(blueprint.bins, 16)),
            schedule,
            batch,
        )

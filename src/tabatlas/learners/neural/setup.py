"""`Setup`: all that a neural learner decides before it trains, with the pieces that the learners share."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from tabatlas import defaults
from tabatlas.features.rows import CodeField
from tabatlas.learners.neural.blueprint import Blueprint
from tabatlas.learners.neural.feed import FeedColumns
from tabatlas.learners.neural.schedule import TrainingSettings
from tabatlas.learners.problem import Problem
from tabatlas.validation.value import Bagging


@dataclass(frozen=True)
class Setup:
    """The rows of each copy of the network, its inputs, its shapes, and how it is trained."""

    bagging: Bagging
    columns: FeedColumns
    blueprint: Blueprint
    training: TrainingSettings

    @property
    def validated(self) -> int:
        """How many of the copies have rows held out. They come first."""
        return sum(len(split.valid) > 0 for split in self.bagging.splits)

    def seconds(self, problem: Problem) -> float:
        """Estimated from the multiplications of a step, and the values that it embeds."""
        blueprint = self.blueprint
        training = self.training
        sizes = [blueprint.layout.inputs, *blueprint.widths]
        weights = np.dot(sizes[:-1], sizes[1:])
        vectors = blueprint.members * training.batch_size
        # Forward and backward, each weight is multiplied 3 times for each vector. Muon adds about 12 times the width.
        products = weights * (3 * vectors + 12 * sizes[1])
        values = vectors * sum(sizes) + training.batch_size * blueprint.ranked * blueprint.bins
        a_copy = defaults.COST_NETWORK_PRODUCT * products + defaults.COST_NETWORK_VALUE * values
        a_step = defaults.COST_NETWORK_STEP + blueprint.copies * a_copy
        preparing = defaults.COST_NETWORK_CELL * blueprint.copies * problem.n_rows * problem.n_inputs
        return float(preparing + (training.steps + training.pretraining_steps) * a_step)

    def memory(self, problem: Problem) -> int:
        """Bytes: each copy's inputs twice over, its level vectors with their best state, and its first layer."""
        blueprint = self.blueprint
        columns = blueprint.plain + blueprint.ranked + 2 * len(self.columns.codes) + 4
        vectors = sum(width * sum(counts) for width, counts in blueprint.levels)
        first_layer = blueprint.layout.inputs * (6 * blueprint.widths[0] + 4096)
        return 4 * blueprint.copies * (2 * problem.n_rows * columns + 3 * vectors + first_layer)


def embedded_inputs(
    problem: Problem,
    bagging: Bagging,
    backbone: str,
    *,
    widths: tuple[int, ...],
    members: int = 1,
    settings: dict[str, Any] | None = None,
    level_width: int | None = None,
    number_width: int = defaults.NETWORK_NUMBER_WIDTH,
) -> tuple[FeedColumns, Blueprint]:
    """The input embeddings that the networks share, under a backbone.

    `settings` are the keyword arguments of the backbone. `widths` and `members` describe its cost, as `Blueprint` says.
    Without a `level_width`, each column's follows from its number of levels.
    """
    fields = problem.fields
    of_columns = {index: level_width or _usual_width(fields.codes[index]) for index in embedded_codes(problem)}
    codes, levels = grouped_by_width(problem, of_columns)
    columns = FeedColumns(embedded_numbers(problem), problem.numbers_with_gaps, codes)
    blueprint = Blueprint(
        backbone=backbone,
        copies=len(bagging.splits),
        plain=len(fields.numbers) + len(columns.with_gaps),
        levels=levels,
        outputs=problem.task.outputs,
        regression=problem.task.is_regression,
        ranked=len(columns.ranked),
        bins=int(np.clip(problem.n_rows**0.5 / defaults.NETWORK_BINS_DIVISOR, *defaults.NETWORK_BINS_RANGE)),
        number_width=number_width,
        widths=widths,
        members=members,
        settings=settings or {},
    )
    return columns, blueprint


def embedded_codes(problem: Problem) -> list[int]:
    """The code columns that get vectors. One that is also a number must have rows enough, or be known to need them."""
    return [
        index
        for index, field in enumerate(problem.fields.codes)
        if not field.also_number
        or field.own_effects
        or problem.n_rows >= defaults.NETWORK_ROWS_A_NUMBER_LEVEL * field.levels
    ]


def embedded_numbers(problem: Problem) -> list[int]:
    """The numbers that get a learned curve."""
    numbers = [index for index, field in enumerate(problem.fields.numbers) if field.role != "ngram"]
    return numbers[: defaults.NETWORK_MAX_EMBEDDED_NUMBERS]


def grouped_by_width(problem: Problem, widths: dict[int, int]) -> tuple[list[int], list[tuple[int, list[int]]]]:
    """Code columns ordered so that those of one vector width lie together, and `Blueprint.levels` to match."""
    groups: dict[int, list[int]] = {}
    for column, width in widths.items():
        groups.setdefault(width, []).append(column)
    ordered = [column for group in groups.values() for column in group]
    levels = [(width, [problem.fields.codes[column].levels for column in group]) for width, group in groups.items()]
    return ordered, levels


def usual_batch_size(rows: int, most: int = defaults.NETWORK_MAX_BATCH) -> int:
    """The power of two nearest to a multiple of the root of the rows."""
    nearest = 2 ** round(np.log2(defaults.NETWORK_BATCH_FACTOR * rows**0.5))
    return int(np.clip(nearest, defaults.NETWORK_MIN_BATCH, most))


def usual_steps(rows: int, effort: float) -> int:
    """Steps grow quickly with the rows of a short table, and slowly after that."""
    steps = min(base + per_row * rows for base, per_row in defaults.NETWORK_STEP_LINES)
    return max(defaults.NETWORK_WARM_UP_STEPS, round(effort * steps))


def _usual_width(field: CodeField) -> int:
    """There are few widths, since columns of one width share a table, and so the operations of a step."""
    if field.is_moment:
        return defaults.FORECAST_MOMENT_WIDTH
    return next(width for most_levels, width in defaults.NETWORK_LEVEL_WIDTHS if field.levels <= most_levels)

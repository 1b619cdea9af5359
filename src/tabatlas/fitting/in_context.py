"""The fit of the in-context model alone. There is no training and no validation: the rows become the context."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tabatlas.core import progress
from tabatlas.core.runtime import Runtime
from tabatlas.fitting.encoding import encode, fit_reference
from tabatlas.learners.incontext import limits
from tabatlas.learners.incontext.context import Context, ContextSettings
from tabatlas.learners.incontext.weights import find_weights
from tabatlas.model.in_context import InContextModel
from tabatlas.tables.schema import Schema
from tabatlas.tables.training import TrainingData, TypedTable
from tabatlas.validation.scheme import ValidationOptions, choose_scheme
from tabatlas.validation.splits import make_validation


@dataclass(frozen=True)
class InContextOptions:
    """The user's options for a fit. `InContextRegressor` describes each. `bfloat16` None lets a trial decide."""

    views: int
    max_context: int | None
    bfloat16: bool | None
    kinds: Mapping[Any, str] | None
    seed: int


def fit_in_context(data: TrainingData, options: InContextOptions, runtime: Runtime) -> InContextModel:
    # The network's own quantiles are given as the reference implementation gives them, below zero too.
    data = replace(data, task=replace(data.task, floor=-np.inf))
    table = TypedTable.read(data, Schema.infer(data.frame, data.target_numbers, options.kinds))
    # Nothing is held out, but the validation still says what target statistics may learn from, and which rows are old.
    scheme = choose_scheme(table, ValidationOptions(finds_related_rows=False))
    validation = make_validation(table, scheme, options.seed)
    encoder, problem = encode(table, validation, options.seed, runtime)

    weights = find_weights(runtime.checkpoint or "auto", data.task.is_regression)
    wanted_rows = options.max_context or limits.suited_rows(problem, weights.size)
    most_rows = min(wanted_rows, limits.rows_in_memory(problem, weights.size))
    settings = ContextSettings(options.views, most_rows, options.bfloat16)
    context = Context.fit(problem, validation.all_rows.train, weights, settings)
    if context.rows_a_view < problem.n_rows:
        progress.warn(f"Each view reads its own sample of {context.rows_a_view:,} of the {problem.n_rows:,} rows.")
    context.engine.warm()
    return InContextModel(encoder, data.task, data.target_name, fit_reference(table, encoder, scheme), context)

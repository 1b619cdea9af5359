"""One fit, from top to bottom."""

import time
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any

from tabatlas import defaults
from tabatlas.blend.ensemble import fit_ensemble
from tabatlas.blend.running import run_plan
from tabatlas.core import progress
from tabatlas.core.deadline import Deadline
from tabatlas.core.runtime import Runtime
from tabatlas.diagnostics.leaderboard import make_leaderboard
from tabatlas.diagnostics.value import Diagnostics, diagnose
from tabatlas.fitting.encoding import encode
from tabatlas.model.fitted import FittedModel
from tabatlas.planning.planner import PlanRequest, make_plan
from tabatlas.tables.schema import Schema
from tabatlas.tables.training import TrainingData, TypedTable
from tabatlas.validation.scheme import Scheme, choose_scheme
from tabatlas.validation.splits import make_validation


@dataclass(frozen=True)
class BlendOptions:
    """The user's options for a fit. `AtlasRegressor` describes each."""

    plan: PlanRequest
    seed: int
    kinds: Mapping[Any, str] | None = None
    time: Hashable | None = None
    group: Hashable | None = None
    horizon: int | None = None
    keep_rows: bool = True


def fit_blend(data: TrainingData, options: BlendOptions, runtime: Runtime) -> tuple[FittedModel, Diagnostics]:
    """Make the five values of a fit, each from those before it."""
    started = time.monotonic()

    # 1. Schema: what each column is.
    schema = Schema.infer(data.frame, data.target_numbers, options.kinds)
    table = TypedTable.read(data, schema)

    # 2. Validation: which rows are held out, and what each row may learn from.
    scheme = choose_scheme(table, options.time, options.group, options.horizon)
    table = _without_repeats_if_tiny(table, scheme)
    validation = make_validation(table, scheme, options.seed)
    progress.milestone(f"Validating on {validation.description}. {scheme.reason}")

    # 3. Plan: which learners run, and with what settings.
    encoder, problem = encode(table, validation, options.seed, runtime, options.keep_rows)
    del table  # Its columns are a second copy of the rows, and training needs the memory.
    seconds_left = options.plan.time_limit * (1 - defaults.PLAN_RESERVE) - (time.monotonic() - started)
    plan = make_plan(problem, options.plan)  # A first plan loads libraries, which the time limit does not count.

    # 4. FittedModel: the learners, fitted and blended.
    outcomes = run_plan(plan, problem, Deadline.after(seconds_left))
    blend = fit_ensemble(problem, outcomes)
    model = FittedModel.assemble(encoder, data.target_name, problem, plan, blend)

    # 5. Diagnostics: what the held-out predictions show.
    leaderboard = make_leaderboard(problem, plan, outcomes, blend, time.monotonic() - started)
    return model, diagnose(model, problem, blend, leaderboard)


def _without_repeats_if_tiny(table: TypedTable, scheme: Scheme) -> TypedTable:
    """In a tiny table, one repeated row on both sides of a random split would sway the leaderboard."""
    if scheme.is_random and len(table) <= defaults.VALIDATION_TINY_ROWS:
        return table.with_repeats_merged()
    return table

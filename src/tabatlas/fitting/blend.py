"""One fit, from top to bottom."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from tabatlas import defaults
from tabatlas.blend.ensemble import Blend, fit_ensemble
from tabatlas.blend.repeats import fit_repeats
from tabatlas.blend.running import run_plan
from tabatlas.core import progress
from tabatlas.core.deadline import Deadline
from tabatlas.core.runtime import Runtime
from tabatlas.diagnostics.leaderboard import make_leaderboard
from tabatlas.diagnostics.value import Diagnostics, diagnose
from tabatlas.features.encoder import Encoder
from tabatlas.fitting.encoding import encode, fit_reference
from tabatlas.fitting.situations import describe_situations
from tabatlas.fitting.spoiled_targets import Mended, mend_target
from tabatlas.fitting.training_rows import (
    typed_table,
    without_entity_labels,
    without_exact_copies,
    without_repeats_if_tiny,
)
from tabatlas.learners.problem import Problem
from tabatlas.model.drift import Reference
from tabatlas.model.fitted import FittedModel
from tabatlas.model.level_effects import LevelEffects
from tabatlas.model.maps import Maps, mapped_columns
from tabatlas.model.new_levels import try_new_levels
from tabatlas.model.uncertainty import Uncertainty
from tabatlas.planning.plan import Plan
from tabatlas.planning.planner import PlanRequest, make_plan
from tabatlas.tables.training import TrainingData
from tabatlas.validation.scheme import ValidationOptions, choose_scheme
from tabatlas.validation.splits import make_validation, with_given_splits


@dataclass(frozen=True)
class BlendOptions:
    """The user's options for a fit. `AtlasRegressor` describes each."""

    plan: PlanRequest
    seed: int
    kinds: Mapping[Any, str] | None = None
    validation: ValidationOptions = field(default_factory=ValidationOptions)
    keep_rows: bool = True
    keep_outliers: bool = False


class BlendResult(NamedTuple):
    """`held_out` has the blend's prediction for each of the user's rows that was held out, and NaN for the others."""

    model: FittedModel
    diagnostics: Diagnostics
    held_out: np.ndarray


def fit_blend(data: TrainingData, options: BlendOptions, runtime: Runtime) -> BlendResult:
    """Make the five values of a fit, each from those before it."""
    started = time.monotonic()
    declared = options.validation

    # 1. Schema: what each column is.
    data, mended = (data, Mended()) if options.keep_outliers else mend_target(data, name_values=options.keep_rows)
    table = typed_table(data, options.kinds, declared)
    table = without_exact_copies(table, options.kinds, declared)

    # 2. Validation: which rows are held out, and what each row may learn from.
    scheme = choose_scheme(table, declared)
    table = without_repeats_if_tiny(table, scheme, declared)
    data = table.data
    validation = make_validation(table, scheme, options.seed, declared.folds)
    if declared.given is not None:
        validation = with_given_splits(validation, declared.given, data.origins)
    validation = mended.without_wild_rows_scored(validation, data.origins)
    progress.milestone(f"Validating on {validation.description}. {scheme.reason}")

    # 3. Plan: which learners run, and with what settings.
    if not options.keep_rows:
        table = without_entity_labels(table, scheme, declared)
    encoder, problem = encode(table, validation, options.seed, runtime, options.keep_rows)
    reference = fit_reference(table, encoder, scheme)
    del table  # Its columns are a second copy of the rows, and training needs the memory.
    seconds_left = options.plan.time_limit * (1 - defaults.PLAN_RESERVE) - (time.monotonic() - started)
    plan = make_plan(problem, options.plan)  # A first plan loads libraries, which the time limit does not count.

    # 4. FittedModel: the learners, fitted and blended.
    outcomes = run_plan(plan, problem, Deadline.after(seconds_left))
    blend = fit_ensemble(problem, outcomes)
    model, remarks = _assemble(data, encoder, reference, problem, plan, blend)

    # 5. Diagnostics: what the held-out predictions show.
    remarks += mended.scores(problem, blend.ensemble, blend.held_out, data.origins)
    leaderboard = make_leaderboard(problem, plan, outcomes, blend, time.monotonic() - started)
    diagnostics = diagnose(model, problem, blend, leaderboard, remarks, mended.cautions)
    held_out = data.by_users_row(problem.task.decode(validation.by_row(blend.held_out)))
    return BlendResult(model, diagnostics, held_out)


def _assemble(
    data: TrainingData, encoder: Encoder, reference: Reference, problem: Problem, plan: Plan, blend: Blend
) -> tuple[FittedModel, tuple[str, ...]]:
    """The model, and the sentences that say what its scores are for."""
    mapped = list(mapped_columns(encoder))
    effects = LevelEffects.fit(problem.fields, problem.rows, mapped, problem.seed, problem.min_rows)
    maps = Maps.of_blend(encoder, effects, blend.ensemble)
    repeats = fit_repeats(problem, data.listings, blend.held_out)
    trial = try_new_levels(problem, effects, blend.fold_model)
    model = FittedModel(
        encoder=encoder,
        task=problem.task,
        target_name=data.target_name,
        reference=reference,
        scheme=replace(problem.validation.scheme, copies=None),
        plan=plan,
        ensemble=blend.ensemble,
        repeats=None if repeats is None else repeats.repeats,
        maps=maps,
        uncertainty=Uncertainty.fit(problem, blend.held_out, trial, maps) if problem.task.is_regression else None,
        unseen_rows=problem.unseen_held_out_rows,
    )
    return model, describe_situations(problem, repeats, trial)

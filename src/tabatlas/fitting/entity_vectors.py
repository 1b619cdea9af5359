"""The fit of category maps alone, for another model to use."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np

from tabatlas import defaults
from tabatlas.core.deadline import Deadline
from tabatlas.core.runtime import Runtime
from tabatlas.fitting.encoding import encode, fit_reference
from tabatlas.learners.catalogue import find_learner
from tabatlas.learners.problem import Problem
from tabatlas.model.entity_vectors import EntityVectors, Lookup
from tabatlas.model.level_effects import LevelEffects, Responder
from tabatlas.model.maps import mapped_columns
from tabatlas.tables.schema import Schema
from tabatlas.tables.training import TrainingData, TypedTable
from tabatlas.validation.scheme import ValidationOptions, choose_scheme
from tabatlas.validation.splits import make_validation


def fit_entity_vectors(
    data: TrainingData, kinds: Mapping[Any, str] | None, group: Hashable | None, seed: int, runtime: Runtime
) -> tuple[EntityVectors, np.ndarray]:
    """The model, and the training rows' own vectors, each from a network that never saw that row's target."""
    table = TypedTable.read(data, Schema.infer(data.frame, data.target_numbers, kinds))
    scheme = choose_scheme(table, ValidationOptions(time=False, group=group, finds_related_rows=False))
    validation = make_validation(table, scheme, seed, defaults.VALIDATION_FOLDS)
    encoder, problem = encode(table, validation, seed, runtime)
    lookup, out_of_fold = _learn_vectors(problem, list(mapped_columns(encoder)))
    reference = fit_reference(table, encoder, scheme)
    return EntityVectors(encoder, data.task, data.target_name, reference, lookup), out_of_fold


def _learn_vectors(problem: Problem, mapped: list[int]) -> tuple[Lookup, np.ndarray]:
    if not mapped:
        return Lookup({}), np.empty((problem.n_rows, 0))
    effort = 1 if problem.n_rows < defaults.ENCODER_LONG_ROWS else defaults.ENCODER_LONG_EFFORT
    networks: Any = find_learner("embedding").configure(problem, effort).fit(problem, Deadline()).predictor
    effects = LevelEffects.fit(problem.fields, problem.rows, mapped, problem.seed)
    maps = {index: effects.draw(index, Responder(networks)) for index in mapped}

    out_of_fold = np.empty((problem.n_rows, sum(found.vectors.shape[1] for found in maps.values())))
    for fold, split in enumerate(problem.splits):
        network = Responder(networks.copy(fold))
        of_fold = Lookup({index: effects.draw(index, network, like=found).vectors for index, found in maps.items()})
        out_of_fold[split.valid] = of_fold.predict(problem.rows[split.valid])
    return Lookup({index: found.vectors for index, found in maps.items()}), out_of_fold

"""A saved model, back as the estimator that wrote it."""

import os
from typing import Any

from tabatlas.core.machine import thread_count
from tabatlas.core.runtime import Runtime
from tabatlas.estimators.atlas import AtlasClassifier, AtlasRegressor
from tabatlas.estimators.entity_encoder import EntityEncoder
from tabatlas.estimators.incontext import InContextClassifier, InContextRegressor
from tabatlas.storage.model_file import reading_model

_ESTIMATORS = {
    kind.saved_as: kind
    for kind in (AtlasClassifier, AtlasRegressor, InContextClassifier, InContextRegressor, EntityEncoder)
}


def load(
    path: str | os.PathLike[str],
    *,
    device: str = "auto",
    n_jobs: int | None = None,
    checkpoint: str | os.PathLike[str] | None = None,
) -> Any:
    """Open a model file of this or any earlier release. Nothing in it is run as code.

    Args:
        path: A file from `save` or from `tabatlas fit`.
        device: Where to predict: "auto", "cpu", "cuda" or "cuda:N".
        n_jobs: The number of threads. None means every physical core.
        checkpoint: Where the in-context weights that the model was fitted with are now, if they have moved.

    Returns:
        The fitted estimator, of the class that saved it.
    """
    runtime = Runtime(thread_count(n_jobs), device, checkpoint)
    with reading_model(path) as state:
        return _ESTIMATORS[state["estimator"]].from_state(state, runtime, n_jobs)

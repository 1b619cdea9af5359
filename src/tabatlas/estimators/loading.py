"""A saved model, back as the estimator that wrote it."""

import os
from typing import Any

from tabatlas.estimators.atlas import AtlasClassifier, AtlasRegressor
from tabatlas.estimators.entity_encoder import EntityEncoder
from tabatlas.estimators.incontext import InContextClassifier, InContextRegressor
from tabatlas.storage.model_file import reading_model

_ESTIMATORS = {
    kind._saved_as: kind
    for kind in (AtlasClassifier, AtlasRegressor, InContextClassifier, InContextRegressor, EntityEncoder)
}


def load(
    path: str | os.PathLike[str],
    *,
    device: str = "auto",
    n_jobs: int | None = None,
    checkpoint: str | os.PathLike[str] | None = None,
) -> Any:
    """Open a model file. Nothing in it is run as code.

    `checkpoint` says where the in-context weights that it was fitted with are now, if they have moved.
    """
    with reading_model(path) as state:
        return _ESTIMATORS[state["estimator"]]._from_state(state, device, n_jobs, checkpoint)

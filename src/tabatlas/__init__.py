"""A table and a target in; a validated predictor and a map of every category out."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tabatlas.core.errors import AtlasError, DriftWarning
    from tabatlas.estimators.atlas import AtlasClassifier, AtlasRegressor
    from tabatlas.estimators.entity_encoder import EntityEncoder
    from tabatlas.estimators.incontext import InContextClassifier, InContextRegressor
    from tabatlas.estimators.loading import load
    from tabatlas.learners.options import MLP, Embedding, FTTransformer, LightGBM, TabNet, TabR, TabTransformer
    from tabatlas.scale.cluster import Cluster
    from tabatlas.scale.files import predict_file
    from tabatlas.tables.files import read_table

__all__ = [
    "MLP",
    "AtlasClassifier",
    "AtlasError",
    "AtlasRegressor",
    "Cluster",
    "DriftWarning",
    "Embedding",
    "EntityEncoder",
    "FTTransformer",
    "InContextClassifier",
    "InContextRegressor",
    "LightGBM",
    "TabNet",
    "TabR",
    "TabTransformer",
    "load",
    "predict_file",
    "read_table",
]

# Each name loads on first use, so that `tabatlas --help` need not wait for pandas or torch.
_HOMES = {
    "AtlasClassifier": "estimators.atlas",
    "AtlasError": "core.errors",
    "AtlasRegressor": "estimators.atlas",
    "Cluster": "scale.cluster",
    "DriftWarning": "core.errors",
    "EntityEncoder": "estimators.entity_encoder",
    "InContextClassifier": "estimators.incontext",
    "InContextRegressor": "estimators.incontext",
    "Embedding": "learners.options",
    "FTTransformer": "learners.options",
    "LightGBM": "learners.options",
    "MLP": "learners.options",
    "TabNet": "learners.options",
    "TabR": "learners.options",
    "TabTransformer": "learners.options",
    "load": "estimators.loading",
    "predict_file": "scale.files",
    "read_table": "tables.files",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'tabatlas' has no attribute {name!r}")
    return getattr(import_module(f"tabatlas.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__

"""Every learner, by name. A model file names entries of this list, never code."""

from collections.abc import Sequence
from importlib import import_module

from tabatlas.core.errors import AtlasError, suggest
from tabatlas.learners.options import MLP
from tabatlas.learners.protocol import Learner, Problem

BASELINE, TREES = "average", "lightgbm"

# Modules load on first use, so a model of trees alone predicts without torch. Fitting follows this order:
# the quickest to a usable model comes first, and the last can use up whatever time is left.
_ENTRIES = {
    BASELINE: ("average", "Average"),
    TREES: ("boosting", "Boosting"),
    "kernel": ("kernel", "Kernel"),
    "in-context": ("incontext.learner", "InContext"),
    "mlp": ("neural.mlp", "PlainNetwork"),
    "embedding": ("neural.embedding", "Embedding"),
}
NAMES = tuple(_ENTRIES)


def find_learner(model: str | MLP) -> Learner:
    """By its name, or with its options."""
    name = name_of(model)
    if name not in _ENTRIES:
        raise AtlasError(f"There is no model {name!r}. {suggest(name, _ENTRIES)}")
    module, class_name = _ENTRIES[name]
    kind = getattr(import_module(f"tabatlas.learners.{module}"), class_name)
    return kind(model) if isinstance(model, MLP) else kind()


def name_of(model: str | MLP) -> str:
    return model.name if isinstance(model, MLP) else str(model)


def choose_learners(models: str | Sequence[str | MLP], problem: Problem) -> dict[str, Learner]:
    """The named learners, or for "auto" those that suit the problem."""
    automatic = isinstance(models, str) and models == "auto"
    listed = NAMES if automatic else [models] if isinstance(models, str | MLP) else list(models)
    named = {name_of(model): find_learner(model) for model in listed}
    if not named:
        raise AtlasError(f"models is empty. {suggest('', _ENTRIES)}")
    if len(named) < len(listed):
        raise AtlasError("models names one learner twice. Fit once for each of its settings.")
    return {
        name: named[name]
        for name in NAMES
        if name in named and name != BASELINE and (not automatic or named[name].suits(problem))
    }

"""Every learner, by name. A model file names entries of this list, never code."""

from collections.abc import Sequence
from importlib import import_module

from tabatlas.core.errors import AtlasError, suggest
from tabatlas.learners.protocol import Learner, Problem

BASELINE = "average"

# Modules load on first use, so a model of trees alone predicts without torch. Fitting follows this order:
# the quickest to a usable model comes first, and the last can use up whatever time is left.
_ENTRIES = {
    BASELINE: ("average", "Average"),
    "lightgbm": ("boosting", "Boosting"),
    "in-context": ("incontext.learner", "InContext"),
    "embedding": ("neural.embedding", "Embedding"),
}
NAMES = tuple(_ENTRIES)


def find_learner(name: str) -> Learner:
    if name not in _ENTRIES:
        raise AtlasError(f"There is no model {name!r}. {suggest(name, _ENTRIES)}")
    module, class_name = _ENTRIES[name]
    return getattr(import_module(f"tabatlas.learners.{module}"), class_name)()


def choose_learners(models: str | Sequence[str], problem: Problem) -> dict[str, Learner]:
    """The named learners, or for "auto" those that suit the problem."""
    automatic = isinstance(models, str) and models == "auto"
    names = list(_ENTRIES) if automatic else [models] if isinstance(models, str) else list(models)
    if not names:
        raise AtlasError(f"models is empty. {suggest('', _ENTRIES)}")
    named = {name: find_learner(name) for name in names}
    return {
        name: named[name]
        for name in _ENTRIES
        if name in named and name != BASELINE and (not automatic or named[name].suits(problem))
    }

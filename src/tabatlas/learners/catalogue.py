"""Every learner, by name. A model file names entries of this list, never code."""

from collections.abc import Sequence
from importlib import import_module

from tabatlas.core.errors import AtlasError, suggest
from tabatlas.learners.entries import BASELINE, OWN, Entry
from tabatlas.learners.foundation.entries import FOUNDATION
from tabatlas.learners.options import ModelOptions
from tabatlas.learners.protocol import Learner, Problem

Models = str | ModelOptions | Sequence[str | ModelOptions]

ENTRIES = {entry.name: entry for entry in (*OWN, *FOUNDATION)}


def find_learner(model: str | ModelOptions) -> Learner:
    """By its name, or with its options. Modules load on first use, so trees alone predict without torch."""
    entry = _usable(_entry(model))
    module, _, class_name = str(entry.home).partition(":")
    kind = getattr(import_module(f"tabatlas.learners.{module}"), class_name)
    return kind(model) if isinstance(model, ModelOptions) else kind(entry) if entry in FOUNDATION else kind()


def check_models(models: Models, non_commercial: bool) -> dict[str, str | ModelOptions]:
    """The models that were asked for, in the order of fitting. Nothing of theirs is imported or downloaded."""
    if is_automatic(models):
        return {name: name for name, entry in ENTRIES.items() if entry.automatic}
    listed = [models] if isinstance(models, str | ModelOptions) else list(models)
    named = {_entry(model).name: model for model in listed}
    if not named:
        raise AtlasError(f"models is empty. {suggest('', ENTRIES)}")
    if len(named) < len(listed):
        raise AtlasError("models names one learner twice. Fit once for each of its settings.")
    for name in named:
        if (licence := ENTRIES[name].licence) and not licence.commercial and non_commercial is not True:
            raise AtlasError(
                f"The weights of {name} are under the {licence.name} ({licence.link}), which bars commercial use. "
                "If your use is within it, pass --non-commercial (non_commercial=True)."
            )
    return {name: named[name] for name, entry in ENTRIES.items() if name in named and _usable(entry)}


def choose_learners(models: Models, non_commercial: bool, problem: Problem) -> dict[str, Learner]:
    """The named learners, or for "auto" those that suit the problem."""
    chosen = check_models(models, non_commercial)
    learners = {name: find_learner(model) for name, model in chosen.items() if name != BASELINE}
    return {name: learner for name, learner in learners.items() if not is_automatic(models) or learner.suits(problem)}


def is_automatic(models: Models) -> bool:
    return isinstance(models, str) and models == "auto"


def _entry(model: str | ModelOptions) -> Entry:
    name = model.name if isinstance(model, ModelOptions) else str(model)
    if name not in ENTRIES:
        raise AtlasError(f"There is no model {name!r}. {suggest(name, ENTRIES)}")
    return ENTRIES[name]


def _usable(entry: Entry) -> Entry:
    if entry.home is None:
        raise AtlasError(f"{entry.name} is in the catalogue, but has no adapter. See `tabatlas models` for the others.")
    if entry.package and not entry.installed:
        raise AtlasError(f"{entry.name} is not installed. Run: pip install {entry.package.requirement}")
    return entry

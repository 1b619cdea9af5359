"""Every learner, by name. A model file names entries of this list, never code."""

from collections.abc import Iterable, Mapping, Sequence
from importlib import import_module
from typing import Any

from tabatlas.core.errors import AtlasError, suggest
from tabatlas.learners.base import Learner
from tabatlas.learners.entries import OWN, Entry
from tabatlas.learners.foundation.entries import FOUNDATION
from tabatlas.learners.options import OPTIONS, ModelOptions

Models = str | ModelOptions | Sequence[str | ModelOptions]
"""What `models=` takes: "auto", or learners by name or by their options."""

ENTRIES = {entry.name: entry for entry in (*OWN, *FOUNDATION)}


def find_learner(name: str) -> type[Learner]:
    """Modules load on first use, so a model of trees alone predicts without torch."""
    entry = _entry(name)
    _check_usable(entry)
    module, _, class_name = str(entry.home).partition(":")
    return getattr(import_module(f"tabatlas.learners.{module}"), class_name)


def named_learners(models: Models, non_commercial: bool) -> dict[str, dict[str, Any]] | None:
    """The learners that the user named, in the catalogue's order, each with the settings chosen for it.

    None stands for "auto". Nothing of the learners' is imported or downloaded.
    """
    if isinstance(models, str) and models == "auto":
        return None
    chosen: dict[str, dict[str, Any]] = {}
    for model in _as_list(models):
        name = _entry(model.name if isinstance(model, ModelOptions) else model).name
        if name in chosen:
            raise AtlasError(f"models names {name} twice. Fit once for each of its settings.")
        chosen[name] = model.chosen() if isinstance(model, ModelOptions) else {}
    for name in chosen:
        _check_licence(ENTRIES[name], non_commercial)
    for name in chosen:
        _check_usable(ENTRIES[name])
    return {name: chosen[name] for name in ENTRIES if name in chosen}


def _as_list(models: Any) -> list[str | ModelOptions]:
    if isinstance(models, str | Mapping) or not isinstance(models, Iterable):
        models = [models]
    listed = list(models)
    if not listed:
        raise AtlasError(f"models is empty. {suggest('', ENTRIES)}")
    for model in listed:
        if not isinstance(model, str | ModelOptions):
            raise AtlasError(
                f"models cannot hold {model!r}. Give a list of names, and for other settings an options object, as in "
                f"models=['additive', LightGBM(num_leaves=15)]. Those objects are "
                f"{', '.join(kind.__name__ for kind in OPTIONS.values())}."
            )
    return listed


def _entry(name: str) -> Entry:
    if name not in ENTRIES:
        raise AtlasError(f"There is no model {name!r}. {suggest(name, ENTRIES)}")
    return ENTRIES[name]


def _check_licence(entry: Entry, non_commercial: bool) -> None:
    licence = entry.licence
    if licence is not None and not licence.commercial and non_commercial is not True:
        raise AtlasError(
            f"The weights of {entry.name} are under the {licence.name} ({licence.link}), which bars commercial use. "
            "If your use is within it, pass --non-commercial (non_commercial=True)."
        )


def _check_usable(entry: Entry) -> None:
    if entry.home is None:
        raise AtlasError(f"{entry.name} is in the catalogue, but has no adapter. See `tabatlas models` for the others.")
    if entry.package is not None and not entry.installed:
        raise AtlasError(f"{entry.name} is not installed. Run: pip install {entry.package.requirement}")

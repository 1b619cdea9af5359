"""Brings the state in a file of an earlier format up to the present one. Predictions stay exactly as they were.

Each function goes from one format to the next, and is never changed once that format has been released.
"""

import re
from collections.abc import Callable

import numpy as np

from tabatlas.core.state import State
from tabatlas.core.task import Task
from tabatlas.diagnostics.charts import Charts, HeldOutSample


def migrate(state: State, from_format: int) -> State:
    for saved_format, migration in _MIGRATIONS.items():
        if saved_format >= from_format:
            state = migration(state)
    return state


def _from_1_to_2(state: State) -> State:
    """Format 2 gave a network's blueprint the settings of its backbone. Its other additions are not read back."""
    if state["estimator"].startswith("atlas"):
        for member in state["predictor"]["ensemble"]["members"].values():
            if "blueprint" in member:
                member["blueprint"]["settings"] = {}
    return state


def _from_2_to_3(state: State) -> State:
    """Format 3 keeps the model and its diagnostics apart, and records the validation scheme and the plan."""
    state = dict(state)
    predictor = state.pop("predictor")
    for column in state["encoder"]["schema"]:
        column["format"]["unparsed"] = column["format"].pop("strays")
    for column in state["encoder"]["plans"]:
        column["ngrams"] = column.pop("spelling")
    if state["estimator"] == "entity-encoder":
        return state | {"lookup": predictor}
    if state["estimator"].startswith("in-context"):
        return state | {"context": predictor}
    return state | _blend_from_2_to_3(predictor, [column["name"] for column in state["encoder"]["schema"]])


def _blend_from_2_to_3(predictor: State, column_names: list[str | int]) -> State:
    ensemble = predictor["ensemble"]
    evidence = predictor["evidence"]
    surveyor = predictor["surveyor"]
    members = [
        {"learner": row["model"], "weight": row["weight"], "state": ensemble["members"][row["model"]]}
        for row in ensemble["standings"]
        if row["model"] in ensemble["members"]
    ]
    dependents = [
        {"column": column, "numbers": numbers, "codes": codes, "values": values}
        for column, numbers, codes, values in surveyor["companions"]
    ]
    return {
        "scheme": _scheme_from_description(ensemble["validation"], column_names),
        "plan": {
            "steps": [],
            "skipped": [],
            "workers": 1,
            "seconds": 0.0,
            "reason": "This model was saved by a release that did not record its plan.",
            "reduced": False,
        },
        "ensemble": {"members": members, "power": ensemble["power"]},
        "level_effects": {"counts": surveyor["counts"], "probes": surveyor["probes"], "dependents": dependents},
        "intervals": predictor["intervals"],
        "unseen_rows": evidence["unseen"] * len(evidence["y"]),
        "diagnostics": {
            "validation": ensemble["validation"],
            "training_rows": evidence["rows"],
            "leaderboard": ensemble["standings"],
            "held_out": {"y": evidence["y"], "outputs": evidence["outputs"], "weights": evidence["weights"]},
            "unseen_shares": evidence["unseen"],
            "importance": evidence["importance"],
        },
    }


def _scheme_from_description(description: str, column_names: list[str | int]) -> State:
    """Format 2 kept only words, such as "5 folds, keeping each patient together"."""

    def column(pattern: str) -> str | int | None:
        found = re.fullmatch(pattern, description, re.DOTALL)
        return next((name for name in column_names if found and str(name) == found[1]), None)

    return {
        "reason": "This model was saved by a release that did not record the reason.",
        "time_column": column(r"the latest [\d,]+ rows by (.*?)(?:, in \d+ steps)?"),
        "group_column": column(r"[\d,]+ (?:folds|held-out rows), keeping each (.*) together"),
        "horizon": None,
    }


def _from_3_to_4(state: State) -> State:
    """Format 4 adds what knows repeats, new levels and unlike batches, and saves charts in place of held-out rows."""
    state = state | {"encoder": state["encoder"] | {"min_rows": 1}, "reference": None}
    if not state["estimator"].startswith("atlas"):
        return state
    scheme = dict(state["scheme"])
    time_column = scheme.pop("time_column")
    intervals = state.pop("intervals")
    return state | {
        "scheme": scheme | {"time_columns": [] if time_column is None else [time_column]},
        "repeats": None,
        "map_source": _map_source_from_3_to_4(state["ensemble"]["members"]),
        "uncertainty": None if intervals is None else {"usual": intervals, "for_new_levels": None},
        "diagnostics": _diagnostics_from_3_to_4(state),
    }


def _map_source_from_3_to_4(members: list[State]) -> State:
    """Maps came from one member alone: a network with level vectors, other than TabR, or else the weightiest."""

    def preference(member: State) -> tuple[bool, float]:
        blueprint = member["state"].get("blueprint")
        embeds_levels = blueprint is not None and bool(blueprint["levels"]) and blueprint["backbone"] != "tabr"
        return embeds_levels, member["weight"]

    source = {"learner": max(members, key=preference)["learner"], "weight": 1.0, "slow": False}
    return {"members": [source], "power": 1.0, "slow_probes": 0, "probe_share": 1.0}


def _diagnostics_from_3_to_4(state: State) -> State:
    """Format 3 knew no standard errors, nor how many rows its importance rested on."""
    saved = state["diagnostics"]
    task = Task.restore(state["task"])
    unknown = {"standard_error": None, "gap_error": None, "cut_short": False}
    return {
        "validation": saved["validation"],
        "training_rows": saved["training_rows"],
        "leaderboard": [row | unknown for row in saved["leaderboard"]],
        "charts": _charts_from_sample(saved["held_out"], task),
        "unseen_shares": saved["unseen_shares"],
        "importance": {"values": saved["importance"], "standard_errors": None, "rows": None, "repeats": None},
        "leaks": _leaks_from_importance(state, task),
        "remarks": [],
        "cautions": [],
    }


def _charts_from_sample(saved: State, task: Task) -> State:
    """The sample is all that tells which classes are rare."""
    sample = HeldOutSample(saved["y"], saved["outputs"], saved["weights"], units=np.arange(len(saved["y"])))
    return Charts.of(task, sample, saved["y"], keep_rows=True).state()


def _leaks_from_importance(state: State, task: Task) -> list[str]:
    """Format 3 named a column that removed nine tenths of the baseline's error, and mattered ten times any other."""
    saved = state["diagnostics"]
    scores = {row["model"]: row["score"] for row in saved["leaderboard"]}
    if len(saved["importance"]) < 2 or scores.get("blend") is None or scores.get("average") is None:
        return []
    second, first = np.sort(saved["importance"])[-2:]
    small_error = 0.1 * task.metric.as_error(scores["average"])
    if not (second < 0.1 * first and task.metric.as_error(scores["blend"]) < small_error < first):
        return []
    names = [column["name"] for column in state["encoder"]["schema"] if column["kind"] != "ignore"]
    return [
        f"{names[saved['importance'].argmax()]!r} may leak the target: it predicts it almost perfectly, and by itself. "
        "If it is not known at the time of predicting, ignore it and fit again."
    ]


_MIGRATIONS: dict[int, Callable[[State], State]] = {1: _from_1_to_2, 2: _from_2_to_3, 3: _from_3_to_4}

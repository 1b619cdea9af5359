"""Brings the state in a file of an earlier format up to the present one. Predictions stay exactly as they were.

Each function goes from one format to the next, and is never changed once that format has been released.
"""

import re
from collections.abc import Callable

from tabatlas.core.state import State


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


_MIGRATIONS: dict[int, Callable[[State], State]] = {1: _from_1_to_2, 2: _from_2_to_3}

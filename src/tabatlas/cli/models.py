"""`tabatlas models`."""

from typing import TYPE_CHECKING, Any

from tabatlas.cli import options as o
from tabatlas.cli.display import print_json, print_table

if TYPE_CHECKING:
    from tabatlas.learners.entries import Entry


def models(as_json: o.Json = False) -> None:
    """List every model, with its presets, its limits, the licence of its weights, and whether it is installed."""
    from tabatlas.learners.catalogue import ENTRIES

    facts = [_facts(entry) for entry in ENTRIES.values()]
    if as_json:
        print_json(facts)
        return
    _print_overview(facts)
    print("\nOf more rows or columns than its limit, a model reads a sample, or the most telling.\n")
    for fact in facts:
        print(f"{fact['model']}: {fact['summary']}.")
        if fact["licence"]:
            print(f"    Weights: {fact['licence']}, {fact['link']}")
        if fact["duty"]:
            print(f"    Duty: {fact['duty']}")
        if fact["install"]:
            print(f"    Install: {fact['install']}")


def _print_overview(facts: list[dict[str, Any]]) -> None:
    import pandas as pd

    table = pd.DataFrame(facts, dtype=object)
    table["commercial"] = table["commercial"].map({True: "yes", False: "NO"})
    table["tasks"] = table["tasks"].map(lambda tasks: "both" if len(tasks) > 1 else tasks[0])
    table["from preset"] = table["presets"].map(lambda presets: presets[0] if presets else None)
    shown = table[["model", "from preset", "tasks", "rows", "columns", "classes", "commercial", "status"]]
    print_table(shown, dict.fromkeys(("rows", "columns", "classes"), ","))


def _facts(entry: "Entry") -> dict[str, Any]:
    from tabatlas.planning.presets import PRESETS

    presets = [name for name, preset in PRESETS.items() if entry.name in {member.learner for member in preset.members}]
    facts = {
        "model": entry.name,
        "summary": entry.summary,
        "presets": presets,
        "tasks": ["classification", "regression"] if entry.tasks == "both" else [entry.tasks],
        "rows": entry.limits.rows,
        "columns": entry.limits.columns,
        "classes": entry.limits.classes,
        "licence": None,
        "link": None,
        "commercial": True,
        "duty": None,
        "status": _status(entry, presets),
        "installed": entry.home is not None and entry.installed,
        "install": None,
    }
    if entry.licence is not None:
        terms = entry.licence
        facts |= {"licence": terms.name, "link": terms.link, "commercial": terms.commercial, "duty": terms.duty or None}
    if entry.package is not None and entry.home is not None and not entry.installed:
        facts["install"] = f"pip install {entry.package.requirement}"
    return facts


def _status(entry: "Entry", presets: list[str]) -> str:
    if entry.home is None:
        return "no adapter"
    if presets:
        return "in auto"
    return "installed" if entry.installed else "not installed"

"""`tabatlas models`."""

from typing import TYPE_CHECKING, Any

from tabatlas.cli import options as o
from tabatlas.cli.display import print_json, print_table

if TYPE_CHECKING:
    from tabatlas.learners.entries import Entry


def models(as_json: o.Json = False) -> None:
    """List every model, with its limits, the licence of its weights, and whether it is installed."""
    import pandas as pd

    from tabatlas.learners.catalogue import ENTRIES

    facts = [_facts(entry) for entry in ENTRIES.values()]
    if as_json:
        print_json(facts)
        return
    table = pd.DataFrame(facts, dtype=object)
    table["commercial"] = table["commercial"].map({True: "yes", False: "NO"})
    table["tasks"] = table["tasks"].map(lambda tasks: "both" if len(tasks) > 1 else tasks[0])
    shown = table[["model", "tasks", "rows", "columns", "classes", "commercial", "status"]]
    print_table(shown, dict.fromkeys(("rows", "columns", "classes"), ","))
    print("\nOf more rows or columns than its limit, a model reads a sample, or the most telling.\n")
    for fact in facts:
        print(f"{fact['model']}: {fact['summary']}.")
        weights = fact["licence"] and f"{fact['licence']}, {fact['link']}"
        for label, text in ("Weights", weights), ("Duty", fact["duty"]), ("Install", fact["install"]):
            if text:
                print(f"    {label}: {text}")


def _facts(entry: "Entry") -> dict[str, Any]:
    licence, package = entry.licence, entry.package
    status = (
        "no adapter"
        if not entry.home
        else "in auto"
        if entry.automatic
        else "installed"
        if entry.installed
        else "not installed"
    )
    return {
        "model": entry.name,
        "summary": entry.summary,
        "tasks": ["classification", "regression"] if entry.tasks == "both" else [entry.tasks],
        **entry.limits._asdict(),
        "licence": licence and licence.name,
        "link": licence and licence.link,
        "commercial": not licence or licence.commercial,
        "duty": (licence and licence.duty) or None,
        "status": status,
        "installed": bool(entry.home) and entry.installed,
        "install": f"pip install {package.requirement}" if package and entry.home and not entry.installed else None,
    }

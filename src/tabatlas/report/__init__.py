"""The report: one HTML page about a fitted model, which needs no network."""

import os
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from tabatlas.core.atomic import replacing
from tabatlas.core.errors import AtlasError

ASSETS = Path(__file__).parent / "assets"
_SIGNATURE = b'<meta name="generator" content="tabatlas">'


def write_report(model: Any, path: str | os.PathLike[str]) -> None:
    """Write a model's report, which is one HTML page that works offline.

    Args:
        model: A fitted `AtlasClassifier` or `AtlasRegressor`.
        path: Where to write the page.
    """
    from tabatlas.core.metrics import counted, figure
    from tabatlas.report.facts import gather_facts  # Slow to import, and the explorer wants only the assets.

    if not hasattr(model, "diagnostics_"):
        raise AtlasError("A report needs a fitted AtlasClassifier or AtlasRegressor. Call its fit first.")
    environment = Environment(
        loader=FileSystemLoader(ASSETS), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    environment.globals["asset"] = lambda name: Markup((ASSETS / name).read_text(encoding="utf-8"))
    environment.filters["figure"] = figure
    environment.filters["counted"] = counted
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    page = environment.get_template("report.html").render(gather_facts(model.model_, model.diagnostics_))
    with replacing(path) as stream:
        stream.write(page.encode(errors="replace"))


def is_replaceable(path: Path) -> bool:
    """Whether nothing is there, or an earlier report."""
    if not path.is_file():
        return not path.exists()
    with path.open("rb") as stream:
        return _SIGNATURE in stream.read(1000)

"""`tabatlas report`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from tabatlas.cli import options as o
from tabatlas.core.display import say
from tabatlas.core.errors import AtlasError
from tabatlas.core.paths import check_output


def report(
    model: o.Model,
    output: Annotated[
        Path | None, Option("--output", "-o", help="The page. By default, MODEL's name with .html.")
    ] = None,
    checkpoint: o.MovedCheckpoint = None,
) -> None:
    """Write a model's report: one HTML page that works offline."""
    from tabatlas.report import is_replaceable, write_report

    page = output or model.with_suffix(".html")
    check_output(page, model)
    if output is None and not is_replaceable(page):
        raise AtlasError(f"{page} exists and is not a report, so it is left as it is. Name the page with -o.")
    write_report(o.open_model(model, "embeddings", checkpoint), page)
    say(f"Wrote {page}.")


def write_beside(estimator: Any, model: Path) -> None:
    """After a fit: say what the user should know at once, and write the rest into a page beside the model."""
    from tabatlas.report import is_replaceable, write_report

    page = model.with_suffix(".html")
    if is_replaceable(page):
        write_report(estimator, page)
        say(f"Wrote the report {page}.")
    else:
        say(f"{page} exists and is not a report, so it is left as it is. Use `tabatlas report {model} -o NAME`.")

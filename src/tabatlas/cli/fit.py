"""`tabatlas fit`."""

import zipfile
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from tabatlas.cli import options as o
from tabatlas.cli.display import print_json, print_table, records, reporting, say
from tabatlas.cli.report import write_beside
from tabatlas.core.errors import AtlasError
from tabatlas.core.paths import check_output

if TYPE_CHECKING:
    import pandas as pd


class TaskName(StrEnum):
    classification = "classification"
    regression = "regression"


@o.with_file_options
def fit(
    file: o.File,
    target: Annotated[str, Option(help="The column to predict.", show_default=False)],
    output: Annotated[
        Path | None, Option("--output", "-o", help="The model file. By default, FILE's name with .atlas.")
    ] = None,
    task: Annotated[TaskName | None, Option(help="By default, inferred from the target.")] = None,
    models: Annotated[str, Option(help="auto, or a list such as embedding,lightgbm. See `tabatlas models`.")] = "auto",
    metric: Annotated[str | None, Option(help="rmse, mae or mape; log_loss, roc_auc or accuracy.")] = None,
    time: Annotated[str | None, Option(metavar="COLUMN", help="Validate on the latest rows by this column.")] = None,
    shuffle: Annotated[
        bool, Option("--shuffle", help="Validate at random, even if the rows are in date order.")
    ] = False,
    group: Annotated[str | None, Option(metavar="COLUMN", help="Validate on whole groups of this column.")] = None,
    weight: Annotated[str | None, Option(metavar="COLUMN", help="Weigh the rows by this column.")] = None,
    time_limit: Annotated[float | None, Option(help="Seconds for the fit.")] = None,
    missing_target: o.MissingTarget = "auto",
    kind: o.Kinds = None,
    checkpoint: Annotated[str, Option(help="In-context weights: auto, bundled, tabicl-v2 or a path.")] = "auto",
    non_commercial: Annotated[
        bool, Option("--non-commercial", help="Allow models whose licence bars commercial use.")
    ] = False,
    report: Annotated[bool, Option(help="Write an HTML report beside the model.")] = True,
    seed: Annotated[int, Option(min=0, max=2**32 - 1, help="The same seed gives the same model.")] = 0,
    device: o.Device = "auto",
    n_jobs: o.Threads = None,
    cluster: o.Cluster = None,
    reading: o.FileOptions = o.PLAIN,
    as_json: o.Json = False,
) -> None:
    """Fit, validate and blend the models, print the leaderboard, and save the result."""
    output = output or Path(Path(file.name.removesuffix(".gz")).stem + ".atlas")
    check_output(output, file)
    if output.is_file() and output.stat().st_size and output.suffix != ".atlas" and not _is_model(output):
        raise AtlasError(f"{output} exists and is not a model, so it is left as it is. Give -o another name.")
    from tabatlas.cli.target import column, labelled_rows
    from tabatlas.learners.catalogue import check_models
    from tabatlas.tables.target import read_numbers

    names = "auto" if models == "auto" else [name.strip() for name in models.split(",")]
    check_models(names, non_commercial)
    with reporting(), o.on_cluster(cluster):
        cells = o.read_file(file, reading)
        regression = _is_regression(column(cells, target), task, metric)
        X, y = labelled_rows(cells, column(cells, target), regression, missing=missing_target)
        weights = None if weight is None else column(X, weight)
        from tabatlas import AtlasClassifier, AtlasRegressor  # Slow, so it comes after what may be a mistake.

        model: Any = (AtlasRegressor if regression else AtlasClassifier)(
            names,
            metric=metric,
            time_limit=time_limit,
            time=False if shuffle and time is None else time,
            group=group,
            kinds=o.parse_kinds(kind),
            checkpoint=checkpoint,
            non_commercial=non_commercial,
            device=device,
            n_jobs=n_jobs,
            random_state=seed,
        )
        unlabelled = cells.drop(index=X.index) if len(X) < len(cells) and "tabnet" in names else None
        if weights is None:
            model.fit(X, y, unlabelled=unlabelled)
        else:
            model.fit(X.drop(columns=weights.name), y, read_numbers(weights), unlabelled=unlabelled)
        model.save(output)
    _summarise(model, len(y), regression, output, as_json)
    if report and output.is_file():
        with reporting():
            write_beside(model, output)


def _is_model(path: Path) -> bool:
    if not zipfile.is_zipfile(path):
        return False
    with zipfile.ZipFile(path) as archive:
        return "model.json" in archive.namelist()


def _is_regression(target: "pd.Series", task: TaskName | None, metric: str | None) -> bool:
    from tabatlas.core.metrics import METRICS
    from tabatlas.tables.target import guess_task

    if task is not None:
        regression, why = task is TaskName.regression, "as asked"
    elif metric in METRICS:
        regression, why = METRICS[metric].regression, f"as the metric {metric} implies"
    else:
        guess = guess_task(target)
        regression, why = guess.regression, f"since it {guess.reason} (--task overrules this)"
    say(f"Predicting {target.name} by {'regression' if regression else 'classification'}, {why}.")
    return regression


def _summarise(model: Any, rows: int, regression: bool, output: Path, as_json: bool) -> None:
    for ignored in model.schema_.query("kind == 'ignore'").itertuples():
        say(f"Ignored {ignored.column}: {ignored.reason}.")
    if as_json:
        task = "regression" if regression else "classification"
        about = {
            "model": str(output),
            "target": model.target_name_,
            "task": task,
            "rows": rows,
            "metric": model.metric_,
            "validation": model.validation_,
            "licences": records(model.licences_),
        }
        print_json(about | {"leaderboard": records(model.leaderboard_), "schema": records(model.schema_)})
    else:
        formats = {model.metric_: "score", "weight": ".2f", "seconds": ".1f"}
        print_table(model.leaderboard_.rename(columns={"score": model.metric_}), formats)
    for line in *model.verdict_, *model.cautions_, f"Saved {output}.":
        say(line)

"""`tabatlas fit`."""

import zipfile
from dataclasses import asdict
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from tabatlas.cli import options as o
from tabatlas.cli.display import print_json, print_table
from tabatlas.cli.report import write_beside
from tabatlas.core.display import records, say, showing_progress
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
    preset: Annotated[
        str | None, Option(help="fast, default or best. Left out, it is default, or the most that fits the time limit.")
    ] = None,
    time_limit: Annotated[float | None, Option(help="Seconds for the fit.")] = None,
    metric: Annotated[str | None, Option(help="rmse, mae or mape; log_loss, roc_auc or accuracy.")] = None,
    time: Annotated[str | None, Option(metavar="COLUMN", help="Validate on the latest rows by this column.")] = None,
    horizon: Annotated[int | None, Option(metavar="N", help="How many periods ahead you will predict.")] = None,
    shuffle: Annotated[
        bool, Option("--shuffle", help="Validate at random, even if the table looks like a forecast.")
    ] = False,
    group: Annotated[str | None, Option(metavar="COLUMN", help="Validate on whole groups of this column.")] = None,
    folds: Annotated[
        int | None, Option(metavar="N", min=2, help="How many folds, or windows of time, to score on.")
    ] = None,
    weight: Annotated[str | None, Option(metavar="COLUMN", help="Weigh the rows by this column.")] = None,
    missing_target: o.MissingTarget = "auto",
    keep_outliers: Annotated[
        bool, Option("--keep-outliers", help="Keep totals, codes for missing and wild values in the target.")
    ] = False,
    no_rows: Annotated[
        bool, Option("--no-rows", help="Keep no training row, and no statistic of under five rows, in the model.")
    ] = False,
    kind: o.Kinds = None,
    checkpoint: Annotated[str, Option(help="In-context weights: auto, bundled, tabicl-v2 or a path.")] = "auto",
    non_commercial: Annotated[
        bool, Option("--non-commercial", help="Allow models whose licence bars commercial use.")
    ] = False,
    report: Annotated[bool, Option(help="Write an HTML report beside the model.")] = True,
    seed: Annotated[
        int, Option(min=0, max=2**32 - 1, help="Gives the same model again, unless work is cut short.")
    ] = 0,
    device: o.Device = "auto",
    n_jobs: o.Threads = None,
    cluster: o.Cluster = None,
    reading: o.FileOptions = o.PLAIN,
    as_json: o.Json = False,
    verbose: Annotated[
        bool, Option("--verbose", "-v", help="Show the plan, and each learner's score as it comes.")
    ] = False,
) -> None:
    """Fit, validate and blend the models, print the leaderboard, and save the result."""
    output = _model_path(file, output)
    if shuffle and time is not None:
        raise AtlasError("--shuffle validates at random, and --time by time. Give only one of them.")
    from tabatlas.cli.target import column, labelled_rows
    from tabatlas.planning.planner import PlanRequest
    from tabatlas.tables.layout import allowing_totals
    from tabatlas.tables.target import read_numbers

    names = "auto" if models == "auto" else [name.strip() for name in models.split(",")]
    PlanRequest.of(names, preset, time_limit, non_commercial)  # Finds a mistake before a long file is read.
    with showing_progress(milestones=verbose), o.on_cluster(cluster):
        with allowing_totals():  # The fit leaves them out, and says so.
            cells = o.read_file(file, reading)
        regression = _is_regression(column(cells, target), task, metric)
        X, y = labelled_rows(cells, column(cells, target), regression, missing=missing_target, keep_outliers=True)
        weights = None if weight is None else column(X, weight)
        from tabatlas import AtlasClassifier, AtlasRegressor  # Slow, so it comes after what may be a mistake.

        model: Any = (AtlasRegressor if regression else AtlasClassifier)(
            names,
            preset=preset,
            metric=metric,
            time_limit=time_limit,
            time=False if shuffle else time,
            horizon=horizon,
            group=group,
            cv=folds,
            kinds=o.parse_kinds(kind),
            keep_rows=not no_rows,
            keep_outliers=keep_outliers or missing_target == "none",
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
    _summarise(model, regression, output, as_json)
    if report and output.is_file():
        with showing_progress():
            write_beside(model, output)


def _model_path(file: Path, output: Path | None) -> Path:
    """Where the model goes. A file that is there already is replaced only if it is a model."""
    if output is None:
        stem = Path(file.name.removesuffix(".gz")).stem
        output = Path(f"{stem}.atlas")
    check_output(output, file)
    holds_something = output.is_file() and output.stat().st_size > 0
    if holds_something and output.suffix != ".atlas" and not _is_model(output):
        raise AtlasError(f"{output} exists and is not a model, so it is left as it is. Give -o another name.")
    return output


def _is_model(path: Path) -> bool:
    if not zipfile.is_zipfile(path):
        return False
    with zipfile.ZipFile(path) as archive:
        return "model.json" in archive.namelist()


def _is_regression(target: "pd.Series", task: TaskName | None, metric: str | None) -> bool:
    from tabatlas.core.metrics import METRICS
    from tabatlas.tables.target import guess_task

    if task is not None:
        regression = task is TaskName.regression
        why = "as asked"
    elif metric in METRICS:
        regression = METRICS[metric].regression
        why = f"as the metric {metric} implies"
    else:
        guess = guess_task(target)
        regression = guess.regression
        why = f"since it {guess.reason} (--task overrules this)"
    say(f"Predicting {target.name} by {'regression' if regression else 'classification'}, {why}.")
    return regression


def _summarise(model: Any, regression: bool, output: Path, as_json: bool) -> None:
    for ignored in model.schema_.query("kind == 'ignore'").itertuples():
        say(f"Ignored {ignored.column}: {ignored.reason}.")
    if as_json:
        task = "regression" if regression else "classification"
        about = {
            "model": str(output),
            "target": model.target_name_,
            "task": task,
            "rows": model.diagnostics_.training_rows,
            "metric": model.metric_,
            "validation": model.validation_,
            "plan": [asdict(step) for step in model.plan_.steps],
            "licences": records(model.licences_),
        }
        print_json(about | {"leaderboard": records(model.leaderboard_), "schema": records(model.schema_)})
    else:
        formats = {model.metric_: "score", "weight": ".2f", "seconds": ".1f", "standard_error": "error"}
        board = model.leaderboard_[["model", "score", "standard_error", "weight", "seconds", "note"]]
        print_table(board.rename(columns={"score": model.metric_}), formats)
    for line in *model.verdict_, *model.cautions_, f"Saved {output}.":
        say(line)

"""`tabatlas predict` and `tabatlas evaluate`."""

import math
from typing import Annotated, Any

from typer import Option

from tabatlas.cli import options as o
from tabatlas.cli.display import print_json, print_table, reporting, say
from tabatlas.core.errors import AtlasError


def predict(
    model: o.Model,
    file: o.File,
    output: o.TableOutput = None,
    probabilities: Annotated[bool, Option("--probabilities", help="Add a column for each class.")] = False,
    interval: Annotated[float | None, Option(help="Add bounds that should hold this share, such as 0.9.")] = None,
    checkpoint: o.MovedCheckpoint = None,
    device: o.Device = "auto",
    n_jobs: o.Threads = None,
    header: o.Header = None,
    sheet: o.Sheet = None,
    decimal: o.Decimal = None,
    day_first: o.DayFirst = None,
) -> None:
    """Write the file's rows again, with a `prediction` column."""
    import pandas as pd

    from tabatlas.tables.files import PARQUET, with_types
    from tabatlas.tables.layout import unique_names
    from tabatlas.tables.output import check_writable, keeps_types, write_table

    if output is not None:
        o.check_output(output, file, model)
        check_writable(output)
    with reporting():
        cells = o.read_file(file, header, sheet, decimal, day_first)
        estimator = o.open_model(model, "predict", checkpoint, device, n_jobs)
        added = _predictions(estimator, cells, probabilities, interval)
        names = unique_names([*cells.columns, *added])[cells.shape[1] :]
        if names[0] != "prediction":
            say(f"The file has a column named prediction, so the new one is {names[0]}.")
        if keeps_types(output) and file.suffix.lower() not in PARQUET:
            cells = with_types(cells)
        write_table(pd.concat([cells, pd.DataFrame(added).set_axis(names, axis=1)], axis=1), output)
    if output is not None:
        say(f"Wrote {len(cells):,} rows to {output}.")


def _predictions(estimator: Any, cells: Any, probabilities: bool, interval: float | None) -> dict[str, Any]:
    if hasattr(estimator, "classes_"):
        if interval is not None:
            raise AtlasError("The model predicts classes, which have no interval. Use --probabilities.")
        chances = estimator.predict_proba(cells)
        columns = {f"probability_{label}": column for label, column in zip(estimator.classes_, chances.T, strict=True)}
        return {"prediction": estimator.classes_[chances.argmax(1)]} | (columns if probabilities else {})
    if probabilities:
        raise AtlasError("The model predicts a number, which has no class probabilities. Use --interval 0.9.")
    added = {"prediction": estimator.predict(cells)}
    if interval is not None:
        added["prediction_low"], added["prediction_high"] = estimator.predict_interval(cells, interval).T
    return added


def evaluate(
    model: o.Model,
    file: o.File,
    target: Annotated[str | None, Option(help="The column of true values. By default, the one named at fit.")] = None,
    checkpoint: o.MovedCheckpoint = None,
    device: o.Device = "auto",
    n_jobs: o.Threads = None,
    header: o.Header = None,
    sheet: o.Sheet = None,
    decimal: o.Decimal = None,
    day_first: o.DayFirst = None,
    as_json: o.Json = False,
) -> None:
    """Score a model on rows whose target is known."""
    import numpy as np
    import pandas as pd

    from tabatlas.cli.target import column, labelled_rows
    from tabatlas.core.metrics import METRICS

    with reporting():
        cells = o.read_file(file, header, sheet, decimal, day_first)
        estimator = o.open_model(model, "predict", checkpoint, device, n_jobs)
        if (name := target or estimator.target_name_) is None:
            raise AtlasError(f"{model} was fitted on a target without a name. Name its column with --target.")
        classes = getattr(estimator, "classes_", None)
        X, y = labelled_rows(cells, column(cells, name), classes is None, classes)
        truth = y.to_numpy() if classes is None else np.searchsorted(classes, y.to_numpy())
        predicted = estimator.predict(X) if classes is None else estimator.predict_proba(X)
    scores = {
        key: metric.measure(truth, predicted, np.ones(len(y)))
        for key, metric in METRICS.items()
        if metric.regression == (classes is None)
    }
    scores = {key: score for key, score in scores.items() if math.isfinite(score)}
    if as_json:
        print_json({"rows": len(y)} | scores)
    else:
        say(f"Scored {len(y):,} rows.")
        print_table(pd.DataFrame({"metric": scores.keys(), "score": scores.values()}), {"score": "score"})

"""`tabatlas predict` and `tabatlas evaluate`."""

import math
from typing import Annotated

from typer import Option

from tabatlas.cli import options as o
from tabatlas.cli.display import print_json, print_table
from tabatlas.core.display import say, showing_progress
from tabatlas.core.errors import AtlasError
from tabatlas.core.paths import check_output


@o.with_file_options
def predict(
    model: o.Model,
    file: o.File,
    output: o.TableOutput = None,
    probabilities: Annotated[bool, Option("--probabilities", help="Add a column for each class.")] = False,
    interval: Annotated[float | None, Option(help="Add bounds that should hold this share, such as 0.9.")] = None,
    checkpoint: o.MovedCheckpoint = None,
    device: o.Device = "auto",
    n_jobs: o.Threads = None,
    cluster: o.Cluster = None,
    reading: o.FileOptions = o.PLAIN,
) -> None:
    """Write the file's rows again, with a `prediction` column."""
    from tabatlas.scale.files import predict_file
    from tabatlas.tables.output import check_writable

    if output is not None and not file.is_dir():
        check_output(output, file, model)
        check_writable(output)
    with showing_progress(), o.on_cluster(cluster):
        estimator = o.open_model(model, "predict", checkpoint, device, n_jobs)
        rows = predict_file(estimator, file, output, probabilities=probabilities, interval=interval, **vars(reading))
    if output is not None:
        say(f"Wrote {rows:,} rows to {output}.")


@o.with_file_options
def evaluate(
    model: o.Model,
    file: o.File,
    target: Annotated[str | None, Option(help="The column of true values. By default, the one named at fit.")] = None,
    missing_target: o.MissingTarget = "auto",
    checkpoint: o.MovedCheckpoint = None,
    device: o.Device = "auto",
    n_jobs: o.Threads = None,
    reading: o.FileOptions = o.PLAIN,
    as_json: o.Json = False,
) -> None:
    """Score a model on rows whose target is known."""
    import numpy as np
    import pandas as pd

    from tabatlas.cli.target import column, labelled_rows
    from tabatlas.core.metrics import METRICS

    with showing_progress():
        cells = o.read_file(file, reading)
        estimator = o.open_model(model, "predict", checkpoint, device, n_jobs)
        if (name := target or estimator.target_name_) is None:
            raise AtlasError(f"{model} was fitted on a target without a name. Name its column with --target.")
        classes = getattr(estimator, "classes_", None)
        X, y = labelled_rows(cells, column(cells, name), classes is None, classes, missing_target)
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

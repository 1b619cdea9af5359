"""`tabatlas predict` and `tabatlas evaluate`."""

import math
import sys
from pathlib import Path
from typing import Annotated

from typer import Option

from tabatlas.cli import options as o
from tabatlas.cli.display import print_json, print_table, reporting, say
from tabatlas.core.errors import AtlasError


def predict(
    model: o.Model,
    file: o.File,
    output: Annotated[
        Path | None,
        Option("--output", "-o", help="A .csv, .tsv, .parquet or .jsonl file. By default, CSV on standard output."),
    ] = None,
    probabilities: Annotated[bool, Option("--probabilities", help="Add a column for each class.")] = False,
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

    from tabatlas import load
    from tabatlas.tables.files import PARQUET
    from tabatlas.tables.layout import unique_names
    from tabatlas.tables.output import check_writable, write_table

    if output is not None:
        o.check_output(output, file, model)
        check_writable(output)
    with reporting():
        cells = o.read_file(file, header, sheet, decimal, day_first)
        estimator = load(model, device=device, n_jobs=n_jobs, checkpoint=checkpoint)
        if not probabilities:
            added = {"prediction": estimator.predict(cells)}
        elif hasattr(estimator, "classes_"):
            chances = estimator.predict_proba(cells)
            added = {"prediction": estimator.classes_[chances.argmax(1)]}
            added |= {
                f"probability_{label}": column for label, column in zip(estimator.classes_, chances.T, strict=True)
            }
        else:
            raise AtlasError(f"{model} predicts a number, which has no class probabilities. Leave out --probabilities.")
        names = unique_names([*cells.columns, *added])[cells.shape[1] :]
        if names[0] != "prediction":
            say(f"The file has a column named prediction, so the new one is {names[0]}.")
        write_table(
            cells,
            pd.DataFrame(added).set_axis(names, axis=1),
            output or sys.stdout.buffer,
            typed=file.suffix.lower() in PARQUET,
        )
    if output is not None:
        say(f"Wrote {len(cells):,} rows to {output}.")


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

    from tabatlas import load
    from tabatlas.cli.target import column, labelled_rows
    from tabatlas.core.metrics import METRICS

    with reporting():
        cells = o.read_file(file, header, sheet, decimal, day_first)
        estimator = load(model, device=device, n_jobs=n_jobs, checkpoint=checkpoint)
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
        print_table(pd.DataFrame({"metric": scores.keys(), "score": scores.values()}), {"score": ",.5g"})

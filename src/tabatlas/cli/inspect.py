"""`tabatlas inspect`."""

from typing import Annotated

from typer import Option

from tabatlas.cli import options as o
from tabatlas.cli.display import print_json, print_table
from tabatlas.core.display import records, say, showing_progress


@o.with_file_options
def inspect(
    file: o.File,
    target: Annotated[str | None, Option(help="The column to predict. It helps to tell ids from quantities.")] = None,
    kind: o.Kinds = None,
    reading: o.FileOptions = o.PLAIN,
    as_json: o.Json = False,
) -> None:
    """Show what each column is taken to be, and why."""
    import numpy as np

    from tabatlas.cli.target import column, labelled_rows
    from tabatlas.core.task import Task
    from tabatlas.tables.schema import Schema
    from tabatlas.tables.target import guess_task

    with showing_progress():
        X = o.read_file(file, reading)
        targets = None
        say(f"{len(X):,} rows, {X.shape[1]:,} columns.")
        if target is not None:
            guess = guess_task(column(X, target))
            X, y = labelled_rows(X, column(X, target), guess.regression)
            task = Task.of(y.to_numpy(), np.ones(len(y)), guess.regression, None)
            targets = task.as_numbers(task.encode(y.to_numpy()))
        table = Schema.infer(X, targets, o.parse_kinds(kind)).table()
    if as_json:
        print_json({"rows": len(X), "schema": records(table)})
    else:
        print_table(table, {"levels": ","})

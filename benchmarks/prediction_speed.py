"""Measure how quickly a default model predicts, from Python and from the command line, beside its peers.

    python benchmarks/prediction_speed.py [--table movielens] [--methods tabatlas,catboost]

The table is one of the built-in ones, unless --folder is given.
"""

import tempfile
import time
from pathlib import Path

import numpy as np
import protocol
import suite
from harness import argument_parser, comma_separated, print_markdown, run_command
from methods import ATLAS_METHODS, METHODS


def median_seconds(function, *arguments, repeats):
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        function(*arguments)
        times.append(time.perf_counter() - started)
    return np.median(times)


def saved_model_cells(model, rows):
    """Return the size of the model's file, and the time that a whole command takes to predict the rows from it."""
    with tempfile.TemporaryDirectory() as folder:
        model_file = Path(folder) / "model.atlas"
        rows_file = Path(folder) / "rows.csv"
        model.save(model_file)
        rows.to_csv(rows_file, index=False)
        seconds = median_seconds(run_command, "predict", model_file, rows_file, repeats=3)
        megabytes = model_file.stat().st_size / 1e6
    return [f"{megabytes:.1f} MB", f"{seconds:.1f} s"]


def measure(method, split, row_limit):
    """Return one line of the results. A limit on the rows is for slow methods, so it also means fewer repeats."""
    fit = METHODS[method](split.about, None)
    predict = fit(split.X_train, split.y_train)
    rows = split.X_test[:row_limit]

    repeats = 101 if row_limit is None else 11
    one_row_seconds = median_seconds(predict, rows[:1], repeats=repeats)
    rows_a_second = len(rows) / median_seconds(predict, rows, repeats=3)
    saved = saved_model_cells(predict.model, rows[:100]) if method in ATLAS_METHODS else ["", ""]
    return [method, f"{one_row_seconds * 1000:.1f} ms", f"{rows_a_second:,.0f}", *saved]


def main():
    parser = argument_parser(__doc__)
    parser.add_argument("--folder", type=Path, help="a folder of tables to take the table from")
    parser.add_argument("--table", default="movielens")
    parser.add_argument("--methods", type=comma_separated, default="tabatlas,catboost")
    parser.add_argument("--rows", type=int, help="the most rows in a batch; all the test rows by default")
    options = parser.parse_args()

    tables = protocol.folder_tables(options.folder) if options.folder else suite.tables()
    by_name = {table.about["name"]: table for table in tables}
    if options.table not in by_name:
        parser.error(f"There is no table {options.table}. Give --table one of {', '.join(by_name)}.")
    split = protocol.split(by_name[options.table])
    lines = (measure(method, split, options.rows) for method in options.methods)
    print_markdown(["Method", "One row", "Rows a second", "File", "Command line, 100 rows"], lines)


if __name__ == "__main__":
    main()

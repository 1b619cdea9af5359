"""Measure the error and the time of tabatlas and its peers.

    python benchmarks/accuracy.py                    # The built-in tables of suite.py.
    python benchmarks/accuracy.py --folder DIR       # Your own tables, laid out as protocol.py describes.

To compare two versions of the code, give each run a label and the same output file:

    python benchmarks/accuracy.py --methods tabatlas --label old --output results.json
    python benchmarks/accuracy.py --methods tabatlas --label new --output results.json

The fits run one at a time, each in a fresh process, so that its time and peak memory are its own. tabatlas is given the
training rows and the target, and no hints.
"""

import json
import sys
import time
from pathlib import Path

import protocol
import suite
from harness import argument_parser, comma_separated, isolated, peak_megabytes
from methods import METHODS, TIME_LIMITED
from summary import COVERAGES, print_summary


def measure(table, method, time_limit):
    """Fit one method on one table, and return what was measured."""
    split = protocol.split(table)
    fit = METHODS[method](split.about, time_limit)  # The method's imports happen here, before the clock starts.

    started = time.perf_counter()
    predict = fit(split.X_train, split.y_train)
    fitted = time.perf_counter()
    predicted = predict(split.X_test)
    finished = time.perf_counter()

    run = {
        "method": method,
        "error": protocol.error(split, predicted),
        "fit_s": fitted - started,
        "predict_s": finished - fitted,
        "peak_mb": peak_megabytes(),
    }
    model = getattr(predict, "model", None)
    if hasattr(model, "predict_interval"):
        run |= count_within_intervals(model, split)
    return run


def count_within_intervals(model, split):
    """Count the test rows whose target lies within the model's prediction interval, for each coverage."""
    counts = {"test_rows": len(split.y_test)}
    for coverage in COVERAGES:
        lower, upper = model.predict_interval(split.X_test, coverage).T
        counts[f"within_{coverage}"] = int(split.y_test.between(lower, upper).sum())
    return counts


def column_name(method, options):
    """Name a run's column after its method, its label and its time limit, as in "tabatlas (new, 30 s)"."""
    notes = [options.label] if options.label else []
    if method in TIME_LIMITED and method != options.half_of:
        if options.half_of:
            notes.append(f"half of {options.half_of}'s time")
        elif options.time_limit:
            notes.append(f"{options.time_limit:g} s")
    return f"{method} ({', '.join(notes)})" if notes else method


def time_limit_for(method, runs, options):
    """Return a method's time limit in seconds, or None. `runs` holds the table's results so far."""
    if method not in TIME_LIMITED or method == options.half_of:
        return None
    if not options.half_of:
        return options.time_limit
    peer = column_name(options.half_of, options)
    if peer not in runs:
        sys.exit(f"--half-of needs a run of {options.half_of}. Put it first in --methods.")
    return runs[peer]["fit_s"] / 2


def add_table_options(parser):
    parser.add_argument("--folder", type=Path, action="append", default=[], help="a folder of tables; may be repeated")
    parser.add_argument("--with-suite", action="store_true", help="take the built-in tables as well as the folders")
    parser.add_argument("--tables", type=comma_separated, help="names or groups, with commas; all by default")


def chosen_tables(options):
    """List the tables that the options of `add_table_options` ask for."""
    tables = []
    if options.with_suite or not options.folder:
        tables += suite.tables()
    for folder in options.folder:
        if not (folder / "tables.json").exists():
            sys.exit(f"{folder} has no tables.json. See benchmarks/protocol.py for what a folder must hold.")
        tables += protocol.folder_tables(folder)
    if not options.tables:
        return tables
    try:
        return protocol.select(tables, options.tables)
    except ValueError as problem:
        sys.exit(str(problem))


def make_parser():
    parser = argument_parser(__doc__)
    add_table_options(parser)
    parser.add_argument(
        "--methods",
        type=comma_separated,
        default="tabatlas,catboost,lightgbm",
        help=f'any of {", ".join(METHODS)}; or "" to only summarise the output file',
    )
    parser.add_argument("--time-limit", type=float, help="seconds for each fit of tabatlas or AutoGluon")
    parser.add_argument("--half-of", metavar="PEER", help="limit tabatlas to half of the time that this peer took")
    parser.add_argument("--label", help='a word such as "old" to add to the names of this run\'s columns')
    parser.add_argument("--output", type=Path, help="a JSON file that the results are added to")
    return parser


def main():
    parser = make_parser()
    options = parser.parse_args()
    for method in options.methods:
        if method not in METHODS:
            parser.error(f"There is no method {method}. The methods are {', '.join(METHODS)}.")
    tables = chosen_tables(options)

    results = {}
    if options.output and options.output.exists():
        results = json.loads(options.output.read_text())

    for table in tables:
        for method in options.methods:
            runs = results.setdefault(table.key, {})
            run = isolated(measure, table, method, time_limit_for(method, runs, options))
            column = column_name(method, options)
            runs[column] = run
            print(f"{table.key}, {column}: error {run['error']:.5g} in {run['fit_s']:.1f} s", file=sys.stderr)
            if options.output:
                options.output.write_text(json.dumps(results, indent=1))

    print_summary(tables, results)


if __name__ == "__main__":
    main()

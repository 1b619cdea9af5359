"""The Markdown tables that accuracy.py prints.

`results[table.key][column]` is a run: the measurements of one fit. A column is a method with its label and time limit.
"""

import protocol
from harness import print_markdown

COVERAGES = (0.8, 0.9)


def print_summary(tables, results):
    """Print everything that the results say about these tables."""
    tables = [table for table in tables if results.get(table.key)]
    if not tables:
        print("There are no results for these tables.")
        return
    columns = by_column(tables, results)
    baseline = catboost_errors(tables, results)
    print_each_table(tables, columns, baseline)
    print_totals(tables, columns, baseline)
    print_changes(columns)
    print_intervals(tables, columns)


def by_column(tables, results):
    """Rearrange the runs as `columns[column][table.key]`."""
    columns = {}
    for table in tables:
        for column, run in results[table.key].items():
            columns.setdefault(column, {})[table.key] = run
    return columns


def catboost_errors(tables, results):
    """Return CatBoost's error on each table, from a run or else from the table's folder. None if a table has none."""
    errors = {}
    for table in tables:
        measured = [run["error"] for run in results[table.key].values() if run["method"] == "catboost"]
        errors[table.key] = measured[0] if measured else table.catboost_error
    if None in errors.values():
        return None
    return errors


def mean_ratio(runs, baseline, keys):
    """Return the mean ratio of the runs' errors to the baseline's, on the tables with these keys."""
    errors = [runs[key]["error"] for key in keys]
    return protocol.mean_ratio(errors, [baseline[key] for key in keys])


def method_of(runs):
    """Return the method of a column, which all its runs share."""
    any_run = next(iter(runs.values()))
    return any_run["method"]


def total(runs, measurement):
    return sum(run[measurement] for run in runs)


def print_each_table(tables, columns, baseline):
    def cell(runs, key):
        if key not in runs:
            return ""
        error = runs[key]["error"]
        shown = f"{error / baseline[key]:.3f}" if baseline else f"{error:.5g}"
        return f"{shown} ({runs[key]['fit_s']:.1f} s)"

    rows = []
    for table in tables:
        cells = [cell(runs, table.key) for runs in columns.values()]
        rows.append([table.key, *cells])
    print("Error over CatBoost's, and fit time:\n" if baseline else "Error, and fit time:\n")
    print_markdown(["Table", *columns], rows)


def print_totals(tables, columns, baseline):
    """Print a line for each column. Errors of different tables can be combined only as ratios to a baseline."""
    groups = {"All": [table.key for table in tables]}
    for table in tables:
        groups.setdefault(table.about["group"], []).append(table.key)

    rows = []
    for column, runs in columns.items():
        ratios = ratio_cells(runs, baseline, groups) if baseline else []
        fit = total(runs.values(), "fit_s")
        predict = total(runs.values(), "predict_s")
        peak = max(run["peak_mb"] for run in runs.values())
        rows.append([column, len(runs), *ratios, f"{fit:.1f} s", f"{predict:.1f} s", f"{peak:,.0f} MB"])
    ratio_titles = [*groups, "Worst table"] if baseline else []
    print_markdown(["Method", "Tables", *ratio_titles, "Fit", "Predict", "Peak memory"], rows)


def ratio_cells(runs, baseline, groups):
    """Return the mean ratio to the baseline in each group, and then the worst table's ratio."""
    cells = []
    for keys in groups.values():
        scored = [key for key in keys if key in runs]
        cells.append(f"{mean_ratio(runs, baseline, scored):.3f}" if scored else "")
    worst = max(run["error"] / baseline[key] for key, run in runs.items())
    return [*cells, f"{worst:.2f}"]


def print_changes(columns):
    """Where a method has several columns, compare each later one with its first."""
    first_columns = {}
    rows = []
    for column, runs in columns.items():
        first = first_columns.setdefault(method_of(runs), column)
        shared = [key for key in runs if key in columns[first]]
        if column != first and shared:
            rows.append([column, first, *change_cells(runs, columns[first], shared)])
    if rows:
        header = ["Method", "Against", "Tables", "Error ratio", "Better", "Worse", "Worst table", "Fit time ratio"]
        print_markdown(header, rows)


def change_cells(new, old, keys):
    old_errors = {key: old[key]["error"] for key in keys}
    ratios = {key: new[key]["error"] / old_errors[key] for key in keys}
    better = sum(ratio < 1 for ratio in ratios.values())
    worse = sum(ratio > 1 for ratio in ratios.values())
    worst = max(ratios, key=ratios.get)
    new_seconds = sum(new[key]["fit_s"] for key in keys)
    old_seconds = sum(old[key]["fit_s"] for key in keys)
    return [
        len(keys),
        f"{mean_ratio(new, old_errors, keys):.3f}",
        better,
        worse,
        f"{ratios[worst]:.3f} ({worst})",
        f"{new_seconds / old_seconds:.2f}",
    ]


def print_intervals(tables, columns):
    """Print the share of test rows within their intervals. Tables that are split by time are not pooled."""
    pools = {}
    for table in tables:
        pool = table.key if table.about.get("time_column") else "shuffled tables"
        for column, runs in columns.items():
            run = runs.get(table.key, {})
            if "test_rows" in run:
                pools.setdefault((column, pool), []).append(run)

    rows = []
    for (column, pool), runs in pools.items():
        test_rows = total(runs, "test_rows")
        shares = [total(runs, f"within_{coverage}") / test_rows for coverage in COVERAGES]
        rows.append([column, pool, *(f"{share:.1%}" for share in shares)])
    if rows:
        titles = [f"Within {coverage:.0%} intervals" for coverage in COVERAGES]
        print_markdown(["Method", "Test rows of", *titles], rows)

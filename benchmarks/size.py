"""Measure the time and peak memory of the commands on long and wide tables, at one size and at ten times that size.

    python benchmarks/size.py FOLDER [--parts long,stream,wide] [--scales 0.1,1]

The invented tables and the models are written to FOLDER, and take about 2 GB. Each command runs in its own process.
"""

import json
from pathlib import Path

from harness import argument_parser, comma_separated, isolated, print_markdown, run_command
from large_tables import many_columns, write_orders

FITTED_ROWS = 5_000_000
PREDICTED_ROWS = 10_000_000
CUSTOMERS = 1_000_000
WIDE_ROWS = 10_000
WIDE_COLUMNS = 1000


def write_if_absent(path, write, *arguments):
    """Write a table in another process, because a command's peak memory starts from that of this process."""
    if not path.exists():
        isolated(write, path, *arguments)


def write_wide(path, rows, columns):
    many_columns(rows, columns).to_csv(path, index=False)


def line(title, run, note=""):
    return [title, f"{run.seconds:.1f} s", f"{run.peak_mb:,.0f} MB", note]


def inspect_fit_and_report(table, model, size):
    yield line(f"inspect, {size}", run_command("inspect", table))
    fit = run_command("fit", table, "--target", "spend", "-o", model, "--no-report", "--json")
    best = json.loads(fit.output)["leaderboard"][0]
    yield line(f"fit, {size}", fit, f"rmse {best['score']:.3f}")
    yield line(f"report, {size}", run_command("report", model))


def long(folder, scale):
    """Fit a table of many rows, with a category of many levels."""
    rows = int(FITTED_ROWS * scale)
    customers = int(CUSTOMERS * scale)
    table = folder / f"orders-{rows}.csv"
    model = table.with_suffix(".atlas")
    write_if_absent(table, write_orders, rows, customers)
    yield from inspect_fit_and_report(table, model, f"{rows:,} rows and {customers:,} levels")
    run = run_command("embeddings", model, "customer_id", "-o", folder / "map.parquet")
    yield line(f"embeddings, {customers:,} levels", run)


def stream(folder, scale):
    """Predict a long file with the model that `long` has left in the folder."""
    rows = int(PREDICTED_ROWS * scale)
    customers = int(CUSTOMERS * scale)
    model = folder / f"orders-{int(FITTED_ROWS * scale)}.atlas"
    seed = 1  # The fitted orders have the seed 0.
    for suffix in "csv", "parquet":
        table = folder / f"new-{rows}.{suffix}"
        write_if_absent(table, write_orders, rows, customers, seed)
        run = run_command("predict", model, table, "-o", folder / f"out.{suffix}")
        yield line(f"predict, {rows:,} rows of {suffix}", run)


def wide(folder, scale):
    """Fit and predict a table of many columns."""
    columns = int(WIDE_COLUMNS * scale)
    table = folder / f"wide-{columns}.csv"
    model = table.with_suffix(".atlas")
    size = f"{WIDE_ROWS:,} rows and {columns:,} columns"
    write_if_absent(table, write_wide, WIDE_ROWS, columns)
    yield from inspect_fit_and_report(table, model, size)
    yield line(f"predict, {size}", run_command("predict", model, table, "-o", folder / "out.csv"))


PARTS = {"long": long, "stream": stream, "wide": wide}


def results(options):
    for part in options.parts:
        for scale in options.scales:
            yield from PARTS[part](options.folder, float(scale))


def main():
    parser = argument_parser(__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--parts", type=comma_separated, default="long,stream,wide")
    parser.add_argument("--scales", type=comma_separated, default="0.1,1")
    options = parser.parse_args()
    options.folder.mkdir(exist_ok=True)
    print_markdown(["Command", "Time", "Peak memory", "Held out"], results(options))


if __name__ == "__main__":
    main()

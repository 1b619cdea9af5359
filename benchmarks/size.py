"""Time and peak memory of the commands on long and wide tables, at one size and at ten times that size.

    python benchmarks/size.py FOLDER [--parts long,stream,wide] [--scales 0.1,1]

FOLDER gets the invented tables and the models, about 2 GB. Each command runs in a process of its own.
"""

import argparse
import json
from pathlib import Path

from harness import isolated, print_markdown, run_command
from large_tables import many_columns, write_orders


def made(path, write, *arguments):
    if not path.exists():
        isolated(write, path, *arguments)  # A child's peak memory starts from its parent's.
    return path


def write_wide(path, rows, columns):
    many_columns(rows, columns).to_csv(path, index=False)


def fitted(table, label):
    model = table.with_suffix(".atlas")
    yield f"inspect, {label}", *run_command("inspect", table)[:2], ""
    *cost, output = run_command("fit", table, "--target", "spend", "-o", model, "--no-report", "--json")
    yield f"fit, {label}", *cost, f"rmse {json.loads(output)['leaderboard'][0]['score']:.3f}"
    yield f"report, {label}", *run_command("report", model)[:2], ""


def long(folder, scale):
    rows, levels = int(5e6 * scale), int(1e6 * scale)
    table = made(folder / f"orders-{rows}.csv", write_orders, rows, levels)
    yield from fitted(table, f"{rows:,} rows and {levels:,} levels")
    arguments = "embeddings", table.with_suffix(".atlas"), "customer_id", "-o", folder / "map.parquet"
    yield f"embeddings, {levels:,} levels", *run_command(*arguments)[:2], ""


def stream(folder, scale):
    """It uses the model of `long`."""
    rows, model = int(1e7 * scale), folder / f"orders-{int(5e6 * scale)}.atlas"
    for suffix in "csv", "parquet":
        table = made(folder / f"new-{rows}.{suffix}", write_orders, rows, int(1e6 * scale), 1)
        yield (
            f"predict, {rows:,} rows of {suffix}",
            *run_command("predict", model, table, "-o", folder / f"out.{suffix}")[:2],
            "",
        )


def wide(folder, scale):
    columns = int(1000 * scale)
    table = made(folder / f"wide-{columns}.csv", write_wide, 10_000, columns)
    yield from fitted(table, label := f"10,000 rows and {columns:,} columns")
    yield (
        f"predict, {label}",
        *run_command("predict", table.with_suffix(".atlas"), table, "-o", folder / "out.csv")[:2],
        "",
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--parts", default="long,stream,wide")
    parser.add_argument("--scales", default="0.1,1")
    options = parser.parse_args()
    options.folder.mkdir(exist_ok=True)
    parts = [{"long": long, "stream": stream, "wide": wide}[name] for name in options.parts.split(",")]
    lines = (
        line for part in parts for scale in options.scales.split(",") for line in part(options.folder, float(scale))
    )
    print_markdown(
        ["Command", "Time", "Peak memory", "Held out"],
        ((name, f"{seconds:.1f} s", f"{peak:,.0f} MB", note) for name, seconds, peak, note in lines),
    )

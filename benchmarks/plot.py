"""Plot each method's error against its fit time, from the output file of accuracy.py.

    python benchmarks/plot.py RESULTS.json PLOT.png [--folder DIR]

Errors are relative to CatBoost's. A method is drawn only if it ran on every table that has results.
"""

import json
from pathlib import Path

import matplotlib.pyplot as plt
import summary
from accuracy import add_table_options, chosen_tables
from harness import argument_parser
from methods import ATLAS_METHODS

OUR_COLOUR = "#0b63a8"
PEER_COLOUR = "#9aa5b1"


def draw(tables, results, baseline):
    figure, axes = plt.subplots(figsize=(6.4, 3.8), layout="constrained")
    for column, runs in summary.by_column(tables, results).items():
        if len(runs) < len(tables):
            continue
        seconds = summary.total(runs.values(), "fit_s")
        error = summary.mean_ratio(runs, baseline, list(runs))
        is_ours = summary.method_of(runs) in ATLAS_METHODS
        axes.scatter(seconds, error, s=60, color=OUR_COLOUR if is_ours else PEER_COLOUR)
        axes.annotate(column, (seconds, error), xytext=(0, 8), textcoords="offset points", ha="center")
    axes.set(xlabel=f"Seconds to fit all {len(tables)} tables", ylabel="Error over CatBoost's")
    axes.margins(0.12, 0.18)
    axes.spines[["top", "right"]].set_visible(False)
    return figure


def main():
    parser = argument_parser(__doc__)
    parser.add_argument("results", type=Path)
    parser.add_argument("picture", type=Path)
    add_table_options(parser)
    options = parser.parse_args()

    results = json.loads(options.results.read_text())
    tables = [table for table in chosen_tables(options) if results.get(table.key)]
    if not tables:
        parser.error("There are no results for these tables. Give the same --folder as to accuracy.py.")
    baseline = summary.catboost_errors(tables, results)
    if baseline is None:
        parser.error("Some tables have no error for CatBoost. Run accuracy.py with --methods catboost first.")
    draw(tables, results, baseline).savefig(options.picture, dpi=110)


if __name__ == "__main__":
    main()

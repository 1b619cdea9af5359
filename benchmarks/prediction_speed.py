"""How quickly a default model predicts, from Python and from the command line, beside its peers.

python benchmarks/prediction_speed.py FOLDER [--table rossmann] [--methods tabatlas,catboost]
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
from accuracy import load_protocol
from harness import print_markdown, run_command
from methods import METHODS


def seconds(function, *arguments, repeats):
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        function(*arguments)
        times.append(time.perf_counter() - start)
    return np.median(times)


def measure(method, split, most_rows):
    predict, rows = METHODS[method](split.about, None)(split.X_train, split.y_train), split.X_test[:most_rows]
    one, rate = (
        seconds(predict, rows[:1], repeats=101 if most_rows is None else 11),
        len(rows) / seconds(predict, rows, repeats=3),
    )
    line = [method, f"{one * 1000:.1f} ms", f"{rate:,.0f}"]
    if method != "tabatlas":
        return [*line, "", ""]
    with tempfile.TemporaryDirectory() as folder:
        saved, few = Path(folder) / "model.atlas", Path(folder) / "rows.csv"
        predict.model.save(saved)
        rows[:100].to_csv(few, index=False)
        cold = seconds(run_command, "predict", saved, few, repeats=3)
        return [*line, f"{saved.stat().st_size / 1e6:.1f} MB", f"{cold:.1f} s"]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--table", default="rossmann")
    parser.add_argument("--methods", default="tabatlas,catboost")
    parser.add_argument("--rows", type=int, help="the most rows in a batch; all the test rows by default")
    options = parser.parse_args()
    (split,) = load_protocol(options.folder).splits(options.folder, [options.table])
    print_markdown(
        ["Method", "One row", "Rows a second", "File", "Command line, 100 rows"],
        (measure(method, split, options.rows) for method in options.methods.split(",")),
    )

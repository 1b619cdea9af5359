"""How quickly a default model predicts, from Python and from the command line, beside CatBoost.

python benchmarks/prediction_speed.py FOLDER [--table rossmann]
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from accuracy import load_protocol
from harness import print_markdown
from methods import METHODS

from tabatlas import AtlasClassifier, AtlasRegressor


def seconds(function, *arguments, repeats):
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        function(*arguments)
        times.append(time.perf_counter() - start)
    return np.median(times)


def rates(predict, rows):
    return (
        f"{seconds(predict, rows[:1], repeats=101) * 1000:.1f} ms",
        f"{len(rows) / seconds(predict, rows, repeats=3):,.0f}",
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--table", default="rossmann")
    options = parser.parse_args()
    (split,) = load_protocol(options.folder).splits(options.folder, [options.table])
    model = (AtlasRegressor if split.about["task"] == "regression" else AtlasClassifier)().fit(
        split.X_train, split.y_train
    )
    with tempfile.TemporaryDirectory() as folder:
        saved, rows = Path(folder) / "model.atlas", Path(folder) / "rows.csv"
        model.save(saved)
        split.X_test[:100].to_csv(rows, index=False)
        command = [sys.executable, "-m", "tabatlas", "predict", saved, rows]
        cold = seconds(lambda: subprocess.run(command, check=True, capture_output=True), repeats=3)
        ours = [*rates(model.predict, split.X_test), f"{saved.stat().st_size / 1e6:.1f} MB", f"{cold:.1f} s"]
    theirs = rates(METHODS["catboost"](split.about, None)(split.X_train, split.y_train), split.X_test)
    print_markdown(
        ["Method", "One row", "Rows a second", "File", "Command line, 100 rows"],
        [["tabatlas", *ours], ["CatBoost", *theirs, "", ""]],
    )

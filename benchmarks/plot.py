"""Plot error against fit time from accuracy.py's output: python benchmarks/plot.py FOLDER RESULTS.json PLOT.png"""

import json
import sys
from pathlib import Path

import matplotlib.pyplot as plt
from accuracy import load_protocol

if __name__ == "__main__":
    folder, results, picture = map(Path, sys.argv[1:])
    protocol, tables = load_protocol(folder), list(json.loads(results.read_text()).values())
    figure, axes = plt.subplots(figsize=(6.4, 3.8), layout="constrained")
    for method in (name for name in tables[0] if all(name in table for table in tables)):
        error = protocol.mean_ratio(*([table[name]["error"] for table in tables] for name in (method, "catboost")))
        point = sum(table[method]["fit_s"] for table in tables), error
        axes.scatter(*point, s=60, color="#0b63a8" if method in ("tabatlas", "embedding") else "#9aa5b1")
        axes.annotate(method, point, (0, 8), textcoords="offset points", ha="center")
    axes.set(xlabel=f"Seconds to fit all {len(tables)} tables", ylabel="Error over CatBoost's")
    axes.margins(0.12, 0.18)
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(picture, dpi=110)

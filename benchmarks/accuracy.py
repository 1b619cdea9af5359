"""Score tabatlas beside its peers on a folder of tables, by that folder's own protocol.

    python benchmarks/accuracy.py FOLDER --methods tabatlas,catboost,lightgbm,fastai --output results.json

FOLDER holds tables.json, protocol.py and the tables. Each fit runs in a fresh process, one at a time, so that
its time and peak memory are its own. tabatlas gets the rows and the target, and nothing else.
"""

import argparse
import importlib.util
import json
import sys
import time
from pathlib import Path

from harness import isolated, peak_megabytes, print_markdown
from methods import METHODS

GROUPS = ("small", "medium", "wide")
COVERAGES = (0.8, 0.9)


def load_protocol(folder):
    spec = importlib.util.spec_from_file_location("protocol", Path(folder) / "protocol.py")
    sys.modules["protocol"] = module = importlib.util.module_from_spec(spec)
    sys.dont_write_bytecode = True
    spec.loader.exec_module(module)
    return module


def measure(folder, table, method, time_limit):
    protocol = load_protocol(folder)
    (split,) = protocol.splits(Path(folder), [table])
    fit = METHODS[method](split.about, time_limit)  # Imports happen here, outside the clock.
    start = time.perf_counter()
    predict = fit(split.X_train, split.y_train)
    fitted = time.perf_counter()
    predicted = predict(split.X_test)
    times = {"fit_s": fitted - start, "predict_s": time.perf_counter() - fitted}
    result = {"error": protocol.error(split, predicted), "peak_mb": peak_megabytes()} | times
    if interval := getattr(predict, "interval", None):
        result["test_rows"] = len(predicted)
        result |= {
            f"within_{share}": int(split.y_test.between(*interval(split.X_test, share).T).sum()) for share in COVERAGES
        }
    return result


def summarise_intervals(tables, results):
    """The share of the test rows within their intervals: pooled over the shuffled tables, and for each timed one."""
    pools = {}
    for table in tables:
        for method, run in results[table["name"]].items():
            if "test_rows" in run:
                pools.setdefault((method, table["name"] if table["time_column"] else "shuffled tables"), []).append(run)
    rows = [
        [
            *pool,
            *(
                f"{sum(run[f'within_{share}'] for run in runs) / sum(run['test_rows'] for run in runs):.1%}"
                for share in COVERAGES
            ),
        ]
        for pool, runs in pools.items()
    ]
    print_markdown(["Method", "Test rows of", *(f"Within {share:.0%} intervals" for share in COVERAGES)], rows)


def summarise(protocol, tables, results, recorded):
    """Errors over CatBoost's: this run's where it ran, else those that the folder records."""
    methods = list(dict.fromkeys(method for table in tables for method in results[table["name"]]))
    base = {t["name"]: (recorded.get(t["name"], {}) | results[t["name"]])["catboost"]["error"] for t in tables}
    rows = []
    for table in tables:
        own = results[table["name"]]
        cells = [
            f"{own[m]['error'] / base[table['name']]:.3f} ({own[m]['fit_s']:.1f} s)" if m in own else ""
            for m in methods
        ]
        rows.append([table["name"], *cells])
    print_markdown(["Table", *methods], rows)
    rows = []
    for method in methods:
        done = [table for table in tables if method in results[table["name"]]]
        ratios = []
        for group in (None, *GROUPS):
            names = [table["name"] for table in done if group in (None, table["group"])]
            errors = [results[name][method]["error"] for name in names]
            ratios.append(f"{protocol.mean_ratio(errors, [base[name] for name in names]):.3f}" if names else "")
        runs = [results[table["name"]][method] for table in done]
        worst = max(run["error"] / base[table["name"]] for run, table in zip(runs, done, strict=True))
        totals = [f"{sum(run[key] for run in runs):.1f} s" for key in ("fit_s", "predict_s")]
        rows.append([method, *ratios, f"{worst:.2f}", *totals, f"{max(run['peak_mb'] for run in runs):,.0f} MB"])
    print_markdown(["Method", "All", *GROUPS, "Worst table", "Fit", "Predict", "Peak memory"], rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--methods", default="tabatlas,catboost,lightgbm,fastai", help=f"from {', '.join(METHODS)}")
    parser.add_argument("--tables", help="names or groups, with commas; all by default")
    parser.add_argument("--time-limit", type=float, help="seconds for each fit of tabatlas")
    parser.add_argument(
        "--half-of", metavar="PEER", help="limit tabatlas to half the time that PEER, listed first, took"
    )
    parser.add_argument("--output", type=Path, help="a JSON file that results are added to")
    options = parser.parse_args()

    wanted = set(options.tables.split(",")) if options.tables else None
    tables = json.loads((options.folder / "tables.json").read_text())
    tables = [table for table in tables if not wanted or wanted & {table["name"], table["group"]}]
    results = json.loads(options.output.read_text()) if options.output and options.output.exists() else {}
    for table in tables:
        own = results.setdefault(table["name"], {})
        for method in filter(None, options.methods.split(",")):
            halved = options.half_of and method != options.half_of
            limit = own[options.half_of]["fit_s"] / 2 if halved else options.time_limit
            label = (
                f"{method} (half of {options.half_of}'s time)"
                if halved
                else f"{method} ({limit:g} s)"
                if limit
                else method
            )
            own[label] = isolated(measure, options.folder, table["name"], method, limit)
            print(table["name"], label, {key: round(value, 4) for key, value in own[label].items()}, file=sys.stderr)
            if options.output:
                options.output.write_text(json.dumps(results, indent=1))
    peers = options.folder / "peers.json"
    summarise(load_protocol(options.folder), tables, results, json.loads(peers.read_text()) if peers.exists() else {})
    summarise_intervals(tables, results)


if __name__ == "__main__":
    main()

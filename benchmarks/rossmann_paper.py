"""The Rossmann experiments of Guo and Berkhahn (arXiv:1604.06737): accuracy, and the reuse of the vectors.

    python benchmarks/rossmann_paper.py ROSSMANN.parquet [--reuse]

Seven features; 200,000 training rows, drawn with replacement from the 90% that are not held out; MAPE on raw
sales. By time, tabatlas is told the date for its validation, and not as a feature.
"""

import argparse
import time

import numpy as np
import pandas as pd
from harness import print_markdown
from lightgbm import LGBMRegressor
from sklearn.ensemble import RandomForestRegressor
from sklearn.neighbors import KNeighborsRegressor

from tabatlas import AtlasRegressor

TIME_LIMIT = 55
SCORED_BY_NEIGHBOURS = 2000


def split(table, by_time):
    rng = np.random.default_rng(123)
    table = table.sort_values("Date", kind="stable") if by_time else table.iloc[rng.permutation(len(table))]
    date, cut = table["Date"].dt, len(table) * 9 // 10
    X = table[["Store", "DayOfWeek", "Promo", "State", "Date"]].assign(Day=date.day, Month=date.month, Year=date.year)
    train, X = rng.integers(cut, size=200_000), X if by_time else X.drop(columns="Date")
    return X.iloc[train], table["Sales"].iloc[train], X.iloc[cut:], table["Sales"].iloc[cut:]


def mape(predicted, truth):
    return f"{np.mean(np.abs(predicted / truth - 1)):.4f}"


def reuse(model, X, y, test, truth):
    """Each of the paper's other methods on log sales, without and with the vectors, lighter than in the paper."""
    X, test = (rows.drop(columns="Date", errors="ignore") for rows in (X, test))
    mapped = model.schema_.dropna(subset="levels").column.tolist()
    levels = {name: pd.Index(X[name].unique()).sort_values() for name in X}

    def codes(rows):
        return np.column_stack([levels[name].get_indexer(rows[name]) for name in X])

    def vectors(rows):
        parts = [
            model.embeddings(name).iloc[:, :6].reindex(rows[name], fill_value=0)
            if name in mapped
            else (rows[[name]] - X[name].mean()) / (10 * X[name].std())
            for name in X
        ]
        return np.hstack(parts, dtype=np.float32)

    few = np.random.default_rng(0).choice(len(test), SCORED_BY_NEIGHBOURS, replace=False)
    for name, make in {
        # On one-hot rows, the L1 distance is the Hamming distance of the codes times a constant.
        "kNN": lambda plain: KNeighborsRegressor(
            10, weights="distance", algorithm="brute", metric="hamming" if plain else "manhattan", n_jobs=-1
        ),
        "Random forest": lambda _: RandomForestRegressor(20, max_depth=35, max_features=0.5, n_jobs=-1, random_state=0),
        "Boosted trees": lambda _: LGBMRegressor(
            n_estimators=600, num_leaves=127, subsample=0.7, subsample_freq=1, colsample_bytree=0.7, verbose=-1
        ),
    }.items():
        rows, scores = few if name == "kNN" else slice(None), []
        for encode in codes, vectors:
            other = make(encode is codes).fit(encode(X), np.log(y))
            scores.append(mape(np.exp(other.predict(encode(test.iloc[rows]))), truth.iloc[rows]))
        yield name, " without, ".join(scores) + " with the vectors"


def results(table, options):
    for name in options.splits.split(","):
        X, y, test, truth = split(table, by_time := name == "time")
        settings = {"time": "Date", "kinds": {"Date": "ignore"}} if by_time else {}
        start = time.perf_counter()
        model = AtlasRegressor(metric="mape", time_limit=TIME_LIMIT, **settings).fit(X, y)
        seconds = time.perf_counter() - start
        yield name, "tabatlas", f"{mape(model.predict(test), truth)} in {seconds:.0f} s"
        for line in reuse(model, X, y, test, truth) if options.reuse else ():
            yield name, *line


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("table")
    parser.add_argument("--splits", default="time,shuffled")
    parser.add_argument("--reuse", action="store_true")
    options = parser.parse_args()
    print_markdown(["Split", "Method", "MAPE"], results(pd.read_parquet(options.table), options))

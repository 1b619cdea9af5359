"""Repeat the Rossmann experiments of Guo and Berkhahn (arXiv:1604.06737): accuracy, and the reuse of the vectors.

    python benchmarks/rossmann_paper.py ROSSMANN.parquet [--reuse]

As in the paper, there are seven features, a tenth of the rows is held out, and 200,000 training rows are drawn with
replacement from the rest. The error is the mean absolute percentage error of the sales. In the split by time, tabatlas
is given no hint. In the shuffled split, it is told that the test rows are not later ones.
"""

import time

import numpy as np
import pandas as pd
from harness import argument_parser, comma_separated, print_markdown
from lightgbm import LGBMRegressor
from sklearn.ensemble import RandomForestRegressor
from sklearn.neighbors import KNeighborsRegressor

from tabatlas import AtlasRegressor

TIME_LIMIT = 60
TRAIN_ROWS = 200_000
VECTOR_WIDTH = 6
ROWS_SCORED_BY_NEIGHBOURS = 2000


def split(table, by_time):
    """Return the training rows, their sales, the test rows and their sales."""
    rng = np.random.default_rng(123)
    table = table.sort_values("Date", kind="stable") if by_time else table.iloc[rng.permutation(len(table))]
    date = table["Date"].dt
    X = table[["Store", "DayOfWeek", "Promo", "State"]].assign(Day=date.day, Month=date.month, Year=date.year)
    y = table["Sales"]

    cut = len(table) * 9 // 10
    train = rng.integers(cut, size=TRAIN_ROWS)
    return X.iloc[train], y.iloc[train], X.iloc[cut:], y.iloc[cut:]


def mape(predicted, truth):
    return np.mean(np.abs(predicted / truth - 1))


def as_codes(rows, X_train):
    """Replace each value by its place among the training rows' values."""
    columns = []
    for name in X_train:
        levels = pd.Index(X_train[name].unique()).sort_values()
        columns.append(levels.get_indexer(rows[name]))
    return np.column_stack(columns)


def as_vectors(rows, X_train, model):
    """Replace each category by the model's vector for it, and scale the other columns to a similar size."""
    embedded = model.schema_.dropna(subset="levels").column.tolist()
    blocks = []
    for name in X_train:
        if name in embedded:
            vectors = model.embeddings(name).iloc[:, :VECTOR_WIDTH]
            blocks.append(vectors.reindex(rows[name], fill_value=0))
        else:
            centred = rows[[name]] - X_train[name].mean()
            blocks.append(centred / (10 * X_train[name].std()))
    return np.hstack(blocks, dtype=np.float32)


def other_method(name, on_codes):
    """Make one of the paper's other methods, in a lighter size than the paper's."""
    if name == "kNN":
        # The Hamming distance of the codes is proportional to the L1 distance of one-hot rows.
        metric = "hamming" if on_codes else "manhattan"
        return KNeighborsRegressor(10, weights="distance", algorithm="brute", metric=metric, n_jobs=-1)
    if name == "Random forest":
        return RandomForestRegressor(20, max_depth=35, max_features=0.5, n_jobs=-1, random_state=0)
    return LGBMRegressor(
        n_estimators=600, num_leaves=127, subsample=0.7, subsample_freq=1, colsample_bytree=0.7, verbose=-1
    )


def reuse(model, X_train, y_train, X_test, y_test):
    """Yield each other method's name, and its errors without and with the vectors. They learn the log of the sales."""
    log_sales = np.log(y_train)
    sample = np.random.default_rng(0).choice(len(X_test), ROWS_SCORED_BY_NEIGHBOURS, replace=False)
    for name in "kNN", "Random forest", "Boosted trees":
        scored = sample if name == "kNN" else slice(None)
        rows = X_test.iloc[scored]
        truth = y_test.iloc[scored]

        plain = other_method(name, on_codes=True).fit(as_codes(X_train, X_train), log_sales)
        plain_error = mape(np.exp(plain.predict(as_codes(rows, X_train))), truth)
        helped = other_method(name, on_codes=False).fit(as_vectors(X_train, X_train, model), log_sales)
        helped_error = mape(np.exp(helped.predict(as_vectors(rows, X_train, model))), truth)
        yield name, f"{plain_error:.4f} without, {helped_error:.4f} with the vectors"


def results(table, options):
    """Yield the lines of the results."""
    for split_name in options.splits:
        by_time = split_name == "time"
        X_train, y_train, X_test, y_test = split(table, by_time)
        settings = {} if by_time else {"time": False}

        started = time.perf_counter()
        model = AtlasRegressor(metric="mape", time_limit=TIME_LIMIT, **settings).fit(X_train, y_train)
        seconds = time.perf_counter() - started
        yield split_name, "tabatlas", f"{mape(model.predict(X_test), y_test):.4f} in {seconds:.0f} s"

        if options.reuse:
            for method, errors in reuse(model, X_train, y_train, X_test, y_test):
                yield split_name, method, errors


def main():
    parser = argument_parser(__doc__)
    parser.add_argument("table")
    parser.add_argument("--splits", type=comma_separated, default="time,shuffled")
    parser.add_argument("--reuse", action="store_true", help="also give the vectors to other methods")
    options = parser.parse_args()
    table = pd.read_parquet(options.table)
    print_markdown(["Split", "Method", "MAPE"], results(table, options))


if __name__ == "__main__":
    main()

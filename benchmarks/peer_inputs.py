"""A table as the peers are given it."""

import pandas as pd


def for_peers(about, train):
    """A function from rows to rows with pandas categories and calendar parts, and the categories' names."""
    dates = [name for name in train if train[name].dtype.kind == "M"]
    names = [name for name in train if name in about["categorical"] or train[name].dtype.kind == "O"]
    levels = {name: pd.Index(train[name].astype(str).fillna("missing").unique()).sort_values() for name in names}

    def prepare(X):
        codes = {name: levels[name].get_indexer(X[name].astype(str).fillna("missing")) + 1 for name in names}
        parts = {
            f"{name}_{part}": getattr(X[name].dt, part)
            for name in dates
            for part in ("year", "month", "day", "dayofweek", "dayofyear", "hour")
        }
        return X.drop(columns=dates).assign(**codes, **parts)

    return prepare, names

"""How a table is split into training and test rows, and how predictions are scored.

A table is described by a dictionary, called `about`, with these keys:

    name         What the table is called on the command line.
    group        A word such as "small", by which results are summarised.
    task         "regression", "binary" or "multiclass".
    target       The column to predict.
    categorical  Columns that the peers should treat as categories. Text columns need not be listed.
    time_column  Optional. The test rows are then the latest ones.
    train_rows   Optional. This many rows from the top are for training, whatever the time column says.
    horizon      Optional. The table is then a panel, and is tested twice: on its last `horizon` periods, and on
                 those before them. The two tests are named with "@1" and "@2".

A folder of tables has a file `tables.json`, which is a list of such dictionaries. Each also has the key `file`, the
name of a Parquet file in the folder. The folder may have a file `peers.json` too, with errors that were measured
earlier, as in {"houses": {"catboost": {"error": 0.25}}}. Only data is read from a folder, never code.
"""

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import metrics

SEED = 0
TRAINING_ROW_LIMIT = 200_000
PANEL_ORIGINS = 2
SMALLEST_PROBABILITY = 1e-7
SMALLEST_RATIO = 0.5
LARGEST_RATIO = 2.0


@dataclass(frozen=True)
class Table:
    """A table that has not been read yet.

    Attributes:
        key: Its name in results. A folder's table has the folder's name in front, since two folders may share a name.
        about: Its description, as at the top of this module.
        read: A function without arguments that returns all its rows.
        catboost_error: The error that its folder records for CatBoost, if there is one.
    """

    key: str
    about: dict
    read: Callable
    catboost_error: float | None = None


@dataclass(frozen=True)
class Split:
    """A table's description, its training rows and its test rows."""

    about: dict
    X_train: pd.DataFrame
    y_train: pd.Series
    X_test: pd.DataFrame
    y_test: pd.Series


def folder_tables(folder):
    """List the tables of a folder."""
    folder = Path(folder).resolve()
    peers_file = folder / "peers.json"
    peers = json.loads(peers_file.read_text()) if peers_file.exists() else {}
    tables = []
    for about in json.loads((folder / "tables.json").read_text()):
        read = partial(pd.read_parquet, folder / about["file"])
        if about.get("horizon"):
            for origin in range(1, PANEL_ORIGINS + 1):
                tables.append(Table(f"{folder.name}/{about['name']}@{origin}", about | {"origin": origin}, read))
            continue
        catboost = peers.get(about["name"], {}).get("catboost", {})
        tables.append(Table(f"{folder.name}/{about['name']}", about, read, catboost.get("error")))
    return tables


def select(tables, wanted):
    """Keep the tables whose key, name or group is wanted. A word that matches no table is an error."""
    chosen = []
    unmatched = set(wanted)
    for table in tables:
        words = {table.key, table.about["name"], table.about["group"]}
        if words.intersection(wanted):
            chosen.append(table)
        unmatched -= words
    if unmatched:
        known = ", ".join(table.key for table in tables)
        raise ValueError(f"No table or group is called {', '.join(sorted(unmatched))}. The tables are {known}.")
    return chosen


def split(table):
    """Read a table, and give four fifths of its rows to training and the rest to testing.

    The rows are first sorted by time if there is a time column, and shuffled if not. A table with `train_rows` is
    divided as it stands. Training rows past the limit are thinned at random.
    """
    about = table.about
    rows = table.read()
    if about.get("origin"):
        return _backtest(about, rows)
    generator = np.random.default_rng(SEED)

    training_size = 4 * len(rows) // 5
    if about.get("train_rows"):
        training_size = about["train_rows"]
        order = np.arange(len(rows))
    elif about.get("time_column"):
        order = _earliest_first(rows[about["time_column"]])
    else:
        order = generator.permutation(len(rows))

    training, testing = np.split(order, [training_size])
    if len(training) > TRAINING_ROW_LIMIT:
        kept = generator.choice(len(training), size=TRAINING_ROW_LIMIT, replace=False)
        training = training[np.sort(kept)]

    X_train, y_train = _inputs_and_target(rows, training, about["target"])
    X_test, y_test = _inputs_and_target(rows, testing, about["target"])
    return Split(about, X_train, y_train, X_test, y_test)


def _backtest(about, rows):
    """Test on one horizon of a panel, and train on all that is earlier. The rows stay in the file's order."""
    _, periods = np.unique(rows[about["time_column"]], return_inverse=True)
    horizons_back = (periods.max() - periods) // about["horizon"] + 1
    X_train, y_train = _inputs_and_target(rows, np.flatnonzero(horizons_back > about["origin"]), about["target"])
    X_test, y_test = _inputs_and_target(rows, np.flatnonzero(horizons_back == about["origin"]), about["target"])
    return Split(about, X_train, y_train, X_test, y_test)


def _earliest_first(times):
    """Return the positions of the rows in order of time. Rows of the same time stay in their order."""
    by_position = times.reset_index(drop=True)
    return by_position.sort_values(kind="stable").index.to_numpy()


def _inputs_and_target(rows, positions, target):
    X = rows.take(positions).reset_index(drop=True)
    y = X.pop(target)
    return X, y


def error(split, predicted):
    """Score the predictions for a split's test rows. Lower is better.

    Regression is scored by the root mean squared error, two classes by one minus the area under the ROC curve, and more
    classes by the log loss. For classes, `predicted` has a column of probabilities for each class of the training rows,
    in sorted order.
    """
    task = split.about["task"]
    if task == "regression":
        return float(metrics.root_mean_squared_error(split.y_test, predicted))

    classes = np.unique(split.y_train)
    probabilities = np.array(predicted, dtype=float)
    if task == "binary":
        is_second_class = split.y_test == classes[1]
        area = metrics.roc_auc_score(is_second_class, probabilities[:, 1])
        return float(1 - area)

    # Without a floor, a single confident mistake would outweigh all the other rows.
    probabilities = np.maximum(probabilities, SMALLEST_PROBABILITY)
    probabilities /= probabilities.sum(axis=1, keepdims=True)
    return float(metrics.log_loss(split.y_test, probabilities, labels=classes))


def mean_ratio(errors, baseline_errors):
    """Sum up several tables as the geometric mean of each error divided by the baseline's.

    The ratios are clipped first, because a table that is almost solved can have an enormous one.
    """
    ratios = np.asarray(errors) / np.asarray(baseline_errors)
    clipped = ratios.clip(SMALLEST_RATIO, LARGEST_RATIO)
    return float(np.exp(np.mean(np.log(clipped))))

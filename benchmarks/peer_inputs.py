"""How a table is prepared for the peers, which cannot read text or dates by themselves."""

import numpy as np
import pandas as pd

CALENDAR_PARTS = ("year", "month", "day", "dayofweek", "dayofyear", "hour")


class PeerInputs:
    """Turns categories into integer codes and dates into calendar parts.

    Attributes:
        categories: The names of the category columns.
    """

    def __init__(self, about, X_train):
        listed = about.get("categorical", [])
        self.categories = [name for name in X_train if name in listed or X_train[name].dtype.kind == "O"]
        self._dates = [name for name in X_train if X_train[name].dtype.kind == "M"]
        self._levels = {}
        for name in self.categories:
            self._levels[name] = pd.Index(_as_text(X_train[name]).unique()).sort_values()

    def transform(self, X):
        """Return the prepared rows. A level that the training rows lack gets the code 0."""
        columns = {}
        for name, levels in self._levels.items():
            columns[name] = levels.get_indexer(_as_text(X[name])) + 1
        for name in self._dates:
            for part in CALENDAR_PARTS:
                columns[f"{name}_{part}"] = getattr(X[name].dt, part)
        return X.drop(columns=self._dates).assign(**columns)


def _as_text(column):
    return column.astype(str).fillna("missing")


class PeerTarget:
    """Gives a network a standardised target, or the classes' numbers, and turns its outputs back into predictions.

    Attributes:
        values: The training rows' target as the network should see it.
        outputs: How many outputs the network needs.
    """

    def __init__(self, about, y):
        self.is_regression = about["task"] == "regression"
        if self.is_regression:
            self._mean = y.mean()
            self._deviation = y.std()
            self.values = ((y - self._mean) / self._deviation).to_numpy("float32")
            self.outputs = 1
        else:
            classes, self.values = np.unique(y, return_inverse=True)
            self.outputs = len(classes)

    def decode(self, outputs):
        """Return numbers in the target's own units, or the class probabilities as they are."""
        if self.is_regression:
            return np.ravel(outputs) * self._deviation + self._mean
        return outputs

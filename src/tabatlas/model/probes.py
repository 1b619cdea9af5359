"""The invented rows that a level is put into, to see what it does to a prediction."""

import numpy as np
import pandas as pd

from tabatlas.features.rows import Fields, Rows


def invent_probes(fields: Fields, rows: Rows, count: int, rng: np.random.Generator, min_rows: int) -> Rows:
    """`count` rows in which each of the user's columns comes from a different training row.

    The features of one column, such as the parts of a date, stay together only if `min_rows` rows share them all.
    """
    sources = np.array([field.source for field in fields.numbers] + [field.source for field in fields.codes], int)
    donors = rng.integers(len(rows), size=(count, len(fields.names)))[:, sources]
    if min_rows > 1:
        for source in range(len(fields.names)):
            is_own = sources == source
            is_rare = _rows_alike(rows, is_own)[donors] < min_rows
            donors = np.where(is_own & is_rare, rng.integers(len(rows), size=donors.shape), donors)
    of_numbers, of_codes = np.hsplit(donors, [len(fields.numbers)])
    return Rows(np.take_along_axis(rows.numbers, of_numbers, 0), np.take_along_axis(rows.codes, of_codes, 0))


def _rows_alike(rows: Rows, is_compared: np.ndarray) -> np.ndarray:
    """For each row, how many rows equal it in the marked features, of which the numbers come first."""
    numbers, codes = np.split(is_compared, [rows.numbers.shape[1]])
    features = pd.DataFrame(np.hstack([rows.numbers[:, numbers], rows.codes[:, codes]]))
    kinds, _ = pd.factorize(pd.util.hash_pandas_object(features, index=False))
    return np.bincount(kinds)[kinds]

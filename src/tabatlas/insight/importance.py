"""Permutation importance of the user's own columns."""

import time
from collections.abc import Callable

import numpy as np

from tabatlas.features.rows import Fields, Rows
from tabatlas.learners.protocol import Predictor

_ROUNDS = 5
_FIRST_ROWS, _MOST_ROWS = 64, 20_000


def permutation_importance(
    model: Predictor,
    fields: Fields,
    rows: Rows,
    error: Callable[[np.ndarray, np.ndarray], float],
    seconds: float,
    seed: int,
) -> np.ndarray:
    """(columns,): how much the error grows when a column, with all that is made from it, is shuffled.

    `error` takes positions among `rows` and the outputs for them. A timed trial decides how many rows and rounds
    fit into `seconds`; every column gets the same ones.
    """
    rng, sources = np.random.default_rng(seed), len(fields.names)
    order, started = rng.permutation(len(rows)), time.monotonic()
    for _ in range(2):  # The first call may fill caches.
        model.predict(rows[order[:1]])
    trial = time.monotonic()
    model.predict(rows[np.resize(order, 8 * _FIRST_ROWS)])
    now = time.monotonic()
    affordable = (seconds - (now - started)) * 8 * _FIRST_ROWS / (now - trial + 1e-9) / (sources + 1)
    chosen = order[: int(np.clip(affordable, _FIRST_ROWS, _MOST_ROWS))]
    sample, rounds = rows[chosen], int(np.clip(affordable // len(chosen), 1, _ROUNDS))
    repeated = np.tile(chosen, rounds)
    base, growth = error(chosen, model.predict(sample)), np.zeros(sources)
    for source in range(sources):
        shuffled = rows[repeated]
        donors = sample[np.concatenate([rng.permutation(len(chosen)) for _ in range(rounds)])]
        numbers = [index for index, field in enumerate(fields.numbers) if field.source == source]
        codes = [index for index, field in enumerate(fields.codes) if field.source == source]
        shuffled.numbers[:, numbers], shuffled.codes[:, codes] = donors.numbers[:, numbers], donors.codes[:, codes]
        growth[source] = error(repeated, model.predict(shuffled)) - base
    return growth

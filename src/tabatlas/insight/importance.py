"""Permutation importance of the user's own columns."""

import time
from collections.abc import Callable

import numpy as np

from tabatlas.features.rows import Fields, Rows
from tabatlas.learners.protocol import Predictor

_ROUNDS = 5
_ENOUGH_ROWS = 10_000
"""Further rounds add little once this many rows have been shuffled."""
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
    rounds = int(np.clip(min(affordable, _ENOUGH_ROWS) // len(chosen), 1, _ROUNDS))
    sample, repeated = rows[chosen], np.tile(chosen, rounds)
    intact, plain = model.predict(sample), rows[repeated]
    base, growth = error(chosen, intact), np.zeros(sources)
    for source in range(sources):
        donors = np.concatenate([rng.permutation(len(chosen)) for _ in range(rounds)])
        numbers = [index for index, field in enumerate(fields.numbers) if field.source == source]
        codes = [index for index, field in enumerate(fields.codes) if field.source == source]
        drawn = Rows(sample.numbers[:, numbers], sample.codes[:, codes])[donors]
        same = np.isclose(drawn.numbers, plain.numbers[:, numbers], 0, 0, equal_nan=True).all(1)
        changed = np.flatnonzero(~(same & (drawn.codes == plain.codes[:, codes]).all(1)))  # Only these need predicting.
        shuffled, outputs = plain[changed], np.tile(intact, (rounds, 1))
        shuffled.numbers[:, numbers], shuffled.codes[:, codes] = drawn.numbers[changed], drawn.codes[changed]
        if len(changed):
            outputs[changed] = model.predict(shuffled)
        growth[source] = error(repeated, outputs) - base
    return growth

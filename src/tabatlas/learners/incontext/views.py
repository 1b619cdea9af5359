"""The ensemble's views of one table: orders of its columns, shifts of its classes, scalings and context rows."""

from typing import NamedTuple

import numpy as np

from tabatlas import defaults
from tabatlas.core.state import State


class View(NamedTuple):
    """One way to show the table to the network.

    Attributes:
        columns: The order of the columns.
        shift: Class c is shown as c + `shift`.
        power: Whether the numbers get a Yeo-Johnson transform.
        rows: Positions in the stored context.
    """

    columns: np.ndarray
    shift: int
    power: bool
    rows: np.ndarray

    def state(self) -> State:
        return {"columns": self.columns, "shift": self.shift, "power": self.power, "rows": self.rows}

    @classmethod
    def restore(cls, state: State) -> "View":
        return cls(state["columns"], state["shift"], state["power"], state["rows"])


def plan_views(
    count: int, columns: int, classes: int, contexts: list[np.ndarray], rng: np.random.Generator
) -> list[View]:
    """Pairs of a column order and a class shift, each under both scalings. A single view changes nothing.

    The orders are rows of a Latin square, so no column takes the same place twice. `classes` is 0 for regression.
    `contexts` holds one set of rows for all the views, or one for each.
    """
    if count == 1:
        return [View(np.arange(columns), 0, False, contexts[0])]
    symbols = rng.permutation(columns)
    places = rng.permutation(columns)
    offsets = rng.permutation(columns)
    shifts = rng.permutation(max(classes, 1))
    cycle = np.lcm(columns, len(shifts))  # After this many, the pairs would repeat unless the shifts moved on.
    pairs = [(index % columns, (index + index // cycle) % len(shifts)) for index in range((count + 1) // 2)]
    if len(contexts) == 1:  # A tiny problem has few distinct pairs.
        pairs = list(dict.fromkeys(pairs))
    views: list[View] = []
    for order, shift in pairs:
        for power in (False, True):
            rows = contexts[len(views) % len(contexts)]
            views.append(View(symbols[(places + offsets[order]) % columns], int(shifts[shift]), power, rows))
    return views[:count]


def choose_contexts(
    y: np.ndarray, ages: np.ndarray | None, size: int, count: int, rng: np.random.Generator
) -> list[np.ndarray]:
    """All the rows if they fit; else `size` of them for each of `count` views.

    Each sample spans the target evenly and holds every class. The samples overlap as little as they can, so that
    the ensemble reads `count` times as many rows as one view. Where rows differ in age, the oldest are left out.
    """
    if len(y) <= size:
        return [np.arange(len(y))]
    pool = np.arange(len(y))
    if ages is not None and ages.any():
        newest_first = np.lexsort((rng.random(len(y)), ages))
        pool = newest_first[: size * min(count, defaults.IN_CONTEXT_RECENT_CONTEXTS)]
    by_target = pool[np.lexsort((rng.random(len(pool)), y[pool]))]
    contexts = []
    for view in range(count):
        evenly_spaced = (np.arange(size) + (view + 0.5) / count) * len(by_target) / size
        rows = by_target[evenly_spaced.astype(int)]
        if y.dtype.kind != "f":
            _add_absent_classes(rows, y, rng)
        contexts.append(np.sort(rows))
    return contexts


def _add_absent_classes(rows: np.ndarray, y: np.ndarray, rng: np.random.Generator) -> None:
    """For each class that `rows` lack, a row of it takes the place of one of the commonest class."""
    for absent in np.flatnonzero(np.bincount(y[rows], minlength=y.max() + 1) == 0):
        commonest = np.bincount(y[rows]).argmax()
        rows[np.argmax(y[rows] == commonest)] = rng.choice(np.flatnonzero(y == absent))

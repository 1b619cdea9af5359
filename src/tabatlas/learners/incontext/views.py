"""The ensemble's views of one table: orders of its columns, shifts of its classes, scalings and context rows."""

from typing import NamedTuple

import numpy as np


class View(NamedTuple):
    """`rows` are positions in the stored context; class c is shown to the network as c + `shift`."""

    columns: np.ndarray
    shift: int
    power: bool
    rows: np.ndarray


def plan_views(
    count: int, columns: int, classes: int, contexts: list[np.ndarray], rng: np.random.Generator
) -> list[View]:
    """Pairs of a Latin square's row and a class shift, each under both scalings. One view changes nothing.

    `classes` is 0 for regression. `contexts` holds one set of rows for all the views, or one for each.
    """
    if count == 1:
        return [View(np.arange(columns), 0, False, contexts[0])]
    symbols, places, offsets = (rng.permutation(columns) for _ in range(3))
    shifts = rng.permutation(max(classes, 1))
    pairs = [
        (index % columns, (index + index // np.lcm(columns, len(shifts))) % len(shifts))
        for index in range((count + 1) // 2)
    ]
    if len(contexts) == 1:  # A tiny problem has few distinct pairs.
        pairs = list(dict.fromkeys(pairs))
    views = [
        (symbols[(places + offsets[order]) % columns], int(shifts[shift]), power)
        for order, shift in pairs
        for power in (False, True)
    ]
    return [View(*view, contexts[index % len(contexts)]) for index, view in enumerate(views[:count])]


def choose_contexts(
    y: np.ndarray, age: np.ndarray | None, size: int, count: int, rng: np.random.Generator
) -> list[np.ndarray]:
    """All the rows if they fit; else `size` of them for each of `count` views.

    Each sample spans the target evenly and holds every class, and the samples overlap as little as they can,
    so that the ensemble reads `count` times as many rows as one view. Where rows have an `age`, the older ones
    are left out first.
    """
    if len(y) <= size:
        return [np.arange(len(y))]
    pool = np.arange(len(y)) if age is None else np.lexsort((rng.random(len(y)), age))[: size * min(count, 2)]
    ordered = pool[np.lexsort((rng.random(len(pool)), y[pool]))]
    contexts = []
    for view in range(count):
        rows = ordered[((np.arange(size) + (view + 0.5) / count) * len(ordered) / size).astype(int)]
        if y.dtype.kind != "f":
            for absent in np.flatnonzero(np.bincount(y[rows], minlength=y.max() + 1) == 0):
                rows[np.argmax(y[rows] == np.bincount(y[rows]).argmax())] = rng.choice(np.flatnonzero(y == absent))
        contexts.append(np.sort(rows))
    return contexts

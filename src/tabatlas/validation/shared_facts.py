"""Finds columns that together identify a thing with several rows, as age, height and weight do a patient.

Two rows of one age seldom share a height as well, unless they are of one patient. So the search starts from a column
of many values, and adds the columns that its rows share far more often than chance would have it.
"""

from collections.abc import Iterator

import numpy as np

from tabatlas import defaults
from tabatlas.validation.sets import count_pairs, is_repeated, sets_of


def identifying_columns(codes: list[np.ndarray]) -> Iterator[tuple[int, ...]]:
    """The groups of columns that may identify things, by their positions. The rows of `codes` must all differ."""
    rows = len(codes[0])
    levels = {index: np.count_nonzero(np.bincount(column)) for index, column in enumerate(codes)}
    repeating = [index for index, count in levels.items() if 1 < count <= defaults.FACTS_MAX_DISTINCT_SHARE * rows]
    finest_first = sorted(repeating, key=lambda index: -levels[index])[: defaults.FACTS_MAX_CANDIDATES]
    for start in finest_first[: defaults.FACTS_STARTS]:
        # Whole values are sampled, so that the rows of one thing stay together.
        sample = codes[start] % (1 + rows // defaults.FACTS_SAMPLE_ROWS) == 0
        found = _grow(start, {index: codes[index][sample] for index in finest_first})
        if found is not None:
            yield found


def _grow(start: int, candidates: dict[int, np.ndarray]) -> tuple[int, ...] | None:
    """The columns that go with the first one, or None if their matches could be chance."""
    sets = sets_of(candidates.pop(start))
    all_pairs = len(sets) * (len(sets) - 1) / 2
    if not count_pairs(sets):
        return None
    chosen = [start]
    total_lift = 1.0
    while candidates and len(chosen) < defaults.FACTS_MAX_COLUMNS:
        pairs = count_pairs(sets)
        lifts = {}
        for index, column in candidates.items():
            kept_share = count_pairs(sets_of(sets, column)) / pairs
            is_decided = kept_share == 1 and len(chosen) == 1  # As a region is by its town, which is no coincidence.
            if kept_share and not is_decided:
                lifts[index] = kept_share / (count_pairs(column) / all_pairs)
        best = max(lifts, key=lambda index: lifts[index], default=None)
        if best is None or lifts[best] < defaults.FACTS_MIN_LIFT_A_COLUMN:
            break
        finer = sets_of(sets, candidates.pop(best))
        if is_repeated(finer).mean() < defaults.FACTS_MIN_REPEATED_SHARE:
            break
        sets = finer
        total_lift *= lifts[best]
        chosen.append(best)
    return tuple(sorted(chosen)) if total_lift >= defaults.FACTS_MIN_LIFT else None

"""Splits that the user has made, with a scikit-learn splitter or an `eval_set`."""

from dataclasses import dataclass

import numpy as np

from tabatlas.core.errors import AtlasError

Positions = tuple[np.ndarray, np.ndarray]
"""The rows to learn from, and the rows held out."""


@dataclass(frozen=True)
class GivenSplits:
    """Splits by the positions of the user's own rows.

    Attributes:
        origin: The option that gave them, as messages name it.
        only_scores: Whether the held-out rows are kept from the final model too.
    """

    origin: str
    splits: list[Positions]
    only_scores: bool = False

    def among(self, origins: np.ndarray) -> list[Positions]:
        """The splits of the rows that are still in the table. See `TrainingData.origins`."""
        splits = []
        for given in self.splits:
            train, valid = (origins[rows][origins[rows] >= 0] for rows in given)
            if len(train) < 2 or not len(valid):
                raise AtlasError(f"{self.origin} leaves a split with nothing to learn from, or nothing to score.")
            if np.isin(valid, train).any():
                raise AtlasError(f"{self.origin} holds out rows that it also trains on. Keep the two apart.")
            splits.append((np.unique(train), np.unique(valid)))
        return splits

    def memberships(self, origins: np.ndarray) -> list[np.ndarray]:
        """For each side of each split, a mask of its rows."""
        rows = np.arange(origins.max() + 1)
        return [np.isin(rows, side) for split in self.among(origins) for side in split]

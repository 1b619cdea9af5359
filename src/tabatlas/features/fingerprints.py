"""One number for each row, by which equal rows are found. Saved models depend on how it is made."""

import numpy as np


def cell_prints(values: np.ndarray, columns: np.ndarray | int) -> np.ndarray:
    """A well-mixed uint64 for each 32-bit value and the number of its column, by the finaliser of SplitMix64.

    The sum over some of a row's cells is its fingerprint in those columns, so leaving one out is a subtraction.
    """
    bits = values.view(np.uint32).astype(np.uint64)
    bits |= (np.asarray(columns, np.uint64) + np.uint64(1)) << np.uint64(32)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))

"""The rows of a numeric target that would spoil a fit: codes for missing, totals, and lone wild values."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from tabatlas import defaults
from tabatlas.tables.evidence import explained
from tabatlas.tables.missing_codes import find_codes
from tabatlas.tables.tails import far_out
from tabatlas.tables.totals import ends_with_total, find_totals, labelled_as_totals

KEEP_OPTION = "keep_outliers=True (--keep-outliers)"
_VALUES_NAMED = 3


@dataclass(frozen=True)
class Outliers:
    """What was found in a target. Each array has an entry for each of its rows."""

    y: np.ndarray
    """The target as it was given, in float64."""
    coded: np.ndarray
    """A mask of the rows whose target is a code for missing."""
    totals: np.ndarray
    """A mask of the rows of totals and subtotals."""
    wild: np.ndarray
    """A mask of the lone wild values. None of them is left out."""

    @property
    def left_out(self) -> np.ndarray:
        """A mask of the rows that are neither to be learned from nor scored."""
        return self.coded | self.totals

    @property
    def capped(self) -> np.ndarray:
        """The target, with each wild value moved in among the ordinary values on its side of the median."""
        capped = self.y.copy()
        if self.wild.any():
            usual = self.y[np.isfinite(self.y) & ~self.left_out & ~self.wild]
            centre = np.median(usual)
            low = np.quantile(usual[usual <= centre], 1 - defaults.TARGET_WILD_CAP_QUANTILE)
            high = np.quantile(usual[usual >= centre], defaults.TARGET_WILD_CAP_QUANTILE)
            capped[self.wild] = np.clip(self.y[self.wild], low, high)
        return capped

    @property
    def cautions(self) -> list[str]:
        """A sentence for each finding, which ends with the way to keep its rows."""
        return self._cautions(name_values=True)

    @property
    def private_cautions(self) -> list[str]:
        """The cautions without the values of totals and wild rows, for a model that may hold no single target."""
        return self._cautions(name_values=False)

    def describe_left_out(self, name_values: bool = True) -> list[str]:
        """Say which rows are left out and why, in a sentence without its full stop for each finding."""
        found = []
        codes, counts = np.unique(self.y[self.coded], return_counts=True)
        for code, count in zip(codes, counts, strict=True):
            found.append(f"Left out {_rows(count)} whose target is {_written(code)}, which looks like a missing value")
        if self.totals.any():
            named = _listed(self.y[self.totals]) if name_values else ""
            found.append(f"Left out {_rows(self.totals.sum())} whose target{named} is a total of other rows")
        return found

    def _cautions(self, name_values: bool) -> list[str]:
        found = self.describe_left_out(name_values)
        if self.wild.any():
            named = _listed(self.y[self.wild]) if name_values else ""
            found.append(f"Capped {_rows(self.wild.sum())} whose target{named} is so far out that it looks mistyped")
        return [f"{finding}; to keep such rows as they are, pass {KEEP_OPTION}." for finding in found]


def find_outliers(y: np.ndarray, frame: pd.DataFrame) -> Outliers:
    """Find the rows of a regression's target that are not what they seem.

    Args:
        y: The target. Values that are not finite are passed over.
        frame: The other columns of the same rows, in the table's own order. They may be typed or text.
    """
    y = np.asarray(y, dtype=np.float64)
    remaining = np.isfinite(y)
    with np.errstate(over="ignore", invalid="ignore"):  # Sums and ratios of huge values may overflow.
        totals = _spread(find_totals(*_select(y, frame, remaining)), remaining)
        totals[-1:] |= remaining[-1:] & ends_with_total(frame)
        remaining &= ~totals
        coded = remaining & np.isin(y, find_codes(*_select(y, frame, remaining)))
        remaining &= ~coded
        if coded.any():  # A total may have been summed with the codes, or without them.
            totals |= _spread(find_totals(*_select(y, frame, remaining)), remaining)
            remaining &= ~totals
        wild = _spread(far_out(y[remaining]), remaining)
        if wild.any():
            totals |= _spread(labelled_as_totals(frame[wild]), wild)  # Some of its rows may have been deleted.
            remaining &= ~totals
            wild &= remaining & ~_spread(explained(frame[remaining], wild[remaining]), remaining)
    return Outliers(y, coded, totals, wild)


def _select(y: np.ndarray, frame: pd.DataFrame, rows: np.ndarray) -> tuple[np.ndarray, pd.DataFrame]:
    if rows.all():
        return y, frame
    return y[rows], frame[rows]


def _spread(found: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Turn a mask over the selected `rows` into a mask over all rows."""
    mask = np.zeros(len(rows), dtype=bool)
    mask[rows] = found
    return mask


def _rows(count: int) -> str:
    return "1 row" if count == 1 else f"{count:,} rows"


def _listed(values: np.ndarray) -> str:
    """The largest few of the values, in brackets after a space."""
    distinct = sorted(set(values.tolist()), key=abs, reverse=True)
    named = [_written(value) for value in distinct[:_VALUES_NAMED]]
    if len(distinct) > _VALUES_NAMED:
        named.append("...")
    return f" ({', '.join(named)})"


def _written(value: float) -> str:
    """Write a value as the user would search for it, so that a float32 -99.99 is not -99.98999786."""
    short = f"{value:.7g}"
    if value % 1 and float(np.float32(short)) == value:
        return short
    return f"{value:.12g}"

"""Reading the regression head's fixed grid of quantiles at any other levels, as TabICLv2 does."""

import numpy as np
import torch
from torch import Tensor

_MAX_TAIL_QUANTILES = 20
"""How many of the outermost quantiles, at most, a tail is fitted to."""


def interpolate_quantiles(quantiles: Tensor, levels: np.ndarray) -> Tensor:
    """Return the (..., levels) quantiles at the given levels, which lie between 0 and 1.

    The head predicts (..., K) quantiles at the levels k / (K + 1), not always in order. They are sorted, joined by
    straight lines, and continued beyond the first and the last by exponential tails.
    """
    quantiles = quantiles.sort(-1).values
    count = quantiles.shape[-1]
    wanted = torch.as_tensor(levels, dtype=torch.float64)

    position = (wanted * (count + 1) - 1).clamp(0, count - 1)
    below = position.long().clamp(max=count - 2)
    fraction = (position - below).to(quantiles)
    interpolated = quantiles[..., below].lerp(quantiles[..., below + 1], fraction)

    left_tail = _tail_scale(quantiles) * _log_tail_share(wanted, count).to(quantiles)
    right_tail = _tail_scale(quantiles.flip(-1)) * _log_tail_share(1 - wanted, count).to(quantiles)
    return interpolated + left_tail - right_tail


def _tail_scale(quantiles: Tensor) -> Tensor:
    """Return the (..., 1) scale of an exponential tail: the slope of the first quantiles against their log level."""
    count = quantiles.shape[-1]
    tail_count = max(2, min(_MAX_TAIL_QUANTILES, count // 4))
    tail_levels = torch.arange(1, tail_count + 1).to(quantiles) / (count + 1)
    log_levels = tail_levels.log()
    log_levels -= log_levels.mean()
    slope = quantiles[..., :tail_count] @ log_levels / (log_levels @ log_levels)
    return slope.abs()[..., None]


def _log_tail_share(levels: Tensor, count: int) -> Tensor:
    """Return the logarithm of each level over the grid's first level, or 0 for a level that is not below that one."""
    return (levels * (count + 1)).clamp(max=1).log()

"""How a network is trained: the settings, and the course of the learning rate over the steps."""

import math
import time
from dataclasses import dataclass

from tabatlas import defaults
from tabatlas.core.deadline import Deadline

_WARM_UP = defaults.NETWORK_WARM_UP_STEPS


@dataclass(frozen=True)
class TrainingSettings:
    """The settings of the training loop.

    Attributes:
        steps: The most steps. Training stops earlier when the held-out error no longer falls.
        level_prior: The pull of a level's vector to zero, in rows' worth of gradient.
        patience: Training has stalled once it has run this many times as long as it took to its best error.
        tolerance: An error within this share of the least counts as the best, so that luck favours no early check.
        dropout: The share of the inputs that each step hides.
        half_life: A row's weight halves for each such share of the rows that came after it. See `Validation.ages`.
        muon: Whether Muon moves the weight matrices. Otherwise AdamW moves everything.
        pretraining_steps: Self-supervised steps before the others.
        candidates: How many training rows a backbone that retrieves rows may retrieve from.
    """

    steps: int
    batch_size: int
    learning_rate: float
    weight_decay: float = defaults.NETWORK_WEIGHT_DECAY
    level_prior: float = defaults.NETWORK_LEVEL_PRIOR
    patience: float = defaults.NETWORK_PATIENCE
    tolerance: float = 0
    dropout: float = 0
    half_life: float | None = None
    muon: bool = True
    pretraining_steps: int = 0
    candidates: int = 0


class RateSchedule:
    """The learning rate rises, holds, and falls to zero at `end`. A plateau or a deadline brings the end closer.

    It also says when to measure the held-out error: at least `check_cost` steps apart, where a check costs about as
    much as that many steps, so that validation stays a small part of the work.
    """

    def __init__(self, steps: int, check_cost: int, deadline: Deadline) -> None:
        self.end = steps
        self.cut_short = False
        self._falling_steps = math.inf
        self._least_gap = max(_WARM_UP, min(check_cost, steps // defaults.NETWORK_MIN_CHECKS))
        self._last_check = 0
        self._deadline = deadline
        self._started = time.monotonic()

    def factor(self, step: int) -> float:
        """The share of the peak rate at this step, counted from 1."""
        rising = step / _WARM_UP
        falling = (self.end + 1 - step) / min(self._falling_steps, defaults.NETWORK_FALLING_SHARE * self.end)
        return min(rising, 1, falling)

    def wind_down(self, step: int) -> bool:
        """Let the rate fall from where it is, over a few more steps. Returns whether that is sooner than planned."""
        end = int(defaults.NETWORK_WIND_DOWN * step)
        if end >= self.end:
            return False
        self._falling_steps = (end + 1 - step) / self.factor(step)
        self.end = end
        return True

    def watch_deadline(self, step: int) -> None:
        """Change nothing until the last moment at which winding down would still end in time."""
        left = self._deadline.seconds_left
        if left <= 0 and step < self.end:
            self.end = step
            self.cut_short = True
        elif step >= _WARM_UP and left < (defaults.NETWORK_WIND_DOWN - 1) * (time.monotonic() - self._started):
            self.cut_short |= self.wind_down(step)

    def take_check(self, step: int) -> bool:
        """Whether the held-out error is to be measured at this step. Checks grow rarer as training goes on."""
        growing_gap = min(
            self._last_check // defaults.NETWORK_CHECK_GROWTH, self.end // (2 * defaults.NETWORK_MIN_CHECKS)
        )
        if step < self.end and step - self._last_check < max(self._least_gap, growing_gap):
            return False
        self._last_check = step
        return True

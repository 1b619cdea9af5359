"""The moment by which a fit must end. It is the only way in which the clock reaches a learner."""

import math
import time
from dataclasses import dataclass
from typing import Any

CUT_BY_CLOCK = "cut short by the time limit"
"""What the leaderboard says of a learner that stopped before its planned work was done."""


@dataclass(frozen=True)
class Deadline:
    """A reading of the monotonic clock. The default never comes.

    A learner may use a deadline to stop early, and must then report that it did. It never plans by one.
    """

    moment: float = math.inf

    @classmethod
    def after(cls, seconds: float) -> "Deadline":
        return cls(time.monotonic() + seconds)

    @property
    def seconds_left(self) -> float:
        return self.moment - time.monotonic()

    @property
    def has_passed(self) -> bool:
        return self.seconds_left <= 0

    def __reduce__(self) -> tuple[Any, ...]:
        """Travel to another machine as a time of day, since machines do not share a monotonic clock."""
        return _at_time_of_day, (time.time() + self.seconds_left,)


def _at_time_of_day(moment: float) -> Deadline:
    return Deadline.after(moment - time.time())

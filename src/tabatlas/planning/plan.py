"""`Plan`: the learners of one fit, each with its settings and its estimated time."""

from dataclasses import dataclass
from html import escape
from typing import Any, NamedTuple

from tabatlas.core.state import State
from tabatlas.learners.base import Learner
from tabatlas.learners.catalogue import find_learner
from tabatlas.learners.saved_settings import plain_setting, restored_setting


@dataclass(frozen=True)
class Step:
    """One learner of a plan.

    Attributes:
        learner: Its name in the catalogue.
        settings: All its settings: those that you chose, and those that followed from the table and the effort.
        effort: Its amount of work, where 1 is the default preset's.
        seconds: Its estimated time on one core.
        second_stage: Whether it runs only if the scores of the quick learners suggest that it will help.
    """

    learner: str
    settings: dict[str, Any]
    effort: float
    seconds: float
    second_stage: bool = False

    def build(self) -> Learner:
        """The learner with these settings."""
        return find_learner(self.learner)(**self.settings)

    def __str__(self) -> str:
        condition = ", only if the columns interact" if self.second_stage else ""
        settings = ", ".join(f"{name}={_shown(value)}" for name, value in self.settings.items() if value is not None)
        seconds = max(self.seconds, 0.1)  # The estimates are no finer than that.
        return f"{self.learner} (effort {self.effort:.2g}, {seconds:.1f} s on one core{condition}): {settings}"

    def state(self) -> State:
        return {
            "learner": self.learner,
            "settings": plain_setting(self.settings),
            "effort": self.effort,
            "seconds": self.seconds,
            "second_stage": self.second_stage,
        }

    @classmethod
    def restore(cls, state: State) -> "Step":
        saved = restored_setting(state["settings"])
        settings = {name: tuple(value) if isinstance(value, list) else value for name, value in saved.items()}
        return cls(state["learner"], settings, state["effort"], state["seconds"], state["second_stage"])


class Skip(NamedTuple):
    """A learner that was asked for, by name or by the preset, and that cannot run."""

    learner: str
    reason: str


@dataclass(frozen=True, repr=False)
class Plan:
    """What a fit sets out to do. The same table, options and kind of machine always give the same plan.

    Attributes:
        steps: The learners to fit.
        skipped: The learners that were asked for and cannot run, each with the reason.
        workers: How many learners run side by side.
        seconds: The estimated time of the whole fit. Learners that stop early make the real time shorter.
        reason: How the plan was chosen, as a sentence.
        reduced: Whether the time limit made it smaller than it would have been without one.
    """

    steps: tuple[Step, ...]
    skipped: tuple[Skip, ...]
    workers: int
    seconds: float
    reason: str
    reduced: bool = False

    def __repr__(self) -> str:
        heading = self.reason
        if self.steps:
            heading += f" It is estimated at {self.seconds:.1f} s."
        steps = [f"  {step}" for step in self.steps]
        skipped = [f"  {skip.learner} is skipped: {skip.reason}" for skip in self.skipped]
        return "\n".join([heading, *steps, *skipped])

    def _repr_html_(self) -> str:
        heading, *lines = (escape(line) for line in repr(self).splitlines())
        return f"<p>{heading}</p><ul>{''.join(f'<li>{line}</li>' for line in lines)}</ul>"

    def state(self) -> State:
        return {
            "steps": [step.state() for step in self.steps],
            "skipped": [{"learner": skip.learner, "reason": skip.reason} for skip in self.skipped],
            "workers": self.workers,
            "seconds": self.seconds,
            "reason": self.reason,
            "reduced": self.reduced,
        }

    @classmethod
    def restore(cls, state: State) -> "Plan":
        steps = tuple(Step.restore(step) for step in state["steps"])
        skipped = tuple(Skip(skip["learner"], skip["reason"]) for skip in state["skipped"])
        return cls(steps, skipped, state["workers"], state["seconds"], state["reason"], state["reduced"])


def _shown(value: Any) -> str:
    return f"{value:.3g}" if isinstance(value, float) else repr(value)

"""Progress events. The library only emits them; whoever listens decides how they are shown."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass


@dataclass(frozen=True)
class Step:
    """`share` of the work named `activity` is done."""

    activity: str
    share: float


@dataclass(frozen=True)
class Note:
    """One line about a decision that the user would want to know of."""

    text: str


Listener = Callable[[Step | Note], None]
_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    """Send this thread's events to `listener` for the length of the block."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def step(activity: str, share: float) -> None:
    if listener := _listener.get():
        listener(Step(activity, share))


def note(text: str, level: int = logging.INFO) -> None:
    """Without a listener the line goes to the `tabatlas` logger, where Python shows warnings by default."""
    if listener := _listener.get():
        listener(Note(text))
    else:
        logging.getLogger("tabatlas").log(level, text)


def warn(text: str) -> None:
    note(text, logging.WARNING)

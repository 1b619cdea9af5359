"""Progress events. The library only emits them; whoever listens decides how they are shown."""

import logging
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from typing import Any


@dataclass(frozen=True)
class Step:
    """`share` of the work named `activity` is done."""

    activity: str
    share: float


@dataclass(frozen=True)
class Milestone:
    """One line about a stage of a fit, for a user who asked to follow it."""

    text: str


@dataclass(frozen=True)
class Note:
    """One line about a decision that every user would want to know of."""

    text: str
    level: int = logging.INFO


@dataclass(frozen=True)
class Count:
    """A note on `count` of `total` rows.

    `template` may name those two, their `share`, `subject`, `example`, and `s`, which makes a word plural.
    """

    template: str
    count: int
    total: int = 0
    subject: object = None
    example: str = ""
    level: int = logging.INFO

    @property
    def text(self) -> str:
        share = self.count / max(self.total, 1)
        plural = "" if self.count == 1 else "s"
        return self.template.format(
            count=self.count, total=self.total, share=share, subject=self.subject, example=self.example, s=plural
        )


Event = Step | Milestone | Note
Listener = Callable[[Event], None]

_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)
_counter: ContextVar[Callable[[Count], None] | None] = ContextVar("counter", default=None)
_stop: ContextVar[threading.Event | None] = ContextVar("stop", default=None)


def step(activity: str, share: float) -> None:
    """Report progress. In a thread whose `stoppable` block has ended, this ends the thread."""
    stop = _stop.get()
    if stop is not None and stop.is_set():
        raise SystemExit
    if listener := _listener.get():
        listener(Step(activity, share))


def milestone(text: str) -> None:
    if listener := _listener.get():
        listener(Milestone(text))


def note(text: str, level: int = logging.INFO) -> None:
    """Without a listener the line goes to the `tabatlas` logger, where Python shows warnings by default."""
    if listener := _listener.get():
        listener(Note(text, level))
    else:
        logging.getLogger("tabatlas").log(level, text)


def warn(text: str) -> None:
    note(text, logging.WARNING)


def is_followed() -> bool:
    """Whether anything is listening to this thread's events, or adding up its counts."""
    return _listener.get() is not None or _counter.get() is not None


def tally(found: Count) -> None:
    """Tell a count, unless it is 0. Within `summing`, it is added to the counts like it instead."""
    if counter := _counter.get():
        counter(found)
    elif found.count:
        note(found.text, found.level)


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    """Send this thread's events to `listener` for the length of the block."""
    with _setting(_listener, listener):
        yield


@contextmanager
def summing() -> Iterator[None]:
    """For work done in pieces: like counts are added up, and told once at the end."""
    sums: dict[tuple[str, object], Count] = {}

    def add(new: Count) -> None:
        key = (new.template, new.subject)
        if key in sums:
            old = sums[key]
            sums[key] = replace(old, count=old.count + new.count, total=old.total + new.total)
        else:
            sums[key] = new

    with _setting(_counter, add):
        yield
    replay(sums.values())


@contextmanager
def recording() -> Iterator[list[Note | Count]]:
    """Hold back the block's notes and counts, to be replayed elsewhere or not at all."""
    events: list[Note | Count] = []

    def keep_notes(event: Event) -> None:
        if isinstance(event, Note):
            events.append(event)

    with _setting(_counter, events.append), listening(keep_notes):
        yield events


def replay(events: Iterable[Note | Count]) -> None:
    for event in events:
        if isinstance(event, Count):
            tally(event)
        else:
            note(event.text, event.level)


@contextmanager
def stoppable() -> Iterator[None]:
    """Threads that were given this block's context end at their first step after it, as when Ctrl-C has ended it."""
    stop = threading.Event()
    try:
        with _setting(_stop, stop):
            yield
    finally:
        stop.set()


@contextmanager
def _setting(variable: ContextVar[Any], value: object) -> Iterator[None]:
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)

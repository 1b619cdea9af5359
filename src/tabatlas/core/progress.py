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
class Note:
    """One line about a decision that the user would want to know of."""

    text: str
    level: int = logging.INFO


@dataclass(frozen=True)
class Count:
    """A note on `count` of `total` rows. `template` may name those two, their `share`, `subject` and `example`."""

    template: str
    count: int
    total: int = 0
    subject: object = None
    example: str = ""
    level: int = logging.INFO


Listener = Callable[[Step | Note], None]
_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)
_over: ContextVar[threading.Event | None] = ContextVar("over", default=None)
_counter: ContextVar[Callable[[Count], None] | None] = ContextVar("counter", default=None)


@contextmanager
def _setting(variable: ContextVar[Any], value: object) -> Iterator[None]:
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)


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
        old = sums.get(key := (new.template, new.subject), replace(new, count=0, total=0))
        sums[key] = replace(old, count=old.count + new.count, total=old.total + new.total)

    with _setting(_counter, add):
        yield
    replay(sums.values())


@contextmanager
def recording() -> Iterator[list[Note | Count]]:
    """Hold back the block's notes and counts, to be replayed elsewhere or not at all."""
    events: list[Any] = []
    with (
        _setting(_counter, events.append),
        listening(lambda event: events.append(event) if isinstance(event, Note) else None),
    ):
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
    over = threading.Event()
    try:
        with _setting(_over, over):
            yield
    finally:
        over.set()


def step(activity: str, share: float) -> None:
    if (over := _over.get()) and over.is_set():
        raise SystemExit
    if listener := _listener.get():
        listener(Step(activity, share))


def note(text: str, level: int = logging.INFO) -> None:
    """Without a listener the line goes to the `tabatlas` logger, where Python shows warnings by default."""
    if listener := _listener.get():
        listener(Note(text, level))
    else:
        logging.getLogger("tabatlas").log(level, text)


def warn(text: str) -> None:
    note(text, logging.WARNING)


def tally(found: Count) -> None:
    """A count of 0 is not told, but its total is summed."""
    if counter := _counter.get():
        counter(found)
    elif found.count:
        note(found.template.format(**vars(found), share=found.count / max(found.total, 1)), found.level)

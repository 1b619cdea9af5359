"""Where the independent pieces of a fit run: here and in turn, unless a cluster has been put in charge."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Protocol, TypeVar

from tabatlas.core import progress

Shared = TypeVar("Shared")
Item = TypeVar("Item")
Result = TypeVar("Result")


class Workers(Protocol):
    @property
    def count(self) -> int: ...

    def map(self, function: Callable[[Shared, Item], Result], shared: Shared, items: Sequence[Item]) -> list[Result]:
        """In the order of `items`. All of it must pickle. `shared` is sent once, however often it is passed."""


_workers: ContextVar[Workers | None] = ContextVar("workers", default=None)


def current() -> Workers | None:
    """The cluster that is in charge, if there is one."""
    return _workers.get()


@contextmanager
def using(workers: Workers) -> Iterator[None]:
    token = _workers.set(workers)
    try:
        yield
    finally:
        _workers.reset(token)


def spread(
    activity: str, function: Callable[[Shared, Item], Result], shared: Shared, items: Sequence[Item]
) -> list[Result]:
    """`function(shared, item)` for each item. A piece may be run twice, if its worker is lost."""
    if workers := current():
        return workers.map(function, shared, items)
    results = []
    for done, item in enumerate(items, 1):
        results.append(function(shared, item))
        progress.step(activity, done / (len(items) + 1))
    return results

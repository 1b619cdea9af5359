"""`Deferred`: a result that is worked out on first use, so that a fit does not wait for it."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

T = TypeVar("T")


class Deferred(Generic[T]):
    """A value, or a function that gives it. The function may hold rows, so it is dropped after its one call."""

    def __init__(self, value: T | Callable[[], T]) -> None:
        self._value = value

    def get(self) -> T:
        value = self._value
        if callable(value):
            value = self._value = value()
        return value

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle gets the value, and never the rows."""
        return Deferred, (self.get(),)

"""Draws progress events for a person: as bars in a terminal or a notebook, and as plain lines anywhere else."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, Protocol

from tabatlas.core import progress

if TYPE_CHECKING:
    import pandas as pd

_NOTEBOOK_REFRESH_SECONDS = 0.2
_NOTEBOOK_BAR_WIDTH = 30


def printable(text: object) -> str:
    """The text without control characters, so that a user's cell or column name cannot steer the terminal."""
    return "".join(character if character.isprintable() else " " for character in str(text))


def records(frame: "pd.DataFrame") -> list[dict[str, Any]]:
    """Rows as plain dictionaries to show, with None for missing."""
    return frame.astype(object).where(frame.notna(), None).to_dict("records")


def say(text: str) -> None:
    """Print one line to standard error."""
    print(printable(text), file=sys.stderr)


@contextmanager
def showing_progress(milestones: bool = False) -> Iterator[None]:
    """Show the block's progress and its notes, each note once. With `milestones`, also tell each stage of a fit."""
    screen = _open_screen()
    notes_shown: set[str] = set()
    lock = threading.Lock()  # Learners that run side by side report from their own threads.

    def show(event: progress.Event) -> None:
        with lock:
            if isinstance(event, progress.Step):
                screen.advance(event.activity, event.share)
            elif isinstance(event, progress.Milestone):
                if milestones:
                    screen.write(event.text)
            elif event.text not in notes_shown:
                notes_shown.add(event.text)
                screen.write(event.text)

    try:
        with progress.listening(show):
            yield
    finally:
        screen.close()


class _Screen(Protocol):
    def write(self, line: str) -> None: ...

    def advance(self, activity: str, share: float) -> None: ...

    def close(self) -> None: ...


def _open_screen() -> _Screen:
    from rich.console import Console

    console = Console(stderr=True)
    return _Notebook() if console.is_jupyter else _Terminal(console)


class _Terminal:
    """Lines on standard error. Where that is a terminal, a bar for each activity stands below them."""

    def __init__(self, console: Any) -> None:
        from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

        self._bars = Progress(
            SpinnerColumn(),
            TextColumn("{task.description}"),
            BarColumn(),
            TimeElapsedColumn(),
            console=console,
            transient=True,
            redirect_stdout=False,
            disable=not sys.stderr.isatty(),
        )
        self._tasks: dict[str, Any] = {}

    def write(self, line: str) -> None:
        say(line)

    def advance(self, activity: str, share: float) -> None:
        if activity not in self._tasks:
            self._tasks[activity] = self._bars.add_task(activity, total=1)
            self._bars.start()
        self._bars.update(self._tasks[activity], completed=share)

    def close(self) -> None:
        if not self._bars.disable:
            self._bars.stop()


class _Notebook:
    """One output of the cell, rewritten in place. It is plain text, so it needs no widget extension."""

    def __init__(self) -> None:
        from IPython.display import display

        self._output = display({"text/plain": ""}, raw=True, display_id=True)
        self._lines: list[str] = []
        self._shares: dict[str, float] = {}
        self._drawn_at = 0.0

    def write(self, line: str) -> None:
        self._lines.append(printable(line))
        self._draw()

    def advance(self, activity: str, share: float) -> None:
        self._shares[activity] = share
        if time.monotonic() - self._drawn_at > _NOTEBOOK_REFRESH_SECONDS:
            self._draw()

    def close(self) -> None:
        self._shares.clear()
        self._draw()

    def _draw(self) -> None:
        bars = [_text_bar(activity, share) for activity, share in self._shares.items() if share < 1]
        self._output.update({"text/plain": "\n".join(self._lines + bars)}, raw=True)
        self._drawn_at = time.monotonic()


def _text_bar(activity: str, share: float) -> str:
    filled = "█" * round(share * _NOTEBOOK_BAR_WIDTH)
    return f"{activity:<16}{filled:░<{_NOTEBOOK_BAR_WIDTH}} {share:.0%}"

"""What a person sees: messages and progress on standard error, and tables on standard output."""

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from tabatlas.core import progress

if TYPE_CHECKING:
    import pandas as pd


def printable(text: object) -> str:
    """Users' text must not steer the terminal."""
    return "".join(character if character.isprintable() else " " for character in str(text))


def say(text: str) -> None:
    print(printable(text), file=sys.stderr)


@contextmanager
def reporting() -> Iterator[None]:
    """Print the library's notes, each once, and draw its progress where standard error is a terminal."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    columns = SpinnerColumn(), TextColumn("{task.description}"), BarColumn(), TimeElapsedColumn()
    bars = Progress(
        *columns, console=Console(stderr=True), transient=True, redirect_stdout=False, disable=not sys.stderr.isatty()
    )
    tasks: dict[str, Any] = {}
    said: set[str] = set()

    def show(event: progress.Step | progress.Note) -> None:
        if isinstance(event, progress.Step):
            if event.activity not in tasks:
                tasks[event.activity] = bars.add_task(event.activity, total=1)
                bars.start()
            bars.update(tasks[event.activity], completed=event.share)
        elif event.text not in said:
            said.add(event.text)
            say(event.text)

    try:
        with progress.listening(show):
            yield
    finally:
        if not bars.disable:
            bars.stop()


def records(frame: "pd.DataFrame") -> list[dict[str, Any]]:
    """Rows as JSON objects, with null for missing."""
    return frame.astype(object).where(frame.notna(), None).to_dict("records")


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2, allow_nan=False))


def print_table(frame: "pd.DataFrame", formats: dict[str, str]) -> None:
    """Columns that have a format are numbers, and align right. "score" is a format too."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    from tabatlas.core.metrics import figure

    def show(name: str, cell: Any) -> str:
        return figure(cell) if formats.get(name) == "score" else format(cell, formats.get(name, ""))

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for name in frame.columns:
        table.add_column(name, justify="right" if name in formats else "left", overflow="fold")
    for row in records(frame):
        table.add_row(*(Text("" if cell is None else printable(show(name, cell))) for name, cell in row.items()))
    Console(width=None if sys.stdout.isatty() else 1000).print(table)

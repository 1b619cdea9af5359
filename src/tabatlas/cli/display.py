"""Tables and JSON on standard output."""

import json
import sys
from typing import TYPE_CHECKING, Any

from tabatlas.core.display import printable, records

if TYPE_CHECKING:
    import pandas as pd


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2, allow_nan=False))


def print_table(frame: "pd.DataFrame", formats: dict[str, str]) -> None:
    """Columns that have a format are numbers, and align right. "score" and "error" are formats too."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    from tabatlas.core.metrics import figure

    def show(name: str, cell: Any) -> str:
        if cell is None:
            return ""
        if formats.get(name) == "score":
            return figure(cell)
        if formats.get(name) == "error":
            return figure(cell, digits=2)
        return printable(format(cell, formats.get(name, "")))

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for name in frame.columns:
        table.add_column(name, justify="right" if name in formats else "left", overflow="fold")
    for row in records(frame):
        table.add_row(*(Text(show(name, cell)) for name, cell in row.items()))
    Console(width=None if sys.stdout.isatty() else 1000).print(table)

"""Predictions for a file of any length, or for a folder of partitions, in little memory."""

import os
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
import pyarrow as pa
from sklearn.utils.validation import check_is_fitted

from tabatlas.core import progress, workers
from tabatlas.core.errors import AtlasError
from tabatlas.core.paths import check_output
from tabatlas.estimators.base import Classifies, Regresses
from tabatlas.estimators.inputs import as_coverage
from tabatlas.tables.conversion import Conversion
from tabatlas.tables.files import TableFile, partitions
from tabatlas.tables.layout import unique_names
from tabatlas.tables.options import FileOptions
from tabatlas.tables.output import as_arrow, check_writable, keeps_types, write_pieces
from tabatlas.tables.pieces import settled_pieces


class _Asked(NamedTuple):
    model: Any
    probabilities: bool
    interval: float | None
    options: FileOptions


def predict_file(
    model: Any,
    source: str | os.PathLike[str],
    output: str | os.PathLike[str] | None,
    *,
    probabilities: bool = False,
    interval: float | None = None,
    **options: Any,
) -> int:
    """Write the rows of `source` again with a `prediction` column, and return how many there were.

    CSV and Parquet are read and written in pieces. Within a `Cluster` block, its workers do the work.

    Args:
        model: A fitted classifier or regressor.
        source: A table file, or a folder of them.
        output: A .csv, .tsv, .parquet or .jsonl file, or None for CSV on standard output. For a folder, a
            folder: each partition is written under its own name there.
        probabilities: Whether to add a column for each class.
        interval: The coverage of bounds to add, such as 0.9.
        options: Those of `read_table`.
    """
    if not isinstance(model, Classifies | Regresses):
        raise AtlasError(f"predict_file takes a tabatlas classifier or regressor, not {type(model).__name__}.")
    check_is_fitted(model)
    if hasattr(model, "classes_") and interval is not None:
        raise AtlasError("The model predicts classes, which have no interval. Use --probabilities.")
    if probabilities and not hasattr(model, "classes_"):
        raise AtlasError("The model predicts a number, which has no class probabilities. Use --interval 0.9.")
    asked = _Asked(model, probabilities, None if interval is None else as_coverage(interval), FileOptions(**options))
    root, target = Path(source).expanduser(), None if output is None else Path(output).expanduser()
    parts = partitions(root)
    with progress.summing():
        if root.is_dir():
            rows = sum(workers.spread("predict", _predict_partition, asked, _destinations(root, parts, target)))
        else:
            if target is not None:
                check_output(target, root)
                check_writable(target)
            rows = _predict_partition(asked, (root, root, target))
    if not rows:
        raise AtlasError(f"{source} has no rows below its header.")
    return rows


def _destinations(root: Path, parts: list[Path], target: Path | None) -> list[tuple[Path, Path, Path]]:
    if target is None or target.is_file():
        raise AtlasError(f"{root} is a folder of partitions, so give -o a folder for them.")
    root, target, names = root.resolve(), target.resolve(), [part.relative_to(root) for part in parts]
    if target.is_relative_to(root) or root.is_relative_to(target):
        raise AtlasError(
            f"{target} and {root} lie within each other, so inputs and outputs would mix. Give -o another."
        )
    for name in names:
        check_writable(name)
    return [(root, root / name, target / name) for name in names]


def _predict_partition(asked: _Asked, paths: tuple[Path, Path, Path | None]) -> int:
    """A partition without rows writes nothing."""
    root, source, target = paths
    file, rows, conversion = TableFile(source, asked.options, root), 0, None
    if keeps_types(target) and not file.is_typed:
        with progress.recording():
            conversion = Conversion(map(file.cells, file.tables()))

    def written() -> Iterator[pa.Table]:
        nonlocal rows
        pieces, cluster = settled_pieces(file, asked.model._encoder.schema, asked.model._frame), workers.current()
        while batch := list(islice(pieces, 2 * cluster.count if cluster else 1)):
            frames = [cells for _, cells in batch]
            added = cluster.map(_predictions, asked, frames) if cluster else [_predictions(asked, *frames)]
            for (table, _), columns in zip(batch, added, strict=True):
                taken = file.with_keys(table[:0]).column_names
                if conversion:
                    table = pa.Table.from_pandas(
                        conversion(file.cells(table))[table.column_names], preserve_index=False
                    )
                names = unique_names([*taken, *columns])[len(taken) :]
                if names[0] != "prediction" and not rows:
                    progress.note(f"The file has a column named prediction, so the new one is {names[0]}.")
                rows += len(table)
                yield pa.table([*table.columns, *columns.values()], [*table.column_names, *names])

    tables = written()
    if (first := next(tables, None)) is not None:
        if target is not None:
            target.parent.mkdir(parents=True, exist_ok=True)
        write_pieces(chain([first], tables), target)
    return rows


def _predictions(asked: _Asked, cells: pd.DataFrame) -> dict[str, pa.Array]:
    model = asked.model
    if hasattr(model, "classes_"):
        chances = model.predict_proba(cells)
        columns = {"prediction": as_arrow(pd.Series(model.classes_)).take(chances.argmax(1))}
        each = zip(model.classes_, chances.T, strict=True) if asked.probabilities else ()
        return columns | {f"probability_{label}": pa.array(column) for label, column in each}
    if asked.interval is None:
        return {"prediction": pa.array(model.predict(cells))}
    low, predicted, high = map(pa.array, model.predict_interval(cells, asked.interval, with_prediction=True).T)
    return {"prediction": predicted, "prediction_low": low, "prediction_high": high}

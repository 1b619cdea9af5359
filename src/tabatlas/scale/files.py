"""Predictions for a file of any length, or for a folder of partitions, in little memory."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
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
from tabatlas.model.base import PredictingModel
from tabatlas.tables.conversion import Conversion
from tabatlas.tables.files import TableFile, partitions
from tabatlas.tables.layout import unique_names
from tabatlas.tables.options import FileOptions
from tabatlas.tables.output import as_arrow, check_writable, keeps_types, write_pieces
from tabatlas.tables.pieces import settled_pieces

_PIECES_A_WORKER = 2


@dataclass(frozen=True)
class _Request:
    model: PredictingModel
    probabilities: bool
    interval: float | None
    options: FileOptions


class _Partition(NamedTuple):
    """A file to read, the file or folder that the user named, and where to write. None is standard output."""

    source: Path
    root: Path
    output: Path | None


def predict_file(
    model: Any,
    source: str | os.PathLike[str],
    output: str | os.PathLike[str] | None,
    *,
    probabilities: bool = False,
    interval: float | None = None,
    **options: Any,
) -> int:
    """Write the rows of `source` again with a `prediction` column.

    CSV and Parquet are read and written in pieces, so memory does not grow with the rows. Within a `Cluster` block,
    its workers do the work.

    Args:
        model: A fitted classifier or regressor.
        source: A table file, or a folder of them.
        output: A .csv, .tsv, .parquet or .jsonl file, or None for CSV on standard output. When `source` is a folder,
            this is a folder too, and each partition is written under its own name there.
        probabilities: Whether to add a column for each class.
        interval: The coverage of bounds to add, such as 0.9.
        **options: Those of `read_table`.

    Returns:
        The number of rows that were written.
    """
    request = _checked_request(model, probabilities, interval, FileOptions(**options))
    root = Path(source).expanduser()
    target = None if output is None else Path(output).expanduser()
    files = partitions(root)
    with progress.summing():
        if root.is_dir():
            rows = sum(workers.spread("predict", _predict_partition, request, _in_folder(root, files, target)))
        else:
            if target is not None:
                check_output(target, root)
                check_writable(target)
            rows = _predict_partition(request, _Partition(root, root, target))
    if not rows:
        raise AtlasError(f"{source} has no rows below its header.")
    return rows


def _checked_request(estimator: Any, probabilities: bool, interval: float | None, options: FileOptions) -> _Request:
    if not isinstance(estimator, Classifies | Regresses):
        raise AtlasError(f"predict_file takes a tabatlas classifier or regressor, not {type(estimator).__name__}.")
    check_is_fitted(estimator)
    model = estimator.model_
    if interval is not None and not model.task.is_regression:
        raise AtlasError("The model predicts classes, which have no interval. Use --probabilities.")
    if probabilities and model.task.is_regression:
        raise AtlasError("The model predicts a number, which has no class probabilities. Use --interval 0.9.")
    return _Request(model, probabilities, None if interval is None else as_coverage(interval), options)


def _in_folder(root: Path, files: list[Path], target: Path | None) -> list[_Partition]:
    if target is None or target.is_file():
        raise AtlasError(f"{root} is a folder of partitions, so give -o a folder for them.")
    names = [file.relative_to(root) for file in files]
    root = root.resolve()
    target = target.resolve()
    if target.is_relative_to(root) or root.is_relative_to(target):
        raise AtlasError(
            f"{target} and {root} lie within each other, so inputs and outputs would mix. Give -o another."
        )
    for name in names:
        check_writable(name)
    return [_Partition(root / name, root, target / name) for name in names]


def _predict_partition(request: _Request, partition: _Partition) -> int:
    """Returns the number of rows. A partition without any writes nothing."""
    file = TableFile(partition.source, request.options, partition.root)
    conversion = None
    if keeps_types(partition.output) and not file.is_typed:
        with progress.recording():  # This first reading only finds the types, so its notes are not told.
            conversion = Conversion(map(file.cells, file.tables()))
    rows = 0

    def output_tables() -> Iterator[pa.Table]:
        nonlocal rows
        for table, added in _predicted_pieces(request, file):
            names = _free_names(file.with_keys(table[:0]).column_names, list(added))
            if names[0] != "prediction" and not rows:
                progress.note(f"The file has a column named prediction, so the new one is {names[0]}.")
            if conversion is not None:
                typed = conversion(file.cells(table))[table.column_names]
                table = pa.Table.from_pandas(typed, preserve_index=False)
            rows += len(table)
            yield pa.table([*table.columns, *added.values()], [*table.column_names, *names])

    tables = output_tables()
    first = next(tables, None)
    if first is None:
        return 0
    if partition.output is not None:
        partition.output.parent.mkdir(parents=True, exist_ok=True)
    write_pieces(chain([first], tables), partition.output)
    return rows


def _predicted_pieces(request: _Request, file: TableFile) -> Iterator[tuple[pa.Table, dict[str, pa.Array]]]:
    """Each piece of the file as it is stored, with the columns to add. A cluster gets a few pieces at a time."""
    pieces = settled_pieces(file, request.model.schema, request.model.named)
    cluster = workers.current()
    if cluster is None:
        for table, cells in pieces:
            yield table, _new_columns(request, cells)
        return
    while batch := list(islice(pieces, _PIECES_A_WORKER * cluster.count)):
        tables, cells_of_pieces = zip(*batch, strict=True)
        yield from zip(tables, cluster.map(_new_columns, request, cells_of_pieces), strict=True)


def _free_names(taken: list[str], wanted: list[str]) -> list[str]:
    return unique_names([*taken, *wanted])[len(taken) :]


def _new_columns(request: _Request, cells: pd.DataFrame) -> dict[str, pa.Array]:
    model = request.model
    if request.interval is not None:
        low, predicted, high = map(pa.array, model.predict_interval(cells, request.interval, with_prediction=True).T)
        return {"prediction": predicted, "prediction_low": low, "prediction_high": high}
    predicted = model.predict(cells)
    if model.task.classes is None:
        return {"prediction": pa.array(predicted)}
    columns = {"prediction": as_arrow(pd.Series(model.task.classes)).take(predicted.argmax(1))}
    if request.probabilities:
        for label, probabilities in zip(model.task.classes, predicted.T, strict=True):
            columns[f"probability_{label}"] = pa.array(probabilities)
    return columns

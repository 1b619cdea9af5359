"""Episodes: batches of synthetic tables, scaled as users' tables are and split into context rows and queries."""

from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from tabatlas.features.normalise import Normaliser
from tabatlas.features.statistics import InnerFolds, level_means
from tabatlas.learners.incontext.inputs import MOST_CODED_LEVELS
from tabatlas.pretrain.prior.screen import sample_task
from tabatlas.pretrain.recipe import Stage

_SHAPES_PER_CYCLE = 10
_CYCLES_PER_DRAW = 12
"""Steps go this many times through one set of shapes before another set is drawn."""

_CONTEXT_SHARE_RANGE = (0.55, 0.8)
"""The share of a table's rows that are context. The others are queries."""

_ROW_OVERHEAD_CELLS = 4
"""A row costs about as much time as this many cells, beyond that of its own cells."""

_MIN_CONTEXT_ROWS_PER_CLASS = 8
_BINARY_SHARE = 0.4
"""The share of classification tables that have two classes."""

_TARGET_CLIP = 20
"""Regression targets are clipped to this many standard deviations of the context's."""

_TARGET_ENCODING_FOLDS = 10


class Shape(NamedTuple):
    """The size of an episode. The first `context` of each table's `rows` are its context."""

    tables: int
    rows: int
    context: int
    columns: int


class Episode(NamedTuple):
    """Tables of one shape, all for classification or all for regression.

    Attributes:
        x: The (tables, context rows, columns) context.
        y: Its (tables, context rows) labels.
        queries: The (tables, queries, columns) rows to predict.
        answers: Their (tables, queries) labels.
        classes: Each table's number of classes, which is 0 for regression.
    """

    x: Tensor
    y: Tensor
    queries: Tensor
    answers: Tensor
    classes: Tensor


def step_shape(stage: Stage, seed: int, step: int) -> Shape:
    """Return the shape of a step's tables, which is the same in every process.

    oneDNN compiles a kernel for each new matrix size, so a new shape at every step would take a third of a CPU's
    time. Steps therefore cycle through a few shapes that span the stage's sizes, which are drawn again now and then.
    """
    draw = step // (_SHAPES_PER_CYCLE * _CYCLES_PER_DRAW)
    rng = np.random.default_rng((seed, draw))
    # A Latin hypercube: every cycle has one shape from each equal part of the range of rows, and of columns.
    row_parts = rng.permutation(_SHAPES_PER_CYCLE)
    column_parts = rng.permutation(_SHAPES_PER_CYCLE)
    row_positions = (row_parts + rng.random(_SHAPES_PER_CYCLE)) / _SHAPES_PER_CYCLE
    column_positions = (column_parts + rng.random(_SHAPES_PER_CYCLE)) / _SHAPES_PER_CYCLE
    context_shares = rng.uniform(*_CONTEXT_SHARE_RANGE, _SHAPES_PER_CYCLE)

    index = step % _SHAPES_PER_CYCLE
    rows = _on_log_scale(stage.rows, row_positions[index])
    columns = _on_log_scale(stage.columns, column_positions[index])
    context = int(rows * context_shares[index])
    tables = round(stage.cells / (rows * (columns + _ROW_OVERHEAD_CELLS)))
    return Shape(max(tables, 1), rows, context, columns)


def _on_log_scale(bounds: tuple[int, int], position: float) -> int:
    """Return the integer at a position from 0 to 1 along a logarithmic scale between two inclusive bounds."""
    low, high = bounds
    value = low * ((high + 1) / low) ** position
    return min(int(value), high)


def sample_episode(shape: Shape, most_classes: int, seed: tuple[int, ...]) -> Episode:
    """Draw tables of one shape with up to `most_classes` classes, or for regression if that is 0."""
    rng = np.random.default_rng(seed)
    context = shape.context
    class_counts = [_sample_class_count(rng, most_classes, context) for _ in range(shape.tables)]
    tables = [_sample_table(rng, shape, classes) for classes in class_counts]
    x = np.stack([table_x for table_x, _ in tables])
    y = np.stack([table_y for _, table_y in tables])

    normaliser = Normaliser.fit(x[:, :context], power=rng.random() < 0.5)
    x = normaliser(x)
    y = y.astype(np.int64) if most_classes else _standardise_targets(y, context)
    return Episode(
        x=_tensor(x[:, :context]),
        y=_tensor(y[:, :context]),
        queries=_tensor(x[:, context:]),
        answers=_tensor(y[:, context:]),
        classes=_tensor(np.array(class_counts)),
    )


def _sample_class_count(rng: Generator, most_classes: int, context: int) -> int:
    if most_classes == 0:
        return 0
    most_classes = min(most_classes, context // _MIN_CONTEXT_ROWS_PER_CLASS)
    if most_classes <= 2 or rng.random() < _BINARY_SHARE:
        return 2
    return int(rng.integers(3, most_classes + 1))


def _sample_table(rng: Generator, shape: Shape, classes: int) -> tuple[np.ndarray, np.ndarray]:
    """Return one table's columns and target. Categories with many levels are target encoded, as in users' tables."""
    task = sample_task(rng, shape.rows, shape.columns, classes)
    target = task.y == 0 if classes else task.y  # Classes are encoded by the frequency of the first.
    for column, levels in enumerate(task.levels):
        if levels > MOST_CODED_LEVELS:
            codes = task.x[:, column].astype(int)
            task.x[:, column] = _target_encode(codes, levels, target[: shape.context])
    return task.x, task.y


def _target_encode(codes: np.ndarray, levels: int, context_target: np.ndarray) -> np.ndarray:
    """Replace each level code with the level's mean target in the context, out of fold for the context's own rows."""
    context = len(context_target)
    target = context_target[:, None].astype(float)
    folds = InnerFolds(np.arange(context) % _TARGET_ENCODING_FOLDS)
    out_of_fold, by_level = level_means(codes[:context], levels, target - target.mean(), np.ones(context), folds)
    return np.append(out_of_fold[:, 0], by_level[codes[context:], 0])


def _standardise_targets(y: np.ndarray, context: int) -> np.ndarray:
    """Scale each table's (tables, rows) targets by the mean and standard deviation of its context."""
    mean = y[:, :context].mean(1, keepdims=True)
    std = y[:, :context].std(1, keepdims=True)
    return np.clip((y - mean) / (std + 1e-6), -_TARGET_CLIP, _TARGET_CLIP)


def _tensor(array: np.ndarray) -> Tensor:
    return torch.from_numpy(np.ascontiguousarray(array))

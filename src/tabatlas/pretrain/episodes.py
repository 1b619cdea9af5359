"""Batches of synthetic tables, split into context and queries and prepared as users' tables are."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from tabatlas.features.normalise import Normaliser
from tabatlas.features.statistics import InnerFolds, level_means
from tabatlas.learners.incontext.inputs import MOST_CODED_LEVELS
from tabatlas.pretrain.prior.screen import sample_task
from tabatlas.pretrain.recipe import Stage

_MENU, _MENU_ROUNDS = 10, 12


class Shape(NamedTuple):
    tables: int
    rows: int
    context: int
    columns: int


class Episode(NamedTuple):
    """Tables of one shape and one kind of task: (B, T, d), (B, T), (B, Q, d), (B, Q) and (B,) class counts."""

    x: Tensor
    y: Tensor
    queries: Tensor
    answers: Tensor
    classes: Tensor


def step_shape(stage: Stage, seed: int, step: int) -> Shape:
    """The shape of a step's tables, the same for every process.

    oneDNN compiles a kernel for each new matrix size, which would take a third of a CPU's time. Steps
    therefore cycle through a short menu that spans the stage's sizes, and the menu changes now and then.
    """
    rng = np.random.default_rng((seed, step // (_MENU * _MENU_ROUNDS)))
    shares = (np.stack([rng.permutation(_MENU), rng.permutation(_MENU)]) + rng.random((2, _MENU))) / _MENU
    rows, columns = (
        min(int(low * ((high + 1) / low) ** share), high)
        for (low, high), share in zip((stage.rows, stage.columns), shares[:, step % _MENU], strict=True)
    )
    context = int(rows * rng.uniform(0.55, 0.8, _MENU)[step % _MENU])
    tables = round(stage.cells / (rows * (columns + 4)))  # A row costs about as much as four cells.
    return Shape(max(tables, 1), rows, context, columns)


def sample_episode(shape: Shape, most_classes: int, seed: tuple[int, ...]) -> Episode:
    """Fresh tasks of one shape, for regression where `most_classes` is 0."""
    rng = np.random.default_rng(seed)
    tables, rows, context, columns = shape
    counts = [_class_count(rng, min(most_classes, max(2, context // 8))) * bool(most_classes) for _ in range(tables)]
    x, y = map(np.stack, zip(*(_table(rng, rows, columns, count, context) for count in counts), strict=True))
    x = Normaliser.fit(x[:, :context], power=rng.random() < 0.5)(x)
    if most_classes:
        y = y.astype(np.int64)
    else:
        known = y[:, :context]
        y = np.clip((y - known.mean(1, keepdims=True)) / (known.std(1, keepdims=True) + 1e-6), -20, 20)
    parts = x[:, :context], y[:, :context], x[:, context:], y[:, context:], np.array(counts)
    return Episode(*(torch.from_numpy(np.ascontiguousarray(part)) for part in parts))


def _class_count(rng: np.random.Generator, most: int) -> int:
    return 2 if most <= 2 or rng.random() < 0.4 else int(rng.integers(3, most + 1))


def _table(
    rng: np.random.Generator, rows: int, columns: int, classes: int, context: int
) -> tuple[np.ndarray, np.ndarray]:
    """One table, with each wide category replaced by the out-of-fold mean of the target."""
    task = sample_task(rng, rows, columns, classes)
    for column, levels in enumerate(task.levels):
        if levels > MOST_CODED_LEVELS:
            target = (task.y == 0 if classes else task.y)[:context, None].astype(float)
            codes, folds = task.x[:, column].astype(int), InnerFolds(np.arange(context) % 10)
            inside, outside = level_means(codes[:context], levels, target - target.mean(), np.ones(context), folds)
            task.x[:, column] = np.append(inside[:, 0], outside[codes[context:], 0])
    return task.x, task.y

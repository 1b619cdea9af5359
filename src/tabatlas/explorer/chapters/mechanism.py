"""Chapter 2: one synthetic table from the prior, and the episode that pretraining makes of it."""

from typing import Any

import numpy as np

from tabatlas.explorer.chapters.shared import in_context, listed
from tabatlas.explorer.requests import Seeded
from tabatlas.pretrain.prior.mechanism import TARGET, Mechanism, column_name
from tabatlas.pretrain.prior.screen import sample_task

_ROWS = 80
_CONTEXT_ROWS = 64
_COLUMNS = 4
_MAX_ATTEMPTS = 50
_MIN_EDGES = 3


def episode(request: Seeded, checkpoint: str) -> dict[str, Any]:
    """Return a table's causal graph, how each row came about, and the model's predictions for its last rows."""
    task = _sample_showable_task(np.random.default_rng(request.seed))
    y = task.y.astype(int)
    model = in_context(checkpoint, task.x[:_CONTEXT_ROWS], y[:_CONTEXT_ROWS])
    probabilities = model.predict_proba(task.x[_CONTEXT_ROWS:])
    true_class_probabilities = probabilities[np.arange(len(probabilities)), y[_CONTEXT_ROWS:]]
    return {
        "nodes": _describe_nodes(task),
        "traces": [_describe_row(task, row) for row in range(_ROWS)],
        "columns": [column_name(column) for column in [*range(_COLUMNS), TARGET]],
        "context": _CONTEXT_ROWS,
        "chances": listed(probabilities),
        "losses": listed(-np.log(true_class_probabilities + 1e-12)),
    }


def _sample_showable_task(rng: np.random.Generator) -> Mechanism:
    """Draw a binary task with fairly balanced classes and a graph worth looking at. Many have only a node or two."""
    for _ in range(_MAX_ATTEMPTS):
        task = sample_task(rng, _ROWS, _COLUMNS, classes=2)
        if len(task.edges) >= _MIN_EDGES and 0.2 < task.y.mean() < 0.8:
            break
    return task


def _describe_nodes(task: Mechanism) -> list[dict[str, Any]]:
    descriptions = []
    for node, equation in zip(task.nodes, task.equations, strict=True):
        columns = [column_name(column) for column in node.columns]
        descriptions.append({"parents": node.parents, "equation": equation, "columns": columns})
    return descriptions


def _describe_row(task: Mechanism, row: int) -> dict[str, Any]:
    return {name: listed(values) for name, values in task.trace(row).items()}

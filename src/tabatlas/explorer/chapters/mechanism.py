"""Chapter 2: one task from the prior, and the episode that pretraining makes of it."""

from typing import Any

import numpy as np

from tabatlas.explorer.chapters.shared import in_context, listed
from tabatlas.explorer.requests import Seeded
from tabatlas.pretrain.prior.mechanism import TARGET
from tabatlas.pretrain.prior.screen import sample_task

_ROWS, _CONTEXT, _COLUMNS = 80, 64, 4


def episode(asked: Seeded, checkpoint: str) -> dict[str, Any]:
    rng = np.random.default_rng(asked.seed)
    for _ in range(50):  # Many mechanisms have a node or two, which leaves no graph to look at.
        task = sample_task(rng, _ROWS, _COLUMNS, classes=2)
        if len(task.edges) >= 3 and 0.2 < task.y.mean() < 0.8:
            break
    y = task.y.astype(int)
    chances = in_context(checkpoint, task.x[:_CONTEXT], y[:_CONTEXT]).predict_proba(task.x[_CONTEXT:])
    nodes = [
        {
            "parents": node.parents,
            "equation": equation,
            "columns": ["y" if i == TARGET else f"x{i}" for i in node.columns],
        }
        for node, equation in zip(task.nodes, task.equations, strict=True)
    ]
    return {
        "nodes": nodes,
        "traces": [{name: listed(values) for name, values in task.trace(row).items()} for row in range(_ROWS)],
        "columns": [*(f"x{i}" for i in range(_COLUMNS)), "y"],
        "context": _CONTEXT,
        "chances": listed(chances),
        "losses": listed(-np.log(chances[np.arange(len(chances)), y[_CONTEXT:]] + 1e-12)),
    }

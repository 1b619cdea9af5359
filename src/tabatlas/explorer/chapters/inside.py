"""Chapter 4: one Iris flower, followed through the network."""

from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
from sklearn.datasets import load_iris

from tabatlas.core.runtime import OFFICIAL
from tabatlas.explorer.chapters.shared import about_weights, in_context, listed
from tabatlas.explorer.requests import Inside
from tabatlas.learners.incontext.inspection import Inspector
from tabatlas.model.in_context import InContextModel

IRIS = load_iris()
ORDER = np.random.default_rng(0).permuted(np.arange(150).reshape(3, 50), axis=1).T.ravel()
"""The flowers, with the species taking turns. The context comes from the front, and queries from the last 30."""

_FIRST_QUERY = 120
_NAMES = [name.removesuffix(" (cm)") for name in IRIS.feature_names]
_TRAINED_CONTEXTS = {"bundled": (35, 1638), OFFICIAL: (300, 48_000)}


@lru_cache(maxsize=3)
def _fitted(rows: int, checkpoint: str) -> tuple[Any, Inspector]:
    estimator = in_context(checkpoint, IRIS.data[ORDER[:rows]], IRIS.target[ORDER[:rows]])
    return estimator, Inspector(estimator.model_.context.engine)


def follow(asked: Inside, checkpoint: str) -> dict[str, Any]:
    estimator, inspector = _fitted(asked.context, checkpoint)
    model: InContextModel = estimator.model_
    engine = model.context.engine
    size = engine.weights.size
    flower = ORDER[_FIRST_QUERY + asked.row]
    frame = pd.DataFrame(IRIS.data[[flower]])
    x = model.context.inputs(model.encoder(frame))
    view = engine.views[asked.view]
    names = [_NAMES[column] for column in view.columns]
    traced = inspector.trace(x, asked.view)

    blocks = list(traced.attention)
    block = blocks[min(asked.block, len(blocks) - 1)]
    heads = traced.attention[block].shape[1]
    of_one_head = traced.attention[block][:, min(asked.head, heads - 1)]
    groups = [[(place + 2**step) % len(names) for step in range(size.group)] for place in range(len(names))]
    return {
        "weights": about_weights(estimator),
        "caution": _caution(engine.weights.name, asked.context),
        "species": IRIS.target_names.tolist(),
        "truth": int(IRIS.target[flower]),
        "names": names,
        "raw": listed(IRIS.data[flower, view.columns]),
        "scaled": listed(engine.shown(x, [view])[0, 0].cpu()),
        "power": view.power,
        "groups": groups,
        "stages": {
            name: {"shape": tensor.shape[1:], "values": listed(tensor.flatten(0, -2))}
            for name, tensor in traced.stages.items()
        },
        "logits": listed(traced.stages["outputs"][0, 0, : len(IRIS.target_names)].roll(-view.shift)),
        "blocks": [_title(name) for name in blocks],
        "block": blocks.index(block),
        "heads": heads,
        "attention": _attention(block, of_one_head, len(names), size.cls_tokens, engine.y),
        "views": listed(inspector.by_view(x)),
        "ensemble": listed(model.predict(frame)[0]),
    }


def _caution(weights: str, rows: int) -> str:
    least, most = _TRAINED_CONTEXTS.get(weights, (0, np.inf))
    if least <= rows <= most:
        return ""
    return f"These weights were trained on contexts of {least:,} to {most:,} rows, and this one has {rows}."


def _title(block: str) -> str:
    stage, number, *half = block.split(".")
    names = {"column_blocks": "Column", "row_blocks": "Row", "context_blocks": "In-context"}
    return f"{names[stage]} block {int(number) + 1}" + (f", {half[0]}" if half else "")


def _attention(block: str, weights: Any, columns: int, cls_tokens: int, labels: np.ndarray) -> dict[str, Any]:
    """One head's (batch, askers, sources) weights as a matrix, with words for its two axes."""
    context = {"sources": "context rows, by species", "classes": np.sort(labels).tolist()}
    by_species = np.argsort(labels, kind="stable")
    if block.endswith("gather"):
        return context | {"askers": "inducing vectors of the first group", "matrix": listed(weights[0][:, by_species])}
    if block.endswith("spread"):
        return {
            "askers": f"the flower's {columns} cells",
            "sources": "inducing vectors",
            "matrix": listed(weights[:, 0]),
        }
    if block.startswith("row"):
        tokens = f"{cls_tokens} CLS tokens, then {columns} cells"
        askers = tokens if weights.shape[1] > cls_tokens else f"{cls_tokens} CLS tokens"
        return {"askers": askers, "sources": tokens, "matrix": listed(weights[0])}
    return context | {"askers": "the flower", "matrix": listed(weights[0][:, by_species])}

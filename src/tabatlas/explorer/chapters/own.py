"""Chapter 6: the user's own model."""

from typing import Any

import numpy as np
import pandas as pd

from tabatlas.core.errors import AtlasError
from tabatlas.explorer.chapters.shared import listed
from tabatlas.features.rows import Rows
from tabatlas.learners.incontext.inspection import Inspector
from tabatlas.learners.incontext.learner import Context
from tabatlas.report.facts import map_facts

_SUGGESTIONS, _SHOWN_CLASSES, _ATTENDED, _SHOWN_COLUMNS = 200, 6, 5, 6


class OwnModel:
    def __init__(self, model: Any) -> None:
        self.model, self._encoder, self._task = model, model._encoder, model._task
        self._ensemble, self._ranked = model._predictor.ensemble, model.importance().index.tolist()
        self._context = next((m for m in self._ensemble.members.values() if isinstance(m, Context)), None)
        self._inspector = None if self._context is None else Inspector(self._context.engine)

    def form(self) -> dict[str, Any]:
        """A field for each column, the most important first, filled with its median or its commonest level."""
        counts, fields = self.model._predictor.surveyor.counts, self._encoder.fields
        commonest = np.array([[count.argmax() for count in counts]], dtype=np.int32)
        typical = self._encoder.describe(Rows(np.zeros((1, len(fields.numbers)), np.float32), commonest))
        choices = {
            column.name: [
                column.levels.labels[level] for level in np.argsort(-counts[index][1:], kind="stable")[:_SUGGESTIONS]
            ]
            for index, column in self.model._maps.columns.items()
        }
        columns = [
            {"name": str(name), "value": typical[name][0], "choices": choices.get(name, [])} for name in self._ranked
        ]
        return {"verdict": self.model.verdict_[0], "columns": columns}

    def maps(self) -> list[dict[str, Any]]:
        return map_facts(self.model)[0]

    def predict(self, cells: list[str]) -> dict[str, Any]:
        """`cells` are in the order of the form."""
        if len(cells) != len(self._ranked):
            raise AtlasError(f"The row has {len(cells)} cells, and the model reads {len(self._ranked)}.")
        frame = pd.DataFrame([cells], columns=self._ranked, dtype="str")
        rows = self._encoder(frame)
        blended = self._task.decode(self._ensemble.predict(rows))[0]
        shown: tuple[int, ...]
        if self._task.is_regression:
            shown, answer = (
                (),
                {"prediction": float(blended), "interval": self.model.predict_interval(frame)[0].tolist()},
            )
        else:
            order = np.argsort(-blended, kind="stable")[:_SHOWN_CLASSES]
            shown, answer = (order[0],), {"classes": [[str(self._task.classes[i]), float(blended[i])] for i in order]}
        members = [
            [name, weight, float(self._task.decode(self._ensemble.members[name].predict(rows))[0, *shown])]
            for name, weight in self._ensemble.weights.items()
            if weight
        ]
        unseen = [str(name) for name, share in self.model.unseen(frame).items() if share]
        return answer | {"members": members, "unseen": unseen, "attended": self._attended(rows)}

    def _attended(self, rows: Rows) -> dict[str, Any] | None:
        context = self._context
        if context is None or self._inspector is None:
            return None
        found, shares = self._inspector.attended(context.inputs(rows), _ATTENDED)
        described = self._encoder.describe(context.inputs.rows_of(context.engine.x[found], self._encoder.fields))
        names, y = [name for name in self._ranked if described[name].any()][:_SHOWN_COLUMNS], context.engine.y[found]
        if self._task.is_regression:
            targets = [f"{value:.6g}" for value in self._task.unscale(y * context.scaling[1] + context.scaling[0])]
        else:
            targets = [str(label) for label in self._task.classes[context.present[y]]]
        return {
            "columns": [*map(str, names)],
            "cells": described[names].to_numpy().tolist(),
            "targets": targets,
            "shares": listed(shares),
        }

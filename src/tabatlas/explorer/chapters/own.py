"""Chapter 6: the user's own model."""

from typing import Any

import numpy as np
import pandas as pd

from tabatlas.core.errors import AtlasError
from tabatlas.diagnostics.value import Diagnostics
from tabatlas.explorer.chapters.shared import listed
from tabatlas.features.rows import Rows
from tabatlas.learners.incontext.context import Context
from tabatlas.learners.incontext.inspection import Inspector
from tabatlas.model.fitted import FittedModel
from tabatlas.report.facts import map_facts

_SUGGESTED_LEVELS = 200
_SHOWN_CLASSES = 6
_ATTENDED_ROWS = 5
_SHOWN_COLUMNS = 6
_COVERAGE = 0.9


class OwnModel:
    def __init__(self, model: FittedModel, diagnostics: Diagnostics) -> None:
        self._model = model
        self._diagnostics = diagnostics
        self._columns = diagnostics.importance.ranked().index.tolist()
        members = model.ensemble.members.values()
        self._context = next((member for member in members if isinstance(member, Context)), None)
        self._inspector = None if self._context is None else Inspector(self._context.engine)

    def form(self) -> dict[str, Any]:
        """A field for each column, the most important first, filled with its median or its commonest level."""
        encoder = self._model.encoder
        counts = self._model.maps.effects.counts
        medians = np.zeros((1, len(encoder.fields.numbers)), np.float32)
        commonest = np.array([[count.argmax() for count in counts]], dtype=np.int32)
        typical = encoder.describe(Rows(medians, commonest))
        choices = {}
        for index, column in self._model.maps.columns.items():
            assert column.levels is not None
            common_levels = np.argsort(-counts[index][1:], kind="stable")[:_SUGGESTED_LEVELS]
            choices[column.name] = [column.levels.labels[level] for level in common_levels]
        columns = [
            {"name": str(name), "value": typical[name][0], "choices": choices.get(name, [])} for name in self._columns
        ]
        return {"verdict": self._diagnostics.verdict[0], "columns": columns}

    def maps(self) -> list[dict[str, Any]]:
        maps, _ = map_facts(self._model, self._diagnostics)
        return maps

    def predict(self, cells: list[str]) -> dict[str, Any]:
        """`cells` are in the order of the form."""
        if len(cells) != len(self._columns):
            raise AtlasError(f"The row has {len(cells)} cells, and the model reads {len(self._columns)}.")
        model = self._model
        frame = pd.DataFrame([cells], columns=self._columns, dtype="str")
        rows = model.encoder(frame)
        answer: dict[str, Any]
        if model.task.classes is None:
            low, predicted, high = model.predict_interval(frame, _COVERAGE, with_prediction=True)[0].tolist()
            answer = {"prediction": predicted, "interval": [low, high], "members": self._members(rows, None)}
        else:
            probabilities = model.predict(frame)[0]
            likeliest = np.argsort(-probabilities, kind="stable")[:_SHOWN_CLASSES]
            classes = [[str(model.task.classes[code]), float(probabilities[code])] for code in likeliest]
            answer = {"classes": classes, "members": self._members(rows, likeliest[0])}
        unseen = [str(name) for name, share in model.unseen(frame).items() if share]
        return answer | {"unseen": unseen, "attended": self._attended(rows)}

    def _members(self, rows: Rows, class_code: int | None) -> list[list[Any]]:
        """Each member's name, its weight, and its own prediction or its probability of one class."""
        ensemble = self._model.ensemble
        members = []
        for name, weight in ensemble.weights.items():
            if weight:
                predicted = self._model.task.decode(ensemble.members[name].predict(rows))[0]
                members.append([name, weight, float(predicted if class_code is None else predicted[class_code])])
        return members

    def _attended(self, rows: Rows) -> dict[str, Any] | None:
        """The training rows that the in-context member attends to most, if there is such a member."""
        context = self._context
        if context is None or self._inspector is None:
            return None
        encoder = self._model.encoder
        task = self._model.task
        found, shares = self._inspector.attended(context.inputs(rows), _ATTENDED_ROWS)
        described = encoder.describe(context.inputs.rows_of(context.engine.x[found], encoder.fields))
        names = [name for name in self._columns if described[name].any()][:_SHOWN_COLUMNS]
        y = context.engine.y[found]
        if task.classes is None:
            targets = [f"{value:.6g}" for value in task.unscale(context.target.decode(y))]
        else:
            targets = [str(label) for label in task.classes[context.target.present[y]]]
        return {
            "columns": [str(name) for name in names],
            "cells": described[names].to_numpy().tolist(),
            "targets": targets,
            "shares": listed(shares),
        }

"""Schema and rows in, numbers and codes out. Nothing here looks at the target."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from tabatlas.features.calendar import CYCLES, calendar_parts, useful_parts
from tabatlas.features.rows import CodeField, Fields, NumberField, Rows
from tabatlas.features.spelling import fit_spelling, spell_out
from tabatlas.tables.cells import MISSING, Cells, spell
from tabatlas.tables.dates import DAY
from tabatlas.tables.kinds import is_wordy
from tabatlas.tables.schema import Column, Schema, Values

_FAR = 1000.0
"""Beyond this many typical deviations a number grows only by its logarithm, so that 1e300 fits in float32."""


@dataclass(frozen=True)
class _Plan:
    """What one column adds besides its own numbers and codes: calendar parts, or a spelling table."""

    parts: list[str]
    spelling: np.ndarray | None


class Encoder:
    """`scaling` is (4, p): each number's centre, its typical deviation, and its least and greatest finite value."""

    def __init__(self, schema: Schema, plans: list[_Plan], scaling: np.ndarray) -> None:
        self.schema, self._plans, self._scaling = schema, plans, scaling

    @classmethod
    def fit(cls, schema: Schema, values: list[Values], rows: int, forecasting: bool) -> tuple["Encoder", Rows]:
        """`forecasting` says that later rows will lie beyond these in time."""
        plans = [_plan(column, found, rows, forecasting) for column, found in zip(schema.used, values, strict=True)]
        encoder = cls(schema, plans, np.empty((4, 0)))
        encoder._scaling = np.array([_measure(column) for column in encoder._numbers(values)]).reshape(-1, 4).T
        return encoder, encoder.encode(values, rows)

    def __call__(self, frame: pd.DataFrame) -> Rows:
        return self.encode(self.schema.read(frame), len(frame))

    @cached_property
    def fields(self) -> Fields:
        numbers, codes = [], []
        for source, (column, plan) in enumerate(zip(self.schema.used, self._plans, strict=True)):
            numbers += [NumberField(source, "value")] * (column.kind in ("number", "both"))
            numbers += [NumberField(source, "calendar", part) for part in plan.parts]
            if plan.spelling is not None:
                numbers += [NumberField(source, "spelling", f"spelling {i}") for i in range(plan.spelling.shape[1] - 1)]
            if column.levels:
                codes.append(
                    CodeField(source, len(column.levels.labels) + 1, column.kind == "both", column.own_effects)
                )
            codes += [CodeField(source, CYCLES[part] + 1, twin=True) for part in plan.parts if part in CYCLES]
        return Fields(tuple(column.name for column in self.schema.used), tuple(numbers), tuple(codes))

    @cached_property
    def _spelling_tables(self) -> list[np.ndarray | None]:
        return [None if plan.spelling is None else plan.spelling.astype(np.float32) for plan in self._plans]

    def _columns(self, values: list[Values]) -> Iterator[tuple[bool, np.ndarray]]:
        """Each output column, and whether it holds codes. Both sorts come in the order of `fields`."""
        for found, plan, table in zip(values, self._plans, self._spelling_tables, strict=True):
            if found.codes is not None:
                yield True, found.codes
            if found.numbers is not None and plan.parts:
                parts = calendar_parts(found.numbers)
                yield from ((False, parts[part]) for part in plan.parts)
                yield from ((True, np.nan_to_num(parts[part] + 1)) for part in plan.parts if part in CYCLES)
            elif found.numbers is not None:
                yield False, found.numbers
            if found.cells is not None and table is not None:
                yield from ((False, axis[found.cells.positions]) for axis in spell_out(_words(found.cells), table).T)

    def _numbers(self, values: list[Values]) -> Iterator[np.ndarray]:
        return (column for is_code, column in self._columns(values) if not is_code)

    def encode(self, values: list[Values], count: int) -> Rows:
        rows = Rows(
            np.empty((count, len(self.fields.numbers)), np.float32), np.empty((count, len(self.fields.codes)), np.int32)
        )
        numbers, codes = zip(rows.numbers.T, self._scaling.T, strict=True), iter(rows.codes.T)
        for is_code, column in self._columns(values):
            if is_code:
                next(codes)[:] = column
            else:
                slot, scaling = next(numbers)
                slot[:] = _scaled(column.astype(np.float64, copy=False), *scaling)
        return rows

    def describe(self, rows: Rows) -> pd.DataFrame:
        """Encoded rows as text in the user's terms, near enough to show. What cannot be told is left empty."""
        used, cells = self.schema.used, {}
        for field, codes in zip(self.fields.codes, rows.codes.T, strict=True):
            if levels := used[field.source].levels:
                cells[field.source] = [levels.labels[code - 1] if code else "" for code in codes]
        for number, z, (centre, spread, *_) in zip(self.fields.numbers, rows.numbers.T, self._scaling.T, strict=True):
            if number.role == "value" or number.part == "trend":
                values = np.round(z.astype(np.float64) * spread + centre, 5 - int(np.log10(spread)))
                cells[number.source] = [_spelled(value, used[number.source].format.type) for value in values]
        return pd.DataFrame({column.name: cells.get(source, [""] * len(rows)) for source, column in enumerate(used)})

    def state(self) -> dict[str, Any]:
        return {"schema": self.schema.state(), "plans": [vars(plan) for plan in self._plans], "scaling": self._scaling}

    @classmethod
    def restore(cls, state: dict[str, Any]) -> "Encoder":
        return cls(Schema.restore(state["schema"]), [_Plan(**plan) for plan in state["plans"]], state["scaling"])


def _plan(column: Column, values: Values, rows: int, forecasting: bool) -> _Plan:
    if column.kind == "date" and values.numbers is not None:
        return _Plan(useful_parts(values.numbers, forecasting and column.format.type == "date"), None)
    if values.cells is not None and (column.levels is None or is_wordy(column.levels)):
        width = int(np.clip(np.sqrt(rows) / 4, 4, 32 if column.kind == "text" else 16))
        return _Plan([], fit_spelling(_words(values.cells), width))
    return _Plan([], None)


def _spelled(value: float, kind: str) -> str:
    if np.isnan(value) or kind == "number":
        return "" if np.isnan(value) else spell(value)
    stamp = str(np.datetime64(round(value * DAY / 60), "m"))
    return stamp[-5:] if kind == "clock" else stamp.removesuffix("T00:00").replace("T", " ")


def _words(cells: Cells) -> list[str]:
    return ["" if text.lower() in MISSING else text for text in cells.texts]


def _measure(column: np.ndarray) -> tuple[float, float, float, float]:
    finite = column[np.isfinite(column)].astype(np.float64, copy=False)
    if not len(finite):
        return 0, 1, -1, 1
    centre = np.quantile(finite, 0.5, method="lower")
    deviations = np.abs(finite / 2 - centre / 2)  # Halved, so that the largest floats do not overflow.
    spread = np.quantile(deviations[deviations > 0], 0.5, method="lower") if deviations.any() else 0.5
    return centre, 2 * min(spread, 1e307), finite.min(), finite.max()


def _scaled(column: np.ndarray, centre: float, spread: float, least: float, greatest: float) -> np.ndarray:
    """Centred in float64, so that float32 keeps the differences. An infinity lies just beyond all else."""
    with np.errstate(over="ignore"):
        z = (column - centre) / spread
        if (far := np.abs(z) > _FAR).any():
            edge = np.where(column[far] > 0, greatest + spread, least - spread)
            value = np.clip((np.where(np.isinf(column[far]), edge, column[far]) - centre) / spread, -1e308, 1e308)
            size = np.abs(value)
            z[far] = np.sign(value) * np.where(size > _FAR, _FAR * (1 + np.log(np.maximum(size, _FAR) / _FAR)), size)
    return z

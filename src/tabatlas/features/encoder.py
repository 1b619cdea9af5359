"""Turns the columns that a schema has read into scaled numbers and level codes. Nothing here sees the target."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd

from tabatlas import defaults
from tabatlas.features.calendar import CYCLES, calendar_parts, useful_parts
from tabatlas.features.ngrams import fit_ngrams, ngram_features
from tabatlas.features.pooling import pool_numbers
from tabatlas.features.rows import CodeField, Fields, NumberField, Rows
from tabatlas.tables.cells import MISSING, Cells, spell
from tabatlas.tables.dates import DAY
from tabatlas.tables.kinds import is_wordy
from tabatlas.tables.schema import Column, Schema, Values

_LINEAR_LIMIT = 1000.0
"""Beyond this many typical deviations a number grows only by its logarithm, so that 1e300 fits in float32."""
_LARGEST_VALUE = 1e308
_LARGEST_HALF_SPREAD = 1e307
_SHOWN_DIGITS = 5
"""Decoded numbers are rounded to this many digits below their column's spread, which float32 can vouch for."""

_Block = Literal["numbers", "codes"]


@dataclass(frozen=True)
class _Extras:
    """The features that one column gets besides its own number and code."""

    parts: list[str]
    """The names of its calendar parts, if it is a date."""
    ngram_table: np.ndarray | None
    """The result of `fit_ngrams`, if it gets character n-gram features."""

    def state(self) -> dict[str, Any]:
        return {"parts": self.parts, "ngrams": self.ngram_table}

    @classmethod
    def restore(cls, state: dict[str, Any]) -> "_Extras":
        return cls(parts=state["parts"], ngram_table=state["ngrams"])


class Encoder:
    """Encodes any table with the schema's columns as `Rows`, in the way that was decided at fit.

    Args:
        schema: What each column is.
        extras: The further features of each used column.
        scaling: A (4, number fields) array of each number's centre, its typical deviation from that centre,
            and its least and greatest finite value.
        min_rows: The fewest training rows behind anything that it knows. It is 1 unless the fit kept no rows.
    """

    def __init__(self, schema: Schema, extras: list[_Extras], scaling: np.ndarray, min_rows: int) -> None:
        self.schema = schema
        self.min_rows = min_rows
        self._extras = extras
        self._scaling = scaling

    @classmethod
    def fit(
        cls, schema: Schema, values: list[Values], rows: int, forecasting: bool, min_rows: int = 1
    ) -> tuple["Encoder", Rows]:
        """Fit an encoder, and return it with the encoded training rows.

        Args:
            schema: What each column is.
            values: The training table, as `schema.read` returns it.
            rows: The number of training rows.
            forecasting: Whether the rows to predict will be later in time than these.
            min_rows: The fewest rows behind a number of the scaling, and the fewest texts behind an n-gram.
        """
        extras = []
        for column, column_values in zip(schema.used, values, strict=True):
            extras.append(_fit_extras(column, column_values, rows, forecasting, min_rows))
        encoder = cls(schema, extras, scaling=np.empty((4, 0)), min_rows=min_rows)
        numbers = (feature for block, feature in encoder._features(values) if block == "numbers")
        scalings = [_fit_scaling(pool_numbers(feature, min_rows)) for feature in numbers]
        encoder._scaling = np.array(scalings).reshape(-1, 4).T
        return encoder, encoder.encode(values, rows)

    def with_schema(self, schema: Schema) -> "Encoder":
        """The same encoder, for a schema whose columns are of the same kinds but may have other levels."""
        return Encoder(schema, self._extras, self._scaling, self.min_rows)

    def __call__(self, frame: pd.DataFrame) -> Rows:
        return self.encode(self.schema.read(frame), len(frame))

    @cached_property
    def fields(self) -> Fields:
        """What each column of the encoded rows holds."""
        numbers: list[NumberField] = []
        codes: list[CodeField] = []
        for source, (column, extras) in enumerate(zip(self.schema.used, self._extras, strict=True)):
            numbers += _number_fields(source, column, extras)
            codes += _code_fields(source, column, extras)
        names = tuple(column.name for column in self.schema.used)
        return Fields(names, tuple(numbers), tuple(codes))

    def encode(self, values: list[Values], count: int) -> Rows:
        """Encode `count` rows that `schema.read` has already read."""
        numbers = np.empty((count, len(self.fields.numbers)), np.float32)
        codes = np.empty((count, len(self.fields.codes)), np.int32)
        number_index = 0
        code_index = 0
        for block, feature in self._features(values):
            if block == "codes":
                codes[:, code_index] = feature
                code_index += 1
            else:
                scaling = self._scaling[:, number_index]
                numbers[:, number_index] = _scaled(feature.astype(np.float64, copy=False), *scaling)
                number_index += 1
        return Rows(numbers, codes)

    def _features(self, values: list[Values]) -> Iterator[tuple[_Block, np.ndarray]]:
        """Yield each unscaled feature with the block of `Rows` that it belongs in, in the order of `fields`.

        They come one at a time so that a large table is never held whole in float64.
        """
        for column, extras, ngram_table in zip(values, self._extras, self._float32_ngram_tables, strict=True):
            if column.codes is not None:
                yield "codes", column.codes
            if column.numbers is not None and extras.parts:
                yield from _calendar_features(column.numbers, extras.parts)
            elif column.numbers is not None:
                yield "numbers", column.numbers
            if column.cells is not None and ngram_table is not None:
                by_distinct_text = ngram_features(_texts_of(column.cells), ngram_table)
                for component in by_distinct_text.T:
                    yield "numbers", component[column.cells.positions]

    @cached_property
    def _float32_ngram_tables(self) -> list[np.ndarray | None]:
        """The n-gram tables, converted once from the float16 in which they are saved."""
        tables = [extras.ngram_table for extras in self._extras]
        return [None if table is None else table.astype(np.float32) for table in tables]

    def describe(self, rows: Rows) -> pd.DataFrame:
        """Decode rows into text that is close enough to the user's to show. Free text is left empty."""
        used = self.schema.used
        texts = [[""] * len(rows) for _ in used]
        for code_field, codes in zip(self.fields.codes, rows.codes.T, strict=True):
            levels = used[code_field.source].levels
            if levels is not None:
                texts[code_field.source] = [levels.labels[code - 1] if code else "" for code in codes]
        for field, scaled, scaling in zip(self.fields.numbers, rows.numbers.T, self._scaling.T, strict=True):
            if field.role == "value" or field.part == "trend":
                centre, spread, _, _ = scaling
                decimals = _SHOWN_DIGITS - int(np.log10(spread))
                values = np.round(scaled.astype(np.float64) * spread + centre, decimals)
                texts[field.source] = [_display(value, used[field.source].format.type) for value in values]
        return pd.DataFrame({column.name: cells for column, cells in zip(used, texts, strict=True)})

    def state(self) -> dict[str, Any]:
        return {
            "schema": self.schema.state(),
            "plans": [extras.state() for extras in self._extras],
            "scaling": self._scaling,
            "min_rows": self.min_rows,
        }

    @classmethod
    def restore(cls, state: dict[str, Any]) -> "Encoder":
        return cls(
            schema=Schema.restore(state["schema"]),
            extras=[_Extras.restore(saved) for saved in state["plans"]],
            scaling=state["scaling"],
            min_rows=state["min_rows"],
        )


def _fit_extras(column: Column, values: Values, rows: int, forecasting: bool, min_rows: int) -> _Extras:
    """Give a date its calendar parts, and free text or wordy labels their character n-gram features."""
    if column.kind == "date" and values.numbers is not None:
        moves_forward = forecasting and column.format.type == "date"  # A time of day comes round again.
        return _Extras(parts=useful_parts(values.numbers, moves_forward), ngram_table=None)
    if values.cells is not None and (column.levels is None or is_wordy(column.levels)):
        table = fit_ngrams(_texts_of(values.cells), _ngram_width(column, rows), min_rows)
        return _Extras(parts=[], ngram_table=table)
    return _Extras(parts=[], ngram_table=None)


def _ngram_width(column: Column, rows: int) -> int:
    """Choose how many n-gram features a column gets. More rows can support more of them."""
    most = defaults.NGRAM_MAX_TEXT_FEATURES if column.kind == "text" else defaults.NGRAM_MAX_CATEGORY_FEATURES
    width = np.sqrt(rows) / defaults.NGRAM_ROOT_ROWS_PER_FEATURE
    return int(np.clip(width, defaults.NGRAM_MIN_FEATURES, most))


def _number_fields(source: int, column: Column, extras: _Extras) -> list[NumberField]:
    fields = []
    if column.kind in ("number", "both"):
        fields.append(NumberField(source, "value"))
    for part in extras.parts:
        fields.append(NumberField(source, "calendar", part))
    if extras.ngram_table is not None:
        components = extras.ngram_table.shape[1] - 1
        for index in range(components):
            fields.append(NumberField(source, "ngram", f"spelling {index}"))
    return fields


def _code_fields(source: int, column: Column, extras: _Extras) -> list[CodeField]:
    """Describe a column's codes. Each field has one code more than it has levels, since 0 means unknown."""
    fields = []
    if column.levels is not None:
        levels = len(column.levels.labels) + 1
        fields.append(CodeField(source, levels, also_number=column.kind == "both", own_effects=column.own_effects))
    for part in extras.parts:
        if part in CYCLES:
            fields.append(CodeField(source, CYCLES[part] + 1, also_number=True))
    return fields


def _calendar_features(seconds: np.ndarray, names: list[str]) -> Iterator[tuple[_Block, np.ndarray]]:
    parts = calendar_parts(seconds)
    for name in names:
        yield "numbers", parts[name]
        if name in CYCLES:
            yield "codes", np.nan_to_num(parts[name] + 1)  # A missing date gets the code 0.


def _texts_of(cells: Cells) -> list[str]:
    """Return a column's distinct texts, with "" for those that mean missing."""
    return ["" if text.lower() in MISSING else text for text in cells.texts]


def _display(value: float, format_type: str) -> str:
    """Write a decoded value as a number, a date or a time of day. The last two arrive in days."""
    if np.isnan(value):
        return ""
    if format_type == "number":
        return spell(value)
    minutes = round(value * DAY / 60)
    timestamp = str(np.datetime64(minutes, "m"))  # As in 2024-01-31T18:00.
    if format_type == "clock":
        return timestamp[-len("18:00") :]
    return timestamp.removesuffix("T00:00").replace("T", " ")


def _fit_scaling(feature: np.ndarray) -> tuple[float, float, float, float]:
    """Return the median, the median of the deviations from it that are not 0, the minimum and the maximum."""
    finite = feature[np.isfinite(feature)].astype(np.float64, copy=False)
    if not len(finite):
        return 0, 1, -1, 1
    centre = np.quantile(finite, 0.5, method="lower")
    half_deviations = np.abs(finite / 2 - centre / 2)  # Halved, so that the largest floats do not overflow.
    half_spread = 0.5
    if half_deviations.any():
        half_spread = np.quantile(half_deviations[half_deviations > 0], 0.5, method="lower")
    spread = 2 * min(half_spread, _LARGEST_HALF_SPREAD)
    return centre, spread, finite.min(), finite.max()


def _scaled(feature: np.ndarray, centre: float, spread: float, least: float, greatest: float) -> np.ndarray:
    """Centre and scale a feature in float64, so that float32 can then keep the differences between its values.

    An infinity is placed just beyond the values that were seen at fit.
    """
    with np.errstate(over="ignore"):
        z = (feature - centre) / spread
        is_far = np.abs(z) > _LINEAR_LIMIT
        if is_far.any():
            far = feature[is_far]
            just_beyond = np.where(far > 0, greatest + spread, least - spread)
            far = np.where(np.isinf(far), just_beyond, far)
            z[is_far] = _compress_tails((far - centre) / spread)
    return z


def _compress_tails(z: np.ndarray) -> np.ndarray:
    """Leave values within the linear limit as they are, and let larger ones grow by their logarithm."""
    z = np.clip(z, -_LARGEST_VALUE, _LARGEST_VALUE)
    size = np.abs(z)
    compressed = _LINEAR_LIMIT * (1 + np.log(np.maximum(size, _LINEAR_LIMIT) / _LINEAR_LIMIT))
    return np.sign(z) * np.where(size > _LINEAR_LIMIT, compressed, size)

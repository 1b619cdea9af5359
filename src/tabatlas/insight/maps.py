"""Category maps: a location for each level, in which distance is difference in effect on the target.

A network's raw vectors cannot be averaged over folds, each of which has axes of its own, and they hold only what
other inputs did not explain first. So a level is located by what it does. It is put into a few probe rows, with
everything that comes with it (its spelling, its number, a shop's state), and the model's responses are reduced to
their principal components. The origin is the response to an unknown level, which rare levels stay near.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tabatlas.features.rows import Fields, Rows
from tabatlas.learners.protocol import Predictor, State
from tabatlas.tables.levels import UNKNOWN

_PROBES, _FEWEST_PROBES = 64, 8
_MOST_RESPONSES = 80_000
_AXIS_LEVELS = 20_000
_MOST_DIMENSIONS = 16
_EXPLAINED = 0.995
_PIECE = 50_000


class Companions(NamedTuple):
    """The fields that a level decides, and each level's values of them: `Rows` with one row for each code."""

    numbers: list[int]
    codes: list[int]
    values: Rows


@dataclass(frozen=True)
class Map:
    """Row i is code i, so row 0, all zeros, is the unknown level. `effects` is (levels, outputs) mean responses."""

    vectors: np.ndarray
    effects: np.ndarray
    axes: np.ndarray


@dataclass(frozen=True)
class Surveyor:
    """All that is kept of the table to draw maps: level counts, probe rows, and each mapped column's companions."""

    counts: list[np.ndarray]
    probes: Rows
    companions: dict[int, Companions]

    @classmethod
    def fit(cls, fields: Fields, rows: Rows, mapped: list[int], seed: int) -> "Surveyor":
        """Each of the user's columns comes from a row of its own, so that no probe is anyone's record."""
        counts = [
            np.bincount(codes, minlength=field.levels) for codes, field in zip(rows.codes.T, fields.codes, strict=True)
        ]
        rng, sources = np.random.default_rng(seed), len(fields.names)
        drawn = rng.integers(len(rows), size=(_PROBES, sources))
        numbers, codes = (
            np.take_along_axis(part, drawn[:, [field.source for field in own]], 0)
            for part, own in ((rows.numbers, fields.numbers), (rows.codes, fields.codes))
        )
        sample = rows[rng.permutation(len(rows))[:2000]]
        return cls(counts, Rows(numbers, codes), {index: _companions(fields, rows, sample, index) for index in mapped})

    def draw(self, index: int, model: Predictor, like: Map | None = None, only: np.ndarray | None = None) -> Map:
        """The map of one code column. `like` lends its axes, so that the maps of several models can be mixed.

        With `only`, the other codes may be left at zero, which in a column of a million saves most of the time.
        """
        levels = len(self.counts[index])
        probes = self.probes[: int(np.clip(_MOST_RESPONSES // levels, _FEWEST_PROBES, _PROBES))]
        step = max(1, levels // _AXIS_LEVELS)
        codes = np.arange(levels) if only is None else np.union1d(only, np.arange(0, levels, step))
        responses = self._respond(index, codes, probes, model, self.companions[index])
        responses -= responses[0]
        flat = responses.reshape(len(codes), -1) / np.float32(np.sqrt(len(probes)))
        axes = like.axes if like else _principal_axes(flat[codes % step == 0], self.counts[index][::step])
        vectors, effects = (np.zeros((levels, width), np.float32) for width in (axes.shape[1], responses.shape[2]))
        vectors[codes], effects[codes] = flat @ axes, responses.mean(1)
        return Map(vectors, effects, axes)

    def cold_variance(self, index: int, model: Predictor) -> float:
        """The mean square by which a prediction would move if an unknown level turned out to be a known one."""
        known = np.flatnonzero(self.counts[index])
        codes = np.append(0, known[:: max(1, len(known) // 200)])
        responses = self._respond(index, codes, self.probes[:16], model, None)
        return float(np.square(responses[1:] - responses[0]).mean())

    def _respond(
        self, index: int, codes: np.ndarray, probes: Rows, model: Predictor, along: Companions | None
    ) -> np.ndarray:
        """(codes, probes, outputs), as standardised numbers or as centred log-odds."""
        results = []
        for piece in np.array_split(codes, -(-len(codes) * len(probes) // _PIECE)):
            level = piece.repeat(len(probes))
            rows = probes[np.tile(np.arange(len(probes)), len(piece))]
            rows.codes[:, index] = level
            if along:
                rows.numbers[:, along.numbers], rows.codes[:, along.codes] = (
                    along.values.numbers[level],
                    along.values.codes[level],
                )
            results.append(model.predict(rows).astype(np.float32))
        outputs = np.concatenate(results).reshape(len(codes), len(probes), -1)
        if outputs.shape[2] == 1:
            return outputs
        logs = np.log(outputs + 1e-4)
        return logs[..., 1:] - logs[..., :1] if outputs.shape[2] == 2 else logs - logs.mean(2, keepdims=True)

    def state(self) -> State:
        companions = [
            [index, along.numbers, along.codes, vars(along.values)] for index, along in self.companions.items()
        ]
        return {"counts": self.counts, "probes": vars(self.probes), "companions": companions}

    @classmethod
    def restore(cls, state: State) -> "Surveyor":
        companions = {
            index: Companions(numbers, codes, Rows(**values)) for index, numbers, codes, values in state["companions"]
        }
        return cls(state["counts"], Rows(**state["probes"]), companions)


def _companions(fields: Fields, rows: Rows, sample: Rows, index: int) -> Companions:
    """The column's own other fields, and any that never differ between two rows of one level."""
    example = np.zeros(fields.codes[index].levels, np.int64)
    example[rows.codes[:, index]] = np.arange(len(rows))
    values, source = rows[example], fields.codes[index].source
    twins = values[sample.codes[:, index]]
    repeats = len(np.unique(sample.codes[:, index])) < len(sample) - 30 or len(example) < len(rows) / 2
    same_numbers = ((twins.numbers == sample.numbers) | (np.isnan(twins.numbers) & np.isnan(sample.numbers))).all(
        0
    ) & repeats
    same_codes = (twins.codes == sample.codes).all(0) & repeats
    numbers = [i for i, field in enumerate(fields.numbers) if field.source == source or same_numbers[i]]
    codes = [i for i in np.flatnonzero(same_codes).tolist() if i != index]
    values.codes[0] = UNKNOWN  # The unknown level comes with average companions.
    values.numbers[0] = np.nansum(sample.numbers, 0) / np.maximum((~np.isnan(sample.numbers)).sum(0), 1)
    return Companions(numbers, codes, Rows(values.numbers[:, numbers], values.codes[:, codes]))


def _principal_axes(responses: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """As many as hold nearly all the variance, led by the well-known levels. Each points to higher responses."""
    weighted = responses * np.sqrt(np.log1p(counts))[:, None]
    _, sizes, axes = np.linalg.svd(weighted, full_matrices=False)
    shares = np.cumsum(np.square(sizes)) / (np.square(sizes).sum() or 1)
    axes = axes[: np.clip(np.searchsorted(shares, _EXPLAINED) + 1, 2, _MOST_DIMENSIONS)]
    return (axes * np.where(axes.sum(1, keepdims=True) < 0, -1, 1)).T.astype(np.float32)


def nearest(vectors: np.ndarray, row: int, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The `count` other rows closest to one, and their distances."""
    distances = np.linalg.norm(vectors - vectors[row], axis=1)
    order = np.argsort(distances, kind="stable")
    order = order[order != row][:count]
    return order, distances[order]

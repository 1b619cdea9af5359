"""Category maps: a location for each level, in which distance is difference in effect on the target.

A network's raw vectors cannot be averaged over folds, each of which has axes of its own, and they hold only what
other inputs did not explain first. So a level is located by what it does. It is put into a few probe rows, with
everything that comes with it (its letters, its number, a shop's state), and the model's responses are reduced to
their principal components. The origin is the response to an unknown level, which rare levels stay near.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tabatlas import defaults
from tabatlas.core.state import State
from tabatlas.features.rows import Fields, Rows
from tabatlas.learners.base import Predictor
from tabatlas.model.probes import invent_probes
from tabatlas.tables.levels import UNKNOWN

# Maps are drawn when they are first used, so a saved model's maps and intervals depend on these.
_FEWEST_PROBES = 8
_MOST_PROBES = 64
_MOST_RESPONSES = 80_000
_MOST_LEVELS_FOR_AXES = 20_000
_FEWEST_DIMENSIONS = 2
_MOST_DIMENSIONS = 16
_EXPLAINED_VARIANCE = 0.995
_VARIANCE_LEVELS = 200
_VARIANCE_PROBES = 16
_PIECE_ROWS = 50_000


class Dependents(NamedTuple):
    """The inputs that a column's level decides, such as a shop's state, and their values: one row for each code."""

    numbers: list[int]
    codes: list[int]
    values: Rows


class Responder(NamedTuple):
    """A model whose responses make maps.

    Attributes:
        stand_in: A quicker model like it, which answers the probes that the model itself cannot afford.
        model_probes: How many probes the model can afford. Without a stand-in, no more are used.
        probe_share: The share of the usual number of probes that is used.
    """

    model: Predictor
    stand_in: Predictor | None = None
    model_probes: int = _MOST_PROBES
    probe_share: float = 1.0

    def probe_count(self, usual: int) -> int:
        count = max(round(usual * self.probe_share), _FEWEST_PROBES)
        return min(count, self.model_probes) if self.stand_in is None else count


@dataclass(frozen=True)
class Map:
    """Row i is code i, so row 0, all zeros, is the unknown level. `effects` is (levels, outputs) mean responses."""

    vectors: np.ndarray
    effects: np.ndarray
    axes: np.ndarray


@dataclass(frozen=True)
class LevelEffects:
    """All that is kept of the table to draw maps.

    Attributes:
        counts: For each code column, the training rows of each level.
        probes: Invented rows. Each of the user's columns comes from a different training row, so none is a record.
            In a model that keeps no rows, each cell, and each column's cells together, are those of several rows.
        dependents: For each mapped column, by its position among the codes.
    """

    counts: list[np.ndarray]
    probes: Rows
    dependents: dict[int, Dependents]

    @classmethod
    def fit(cls, fields: Fields, rows: Rows, mapped: list[int], seed: int, min_rows: int = 1) -> "LevelEffects":
        """With `min_rows` above 1, the rows must have been pooled."""
        counts = [
            np.bincount(codes, minlength=field.levels) for codes, field in zip(rows.codes.T, fields.codes, strict=True)
        ]
        rng = np.random.default_rng(seed)
        probes = invent_probes(fields, rows, _MOST_PROBES, rng, min_rows)
        sample = rows  # A level outside a sample could be given a value that only one of its rows has.
        if min_rows == 1:
            sample = rows[rng.permutation(len(rows))[: defaults.MAP_DEPENDENTS_SAMPLE]]
        dependents = {index: _find_dependents(fields, rows, sample, index) for index in mapped}
        return cls(counts, probes, dependents)

    def draw(self, index: int, responder: Responder, like: Map | None = None, only: np.ndarray | None = None) -> Map:
        """The map of one code column. `like` lends its axes, so that the maps of several models can be mixed.

        With `only`, the other codes may be left at zero, which in a column of a million saves most of the time.
        """
        levels = len(self.counts[index])
        probes = self.probes[: responder.probe_count(usual_probes(levels))]
        axis_step = max(1, levels // _MOST_LEVELS_FOR_AXES)
        codes = np.arange(levels) if only is None else np.union1d(only, np.arange(0, levels, axis_step))
        responses = _changes(responder, index, codes, probes, self.dependents[index])
        flat = responses.reshape(len(codes), -1) / np.float32(np.sqrt(len(probes)))
        if like is None:
            axes = _principal_axes(flat[codes % axis_step == 0], self.counts[index][::axis_step])
        else:
            axes = like.axes
        vectors = np.zeros((levels, axes.shape[1]), np.float32)
        vectors[codes] = flat @ axes
        effects = np.zeros((levels, responses.shape[2]), np.float32)
        effects[codes] = responses.mean(1)
        return Map(vectors, effects, axes)

    def unknown_level_variance(self, index: int, responder: Responder) -> float:
        """The mean square by which a prediction would move if an unknown level turned out to be a known one.

        A prediction waits for this, and needs only its size, so a stand-in answers alone.
        """
        known = 1 + np.flatnonzero(self.counts[index][1:])
        if not len(known):
            return 0.0
        codes = np.append(UNKNOWN, known[:: max(1, len(known) // _VARIANCE_LEVELS)])
        probes = self.probes[: responder.probe_count(_VARIANCE_PROBES)]
        responses = _responses(responder.stand_in or responder.model, index, codes, probes, None)
        return float(np.square(responses[1:] - responses[0]).mean())

    def state(self) -> State:
        dependents = [
            {"column": index, "numbers": found.numbers, "codes": found.codes, "values": found.values.state()}
            for index, found in self.dependents.items()
        ]
        return {"counts": self.counts, "probes": self.probes.state(), "dependents": dependents}

    @classmethod
    def restore(cls, state: State) -> "LevelEffects":
        dependents = {
            saved["column"]: Dependents(saved["numbers"], saved["codes"], Rows.restore(saved["values"]))
            for saved in state["dependents"]
        }
        return cls(state["counts"], Rows.restore(state["probes"]), dependents)


def usual_probes(levels: int) -> int:
    """How many probes the map of a column with this many codes takes from one quick model."""
    return int(np.clip(_MOST_RESPONSES // levels, _FEWEST_PROBES, _MOST_PROBES))


def _changes(responder: Responder, index: int, codes: np.ndarray, probes: Rows, dependents: Dependents) -> np.ndarray:
    """(codes, probes, outputs): how far each level moves the response from that to the first code, the unknown level.

    A stand-in answers every probe, and is corrected by how the model differs from it on the first few. In statistics
    that is a control variate: a level's mean is the model's own, and less noisy than from those few probes alone.
    """

    def changes_of(model: Predictor, rows: Rows) -> np.ndarray:
        responses = _responses(model, index, codes, rows, dependents)
        return responses - responses[0]

    afforded = responder.model_probes
    exact = changes_of(responder.model, probes[:afforded])
    if responder.stand_in is None or len(probes) <= afforded:
        return exact
    rough = changes_of(responder.stand_in, probes)
    correction = (exact - rough[:, :afforded]).mean(1, keepdims=True)
    return np.concatenate([exact, rough[:, afforded:] + correction], axis=1)


def _responses(
    model: Predictor, index: int, codes: np.ndarray, probes: Rows, dependents: Dependents | None
) -> np.ndarray:
    """(codes, probes, outputs): the model's answer to each level in each probe row, as numbers or as log-odds."""
    pieces = []
    for piece in np.array_split(codes, math.ceil(len(codes) * len(probes) / _PIECE_ROWS)):
        levels = piece.repeat(len(probes))
        rows = probes[np.tile(np.arange(len(probes)), len(piece))]
        rows.codes[:, index] = levels
        if dependents is not None:
            rows.numbers[:, dependents.numbers] = dependents.values.numbers[levels]
            rows.codes[:, dependents.codes] = dependents.values.codes[levels]
        pieces.append(model.predict(rows).astype(np.float32))
    outputs = np.concatenate(pieces).reshape(len(codes), len(probes), -1)
    if outputs.shape[2] == 1:
        return outputs
    logs = np.log(outputs + 1e-4)
    if outputs.shape[2] == 2:
        return logs[..., 1:] - logs[..., :1]
    return logs - logs.mean(2, keepdims=True)


def _find_dependents(fields: Fields, rows: Rows, sample: Rows, index: int) -> Dependents:
    """The column's own other inputs, and any that never differ between two rows of one level."""
    example_rows = np.zeros(fields.codes[index].levels, np.int64)
    example_rows[rows.codes[:, index]] = np.arange(len(rows))
    examples = rows[example_rows]  # One row of each level.

    is_known = sample.codes[:, index] != UNKNOWN  # The unknown level may pool many small ones.
    known = sample if is_known.all() else sample[is_known]

    # Where levels hardly repeat, every input is constant within a level, and that shows nothing.
    repeats_in_sample = len(known) - len(np.unique(known.codes[:, index]))
    levels_repeat = repeats_in_sample > defaults.MAP_DEPENDENTS_MIN_REPEATS or 1 < len(examples) < len(rows) / 2
    of_same_level = examples[known.codes[:, index]]
    both_missing = np.isnan(of_same_level.numbers) & np.isnan(known.numbers)
    number_follows = ((of_same_level.numbers == known.numbers) | both_missing).all(0) & levels_repeat
    code_follows = (of_same_level.codes == known.codes).all(0) & levels_repeat

    source = fields.codes[index].source
    numbers = [place for place, field in enumerate(fields.numbers) if field.source == source or number_follows[place]]
    codes = [place for place in np.flatnonzero(code_follows).tolist() if place != index]
    examples.codes[UNKNOWN] = UNKNOWN  # The unknown level comes with unknown levels and average numbers.
    filled = np.maximum((~np.isnan(sample.numbers)).sum(0), 1)
    examples.numbers[UNKNOWN] = np.nansum(sample.numbers, 0) / filled
    return Dependents(numbers, codes, Rows(examples.numbers[:, numbers], examples.codes[:, codes]))


def _principal_axes(responses: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """As many as hold nearly all the variance, led by the well-known levels. Each points to higher responses."""
    weighted = responses * np.sqrt(np.log1p(counts))[:, None]
    _, sizes, axes = np.linalg.svd(weighted, full_matrices=False)
    variances = np.square(sizes)
    explained = np.cumsum(variances) / (variances.sum() or 1)
    needed = np.searchsorted(explained, _EXPLAINED_VARIANCE) + 1
    axes = axes[: np.clip(needed, _FEWEST_DIMENSIONS, _MOST_DIMENSIONS)]
    signs = np.where(axes.sum(1, keepdims=True) < 0, -1, 1)
    return (axes * signs).T.astype(np.float32)

"""In-context prediction on a matrix of numbers: averaging over views, caching them, and choosing the precision.

The context is the labelled rows that predictions are based on. A view is one way of showing them to the network,
with its own column order, class order and scaling. Averaging several views makes a small ensemble.
"""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import torch
from scipy.special import softmax
from torch import Tensor

from tabatlas import defaults
from tabatlas.core import progress
from tabatlas.core.machine import free_memory
from tabatlas.core.runtime import Runtime
from tabatlas.features.normalise import Normaliser
from tabatlas.learners.incontext.encoding import TEMPERATURE, EncodedContext, digit_count
from tabatlas.learners.incontext.views import View, choose_contexts
from tabatlas.learners.incontext.weights import Weights, frozen_network
from tabatlas.networks.hardware import has_bfloat16, padded_rows, resolve_device, torch_threads
from tabatlas.networks.incontext.graph import Architecture, InContextNetwork
from tabatlas.networks.incontext.quantiles import interpolate_quantiles

_MOST_CACHE_BYTES = 4 << 30
"""The most memory that is kept for encoded views. Views that do not fit are encoded again at each prediction."""

_MEAN_TOLERANCE = 0.01
"""The mean error that the trial allows to bfloat16, in probability or in standard deviations of the target."""

_QUERY_CELLS = 1 << 16
"""How many cells of queries, over all views, pass through the network at once on a CPU."""

_GPU_QUERY_FACTOR = 16
_MIN_QUERIES_PER_PIECE = 16

_ROW_OVERHEAD_CELLS = 4
"""A row takes about as much memory as this many cells, beyond that of its own cells."""


def room(device: torch.device) -> int:
    """Return how many bytes of the device's free memory the in-context model may take."""
    if device.type == "cuda":
        free_bytes, _ = torch.cuda.mem_get_info(device)
    else:
        free_bytes = free_memory()
    return free_bytes // defaults.IN_CONTEXT_FREE_MEMORY_DIVISOR


def state_bytes_per_row(size: Architecture, classes: int, itemsize: int) -> int:
    """Return the bytes that a context row takes in one encoded view. A tree of classes holds it once per level."""
    return size.context_blocks * size.row_width * itemsize * digit_count(classes, size.classes)


class _EncodedViews(NamedTuple):
    """One view, or several side by side, with the context as the network has read it."""

    views: list[View]
    context: EncodedContext


class Engine:
    """Predicts query rows from a context. It encodes each view once, and keeps it if memory allows.

    Args:
        weights: The pretrained network.
        x: The (rows, columns) context.
        y: Its class codes, among which every class occurs, or its standardised targets.
        classes: The number of classes, or 0 for regression.
        views: The views to average.
        reduced: Whether to compute in bfloat16 where the hardware has it.
        runtime: The device and the number of threads.
        network: A network to run as it is, in place of the frozen one that all engines on `weights` share.
    """

    def __init__(
        self,
        weights: Weights,
        x: np.ndarray,
        y: np.ndarray,
        classes: int,
        views: list[View],
        reduced: bool,
        runtime: Runtime,
        network: InContextNetwork | None = None,
    ) -> None:
        self.weights = weights
        self.x = x
        self.y = y
        self.classes = classes
        self.views = views
        self.reduced = reduced and has_bfloat16(resolve_device(runtime.device))
        self.runtime = runtime
        self._given_network = network
        self._lock = threading.Lock()
        self._calls = 0
        self._cache: list[_EncodedViews] | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        """Leave the cache out of copies and pickles. A copy builds its own when it needs one."""
        return Engine, (self.weights, self.x, self.y, self.classes, self.views, self.reduced, self.runtime)

    def variant(self, views: list[View], reduced: bool) -> "Engine":
        """Return an engine on the same context, with other views or another precision."""
        return Engine(self.weights, self.x, self.y, self.classes, views, reduced, self.runtime)

    # Predictions

    def predict(self, x: np.ndarray) -> np.ndarray:
        """Return (rows, classes) probabilities or, for regression, the (rows, 1) mean of the quantiles."""
        if self.classes:
            logits = self.average(x, lambda logits: logits)
            return softmax(logits / TEMPERATURE, axis=1)
        return self.average(x, lambda quantiles: quantiles.mean(-1, keepdim=True))

    def quantiles(self, x: np.ndarray, levels: np.ndarray) -> np.ndarray:
        """Return the (rows, levels) quantiles of the standardised target."""
        return self.average(x, lambda quantiles: interpolate_quantiles(quantiles, levels))

    def vectors(self, x: np.ndarray) -> np.ndarray:
        """Return the rows' final vectors in the first view. Other views' vectors are not comparable with them."""
        with self._inference():
            views, context = next(self._encoded_views())
            pieces = [context.states(self._network, queries)[0] for _, queries in self._query_pieces(x, views)]
            return torch.cat(pieces).float().cpu().numpy()

    def average(self, x: np.ndarray, summarise: Callable[[Tensor], Tensor]) -> np.ndarray:
        """Average a summary of the (views, rows, outputs) answers over the views, in float32 if bfloat16 overflows."""
        mean = self._mean_over_views(x, summarise)
        if np.isfinite(mean).all():
            return mean
        if not self.reduced:
            raise FloatingPointError(
                "the in-context network gave values that are not finite. Its weights may be damaged, "
                "so try another checkpoint"
            )
        progress.note("The in-context model overflowed in bfloat16, and used float32.")
        return self.variant(self.views, reduced=False).average(x, summarise)

    def _mean_over_views(self, x: np.ndarray, summarise: Callable[[Tensor], Tensor]) -> np.ndarray:
        mean = None
        with self._inference():
            for views, context in self._encoded_views():
                for rows, queries in self._query_pieces(x, views):
                    answers = self._answer(context, views, queries)
                    summaries = summarise(answers).cpu().numpy()  # (views, rows, summary width)
                    if mean is None:
                        mean = np.zeros((len(x), summaries.shape[2]))
                    for summary in summaries:
                        mean[rows] += summary / len(self.views)
        assert mean is not None, "there must be at least one row to predict"
        return mean

    def _answer(self, context: EncodedContext, views: list[View], queries: Tensor) -> Tensor:
        """Return the (views, rows, outputs) answers to the queries, with the classes back in their true order."""
        query_count = queries.shape[1]
        if not self.reduced and self.weights.size.is_small:  # For a large network, padding would cost too much time.
            queries = padded_rows(queries)
        answers = context.answer(self._network, queries)[:, :query_count]
        if not self.classes:
            return answers
        unshifted = [logits.roll(-view.shift, dims=-1) for logits, view in zip(answers, views, strict=True)]
        return torch.stack(unshifted)

    # The network's inputs

    def shown(self, x: np.ndarray, views: list[View]) -> Tensor:
        """Return the rows as each view shows them to the network: scaled and reordered, as (views, rows, columns)."""
        powers = {view.power for view in views}
        scaled = {power: self._normalisers[power](x) for power in powers}
        by_view = np.stack([scaled[view.power][:, view.columns] for view in views])
        return torch.from_numpy(by_view).to(self._device)

    def context(self, view: View) -> tuple[Tensor, Tensor]:
        """Return a view's (1, rows, columns) context and its (1, rows) labels."""
        y = self.y[view.rows]
        y = (y + view.shift) % self.classes if self.classes else y.astype(np.float32)
        labels = torch.from_numpy(y)[None].to(self._device)
        return self.shown(self.x[view.rows], [view]), labels

    def _query_pieces(self, x: np.ndarray, views: list[View]) -> Iterator[tuple[slice, Tensor]]:
        """Yield the queries a few at a time: their place in `x`, and their (views, rows, columns) tensor."""
        cells = _QUERY_CELLS
        if self._device.type != "cpu":
            cells *= _GPU_QUERY_FACTOR
        cells_per_query = len(views) * (x.shape[1] + _ROW_OVERHEAD_CELLS)
        piece_size = max(_MIN_QUERIES_PER_PIECE, cells // cells_per_query)
        for start in range(0, len(x), piece_size):
            rows = slice(start, start + piece_size)
            yield rows, self.shown(x[rows], views)

    @cached_property
    def _normalisers(self) -> dict[bool, Normaliser]:
        """The scalers that the views need, by whether they apply a power transform."""
        powers = {view.power for view in self.views}
        return {power: Normaliser.fit(self.x.astype(np.float64), power) for power in powers}

    # The cache of encoded views

    def warm(self) -> None:
        """Encode as many views as the memory budget holds. The others are encoded again at each prediction."""
        with self._lock, self._inference():
            if self._cache is None:
                self._cache = [self._encode(view) for view in self.views[: self._cache_capacity]]

    def serve(self) -> None:
        """Prepare for a prediction. A second one suggests that many will follow, so keys and values are then kept."""
        self.warm()
        with self._lock, self._inference():
            self._calls += 1
            # Keys and values are twice the size of the states, which still exist while they are made.
            has_room = self._cache_capacity >= 3 * len(self.views)
            if self._calls == 2 and self._cache and has_room:
                self._cache = self._with_keys_values(self._cache)

    def _with_keys_values(self, cache: list[_EncodedViews]) -> list[_EncodedViews]:
        has_class_tree = self.classes > self.weights.size.classes
        if has_class_tree:  # The views' trees hold different rows, so they cannot be joined.
            return [_EncodedViews(views, context.projected(self._network)) for views, context in cache]
        joined = EncodedContext.side_by_side(self._network, [encoded.context for encoded in cache])
        return [_EncodedViews(self.views, joined)]

    def _encoded_views(self) -> Iterator[_EncodedViews]:
        """Yield every view: first the cached ones, and then the others, each encoded when its turn comes."""
        cache = self._cache or []
        yield from cache
        cached_count = sum(len(encoded.views) for encoded in cache)
        for view in self.views[cached_count:]:
            yield self._encode(view)

    def _encode(self, view: View) -> _EncodedViews:
        x, y = self.context(view)
        return _EncodedViews([view], EncodedContext.read(self._network, x, y, self.classes))

    @cached_property
    def _cache_capacity(self) -> int:
        """How many encoded views the memory budget holds."""
        size = self.weights.size
        itemsize = self._dtype.itemsize
        state_bytes = len(self.views[0].rows) * state_bytes_per_row(size, self.classes, itemsize)
        summary_bytes_per_column = 2 * size.column_blocks * size.inducing * size.width * itemsize  # Keys and values.
        view_bytes = state_bytes + self.x.shape[1] * summary_bytes_per_column
        budget = min(room(self._device), _MOST_CACHE_BYTES)
        return budget // view_bytes

    # The network

    @cached_property
    def _network(self) -> InContextNetwork:
        if self._given_network is not None:
            return self._given_network
        return frozen_network(self.weights, self._dtype, self._device)

    @cached_property
    def _device(self) -> torch.device:
        return resolve_device(self.runtime.device)

    @property
    def _dtype(self) -> torch.dtype:
        return torch.bfloat16 if self.reduced else torch.float32

    @contextmanager
    def _inference(self) -> Iterator[None]:
        with torch.inference_mode(), torch_threads(self.runtime.threads):
            yield


def bfloat16_agrees(weights: Weights, x: np.ndarray, y: np.ndarray, classes: int, runtime: Runtime) -> bool:
    """Return whether bfloat16 is worth using here, and predicts nearly as float32 does in a trial on a few rows."""
    device = resolve_device(runtime.device)
    if not has_bfloat16(device) or len(x) < defaults.IN_CONTEXT_BFLOAT16_MIN_ROWS:
        return False

    # There are as many queries as context rows, so that oneDNN compiles only one set of kernels for the trial.
    trial_rows = defaults.IN_CONTEXT_TRIAL_ROWS
    rng = np.random.default_rng(0)
    (rows,) = choose_contexts(y, None, max(trial_rows, classes), 1, rng)
    queries = x[rng.choice(len(x), trial_rows, replace=False)]
    view = View(columns=np.arange(x.shape[1]), shift=0, power=False, rows=np.arange(len(rows)))

    # A frozen network would stay in memory. This one is freed before the bfloat16 one is loaded.
    engine = Engine(weights, x[rows], y[rows], classes, [view], False, runtime, network=weights.read().to(device))
    expected = engine.predict(queries)
    engine = engine.variant([view], reduced=True)
    errors = np.abs(engine.predict(queries) - expected).max(axis=1)
    return bool(errors.mean() < _MEAN_TOLERANCE and errors.max() < defaults.IN_CONTEXT_BFLOAT16_MAX_TOLERANCE)

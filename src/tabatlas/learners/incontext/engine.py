"""In-context prediction on a matrix of numbers: the views, their cache, and the choice of precision."""

import threading
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any

import numpy as np
import torch
from scipy.special import softmax
from torch import Tensor

from tabatlas.core import progress
from tabatlas.core.machine import free_memory
from tabatlas.features.normalise import Normaliser
from tabatlas.learners.incontext.encoding import TEMPERATURE, EncodedContext, digit_count
from tabatlas.learners.incontext.views import View, choose_contexts
from tabatlas.learners.incontext.weights import Weights, frozen_network
from tabatlas.learners.protocol import Runtime
from tabatlas.networks.hardware import has_bfloat16, padded_rows, resolve_device, torch_threads
from tabatlas.networks.incontext.graph import Architecture, InContextNetwork

_MOST_CACHE_BYTES = 4 << 30
_QUERY_CELLS = 1 << 16
_TRIAL_ROWS = 48
"""As context and again as queries: one shape, so that oneDNN compiles one set of kernels for the trial."""
_MEAN_TOLERANCE, _TOLERANCE = 0.01, 0.1
"""How far bfloat16 may stray from float32 in the trial, in probability or in the target's deviations."""


def room(device: torch.device) -> int:
    """Bytes that the in-context model may take: a third of what is free."""
    return (torch.cuda.mem_get_info(device)[0] if device.type == "cuda" else free_memory()) // 3


def state_bytes_per_row(size: Architecture, classes: int, itemsize: int) -> int:
    """One view's states. A tree of class groups holds each row once at each of its levels."""
    return size.context_blocks * size.row_width * itemsize * digit_count(classes, size.classes)


class Engine:
    """`y` holds class codes, with all of `classes` present, or standardised numbers where `classes` is 0."""

    def __init__(
        self,
        weights: Weights,
        x: np.ndarray,
        y: np.ndarray,
        classes: int,
        views: list[View],
        reduced: bool,
        runtime: Runtime,
    ) -> None:
        self.weights, self.x, self.y, self.classes, self.views, self.runtime = (weights, x, y, classes, views, runtime)
        self.reduced = reduced and has_bfloat16(resolve_device(runtime.device))
        self._lock, self._calls = threading.Lock(), 0
        self._cache: list[tuple[list[View], EncodedContext]] | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy leaves the cache behind, and builds its own when it needs it."""
        return Engine, (self.weights, self.x, self.y, self.classes, self.views, self.reduced, self.runtime)

    @cached_property
    def _device(self) -> torch.device:
        return resolve_device(self.runtime.device)

    @cached_property
    def _network(self) -> InContextNetwork:
        return frozen_network(self.weights, torch.bfloat16 if self.reduced else torch.float32, self._device)

    @cached_property
    def _normalisers(self) -> dict[bool, Normaliser]:
        return {
            power: Normaliser.fit(self.x.astype(np.float64), power) for power in {view.power for view in self.views}
        }

    def shown(self, x: np.ndarray, views: list[View]) -> Tensor:
        """(views, rows, columns): rows as the network gets them."""
        scaled = {power: self._normalisers[power](x) for power in {view.power for view in views}}
        return torch.from_numpy(np.stack([scaled[view.power][:, view.columns] for view in views])).to(self._device)

    def context(self, view: View) -> tuple[Tensor, Tensor]:
        """A view's (1, T, d) rows and (1, T) labels."""
        y = (self.y[view.rows] + view.shift) % self.classes if self.classes else self.y[view.rows].astype(np.float32)
        return self.shown(self.x[view.rows], [view]), torch.from_numpy(y)[None].to(self._device)

    def _read(self, view: View) -> EncodedContext:
        return EncodedContext.read(self._network, *self.context(view), self.classes)

    @cached_property
    def _affordable(self) -> tuple[int, bool]:
        """How many views' states the memory budget holds, and whether it holds their keys and values too."""
        size, itemsize = self.weights.size, 2 if self.reduced else 4
        summaries = 2 * size.column_blocks * size.inducing * size.width * self.x.shape[1] * itemsize
        each = len(self.views[0].rows) * state_bytes_per_row(size, self.classes, itemsize) + summaries
        count = min(room(self._device), _MOST_CACHE_BYTES) // each
        return count, count >= 3 * len(self.views)

    def warm(self) -> None:
        """Encode as many views as the memory budget holds. The others are encoded anew for each call."""
        with self._lock, torch.inference_mode(), torch_threads(self.runtime.threads):
            if self._cache is None:
                self._cache = [([view], self._read(view)) for view in self.views[: self._affordable[0]]]

    def serve(self) -> None:
        """Prepare for one more call. A second call suggests many, so from then on keys and values are kept."""
        self.warm()
        with self._lock, torch.inference_mode(), torch_threads(self.runtime.threads):
            self._calls += 1
            if self._calls != 2 or not self._cache or not self._affordable[1]:
                return
            if self.classes > self.weights.size.classes:
                self._cache = [(views, context.projected(self._network)) for views, context in self._cache]
            else:
                self._cache = [
                    (self.views, EncodedContext.side_by_side(self._network, [context for _, context in self._cache]))
                ]

    def _contexts(self) -> Iterator[tuple[list[View], EncodedContext]]:
        cache = self._cache or []
        yield from cache
        for view in self.views[sum(len(views) for views, _ in cache) :]:
            yield [view], self._read(view)

    def _pieces(self, x: np.ndarray, views: list[View]) -> Iterator[tuple[slice, Tensor]]:
        size = max(16, _QUERY_CELLS * (1 if self._device.type == "cpu" else 16) // (len(views) * (x.shape[1] + 4)))
        for start in range(0, len(x), size):
            yield slice(start, start + size), self.shown(x[start : start + size], views)

    def _average(self, x: np.ndarray, summarise: Callable[[Tensor], Tensor]) -> np.ndarray:
        """The mean over the views of a summary of their (views, rows, outputs) answers."""
        total, pad = None, not self.reduced and self.weights.size.is_small  # A large network would feel the padding.
        with torch.inference_mode(), torch_threads(self.runtime.threads):
            for views, context in self._contexts():
                for rows, queries in self._pieces(x, views):
                    answers = context.answer(self._network, padded_rows(queries) if pad else queries)[
                        :, : queries.shape[1]
                    ]
                    if self.classes:
                        answers = torch.stack(
                            [own.roll(-view.shift, -1) for own, view in zip(answers, views, strict=True)]
                        )
                    for summary in summarise(answers).cpu().numpy():
                        total = np.zeros((len(x), summary.shape[1])) if total is None else total
                        total[rows] += summary / len(self.views)
        assert total is not None
        if np.isfinite(total).all():
            return total
        if not self.reduced:
            raise FloatingPointError("the in-context network gave values that are not finite")
        progress.note("The in-context model overflowed in bfloat16, and used float32.")
        return Engine(self.weights, self.x, self.y, self.classes, self.views, False, self.runtime)._average(
            x, summarise
        )

    def predict(self, x: np.ndarray) -> np.ndarray:
        """(rows, classes) probabilities, or the (rows, 1) mean of the quantiles."""
        if self.classes:
            return softmax(self._average(x, lambda logits: logits) / TEMPERATURE, axis=1)
        return self._average(x, lambda quantiles: quantiles.mean(-1, keepdim=True))

    def quantiles(self, x: np.ndarray, levels: np.ndarray) -> np.ndarray:
        return self._average(x, lambda quantiles: _interpolate(quantiles.sort(-1).values, levels))

    def vectors(self, x: np.ndarray) -> np.ndarray:
        """The first view's (rows, R) states. Views label the classes differently, so theirs do not average."""
        with torch.inference_mode(), torch_threads(self.runtime.threads):
            views, context = next(self._contexts())
            return (
                torch.cat([context.states(self._network, queries)[0] for _, queries in self._pieces(x, views)])
                .float()
                .cpu()
                .numpy()
            )


def bfloat16_agrees(weights: Weights, x: np.ndarray, y: np.ndarray, classes: int, runtime: Runtime) -> bool:
    """Whether the hardware has bfloat16, and it answers as float32 does on a sample of these rows."""
    if not has_bfloat16(resolve_device(runtime.device)) or len(x) < 4 * _TRIAL_ROWS:  # Too small to gain by it.
        return False
    rng = np.random.default_rng(0)
    (rows,) = choose_contexts(y, None, max(_TRIAL_ROWS, classes), 1, rng)
    queries = x[rng.choice(len(x), _TRIAL_ROWS, replace=False)]
    view = View(np.arange(x.shape[1]), 0, False, np.arange(len(rows)))
    exact, quick = (Engine(weights, x[rows], y[rows], classes, [view], reduced, runtime) for reduced in (False, True))
    exact._network = weights.read().to(exact._device)  # Not frozen, and so not kept in memory.
    expected = exact.predict(queries)
    del exact
    gaps = np.abs(quick.predict(queries) - expected).max(1)
    return bool(gaps.mean() < _MEAN_TOLERANCE and gaps.max() < _TOLERANCE)


def _interpolate(quantiles: Tensor, levels: np.ndarray) -> Tensor:
    """Sorted quantiles at k / (K + 1), read at other levels: linearly within, with exponential tails beyond."""
    count = quantiles.shape[-1]
    grid, wanted = (
        torch.arange(1, count + 1).to(quantiles) / (count + 1),
        torch.as_tensor(levels, dtype=torch.float64),
    )
    place = (wanted * (count + 1) - 1).clamp(0, count - 1)
    below = place.long().clamp(max=count - 2)
    inside = quantiles[..., below].lerp(quantiles[..., below + 1], (place - below).to(quantiles))
    logs = grid[: max(2, min(20, count // 4))].log()
    logs -= logs.mean()
    left, right = (
        (tail[..., : len(logs)] @ logs / (logs @ logs)).abs()[..., None] for tail in (quantiles, quantiles.flip(-1))
    )
    under, over = ((side * (count + 1)).clamp(max=1).log().to(quantiles) for side in (wanted, 1 - wanted))
    return inside + left * under - right * over

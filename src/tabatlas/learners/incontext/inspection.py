"""Looking inside an in-context prediction: its trace, each view's answer, and the rows that it attended to."""

import threading
from functools import cached_property

import numpy as np
import torch

from tabatlas.learners.incontext.encoding import EncodedContext
from tabatlas.learners.incontext.engine import Engine
from tabatlas.networks.incontext.trace import Trace, recording, trace


class Inspector:
    """It has a float32 network of its own on the CPU, since it hangs hooks on it. `x` is one (1, d) row."""

    def __init__(self, engine: Engine) -> None:
        self.engine, self._network, self._lock = engine, engine.weights.read(), threading.Lock()

    def _inputs(self, x: np.ndarray, index: int) -> list[torch.Tensor]:
        view = self.engine.views[index]
        return [part.cpu() for part in (*self.engine.context(view), self.engine.shown(x, [view]))]

    def trace(self, x: np.ndarray, view: int) -> Trace:
        with self._lock:
            return trace(self._network, *self._inputs(x, view))

    def by_view(self, x: np.ndarray) -> np.ndarray:
        """(views, outputs): what each view alone predicts."""
        e = self.engine
        return np.vstack(
            [Engine(e.weights, e.x, e.y, e.classes, [view], e.reduced, e.runtime).predict(x) for view in e.views]
        )

    @cached_property
    def _first_context(self) -> EncodedContext:
        rows, labels, _ = self._inputs(self.engine.x[:1], 0)
        return EncodedContext.read(self._network, rows, labels, self.engine.classes)

    def attended(self, x: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        """The context rows with the most attention in the first view, over all in-context blocks and heads."""
        with self._lock, torch.no_grad():
            context = self._first_context
            with recording(self._network) as attention:
                context.states(self._network, self._inputs(x, 0)[2])
        shares = torch.cat([weights for name, weights in attention.items() if name.startswith("context")], 1).mean(
            (0, 1, 2)
        )
        order = np.argsort(-shares.numpy(), kind="stable")[:count]
        return self.engine.views[0].rows[order], shares.numpy()[order]

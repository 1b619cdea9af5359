"""Looking inside an in-context prediction: its trace, each view's answer, and the rows that it attended to."""

import threading
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from tabatlas.learners.incontext.encoding import EncodedContext
from tabatlas.learners.incontext.engine import Engine
from tabatlas.learners.incontext.views import View
from tabatlas.networks.incontext.trace import Trace, recording, trace


class Inspector:
    """Explains an engine's prediction for one row, which every method takes as a (1, columns) array `x`.

    It attaches hooks to the network, so it loads a separate one, in float32 on the CPU.
    """

    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self._network = engine.weights.read()
        self._lock = threading.Lock()

    def trace(self, x: np.ndarray, view: int) -> Trace:
        """Follow the row through the network in the view of the given number."""
        chosen_view = self.engine.views[view]
        with self._lock:
            context_rows, labels = self._context(chosen_view)
            return trace(self._network, context_rows, labels, self._query(x, chosen_view))

    def by_view(self, x: np.ndarray) -> np.ndarray:
        """Return what each view alone predicts, as (views, outputs)."""
        predictions = []
        for view in self.engine.views:
            single_view = self.engine.variant([view], self.engine.reduced)
            predictions.append(single_view.predict(x))
        return np.vstack(predictions)

    def attended(self, x: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the `count` context rows that get the most attention in the first view, and their shares of it.

        The shares are averaged over all the blocks and heads of the in-context stage.
        """
        view = self.engine.views[0]
        with self._lock, torch.no_grad():
            context = self._first_view_context
            with recording(self._network) as attention:
                context.states(self._network, self._query(x, view))
        by_block = [weights for name, weights in attention.items() if name.startswith("context_blocks")]
        all_heads = torch.cat(by_block, dim=1)  # (1, blocks * heads, 1, context rows)
        shares = all_heads.mean((0, 1, 2)).numpy()
        most_attended = np.argsort(-shares, kind="stable")[:count]
        return view.rows[most_attended], shares[most_attended]

    @cached_property
    def _first_view_context(self) -> EncodedContext:
        context_rows, labels = self._context(self.engine.views[0])
        return EncodedContext.read(self._network, context_rows, labels, self.engine.classes)

    def _context(self, view: View) -> tuple[Tensor, Tensor]:
        context_rows, labels = self.engine.context(view)
        return context_rows.cpu(), labels.cpu()

    def _query(self, x: np.ndarray, view: View) -> Tensor:
        return self.engine.shown(x, [view]).cpu()

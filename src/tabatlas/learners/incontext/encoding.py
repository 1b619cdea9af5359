"""A context as the network remembers it, for any number of classes, and the answering of queries from it."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from tabatlas.networks.incontext.blocks import Memory
from tabatlas.networks.incontext.graph import InContextNetwork

TEMPERATURE = 0.9


@dataclass
class _Node:
    """One in-context problem. With more classes than the head has, its labels are groups, each a child.

    `context` holds the blocks' states, or in their place the keys and values that are made from them.
    """

    context: list[Tensor] | list[Memory]
    labels: int
    children: list["_Node"]

    def memories(self, network: InContextNetwork) -> Iterable[Memory]:
        context: list[Any] = self.context
        return context if isinstance(context[0], Memory) else network.memories(context)

    def projected(self, network: InContextNetwork) -> "_Node":
        return _Node(list(self.memories(network)), self.labels, [child.projected(network) for child in self.children])


@dataclass
class EncodedContext:
    """The column stage's summaries, once for each digit of the labels, and the in-context stage's tree.

    Every tensor's first axis runs over views.
    """

    summaries: list[list[Memory]]
    root: _Node

    @classmethod
    def read(cls, network: InContextNetwork, x: Tensor, y: Tensor, classes: int) -> "EncodedContext":
        """One view: (1, T, d) rows and their (1, T) labels, which are numbers where `classes` is 0."""
        head = network.head(regression=not classes)
        readings = [network.read_columns(x, digit, head) for digit in _digits(y, classes, network.size.classes)]
        rows = network.rows(_mean([cells for cells, _ in readings]))
        summaries = [summary for _, summary in readings]
        del readings
        return cls(summaries, _grow(network, rows, y, classes))

    def projected(self, network: InContextNetwork) -> "EncodedContext":
        """With the keys and values made: twice the size, and far quicker to ask a few rows of."""
        return EncodedContext(self.summaries, self.root.projected(network))

    @classmethod
    def side_by_side(cls, network: InContextNetwork, views: list["EncodedContext"]) -> "EncodedContext":
        """Views without class groups as one, projected, so that a query passes each layer's weights once."""

        def joined(memories: list[Iterable[Memory]]) -> list[Memory]:
            return [Memory(*map(torch.cat, zip(*block, strict=True))) for block in zip(*memories, strict=True)]

        root = _Node(joined([view.root.memories(network) for view in views]), views[0].root.labels, [])
        return cls([joined([view.summaries[0] for view in views])], root)

    def states(self, network: InContextNetwork, queries: Tensor) -> Tensor:
        """(views, Q, d) -> (views, Q, R): the queries after they have read the context."""
        return network.consult_context(self._rows(network, queries), self.root.memories(network))

    def answer(self, network: InContextNetwork, queries: Tensor) -> Tensor:
        """(views, Q, d) -> (views, Q, outputs): logits, or unsorted quantiles."""
        outputs = _descend(network, self._rows(network, queries), self.root)
        if not self.root.children:
            return outputs
        return TEMPERATURE * ((outputs / TEMPERATURE).exp() + 1e-6).log()

    def _rows(self, network: InContextNetwork, queries: Tensor) -> Tensor:
        return network.rows(_mean([network.consult_columns(queries, summary) for summary in self.summaries]))


def _mean(tensors: list[Tensor]) -> Tensor:
    return tensors[0] if len(tensors) == 1 else torch.stack(tensors).mean(0)


def digit_count(classes: int, most: int) -> int:
    return 1 if classes <= most or not classes else 1 + digit_count(-(-classes // most), most)


def _digits(y: Tensor, classes: int, most: int) -> list[Tensor]:
    """Labels that the head has no room for, written in as few digits, of as small a base, as will do."""
    if (count := digit_count(classes, most)) == 1:
        return [y]
    base = next(base for base in range(2, most + 1) if base**count >= classes)
    return [y // base**place % base for place in range(count)]


def _grow(network: InContextNetwork, rows: Tensor, y: Tensor, classes: int) -> _Node:
    head, most = network.head(regression=not classes), network.size.classes
    if classes <= most:
        return _Node(network.read_context(rows, y, head), classes, [])
    groups = torch.arange(classes, device=y.device).tensor_split(min(most, math.ceil(classes / most)))
    labels = torch.bucketize(y, torch.stack([group[-1] for group in groups]))
    children = [
        _grow(network, rows[:, labels[0] == index], y[:, labels[0] == index] - group[0], len(group))
        for index, group in enumerate(groups)
    ]
    return _Node(network.read_context(rows, labels, head), len(groups), children)


def _descend(network: InContextNetwork, rows: Tensor, node: _Node, normalise: bool = False) -> Tensor:
    """The node's outputs. Down a tree of groups, probabilities multiply: their logarithms are summed."""
    outputs = (
        network.head(regression=not node.labels).decoder(network.consult_context(rows, node.memories(network))).float()
    )
    outputs = outputs[..., : node.labels or None]
    if normalise or node.children:
        outputs = TEMPERATURE * (outputs / TEMPERATURE).log_softmax(-1)
    if not node.children:
        return outputs
    return torch.cat(
        [outputs[..., [index]] + _descend(network, rows, child, True) for index, child in enumerate(node.children)], -1
    )

"""A context after the network has read it, and the answering of queries from it.

The context is the labelled rows that predictions are based on. A view is one way of showing them to the network,
with its own column order, class order and scaling. In the shapes, T counts context rows, Q queries and d columns,
and R is the width of a row's vector.

The network's head tells only so many classes apart. More classes are handled as in TabICLv2. The column stage reads
the labels once for each of their digits, and averages the results. The in-context stage solves a tree of smaller
problems: it first chooses a group of classes, and then a class within the group.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import torch
from torch import Tensor

from tabatlas.networks.incontext.blocks import KeysValues
from tabatlas.networks.incontext.graph import InContextNetwork

TEMPERATURE = 0.9
"""TabICLv2 divides its logits by this before the softmax."""

_PROBABILITY_FLOOR = 1e-6
"""TabICLv2 adds this to the probabilities of a tree of classes before it turns them back into logits."""


@dataclass
class _Node:
    """One problem for the in-context stage.

    Attributes:
        context: Each block's state or, once projected, the keys and values that are made from it.
        label_count: The number of classes, or of groups of classes if there are children. It is 0 for regression.
        children: The problem within each group of classes.
    """

    context: list[Tensor] | list[KeysValues]
    label_count: int
    children: list["_Node"]

    def keys_values(self, network: InContextNetwork) -> Iterable[KeysValues]:
        if isinstance(self.context[0], KeysValues):
            return self.context
        return network.context_keys_values(self.context)

    def projected(self, network: InContextNetwork) -> "_Node":
        keys_values = list(self.keys_values(network))
        children = [child.projected(network) for child in self.children]
        return _Node(keys_values, self.label_count, children)


@dataclass
class EncodedContext:
    """All that queries need of a context. Every tensor's first axis runs over the views.

    Attributes:
        summaries: For each digit of the labels, each column block's summary of the columns.
        root: The in-context problem, which is a tree if there are many classes.
    """

    summaries: list[list[KeysValues]]
    root: _Node

    @classmethod
    def read(cls, network: InContextNetwork, x: Tensor, y: Tensor, classes: int) -> "EncodedContext":
        """Encode one view's (1, T, d) rows and (1, T) labels. The labels are numbers if `classes` is 0."""
        rows, summaries = _read_columns_and_rows(network, x, y, classes)
        return cls(summaries, _read_tree(network, rows, y, classes))

    @classmethod
    def side_by_side(cls, network: InContextNetwork, views: list["EncodedContext"]) -> "EncodedContext":
        """Join and project views that have no groups of classes, so that a query passes each layer only once."""
        keys_values = _join_views([view.root.keys_values(network) for view in views])
        summaries = _join_views([view.summaries[0] for view in views])
        return cls([summaries], _Node(keys_values, views[0].root.label_count, children=[]))

    def projected(self, network: InContextNetwork) -> "EncodedContext":
        """Return a copy that holds keys and values. It is twice the size, and answers a few queries far sooner."""
        return EncodedContext(self.summaries, self.root.projected(network))

    def answer(self, network: InContextNetwork, queries: Tensor) -> Tensor:
        """Return (views, Q, outputs) logits, or unsorted quantiles, for (views, Q, d) queries."""
        rows = self._row_vectors(network, queries)
        if not self.root.children:
            return _node_outputs(network, rows, self.root)
        logits = _tree_logits(network, rows, self.root)
        probabilities = (logits / TEMPERATURE).exp()
        return TEMPERATURE * (probabilities + _PROBABILITY_FLOOR).log()

    def states(self, network: InContextNetwork, queries: Tensor) -> Tensor:
        """Return the (views, Q, R) vectors of (views, Q, d) queries after they have attended to the context."""
        rows = self._row_vectors(network, queries)
        return network.query_context(rows, self.root.keys_values(network))

    def _row_vectors(self, network: InContextNetwork, queries: Tensor) -> Tensor:
        cells_by_digit = [network.query_columns(queries, summary) for summary in self.summaries]
        return network.row_vectors(_mean(cells_by_digit))


def digit_count(classes: int, max_classes: int) -> int:
    """Return how many digits in base `max_classes` the class codes need. It is also the depth of their tree."""
    if classes <= max_classes:
        return 1
    return 1 + digit_count(math.ceil(classes / max_classes), max_classes)


def _digits(y: Tensor, classes: int, max_classes: int) -> list[Tensor]:
    """Split class codes into the fewest digits that the head can read, in the smallest base that will do."""
    count = digit_count(classes, max_classes)
    if count == 1:
        return [y]
    base = 2
    while base**count < classes:
        base += 1
    return [y // base**place % base for place in range(count)]


def _read_columns_and_rows(
    network: InContextNetwork, x: Tensor, y: Tensor, classes: int
) -> tuple[Tensor, list[list[KeysValues]]]:
    """Return the context's (1, T, R) row vectors, and the column summaries for each digit of the labels."""
    head = network.head(regression=classes == 0)
    cells_by_digit = []
    summaries_by_digit = []
    for digit in _digits(y, classes, network.size.classes):
        cells, summaries = network.read_columns(x, digit, head)
        cells_by_digit.append(cells)
        summaries_by_digit.append(summaries)
    return network.row_vectors(_mean(cells_by_digit)), summaries_by_digit


def _read_tree(network: InContextNetwork, rows: Tensor, y: Tensor, classes: int) -> _Node:
    """Run the in-context stage on the context, splitting the classes into groups until the head can take them."""
    head = network.head(regression=classes == 0)
    max_classes = network.size.classes
    if classes <= max_classes:
        return _Node(network.read_context(rows, y, head), classes, children=[])

    group_count = min(max_classes, math.ceil(classes / max_classes))
    groups = torch.arange(classes, device=y.device).tensor_split(group_count)
    last_classes = torch.stack([group[-1] for group in groups])
    group_labels = torch.bucketize(y, last_classes)  # (1, T)
    children = []
    for index, group in enumerate(groups):
        in_group = group_labels[0] == index
        labels_within_group = y[:, in_group] - group[0]
        children.append(_read_tree(network, rows[:, in_group], labels_within_group, len(group)))
    return _Node(network.read_context(rows, group_labels, head), group_count, children)


def _node_outputs(network: InContextNetwork, rows: Tensor, node: _Node) -> Tensor:
    """Return the quantiles, or the logits of the node's own labels, for the queries' (views, Q, R) vectors."""
    regression = node.label_count == 0
    states = network.query_context(rows, node.keys_values(network))
    outputs = network.head(regression).decoder(states).float()
    if regression:
        return outputs
    return outputs[..., : node.label_count]


def _tree_logits(network: InContextNetwork, rows: Tensor, node: _Node) -> Tensor:
    """Return the log-probabilities of all the classes under a node, times the temperature.

    A class's probability is that of its group times its probability within the group, so the logarithms add.
    """
    outputs = _node_outputs(network, rows, node)
    logits = TEMPERATURE * (outputs / TEMPERATURE).log_softmax(-1)
    if not node.children:
        return logits
    logits_by_group = []
    for index, child in enumerate(node.children):
        logits_by_group.append(logits[..., [index]] + _tree_logits(network, rows, child))
    return torch.cat(logits_by_group, dim=-1)


def _join_views(views: list[Iterable[KeysValues]]) -> list[KeysValues]:
    """Given each view's keys and values for every block, concatenate the views block by block."""
    joined = []
    for block in zip(*views, strict=True):
        keys = torch.cat([view.keys for view in block])
        values = torch.cat([view.values for view in block])
        joined.append(KeysValues(keys, values))
    return joined


def _mean(tensors: list[Tensor]) -> Tensor:
    if len(tensors) == 1:
        return tensors[0]
    return torch.stack(tensors).mean(0)

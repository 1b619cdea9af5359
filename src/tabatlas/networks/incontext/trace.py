"""One forward pass with everything kept: each stage's tensors and each block's attention."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from tabatlas.networks.incontext.graph import InContextNetwork
from tabatlas.networks.incontext.kernels import Attend


@dataclass(frozen=True)
class Trace:
    """`stages` follow the queries through the graph. `attention` is (batch, heads, askers, sources), by block.

    A column block's "gather" is its inducing vectors reading the context; all else is the queries' attention.
    """

    stages: dict[str, Tensor]
    attention: dict[str, Tensor]


@contextmanager
def recording(network: InContextNetwork) -> Iterator[dict[str, Tensor]]:
    """Yields a dictionary that fills with each block's latest attention. No other thread may use the network."""
    names, attention = {module: name.removesuffix(".attend") for name, module in network.named_modules()}, {}

    def keep(module: nn.Module, inputs: tuple[Tensor, ...]) -> None:
        attention[names[module]] = (inputs[0] @ inputs[1].mT).softmax(-1)

    with ExitStack() as hooks:
        for module in network.modules():
            if isinstance(module, Attend):
                hooks.enter_context(module.register_forward_pre_hook(keep))
        yield attention


def trace(network: InContextNetwork, x: Tensor, y: Tensor, queries: Tensor) -> Trace:
    """The arguments are `forward`'s. Attention is kept whole, so this is for small tables."""
    # With gradients on, the kernels call each block once rather than in pieces.
    with torch.enable_grad(), recording(network) as attention:
        head = network.head(regression=y.is_floating_point())
        cells, summaries = network.read_columns(x, y, head)
        memories = network.memories(network.read_context(network.rows(cells), y, head))
        stages = {"cells": network.embed(queries), "columns": network.consult_columns(queries, summaries)}
        stages["rows"] = network.rows(stages["columns"])
        stages["in-context"] = network.consult_context(stages["rows"], memories)
        stages["outputs"] = head.decoder(stages["in-context"])
    return Trace(stages, attention)

"""A forward pass of the in-context network that keeps each stage's output and each block's attention, for display."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from tabatlas.networks.incontext.graph import InContextNetwork
from tabatlas.networks.incontext.kernels import Attend


@dataclass(frozen=True)
class Trace:
    """What happened to the query rows in one forward pass.

    Attributes:
        stages: The queries after each stage, in order.
        attention: Each block's (batch, heads, queries, keys) attention weights, by the block's name. In a column
            block's "gather", the inducing vectors attend to the context. Everywhere else, the query rows attend.
    """

    stages: dict[str, Tensor]
    attention: dict[str, Tensor]


@contextmanager
def recording(network: InContextNetwork) -> Iterator[dict[str, Tensor]]:
    """Yield a dictionary that receives each block's latest attention. No other thread may use the network meanwhile."""
    block_names: dict[nn.Module, str] = {
        module: name.removesuffix(".attend") for name, module in network.named_modules() if isinstance(module, Attend)
    }
    attention = {}

    def record(module: nn.Module, inputs: tuple[Tensor, ...]) -> None:
        queries, keys, _ = inputs
        attention[block_names[module]] = (queries @ keys.mT).softmax(-1)

    with ExitStack() as hooks:
        for module in block_names:
            hooks.enter_context(module.register_forward_pre_hook(record))
        yield attention


def trace(network: InContextNetwork, x: Tensor, y: Tensor, queries: Tensor) -> Trace:
    """Trace `network(x, y, queries)`. All the attention weights are kept, so use this on small tables only."""
    head = network.head(regression=y.is_floating_point())
    # With gradients on, each block is called once rather than in pieces.
    with torch.enable_grad(), recording(network) as attention:
        context_cells, summaries = network.read_columns(x, y, head)
        states = network.read_context(network.row_vectors(context_cells), y, head)
        stages = {}
        stages["cells"] = network.embed(queries)
        stages["columns"] = network.query_columns(queries, summaries)
        stages["rows"] = network.row_vectors(stages["columns"])
        stages["in-context"] = network.query_context(stages["rows"], network.context_keys_values(states))
        stages["outputs"] = head.decoder(stages["in-context"])
    return Trace(stages, attention)

"""The two optimisers that every network here is trained with.

They are not `torch.optim` classes: making the first of those imports torch's compiler, which takes a second, and
its Muon handles one matrix at a time, which small networks feel. `state` lists all that a resumed run needs.
"""

import math
from collections.abc import Iterable

import torch
from torch import Tensor
from torch.optim.adamw import adamw

from tabatlas.networks.hardware import has_bfloat16


class AdamW:
    def __init__(self, parameters: Iterable[Tensor], beta2: float, weight_decay: float) -> None:
        self.parameters = [parameter for parameter in parameters if parameter.numel()]
        self.beta2, self.weight_decay = beta2, weight_decay
        self._means, self._squares = ([torch.zeros_like(p) for p in self.parameters] for _ in range(2))
        self._steps = [p.new_zeros(()) for p in self.parameters]
        self.state = [*self._means, *self._squares, *self._steps]

    @torch.no_grad()
    def step(self, rate: float) -> None:
        adamw(
            self.parameters,
            _gradients(self.parameters),
            self._means,
            self._squares,
            [],
            self._steps,
            fused=True,
            amsgrad=False,
            maximize=False,
            beta1=0.9,
            beta2=self.beta2,
            lr=rate,
            weight_decay=self.weight_decay,
            eps=1e-8,
        )


class Muon:
    """Nesterov momentum, orthogonalised (Jordan et al. 2024), for (..., rows, columns) weights, at AdamW's scale."""

    def __init__(self, matrices: Iterable[Tensor], momentum: float, weight_decay: float) -> None:
        self.parameters, self.momentum, self.weight_decay = list(matrices), momentum, weight_decay
        self.state = [torch.zeros_like(matrix) for matrix in self.parameters]

    @torch.no_grad()
    def step(self, rate: float) -> None:
        by_shape: dict[torch.Size, list[tuple[Tensor, Tensor]]] = {}
        for matrix, gradient, velocity in zip(self.parameters, _gradients(self.parameters), self.state, strict=True):
            velocity.lerp_(gradient, 1 - self.momentum)
            by_shape.setdefault(matrix.shape, []).append((matrix, gradient.lerp(velocity, self.momentum)))
        for shape, members in by_shape.items():
            updates = _orthogonalise(torch.stack([update for _, update in members]).flatten(0, -3))
            for (matrix, _), update in zip(members, updates.reshape(-1, *shape), strict=True):
                matrix.mul_(1 - rate * self.weight_decay).add_(update, alpha=-rate * 0.2 * math.sqrt(max(shape[-2:])))


def _gradients(parameters: list[Tensor]) -> list[Tensor]:
    return [torch.zeros_like(parameter) if parameter.grad is None else parameter.grad for parameter in parameters]


def _orthogonalise(x: Tensor) -> Tensor:
    """Five Newton-Schulz steps, which bring the singular values of each (batch, m, n) matrix near 1."""
    if x.shape[1] > x.shape[2]:
        return _orthogonalise(x.mT).mT
    x = x / (torch.linalg.matrix_norm(x, keepdim=True) + 1e-12)
    x = x.to(torch.bfloat16 if has_bfloat16(x.device) else x.dtype).contiguous()
    for _ in range(5):
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return x.float().contiguous()

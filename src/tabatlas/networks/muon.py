"""Muon (Jordan et al. 2024), batched: torch's own takes one matrix at a time, which small networks feel."""

import math
from collections.abc import Iterable

import torch
from torch import Tensor

from tabatlas.networks.hardware import has_bfloat16


class Muon(torch.optim.Optimizer):
    """Nesterov momentum, orthogonalised. Parameters are (..., rows, columns); updates are sized as AdamW's."""

    def __init__(self, matrices: Iterable[Tensor], momentum: float, weight_decay: float) -> None:
        super().__init__(matrices, {"lr": 0.0, "momentum": momentum, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        by_shape: dict[torch.Size, list[tuple[Tensor, Tensor]]] = {}
        for matrix in group["params"]:
            if not self.state[matrix]:
                self.state[matrix]["velocity"] = torch.zeros_like(matrix)
            velocity = self.state[matrix]["velocity"].lerp_(matrix.grad, 1 - group["momentum"])
            by_shape.setdefault(matrix.shape, []).append((matrix, matrix.grad.lerp(velocity, group["momentum"])))
        for shape, members in by_shape.items():
            updates = _orthogonalise(torch.stack([update for _, update in members]).flatten(0, -3))
            for (matrix, _), update in zip(members, updates.reshape(-1, *shape), strict=True):
                matrix.mul_(1 - group["lr"] * group["weight_decay"])
                matrix.add_(update, alpha=-group["lr"] * 0.2 * math.sqrt(max(shape[-2:])))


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

"""The two optimisers that every network here is trained with.

They are not `torch.optim` classes, for speed. Creating the first of those imports torch's compiler, which takes a
second, and torch's Muon handles one matrix at a time, which is slow for small networks.

Each optimiser's `state` lists the tensors that a resumed run needs. Saved runs depend on their order.
"""

import math
from collections import defaultdict
from collections.abc import Iterable

import torch
from torch import Tensor
from torch.optim.adamw import adamw

from tabatlas.networks.hardware import has_bfloat16

_NEWTON_SCHULZ_STEPS = 5
_NEWTON_SCHULZ_COEFFICIENTS = (3.4445, -4.775, 2.0315)
"""From Jordan et al. 2024: a step maps each singular value s to a·s + b·s³ + c·s⁵."""

_ADAMW_UPDATE_RMS = 0.2
"""The usual size of AdamW's updates (Liu et al. 2025). Muon's are scaled to it, so both take similar learning rates."""


class AdamW:
    """Adam with decoupled weight decay (Loshchilov and Hutter 2019), through torch's fused kernel."""

    def __init__(self, parameters: Iterable[Tensor], beta2: float, weight_decay: float) -> None:
        self.parameters = [parameter for parameter in parameters if parameter.numel() > 0]
        self.beta2 = beta2
        self.weight_decay = weight_decay
        self._first_moments = [torch.zeros_like(parameter) for parameter in self.parameters]
        self._second_moments = [torch.zeros_like(parameter) for parameter in self.parameters]
        self._step_counts = [parameter.new_zeros(()) for parameter in self.parameters]
        self.state = [*self._first_moments, *self._second_moments, *self._step_counts]

    @torch.no_grad()
    def step(self, rate: float) -> None:
        """Update the parameters from their gradients, at the learning rate `rate`."""
        adamw(
            params=self.parameters,
            grads=[_gradient(parameter) for parameter in self.parameters],
            exp_avgs=self._first_moments,
            exp_avg_sqs=self._second_moments,
            max_exp_avg_sqs=[],
            state_steps=self._step_counts,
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
    """Nesterov momentum with orthogonalised updates (Jordan et al. 2024), for (..., rows, columns) weights."""

    def __init__(self, matrices: Iterable[Tensor], momentum: float, weight_decay: float) -> None:
        self.parameters = list(matrices)
        self.momentum = momentum
        self.weight_decay = weight_decay
        self.state = [torch.zeros_like(matrix) for matrix in self.parameters]  # The velocities.

    @torch.no_grad()
    def step(self, rate: float) -> None:
        """Update the matrices from their gradients, at the learning rate `rate`."""
        matrices_by_shape: dict[torch.Size, list[Tensor]] = defaultdict(list)
        directions_by_shape: dict[torch.Size, list[Tensor]] = defaultdict(list)
        for matrix, velocity in zip(self.parameters, self.state, strict=True):
            gradient = _gradient(matrix)
            velocity.lerp_(gradient, 1 - self.momentum)
            matrices_by_shape[matrix.shape].append(matrix)
            directions_by_shape[matrix.shape].append(gradient.lerp(velocity, self.momentum))

        # Matrices of one shape are orthogonalised as one batch.
        for shape, matrices in matrices_by_shape.items():
            directions = torch.stack(directions_by_shape[shape]).flatten(0, -3)  # (batch, rows, columns)
            updates = _orthogonalise(directions).reshape(-1, *shape)
            step_size = rate * _ADAMW_UPDATE_RMS * math.sqrt(max(shape[-2:]))
            for matrix, update in zip(matrices, updates, strict=True):
                matrix.mul_(1 - rate * self.weight_decay)
                matrix.add_(update, alpha=-step_size)


def _gradient(parameter: Tensor) -> Tensor:
    """Return the parameter's gradient, which is zero if the loss did not depend on it."""
    if parameter.grad is None:
        return torch.zeros_like(parameter)
    return parameter.grad


def _orthogonalise(x: Tensor) -> Tensor:
    """Bring the singular values of (batch, rows, columns) matrices near 1, by Newton-Schulz iteration."""
    if x.shape[1] > x.shape[2]:  # The Gram matrix of the transpose is smaller.
        return _orthogonalise(x.mT).mT
    x = x / (torch.linalg.matrix_norm(x, keepdim=True) + 1e-12)
    if has_bfloat16(x.device):
        x = x.to(torch.bfloat16)
    x = x.contiguous()
    a, b, c = _NEWTON_SCHULZ_COEFFICIENTS
    for _ in range(_NEWTON_SCHULZ_STEPS):
        gram = x @ x.mT
        polynomial = torch.baddbmm(gram, gram, gram, beta=b, alpha=c)  # b·gram + c·gram²
        x = torch.baddbmm(x, polynomial, x, beta=a)  # a·x + polynomial @ x
    return x.float().contiguous()

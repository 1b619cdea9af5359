"""TabNet (Arik and Pfister 2019, arXiv:1908.07442): decisions in turn, each on a sparse choice of columns."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from tabatlas.networks.backbone import Backbone, Labels, Layout
from tabatlas.networks.stacked import StackedLinear, layer_norm, uniform

_HIDDEN_SHARE = 0.3
"""The share of the columns that pretraining hides."""


def sparsemax(scores: Tensor) -> Tensor:
    """The nearest point of the simplex along the last axis (Martins and Astudillo 2016). Most of it is exactly 0."""
    with torch.no_grad():
        ranks = torch.arange(1, scores.shape[-1] + 1, device=scores.device)
        threshold = ((scores.sort(descending=True).values.cumsum(-1) - 1) / ranks).amax(-1, keepdim=True)
        kept = (scores > threshold).to(scores.dtype)
    return kept * (scores - ((scores * kept).sum(-1, keepdim=True) - 1) / kept.sum(-1, keepdim=True))


class _Gated(nn.Module):
    """A gated linear unit. Layer norm stands in for ghost batch norm, so that a row does not depend on its batch."""

    def __init__(self, copies: int, inputs: int, outputs: int, generator: torch.Generator) -> None:
        super().__init__()
        self.linear = StackedLinear(copies, inputs, 2 * outputs, generator)

    def forward(self, x: Tensor) -> Tensor:
        return F.glu(layer_norm(self.linear(x)))


class _Decided(NamedTuple):
    """(decisions, C, rows, ...): each decision's vector, and its mask over the columns."""

    vectors: Tensor
    masks: Tensor


class TabNet(Backbone):
    """`owners` gives the column that each input comes from. A mask covers all of a column's inputs at once."""

    owners: Tensor

    def __init__(
        self,
        layout: Layout,
        generator: torch.Generator,
        width: int,
        decisions: int,
        relaxation: float,
        sparsity: float,
        owners: list[int],
        columns: int,
    ) -> None:
        super().__init__()
        copies, self.relaxation, self.sparsity = layout.copies, relaxation, sparsity
        self.register_buffer("owners", F.one_hot(torch.tensor(owners), columns).T.float(), persistent=False)
        self.shared = _Gated(copies, layout.inputs, 2 * width, generator)
        self.own = nn.ModuleList(_Gated(copies, 2 * width, 2 * width, generator) for _ in range(decisions + 1))
        # Choices start nearly even: a column that a mask has dropped gets no gradient to win it back.
        self.choices = nn.ParameterList(
            uniform(generator, 0.1 / columns, copies, width, columns) for _ in range(decisions)
        )
        self.head = StackedLinear(copies, width, layout.outputs, generator)
        self.decoder = StackedLinear(copies, width * decisions, layout.inputs, generator)

    def _decide(self, x: Tensor, allowed: Tensor | float = 1.0) -> _Decided:
        vectors, masks, seen = [], [], x
        for choice, own in zip([*self.choices, None], self.own, strict=True):
            hidden = self.shared(seen)
            vector, steering = (hidden + own(hidden)).chunk(2, -1)
            vectors.append(F.relu(vector))
            if choice is not None:
                scores = (steering @ choice).float() * len(self.owners) ** -0.5
                masks.append(sparsemax(scores * allowed))
                allowed = allowed * (self.relaxation - masks[-1])
                seen = x * (masks[-1] @ self.owners) * len(self.owners) ** 0.5
        return _Decided(torch.stack(vectors[1:]), torch.stack(masks))

    def training_forward(self, x: Tensor, labels: Labels | None = None) -> tuple[Tensor, Tensor]:
        vectors, masks = self._decide(x)
        entropy = -(masks * (masks + 1e-10).log()).sum(-1).mean((0, 2)).sum()
        return self.head(vectors.sum(0)).float()[:, None], self.sparsity * entropy

    def forward(self, x: Tensor) -> Tensor:
        return self.training_forward(x)[0]

    def masks(self, x: Tensor) -> Tensor:
        """Each decision's mask counts by the size of that decision."""
        vectors, masks = self._decide(x)
        return F.normalize((masks * (vectors.sum(-1, keepdim=True) + 1e-9)).sum(0), p=1, dim=-1)

    def reconstruction_loss(self, x: Tensor, noise: Tensor) -> Tensor:
        """Restore hidden columns from the others, in units of their spread in the batch."""
        shown = (noise[..., self.owners.argmax(1)] > _HIDDEN_SHARE).float()
        hidden = 1 - (shown @ self.owners).float()
        vectors = self._decide(x * (1 - hidden).to(x.dtype), shown).vectors
        spread, centre = torch.std_mean(x.detach().float(), 1, keepdim=True)
        misses = self.decoder(vectors.permute(1, 2, 0, 3).flatten(2)).float() - (x.detach() - centre) / (spread + 1e-3)
        return ((misses.square() * hidden).sum((1, 2)) / hidden.sum((1, 2)).clamp(min=1)).sum()

"""TabR (Gorishniy et al. 2023, arXiv:2307.14338): a row reads the labels of the training rows most like it.

In training, the first `asking` rows of a large batch retrieve from the rest of it, so a step costs the same however
long the table is. To predict, a row retrieves from all the remembered rows.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from tabatlas.networks.backbone import Backbone, Labels, Layout
from tabatlas.networks.stacked import StackedLinear, layer_norm, uniform

_NEVER = -1e9
_GROUP, _TILE = 16, 1 << 20


class _Pool(NamedTuple):
    """Rows to retrieve from. `offsets` is minus each key's squared length, or _NEVER for padding."""

    keys: Tensor
    labels: Tensor
    offsets: Tensor
    rows: Tensor | None = None


def _nearest(asking: Tensor, keys: Tensor, offsets: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """(C, rows, count) closenesses and positions, found in tiles that stay in the cache."""
    asking, keys = F.pad(2 * asking, (0, 1), value=1), torch.cat([keys.mT, offsets], 1)
    size = max(32, _TILE // keys.shape[2]) if keys.is_cpu else asking.shape[1]
    found = [_largest(tile @ own, count) for rows, own in zip(asking, keys, strict=True) for tile in rows.split(size)]
    closeness, positions = (torch.cat(parts).view(*asking.shape[:2], -1) for parts in zip(*found, strict=True))
    return closeness, positions


def _largest(scores: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """`topk` along the last axis. The best scores lie in the groups with the best maxima, which are quick to find."""
    length = scores.shape[-1]
    groups = length // _GROUP
    if groups < 3 * count:
        return scores.topk(min(count, length), sorted=False)
    best = scores[..., : groups * _GROUP].unflatten(-1, (_GROUP, groups)).amax(-2).topk(count, sorted=False).indices
    members = (best[..., None] + torch.arange(_GROUP, device=best.device) * groups).flatten(-2)
    rest = torch.arange(groups * _GROUP, length, device=best.device).expand(*best.shape[:-1], -1)
    candidates = torch.cat([members, rest], -1)
    values, places = scores.gather(-1, candidates).topk(count, sorted=False)
    return values, candidates.gather(-1, places)


class TabR(Backbone):
    """Its buffers are a pool of `memory` rows."""

    retrieves_rows = True
    keys: Tensor
    labels: Tensor
    offsets: Tensor

    def __init__(
        self,
        layout: Layout,
        generator: torch.Generator,
        width: int,
        neighbours: int,
        asking: int,
        memory: int,
        classes: bool,
    ) -> None:
        super().__init__()
        copies, self.neighbours, self.classes = layout.copies, neighbours, classes
        keyed = max(width // 2, 1)
        self.asking, self.vectors_per_row = asking, 1 + neighbours // 4
        self.encoder, self.key = (
            StackedLinear(copies, layout.inputs, width, generator),
            StackedLinear(copies, width, keyed, generator),
        )
        self.meanings = uniform(generator, 1, copies, layout.outputs, width)
        self.compare, self.correct = (StackedLinear(copies, size, width, generator) for size in (keyed, width))
        self.predictor = nn.Sequential(
            StackedLinear(copies, width, 2 * width, generator),
            nn.ReLU(),
            StackedLinear(copies, 2 * width, width, generator),
        )
        self.head = StackedLinear(copies, width, layout.outputs, generator)
        self.register_buffer("keys", torch.zeros(copies, memory, keyed))
        self.register_buffer("labels", torch.zeros(copies, memory, layout.outputs))
        self.register_buffer("offsets", torch.zeros(copies, 1, memory))

    def _as_labels(self, y: Tensor) -> Tensor:
        return F.one_hot(y, self.labels.shape[-1]).float() if self.classes else y[..., None]

    def _answer(self, hidden: Tensor, own: Tensor, pool: _Pool, own_rows: Tensor | None = None) -> Tensor:
        """`own` are the asking rows' keys. Rows of the pool that have their numbers in `own_rows` are barred."""
        (copies, rows, width), (keys, labels, offsets, pool_rows) = own.shape, pool
        with torch.no_grad(), torch.autocast(own.device.type, enabled=False):  # Small differences of large products.
            closeness, chosen = _nearest(own, keys, offsets, self.neighbours + (own_rows is not None))
            chosen = (chosen + torch.arange(copies, device=own.device)[:, None, None] * keys.shape[1]).flatten()
            barred = closeness < _NEVER / 2
            if own_rows is not None and pool_rows is not None:
                barred |= pool_rows.flatten()[chosen].view_as(barred) == own_rows[..., None]
        gaps = own[:, :, None] - keys.flatten(0, 1).index_select(0, chosen).view(copies, rows, -1, width)
        weights = ((-gaps.square().sum(-1)).masked_fill(barred, _NEVER).softmax(-1) * ~barred)[:, :, None]
        if own_rows is not None and self.classes:  # Dropout of neighbours. A row's place in the pool is already random.
            weights = weights * (chosen % 3 > 0).view_as(weights) * 1.5
        label = weights @ labels.flatten(0, 1).index_select(0, chosen).view(*barred.shape, -1)
        # The correction's last layer is linear, so it can wait until the neighbours are summed.
        corrections = weights @ F.relu(self.compare(gaps.flatten(1, 2))).view(*barred.shape, -1)
        hidden = hidden + label[:, :, 0] @ self.meanings + self.correct(corrections[:, :, 0])
        hidden = hidden + self.predictor(layer_norm(hidden))
        return self.head(F.relu(layer_norm(hidden))).float()[:, None]

    def training_forward(self, x: Tensor, labels: Labels) -> tuple[Tensor, float]:
        """A row may be in a batch twice, so it is kept from its own label by its number, not by its position."""
        keys, asking = self.key(hidden := self.encoder(x)).float(), slice(self.asking)
        pool = _Pool(keys, self._as_labels(labels.y), -keys.detach().square().sum(-1)[:, None], labels.rows)
        return self._answer(hidden[:, asking], keys[:, asking], pool, labels.rows[:, asking]), 0.0

    def store_candidates(self, x: Tensor, y: Tensor, present: Tensor) -> None:
        self.keys, self.labels = self.key(self.encoder(x)), self._as_labels(y)
        self.offsets = (-self.keys.square().sum(-1)).masked_fill(~present, _NEVER)[:, None]

    def forward(self, x: Tensor) -> Tensor:
        hidden = self.encoder(x)
        return self._answer(hidden, self.key(hidden).float(), _Pool(self.keys, self.labels, self.offsets))

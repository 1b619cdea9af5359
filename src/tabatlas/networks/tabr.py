"""TabR (Gorishniy et al. 2023, arXiv:2307.14338): a row is predicted from the labels of similar training rows.

The row to predict is the query. The training rows that it may retrieve are the candidates, and those whose keys lie
nearest to its own key are its neighbours.

In training, the first rows of a large batch are the queries and the whole batch supplies the candidates, so a step
costs the same however long the table is. In prediction, all the stored rows are candidates. In the shapes, C counts
the copies of the network (see `stacked.py`).
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from tabatlas import defaults
from tabatlas.networks.backbone import Backbone, Labels, Layout
from tabatlas.networks.stacked import StackedLinear, layer_norm, uniform

_MASKED_SCORE = -1e9
"""The score of a candidate that must not be retrieved."""

_TILE_SCORES = 1 << 20
"""How many scores are computed at once on a CPU, so that they stay in its cache."""

_MIN_TILE_QUERIES = 32
_GROUP_SIZE = 16
"""How many scores `_largest` rules out at once."""


class _Candidates(NamedTuple):
    """The rows that queries retrieve from.

    Attributes:
        keys: (C, candidates, key width).
        labels: (C, candidates, outputs). Classes are one-hot.
        offsets: (C, 1, candidates): minus each key's squared length, or `_MASKED_SCORE` for padding.
        row_ids: (C, candidates), in training only. The first ones are the ids of the queries.
    """

    keys: Tensor
    labels: Tensor
    offsets: Tensor
    row_ids: Tensor | None = None


class TabR(Backbone):
    """The TabR network. Its buffers `keys`, `labels` and `offsets` hold the candidates for prediction.

    In the paper's terms, `meanings` is the label embedding, and `compare` and `correct` are the two layers of the
    correction T. Saved models depend on these names, and on those of the arguments.

    Args:
        width: The width of a row's hidden vector.
        neighbours: How many neighbours a query retrieves.
        asking: How many rows of a training batch are queries.
        memory: How many candidates are stored for prediction.
        classes: Whether the labels are class codes rather than numbers.
    """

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
        copies = layout.copies
        key_width = max(width // 2, 1)
        self.neighbour_count = neighbours
        self.queries_per_batch = asking
        self.is_classifier = classes
        self.vectors_per_row = 1 + neighbours // 4
        self.encoder = StackedLinear(copies, layout.inputs, width, generator)
        self.key = StackedLinear(copies, width, key_width, generator)
        self.meanings = uniform(generator, 1, copies, layout.outputs, width)
        self.compare = StackedLinear(copies, key_width, width, generator)
        self.correct = StackedLinear(copies, width, width, generator)
        self.predictor = nn.Sequential(
            StackedLinear(copies, width, 2 * width, generator),
            nn.ReLU(),
            StackedLinear(copies, 2 * width, width, generator),
        )
        self.head = StackedLinear(copies, width, layout.outputs, generator)
        self.register_buffer("keys", torch.zeros(copies, memory, key_width))
        self.register_buffer("labels", torch.zeros(copies, memory, layout.outputs))
        self.register_buffer("offsets", torch.zeros(copies, 1, memory))

    def forward(self, x: Tensor) -> Tensor:
        """Map (C, rows, inputs) to (C, 1, rows, outputs), retrieving from the stored candidates."""
        hidden = self.encoder(x)
        query_keys = self.key(hidden).float()
        return self._predict(hidden, query_keys, _Candidates(self.keys, self.labels, self.offsets))

    def training_forward(self, x: Tensor, labels: Labels) -> tuple[Tensor, float]:
        """Predict the first rows of the batch, retrieving from the whole batch. There is no penalty."""
        hidden = self.encoder(x)
        keys = self.key(hidden).float()
        offsets = -keys.detach().square().sum(-1)
        candidates = _Candidates(keys, self._encode_labels(labels.y), offsets[:, None], labels.rows)
        queries = slice(self.queries_per_batch)
        return self._predict(hidden[:, queries], keys[:, queries], candidates), 0.0

    def store_candidates(self, x: Tensor, y: Tensor, present: Tensor) -> None:
        self.keys = self.key(self.encoder(x))
        self.labels = self._encode_labels(y)
        offsets = -self.keys.square().sum(-1)
        self.offsets = offsets.masked_fill(~present, _MASKED_SCORE)[:, None]

    def _encode_labels(self, y: Tensor) -> Tensor:
        if self.is_classifier:
            return F.one_hot(y, self.labels.shape[-1]).float()
        return y[..., None]

    def _predict(self, hidden: Tensor, query_keys: Tensor, candidates: _Candidates) -> Tensor:
        """Predict queries from their (C, queries, width) hidden vectors and (C, queries, key width) keys."""
        positions, is_masked = self._retrieve(query_keys, candidates)  # Both (C, queries, neighbours).
        differences = query_keys[:, :, None] - _gather(candidates.keys, positions)

        similarities = -differences.square().sum(-1)
        weights = similarities.masked_fill(is_masked, _MASKED_SCORE).softmax(-1)
        weights = weights * ~is_masked  # Softmax alone gives weight to masked neighbours if there are no others.
        is_training = candidates.row_ids is not None
        if is_training and self.is_classifier:
            weights = _drop_neighbours(weights, positions)
        weights = weights[:, :, None]  # (C, queries, 1, neighbours)

        mean_label = weights @ _gather(candidates.labels, positions)
        corrections = F.relu(self.compare(differences.flatten(1, 2))).view(*positions.shape, -1)
        # The correction's last layer is linear, so it is applied once to the mean instead of to each neighbour.
        mean_correction = weights @ corrections
        hidden = hidden + mean_label[:, :, 0] @ self.meanings
        hidden = hidden + self.correct(mean_correction[:, :, 0])

        hidden = hidden + self.predictor(layer_norm(hidden))
        outputs = self.head(F.relu(layer_norm(hidden))).float()
        return outputs[:, None]

    @torch.no_grad()
    def _retrieve(self, query_keys: Tensor, candidates: _Candidates) -> tuple[Tensor, Tensor]:
        """Find each query's neighbours. Return their positions for `_gather`, and which of them must be ignored."""
        copies, queries, _ = query_keys.shape
        count = self.neighbour_count
        if candidates.row_ids is not None:
            count += 1  # In training, the nearest candidate is the query itself.
        # The scores are small differences of large products, which bfloat16 would lose.
        with torch.autocast(query_keys.device.type, enabled=False):
            scores, positions = _nearest(query_keys, candidates, count)
        copy_starts = torch.arange(copies, device=query_keys.device) * candidates.keys.shape[1]
        positions = positions + copy_starts[:, None, None]

        is_masked = scores < _MASKED_SCORE / 2
        if candidates.row_ids is not None:
            # A query must not read its own label. A row may be in a batch twice, so ids are compared, not positions.
            neighbour_ids = candidates.row_ids.flatten()[positions]
            is_masked |= neighbour_ids == candidates.row_ids[:, :queries, None]
        return positions, is_masked


def _gather(values: Tensor, positions: Tensor) -> Tensor:
    """Pick from (C, candidates, width) values, flattened over the copies, giving (C, queries, neighbours, width)."""
    picked = values.flatten(0, 1).index_select(0, positions.flatten())
    return picked.view(*positions.shape, -1)


def _drop_neighbours(weights: Tensor, positions: Tensor) -> Tensor:
    """Apply dropout to the neighbours. A row's position in a batch is already random, so it serves as the noise."""
    period = defaults.TABR_NEIGHBOUR_DROPOUT_PERIOD
    is_kept = positions % period > 0
    return weights * is_kept * (period / (period - 1))


def _nearest(query_keys: Tensor, candidates: _Candidates, count: int) -> tuple[Tensor, Tensor]:
    """Return the (C, queries, count) scores and positions of each query's nearest candidates.

    The score 2·q·k - |k|² ranks keys k as their distance from the query q does. Appending 1 to the query and the
    offset -|k|² to the key makes it a single matrix product.
    """
    copies, queries, _ = query_keys.shape
    extended_queries = F.pad(2 * query_keys, (0, 1), value=1)  # (C, queries, key width + 1)
    extended_keys = torch.cat([candidates.keys.mT, candidates.offsets], dim=1)  # (C, key width + 1, candidates)
    tile_size = queries
    if extended_keys.is_cpu:
        tile_size = max(_MIN_TILE_QUERIES, _TILE_SCORES // extended_keys.shape[2])

    scores = []
    positions = []
    for copy_queries, copy_keys in zip(extended_queries, extended_keys, strict=True):
        for tile in copy_queries.split(tile_size):
            tile_scores, tile_positions = _largest(tile @ copy_keys, count)
            scores.append(tile_scores)
            positions.append(tile_positions)
    return torch.cat(scores).view(copies, queries, -1), torch.cat(positions).view(copies, queries, -1)


def _largest(scores: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """Return the `count` largest scores along the last axis and their positions, like `topk` but sooner.

    The scores are dealt into groups. The largest scores must lie in the groups with the largest maxima, and maxima
    are quick to find, so only those groups are searched.
    """
    length = scores.shape[-1]
    groups = length // _GROUP_SIZE
    if groups < 3 * count:  # Too few groups would be ruled out.
        return scores.topk(min(count, length), sorted=False)

    # Group g holds the positions g, g + groups, g + 2 * groups and so on.
    grouped_length = groups * _GROUP_SIZE
    grouped = scores[..., :grouped_length].unflatten(-1, (_GROUP_SIZE, groups))
    best_groups = grouped.amax(-2).topk(count, sorted=False).indices
    member_offsets = torch.arange(_GROUP_SIZE, device=scores.device) * groups
    members = (best_groups[..., None] + member_offsets).flatten(-2)
    ungrouped = torch.arange(grouped_length, length, device=scores.device).expand(*scores.shape[:-1], -1)

    shortlist = torch.cat([members, ungrouped], dim=-1)
    values, places = scores.gather(-1, shortlist).topk(count, sorted=False)
    return values, shortlist.gather(-1, places)

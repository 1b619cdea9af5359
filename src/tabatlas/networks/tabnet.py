"""TabNet (Arik and Pfister 2019, arXiv:1908.07442): a series of decision steps, each on a sparse choice of columns.

A step's mask gives each column a share of attention, and most shares are exactly 0. In the shapes, C counts the
copies of the network (see `stacked.py`).
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from tabatlas import defaults
from tabatlas.networks.backbone import Backbone, Labels, Layout
from tabatlas.networks.stacked import StackedLinear, layer_norm, uniform


def sparsemax(scores: Tensor) -> Tensor:
    """Turn scores into shares that sum to 1 along the last axis, like softmax, but with exact zeros.

    The result is the projection onto the probability simplex (Martins and Astudillo 2016).
    """
    with torch.no_grad():
        ranks = torch.arange(1, scores.shape[-1] + 1, device=scores.device)
        cumulative = scores.sort(descending=True).values.cumsum(-1)
        threshold = ((cumulative - 1) / ranks).amax(-1, keepdim=True)
        support = (scores > threshold).to(scores.dtype)
    # The same threshold, computed from the support so that gradients need not pass through the sort.
    support_total = (scores * support).sum(-1, keepdim=True)
    threshold = (support_total - 1) / support.sum(-1, keepdim=True)
    return support * (scores - threshold)


class _GatedLinearUnit(nn.Module):
    """A GLU block. Layer norm replaces the paper's ghost batch norm, so that a row does not depend on its batch."""

    def __init__(self, copies: int, inputs: int, outputs: int, generator: torch.Generator) -> None:
        super().__init__()
        self.linear = StackedLinear(copies, inputs, 2 * outputs, generator)

    def forward(self, x: Tensor) -> Tensor:
        return F.glu(layer_norm(self.linear(x)))


class _Steps(NamedTuple):
    """What the decision steps produce: (steps, C, rows, width) decisions and (steps, C, rows, columns) masks."""

    decisions: Tensor
    masks: Tensor


class TabNet(Backbone):
    """The TabNet encoder, with a head for predictions and a decoder for pretraining.

    In the paper's terms, `shared` and `own` are the shared and the step-dependent layers of the feature
    transformer, and `choices` are the attentive transformers. Saved models depend on these names.

    Args:
        width: The width of a step's decision vector.
        decisions: The number of decision steps.
        relaxation: The paper's gamma. At 1 a column can serve only one step; higher values let it be reused.
        sparsity: The weight of the masks' entropy in the loss.
        owners: The column that each input comes from. A mask covers all of a column's inputs at once.
        columns: The number of columns.
    """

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
        copies = layout.copies
        self.relaxation = relaxation
        self.sparsity = sparsity
        inputs_of_column = F.one_hot(torch.tensor(owners), columns).T.float()  # (columns, inputs)
        self.register_buffer("owners", inputs_of_column, persistent=False)
        self.shared = _GatedLinearUnit(copies, layout.inputs, 2 * width, generator)
        # There is one more than there are steps: the first only prepares the first mask.
        self.own = nn.ModuleList(
            _GatedLinearUnit(copies, 2 * width, 2 * width, generator) for _ in range(decisions + 1)
        )
        # Masks start nearly uniform, because a column that a mask has dropped gets no gradient to bring it back.
        bound = defaults.TABNET_ATTENTION_INITIAL_SCALE / columns
        self.choices = nn.ParameterList(uniform(generator, bound, copies, width, columns) for _ in range(decisions))
        self.head = StackedLinear(copies, width, layout.outputs, generator)
        self.decoder = StackedLinear(copies, width * decisions, layout.inputs, generator)

    def forward(self, x: Tensor) -> Tensor:
        """Map (C, rows, inputs) to (C, 1, rows, outputs)."""
        return self._predict(self._run_steps(x).decisions)

    def training_forward(self, x: Tensor, labels: Labels) -> tuple[Tensor, Tensor]:
        """Return the outputs, and a penalty on the masks' entropy that makes them sparse."""
        decisions, masks = self._run_steps(x)
        entropies = -(masks * (masks + 1e-10).log()).sum(-1)  # (steps, C, rows)
        entropy = entropies.mean((0, 2)).sum()
        return self._predict(decisions), self.sparsity * entropy

    def masks(self, x: Tensor) -> Tensor:
        """Return the (C, rows, columns) aggregate mask, in which a step counts by the size of its decision."""
        decisions, masks = self._run_steps(x)
        step_weights = decisions.sum(-1, keepdim=True) + 1e-9  # (steps, C, rows, 1)
        aggregate = (masks * step_weights).sum(0)
        return F.normalize(aggregate, p=1, dim=-1)

    def reconstruction_loss(self, x: Tensor, noise: Tensor) -> Tensor:
        """Hide random cells, and return the squared error of restoring them, standardised within the batch."""
        first_inputs = self.owners.argmax(1)  # One input of each column, whose noise decides for the column.
        visible_columns = (noise[..., first_inputs] > defaults.TABNET_PRETRAINING_MASK_SHARE).float()
        is_hidden = 1 - (visible_columns @ self.owners).float()  # (C, rows, inputs)
        masked = x * (1 - is_hidden).to(x.dtype)

        decisions = self._run_steps(masked, prior=visible_columns).decisions
        side_by_side = decisions.permute(1, 2, 0, 3).flatten(2)  # (C, rows, steps * width)
        reconstruction = self.decoder(side_by_side).float()

        std, mean = torch.std_mean(x.detach().float(), 1, keepdim=True)
        target = (x.detach() - mean) / (std + 1e-3)
        squared_errors = (reconstruction - target).square() * is_hidden
        hidden_counts = is_hidden.sum((1, 2)).clamp(min=1)  # (C,)
        return (squared_errors.sum((1, 2)) / hidden_counts).sum()

    def _run_steps(self, x: Tensor, prior: Tensor | float = 1.0) -> _Steps:
        """Run the decision steps. `prior` is the paper's prior scale: how far each column may still be used."""
        columns = len(self.owners)
        decisions = []
        masks = []
        _, attention_input = self._transform(x, step=0)
        for step, attention_weight in enumerate(self.choices, start=1):
            scores = (attention_input @ attention_weight).float() * columns**-0.5
            mask = sparsemax(scores * prior)  # (C, rows, columns)
            prior = prior * (self.relaxation - mask)
            masked = x * (mask @ self.owners) * columns**0.5
            decision, attention_input = self._transform(masked, step)
            decisions.append(decision)
            masks.append(mask)
        return _Steps(torch.stack(decisions), torch.stack(masks))

    def _transform(self, x: Tensor, step: int) -> tuple[Tensor, Tensor]:
        """Apply a step's feature transformer. Return its decision, and the vector that chooses the next mask."""
        hidden = self.shared(x)
        hidden = hidden + self.own[step](hidden)
        decision, attention_input = hidden.chunk(2, dim=-1)
        return F.relu(decision), attention_input

    def _predict(self, decisions: Tensor) -> Tensor:
        outputs = self.head(decisions.sum(0)).float()
        return outputs[:, None]

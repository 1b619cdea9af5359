"""`Diagnostics`: what validation showed. It is saved with the model, so a report can be written without the table."""

from dataclasses import dataclass, field
from functools import partial

import numpy as np
import pandas as pd

from tabatlas import defaults
from tabatlas.blend.ensemble import Blend
from tabatlas.core.metrics import Metric
from tabatlas.core.state import State
from tabatlas.diagnostics import findings
from tabatlas.diagnostics.importance import Importance, permutation_importance
from tabatlas.diagnostics.leaderboard import LeaderboardRow
from tabatlas.learners.problem import Problem
from tabatlas.model.fitted import FittedModel


@dataclass(frozen=True)
class HeldOutSample:
    """Some held-out rows' coded targets, the blend's outputs for them, and their weights. The report draws these."""

    y: np.ndarray
    outputs: np.ndarray
    weights: np.ndarray


@dataclass(frozen=True)
class Diagnostics:
    """What `AtlasRegressor` and `AtlasClassifier` hold after a fit, as `diagnostics_`.

    Attributes:
        validation: The held-out rows in words, such as "5 folds".
        training_rows: How many rows the model learned from.
        leaderboard: The blend first, and then the learners from the most accurate down.
        unseen_shares: For each column that has levels, the share of held-out rows whose level was unseen.
        level_cautions: A sentence for each category column that has few rows in each level.
    """

    metric: Metric = field(repr=False)
    validation: str
    training_rows: int
    leaderboard: tuple[LeaderboardRow, ...]
    held_out: HeldOutSample = field(repr=False)
    unseen_shares: np.ndarray = field(repr=False)
    level_cautions: tuple[str, ...] = field(repr=False)
    importance: Importance = field(repr=False)

    @property
    def verdict(self) -> list[str]:
        """In plain words: how good the model is, and how that was found."""
        return findings.verdict(self.leaderboard, self.metric, self.training_rows, self.validation)

    @property
    def cautions(self) -> list[str]:
        """Likely leaks of the target, and category columns with few rows a level."""
        return [*findings.leaks(self.leaderboard, self.metric, self.importance.ranked()), *self.level_cautions]

    def leaderboard_table(self) -> pd.DataFrame:
        """The leaderboard as the estimators' `leaderboard_` gives it."""
        return pd.DataFrame([row.state() for row in self.leaderboard]).astype({"score": float})

    def state(self) -> State:
        return {
            "validation": self.validation,
            "training_rows": self.training_rows,
            "leaderboard": [row.state() for row in self.leaderboard],
            "held_out": {"y": self.held_out.y, "outputs": self.held_out.outputs, "weights": self.held_out.weights},
            "unseen_shares": self.unseen_shares,
            "importance": self.importance.values(),
        }

    @classmethod
    def restore(cls, state: State, model: FittedModel) -> "Diagnostics":
        sample = state["held_out"]
        return cls(
            metric=model.task.metric,
            validation=state["validation"],
            training_rows=state["training_rows"],
            leaderboard=tuple(LeaderboardRow.restore(row) for row in state["leaderboard"]),
            held_out=HeldOutSample(sample["y"], sample["outputs"], sample["weights"]),
            unseen_shares=state["unseen_shares"],
            level_cautions=findings.sparse_levels(model, state["unseen_shares"]),
            importance=Importance(model.encoder.fields.names, state["importance"]),
        )


def diagnose(
    model: FittedModel, problem: Problem, blend: Blend, leaderboard: tuple[LeaderboardRow, ...]
) -> Diagnostics:
    """Gather what the held-out predictions show."""
    rng = np.random.default_rng(problem.seed)
    size = min(defaults.DIAGNOSTICS_MAX_ROWS, defaults.DIAGNOSTICS_MAX_OUTPUTS // problem.task.outputs)
    sample = rng.permutation(len(blend.held_out))[:size]
    rows = problem.validation.held_out[sample]
    held_out = HeldOutSample(problem.y[rows], blend.held_out[sample].astype(np.float32), problem.weights[rows])

    # The last split's fold models have not seen these rows.
    unseen_by_fold_model = rng.permutation(problem.splits[-1].valid)[: defaults.DIAGNOSTICS_MAX_ROWS]
    measure_importance = partial(
        permutation_importance,
        blend.fold_model,
        problem.task,
        problem.fields,
        problem.rows[unseen_by_fold_model],
        problem.y[unseen_by_fold_model],
        problem.weights[unseen_by_fold_model],
        defaults.IMPORTANCE_SECONDS,
    )
    unseen_shares = model.unseen_rows / len(blend.held_out)
    return Diagnostics(
        metric=problem.task.metric,
        validation=problem.validation.description,
        training_rows=problem.n_rows,
        leaderboard=leaderboard,
        held_out=held_out,
        unseen_shares=unseen_shares,
        level_cautions=findings.sparse_levels(model, unseen_shares),
        importance=Importance(problem.fields.names, measure_importance),
    )

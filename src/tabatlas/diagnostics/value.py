"""`Diagnostics`: what validation showed. It is saved with the model, so a report can be written without the table."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from tabatlas import defaults
from tabatlas.blend.ensemble import Blend
from tabatlas.core.metrics import Metric
from tabatlas.core.state import State
from tabatlas.diagnostics import findings
from tabatlas.diagnostics.charts import Charts, HeldOutSample
from tabatlas.diagnostics.deferred import Deferred
from tabatlas.diagnostics.importance import Importance, PermutationTest, rows_to_shuffle
from tabatlas.diagnostics.leaderboard import LeaderboardRow
from tabatlas.diagnostics.leaks import LeakSearch
from tabatlas.diagnostics.standard_errors import Jackknife
from tabatlas.learners.problem import Problem
from tabatlas.model.fitted import FittedModel

_LEADERBOARD_COLUMNS = ["model", "score", "weight", "seconds", "note", "standard_error"]


@dataclass(frozen=True)
class Diagnostics:
    """What `AtlasRegressor` and `AtlasClassifier` hold after a fit, as `diagnostics_`.

    Attributes:
        validation: The held-out rows in words, such as "5 folds".
        training_rows: How many rows the model learned from.
        leaderboard: The blend first, and then the learners from the most accurate down.
        unseen_shares: For each column that has levels, the share of held-out rows whose level was unseen.
        level_cautions: A sentence for each category column that has few rows in each level.
        remarks: Sentences from the fit that end the verdict.
        fit_cautions: Sentences from the fit that are among the cautions.
    """

    metric: Metric = field(repr=False)
    validation: str
    training_rows: int
    leaderboard: tuple[LeaderboardRow, ...]
    charts: Charts = field(repr=False)
    unseen_shares: np.ndarray = field(repr=False)
    level_cautions: tuple[str, ...] = field(repr=False)
    deferred_importance: Deferred[Importance] = field(repr=False)
    deferred_leaks: Deferred[tuple[str, ...]] = field(repr=False)
    remarks: tuple[str, ...] = field(repr=False)
    fit_cautions: tuple[str, ...] = field(repr=False)

    @property
    def verdict(self) -> list[str]:
        """In plain words: how good the model is, and how that was found."""
        return [*findings.verdict(self.leaderboard, self.metric, self.training_rows, self.validation), *self.remarks]

    @property
    def cautions(self) -> list[str]:
        """Likely leaks of the target, category columns with few rows a level, and what else the fit noticed."""
        return [*self.deferred_leaks.get(), *self.level_cautions, *self.fit_cautions]

    @property
    def importance(self) -> Importance:
        """Each column's importance on held-out rows. It is measured on first use."""
        return self.deferred_importance.get()

    def leaderboard_table(self) -> pd.DataFrame:
        """The leaderboard as the estimators' `leaderboard_` gives it."""
        table = pd.DataFrame([row.state() for row in self.leaderboard], columns=_LEADERBOARD_COLUMNS)
        return table.astype({"score": float, "standard_error": float})

    def state(self) -> State:
        return {
            "validation": self.validation,
            "training_rows": self.training_rows,
            "leaderboard": [row.state() for row in self.leaderboard],
            "charts": self.charts.state(),
            "unseen_shares": self.unseen_shares,
            "importance": self.importance.state(),
            "leaks": list(self.deferred_leaks.get()),
            "remarks": list(self.remarks),
            "cautions": list(self.fit_cautions),
        }

    @classmethod
    def restore(cls, state: State, model: FittedModel) -> "Diagnostics":
        return cls(
            metric=model.task.metric,
            validation=state["validation"],
            training_rows=state["training_rows"],
            leaderboard=tuple(LeaderboardRow.restore(row) for row in state["leaderboard"]),
            charts=Charts.restore(state["charts"]),
            unseen_shares=state["unseen_shares"],
            level_cautions=findings.sparse_levels(model, state["unseen_shares"]),
            deferred_importance=Deferred(Importance.restore(state["importance"], model.encoder.fields.names)),
            deferred_leaks=Deferred(tuple(state["leaks"])),
            remarks=tuple(state["remarks"]),
            fit_cautions=tuple(state["cautions"]),
        )


def diagnose(
    model: FittedModel,
    problem: Problem,
    blend: Blend,
    leaderboard: tuple[LeaderboardRow, ...],
    remarks: tuple[str, ...] = (),
    cautions: tuple[str, ...] = (),
) -> Diagnostics:
    """Gather what the held-out predictions show. `remarks` end the verdict, and `cautions` end the cautions."""
    rng = np.random.default_rng(problem.seed)
    unseen_shares = model.unseen_rows / len(blend.held_out)
    return Diagnostics(
        metric=problem.task.metric,
        validation=problem.validation.description,
        training_rows=len(problem.validation.all_rows.train),
        leaderboard=leaderboard,
        charts=Charts.of(problem.task, _held_out_sample(problem, blend, rng), problem.y, problem.keep_rows),
        unseen_shares=unseen_shares,
        level_cautions=findings.sparse_levels(model, unseen_shares),
        deferred_importance=_deferred_importance(problem, blend, rng),
        deferred_leaks=Deferred(LeakSearch.of(problem).cautions),
        remarks=remarks,
        fit_cautions=cautions,
    )


def _held_out_sample(problem: Problem, blend: Blend, rng: np.random.Generator) -> HeldOutSample:
    """A row that was held out several times is taken once."""
    size = min(defaults.DIAGNOSTICS_MAX_ROWS, defaults.DIAGNOSTICS_MAX_OUTPUTS // problem.task.outputs)
    shuffled = rng.permutation(len(blend.held_out))[:size]
    _, first_places = np.unique(problem.validation.held_out[shuffled], return_index=True)
    sample = shuffled[np.sort(first_places)]
    rows = problem.validation.held_out[sample]
    return HeldOutSample(problem.y[rows], blend.held_out[sample], problem.weights[rows], problem.validation.units[rows])


def _deferred_importance(problem: Problem, blend: Blend, rng: np.random.Generator) -> Deferred[Importance]:
    """It is measured on the last split's fold models, with rows that they have not seen."""
    rows = rng.permutation(problem.splits[-1].valid)[: rows_to_shuffle(problem.fields)]
    if not problem.keep_rows and len(rows) < defaults.PRIVACY_MIN_ROWS:
        return Deferred(Importance.unmeasured(problem.fields.names))
    jackknife = Jackknife.of(problem.validation, rows, problem.weights[rows])
    test = PermutationTest(
        blend.fold_model, problem.task, problem.fields, problem.rows[rows], problem.y[rows], jackknife
    )
    return Deferred(test.importance)

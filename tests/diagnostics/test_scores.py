"""Standard errors, and what the verdict may claim."""

from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from tabatlas import AtlasClassifier, load
from tabatlas.blend.ensemble import fit_ensemble
from tabatlas.blend.running import run_plan
from tabatlas.core.deadline import CUT_BY_CLOCK, Deadline
from tabatlas.core.metrics import METRICS
from tabatlas.diagnostics.findings import verdict
from tabatlas.diagnostics.leaderboard import LeaderboardRow, make_leaderboard
from tabatlas.diagnostics.standard_errors import Jackknife
from tabatlas.planning.planner import PlanRequest, make_plan


def jackknife(units, rows, weights, is_forecast=False):
    validation = SimpleNamespace(units=units, scheme=SimpleNamespace(is_forecast=is_forecast))
    return Jackknife.of(validation, rows, weights)


def predictions(metric, signal, noise):
    if metric.regression:
        return 20 + signal + noise, 20 + signal
    chance = 1 / (1 + np.exp(-1.6 * signal))
    return (signal + noise > 0).astype(int), np.column_stack([1 - chance, chance])


@pytest.mark.parametrize("group_size", [1, 8])
@pytest.mark.parametrize("metric", METRICS.values(), ids=METRICS)
def test_a_standard_error_is_the_spread_of_the_score_over_samples(metric, group_size):
    rng = np.random.default_rng(0)
    units = np.arange(480) // group_size
    scores, errors = [], []
    for _ in range(200):
        signal, noise = rng.normal(size=(2, 480))[:, units] + rng.normal(0, 0.3, (2, 480))
        scored = *predictions(metric, signal, noise), rng.exponential(size=480)
        scores.append(metric.measure(*scored))
        errors.append(jackknife(units, np.arange(480), scored[2]).standard_error(metric.influence(*scored)))
    assert np.mean(errors) == pytest.approx(np.std(scores), rel=0.15)


def test_the_influence_on_the_auc_of_many_classes_is_what_leaving_a_row_out_does():
    rng = np.random.default_rng(0)
    auc, y, weights = METRICS["roc_auc"], rng.integers(3, size=300), rng.uniform(0.5, 1.5, 300)
    outputs = (rng.random((300, 3)) + 0.3 * np.eye(3)[y]).round(1)
    without = [auc.measure(y, outputs, weights * (np.arange(300) != row)) for row in range(20)]
    falls = auc.measure(y, outputs, weights) - np.array(without)
    np.testing.assert_allclose(auc.influence(y, outputs, weights)[:20], falls, atol=5e-5)


def test_a_forecasts_standard_error_allows_for_errors_that_last():
    rng = np.random.default_rng(0)
    mae, moments, ones = METRICS["mae"], np.arange(600) // 5, np.ones(600)
    runs = jackknife(moments, np.arange(600), ones, is_forecast=True)
    scores, errors = [], []
    for _ in range(200):
        lasting = np.convolve(rng.normal(size=127), np.ones(8), "valid")[moments]
        scored = lasting + rng.normal(size=600), np.zeros(600), ones
        scores.append(mae.measure(*scored))
        errors.append(runs.standard_error(mae.influence(*scored)))
    assert np.mean(errors) == pytest.approx(np.std(scores), rel=0.2)


def test_a_row_that_is_held_out_again_adds_no_certainty():
    truth = np.random.default_rng(0).normal(size=50)

    def error(rows):
        weights = np.ones(len(rows))
        influence = METRICS["rmse"].influence(truth[rows], np.zeros(len(rows)), weights)
        return jackknife(np.arange(50), rows, weights).standard_error(influence)

    assert error(np.tile(np.arange(50), 3)) == pytest.approx(error(np.arange(50)))
    assert error(np.array([7, 7])) is None


def headline(blend=1.0, **trees):
    board = (
        LeaderboardRow("blend", blend, 1, 0, "", standard_error=0.05, gap_error=0),
        LeaderboardRow("mlp", 1.3, 0.5, 0, "", standard_error=0.05, gap_error=0.01),
        replace(LeaderboardRow("lightgbm", 1.25, 0.5, 0, "", standard_error=0.05, gap_error=0.01), **trees),
        LeaderboardRow("average", 2, 0, 0, "", standard_error=0.2, gap_error=0.03),
    )
    return verdict(board, METRICS["rmse"], 100, "5 folds")[0]


def test_the_verdict_claims_only_clear_wins_over_whole_learners():
    half = "This model has 50% less error than guessing the average"
    assert headline() == f"{half}, and 20% less error than boosted trees alone."
    assert headline(score=0.8) == f"{half}, and 25% more error than boosted trees alone."
    assert headline(score=1.04) == f"{half}, and cannot be told apart from boosted trees alone."
    assert headline(gap_error=0.2) == f"{half}, and cannot be told apart from boosted trees alone."
    assert headline(cut_short=True) == f"{half}."
    assert headline(blend=1.85).startswith("This model cannot be told apart from guessing the average")
    assert headline(blend=2.1).startswith("This model is no better than guessing the average")


def test_a_cut_or_a_reduced_plan_marks_a_learner_as_cut_short(problem_of, shops):
    problem = problem_of(*shops(80))
    plan = make_plan(problem, PlanRequest.of(["lightgbm"], None, None))
    outcomes = run_plan(plan, problem, Deadline())
    blend = fit_ensemble(problem, outcomes)
    trees = outcomes["lightgbm"]
    cut = outcomes | {"lightgbm": replace(trees, fitted=replace(trees.fitted, cuts=(CUT_BY_CLOCK,)))}

    def cut_short(plan, outcomes):
        return [row.model for row in make_leaderboard(problem, plan, outcomes, blend, 0) if row.cut_short]

    assert cut_short(plan, outcomes) == []
    assert cut_short(plan, cut) == cut_short(replace(plan, reduced=True), outcomes) == ["lightgbm"]


def test_the_average_has_an_auc_of_a_half_and_random_labels_give_no_win():
    rng = np.random.default_rng(0)
    model = AtlasClassifier(["lightgbm"], metric="roc_auc").fit(rng.normal(size=(203, 3)), rng.random(203) < 0.3)
    board = model.leaderboard_.set_index("model")
    assert board.columns.tolist() == ["score", "weight", "seconds", "note", "standard_error"]
    assert board.score["average"] == pytest.approx(0.5)
    assert board.standard_error["lightgbm"] == pytest.approx(0.044, rel=0.15)
    assert "less error" not in model.verdict_[0]


def test_an_older_file_has_no_standard_errors_and_says_so():
    model = load(Path(__file__).parents[1] / "data" / "format-3-forecast.atlas")
    assert model.leaderboard_.standard_error.isna().all()
    assert "with no standard error" in model.verdict_[0]

"""The plan follows from the table and the options. The clock and the memory may only cut work, and must say so."""

import itertools
from dataclasses import fields

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from tabatlas import AtlasError, AtlasRegressor, Embedding, LightGBM, defaults, load
from tabatlas.core.deadline import CUT_BY_CLOCK, Deadline
from tabatlas.learners.catalogue import find_learner
from tabatlas.learners.options import OPTIONS
from tabatlas.planning.planner import PlanRequest, make_plan
from tabatlas.planning.presets import PRESETS
from tabatlas.planning.second_stage import columns_interact


def plan_for(problem, preset=None, time_limit=None, models="auto"):
    return make_plan(problem, PlanRequest.of(models, preset, time_limit))


def efforts(plan):
    return {step.learner: step.effort for step in plan.steps}


def notes_of(model):
    return model.leaderboard_.set_index("model").note


@pytest.fixture(scope="module", params=[300, 8000, 60_000])
def problem(request, shops, problem_of):
    return problem_of(*shops(request.param), threads=2)


def test_each_preset_has_all_that_the_one_before_has():
    for smaller, larger in itertools.pairwise(PRESETS.values()):
        available = {member.learner: member.effort for member in larger.members}
        assert all(available[member.learner] >= member.effort for member in smaller.members)


def test_the_presets_choose_the_learners(shops, problem_of):
    problem = problem_of(*shops())
    fast, default, best = (plan_for(problem, preset) for preset in PRESETS)
    assert list(efforts(fast)) == ["additive", "lightgbm"]
    assert list(efforts(default)) == ["additive", "lightgbm", "kernel", "in-context", "tabr", "embedding"]
    assert efforts(best).keys() - efforts(default).keys() == {"ft-transformer"}
    assert [step.learner for step in default.steps + best.steps if step.second_stage] == ["tabr"]
    assert plan_for(problem) == default


def test_more_time_never_buys_less_and_a_plan_fits_its_limit(problem):
    limits = np.geomspace(0.01, 3000, 60)
    plans = [plan_for(problem, time_limit=limit) for limit in limits]
    for shorter, longer in itertools.pairwise(plans):
        assert all(efforts(longer)[name] >= effort for name, effort in efforts(shorter).items())
    for plan, limit in zip(plans, limits, strict=True):
        assert plan.seconds <= limit or "smallest plan" in plan.reason
        assert plan.reduced == (limit * defaults.PLAN_SHARE_OF_LIMIT < plan_for(problem).seconds)
    assert plans[-1] == plan_for(problem, "best")
    assert len({str(plan.steps) for plan in plans}) > 10


@pytest.mark.parametrize("preset", PRESETS)
def test_with_a_preset_a_generous_limit_changes_nothing_and_a_tight_one_reduces_it(problem, preset):
    unlimited = plan_for(problem, preset)
    assert plan_for(problem, preset, time_limit=2 * unlimited.seconds) == unlimited
    tight = plan_for(problem, preset, time_limit=unlimited.seconds / 2)
    assert tight.reduced
    assert tight.seconds < unlimited.seconds


def test_planning_reads_neither_the_clock_nor_the_free_memory(problem, monkeypatch):
    expected = plan_for(problem, time_limit=5)
    with monkeypatch.context() as patch:
        for name in "time.monotonic", "time.time", "time.perf_counter", "psutil.virtual_memory":
            patch.setattr(name, None)
        planned = plan_for(problem, time_limit=5)
    assert planned == expected


def test_the_costliest_named_learner_makes_way_when_nothing_else_fits(shops, notes):
    model = AtlasRegressor(["additive", "ft-transformer"], time_limit=0.01).fit(*shops())
    assert notes_of(model)["ft-transformer"] == "skipped: it would not fit in the time limit"
    assert notes_of(model)["blend"] == "the time limit reduced the plan"
    assert "ft-transformer skipped: it would not fit in the time limit." in notes


def test_a_busy_machine_gives_the_same_model_while_it_keeps_within_the_limit(shops, clock):
    X, y = shops(200)
    idle = AtlasRegressor(["lightgbm", "embedding"], time_limit=2).fit(X, y)
    clock.tick = 1e-6
    start = clock.now
    AtlasRegressor(["lightgbm", "embedding"], time_limit=2).fit(X, y)
    clock.tick *= 1.2 / (clock.now - start)  # The same fit now takes 1.2 s of the 2.
    busy = AtlasRegressor(["lightgbm", "embedding"], time_limit=2).fit(X, y)
    assert busy.plan_ == idle.plan_
    assert_array_equal(busy.predict(X), idle.predict(X))
    assert not notes_of(busy).str.contains("cut short|skipped").any()


def test_a_generous_limit_gives_the_presets_own_model(shops):
    X, y = shops(90)
    limited, unlimited = (AtlasRegressor(preset="default", time_limit=limit).fit(X, y) for limit in (200, None))
    assert limited.plan_ == unlimited.plan_
    assert_array_equal(limited.predict(X), unlimited.predict(X))


def test_on_a_slow_machine_the_plan_is_the_same_and_the_leaderboard_says_what_was_cut(shops, clock):
    X, y = shops(200)
    expected = AtlasRegressor(["lightgbm", "embedding"], time_limit=2).fit(X, y).plan_
    clock.tick = 0.2
    model = AtlasRegressor(["lightgbm", "embedding"], time_limit=2).fit(X, y)
    assert model.plan_ == expected
    assert notes_of(model)["lightgbm"].endswith(CUT_BY_CLOCK)
    assert notes_of(model)["embedding"] == "skipped: too little of the time limit was left"


@pytest.mark.parametrize("name", ["lightgbm", "embedding", "tabnet", "xgboost", "catboost", "in-context"])
def test_a_learner_stops_at_the_deadline_and_says_so(shops, problem_of, clock, name):
    problem = problem_of(*shops())
    learner = find_learner(name).configure(problem, 1)
    clock.tick = 1
    fitted = learner.fit(problem, Deadline(4 if name == "in-context" else 10))
    assert fitted.cuts == (CUT_BY_CLOCK,)
    assert np.isfinite(fitted.held_out).all()
    if name in ("lightgbm", "embedding", "tabnet"):  # These stop all their splits at once.
        assert 8 <= clock.now <= 12


def test_a_network_winds_its_rate_down_before_the_deadline(shops, problem_of, clock):
    problem = problem_of(*shops())
    clock.tick = 1
    fitted = find_learner("embedding").configure(problem, 1).fit(problem, Deadline(120))
    assert fitted.cuts == (CUT_BY_CLOCK,)
    assert 110 <= clock.now <= 122


@pytest.mark.parametrize(("joint", "runs"), [(0, False), (3, True)])
def test_the_second_stage_runs_only_where_columns_interact(joint, runs):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 2))
    model = AtlasRegressor().fit(X, X[:, 0] + joint * X[:, 0] * X[:, 1] + rng.normal(size=300))
    assert "tabr" in efforts(model.plan_)
    assert ("tabr" in notes_of(model)) == runs


def test_a_strong_signal_calls_for_the_second_stage_only_in_a_short_table():
    errors = {"additive": 0.2, "lightgbm": 0.2, "average": 1.0}
    assert columns_interact(errors, rows=500)
    assert not columns_interact(errors, rows=50_000)
    assert columns_interact({"lightgbm": 0.9, "average": 1.0}, rows=50_000)


def test_the_plan_can_be_printed_and_survives_saving(shops, tmp_path):
    model = AtlasRegressor([LightGBM(num_leaves=5), "kernel"], preset="fast").fit(*shops(80))
    model.save(tmp_path / "model.atlas")
    assert load(tmp_path / "model.atlas").plan_ == model.plan_
    assert "lightgbm (effort 0.3" in str(model.plan_)
    assert "num_leaves=5" in model.plan_._repr_html_()


@pytest.mark.parametrize("name", OPTIONS)
def test_every_option_is_a_setting_of_its_learner(name):
    assert {field.name for field in fields(OPTIONS[name])} <= {field.name for field in fields(find_learner(name))}


CHANGES = [
    LightGBM(num_leaves=2),
    LightGBM(max_depth=1),
    LightGBM(learning_rate=0.5),
    LightGBM(n_estimators=3),
    LightGBM(min_child_samples=30),
    LightGBM(reg_lambda=50),
    LightGBM(subsample=0.5),
    LightGBM(colsample_bytree=0.5),
    LightGBM(colsample_bynode=1),
    Embedding(steps=21),
    *(
        Embedding(steps=20, **{name: value})
        for name, value in {
            "width": 16,
            "layers": 1,
            "members": 1,
            "networks": 2,
            "level_width": 3,
            "number_width": 2,
            "batch_size": 20,
            "learning_rate": 0.1,
            "weight_decay": 0.5,
            "dropout": 0.3,
        }.items()
    ),
]


@pytest.mark.parametrize("options", CHANGES, ids=lambda options: str(options.chosen()))
def test_each_setting_changes_the_model(options, shops):
    X, y = shops(120)
    usual = LightGBM() if options.name == "lightgbm" else Embedding(steps=20)
    changed, plain = (AtlasRegressor([settings]).fit(X, y) for settings in (options, usual))
    assert changed.plan_.steps[0].settings.items() >= options.chosen().items()
    assert not np.array_equal(changed.predict(X), plain.predict(X))


def test_extra_trees_can_be_turned_off():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 5))
    y = X[:, 0] + rng.normal(size=300)
    tried, untried = (AtlasRegressor([LightGBM(try_extra_trees=choice)]).fit(X, y) for choice in (True, False))
    assert "extra trees" in notes_of(tried)["lightgbm"]
    assert "extra trees" not in notes_of(untried)["lightgbm"]


def test_chosen_settings_overrule_the_preset_the_limit_and_a_forecast(shops):
    X, y = shops()
    models = [LightGBM(n_estimators=7, num_leaves=3), Embedding(width=12, dropout=0, steps=25)]
    model = AtlasRegressor(models, preset="best", time_limit=30, time="day").fit(X, y)
    trees, network = (step.settings for step in model.plan_.steps)
    assert (trees["patience"], network["half_life"], network["dropout"]) == (6, 0.5, 0)
    alone = AtlasRegressor(models[1:], preset="best", time_limit=30, time="day").fit(X, y)  # It has no weight above.
    assert alone.model_.ensemble.members["embedding"].network.blueprint.widths == (12, 12)
    assert notes_of(model)["lightgbm"].startswith("7")


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: AtlasRegressor({"lightgbm": {"num_leaves": 15}}), r"LightGBM\(num_leaves=15\)"),
        (lambda: AtlasRegressor([("lightgbm", {})]), "models cannot hold"),
        (lambda: AtlasRegressor([LightGBM]), "models cannot hold"),
        (lambda: AtlasRegressor(preset="bets"), "Did you mean 'best'"),
        (lambda: LightGBM(num_leaves=1), "above 1"),
        (lambda: LightGBM(max_depth=True), "whole number"),
        (lambda: LightGBM(subsample=1.5), "at most 1"),
        (lambda: LightGBM(try_extra_trees="no"), "True or False"),
        (lambda: Embedding(width=2.5), "whole number"),
        (lambda: Embedding(dropout=1), "below 1"),
    ],
)
def test_what_cannot_be_honoured_is_refused(make, message):
    with pytest.raises(AtlasError, match=message):
        make().fit(pd.DataFrame({"x": range(9)}), range(9))


def test_unlabelled_rows_that_no_learner_uses_are_told_of(shops, notes):
    X, y = shops(60)
    AtlasRegressor(["additive"]).fit(X, y, unlabelled=X)
    assert notes == ["The unlabelled rows are not used: only tabnet learns from them, and it is not among the models."]

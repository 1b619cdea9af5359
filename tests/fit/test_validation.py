import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.model_selection import KFold

from tabatlas import AtlasError, AtlasRegressor, Embedding, load
from tabatlas.features.statistics import InnerFolds, level_means
from tabatlas.validation.columns import Times
from tabatlas.validation.folds import at_random, by_group
from tabatlas.validation.scheme import Scheme
from tabatlas.validation.windows import by_time

seeds = st.integers(0, 2**16)
RANDOM = Scheme("")
BY_GROUP = Scheme("", group_column="g")
BY_TIME = Scheme("", time_columns=("t",))


def panel(groups=12, days=40):
    """Each patient has a level of its own, which only that patient's earlier rows reveal."""
    rng = np.random.default_rng(0)
    day, patient = np.divmod(np.arange(groups * days), groups)
    X = pd.DataFrame({"day": pd.Timestamp("2024-01-01") + pd.to_timedelta(day, "D"), "patient_id": patient})
    return X.assign(noise=rng.random(len(X))), rng.normal(size=groups)[patient]


@given(seeds, st.integers(2, 200))
def test_no_split_lets_a_unit_or_the_future_through(seed, rows):
    rng = np.random.default_rng(seed)
    units = np.append(rng.integers(0, 20, rows - 2), [0, 1])
    for validation in at_random(RANDOM, units, rng), by_group(BY_GROUP, units, rng):
        assert sorted(validation.held_out) == list(range(rows))
        for train, valid in validation.splits:
            assert len(train) + len(valid) == rows
            assert not set(validation.units[train]) & set(validation.units[valid])
        assert pd.Series(validation.inner.folds).groupby(validation.units).nunique().max() == 1
    timed = by_time(BY_TIME, Times(units.astype(float)), None, rng)
    assert all(units[train].max() < units[valid].min() for train, valid in timed.splits)
    assert units[timed.splits[-1].valid].max() == units.max()
    assert (np.diff(timed.inner.periods[np.argsort(units)]) >= 0).all()


@given(seeds, st.sampled_from([None, 1, 4]))
def test_by_time_and_group_a_row_is_predicted_from_earlier_rows_of_other_groups(seed, horizon):
    rng = np.random.default_rng(seed)
    times, groups = rng.integers(30, size=200), rng.integers(9, size=200)
    validation = by_time(Scheme("", ("t",), "g", horizon), Times(times.astype(float)), groups, rng)
    for train, valid in validation.splits:
        assert times[train].max() < times[valid].min()
        assert not set(groups[train]) & set(groups[valid])
    assert len(set(validation.held_out)) == len(validation.held_out)
    assert set(np.flatnonzero(times == times.max())) <= set(validation.held_out)


def test_a_large_table_gets_one_hold_out():
    ((train, valid),) = at_random(RANDOM, np.arange(50_000) % 2, np.random.default_rng(0)).splits
    assert (len(train), len(valid)) == (40_000, 10_000)
    assert abs((valid % 2).mean() - 0.5) < 0.001


def test_rows_in_date_order_are_validated_by_time(shops, problem_of):
    X, y = shops()
    by_date, by_shop = X.sort_values("day").index, X.sort_values(["shop_id", "day"]).index
    for order, options, timed in [
        (by_date, {}, True),
        (by_date[::-1], {}, True),
        (by_date, {"time": False}, False),
        (by_date, {"group": "shop_id"}, False),
        (by_shop, {}, True),
        (X.index, {}, False),
        (X.index, {"time": "day"}, True),
    ]:
        validation = problem_of(X.loc[order], y[order], **options).validation
        assert ("by day" in validation.description) == timed
        assert validation.scheme.time_columns == (("day",) if timed else ())


@pytest.mark.parametrize(("horizon", "windows"), [(5, 3), (8, 2), (30, 1)])
def test_each_window_spans_the_horizon(problem_of, horizon, windows):
    X, y = panel()
    validation = problem_of(X, y, horizon=horizon).validation
    assert [X.day[valid].nunique() for _, valid in validation.splits] == [horizon] * windows
    assert X.day[validation.splits[-1].valid].max() == X.day.max()
    assert f"up to {horizon} days ahead" in validation.description


def test_a_horizon_that_holds_too_few_rows_gets_longer_windows(problem_of):
    validation = problem_of(*panel(groups=1, days=400), horizon=1).validation
    assert [len(valid) for _, valid in validation.splits] == [40] * 3
    assert validation.description.endswith("up to 40 days ahead, as a horizon of 1 holds too few rows")


def test_rows_without_a_time_are_counted_and_never_held_out(problem_of, notes):
    X, y = panel()
    X.loc[450:, "day"] = None
    assert problem_of(X, y, time="day").validation.held_out.max() == 449
    assert notes[0].startswith("'day' is missing in 30 of the rows")
    with pytest.raises(AtlasError, match="two different times"):
        problem_of(X.assign(day=X.day.where(X.index < 12)), y, time="day")


def test_the_group_column_draws_no_caution_for_its_new_levels():
    assert AtlasRegressor(["additive"], group="patient_id").fit(*panel()).cautions_ == []


def test_the_horizon_of_an_event_log_is_in_days_and_that_of_hourly_readings_in_hours(problem_of):
    rng = np.random.default_rng(0)
    start = pd.Timestamp("2024-01-01")
    events = start + pd.to_timedelta(np.sort(rng.integers(30 * 86_400, size=600)), "s")
    hours = start + pd.to_timedelta(3600 * np.arange(600) + rng.integers(3, size=600), "s")
    for times, horizon, held_out in (events, 5, (events >= "2024-01-26").sum()), (hours, 72, 72):
        problem = problem_of(pd.DataFrame({"at": times}), rng.random(600), horizon=horizon)
        assert len(problem.splits[-1].valid) == held_out


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"horizon": 40}, "has only 40 periods"),
        ({"horizon": 0}, "not a whole number"),
        ({"horizon": 3, "time": False}, "needs a time column"),
        ({"group": ["day", "patient_id"]}, "Name one column"),
        ({"time": "day", "group": "day"}, "cannot be both"),
    ],
)
def test_an_impossible_validation_is_refused(options, message):
    with pytest.raises(AtlasError, match=message):
        AtlasRegressor(["additive"], **options).fit(*panel())


@given(seeds, st.booleans(), st.booleans())
def test_a_rows_statistics_do_not_follow_labels_that_it_may_not_see(seed, by_fold, by_period):
    rng = np.random.default_rng(seed)
    codes, y = rng.integers(6, size=160), rng.normal(size=(160, 1))
    periods, folds = np.divmod(np.arange(160) % 16, 4)
    by_fold = by_fold or not by_period
    inner = InnerFolds(folds if by_fold else None, periods if by_period else None)
    hidden = (by_fold & (folds == 2)) | (by_period & (periods >= 2))
    watched = (folds == 2) & (periods == 2)
    first, second = (
        level_means(codes, 6, target, np.ones(160), inner)[0][watched]
        for target in (y, y + 5 * hidden[:, None] * codes[:, None])
    )
    np.testing.assert_array_equal(np.sign(first.round(9)), np.sign(second.round(9)))  # Only the shrinkage may move.


def test_validation_by_group_does_not_credit_what_new_groups_lack():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"patient_id": rng.integers(60, size=600), "noise": rng.random(600)})
    y = rng.normal(size=60)[X.patient_id]
    shuffled, named, found = (
        AtlasRegressor(["lightgbm"], **options).fit(X, y).leaderboard_.score[0]
        for options in ({"cv": KFold(5)}, {"group": "patient_id"}, {})
    )
    assert shuffled < 0.3 * y.std() < 0.9 * y.std() < min(named, found)


# The next two tests are about which rows a network learns from, so a narrow one will do.
NARROW_EMBEDDING = pytest.param(Embedding(width=32, members=2), id="embedding")


@pytest.mark.parametrize("learner", ["additive", "lightgbm", NARROW_EMBEDDING])
def test_validation_by_time_and_group_does_not_credit_it_either(learner, tmp_path):
    X, y = panel(groups=30, days=20)
    by_day = AtlasRegressor([learner], time="day").fit(X, y)
    by_both = AtlasRegressor([learner], time="day", group="patient_id", horizon=4).fit(X, y)
    assert by_day.leaderboard_.score[0] < 0.3 * y.std() < 0.9 * y.std() < by_both.leaderboard_.score[0]
    assert "with no earlier row of the same patient_id" in by_both.validation_
    by_both.save(tmp_path / "model.atlas")
    assert load(tmp_path / "model.atlas").model_.scheme == by_both.model_.scheme


@pytest.mark.parametrize("learner", ["lightgbm", NARROW_EMBEDDING, "in-context"])
def test_the_final_model_has_learned_from_the_newest_rows(learner):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"day": pd.date_range("2024-01-01", periods=400), "x": rng.normal(size=400), "line": "old"})
    X.loc[360::2, "line"] = "new"
    model = AtlasRegressor([learner]).fit(X, X.x + 3 * (X.line == "new"))
    assert "latest" in model.validation_
    assert np.diff(model.predict(X[-2:].assign(x=0, line=["old", "new"])))[0] > 1.5


def test_samples_and_weights_prefer_the_newest_rows_only_in_a_forecast(problem_of):
    X, y = panel()
    forecast, shuffled = (problem_of(X, y, time=time).validation for time in ("day", False))
    rows = np.arange(len(X))
    assert forecast.sample(rows, 48, seed=0).min() == len(X) - 48
    assert shuffled.sample(rows, 48, seed=0).min() < len(X) / 2
    assert forecast.recency_weights(0.5)[[0, -1]] == pytest.approx([0.27, 1], abs=0.01)
    assert (shuffled.recency_weights(0.5) == 1).all()

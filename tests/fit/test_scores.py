"""The reported score is the one that new rows get, whatever is amiss with the table."""

import json
import pickle
import re

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss
from sklearn.metrics import root_mean_squared_error as rmse
from sklearn.model_selection import GroupKFold, RepeatedKFold, TimeSeriesSplit

import tabatlas
from tabatlas import AtlasClassifier, AtlasError, AtlasRegressor, DriftWarning, load


def line(rows, seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(rows, 3)), columns=["u", "v", "w"])
    return X, 70 + 4 * X.u + rng.normal(size=rows)


def reported(model):
    return model.leaderboard_.score[0]


def covered(model, X, y):
    low, high = model.predict_interval(X, 0.9).T
    return np.mean((low <= y) & (y <= high))


def last_figure(sentence):
    return float(re.findall(r"\d[\d,]*\.?\d*", sentence)[-1].replace(",", "").rstrip("."))


@pytest.mark.parametrize("changed", [False, True])
def test_copies_flatter_nothing_and_a_repeat_still_profits(changed, tmp_path):
    (X, y), (new, truth) = line(300, 0), line(1000, 1)
    rows = np.tile(np.arange(300), 3)
    listed = X.iloc[rows].assign(w=np.random.default_rng(2).normal(size=900)) if changed else X.iloc[rows]
    AtlasRegressor(preset="fast").fit(listed, y[rows]).save(tmp_path / "model.atlas")
    model = load(tmp_path / "model.atlas")
    assert reported(model) == pytest.approx(rmse(truth, model.predict(new)), rel=0.15)
    assert covered(model, new, truth) == pytest.approx(0.9, abs=0.05)
    np.testing.assert_allclose(model.predict(X), y, atol=1e-6)
    assert model.verdict_[-1].startswith("For a row that repeats a training row")
    assert model.model_.holds_rows


def visits(first, patients):
    X, y = line(patients, first)
    X = X.assign(patient=[f"P{first + number}" for number in range(patients)]).loc[np.repeat(X.index, 6)]
    rng = np.random.default_rng(first)
    return X.assign(pulse=rng.random(len(X)), pressure=rng.random(len(X))), y[X.index]


def test_patients_are_scored_as_new_ones_and_a_known_one_is_looked_up():
    (X, y), (new, truth) = visits(0, 150), visits(1000, 300)
    model = AtlasRegressor(preset="fast").fit(X, y)
    assert reported(model) == pytest.approx(rmse(truth, model.predict(new)), rel=0.2)
    assert "The score is for the rows of a new patient." in " ".join(model.verdict_)
    assert "'patient' have the same target" in model.validation_
    np.testing.assert_allclose(model.predict(X.assign(pulse=0.5)), y, atol=1e-6)


def test_a_model_without_rows_forgets_who_the_patients_were():
    X, y = visits(0, 100)
    model = AtlasRegressor(preset="fast", keep_rows=False).fit(X, y)
    assert model.model_.repeats is None
    assert b"P57" not in pickle.dumps(model)
    assert rmse(y, model.predict(X)) > 0.5


@pytest.mark.parametrize("with_area", [False, True])
def test_known_and_new_shops_each_have_a_score_and_intervals(with_area):
    def sales(first, shops):
        rng = np.random.default_rng(first)
        shop = rng.integers(shops, size=3000)
        X = pd.DataFrame({"shop": [f"S{first + number}" for number in shop], "price": rng.normal(size=3000)})
        y = 5 * rng.normal(size=shops)[shop] + X.price + rng.normal(size=3000)
        return X.assign(area=rng.random(shops)[shop]) if with_area else X, y

    (X, y), (new, truth) = sales(0, 80), sales(1000, 300)
    model = AtlasRegressor(preset="fast").fit(X[:2000], y[:2000])
    assert covered(model, X[2000:], y[2000:]) == pytest.approx(0.9, abs=0.04)
    with pytest.warns(DriftWarning, match="shop"):
        assert covered(model, new, truth) == pytest.approx(0.9, abs=0.07)
        actual = rmse(truth, model.predict(new))
    assert last_figure(model.verdict_[-1]) == pytest.approx(actual, rel=0.25)
    assert actual > 3 * reported(model)


def test_a_forecast_says_how_far_ahead_it_was_scored_and_holds_to_that():
    rng = np.random.default_rng(3)
    store, day = np.divmod(np.arange(40 * 115), 115)
    X = pd.DataFrame({"store": [f"S{number}" for number in store], "date": pd.to_datetime(day, unit="D")})
    y = rng.normal(size=(40, 115)).cumsum(1).ravel()
    past = day < 100
    model = AtlasRegressor(preset="fast").fit(X[past], y[past])
    assert "The score is for later rows, up to 15 days ahead." in " ".join(model.verdict_)
    assert reported(model) == pytest.approx(rmse(y[~past], model.predict(X[~past])), rel=0.3)
    assert covered(model, X[~past], y[~past]) > 0.8


@pytest.mark.parametrize(("value", "rows"), [(70250.0, [9]), (-999.0, range(0, 400, 50)), ("total", [399])])
def test_a_spoiled_target_is_mended_and_named_unless_it_is_to_be_kept(value, rows):
    (X, y), (new, truth) = line(400, 0), line(500, 1)
    y.iloc[list(rows)] = y[:399].sum() if value == "total" else value
    model = AtlasRegressor(["additive"]).fit(X, y)
    assert max(reported(model), rmse(truth, model.predict(new))) < 1.15
    assert "keep_outliers=True" in model.cautions_[-1]
    assert np.flatnonzero(np.isnan(model.oof_predictions_)).tolist() == list(rows)
    kept = AtlasRegressor(["additive"], keep_outliers=True).fit(X, y)
    assert reported(kept) > 100
    if value == 70250.0:
        assert last_figure(model.verdict_[-1]) == pytest.approx(reported(kept), rel=0.05)


@pytest.mark.parametrize("target", ["amount", "is_large"])
def test_the_command_line_leaves_out_a_last_row_of_totals(cli, target):
    X, y = line(120, 0)
    table = X.assign(**{target: y if target == "amount" else (y > 70).astype(int)})
    table.insert(0, "till", ["north", "south"] * 60)
    table.loc[120] = ["Total", *table.iloc[:, 1:].sum()]
    table.to_csv("t.csv", index=False)
    _, out, err = cli("fit", "t.csv", "--target", target, "--models", "additive", "--no-report", "--json")
    assert json.loads(out)["rows"] == 120
    assert "total" in err


def test_held_out_predictions_come_by_row_and_give_the_score():
    X, y = line(200, 0)
    weights = np.where(X.index < 10, 0, 1)
    model = AtlasClassifier(["additive"], cv=3).fit(X, y > 70, weights)
    assert model.validation_.startswith("3 folds. ")
    assert np.isnan(model.oof_predictions_[:10]).all()
    assert log_loss(y[10:] > 70, model.oof_predictions_[10:]) == pytest.approx(reported(model))


def test_a_splitter_decides_what_is_held_out():
    X, y = line(200, 0)
    X["site"] = np.arange(200) % 8
    y += 10 * np.sin(5 * X.site)
    by_site = AtlasRegressor(["lightgbm"], cv=GroupKFold(4), group="site").fit(X, y)
    repeated = AtlasRegressor(["lightgbm"], cv=RepeatedKFold(n_splits=2, n_repeats=2, random_state=0)).fit(X, y)
    assert reported(by_site) > 2 * reported(repeated)
    assert np.isfinite(repeated.oof_predictions_).all()
    rolling = AtlasRegressor(["additive"], cv=TimeSeriesSplit(3)).fit(X, y)
    assert np.isnan(rolling.oof_predictions_).tolist() == [True] * 50 + [False] * 150
    assert isinstance(pickle.loads(pickle.dumps(rolling)).cv, TimeSeriesSplit)


@pytest.mark.parametrize("learner", ["additive", tabatlas.Embedding(width=8, members=2, steps=60)], ids=["sum", "net"])
def test_an_eval_set_is_scored_and_never_learned_from(learner):
    (X, y), (valid, truth) = line(300, 0), line(150, 1)
    model = AtlasRegressor([learner]).fit(X, y, eval_set=(valid[["w", "v", "u"]], truth + 3))
    assert reported(model) == pytest.approx(rmse(truth + 3, model.predict(valid)), rel=0.05)
    assert np.mean(model.predict(valid) - truth) < 0.5  # Learning from them would add 1.
    assert model.validation_.startswith("150 given rows")


@pytest.mark.parametrize(
    ("options", "fitting", "message"),
    [
        ({"cv": 1}, {}, "neither a number of folds"),
        ({"cv": "five"}, {}, "neither a number of folds"),
        ({"cv": GroupKFold(2)}, {}, "takes them from group="),
        ({"cv": [(np.arange(50), np.arange(40, 60))]}, {}, "also trains on"),
        ({"cv": 3}, {"eval_set": line(20, 1)}, "Give only one"),
        ({}, {"eval_set": line(20, 1)[0]}, "one pair of rows and targets"),
        ({}, {"eval_set": (line(20, 1)[0][["u"]], line(20, 1)[1])}, "no column 'v', 'w'"),
    ],
)
def test_splits_that_cannot_be_used_are_refused(options, fitting, message):
    with pytest.raises(AtlasError, match=message):
        AtlasRegressor(["additive"], **options).fit(*line(120, 0), **fitting)


def test_quantiles_are_calibrated_in_order_and_agree_with_the_interval():
    def claims(rows, seed):
        X, y = line(rows, seed)
        return X, np.exp((y - 70 - 3.5 * X.u) * 0.8)

    model = AtlasRegressor(["lightgbm"]).fit(*claims(2000, 0))
    X, y = claims(3000, 1)
    levels = [0.05, 0.3, 0.5, 0.7, 0.95]
    quantiles = model.predict_quantiles(X, levels)
    np.testing.assert_allclose((y.to_numpy()[:, None] <= quantiles).mean(0), levels, atol=0.03)
    assert (np.diff(quantiles) >= 0).all()
    np.testing.assert_allclose(quantiles[:, [0, -1]], model.predict_interval(X, 0.9), atol=0.02)
    with pytest.raises(AtlasError, match="between 0 and 1"):
        model.predict_quantiles(X, [10, 90])


def test_a_coverage_beyond_the_held_out_rows_is_widened_and_not_capped():
    model = AtlasRegressor(["additive"]).fit(*line(60, 0))
    X, y = line(5000, 1)
    widths = [np.diff(model.predict_interval(X[:1], coverage)).item() for coverage in (0.97, 0.99, 0.999, 0.9999)]
    assert (np.diff(widths) > 0).all()
    assert y.between(*model.predict_interval(X, 0.999).T).mean() > 0.997


def test_predict_warns_of_another_unit_after_a_save_too(tmp_path):
    X, y = line(200, 0)
    X["u"] += 30
    AtlasRegressor(["additive"]).fit(X, y).save(tmp_path / "model.atlas")
    with pytest.warns(DriftWarning, match="'u' seems to be 100 times"):
        load(tmp_path / "model.atlas").predict(X.assign(u=100 * X.u))


def test_a_pickle_holds_no_row_and_no_path_that_a_file_would_not():
    X, y = line(200, 0)
    model = AtlasRegressor(preset="fast", keep_rows=False).fit(X, y)
    pickled = pickle.dumps(model)
    held = [*model.model_.encoder(X).numbers[:, 0], *model.model_.task.encode(y.to_numpy()), *model.oof_predictions_]
    assert [value for value in held if value.tobytes() in pickled] == []
    np.testing.assert_array_equal(pickle.loads(pickled).predict(X), model.predict(X))
    in_context = tabatlas.InContextRegressor(n_views=1, checkpoint="bundled").fit(X, y)
    assert tabatlas.__path__[0].encode() not in pickle.dumps(in_context)


def test_a_tiny_model_without_rows_widens_its_intervals_or_is_refused():
    new, truth = line(1000, 99)
    models = [AtlasRegressor(["additive"], keep_rows=False).fit(*line(20, seed)) for seed in range(5)]
    assert np.mean([covered(model, new, truth) for model in models]) > 0.87
    with pytest.raises(AtlasError, match="at least 10 held-out rows"):
        models[0].fit(*line(100, 0), eval_set=line(4, 1))

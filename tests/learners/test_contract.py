"""Ordinary inputs that break tabular libraries. Every learner must take them."""

import copy
import functools
import os
import pickle
import random
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from threadpoolctl import threadpool_info

from tabatlas import (
    MLP,
    AtlasClassifier,
    AtlasError,
    AtlasRegressor,
    Embedding,
    FTTransformer,
    LightGBM,
    TabNet,
    TabR,
    TabTransformer,
    defaults,
    load,
)
from tabatlas.learners.entries import BASELINE, OWN

pytestmark = pytest.mark.parametrize("learner", [entry.name for entry in OWN if entry.name != BASELINE])


def rmse(predicted, truth):
    return np.sqrt(np.mean(np.square(predicted - np.asarray(truth))))


# The contract is about inputs, outputs and saving, which do not depend on a learner's size. So the networks are small,
# and the other learners get the effort of the fast preset.
SMALL = {
    options.name: options
    for options in (
        Embedding(width=32, members=2, steps=50, learning_rate=0.04),
        MLP(widths=(32, 16)),
        FTTransformer(16, 1, steps=50),
        TabTransformer(8, 1, steps=60),
        TabNet(16, 1, steps=50),
        TabR(16, 8, steps=50),
    )
}


def regressor(*learners, **options):
    return AtlasRegressor([SMALL.get(learner, learner) for learner in learners], preset="fast", **options)


def classifier(learner, **options):
    return AtlasClassifier([SMALL.get(learner, learner)], preset="fast", **options)


@pytest.fixture(scope="module")
def fitted(shops):
    return functools.cache(lambda learner: regressor(learner).fit(*shops()))


@pytest.fixture
def model(fitted, learner):
    model = fitted(learner)
    assert model.leaderboard_.set_index("model").weight[learner] == 1
    return model


@pytest.fixture
def new(shops):
    return shops(60, seed=1)[0]


def test_it_learns_ids_labels_and_numbers(model, shops):
    X, y = shops(300, seed=1)
    assert rmse(model.predict(X), y) < 0.45 * y.std()


def test_unseen_levels_are_alike_ordinary_and_reported(model, new, shops, notes):
    first, second = (model.predict(new.assign(shop_id=shop)) for shop in (1, 999_999))
    assert_array_equal(first, second)
    assert abs(first.mean() - shops()[1].mean()) < 0.8
    assert "100.0% of the rows (60) have a value of 'shop_id'" in notes[-1]
    assert model.unseen(new.assign(shop_id=[1] * 15 + [1001] * 45)).to_dict() == {"shop_id": 0.25, "colour": 0}


@pytest.mark.parametrize("spell", [float, str, lambda shop: f" {shop}.0 ", lambda shop: f"{shop:,}"])
def test_an_id_is_the_same_however_it_is_stored(model, new, spell):
    assert_array_equal(model.predict(new.assign(shop_id=new.shop_id.map(spell))), model.predict(new))


@pytest.mark.parametrize("ids", [[2**53, 2**53 + 1], [10**30, 10**30 + 1], ["007", "7"]])
def test_ids_that_a_float_would_merge_stay_apart(learner, ids):
    X = pd.DataFrame({"id": ids * 60, "noise": np.random.default_rng(0).random(120)})
    predicted = regressor(learner).fit(X, [0.0, 1.0] * 60).predict(X[:2])
    assert_allclose(predicted, [0, 1], atol=0.2)


def test_columns_that_were_empty_or_constant_stay_ignored(learner, model, shops, new):
    X, y = shops()
    padded = regressor(learner).fit(X.assign(empty=np.nan, constant="x"), y)
    assert_array_equal(padded.predict(new.assign(empty=5.0, constant=range(60))), model.predict(new))


@pytest.mark.parametrize("gap", [None, np.nan, pd.NA, ""])
def test_the_first_missing_value_may_come_at_predict(model, new, gap):
    for name in new:
        assert 5 < model.predict(new[:1].assign(**{name: gap}))[0] < 15


def test_columns_are_matched_by_name(model, new):
    assert_array_equal(model.predict(new.iloc[:, ::-1].assign(extra=1)), model.predict(new))
    assert_array_equal(model.predict(new.rename(columns=lambda name: f" {name.upper()}")), model.predict(new))
    with pytest.raises(AtlasError, match="no column 'colour', 'price'"):
        model.predict(new.drop(columns=["colour", "price"]))


def test_a_row_does_not_depend_on_its_batch(model, new):
    together, order = model.predict(new), np.random.default_rng(0).permutation(60)
    assert_allclose(model.predict(new.iloc[order]), together[order], atol=1e-3)
    assert_allclose([model.predict(new[i : i + 1])[0] for i in range(8)], together[:8], atol=1e-3)


FORMS = {
    "nullable": lambda X: X.convert_dtypes(),
    "arrow dtypes": lambda X: X.convert_dtypes(dtype_backend="pyarrow"),
    "narrow": lambda X: X.astype({"colour": "category", "shop_id": "category", "price": "float16"}),
    "repeated index": lambda X: X.set_axis([3] * len(X)),
    "objects": lambda X: X.astype(object),
    "dictionary": lambda X: X.to_dict("list"),
    "arrow time zone": lambda X: X.assign(
        day=X.day.dt.tz_localize("Asia/Tokyo").convert_dtypes(dtype_backend="pyarrow")
    ),
    "polars": pl.from_pandas,
    "arrow": pa.Table.from_pandas,
}


@pytest.mark.parametrize("form", FORMS)
def test_any_dtype_or_library_gives_the_same_predictions(model, new, form):
    assert_array_equal(model.predict(FORMS[form](new)), model.predict(new))


def test_any_dtype_gives_the_same_model_and_is_not_written_to(learner, model, shops, new):
    X, y = shops()
    mixed = X.astype({"shop_id": "Int64", "colour": "category", "price": "float16"}).set_axis(np.arange(300)[::-1] // 2)
    before = mixed.copy()
    assert_array_equal(regressor(learner).fit(mixed, y).predict(new), model.predict(new))
    pd.testing.assert_frame_equal(mixed, before)


def test_an_object_array_of_strings_and_numbers(learner, shops):
    X, y = shops()
    array = X.to_numpy()
    array.flags.writeable = False
    assert rmse(regressor(learner).fit(array, y.to_numpy()).predict(array), y) < 0.45 * y.std()


def test_extreme_numbers(learner):
    rng = np.random.default_rng(0)
    signal = rng.normal(size=200)
    X = pd.DataFrame(
        {"signal": 1e12 + signal, "lone": np.where(rng.random(200) < 0.5, 1, np.nan), "wild": rng.random(200)}
    )
    X.loc[:3, "wild"] = np.inf, -np.inf, 1e300, -1e300
    model = regressor(learner).fit(X, 1e9 + signal)
    assert rmse(model.predict(X), 1e9 + signal) < 0.3
    assert (abs(model.predict(X.assign(signal=1e308, wild=-np.inf)) - 1e9) < 30).all()


def test_a_constant_target(learner, shops):
    X, _ = shops(80)
    assert_array_equal(regressor(learner).fit(X, np.full(80, 0.1)).predict(X), 0.1)


def test_dates_keep_their_wall_clock_and_may_lie_far_away(model, new):
    assert_array_equal(model.predict(new.assign(day=new.day.dt.tz_localize("Asia/Tokyo"))), model.predict(new))
    assert_array_equal(model.predict(new.assign(day=new.day.dt.strftime("%d %B %Y"))), model.predict(new))
    assert (abs(model.predict(new[:2].assign(day=["0001-01-01", "9999-12-31"])) - 10) < 8).all()


def test_awkward_column_names(learner, model, shops, new):
    X, y = shops()
    names = ["<b>shop</b>, [id]", 7, 'a "b": {c}', 0]
    assert_array_equal(
        regressor(learner).fit(X.set_axis(names, axis=1), y).predict(new.set_axis(names, axis=1)), model.predict(new)
    )
    with pytest.raises(AtlasError, match="More than one column is named 'a'"):
        regressor(learner).fit(X.set_axis([*"aabc"], axis=1), y)


@pytest.mark.parametrize("count", [11, 150])
def test_many_classes_and_one_with_a_single_row(learner, count, monkeypatch):
    # Boosting grows a tree for each class in each round. A few rounds reach the bar of five times chance.
    monkeypatch.setitem(SMALL, "lightgbm", LightGBM(n_estimators=10))
    monkeypatch.setattr(defaults, "STAGED_ROUNDS", 10)  # CatBoost and XGBoost have no settings for users.
    codes = np.append(np.arange(1, count).repeat(3 if count > 100 else 12), 0)
    X = np.column_stack([codes // 12, codes % 12]) + np.random.default_rng(0).normal(0, 0.02, (len(codes), 2))
    y = np.array([f"class {code}" for code in codes])
    model = classifier(learner).fit(X, y)
    probabilities = model.predict_proba(X)
    assert_array_equal(model.classes_, np.unique(y))
    assert_allclose(probabilities.sum(1), 1)
    assert_array_equal(model.predict(X), model.classes_[probabilities.argmax(1)])
    assert model.score(X, y) > min(5 / count, 0.8)


def test_boolean_labels_and_missing_targets(learner, shops):
    X, y = shops(150)
    model = classifier(learner).fit(X, y > 10)
    assert model.predict(X).dtype == bool
    assert model.score(X, y > 10) > 0.75
    with pytest.raises(AtlasError, match=r"missing .* in 1 rows"):
        model.fit(X, [None, *np.where(y > 10, "a", "b")[1:]])


@pytest.mark.parametrize("rows", [2, 10, 17, 41])
def test_very_few_rows(learner, rows):
    x = np.linspace(0.1, 0.9, rows)[:, None]
    # Validation on two rows leaves one to train on, and CatBoost and XGBoost need at least two.
    if rows == 2 and learner in ("catboost", "xgboost"):
        with pytest.raises(AtlasError, match="needs more rows"):
            regressor(learner).fit(x, 3 * x[:, 0])
        return
    model = regressor(learner).fit(x, 3 * x[:, 0])
    assert model.leaderboard_.score.notna().all()
    assert rmse(model.predict(x), 3 * x[:, 0]) < (3 * x.std() * 0.6 if rows > 2 else 2)


def test_random_labels_score_at_chance(learner):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"user_id": rng.integers(500, size=1000), "item_id": rng.integers(60, size=1000)})
    board = classifier(learner, metric="roc_auc").fit(X, rng.integers(2, size=1000)).leaderboard_
    assert board.score.between(0.43, 0.56).all()


def test_a_saved_or_copied_model_predicts_the_same(model, new, tmp_path, monkeypatch):
    model.save(tmp_path / "model.atlas")
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict(new), model.predict(new))
    assert_array_equal(copy.deepcopy(model).predict(new), model.predict(new))
    for name in "load", "loads", "Unpickler":
        monkeypatch.setattr(pickle, name, None)
    load(tmp_path / "model.atlas").save(tmp_path / "again.atlas")
    loaded = load(tmp_path / "again.atlas", device="cpu")
    assert_array_equal(loaded.predict(new), model.predict(new))
    pd.testing.assert_frame_equal(loaded.leaderboard_, model.leaderboard_)
    pd.testing.assert_frame_equal(loaded.schema_, model.schema_)


def test_threads_may_share_a_model(model, new, tmp_path):
    model.save(tmp_path / "model.atlas")
    with ThreadPoolExecutor(4) as pool:
        assert_allclose(
            list(pool.map(load(tmp_path / "model.atlas").predict, [new] * 4)), [model.predict(new)] * 4, atol=1e-5
        )


def test_without_memory_it_shrinks_or_is_skipped(learner, shops, monkeypatch):
    AtlasRegressor([learner], time_limit=0.01).fit(*shops(20))  # Loads the modules that are patched below.
    for name, module in list(sys.modules.items()):
        if name.startswith("tabatlas.") and hasattr(module, "free_memory"):
            monkeypatch.setattr(module, "free_memory", lambda: 1000)
    try:
        note = regressor(learner).fit(*shops()).leaderboard_.set_index("model").note[learner]
    except AtlasError as error:
        note = str(error)
    assert note.endswith("100 rows a view, cut short for lack of memory") or "more than is free" in note


def test_a_spent_time_limit_still_gives_a_model(learner, shops, new):
    assert np.isfinite(regressor(learner, time_limit=1e-6).fit(*shops()).predict(new)).all()


def test_global_state_is_left_alone_and_the_seed_decides(learner, model, shops, new):
    def snapshot():
        seeds = random.getstate(), np.random.get_state()[1].tolist(), torch.get_rng_state().tolist()  # noqa: NPY002
        threads = torch.get_num_threads(), [pool["num_threads"] for pool in threadpool_info()]
        return seeds, threads, Path.cwd(), dict(os.environ), torch.is_grad_enabled()

    before = snapshot()
    other = regressor(learner, random_state=None, n_jobs=2).fit(*shops(100)).predict(new)
    again = regressor(learner).fit(*shops()).predict(new)
    assert snapshot() == before
    assert_array_equal(again, model.predict(new))
    assert not np.array_equal(again, other)


def test_weights_are_honoured_or_refused(learner):
    rng = np.random.default_rng(0)
    x, high = rng.normal(size=(400, 1)), np.arange(400) % 2
    y, weights = 3 * x[:, 0] + 2 * high, np.where(high, 19.5, 1)
    try:
        model = regressor(learner).fit(x, y, sample_weight=weights)
    except AtlasError as error:
        assert "cannot honour these sample weights" in str(error)
    else:
        assert abs(np.mean(model.predict(x) - 3 * x[:, 0]) - 1.9) < 0.3


def test_rows_of_zero_weight_are_as_if_absent(learner, model, shops, new):
    X, y = shops()
    padded = regressor(learner).fit(pd.concat([X, new]), np.append(y, [1e6] * 60), sample_weight=[1] * 300 + [0] * 60)
    assert_array_equal(padded.predict(new), model.predict(new))


@pytest.fixture(scope="module")
def skewed():
    """A table, its target, and what trees alone predict for the rows after the first 600."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2600, 3))
    y = (X[:, 0] + rng.normal(0, 0.3, 2600) > 1) * np.exp(X[:, 1] + rng.normal(0, 0.3, 2600))
    return X, y, regressor("lightgbm").fit(X[:600], y[:600]).predict(X[600:])


def test_a_skewed_mostly_zero_target_is_no_worse_than_with_trees_alone(learner, skewed):
    X, y, trees = skewed
    blend = regressor(*{learner, "lightgbm"}).fit(X[:600], y[:600]).predict(X[600:])
    assert rmse(blend, y[600:]) <= 1.02 * rmse(trees, y[600:])
    assert blend.min() >= 0

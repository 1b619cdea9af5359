import io

import numpy as np
import pandas as pd
import pytest

from tabatlas import AtlasClassifier, AtlasError, AtlasRegressor
from tabatlas.blend.calibration import fit_power, sharpen


def noisy(rows, seed):
    """The noise is five times larger where `x` is positive. `idle` says nothing."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"shop_id": rng.integers(30, size=rows), "x": rng.normal(size=rows), "idle": rng.random(rows)})
    effect = 2 * np.random.default_rng(0).normal(size=30)[X.shop_id]
    return X, effect + X.x + rng.normal(size=rows) * np.where(X.x > 0, 1, 0.2)


@pytest.fixture(scope="module")
def model():
    return AtlasRegressor(["lightgbm"]).fit(*noisy(2000, 1))


@pytest.mark.parametrize("coverage", [0.5, 0.9])
def test_intervals_cover_and_widen_with_the_noise(model, coverage):
    X, y = noisy(3000, 2)
    low, high = model.predict_interval(X, coverage).T
    assert y.between(low, high).mean() == pytest.approx(coverage, abs=0.04)
    assert ((low <= model.predict(X)) & (model.predict(X) <= high)).all()
    assert (high - low)[X.x > 0].mean() > 2 * (high - low)[X.x < 0].mean()


def test_intervals_still_cover_on_unseen_shops(model):
    X, y = noisy(3000, 2)
    assert y.between(*model.predict_interval(X.assign(shop_id=-1)).T).mean() > 0.8


def test_the_command_line_adds_bounds(model, cli):
    X, _ = noisy(20, 2)
    model.save("m.atlas")
    X.to_csv("new.csv", index=False)
    out = pd.read_csv(io.StringIO(cli("predict", "m.atlas", "new.csv", "--interval", 0.8)[1]))
    np.testing.assert_allclose(out[["prediction_low", "prediction_high"]], model.predict_interval(X, 0.8))
    assert "For 90%, use 0.9" in cli("predict", "m.atlas", "new.csv", "--interval", 90)[2]


def test_importance_ranks_the_users_columns(model):
    for importance in model.importance(), model.importance(*noisy(500, 2)):
        assert importance.index.tolist() == ["shop_id", "x", "idle"]
        assert abs(importance["idle"]) < 0.05 * importance["x"]


def test_timid_probabilities_are_sharpened_and_true_ones_left_alone():
    rng = np.random.default_rng(0)
    truth = rng.dirichlet([1, 1, 1], 5000)
    y = (truth.cumsum(1) < rng.random((5000, 1))).sum(1)
    assert fit_power(truth, y, np.ones(5000)) == 1
    assert fit_power(sharpen(truth, 1 / 1.5), y, np.ones(5000)) == pytest.approx(1.5, rel=0.08)


def test_cautions_name_a_leak_and_thin_levels(model):
    X, y = noisy(400, 1)
    suspect = AtlasClassifier(["lightgbm"]).fit(X.assign(refund=(y > 0) * 9.5, user_id=np.arange(400) // 2), y > 0)
    assert [caution.split(":")[0] for caution in suspect.cautions_] == [
        "'refund' may leak the target",
        "'user_id' has few rows a level",
    ]
    assert model.cautions_ == []
    with pytest.raises(AtlasError, match="a class that the model never saw"):
        suspect.importance(X.assign(refund=0, user_id=0), [2] * 400)


def test_a_notebook_shows_the_verdict_with_text_escaped():
    X, y = noisy(100, 1)
    unfitted = AtlasRegressor(["lightgbm"], kinds={"<b>": "ignore"})
    assert "AtlasRegressor" in unfitted._repr_html_()
    html = unfitted.fit(X.assign(**{"<b>": 1}), y)._repr_mimebundle_()["text/html"]
    assert "less error than guessing the average" in html
    assert "<b>" not in html

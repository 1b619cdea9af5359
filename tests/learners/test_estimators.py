import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from tabatlas import AtlasClassifier, AtlasError, AtlasRegressor, EntityEncoder, InContextClassifier, InContextRegressor


@parametrize_with_checks(
    [
        AtlasClassifier(),
        AtlasRegressor(),
        InContextClassifier(n_views=2),
        InContextRegressor(n_views=2),
        EntityEncoder(),
    ]
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_pipeline_cross_validation_and_grid_search(shops):
    X, y = shops(150)
    pipeline = make_pipeline(StandardScaler(), AtlasRegressor(["lightgbm"]))
    assert cross_val_score(pipeline, X[["price"]], y, cv=2).min() > 0.2
    search = GridSearchCV(AtlasClassifier(), {"models": [["average"], ["lightgbm"]]}, cv=2).fit(X, y > 10)
    assert search.best_params_ == {"models": ["lightgbm"]}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"models": ["lightgmb"]}, "Did you mean 'lightgbm'"),
        ({"models": []}, "models is empty"),
        ({"models": ["mlp", "mlp"]}, "twice"),
        ({"metric": "accuracy"}, "not a metric for regression"),
        ({"time_limit": -1}, "seconds above 0"),
        ({"time": "Dya"}, "Did you mean 'day'"),
        ({"time": "colour"}, "neither dates nor numbers"),
        ({"kinds": {"price": "categorical"}}, "Did you mean 'category'"),
        ({"kinds": {"colour": "number"}}, "cannot be of kind 'number'"),
        ({"kinds": dict.fromkeys(["shop_id", "colour", "price", "day"], "ignore")}, "no column to learn from"),
        ({"device": "tpu"}, "device='tpu' is unknown"),
        ({"n_jobs": 0}, "not a number of threads"),
        ({"checkpoint": "nowhere.ckpt"}, "is not a file"),
    ],
)
def test_a_wrong_option_is_named(shops, options, message):
    with pytest.raises(AtlasError, match=message):
        AtlasRegressor(**options).fit(*shops(60))


def test_a_failed_refit_leaves_the_fitted_model(shops):
    X, y = shops(60)
    model = AtlasRegressor(["lightgbm"]).fit(X, y)
    before = model.predict(X)
    with pytest.raises(AtlasError):
        model.fit(X, y.where(y > 10))
    np.testing.assert_array_equal(model.predict(X), before)


def test_spelling_carries_over_to_texts_never_seen():
    """The score swings from one draw to another, so several are taken. Without spelling it would be 0."""

    def score(seed):
        rng = np.random.default_rng(seed)
        ranks, trades = (
            rng.choice(["senior", "junior", "trainee"], 500),
            rng.choice(["baker", "driver", "nurse"], 500),
        )
        X = pd.DataFrame(
            {
                "title": [
                    f"{rank} {trade} in unit {unit}"
                    for unit, (rank, trade) in enumerate(zip(ranks, trades, strict=True))
                ]
            }
        )
        y = 2.0 * (ranks == "senior") + (trades == "nurse")
        model = AtlasRegressor(["lightgbm"]).fit(X[:400], y[:400])
        assert model.schema_.kind.tolist() == ["text"]
        return model.score(X[400:], y[400:])

    assert np.median([score(seed) for seed in range(5)]) > 0.8

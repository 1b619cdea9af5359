import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import estimator_checks_generator, parametrize_with_checks

from tabatlas import (
    AtlasClassifier,
    AtlasError,
    AtlasRegressor,
    Embedding,
    EntityEncoder,
    InContextClassifier,
    InContextRegressor,
    LightGBM,
)

# scikit-learn's checks make hundreds of fits, and most look only at the interface. So all of them run on a few trees
# and a tiny network.
QUICK = [LightGBM(n_estimators=10, learning_rate=0.3, try_extra_trees=False), Embedding(width=8, members=2, steps=5)]

# The default estimators run the checks whose outcome depends on the learners, and those of their default options.
CHECKS_OF_DEFAULTS = [
    "check_sample_weight_equivalence_on_dense_data",
    "check_estimators_pickle",
    "check_fit_idempotent",
    "check_methods_subset_invariance",
    "check_methods_sample_order_invariance",
    "check_fit2d_1sample",
    "check_fit2d_1feature",
    "check_classifiers_one_label",
    "check_estimator_cloneable",
    "check_estimator_repr",
    "check_no_attributes_set_in_init",
    "check_get_params_invariance",
    "check_set_params",
    "check_estimators_unfitted",
]


@parametrize_with_checks(
    [
        AtlasClassifier(QUICK),
        AtlasRegressor(QUICK),
        InContextClassifier(n_views=2),
        InContextRegressor(n_views=2),
        EntityEncoder(),
    ]
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    ("kind", "name"),
    [
        (kind, name)
        for kind in (AtlasClassifier, AtlasRegressor)
        for name in CHECKS_OF_DEFAULTS
        if kind is AtlasClassifier or "classifiers" not in name
    ],
)
def test_scikit_learn_checks_of_the_default_estimators(kind, name):
    every_check = estimator_checks_generator(kind())
    checks = [(each, check) for each, check in every_check if getattr(check, "func", check).__name__ == name]
    assert checks
    for estimator, check in checks:
        check(estimator)


@pytest.mark.parametrize(
    "learner", ["additive", "lightgbm", "kernel", "in-context", "xgboost", "catboost", "mlp", "embedding"]
)
def test_a_learner_learns_with_its_default_settings(learner, shops):
    """The contract tests ask the same of every learner, with smaller settings."""
    X, y = shops(300, seed=1)
    errors = AtlasRegressor([learner]).fit(*shops()).predict(X) - y
    assert np.sqrt(np.mean(errors**2)) < 0.45 * y.std()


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


@pytest.mark.parametrize("seed", [0, 5])
def test_character_ngrams_carry_over_to_texts_never_seen(seed):
    rng = np.random.default_rng(seed)
    ranks = rng.choice(["senior", "junior", "trainee"], 500)
    trades = rng.choice(["baker", "driver", "nurse"], 500)
    X = pd.DataFrame({"title": [f"{ranks[unit]} {trades[unit]} in unit {unit}" for unit in range(500)]})
    y = 2.0 * (ranks == "senior") + (trades == "nurse")
    model = AtlasRegressor(["lightgbm"]).fit(X[:400], y[:400])
    assert model.schema_.kind.tolist() == ["text"]
    assert model.score(X[400:], y[400:]) > 0.9

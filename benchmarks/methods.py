"""Each method as `method(about, time_limit)(X, y)(X_test)`, which gives numbers or class probabilities.

The peers run with their defaults. They are told which columns are categories, and get dates as calendar parts.
"""

from functools import partial
from importlib import import_module

import numpy as np
from peer_inputs import for_peers
from references import REFERENCES


def _predictor(model, about, prepare=lambda X: X):
    def predict(X):
        return (model.predict if about["task"] == "regression" else model.predict_proba)(prepare(X))

    predict.model, predict.interval = model, getattr(model, "predict_interval", None)
    return predict


def atlas(about, time_limit, models="auto"):
    from tabatlas import AtlasClassifier, AtlasRegressor

    for module in "additive", "boosting", "kernel", "neural.embedding", "incontext.learner":
        import_module(f"tabatlas.learners.{module}")
    kind = AtlasRegressor if about["task"] == "regression" else AtlasClassifier
    return lambda X, y: _predictor(kind(models, time_limit=time_limit, checkpoint="bundled").fit(X, y), about)


def in_context(about, time_limit, precision="auto"):
    from tabatlas import InContextClassifier, InContextRegressor

    import_module("tabatlas.learners.incontext.learner")
    kind = InContextRegressor if about["task"] == "regression" else InContextClassifier
    return lambda X, y: _predictor(kind("bundled", precision=precision).fit(X, y), about)


def catboost(about, time_limit):
    from catboost import CatBoostClassifier, CatBoostRegressor

    def fit(X, y):
        prepare, names = for_peers(about, X)
        kind = CatBoostRegressor if about["task"] == "regression" else CatBoostClassifier
        model = kind(cat_features=names, verbose=False, allow_writing_files=False)
        return _predictor(model.fit(prepare(X), y), about, prepare)

    return fit


def lightgbm(about, time_limit):
    from lightgbm import LGBMClassifier, LGBMRegressor

    def fit(X, y):
        prepare, names = for_peers(about, X)
        model = (LGBMRegressor if about["task"] == "regression" else LGBMClassifier)(verbose=-1)
        return _predictor(model.fit(prepare(X), y, categorical_feature=names), about, prepare)

    return fit


def forest(about, time_limit):
    from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

    def fit(X, y):
        prepare, _ = for_peers(about, X)
        kind = RandomForestRegressor if about["task"] == "regression" else RandomForestClassifier
        return _predictor(kind(n_jobs=-1, random_state=0).fit(prepare(X), y), about, prepare)

    return fit


def fastai(about, time_limit):
    """`tabular_learner` for one cycle of 5 epochs (10 under 3,000 rows), on a standardised target."""
    import fastai.tabular.all as fast

    def fit(X, y):
        fast.set_seed(0)
        prepare, names = for_peers(about, X)
        regression, table = about["task"] == "regression", prepare(X)
        numbers = [name for name in table if name not in names]
        fill = table[numbers].astype(float).median()
        gappy = [name for name in numbers if table[name].isna().any()]

        def complete(X):
            rows = prepare(X).astype(dict.fromkeys(numbers, "float32"))
            return rows.assign(**{f"{name}_missing": rows[name].isna() for name in gappy}).fillna(fill)

        mean, spread = (y.mean(), y.std()) if regression else (0, 1)
        target = ((y - mean) / spread).astype("float32") if regression else np.unique(y, return_inverse=True)[1]
        categories = names + [f"{name}_missing" for name in gappy]
        block = fast.RegressionBlock() if regression else fast.CategoryBlock()
        rows = fast.TabularPandas(
            complete(X).assign(target_=target), [fast.Categorify, fast.Normalize], categories, numbers, "target_", block
        )
        learner = fast.tabular_learner(rows.dataloaders(bs=64 if len(X) < 3000 else 256))
        with learner.no_bar(), learner.no_logging():
            learner.fit_one_cycle(10 if len(X) < 3000 else 5, 1e-2)

        def predict(X):
            with learner.no_bar():
                outputs = learner.get_preds(dl=learner.dls.test_dl(complete(X), bs=4096))[0].numpy()
            return outputs[:, 0] * spread + mean if regression else outputs

        return predict

    return fit


METHODS = {
    "tabatlas": atlas,
    "embedding": partial(atlas, models=["embedding"]),
    "trees": partial(atlas, models=["lightgbm"]),
    "in-context": in_context,
    "in-context-float32": partial(in_context, precision="float32"),
    "catboost": catboost,
    "lightgbm": lightgbm,
    "forest": forest,
    "fastai": fastai,
    **{name: partial(atlas, models=[name]) for name in ("ft-transformer", "tab-transformer", "tabnet", "tabr")},
    **REFERENCES,
}

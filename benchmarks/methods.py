"""The methods that the benchmarks compare. Each is used in three steps, so that each step can be timed alone:

    fit = METHODS[name](about, time_limit)  # This imports the method's packages.
    predict = fit(X_train, y_train)
    predicted = predict(X_test)             # These are numbers, or class probabilities.

The peers run with their defaults. They are told which columns are categories, and get dates as calendar parts.
"""

from functools import partial

from harness import import_learners
from peer_inputs import PeerInputs, PeerTarget
from references import REFERENCES


class Predictor:
    """Predicts with a fitted scikit-learn estimator, which it keeps as `model`."""

    def __init__(self, model, about, inputs=None):
        self.model = model
        self._is_regression = about["task"] == "regression"
        self._inputs = inputs

    def __call__(self, X):
        if self._inputs is not None:
            X = self._inputs.transform(X)
        if self._is_regression:
            return self.model.predict(X)
        return self.model.predict_proba(X)


def atlas(about, time_limit, **settings):
    """Use tabatlas with the bundled in-context weights, so that nothing is downloaded."""
    from tabatlas import AtlasClassifier, AtlasRegressor

    import_learners()
    estimator = AtlasRegressor if about["task"] == "regression" else AtlasClassifier

    def fit(X, y):
        model = estimator(time_limit=time_limit, checkpoint="bundled", **settings)
        return Predictor(model.fit(X, y), about)

    return fit


def in_context(about, time_limit, precision="auto"):
    """Use tabatlas's in-context model alone."""
    from tabatlas import InContextClassifier, InContextRegressor

    import_learners()
    estimator = InContextRegressor if about["task"] == "regression" else InContextClassifier

    def fit(X, y):
        model = estimator("bundled", precision=precision)
        return Predictor(model.fit(X, y), about)

    return fit


def catboost(about, time_limit):
    from catboost import CatBoostClassifier, CatBoostRegressor

    estimator = CatBoostRegressor if about["task"] == "regression" else CatBoostClassifier

    def fit(X, y):
        inputs = PeerInputs(about, X)
        model = estimator(cat_features=inputs.categories, verbose=False, allow_writing_files=False)
        model.fit(inputs.transform(X), y)
        return Predictor(model, about, inputs)

    return fit


def lightgbm(about, time_limit):
    from lightgbm import LGBMClassifier, LGBMRegressor

    estimator = LGBMRegressor if about["task"] == "regression" else LGBMClassifier

    def fit(X, y):
        inputs = PeerInputs(about, X)
        model = estimator(verbose=-1)
        model.fit(inputs.transform(X), y, categorical_feature=inputs.categories)
        return Predictor(model, about, inputs)

    return fit


def forest(about, time_limit):
    from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

    estimator = RandomForestRegressor if about["task"] == "regression" else RandomForestClassifier

    def fit(X, y):
        inputs = PeerInputs(about, X)
        model = estimator(n_jobs=-1, random_state=0)
        model.fit(inputs.transform(X), y)
        return Predictor(model, about, inputs)

    return fit


def fastai(about, time_limit):
    """Train fastai's `tabular_learner` for one cycle, on a standardised target."""
    import fastai.tabular.all as fast

    def fit(X, y):
        fast.set_seed(0)
        inputs = PeerInputs(about, X)
        target = PeerTarget(about, y)
        prepared = inputs.transform(X)
        numbers = [name for name in prepared if name not in inputs.categories]
        medians = prepared[numbers].astype(float).median()
        flags = {f"{name}_missing": name for name in numbers if prepared[name].isna().any()}

        def fill_gaps(X):
            rows = inputs.transform(X).astype(dict.fromkeys(numbers, "float32"))
            for flag, name in flags.items():
                rows[flag] = rows[name].isna()
            return rows.fillna(medians)

        rows = fast.TabularPandas(
            fill_gaps(X).assign(target_=target.values),
            procs=[fast.Categorify, fast.Normalize],
            cat_names=[*inputs.categories, *flags],
            cont_names=numbers,
            y_names="target_",
            y_block=fast.RegressionBlock() if target.is_regression else fast.CategoryBlock(),
        )
        is_short = len(X) < 3000
        batch_size = 64 if is_short else 256
        epochs = 10 if is_short else 5
        learner = fast.tabular_learner(rows.dataloaders(bs=batch_size))
        with learner.no_bar(), learner.no_logging():
            learner.fit_one_cycle(epochs, 1e-2)

        def predict(X):
            batches = learner.dls.test_dl(fill_gaps(X), bs=4096)
            with learner.no_bar():
                outputs, _ = learner.get_preds(dl=batches)
            return target.decode(outputs.numpy())

        return predict

    return fit


ATLAS_METHODS = {
    "tabatlas": atlas,
    "fast": partial(atlas, preset="fast"),
    "best": partial(atlas, preset="best"),
    "embedding": partial(atlas, models=["embedding"]),
    "trees": partial(atlas, models=["lightgbm"]),
    "ft-transformer": partial(atlas, models=["ft-transformer"]),
    "tab-transformer": partial(atlas, models=["tab-transformer"]),
    "tabnet": partial(atlas, models=["tabnet"]),
    "tabr": partial(atlas, models=["tabr"]),
}
METHODS = {
    **ATLAS_METHODS,
    "in-context": in_context,
    "in-context-float32": partial(in_context, precision="float32"),
    "catboost": catboost,
    "lightgbm": lightgbm,
    "forest": forest,
    "fastai": fastai,
    **REFERENCES,
}
TIME_LIMITED = {*ATLAS_METHODS, "autogluon"}

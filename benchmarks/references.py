"""The reference packages of the networks, and AutoGluon, as methods for accuracy.py.

Several pin an older pandas, so they run in an environment of their own, adding to the same --output file. Each network
is one model with its package's default sizes, stopped early on a fifth of the training rows, in batches of 256.
"""

import contextlib
import copy
import io
import tempfile
from types import SimpleNamespace

import numpy as np
import pandas as pd
from peer_inputs import for_peers
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import QuantileTransformer

BATCH, PATIENCE, EPOCHS = 256, 8, 100


def _network(train):
    """A method from `train(table)(numbers, codes)`, which sees normal-scored numbers and a standardised target."""

    def method(about):
        def fit(X, y):
            prepare, names = for_peers(about, X)
            regression, first = about["task"] == "regression", prepare(X)
            scaler = make_pipeline(SimpleImputer(), QuantileTransformer(output_distribution="normal", random_state=0))
            scaler.fit(first.drop(columns=names))

            def arrays(X):
                rows = prepare(X)
                return scaler.transform(rows.drop(columns=names)).astype("float32"), rows[names].to_numpy("int64")

            mean, spread = (y.mean(), y.std()) if regression else (0, 1)
            target = ((y - mean) / spread).to_numpy("float32") if regression else np.unique(y, return_inverse=True)[1]
            (numbers, codes), order = arrays(X), np.random.default_rng(0).permutation(len(X))
            table = SimpleNamespace(numbers=numbers, codes=codes, y=target, regression=regression)
            table.valid, table.train = np.split(order, [len(X) // 5])
            table.levels, table.outputs = (codes.max(0) + 1).tolist(), 1 if regression else int(target.max()) + 1
            with (
                tempfile.TemporaryDirectory() as folder,
                contextlib.chdir(folder),
                contextlib.redirect_stdout(io.StringIO()),
            ):
                predict = train(table)
            return lambda X: np.ravel(predict(*arrays(X))) * spread + mean if regression else predict(*arrays(X))

        return fit

    return method


def _frame(numbers, codes):
    return pd.concat([pd.DataFrame(numbers).add_prefix("n"), pd.DataFrame(codes).add_prefix("c")], axis=1)


def rtdl(about, time_limit):
    """FT-Transformer in the package's two-block default size."""
    import torch
    from rtdl_revisiting_models import FTTransformer

    def train(table):
        torch.manual_seed(0)
        sizes = FTTransformer.get_default_kwargs(n_blocks=2)
        model = FTTransformer(
            n_cont_features=table.numbers.shape[1], cat_cardinalities=table.levels, d_out=table.outputs, **sizes
        )
        optimiser, y = model.make_default_optimizer(), torch.tensor(table.y)

        def outputs(numbers, codes):
            return model(torch.tensor(numbers), torch.tensor(codes) if table.levels else None)

        def loss(rows):
            own = outputs(table.numbers[rows], table.codes[rows])
            return (
                (own[:, 0] - y[rows]).square().mean()
                if table.regression
                else torch.nn.functional.cross_entropy(own, y[rows])
            )

        least, best_epoch, best = np.inf, 0, None
        for epoch in range(EPOCHS):
            model.train()
            for rows in torch.tensor(table.train)[torch.randperm(len(table.train))].split(BATCH):
                optimiser.zero_grad()
                loss(rows.numpy()).backward()
                optimiser.step()
            model.eval()
            with torch.no_grad():
                if (error := loss(table.valid).item()) < least:
                    least, best_epoch, best = error, epoch, copy.deepcopy(model.state_dict())
            if epoch >= best_epoch + PATIENCE:
                break
        model.load_state_dict(best)
        model.requires_grad_(False)
        return lambda *inputs: (outputs(*inputs) if table.regression else outputs(*inputs).softmax(1)).numpy()

    return _network(train)(about)


def pytorch_tabnet(about, time_limit):
    from pytorch_tabnet.tab_model import TabNetClassifier, TabNetRegressor

    def train(table):
        x, y = np.hstack([table.codes, table.numbers]), table.y[:, None] if table.regression else table.y
        kind = TabNetRegressor if table.regression else TabNetClassifier
        model = kind(cat_idxs=list(range(len(table.levels))), cat_dims=table.levels, verbose=0)
        held_out = {
            "eval_set": [(x[table.valid], y[table.valid])],
            "eval_metric": ["mse" if table.regression else "logloss"],
        }
        model.fit(
            x[table.train],
            y[table.train],
            **held_out,
            batch_size=BATCH,
            patience=PATIENCE,
            max_epochs=EPOCHS,
            compute_importance=False,
        )
        predict = model.predict if table.regression else model.predict_proba
        return lambda numbers, codes: predict(np.hstack([codes, numbers]))

    return _network(train)(about)


def pytorch_tabular(about, time_limit):
    from pytorch_tabular import TabularModel
    from pytorch_tabular.config import DataConfig, OptimizerConfig, TrainerConfig
    from pytorch_tabular.models import TabTransformerConfig

    def train(table):
        rows = _frame(table.numbers, table.codes)
        columns = {kind: [name for name in rows if name[0] == kind] for kind in "nc"}
        model = TabularModel(
            data_config=DataConfig(target=["y"], continuous_cols=columns["n"], categorical_cols=columns["c"]),
            model_config=TabTransformerConfig(task="regression" if table.regression else "classification"),
            optimizer_config=OptimizerConfig(),
            trainer_config=TrainerConfig(
                batch_size=BATCH, max_epochs=EPOCHS, early_stopping_patience=PATIENCE, progress_bar="none"
            ),
            verbose=False,
            suppress_lightning_logger=True,
        )
        model.fit(*(rows.assign(y=table.y).iloc[part] for part in (table.train, table.valid)))
        wanted = "prediction" if table.regression else "probability"
        return lambda *inputs: model.predict(_frame(*inputs)).filter(like=wanted).to_numpy()

    return _network(train)(about)


def pytabkit(about, time_limit):
    from pytabkit import TabR_S_D_Classifier, TabR_S_D_Regressor

    def train(table):
        settings = {"batch_size": BATCH, "patience": PATIENCE, "n_epochs": EPOCHS, "random_state": 0, "n_threads": 2}
        model = (
            TabR_S_D_Regressor(**settings)
            if table.regression
            else TabR_S_D_Classifier(val_metric_name="cross_entropy", **settings)
        )

        def matrix(numbers, codes):
            """One-hot, as TabR reads categories. The package's own category encoder fails on some tables."""
            return np.hstack(
                [numbers, *(codes[:, [i]] == np.arange(1, n) for i, n in enumerate(table.levels))], dtype="float32"
            )

        model.fit(matrix(table.numbers, table.codes), table.y, val_idxs=table.valid)
        return lambda *inputs: (model.predict if table.regression else model.predict_proba)(matrix(*inputs))

    return _network(train)(about)


def autogluon(about, time_limit):
    """The `medium` preset, for 60 s unless a limit is given."""
    from autogluon.tabular import TabularPredictor

    def fit(X, y):
        def prepare(X):
            return X.astype(dict.fromkeys(about["categorical"], "category"))

        folder = tempfile.TemporaryDirectory()
        model = TabularPredictor("target_", about["task"], path=folder.name, verbosity=0)
        model.fit(prepare(X).assign(target_=y), presets="medium", time_limit=time_limit or 60).persist()

        def predict(X):
            return (model.predict if about["task"] == "regression" else model.predict_proba)(prepare(X)).to_numpy()

        predict.folder = folder  # It is deleted with the predictor.
        return predict

    return fit


REFERENCES = {method.__name__: method for method in (rtdl, pytorch_tabnet, pytorch_tabular, pytabkit, autogluon)}

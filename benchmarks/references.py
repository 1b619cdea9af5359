"""The networks' reference packages, and AutoGluon, as methods for accuracy.py.

Several of them pin an older pandas. Run those in an environment of their own, and add to the same --output file. Each
network is one model with its package's default sizes, stopped early on a fifth of the training rows.
"""

import contextlib
import copy
import io
import tempfile
from functools import partial

import numpy as np
import pandas as pd
from peer_inputs import PeerInputs, PeerTarget
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import QuantileTransformer

BATCH = 256
PATIENCE = 8
EPOCHS = 100


class NetworkTable:
    """The training rows as every network is given them.

    Attributes:
        numbers: The number columns, each mapped to a normal distribution.
        codes: The category columns as integers.
        levels: How many codes each category column has.
        train: The positions of the rows to learn from.
        valid: The positions of the rows to stop early on.
    """

    def __init__(self, about, X, y):
        self._inputs = PeerInputs(about, X)
        normal_scores = QuantileTransformer(output_distribution="normal", random_state=0)
        self._scaler = make_pipeline(SimpleImputer(), normal_scores)
        self._scaler.fit(self._inputs.transform(X).drop(columns=self._inputs.categories))

        self.target = PeerTarget(about, y)
        self.y = self.target.values
        self.is_regression = self.target.is_regression
        self.numbers, self.codes = self.encode(X)
        self.levels = (self.codes.max(axis=0) + 1).tolist()
        order = np.random.default_rng(0).permutation(len(X))
        self.valid, self.train = np.split(order, [len(X) // 5])

    def encode(self, X):
        """Return the numbers and the codes of any rows."""
        rows = self._inputs.transform(X)
        categories = self._inputs.categories
        numbers = self._scaler.transform(rows.drop(columns=categories))
        return numbers.astype("float32"), rows[categories].to_numpy("int64")


def _fit_network(train, about, X, y):
    """Fit with `train`, which takes a NetworkTable and returns a function from numbers and codes to outputs."""
    table = NetworkTable(about, X, y)
    # The packages print their progress, and leave checkpoints in the working folder.
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder), contextlib.redirect_stdout(io.StringIO()):
        network = train(table)

    def predict(X):
        numbers, codes = table.encode(X)
        return table.target.decode(network(numbers, codes))

    return predict


def rtdl(about, time_limit):
    """Train the FT-Transformer in the package's default size for two blocks."""
    import torch
    from rtdl_revisiting_models import FTTransformer

    def train(table):
        torch.manual_seed(0)
        model = FTTransformer(
            n_cont_features=table.numbers.shape[1],
            cat_cardinalities=table.levels,
            d_out=table.target.outputs,
            **FTTransformer.get_default_kwargs(n_blocks=2),
        )
        y = torch.tensor(table.y)

        def forward(numbers, codes):
            categories = torch.tensor(codes) if table.levels else None
            return model(torch.tensor(numbers), categories)

        def loss(rows):
            outputs = forward(table.numbers[rows], table.codes[rows])
            if table.is_regression:
                return (outputs[:, 0] - y[rows]).square().mean()
            return torch.nn.functional.cross_entropy(outputs, y[rows])

        def predict(numbers, codes):
            outputs = forward(numbers, codes)
            if not table.is_regression:
                outputs = outputs.softmax(dim=1)
            return outputs.numpy()

        _train_with_early_stopping(model, loss, table)
        model.requires_grad_(False)
        return predict

    return partial(_fit_network, train, about)


def _train_with_early_stopping(model, loss, table):
    """Leave the model at the epoch where its validation loss was least."""
    import torch

    optimiser = model.make_default_optimizer()
    least_loss = np.inf
    best_epoch = 0
    best_weights = None
    for epoch in range(EPOCHS):
        model.train()
        shuffled = torch.tensor(table.train)[torch.randperm(len(table.train))]
        for rows in shuffled.split(BATCH):
            optimiser.zero_grad()
            loss(rows.numpy()).backward()
            optimiser.step()

        model.eval()
        with torch.no_grad():
            validation_loss = loss(table.valid).item()
        if validation_loss < least_loss:
            least_loss = validation_loss
            best_epoch = epoch
            best_weights = copy.deepcopy(model.state_dict())
        if epoch >= best_epoch + PATIENCE:
            break
    model.load_state_dict(best_weights)


def pytorch_tabnet(about, time_limit):
    """Train TabNet."""
    from pytorch_tabnet.tab_model import TabNetClassifier, TabNetRegressor

    def train(table):
        x = np.hstack([table.codes, table.numbers])
        y = table.y[:, None] if table.is_regression else table.y
        estimator = TabNetRegressor if table.is_regression else TabNetClassifier
        model = estimator(cat_idxs=list(range(len(table.levels))), cat_dims=table.levels, verbose=0)
        model.fit(
            x[table.train],
            y[table.train],
            eval_set=[(x[table.valid], y[table.valid])],
            eval_metric=["mse" if table.is_regression else "logloss"],
            batch_size=BATCH,
            patience=PATIENCE,
            max_epochs=EPOCHS,
            compute_importance=False,
        )
        predict = model.predict if table.is_regression else model.predict_proba
        return lambda numbers, codes: predict(np.hstack([codes, numbers]))

    return partial(_fit_network, train, about)


def pytorch_tabular(about, time_limit):
    """Train the TabTransformer."""
    from pytorch_tabular import TabularModel
    from pytorch_tabular.config import DataConfig, OptimizerConfig, TrainerConfig
    from pytorch_tabular.models import TabTransformerConfig

    def frame(numbers, codes):
        parts = [pd.DataFrame(numbers).add_prefix("n"), pd.DataFrame(codes).add_prefix("c")]
        return pd.concat(parts, axis=1)

    def train(table):
        rows = frame(table.numbers, table.codes).assign(y=table.y)
        number_names = [name for name in rows if name.startswith("n")]
        category_names = [name for name in rows if name.startswith("c")]
        model = TabularModel(
            data_config=DataConfig(target=["y"], continuous_cols=number_names, categorical_cols=category_names),
            model_config=TabTransformerConfig(task="regression" if table.is_regression else "classification"),
            optimizer_config=OptimizerConfig(),
            trainer_config=TrainerConfig(
                batch_size=BATCH, max_epochs=EPOCHS, early_stopping_patience=PATIENCE, progress_bar="none"
            ),
            verbose=False,
            suppress_lightning_logger=True,
        )
        model.fit(rows.iloc[table.train], rows.iloc[table.valid])

        def predict(numbers, codes):
            outputs = model.predict(frame(numbers, codes))
            wanted = "prediction" if table.is_regression else "probability"
            return outputs.filter(like=wanted).to_numpy()

        return predict

    return partial(_fit_network, train, about)


def pytabkit(about, time_limit):
    """Train TabR."""
    from pytabkit import TabR_S_D_Classifier, TabR_S_D_Regressor

    def train(table):
        def matrix(numbers, codes):
            """Encode categories one-hot, as TabR reads them. The package's own encoder fails on some tables."""
            blocks = [numbers]
            for column, levels in enumerate(table.levels):
                blocks.append(codes[:, [column]] == np.arange(1, levels))
            return np.hstack(blocks, dtype="float32")

        settings = {"batch_size": BATCH, "patience": PATIENCE, "n_epochs": EPOCHS, "random_state": 0, "n_threads": 2}
        if table.is_regression:
            model = TabR_S_D_Regressor(**settings)
        else:
            model = TabR_S_D_Classifier(val_metric_name="cross_entropy", **settings)
        model.fit(matrix(table.numbers, table.codes), table.y, val_idxs=table.valid)
        predict = model.predict if table.is_regression else model.predict_proba
        return lambda numbers, codes: predict(matrix(numbers, codes))

    return partial(_fit_network, train, about)


def autogluon(about, time_limit):
    """Run AutoGluon's `medium` preset, for 60 seconds unless a limit is given."""
    from autogluon.tabular import TabularPredictor

    types = dict.fromkeys(about.get("categorical", []), "category")

    def fit(X, y):
        folder = tempfile.TemporaryDirectory()
        model = TabularPredictor("target_", about["task"], path=folder.name, verbosity=0)
        model.fit(X.astype(types).assign(target_=y), presets="medium", time_limit=time_limit or 60)
        model.persist()

        def predict(X):
            if about["task"] == "regression":
                return model.predict(X.astype(types)).to_numpy()
            return model.predict_proba(X.astype(types)).to_numpy()

        predict.folder = folder  # This keeps the model's files for as long as the function lives.
        return predict

    return fit


REFERENCES = {
    "rtdl": rtdl,
    "pytorch_tabnet": pytorch_tabnet,
    "pytorch_tabular": pytorch_tabular,
    "pytabkit": pytabkit,
    "autogluon": autogluon,
}

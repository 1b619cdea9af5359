"""Our graph and preprocessing against the `tabicl` package, on the same weights."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from tabicl import TabICLClassifier, TabICLRegressor

from tabatlas import InContextClassifier, InContextRegressor
from tabatlas.learners.incontext.checkpoint_files import read_checkpoint, write_official
from tabatlas.learners.incontext.weights import BUNDLED
from tabatlas.networks.incontext import kernels

LEVELS = [1e-4, 0.003, 0.1, 0.2505, 0.5, 0.9, 0.9995]


def table(rows=260):
    rng = np.random.default_rng(0)
    X = np.column_stack(
        [
            rng.normal(5, 3, rows),
            rng.lognormal(0, 2, rows),
            rng.choice([-1, 1], rows),
            np.ones(rows),
            rng.poisson(3, rows),
            rng.random(rows),
        ]
    )
    X[rng.random(rows) < 0.1, 5] = np.nan
    return X[:-30], X[:-30, 0] + rng.normal(size=rows - 30), X[-30:]


def assert_same_probabilities(ours, theirs, classes):
    X, y, queries = table()
    y = np.argsort(np.argsort(y)) * classes // len(y)
    expected = TabICLClassifier(n_estimators=1, model_path=theirs, device="cpu").fit(X, y).predict_proba(queries)
    assert expected.std(0).max() > 1e-3
    assert_allclose(
        InContextClassifier(ours, n_views=1, precision="float32").fit(X, y).predict_proba(queries), expected, atol=1e-4
    )


def assert_same_quantiles(ours, theirs):
    X, y, queries = table()
    reference = TabICLRegressor(n_estimators=1, model_path=theirs, device="cpu").fit(X, y)
    model = InContextRegressor(ours, n_views=1, precision="float32").fit(X, y + 100)
    assert_allclose(model.predict(queries) - 100, reference.predict(queries), atol=1e-4)
    assert_allclose(
        model.predict_quantiles(queries, LEVELS) - 100,
        reference.predict(queries, "quantiles", LEVELS),
        atol=1e-4 * y.std(),
    )


@pytest.mark.parametrize(("classes", "interleaved"), [(2, False), (10, True), (11, False), (25, True), (105, False)])
def test_probabilities(official, classes, interleaved):
    assert_same_probabilities(official(False, interleaved), official(False, interleaved), classes)


@pytest.mark.parametrize("interleaved", [False, True])
def test_quantiles(official, interleaved):
    assert_same_quantiles(official(True, interleaved), official(True, interleaved))


def test_working_in_pieces_changes_nothing(official, monkeypatch):
    monkeypatch.setattr(kernels, "_PIECE_VALUES", 4096)
    monkeypatch.setattr(kernels, "_TILE_SCORES", 8192)
    assert_same_probabilities(official(), official(), 3)


def test_the_reference_loads_our_export_and_gives_our_predictions(tmp_path):
    for regression in False, True:
        write_official(read_checkpoint(BUNDLED, "bundled"), regression, tmp_path / f"{regression}.ckpt")
    assert_same_probabilities("bundled", tmp_path / "False.ckpt", 4)
    assert_same_quantiles("bundled", tmp_path / "True.ckpt")

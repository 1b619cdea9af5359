"""Our network and preprocessing against the `tabicl` package, on the same weights."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from tabicl import TabICLClassifier, TabICLRegressor

from tabatlas import InContextClassifier, InContextRegressor
from tabatlas.learners.incontext.checkpoint_files import read_checkpoint, write_official
from tabatlas.learners.incontext.weights import BUNDLED, frozen_network
from tabatlas.networks import onednn
from tabatlas.networks.incontext import kernels

LEVELS = [1e-4, 0.003, 0.1, 0.2505, 0.5, 0.9, 0.9995]
CONTEXT_ROWS = 230
QUERY_ROWS = 30


def table():
    """Return context rows, their targets and queries. The columns exercise every step of the preprocessing."""
    rng = np.random.default_rng(0)
    rows = CONTEXT_ROWS + QUERY_ROWS
    normal = rng.normal(5, 3, rows)
    skewed = rng.lognormal(0, 2, rows)
    binary = rng.choice([-1, 1], rows)
    constant = np.ones(rows)
    counts = rng.poisson(3, rows)
    incomplete = rng.random(rows)
    incomplete[rng.random(rows) < 0.1] = np.nan
    X = np.column_stack([normal, skewed, binary, constant, counts, incomplete])
    y = normal[:CONTEXT_ROWS] + rng.normal(size=CONTEXT_ROWS)
    return X[:CONTEXT_ROWS], y, X[CONTEXT_ROWS:]


def assert_same_probabilities(ours, theirs, classes):
    X, y, queries = table()
    ranks = np.argsort(np.argsort(y))
    labels = ranks * classes // len(y)
    reference = TabICLClassifier(n_estimators=1, model_path=theirs, device="cpu").fit(X, labels)
    expected = reference.predict_proba(queries)
    assert expected.std(0).max() > 1e-3
    model = InContextClassifier(ours, n_views=1, precision="float32").fit(X, labels)
    assert_allclose(model.predict_proba(queries), expected, atol=1e-4)


def assert_same_quantiles(ours, theirs):
    X, y, queries = table()
    reference = TabICLRegressor(n_estimators=1, model_path=theirs, device="cpu").fit(X, y)
    model = InContextRegressor(ours, n_views=1, precision="float32").fit(X, y + 100)
    assert_allclose(model.predict(queries) - 100, reference.predict(queries), atol=1e-4)
    expected = reference.predict(queries, "quantiles", LEVELS)
    assert_allclose(model.predict_quantiles(queries, LEVELS) - 100, expected, atol=1e-4 * y.std())


@pytest.mark.parametrize(("classes", "interleaved"), [(2, False), (10, True), (11, False), (25, True), (105, False)])
def test_probabilities(official, classes, interleaved):
    checkpoint = official(False, interleaved)
    assert_same_probabilities(checkpoint, checkpoint, classes)


@pytest.mark.parametrize("interleaved", [False, True])
def test_quantiles(official, interleaved):
    checkpoint = official(True, interleaved)
    assert_same_quantiles(checkpoint, checkpoint)


def test_working_in_pieces_changes_nothing(official, monkeypatch):
    monkeypatch.setattr(kernels, "_PIECE_VALUES", 4096)
    monkeypatch.setattr(kernels, "_TILE_SCORES", 8192)
    assert_same_probabilities(official(), official(), classes=3)


def test_a_torch_without_the_private_onednn_operators_gives_the_same_predictions(official, monkeypatch, request):
    monkeypatch.setattr(onednn, "_HAS_PRIVATE_OPERATORS", False)
    # A frozen network works only with the operators that it was frozen for.
    frozen_network.cache_clear()
    request.addfinalizer(frozen_network.cache_clear)
    assert_same_probabilities(official(), official(), classes=3)


def test_the_reference_loads_our_export_and_gives_our_predictions(tmp_path):
    network = read_checkpoint(BUNDLED, "bundled")
    write_official(network, regression=False, path=tmp_path / "classifier.ckpt")
    write_official(network, regression=True, path=tmp_path / "regressor.ckpt")
    assert_same_probabilities("bundled", tmp_path / "classifier.ckpt", classes=4)
    assert_same_quantiles("bundled", tmp_path / "regressor.ckpt")

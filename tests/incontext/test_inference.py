import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats

from tabatlas import AtlasError, InContextClassifier, InContextRegressor, load
from tabatlas.features.normalise import Normaliser
from tabatlas.learners.incontext import engine
from tabatlas.learners.incontext.views import choose_contexts, plan_views
from tabatlas.learners.incontext.weights import find_weights
from tabatlas.networks.incontext.kernels import Attend
from tabatlas.networks.incontext.trace import trace


def blobs(rows, classes, seed=0):
    y = np.arange(rows) % classes
    return 3 * np.random.default_rng(0).normal(size=(classes, 4))[y] + np.random.default_rng(seed).normal(
        0, 0.4, (rows, 4)
    ), y


@pytest.mark.parametrize("classes", [3, 14])
def test_the_context_is_read_once_and_a_short_budget_gives_the_same_answers(classes, monkeypatch):
    reads, real = [], engine.EncodedContext.read
    monkeypatch.setattr(engine.EncodedContext, "read", lambda *arguments: reads.append(1) or real(*arguments))
    (X, y), (queries, truth) = blobs(140, classes), blobs(42, classes, seed=1)
    model = InContextClassifier().fit(X, y)
    cached = model.predict_proba(queries)
    assert model.score(queries, truth) > 0.9
    assert_allclose(model.predict_proba(queries), cached, atol=1e-5)  # Now from kept keys and values.
    assert len(reads) == 8
    monkeypatch.setattr(engine, "_MOST_CACHE_BYTES", 2_500_000)
    monkeypatch.setattr(engine, "_QUERY_CELLS", 1)
    assert_allclose(InContextClassifier().fit(X, y).predict_proba(queries), cached, atol=1e-5)
    assert len(reads) == 16


@given(st.integers(1, 12), st.sampled_from([0, 2, 3, 10]), st.integers(0, 99))
def test_eight_views_are_four_distinct_pairs_under_two_scalings(columns, classes, seed):
    views = plan_views(8, columns, classes, [np.arange(5)], np.random.default_rng(seed))
    pairs = {(tuple(view.columns), view.shift) for view in views}
    assert len(pairs) == min(4, columns * max(classes, 1))
    assert [view.power for view in views] == [False, True] * len(pairs)
    orders = np.array(sorted({order for order, _ in pairs}))
    assert all(sorted(order) == list(range(columns)) for order in orders)
    assert all(len(set(place)) == len(orders) for place in orders.T)  # Rows of a Latin square.


@given(st.integers(0, 999))
def test_the_power_transform_is_yeo_johnsons(seed):
    x = np.random.default_rng(seed).gamma(2, size=(200, 2)) * [1, -1]
    exponents = [stats.yeojohnson_normmax(stats.zscore(column)) for column in x.T]
    assert_allclose(Normaliser.fit(x, power=True).power.exponent[0], exponents, atol=0.03)


def test_a_long_table_gets_samples_that_hold_every_class_and_differ():
    y = np.repeat([0, 1, 2], [9000, 999, 1])
    contexts = choose_contexts(y, None, 100, 8, np.random.default_rng(0))
    assert all(np.bincount(y[rows]).tolist() == [89, 10, 1] for rows in contexts)
    assert len(np.unique(contexts)) > 780
    assert choose_contexts(y / 1, np.arange(10_000)[::-1], 100, 8, np.random.default_rng(0))[0].min() >= 9800


def test_a_table_beyond_the_budget_is_sampled_and_says_so(notes):
    X, y = blobs(3000, 3)
    assert InContextClassifier("bundled", max_context=90).fit(X, y).score(X[:60], y[:60]) > 0.95
    assert notes == ["Each view reads its own sample of 90 of the 3,000 rows."]


def test_quantiles_are_ordered_and_cover(shops):
    (X, y), (queries, truth) = shops(), shops(400, seed=1)
    model = InContextRegressor().fit(X, y)
    low, middle, high = model.predict_quantiles(queries).T
    assert ((low < middle) & (middle < high)).all()
    assert 0.68 < truth.between(low, high).mean() < 0.93
    with pytest.raises(AtlasError, match="between 0 and 1"):
        model.predict_quantiles(queries, [10, 90])


def test_row_vectors_bring_a_class_together():
    X, y = blobs(90, 3)
    vectors = InContextClassifier().fit(X[:60], y[:60]).row_vectors(X[60:])
    nearest = np.argsort(np.linalg.norm(vectors[:, None] - vectors, axis=2))[:, 1]
    assert (y[60:][nearest] == y[60:]).all()


def test_bfloat16_needs_the_hardware_and_an_agreeing_trial(monkeypatch):
    X, y = blobs(200, 2)

    def precision(**options):
        return InContextClassifier(n_views=1, **options).fit(X, y).precision_

    monkeypatch.setattr(engine, "has_bfloat16", lambda _: False)
    assert precision() == "float32"
    monkeypatch.undo()
    if not engine.has_bfloat16(torch.device("cpu")):
        pytest.skip("this CPU has no bfloat16")
    assert (precision(), precision(precision="float32")) == ("bfloat16", "float32")
    monkeypatch.setattr(engine, "_MEAN_TOLERANCE", 1e-9)
    assert precision() == "float32"


def test_overflow_falls_back_to_float32_and_is_never_hidden(monkeypatch):
    if not engine.has_bfloat16(torch.device("cpu")):
        pytest.skip("this CPU has no bfloat16")
    (X, y), real = blobs(200, 2), engine.EncodedContext.answer
    quick, exact = (InContextClassifier(n_views=1, precision=precision).fit(X, y) for precision in ("auto", "float32"))
    broken = {torch.bfloat16}
    monkeypatch.setattr(
        engine.EncodedContext, "answer", lambda c, net, q: real(c, net, q) * (np.inf if net.precision in broken else 1)
    )
    assert_allclose(quick.predict_proba(X), exact.predict_proba(X), atol=1e-6)
    broken.add(torch.float32)
    with pytest.raises(FloatingPointError):
        quick.predict(X)


def test_saving_says_that_the_file_holds_rows(shops, tmp_path, notes):
    X, y = shops(80)
    model = InContextRegressor("bundled").fit(X.assign(price=X.price.mask(X.price > 1)), y)
    model.save(tmp_path / "model.atlas")
    assert "holds training rows" in notes[-1]
    loaded = load(tmp_path / "model.atlas")
    assert loaded.checkpoint_ == model.checkpoint_
    np.testing.assert_array_equal(loaded.predict_quantiles(X), model.predict_quantiles(X))


def test_wide_categories_enter_as_statistics():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"shop_id": rng.integers(100, size=700)})
    y = rng.normal(size=100)[X.shop_id]
    assert InContextRegressor(n_views=2).fit(X[:600], y[:600]).score(X[600:], y[600:]) > 0.85


def test_a_trace_is_the_forward_pass_with_its_attention():
    network = find_weights("bundled", regression=False).read()
    x, y = (torch.tensor(part)[None] for part in blobs(15, 3))
    arguments, size = (x[:, :12].float(), y[:, :12], x[:, 12:].float()), network.size
    traced = trace(network, *arguments)
    torch.testing.assert_close(traced.stages["outputs"], network(*arguments))
    assert traced.stages["columns"].shape == (1, 4, 3, size.width)
    assert traced.attention["context_blocks.0"].shape == (1, size.context_heads, 3, 12)
    assert traced.attention["column_blocks.0.gather"].shape == (4, size.column_heads, size.inducing, 12)
    assert len(traced.attention) == 2 * size.column_blocks + size.row_blocks + size.context_blocks
    assert all(torch.allclose(weights.sum(-1), torch.tensor(1.0)) for weights in traced.attention.values())


@pytest.mark.parametrize("sharpness", [1, 300])
def test_quick_attention_is_softmax_attention_however_large_the_scores(sharpness):
    q, k, v = torch.randn(3, 2, 2, 40, 8, generator=torch.Generator().manual_seed(0))
    q[:, :, ::2] *= sharpness
    k[1] += 3 * q[1, :, :1].sign().neg()  # All of one row's scores lie far below zero.
    with torch.no_grad():
        torch.testing.assert_close(Attend()(q, k, v), (q @ k.mT).softmax(-1) @ v)

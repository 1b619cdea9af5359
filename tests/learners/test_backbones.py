"""What is particular to each network. The contract tests cover what they share."""

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from tabatlas import AtlasError, AtlasRegressor, FTTransformer, LightGBM, TabNet, TabR, TabTransformer, load
from tabatlas.networks import tabr
from tabatlas.networks.backbone import Labels, Layout
from tabatlas.networks.tabnet import sparsemax

OPTIONS = [
    FTTransformer(16, 1, 4, steps=80),
    TabTransformer(8, 1, steps=80),
    TabNet(8, 2, steps=150),
    TabR(16, 4, steps=80),
]


@pytest.mark.parametrize("options", OPTIONS, ids=lambda options: options.name)
def test_each_gives_a_map_and_keeps_its_options(options, shops, tmp_path):
    AtlasRegressor([options]).fit(*shops(400)).save(tmp_path / "model.atlas")
    model = load(tmp_path / "model.atlas")
    assert model.models == [options]
    effects = np.random.default_rng(99).normal(size=24)
    assert abs(np.corrcoef(model.embeddings("shop_id").iloc[:, 0], effects)[0, 1]) > 0.9


@pytest.mark.parametrize(
    "make",
    [lambda: TabR(width=0), lambda: TabNet(sparsity=-1), lambda: FTTransformer(10, heads=4), lambda: TabR(steps=2.5)],
)
def test_an_impossible_size_is_refused(make):
    with pytest.raises(AtlasError, match=r"is not a|cannot be divided"):
        make()


@given(st.lists(st.floats(-9, 9), min_size=1, max_size=12))
def test_sparsemax_is_the_projection_onto_the_simplex(scores):
    scores = torch.tensor(scores, dtype=torch.float64)
    shares = sparsemax(scores)
    threshold = (scores - shares)[shares > 0]
    assert shares.sum() == pytest.approx(1)
    assert shares.min() >= -1e-12
    assert threshold.max() - threshold.min() < 1e-9
    assert (scores[shares == 0] <= threshold.max() + 1e-9).all()


def test_tabnet_masks_point_at_the_columns_that_matter():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(1500, 8)), columns=[*"abcdefgh"]).assign(row_id=range(1500))
    trees = LightGBM(n_estimators=20)  # They are here only as a member that has no masks.
    model = AtlasRegressor([TabNet(steps=250), trees]).fit(X, X.c * X.f)
    masks = model.column_masks(X[100:])
    assert masks.index.equals(X.index[100:])
    np.testing.assert_allclose(masks.sum(axis=1), 1, atol=1e-4)
    assert set(masks.mean().nlargest(2).index) == {"c", "f"}
    assert (masks == 0).any(axis=None)
    with pytest.raises(AtlasError, match="'tabnet'"):
        AtlasRegressor(["additive"]).fit(X, X.c).column_masks(X)


def test_tabnet_learns_more_from_few_labels_after_rows_without_any():
    rng = np.random.default_rng(0)
    hidden = rng.normal(size=(4000, 2))
    X, y = hidden @ rng.normal(size=(2, 30)) + rng.normal(0, 1.5, (4000, 30)), np.abs(hidden).sum(1)
    plain, pretrained = (
        AtlasRegressor([TabNet(steps=100, pretraining=3)])
        .fit(X[:150], y[:150], unlabelled=extra)
        .score(X[3000:], y[3000:])
        for extra in (None, X[150:3000])
    )
    assert pretrained > plain + 0.05


def test_the_command_line_gives_tabnet_the_rows_without_a_target(cli, shops, monkeypatch):
    X, y = shops(60)
    X.assign(sales=y.mask(y.index >= 40)).to_csv("in.csv", index=False)
    given_rows, fit = [], AtlasRegressor.fit
    monkeypatch.setattr(
        AtlasRegressor,
        "fit",
        lambda *own, unlabelled: given_rows.append(len(unlabelled)) or fit(*own, unlabelled=unlabelled),
    )
    assert cli("fit", "in.csv", "--target", "sales", "--models", "tabnet", "--no-report", "--time-limit", 1)[0] == 0
    assert given_rows == [20]


@pytest.mark.parametrize("rows", [[0, 1, 2, 3, 4, 5], [0, 1, 0, 2, 0, 3], [0, 0, 0, 0, 0, 0]])
def test_retrieval_never_reads_a_rows_own_label_even_from_its_repeats(rows):
    generator, rows = torch.Generator().manual_seed(0), torch.tensor([rows])
    network = tabr.TabR(Layout(1, 3, [], [], 1), generator, width=8, neighbours=3, asking=6, memory=6, classes=False)
    x, y = torch.randn(1, 6, 3, generator=generator)[:, rows[0]], torch.ones(1, 6, requires_grad=True)
    network.training_forward(x, Labels(y, rows))[0][0, 0, 0, 0].backward()
    assert (y.grad[rows == 0] == 0).all()
    assert (y.grad != 0).any() == (rows != 0).any()


@pytest.mark.parametrize("length", [5, 200, 1003])
def test_the_quick_search_is_exact(length):
    scores = torch.randn(7, length, generator=torch.Generator().manual_seed(0))
    assert torch.equal(tabr._largest(scores, 4)[1].sort().values, scores.topk(4).indices.sort().values)

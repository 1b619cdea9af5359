import io
import json

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline

from tabatlas import MLP, AtlasClassifier, AtlasError, AtlasRegressor, Embedding, EntityEncoder, load, read_table
from tabatlas.learners.kernel import KernelModel
from tabatlas.report.facts import map_facts
from tabatlas.tables.shops import shop_sales


@pytest.fixture(scope="module")
def chain():
    """Shops in six clusters and a few seen only once, with a model of them."""
    sales = shop_sales(shops=60, days=40, clusters=6).sample(frac=1, random_state=0)
    sales = pd.concat([sales, sales[:20].assign(shop=range(5000, 5020))], ignore_index=True)
    return sales, AtlasRegressor(["embedding"], time=False).fit(sales.drop(columns=["cluster", "sales"]), sales.sales)


def test_a_shops_nearest_neighbour_is_of_its_own_cluster(chain):
    sales, model = chain
    clusters = sales.groupby("shop").cluster.first()
    nearest = [model.neighbours("shop", shop, 1).index[0] for shop in range(1001, 1061)]
    assert (clusters[nearest].to_numpy() == clusters[:60]).mean() >= 0.9


def test_a_map_is_indexed_by_the_users_values_and_neighbours_agree_with_it(chain, tmp_path):
    sales, model = chain
    vectors, found = model.embeddings("shop"), model.neighbours("SHOP", "1001.0", n=3)
    assert vectors.index.tolist() == sorted(sales.shop.unique())
    assert model.embeddings("promotion").index.tolist() == ["no", "yes"]
    np.testing.assert_allclose(
        found.distance, np.sort(np.linalg.norm(vectors - vectors.loc[1001], axis=1))[1:4], rtol=1e-5
    )
    assert found.rows.tolist() == sales.shop.value_counts()[found.index].tolist()
    model.save(tmp_path / "model.atlas")
    pd.testing.assert_frame_equal(load(tmp_path / "model.atlas").embeddings("shop"), vectors)


def test_rare_levels_stay_nearer_to_unknown(chain):
    lengths = np.linalg.norm(chain[1].embeddings("shop"), axis=1)
    assert lengths[60:].mean() < 0.7 * lengths[:60].mean()


@pytest.mark.parametrize("learner", ["embedding", "lightgbm"])
def test_a_map_carries_the_effect_that_a_dependent_column_could_take(learner):
    rng = np.random.default_rng(0)
    shop, size = rng.integers(40, size=600), rng.normal(size=40)
    X = pd.DataFrame({"shop": [f"s{i:02}" for i in shop], "size": size[shop], "x": rng.normal(size=600)})
    leading = AtlasRegressor([learner]).fit(X, X["size"] + X.x / 2).embeddings("shop").iloc[:, 0]
    slope, _ = np.polyfit(size, leading * (X["size"] + X.x / 2).std(), 1)
    assert slope == pytest.approx(1, abs=0.12)


@pytest.mark.parametrize(("kernel_cost", "probes", "tolerance"), [(1, 64, 0.05), (40, 17, 0.1)], ids=["quick", "slow"])
def test_the_reports_effects_are_what_the_blend_predicts(shops, tmp_path, monkeypatch, kernel_cost, probes, tolerance):
    """That holds too where a member is so slow that it answers only a few probes."""
    monkeypatch.setattr(KernelModel, "row_cost", kernel_cost)
    X, y = shops(150)
    y += X.price * (X.colour == "blue")
    model = AtlasRegressor(["additive", "kernel"], preset="fast", kinds={"day": "ignore"}).fit(X, y)
    weights = model.model_.ensemble.weights
    assert model.model_.maps.source.weights == weights
    assert min(weights["additive"], weights["kernel"]) > 0.1

    asked = []
    scores = KernelModel.scores
    monkeypatch.setattr(KernelModel, "scores", lambda self, rows: asked.append(len(rows)) or scores(self, rows))
    vectors = model.embeddings("shop_id")
    assert asked == [25 * probes]

    (shown,) = [found for found in map_facts(model.model_, model.diagnostics_)[0] if found["column"] == "shop_id"]
    swapped = np.array([model.predict(X.assign(shop_id=int(label))).mean() for label in ["-1", *shown["labels"]]])
    np.testing.assert_allclose(shown["effects"], swapped[1:] - swapped[0], atol=tolerance)
    model.save(tmp_path / "model.atlas")
    pd.testing.assert_frame_equal(load(tmp_path / "model.atlas").embeddings("shop_id"), vectors)


def test_a_network_of_no_weight_is_not_kept():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"colour": rng.choice(["red", "green", "blue"], 100), "x": rng.uniform(size=100)})
    model = AtlasRegressor(["additive", Embedding(steps=2)]).fit(X, X.x + (X.colour == "red"))
    assert list(model.model_.ensemble.members) == ["additive"]
    assert model.neighbours("colour", "green", 1).index.tolist() == ["blue"]


def test_levels_keep_their_types_and_missing_is_one():
    X = pd.DataFrame(
        {
            "code": ["01", "1", None] * 30,
            "digits": ["1", "2"] * 45,
            "flag": [True, False, False] * 30,
            "size": [0.5, 2] * 45,
        }
    )
    model = AtlasClassifier(["lightgbm"], kinds={"size": "category"}).fit(X, [*"abc"] * 30)
    assert model.embeddings("code").index.fillna("gap").tolist() == ["01", "1", "gap"]
    assert [model.embeddings(name).index.tolist() for name in ("digits", "flag", "size")] == [
        ["1", "2"],
        [False, True],
        [0.5, 2],
    ]


def test_mistakes_about_maps_are_named(chain):
    for call, message in [
        (lambda model: model.embeddings("temperature"), "its kind is 'number'"),
        (lambda model: model.embeddings("shpo"), "Did you mean 'shop'"),
        (lambda model: model.neighbours("shop", 7), "never held 7"),
    ]:
        with pytest.raises(AtlasError, match=message):
            call(chain[1])


def test_the_command_line_exports_maps(chain, cli):
    vectors = chain[1].embeddings("shop")
    chain[1].save("m.atlas")
    np.testing.assert_allclose(
        pd.read_csv(io.StringIO(cli("embeddings", "m.atlas", "shop")[1]), index_col="shop"), vectors, atol=1e-6
    )
    cli("embeddings", "m.atlas", "shop", "-o", "v.parquet")
    pd.testing.assert_frame_equal(read_table("v.parquet").set_index("shop"), vectors)
    cli("embeddings", "m.atlas", "shop", "-o", "v.tsv", "--projector")
    np.testing.assert_allclose(np.loadtxt("v.tsv"), vectors, atol=1e-6)
    assert np.loadtxt("v.metadata.tsv").tolist() == vectors.index.tolist()
    found = json.loads(cli("neighbours", "m.atlas", "shop", "1001", "--json")[1])
    assert [line["level"] for line in found] == chain[1].neighbours("shop", 1001).index.tolist()


def test_the_encoder_serves_another_model(shops, tmp_path):
    (X, y), (new, truth) = shops(), shops(200, seed=1)
    pipeline = make_pipeline(EntityEncoder(kinds={"day": "ignore"}), Ridge()).set_output(transform="pandas").fit(X, y)
    assert pipeline.score(new, truth) > 0.9
    encoded = pipeline[0].transform(new.assign(colour="mauve"))
    assert encoded.price.equals(new.price)
    assert {"shop_id_0", "colour_1"} < set(encoded)
    assert (encoded.filter(like="colour") == 0).all(axis=None)
    pipeline[0].save(tmp_path / "encoder.atlas")
    np.testing.assert_array_equal(load(tmp_path / "encoder.atlas").transform(new), pipeline[0].transform(new))


def test_the_encoder_does_not_leak_the_target():
    rng = np.random.default_rng(0)
    X, y, encoder = pd.DataFrame({"user_id": rng.integers(300, size=900)}), rng.normal(size=900), EntityEncoder()
    cross_fitted, naive = encoder.fit_transform(X, y), encoder.transform(X)
    assert abs(np.corrcoef(cross_fitted[:, 0], y)[0, 1]) < 0.1 < 0.3 < np.corrcoef(naive[:, 0], y)[0, 1]


def test_the_mlps_size_rules():
    assert [
        MLP(sizes=sizes).vector_width("Store", 1115) for sizes in ("fastai", "pytorch-tabular", 7, {"Store": 10})
    ] == [81, 50, 7, 10]
    with pytest.raises(AtlasError, match="Did you mean 'one-hot'"):
        MLP("onehot")


@pytest.mark.parametrize(
    "options", [MLP("one-hot", normalise_codes=True), MLP("integer"), MLP(sizes={"shop_id": 3}, widths=(32,))]
)
def test_the_mlp_takes_each_encoding_and_keeps_its_options(shops, tmp_path, options):
    (X, y), (new, truth) = shops(), shops(200, seed=1)
    model = AtlasRegressor([options], kinds={"day": "ignore"}).fit(X, y)
    assert (model.score(new, truth) > 0.9) == (options.encoding != "integer")
    model.save(tmp_path / "model.atlas")
    assert load(tmp_path / "model.atlas").models == [options]
    np.testing.assert_array_equal(load(tmp_path / "model.atlas").predict(new), model.predict(new))

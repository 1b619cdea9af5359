import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from tabatlas import AtlasError, AtlasRegressor, Embedding, defaults
from tabatlas.blend.weights import choose_weights
from tabatlas.core.machine import free_memory
from tabatlas.core.metrics import METRICS
from tabatlas.learners import boosting, openmp
from tabatlas.learners.neural import embedding
from tabatlas.learners.neural import learner as neural
from tabatlas.networks.inputs import LevelVectors

seeds = st.integers(0, 2**16)


@given(seeds)
def test_metrics_agree_with_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    y, guess, weights = rng.normal(size=(3, 30)) + 5
    codes, chances = np.arange(30) % 3, rng.multinomial(9, [1 / 3] * 3, 30) / 10 + 1 / 30
    references = {
        "rmse": metrics.root_mean_squared_error(y, guess, sample_weight=weights),
        "mae": metrics.mean_absolute_error(y, guess, sample_weight=weights),
        "mape": metrics.mean_absolute_percentage_error(y, guess, sample_weight=weights),
        "log_loss": metrics.log_loss(codes, chances, sample_weight=weights),
        "roc_auc": metrics.roc_auc_score(codes, chances, sample_weight=weights, multi_class="ovr"),
        "accuracy": metrics.accuracy_score(codes, chances.argmax(1), sample_weight=weights),
    }
    for name, metric in METRICS.items():
        assert metric.measure(*((y, guess) if metric.regression else (codes, chances)), weights) == pytest.approx(
            references[name]
        )


def test_the_blend_is_not_scored_on_rows_that_chose_its_weights(problem_of):
    flattery = []
    for seed in range(12):
        rng = np.random.default_rng(seed)
        problem = problem_of(pd.DataFrame({"x": rng.random(60)}), rng.normal(size=60))
        outputs = rng.normal(size=(5, 60, 1))
        weights, _, blended = choose_weights(problem, outputs)
        assert weights.sum() == pytest.approx(1)
        flattery.append(problem.error(blended) - problem.error(np.tensordot(weights, outputs, 1)))
    assert min(flattery) > 0


# With one column of two values, a narrow network will do.
@pytest.mark.parametrize("learner", ["lightgbm", Embedding(width=32, members=2)], ids=["lightgbm", "embedding"])
def test_the_metric_steers_training(learner):
    rng = np.random.default_rng(0)
    x = rng.integers(2, size=(1500, 1)) + rng.random((1500, 1)) / 100
    y = np.exp(2 * x[:, 0] + rng.normal(size=1500))
    mean, median = (
        AtlasRegressor([learner], metric=metric).fit(x, y).predict(x)[x[:, 0] > 1].mean() for metric in ("rmse", "mae")
    )
    assert mean == pytest.approx(np.exp(2.5), rel=0.15)
    assert median == pytest.approx(np.median(y[x[:, 0] > 1]), rel=0.05)


def test_mape_refuses_a_zero_target(shops):
    X, y = shops(60)
    with pytest.raises(AtlasError, match="is 0 in 1 rows"):
        AtlasRegressor(metric="mape").fit(X, np.append(y[1:], 0))


def test_a_failing_learner_is_reported_and_the_rest_go_on(shops, notes, monkeypatch):
    monkeypatch.setattr(embedding.EmbeddingLearner, "fit", lambda *_: 1 / 0)
    board = AtlasRegressor(["embedding", "lightgbm"]).fit(*shops()).leaderboard_
    assert board.model.tolist() == ["blend", "lightgbm", "average", "embedding"]
    assert board.note[3] == "failed: ZeroDivisionError: division by zero"
    assert notes == ["embedding failed: ZeroDivisionError: division by zero."]


def test_overflow_in_bfloat16_starts_again_in_float32(shops, notes, monkeypatch):
    real = neural.Network.embed
    monkeypatch.setattr(neural, "has_bfloat16", lambda _: True)
    monkeypatch.setattr(
        neural.Network,
        "embed",
        lambda *a: real(*a) * (np.inf if torch.is_autocast_enabled("cpu") else 1),
    )
    X, y = shops()
    assert AtlasRegressor(["embedding"]).fit(X, y).score(X, y) > 0.8
    assert "float32" in notes[0]


def test_on_macos_lightgbm_never_enters_a_parallel_region(shops, monkeypatch):
    threads, dataset, predict = [], boosting.lgb.Dataset.__init__, boosting.lgb.Booster.predict
    monkeypatch.setattr(openmp, "MACOS", True)
    monkeypatch.setattr(
        boosting.lgb.Dataset, "__init__", lambda *a, **k: threads.append(k["params"]["num_threads"]) or dataset(*a, **k)
    )
    monkeypatch.setattr(
        boosting.lgb.Booster, "predict", lambda *a, **k: threads.append(k["num_threads"]) or predict(*a, **k)
    )
    X, y = shops(100)
    AtlasRegressor(["lightgbm"], n_jobs=24).fit(X, y).predict(X)
    assert set(threads) == {1}


def test_a_step_touches_only_the_levels_in_its_batch():
    vectors = LevelVectors(1, [1_000_000], 4, torch.Generator().manual_seed(0))
    before, ones = vectors.table.clone(), torch.ones(1_000_000)
    vectors(torch.tensor([[[5], [999_999], [5]]])).sum().backward()
    vectors.sparse_step(0.1, ones, ones)
    assert (vectors.table != before).any(-1).nonzero()[:, 1].tolist() == [5, 999_999]
    assert not list(vectors.parameters())


def test_free_memory_obeys_the_containers_limit(tmp_path):
    for name, content in {
        "memory.max": "5000",
        "memory.current": "3000",
        "memory.stat": "anon 1\ninactive_file 500",
    }.items():
        (tmp_path / name).write_text(content)
    assert free_memory(tmp_path) == 2500
    (tmp_path / "memory.max").write_text("max")
    assert free_memory(tmp_path) > 1 << 20


@pytest.mark.parametrize("most_rows", [10_000, 1000])
def test_the_additive_model_tells_apart_effects_that_means_confuse(most_rows, monkeypatch):
    """Good pupils mostly have good teachers, so a mean by pupil counts the teacher too."""
    monkeypatch.setattr(defaults, "ADDITIVE_MAX_ROWS", most_rows)
    monkeypatch.setattr(defaults, "ADDITIVE_MIN_ROWS", most_rows)
    rng = np.random.default_rng(0)
    pupil = rng.integers(800, size=9000)
    teacher = np.where(rng.random(9000) < 0.6, pupil // 20, rng.integers(40, size=9000))
    X = pd.DataFrame({"pupil_id": pupil, "teacher_id": teacher, "age": rng.uniform(-3, 3, 9000)})
    truth = rng.normal(size=800)[pupil] + rng.normal(size=40)[teacher] + np.sin(X.age)
    model = AtlasRegressor(["additive"]).fit(X[:8000], truth[:8000] + rng.normal(size=8000))
    assert np.std(model.predict(X[8000:]) - truth[8000:]) < 0.37  # Ten rows a pupil allow 0.32.


def test_trees_print_nothing_from_any_thread(shops, capfd, monkeypatch):
    """The splits are built in this thread, so the pool's threads meet LightGBM first when they grow trees."""
    pooled = boosting.ThreadPoolExecutor.map
    monkeypatch.setattr(
        boosting.ThreadPoolExecutor,
        "map",
        lambda pool, work, *items: pooled(pool, work, *items) if len(items) > 1 else map(work, *items),
    )
    AtlasRegressor(["lightgbm"], n_jobs=2).fit(*shops(60))
    assert capfd.readouterr().out == ""


def test_learners_side_by_side_give_the_model_of_one_thread(shops):
    X, y = shops(120)
    before = torch.get_num_threads()
    one, two = (AtlasRegressor(n_jobs=threads).fit(X, y) for threads in (1, 2))
    np.testing.assert_allclose(two.predict(X), one.predict(X), atol=1e-3)
    assert torch.get_num_threads() == before

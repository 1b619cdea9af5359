"""What `keep_rows=False` leaves out of a saved model."""

import re
import zipfile

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tabatlas import AtlasClassifier, AtlasError, AtlasRegressor, LightGBM, load
from tabatlas.core.deadline import Deadline
from tabatlas.core.runtime import Runtime
from tabatlas.features.combinations import learn_keys
from tabatlas.features.ngrams import ngram_features
from tabatlas.features.pooling import pool_numbers, pool_rows
from tabatlas.features.rows import Rows
from tabatlas.fitting.encoding import encode
from tabatlas.learners.additive import Additive
from tabatlas.learners.neural.feed import Feed, FeedColumns
from tabatlas.planning.planner import PlanRequest, make_plan
from tabatlas.storage.model_file import reading_model
from tabatlas.tables.schema import Schema
from tabatlas.tables.training import TrainingData, TypedTable
from tabatlas.validation.scheme import choose_scheme
from tabatlas.validation.splits import make_validation

LEARNERS = ["additive", "lightgbm", "embedding"]
ALONE, RARE_PAIR = 0, 1
"""The row with a team of its own, and the only row of its team in its town."""


def staff(rows=600):
    """People whose incomes and targets are all different, in teams and towns of which a few are small."""
    rng = np.random.default_rng(0)
    team = np.arange(rows) % 24
    X = pd.DataFrame(
        {
            "team": [f"t{number}" for number in team],
            "town": np.where(team == RARE_PAIR, "Ash", rng.choice(["Ash", "Elm", "Oak"], rows)),
            "income": rng.lognormal(10, 1, rows),
            "note": [f"fine work, number {number}" for number in rng.permutation(rows)],
        }
    )
    X.loc[[ALONE, 30, 31, 32, 33, 34, 35], "team"] = ["Zebedee", *["rare-a"] * 4, *["rare-b"] * 2]
    X.loc[RARE_PAIR, "town"] = "Oak"
    X.loc[2, "note"] = "xqzwv"
    return X, team / 8 + np.log(X.income.to_numpy()) + rng.normal(0, 0.3, rows)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    """The table, and the path of a model of it. Under mae, the learners start from a median."""
    X, y = staff()
    path = tmp_path_factory.mktemp("models") / "staff.atlas"
    AtlasRegressor(["additive", "lightgbm"], preset="fast", metric="mae", keep_rows=False).fit(X, y).save(path)
    return X, y, path


def problem_of(X, y, keep_rows):
    data = TrainingData.of(X, np.asarray(y, float), np.ones(len(y)), regression=True)
    table = TypedTable.read(data, Schema.infer(X, data.target_numbers))
    validation = make_validation(table, choose_scheme(table), seed=0)
    return encode(table, validation, 0, Runtime(1, "cpu", "bundled"), keep_rows)[1]


def numbers_in(state):
    """Every float of a state: those of its JSON, its arrays and its trees."""
    if isinstance(state, dict | list):
        parts = state.values() if isinstance(state, dict) else state
        return np.concatenate([[], *map(numbers_in, parts)])
    if isinstance(state, bytes):
        return np.array(re.findall(rb"-?\d+\.\d+(?:e[-+]\d+)?", state), float)
    return np.ravel(state) if np.asarray(state).dtype.kind == "f" else np.empty(0)


def count_found(values, numbers):
    """How many of the values are among the numbers, in float64 or in float32."""
    return int(np.isin(np.float32(values), np.float32(numbers)).sum())


def cells_found(path, X, y):
    """How many incomes and targets a file holds, as they are or as the learners see them."""
    model = load(path).model_
    with reading_model(path) as state:
        numbers = numbers_in(state)
    incomes = model.encoder(X).numbers[:, 0]
    return sum(count_found(values, numbers) for values in (X.income, incomes, y, model.task.encode(y)))


def test_no_cell_and_no_target_is_in_the_file(saved, tmp_path):
    X, y, path = saved
    assert set(load(path).model_.ensemble.members) == {"additive", "lightgbm"}
    assert cells_found(path, X, y) == 0
    AtlasRegressor(["additive"]).fit(X, y).save(tmp_path / "default.atlas")
    assert cells_found(tmp_path / "default.atlas", X, y) > 50


def test_a_network_has_no_vector_for_a_level_that_is_small_in_its_fold():
    problem = problem_of(*staff(), keep_rows=False)
    train = np.arange(110)
    feed = Feed.fit(problem, train, FeedColumns(ranked=[], with_gaps=[], codes=[0]))
    codes = feed(problem.rows[train]).codes.numpy()
    assert np.unique(codes[codes > 0], return_counts=True)[1].min() == 5


def test_the_baselines_median_is_no_ones_target(shops):
    X, y = shops(61)
    guess = AtlasRegressor(["average"], metric="mae", keep_rows=False).fit(X, y).predict(X[:1])[0]
    assert y.quantile(0.4) < guess < y.quantile(0.6)
    assert np.abs(y - guess).min() > 1e-6


def test_a_small_level_has_no_label_and_no_count(saved):
    X, _, path = saved
    with zipfile.ZipFile(path) as archive:
        assert not re.search(rb"Zebedee|rare-|xqzwv", b"".join(map(archive.read, archive.namelist())))
    model = load(path)
    assert sorted(model.embeddings("team").index) == sorted(f"t{number}" for number in range(24))
    assert model.model_.maps.effects.counts[0][0] == 7
    assert all(((counts == 0) | (counts >= 5)).all() for counts in model.model_.maps.effects.counts)
    with pytest.raises(AtlasError, match="or in under 5 rows"):
        model.neighbours("team", "Zebedee")
    alone = X.iloc[[ALONE]]
    np.testing.assert_array_equal(model.predict(alone), model.predict(alone.assign(team="nobody")))


def test_an_ngram_of_one_text_is_not_in_the_table(saved):
    with reading_model(saved[2]) as state:
        table = state["encoder"]["plans"][-1]["ngrams"].astype(np.float32)
    assert ngram_features(["fine work"], table).any()
    assert not ngram_features(["xqzwv"], table).any()


@pytest.mark.parametrize(("person", "other"), [(ALONE, 30), (RARE_PAIR, RARE_PAIR + 24)])
def test_a_target_cannot_be_read_back(person, other):
    """Two people trade targets: of two small teams, or of one team. What is kept for the first must not show it."""
    X = staff()[0][["team", "town"]]
    y = np.random.default_rng(0).normal(size=100)[X.groupby(["team", "town"]).ngroup()] + np.arange(len(X)) % 7 / 50
    traded = y.copy()
    traded[[person, other]] = y[[other, person]]

    def kept(targets, keep_rows):
        problem = problem_of(X, targets, keep_rows)
        statistics, _ = problem.statistics([(0,), (0, 1)], np.arange(len(X)))
        additive = Additive.configure(problem, 1).fit(problem, Deadline()).predictor
        row = problem.rows[person : person + 1]
        return statistics(row.codes), additive.predict(row)

    def shares_shown(keep_rows):
        pairs = zip(kept(y, keep_rows), kept(traded, keep_rows), strict=True)
        return [np.abs(before - after).max() * y.std() / abs(y[person] - y[other]) for before, after in pairs]

    assert min(shares_shown(keep_rows=True)) > 0.3
    assert max(shares_shown(keep_rows=False)) < 0.05


def test_a_small_pair_is_not_a_levels_total_less_its_other_pairs():
    counts = np.full((6, 4), 6)
    counts[2, 1] = 1
    codes = 1 + np.argwhere(counts).repeat(counts.ravel(), axis=0)
    positions, keys = learn_keys(codes, (0, 1), np.ones(len(codes)), min_rows=5)
    hidden = pd.crosstab(*codes[positions == len(keys)].T)
    assert hidden.loc[3, 2] == 1
    assert min((hidden > 0).sum(axis=0).min(), (hidden > 0).sum(axis=1).min()) >= 2
    assert len(keys) >= 16


def test_every_leaf_has_five_rows(tmp_path):
    """LightGBM's own limit is an estimate, which unequal hessians break."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.integers(30, size=300) / 4, "colour": rng.choice([*"abcde"], 300)})
    y = (X.x // 2 + (X.colour == "a") + (rng.random(300) < 0.1)) % 3

    def smallest_leaf(keep_rows):
        options = LightGBM(n_estimators=60, learning_rate=0.3, min_child_samples=5)
        model = AtlasClassifier([options], keep_rows=keep_rows).fit(X, y)
        assert model.score(X, y) > 0.85
        model.save(tmp_path / "model.atlas")
        trees = load(tmp_path / "model.atlas").model_.ensemble.members["lightgbm"]
        leaves = trees.boosters[0].predict(trees.inputs(model.model_.encoder(X)), pred_leaf=True)
        return min(np.unique(of_tree, return_counts=True)[1].min() for of_tree in leaves.T)

    assert smallest_leaf(keep_rows=True) < 5 <= smallest_leaf(keep_rows=False)


def test_the_unknown_level_learns_from_the_small_ones():
    rng = np.random.default_rng(0)
    maker = np.concatenate([np.arange(300) % 25, 100 + np.arange(100) // 2])
    X = pd.DataFrame({"maker": [f"m{number}" for number in maker], "x": rng.normal(size=400)})
    y = 3 * (maker >= 100) + X.x + rng.normal(0, 0.2, 400)
    for learner in "additive", "lightgbm":
        model = AtlasRegressor([learner], preset="fast", keep_rows=False).fit(X, y)
        bounds = model.predict_interval(pd.DataFrame({"maker": ["m100", "new", "m1"], "x": 0.0}), with_prediction=True)
        np.testing.assert_allclose(bounds[:, 1], [3, 3, 0], atol=0.4)
        assert (bounds[:, 2] - bounds[:, 0]).max() < 2


def test_learners_that_hold_rows_are_left_out(shops):
    problem = problem_of(*shops(), keep_rows=False)
    assert [step.learner for step in make_plan(problem, PlanRequest()).steps] == LEARNERS
    named = make_plan(problem, PlanRequest.of(["additive", "kernel", "tabr", "in-context"], None, None))
    assert {skip.learner for skip in named.skipped} == {"kernel", "tabr", "in-context"}
    with pytest.raises(AtlasError, match="kernel skipped: it predicts from the training rows, which keep_rows=False"):
        AtlasRegressor(["kernel"], keep_rows=False).fit(*shops(60))


def test_what_cannot_be_hidden_is_refused_or_told(shops, notes):
    X, y = shops(60)
    model = AtlasRegressor(["additive"], keep_rows=False)
    with pytest.raises(AtlasError, match="needs at least 10 different rows"):
        model.fit(X[:9], y[:9])
    with pytest.raises(AtlasError, match="'c' has 2"):
        AtlasClassifier(["additive"], keep_rows=False).fit(X, [*"ab" * 29, *"cc"])
    with pytest.raises(AtlasError, match="of the sample weight"):
        model.fit(X, y, sample_weight=[100, *[1] * 59])
    model.fit(X, y, sample_weight=[20, *[1] * 59])
    assert any("as much as 20 typical ones" in note for note in notes)


def test_a_table_with_nothing_left_to_learn_from_still_gives_a_model():
    X = pd.DataFrame({"pair": [f"p{row // 2}" for row in range(40)], "x": [1.5, 2.5, *[None] * 38]})
    model = AtlasRegressor(LEARNERS[:2], preset="fast", kinds={"pair": "category"}, keep_rows=False).fit(
        X, np.arange(40.0)
    )
    low, high = model.predict_interval(X).T  # Means of five errors hide the largest ones, so it is widened to be safe.
    assert (low <= 2).all() and (high >= 37).all() and (high < 50).all()
    assert model.embeddings("pair").empty


@given(st.lists(st.sampled_from([0.0, 1.0, np.nan, 1e308]) | st.floats(-5, 5), max_size=40))
def test_pooled_numbers_are_each_shared_and_common_ones_stay(values):
    numbers = pd.Series(values, dtype=float)
    pooled = pd.Series(pool_numbers(numbers.to_numpy(), 5))
    assert (pooled.value_counts() >= 5).all()
    assert np.isfinite(pooled).sum() == numbers.count() * (numbers.count() >= 5)
    is_common = numbers.map(numbers.value_counts()) >= 5
    assert pooled[is_common].equals(numbers[is_common])


def test_a_lone_level_a_lone_gap_and_a_heavy_row_are_not_singled_out():
    numbers = np.float32([[np.nan], *[[1]] * 25])
    lone = [3, *[1] * 20, *[2] * 5]
    heavy = [*[1] * 21, *[2] * 5]
    pooled = pool_rows(Rows(numbers, np.column_stack([lone, heavy])), np.ones(26), 5)
    assert (pooled.numbers == 1).all()
    assert np.bincount(pooled.codes[:, 0]).tolist() == [5, 16, 5]
    tight = pool_rows(Rows(numbers[:11], np.column_stack([[3, *[1, 2] * 5]])), np.ones(11), 5)
    assert np.bincount(tight.codes[:, 0]).tolist() == [6, 5]
    weighted = pool_rows(Rows(numbers, np.column_stack([heavy])), np.array([*[1] * 25, 5]), 5)
    assert np.bincount(weighted.codes[:, 0]).tolist() == [5, 21]

"""Each adapter against its maker's real package, on tiny untrained weights."""

import copy
import importlib
import os
import pickle
import random
import runpy
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from huggingface_hub import constants

import tabatlas
from tabatlas import AtlasClassifier, AtlasError, AtlasRegressor
from tabatlas.core import workers
from tabatlas.core.deadline import CUT_BY_CLOCK, Deadline
from tabatlas.core.errors import ModelFileError
from tabatlas.core.machine import CUT_BY_MEMORY
from tabatlas.learners import catalogue
from tabatlas.learners.entries import Limits
from tabatlas.learners.foundation import learner, weights
from tabatlas.learners.foundation.entries import FOUNDATION
from tabatlas.learners.foundation.makers import MAKERS

tiny = runpy.run_path(str(Path(__file__).with_name("tiny_weights.py")))
CASES = [(name, regression) for name in MAKERS for regression in (False, True) if regression or name != "nori"]
ONE_A_PACKAGE = ["tabpfn-2.5", "tabdpt", "mitra", "nori", "kumo-tabular"]


def import_package(module):
    """An absent package skips the test on a developer's machine, and fails it in CI."""
    return importlib.import_module(module) if os.environ.get("CI") else pytest.importorskip(module)


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Points a model's package at an empty cache, and writes its weights there unless the seed is None."""
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    # Untrained weights lose to the average, and would then be left out of the model.
    monkeypatch.setattr("tabatlas.learners.average.Average.fit", _hopeless(catalogue.find_learner("average").fit))

    def put(name, regression=True, seed=0):
        package = import_package(catalogue.ENTRIES[name].package.module)
        if package.__name__ == "tabpfn":
            monkeypatch.setattr(sys.modules["tabpfn.settings"].settings.tabpfn, "model_cache_dir", tmp_path)
        if name == "kumo-tabular":
            monkeypatch.setitem(package.models.kumo.tabular.model.MODEL_KWARGS, "large", tiny["KUMO_SHAPE"])
        if seed is not None:
            tiny["write"](name, regression, tmp_path, seed)

    return put


def _hopeless(fit):
    def worse(baseline, problem, deadline):
        fitted = fit(baseline, problem, deadline)
        wrong = 1 - problem.task.as_numbers(problem.y[problem.validation.held_out])
        return replace(fitted, held_out=wrong + 100 if problem.task.is_regression else wrong / wrong.sum(1)[:, None])

    return worse


@pytest.fixture
def table(shops):
    X, y = shops(60)
    X = X.drop(columns="day").assign(shop_id=X["shop_id"].astype(str).radd("s"))
    X.loc[::7, ["price", "colour"]] = None
    return X, y


def fit(name, X, y, regression=True, sample_weight=None, **options):
    kind = AtlasRegressor if regression else AtlasClassifier
    y = y if regression or y.dtype.kind != "f" else pd.qcut(y, 3, ["low", "mid", "high"]).astype(str)
    return kind([name], non_commercial=True, n_jobs=1, device="cpu", **options).fit(X, y, sample_weight)


def outputs(model, X):
    return model.predict_proba(X) if hasattr(model, "classes_") else model.predict(X)


def member(model, name):
    return model.model_.ensemble.members[name]


def note(model, name):
    return model.leaderboard_.set_index("model").note[name]


def global_state():
    generators = random.getstate(), np.random.get_state()[1].tobytes(), torch.get_rng_state().tolist()  # noqa: NPY002
    return generators, torch.get_num_threads(), dict(os.environ), sys.stdout, constants.HF_HUB_DISABLE_TELEMETRY


@pytest.mark.parametrize(("name", "regression"), CASES)
def test_fits_saves_and_answers_each_row_alone(name, regression, install, table, tmp_path, capfd):
    install(name, regression)
    X, y = table
    before = global_state()
    model = fit(name, X, y, regression)
    queries = X[:40].copy()
    queries.loc[1, "price"], queries.loc[2, "colour"], queries.loc[3] = 1e6, "mauve", None
    together = outputs(model, queries)
    assert np.isfinite(together).all() and together[4:].std(0).max() > 1e-4
    for row in (1, 3):
        np.testing.assert_allclose(outputs(model, queries[row : row + 1])[0], together[row], atol=2e-5)
    model.save(tmp_path / "model.atlas")
    loaded = tabatlas.load(tmp_path / "model.atlas", n_jobs=1, device="cpu")
    np.testing.assert_array_equal(outputs(loaded, queries), together)
    assert loaded.licences_[["part", "name"]].values.tolist() == [[name, catalogue.ENTRIES[name].licence.name]]
    assert any("Not for commercial" in line for line in loaded.restrictions_) == (
        name in ("tabpfn-2.5", "tabpfn-2.6", "tabpfn-3", "tabpfn-3.5")
    )
    assert global_state() == before and not capfd.readouterr().out


@pytest.mark.parametrize("name", ONE_A_PACKAGE)
def test_copies_and_threads_agree_until_the_weights_change(name, install, table, tmp_path):
    install(name)
    X, y = table
    model = fit(name, X, y, metric="mae")
    expected, shared = model.predict(X), copy.deepcopy(model)
    assert member(model, name)._answer and not member(shared, name)._answer and member(model, name).holds_rows
    with ThreadPoolExecutor(2) as pool:
        np.testing.assert_array_equal(list(pool.map(shared.predict, [X, X])), [expected, expected])
    model.save(tmp_path / "model.atlas")
    install(name, seed=1)
    loaded = tabatlas.load(tmp_path / "model.atlas")
    with pytest.raises(ModelFileError, match=f"{name} no longer answers.*Restore the weights"):
        loaded.predict(X)
    member(loaded, name).probe = replace(member(loaded, name).probe, version="0.1")
    with pytest.raises(ModelFileError, match=f"Install {MAKERS[name].distribution}==0.1 in place of"):
        loaded.predict(X)


@pytest.mark.parametrize("name", ["tabpfn-2.5", "kumo-tabular"])
def test_a_class_that_is_absent_from_a_fold(name, install, table, monkeypatch):
    """A class with one row is absent from one fold's context, and must get no probability there."""
    install(name, regression=False)
    X, _ = table
    fitted, real = [], learner.Foundation.fit
    monkeypatch.setattr(
        learner.Foundation, "fit", lambda *given: fitted.append((given[1], real(*given))) or fitted[0][1]
    )
    model = fit(name, X, pd.Series(["b"] + ["a", "c"] * 29 + ["a"]), regression=False)
    ((problem, result),) = fitted
    assert model.predict_proba(X).shape == (60, 3) and (model.predict_proba(X) > 0).all()
    absent = np.concatenate([np.full(len(split.valid), 0 not in split.train) for split in problem.splits])
    np.testing.assert_array_equal(result.held_out[:, 1] == 0, absent)
    np.testing.assert_allclose(result.held_out.sum(1), 1)


def test_v2_ignores_the_default_version_and_carries_its_duty(install, table, monkeypatch):
    install("tabpfn-3.5", regression=False)
    settings = sys.modules["tabpfn.settings"].settings.tabpfn
    monkeypatch.setattr(settings, "model_version", type(settings.model_version)("v3.5"))
    monkeypatch.setenv("TABPFN_MODEL_VERSION", "v3.5")
    with pytest.raises(AtlasError, match=tiny["TABPFN_FILES"]["tabpfn-v2"][0]):
        fit("tabpfn-v2", *table, regression=False)
    install("tabpfn-v2")
    assert "Built with PriorLabs-TabPFN" in AtlasRegressor(["tabpfn-v2"]).fit(*table).restrictions_[0]


@pytest.mark.parametrize(
    ("name", "asked"),
    [
        ("tabdpt", ("Layer6/TabDPT", "tabdpt1_3.safetensors", None)),
        ("mitra", ("autogluon/mitra-regressor", "config.json", None)),
        ("nori", ("Synthefy/Nori", "nori.pt", None)),
        ("kumo-tabular", ("nvidia/Kumo-Tabular", "large/regressor.pt", "v1.0.1")),
    ],
)
def test_a_failed_download_is_one_error(name, asked, install, table, monkeypatch):
    install(name, seed=None)
    real, calls = weights.hf_hub_download, []

    def refuse(repository, file, revision, local_files_only=False):
        if local_files_only:
            return real(repository, file, revision=revision, local_files_only=True)
        calls.append((repository, file, revision, constants.HF_HUB_DISABLE_TELEMETRY))
        raise ConnectionError

    monkeypatch.setattr(weights, "hf_hub_download", refuse)
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    with pytest.raises(AtlasError, match=r"could not be downloaded \(ConnectionError\)"):
        fit(name, *table)
    assert calls == [(*asked, True)]
    with pytest.raises(AtlasError, match="start no download"):
        fit(name, *table, time_limit=200)
    assert len(calls) == 1


def test_tabpfn_is_left_to_check_its_licence_without_a_browser(install, table, monkeypatch):
    install("tabpfn-3", seed=None)
    seen = []

    def unaccepted(hf_repo_id):
        seen.append((hf_repo_id, os.environ["TABPFN_NO_BROWSER"]))
        raise PermissionError

    monkeypatch.setattr("tabpfn.browser_auth.ensure_license_accepted", unaccepted)
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.delenv("TABPFN_NO_BROWSER", raising=False)
    with pytest.raises(AtlasError, match=r"v3_default.ckpt could not be downloaded.*TABPFN_TOKEN"):
        fit("tabpfn-3", *table)
    assert seen == [("tabpfn_3", "1")] and "TABPFN_NO_BROWSER" not in os.environ


def test_it_is_skipped_where_it_cannot_run(install, table):
    install("tabpfn-v2", seed=None)
    install("nori", seed=None)
    X, y = table
    with pytest.raises(AtlasError, match="at most 10 classes, and there are 12"):
        fit("tabpfn-v2", X, pd.Series(np.arange(60) % 12), regression=False)
    with pytest.raises(AtlasError, match="regression only"):
        fit("nori", X, y, regression=False)
    with pytest.raises(AtlasError, match="cannot honour sample weights"):
        fit("nori", X, y, sample_weight=np.linspace(1, 2, 60))


def test_rows_and_columns_are_cut_to_the_limits(install, monkeypatch):
    install("tabdpt")
    small = replace(catalogue.ENTRIES["tabdpt"], limits=Limits(30, 2))
    monkeypatch.setitem(catalogue.ENTRIES, "tabdpt", small)
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(100, 6)), columns=list("abcdef"))
    model = fit("tabdpt", X, X["b"] + X["e"])
    assert member(model, "tabdpt").context.x.shape == (30, 2) and member(model, "tabdpt").inputs.kept == [1, 4]
    assert "a sample of 30 rows" in note(model, "tabdpt")


def test_the_context_shrinks_to_the_time_and_the_memory(install, shops, problem_of, clock, monkeypatch):
    install("tabdpt")
    X, y = shops(500)
    problem = problem_of(X, y)
    whole = learner.TabDPT.configure(problem, 1)
    assert whole.context_rows == 500
    limited = fit("tabdpt", X, y, time_limit=0.8 * whole.seconds(problem))
    assert 256 <= len(member(limited, "tabdpt").context.y) < 500
    with pytest.raises(AtlasError, match="within the time limit"):
        whole.fit(problem, Deadline.after(0.01))
    clock.tick = 1e4
    assert whole.fit(problem, Deadline(clock.now + 2.5e4)).cuts == (CUT_BY_CLOCK,)
    monkeypatch.setattr("tabatlas.core.machine.free_memory", lambda: 0)
    short_of_memory = whole.fit(problem, Deadline())
    assert "a sample of 256 rows" in short_of_memory.note
    assert short_of_memory.cuts == (CUT_BY_MEMORY,)


def test_a_constant_target_is_answered(install, table):
    install("tabdpt")
    np.testing.assert_allclose(fit("tabdpt", table[0], pd.Series(np.full(60, 2.5))).predict(table[0]), 2.5)


def test_the_splits_survive_a_journey_to_workers(install, table):
    class Pickling:
        count = 2

        def map(self, *work):
            function, shared, items = pickle.loads(pickle.dumps(work))
            return pickle.loads(pickle.dumps([function(shared, item) for item in items]))

    install("tabdpt")
    here = fit("tabdpt", *table)
    with workers.using(Pickling()):
        there = fit("tabdpt", *table)
    assert member(there, "tabdpt")._answer is None
    np.testing.assert_array_equal(there.predict(table[0]), here.predict(table[0]))


def test_the_entries_match_the_adapters_and_import_nothing_heavy():
    assert [entry.name for entry in FOUNDATION if entry.home] == list(MAKERS)
    code = "import sys, tabatlas.learners.foundation.entries; sys.exit(bool({'torch', 'numpy'} & set(sys.modules)))"
    subprocess.run([sys.executable, "-c", code], check=True)

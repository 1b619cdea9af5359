"""What the diagnostics and the report keep of single rows and of rare levels."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import confusion_matrix, roc_auc_score

from tabatlas import AtlasClassifier, AtlasRegressor, load
from tabatlas.core.metrics import METRICS
from tabatlas.core.task import Task
from tabatlas.diagnostics.charts import HIDDEN, Charts, HeldOutSample
from tabatlas.report import write_report


def page_of(model, folder):
    model.save(folder / "m.atlas")
    write_report(load(folder / "m.atlas"), folder / "m.html")
    return (folder / "m.html").read_text()


def test_the_report_names_no_rare_level_or_class_and_counts_them(shops, tmp_path):
    X, y = shops(200)
    X["shop_id"] = np.repeat(["quoll", "numbat", "bilby", "wombat", "dingo", "possum"], [1, 4, 5, 60, 60, 70])
    X.loc[:1, "colour"] = "vermilion"
    labels = np.where(np.arange(200) < 3, "platypus", np.where(y > 10, "high", "low"))
    page = page_of(AtlasClassifier(["lightgbm"]).fit(X, labels), tmp_path)
    assert [name for name in ("quoll", "numbat", "vermilion", "platypus", "bilby") if name in page] == ["bilby"]
    assert "leaves out 3 levels with fewer than 5 rows" in page
    assert "leaves out the name of 1 class with fewer than 5 rows" in page


@pytest.fixture(scope="module")
def without_rows(shops):
    return AtlasRegressor(["lightgbm"], keep_rows=False).fit(*shops(100))


def test_without_rows_the_scatter_is_of_means_and_a_pickle_holds_no_target(without_rows, shops, tmp_path):
    _, y = shops(100)
    pickled = pickle.dumps(without_rows.diagnostics_)
    targets = np.concatenate([y, without_rows.model_.task.encode(y.to_numpy())])
    assert not any(target.tobytes() in pickled for target in targets)
    scatter = without_rows.diagnostics_.charts.scatter
    assert len(scatter) == 20
    assert scatter[:, 1].mean() == pytest.approx(y.mean())
    assert "each point is the mean of 5 or more rows" in page_of(without_rows, tmp_path)


def test_the_fits_own_sentences_are_saved_and_shown(without_rows, tmp_path, monkeypatch):
    told = replace(without_rows.diagnostics_, remarks=("A remark.",), fit_cautions=("A caution.",))
    monkeypatch.setattr(without_rows, "diagnostics_", told)
    page = page_of(without_rows, tmp_path)
    loaded = load(tmp_path / "m.atlas")
    assert (loaded.verdict_[-1], loaded.cautions_[-1]) == ("A remark.", "A caution.")
    assert "A remark." in page
    assert "A caution." in page


def test_a_run_of_one_persons_rows_does_not_give_away_their_target():
    person = np.arange(60) // 10
    sample = HeldOutSample(person * 1.5, person[:, None] * 1.0, np.ones(60), units=person)
    assert len(Charts.of(Task(METRICS["rmse"]), sample, sample.y, keep_rows=False).scatter) == 0


@pytest.mark.parametrize("keep_rows", [True, False])
def test_a_classifiers_charts_are_true_and_as_coarse_as_they_must_be(keep_rows):
    rng = np.random.default_rng(0)
    chance = rng.uniform(0, 0.51, 203)
    y = (rng.random(203) < chance).astype(int)
    sample = HeldOutSample(y, np.column_stack([1 - chance, chance]), np.ones(203), np.arange(203))
    charts = Charts.of(Task(METRICS["log_loss"], np.arange(2)), sample, y, keep_rows).classes
    false_rates, true_rates = charts.roc[1].T
    assert np.trapezoid(true_rates, false_rates) == pytest.approx(roc_auc_score(y, chance), abs=0.01)
    rows_a_step = np.diff(charts.roc[1] @ np.bincount(y)).round()
    assert rows_a_step.min() == (1 if keep_rows else 5)
    counts = confusion_matrix(y, chance > 0.5)
    assert counts.min() < 5
    np.testing.assert_array_equal(charts.confusion, counts if keep_rows else np.where(counts < 5, HIDDEN, counts))

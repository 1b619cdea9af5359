import json
import re
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tabatlas import AtlasError, AtlasRegressor, load
from tabatlas.core.atomic import replacing
from tabatlas.report import write_report
from tabatlas.storage.model_file import checksums, reading_model

DATA = Path(__file__).parent / "data"


OUTPUTS = {
    "regressor": lambda model, rows: model.predict(rows),
    "classifier": lambda model, rows: model.predict_proba(rows)[:, 0],
    "in-context": lambda model, rows: model.predict(rows),
    "encoder": lambda model, rows: np.nansum(model.transform(rows), axis=1),
}


@pytest.mark.parametrize("name", OUTPUTS)
def test_a_format_1_file_predicts_as_it_did(name):
    """These files stand for users' own. Never write them again: migrate the format instead."""
    rows = pd.read_csv(DATA / "format-1-expected.csv")
    np.testing.assert_allclose(OUTPUTS[name](load(DATA / f"format-1-{name}.atlas"), rows), rows[name], atol=1e-4)


def test_a_format_1_file_opens_whole(tmp_path):
    model, rows = load(DATA / "format-1-regressor.atlas"), pd.read_csv(DATA / "format-1-expected.csv")
    assert set(model.leaderboard_.query("weight > 0").model) == {
        "blend",
        "embedding",
        "lightgbm",
        "kernel",
        "in-context",
        "mlp",
    }
    assert set(model.schema_.kind) == {"number", "category", "both", "date", "text", "ignore"}
    np.testing.assert_allclose(model.predict_interval(rows)[:, 1], rows["upper"], atol=1e-4)
    np.testing.assert_allclose(np.linalg.norm(model.embeddings("shop_id")[:20], axis=1), rows["map"], atol=1e-4)
    write_report(model, tmp_path / "report.html")
    assert "Predicting sales" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize("name", ["regressor", "classifier"])
def test_a_format_2_file_predicts_as_it_did(name):
    """They hold the learners that format 1 lacked."""
    model, rows = load(DATA / f"format-2-{name}.atlas"), pd.read_csv(DATA / "format-2-expected.csv")
    np.testing.assert_allclose(OUTPUTS[name](model, rows), rows[name], atol=1e-4)
    np.testing.assert_allclose(model.column_masks(rows)["price"], rows[f"{name} mask"], atol=1e-4)
    assert len(model.leaderboard_.query("weight > 0")) == 8


@pytest.mark.parametrize("number", [2, 3, 4])
def test_a_saved_forecast_keeps_its_intervals_and_its_time_column(number):
    """Some of the rows are of a new shop, which widens their intervals."""
    model = load(DATA / f"format-{number}-forecast.atlas")
    rows = pd.read_csv(DATA / f"format-{number}-forecast.csv")
    bounds = model.predict_interval(rows, with_prediction=True)
    np.testing.assert_allclose(bounds, rows[["low", "prediction", "high"]], atol=1e-4)
    assert model.model_.scheme.time_columns == ("day",)
    assert bool(model.plan_.steps) == (number > 2)


def test_a_saved_model_still_knows_the_rows_that_it_looks_up():
    """The first ten rows are training rows."""
    model, rows = load(DATA / "format-4-copies.atlas"), pd.read_csv(DATA / "format-4-copies.csv")
    np.testing.assert_allclose(model.predict(rows), rows["prediction"], atol=1e-4)
    unaided = model.model_.task.decode(model.model_.ensemble.predict(model.model_.encoder(rows)))
    assert (np.abs(unaided - rows["prediction"]) > 1e-4).tolist() == [True] * 10 + [False] * 10


def key_paths(value, path=""):
    """Every key of a state, with the keys that lead to it."""
    if isinstance(value, dict):
        return {path}.union(*(key_paths(item, f"{path}/{key}") for key, item in value.items()))
    if isinstance(value, list):
        return {path}.union(*(key_paths(item, path) for item in value))
    return {path}


@pytest.mark.parametrize("path", sorted(DATA.glob("*.atlas")), ids=lambda path: path.stem)
def test_saving_again_writes_exactly_the_keys_that_were_read(path, tmp_path):
    """If this fails, the format has changed, and needs a new number and a migration."""
    load(path).save(tmp_path / "again.atlas")
    with reading_model(path) as read, reading_model(tmp_path / "again.atlas") as written:
        before, after = (key_paths(state | {"licences": None, "params": None}) for state in (read, written))
    assert after == before


@pytest.fixture
def saved(shops, tmp_path):
    AtlasRegressor(["lightgbm"], kinds={"price": "number"}).fit(*shops(60)).save(tmp_path / "model.atlas")
    return tmp_path / "model.atlas"


def test_the_settings_come_back(saved):
    assert load(saved).get_params() == AtlasRegressor(["lightgbm"], kinds={"price": "number"}).get_params()


@pytest.mark.parametrize(
    "damage", [lambda b: b[: len(b) // 2], lambda b: b[:200] + b"x" + b[201:], lambda _: b"a,b\n1,2\n"]
)
def test_a_damaged_or_foreign_file_is_refused(saved, damage):
    saved.write_bytes(damage(saved.read_bytes()))
    with pytest.raises(AtlasError, match="not a tabatlas model, or is damaged"):
        load(saved)


def rewritten(path, change, sums):
    """The archive after `change(entries)`. With `sums`, it is made to look unaltered."""
    with zipfile.ZipFile(path) as archive:
        entries = {name: archive.read(name) for name in archive.namelist()}
    change(entries)
    if sums:
        entries["sha256.json"] = json.dumps(checksums(entries))
    with zipfile.ZipFile(other := path.with_name("other.atlas"), "w") as archive:
        for name, content in entries.items():
            archive.writestr(name, content)
    return other


@pytest.mark.parametrize(("old", "new"), [(b'"weight": 1.0', b'"weight": 0.5'), (b'"format": 4', b'"format": 1')])
def test_an_edited_file_is_refused(saved, old, new):
    def edit(entries):
        entries["model.json"] = entries["model.json"].replace(old, new)

    with pytest.raises(AtlasError, match="has been altered"):
        load(rewritten(saved, edit, sums=False))


@pytest.mark.parametrize(
    ("pattern", "replacement"),
    [
        (rb"split_feature=\d+", b"split_feature=99999999"),
        (rb"left_child=-?\d+", b"left_child=0"),
        (rb"right_child=-?\d+", b"right_child=-70000"),
        (rb"num_leaves=\d+", b"num_leaves=2000000000"),
        (rb"num_class=1", b"num_class=0"),
        (rb"leaf_value=\S+", b"leaf_value=x"),
    ],
)
def test_malformed_trees_never_reach_their_parser(saved, pattern, replacement):
    def edit(entries):
        entries["blobs/0"] = re.sub(pattern, replacement, entries["blobs/0"], count=1)

    with pytest.raises(AtlasError, match="is damaged"):
        load(rewritten(saved, edit, sums=True))


def test_a_file_can_name_neither_code_nor_a_place_to_write(saved, tmp_path):
    def edit(entries):
        entries["../outside"] = b"x"
        entries["model.json"] = entries["model.json"].replace(b'"learner": "lightgbm"', b'"learner": "os:system"')

    with pytest.raises(AtlasError, match="no model 'os:system'"):
        load(rewritten(saved, edit, sums=True))
    assert not (tmp_path.parent / "outside").exists()


def test_a_newer_format_is_refused(saved):
    with zipfile.ZipFile(saved, "w") as archive:
        archive.writestr("model.json", json.dumps({"format": 99}))
    with pytest.raises(AtlasError, match="Upgrade tabatlas"):
        load(saved)


def test_an_interrupted_write_leaves_the_old_file_and_nothing_else(saved):
    before = saved.read_bytes()
    with pytest.raises(KeyboardInterrupt), replacing(saved) as stream:
        stream.write(b"half")
        raise KeyboardInterrupt
    assert saved.read_bytes() == before
    assert list(saved.parent.iterdir()) == [saved]

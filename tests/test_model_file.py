import json
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tabatlas import AtlasError, AtlasRegressor, load
from tabatlas.core.atomic import replacing
from tabatlas.report import write_report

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

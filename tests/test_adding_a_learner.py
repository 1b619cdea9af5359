"""The steps of docs/architecture.md, followed as they are written."""

import re
import sys
from pathlib import Path

import numpy as np
import pytest

from tabatlas import AtlasClassifier, learners, load
from tabatlas.learners.catalogue import ENTRIES
from tabatlas.learners.entries import Entry

PAGE = Path(__file__).parent.parent / "docs" / "architecture.md"
MODULE, ENTRY, USE = re.findall(r"```python\n(.*?)```", PAGE.read_text(), re.DOTALL)


@pytest.fixture(autouse=True)
def added(tmp_path, monkeypatch):
    (tmp_path / "ridge.py").write_text(MODULE)
    monkeypatch.setattr(learners, "__path__", [*learners.__path__, str(tmp_path)])
    monkeypatch.setitem(ENTRIES, "ridge", eval(ENTRY, {"Entry": Entry}))
    yield
    sys.modules.pop("tabatlas.learners.ridge", None)


def test_the_example_is_planned_and_beats_the_average(capsys):
    example = {}
    exec(USE, example)
    scores = example["model"].leaderboard_.set_index("model").score
    assert scores["ridge"] < 0.6 * scores["average"]
    assert "penalty=1" in capsys.readouterr().out


def test_it_classifies_and_survives_saving(shops, tmp_path):
    X, y = shops()
    model = AtlasClassifier(["ridge"]).fit(X, y > 10)
    assert model.score(X, y > 10) > 0.85
    model.save(tmp_path / "model.atlas")
    np.testing.assert_array_equal(load(tmp_path / "model.atlas").predict_proba(X), model.predict_proba(X))

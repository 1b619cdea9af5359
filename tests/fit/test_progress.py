import subprocess
import sys
from types import SimpleNamespace

import pytest

from tabatlas import AtlasRegressor


def test_a_fit_is_silent_unless_asked(shops, capfd):
    AtlasRegressor(preset="fast").fit(*shops(60))
    assert capfd.readouterr() == ("", "")


def test_verbose_tells_the_validation_the_plan_and_each_score(shops, capfd):
    model = AtlasRegressor(preset="fast", verbose=True).fit(*shops(60))
    out, err = capfd.readouterr()
    assert not out
    assert err.startswith("Validating on 5 folds. The table shows no sign of a forecast")
    assert str(model.plan_) in err
    assert "lightgbm is fitted: rmse" in err
    assert err.endswith(f"{model.verdict_[0]}\n")


def test_in_a_notebook_one_output_is_rewritten_with_bars(shops, capfd, monkeypatch):
    frames = []
    handle = SimpleNamespace(update=lambda content, raw: frames.append(content["text/plain"]))
    monkeypatch.setitem(sys.modules, "IPython.display", SimpleNamespace(display=lambda *_, **__: handle))
    monkeypatch.setattr("rich.console._is_jupyter", lambda: True)
    monkeypatch.setattr("tabatlas.core.display._NOTEBOOK_REFRESH_SECONDS", -1)
    AtlasRegressor(preset="fast", verbose=True).fit(*shops(60))
    assert any("lightgbm" in frame and "░" in frame for frame in frames)
    assert "lightgbm is fitted" in frames[-1]
    assert "░" not in frames[-1]
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("flag", [[], ["--verbose"]])
def test_the_command_line_tells_the_plan_only_when_asked(cli, shops, flag):
    X, y = shops(60)
    X.assign(sales=y).to_csv("in.csv", index=False)
    status, _, err = cli("fit", "in.csv", "--target", "sales", "--preset", "fast", "--no-report", *flag)
    assert status == 0
    assert ("This plan is the fast preset." in err) == bool(flag)


def test_the_fast_preset_loads_neither_torch_nor_the_hubs_client():
    code = "import sys; from tabatlas import AtlasRegressor; "
    code += "AtlasRegressor(preset='fast').fit([[row / 7] for row in range(60)], range(60)).predict([[1]]); "
    code += "print({'torch', 'huggingface_hub'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "set()\n"

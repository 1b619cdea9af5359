import json
import subprocess
import sys
import zipfile
from dataclasses import replace
from pathlib import Path

import pytest

from tabatlas import AtlasError, AtlasRegressor, InContextRegressor, load
from tabatlas.learners.additive import Effects
from tabatlas.learners.catalogue import ENTRIES
from tabatlas.learners.entries import Package
from tabatlas.planning.presets import PRESETS

RESTRICTED = [name for name, entry in ENTRIES.items() if entry.licence and not entry.licence.commercial]


def test_the_command_lists_every_model_with_its_terms(cli):
    listed = {line["model"]: line for line in json.loads(cli("models", "--json")[1])}
    assert list(listed) == list(ENTRIES)
    assert listed["tabpfn-v2"]["commercial"] is True
    assert "Built with PriorLabs-TabPFN" in listed["tabpfn-v2"]["duty"]
    assert listed["tabpfn-3"]["commercial"] is False
    assert listed["embedding"]["presets"] == ["default", "best"]
    assert listed["nori"]["tasks"] == ["regression"]
    assert listed["lightgbm"].items() >= {"licence": None, "commercial": True, "installed": True}.items()
    shown = cli("models")[1]
    assert all(line["link"] in shown for line in listed.values() if line["licence"])


@pytest.mark.parametrize("name", RESTRICTED)
def test_a_non_commercial_model_is_refused_by_the_name_of_its_licence(name, shops):
    for flag in False, "no":
        with pytest.raises(AtlasError, match="--non-commercial") as refusal:
            AtlasRegressor(["lightgbm", name], non_commercial=flag).fit(*shops(20))
        assert ENTRIES[name].licence.name in str(refusal.value)


def test_the_refusal_and_the_list_import_no_model():
    code = "import sys; from tabatlas.cli import run; run(['models']); "
    code += "run('fit a.csv --target y --models tabpfn-3'.split()); "
    code += "print({'torch', 'tabpfn', 'catboost', 'huggingface_hub'} & set(sys.modules))"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert "bars commercial use" in done.stderr
    assert done.stdout.endswith("set()\n")


def test_auto_takes_nothing_restricted_or_extra():
    for member in PRESETS["best"].members:
        assert not ENTRIES[member.learner].package
        assert member.learner not in RESTRICTED


def test_a_missing_extra_gets_its_install_command(monkeypatch, shops, tmp_path):
    AtlasRegressor(["xgboost"]).fit(*shops(30)).save(tmp_path / "model.atlas")
    monkeypatch.setitem(ENTRIES, "xgboost", replace(ENTRIES["xgboost"], package=Package("absent_module", "xgboost")))
    for use in lambda: AtlasRegressor(["xgboost"]).fit(*shops(30)), lambda: load(tmp_path / "model.atlas"):
        with pytest.raises(AtlasError, match=r"^xgboost is not installed. Run: pip install xgboost$"):
            use()


def test_a_model_without_an_adapter_says_so(shops):
    with pytest.raises(AtlasError, match="has no adapter"):
        AtlasRegressor(["lightpfn"]).fit(*shops(30))


def test_a_restriction_is_in_the_file_the_report_and_every_prediction(cli, shops, monkeypatch):
    monkeypatch.setattr(Effects, "licences", {"tabpfn-3": ENTRIES["tabpfn-3"].licence})
    X, y = shops(60)
    X.assign(sales=y).to_csv("in.csv", index=False)
    assert "Not for commercial use" in cli("fit", "in.csv", "--target", "sales", "--models", "additive")[2]
    with zipfile.ZipFile("in.atlas") as archive:
        (recorded,) = json.loads(archive.read("model.json"))["model"]["licences"]
    assert (recorded["part"], recorded["commercial"]) == ("tabpfn-3", False)
    assert "Not for commercial use" in Path("in.html").read_text()
    assert "Not for commercial use" in cli("predict", "in.atlas", "in.csv")[2]


def test_the_bundled_weights_are_recorded_and_restrict_nothing(shops):
    model = InContextRegressor("bundled").fit(*shops(30))
    assert model.licences_[["part", "commercial"]].to_numpy().tolist() == [["in-context (bundled)", True]]
    assert model.restrictions_ == []

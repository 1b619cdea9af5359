import io
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tabatlas import load, read_table

# These tests are about the commands, so one learner with little effort will do.
FIT = "fit", "shops.csv", "--preset", "fast", "--models", "lightgbm", "--target"


@pytest.fixture
def table(cli, shops):
    X, y = shops()
    frame = X.assign(sales=y.round(3))
    frame.to_csv("shops.csv", index=False)
    return frame


def test_the_main_job(cli, table):
    status, out, err = cli(*FIT, "SALES")
    assert status == 0
    assert "by regression" in err
    assert "Saved shops.atlas" in err
    assert [line.split()[0] for line in out.splitlines()[2:]] == ["blend", "lightgbm", "average"]

    status, out, err = cli("predict", "shops.atlas", "shops.csv")
    assert (status, err) == (0, "")
    assert [line.rpartition(",")[0] for line in out.splitlines()] == Path("shops.csv").read_text().splitlines()
    predicted = pd.read_csv(io.StringIO(out)).prediction
    np.testing.assert_allclose(predicted, load("shops.atlas").predict(table))
    for name in "out.csv", "out.tsv", "out.parquet", "out.jsonl", "out.csv.gz":
        assert cli("predict", "shops.atlas", "shops.csv", "-o", name)[:2] == (0, "")
        pd.testing.assert_frame_equal(read_table(name), table.assign(prediction=predicted))

    scores = json.loads(cli("evaluate", "shops.atlas", "shops.csv", "--json")[1])
    assert scores["rmse"] == pytest.approx(np.sqrt(np.mean((predicted - table.sales) ** 2)))


def test_another_spelling_of_the_file_gives_the_same_model_and_the_same_scores(cli, table):
    german = table.rename(columns=str.upper).assign(COLOUR=table.colour.str.title())
    Path("de.csv").write_text(
        "Verkäufe\n\n" + german.to_csv(sep=";", decimal=",", date_format="%d.%m.%Y", index=False), "cp1252"
    )
    cli(*FIT, "sales")
    cli("fit", "de.csv", *FIT[2:], "sales")
    plain = cli("evaluate", "shops.atlas", "shops.csv", "--json")
    for model in "shops.atlas", "de.atlas":
        assert cli("evaluate", model, "shops.csv", "--json") == plain
        status, out, err = cli("evaluate", model, "de.csv", "--json")
        assert (status, out) == plain[:2]
        assert err == "Skipped 1 line above the table, from 'Verkäufe'.\n"


def test_classes_are_inferred_and_rows_without_one_are_counted(cli, table):
    labels = np.where(table.pop("sales") > 10, "Yes", "No").astype(object)
    labels[:5] = "", "N/A", "?", labels[3].upper(), f" {labels[4].lower()}"
    table.assign(busy=labels).to_csv("shops.csv", index=False)
    _, out, err = cli(*FIT, "busy", "--json")
    assert json.loads(out).items() >= {"task": "classification", "rows": 297, "metric": "log_loss"}.items()
    assert "Left out 3 rows" in err
    out = pd.read_csv(io.StringIO(cli("predict", "shops.atlas", "shops.csv", "--probabilities")[1]))
    assert (out.prediction == "Yes").equals(out.probability_Yes > out.probability_No)
    table.assign(busy=pd.Series(labels).replace({"Yes": "TRUE", "No": "false", "?": "perhaps"})).to_csv(
        "new.csv", index=False
    )
    _, out, err = cli("evaluate", "shops.atlas", "new.csv", "--json")
    assert json.loads(out)["accuracy"] > 0.85
    assert "Left out 1 rows of classes that the model never saw" in err


def test_output_keeps_input_columns_and_formulas_stay_text(cli, table):
    cli(*FIT, "sales")
    table[:4].assign(prediction="mine", **{"=note": ["=1+1", "@cmd", "-2+3", "-2.5"]}).to_csv("new.csv", index=False)
    out = pd.read_csv(io.StringIO(cli("predict", "shops.atlas", "new.csv")[1]))
    assert out.columns[-3:].tolist() == ["prediction", "'=note", "prediction_2"]
    assert out["'=note"].tolist() == ["'=1+1", "'@cmd", "'-2+3", "-2.5"]


def test_inspect_prints_the_schema_and_names_stay_text(cli, table):
    schema = json.loads(cli("inspect", "shops.csv", "--target", "sales", "--kind", "price=ignore", "--json")[1])[
        "schema"
    ]
    assert [column["kind"] for column in schema] == ["category", "category", "ignore", "date"]
    table.rename(columns={"price": "[red]p\x1b[2J"}).to_csv("shops.csv", index=False)
    assert "[red]p [2J" in cli("inspect", "shops.csv")[1]


@pytest.mark.parametrize(
    ("arguments", "fix"),
    [
        ("fit shop.csv --target sales", "Did you mean 'shops.csv'?"),
        ("fit shops.csv --target slaes", "Did you mean 'sales'?"),
        ("fit shops.csv", "--target"),
        ("fit shops.csv --target sales --tim-limit 3", "--time-limit"),
        ("fit shops.csv --target day", "neither numbers nor classes"),
        ("fit shops.csv --target colour --task regression", "Labels call for classification"),
        ("fit shops.csv --target sales --task classification", "regression"),
        ("fit shops.csv --target sales -o shops.csv", "would be overwritten"),
        ("fit shops.csv --target sales -o notes.txt", "is not a model"),
        ("fit shops.csv --target sales -o no/model.atlas", "no folder no"),
        ("fit shops.csv --target sales --kind price", "COLUMN=KIND"),
        ("fit shops.csv --target sales --preset fats", "Did you mean 'fast'?"),
        ("fit shops.csv --target sales --time day --shuffle", "only one of them"),
        ("fit shops.csv --target sales --horizon 7", "--time"),
        ("predict shops.csv shops.csv", "not a tabatlas model"),
        ("predict none.atlas shops.csv", "tabatlas fit"),
        ("predict none.atlas shops.csv -o out.xlsx", "out.csv"),
        ("inspect shops.csv --separator ab", "one ASCII character"),
        ("fit shops.csv --target sales --models tabpfn-3", "TabPFN-3"),
        ("pretrain -o run --recipe tinny", "Did you mean 'tiny'?"),
    ],
)
def test_a_mistake_gets_one_line_with_the_fix(cli, table, arguments, fix):
    Path("notes.txt").write_text("mine")
    status, out, err = cli(*arguments.split())
    assert status != 0
    assert not out
    assert err.splitlines()[-1].startswith("error: ")
    assert fix in err.splitlines()[-1]
    assert sorted(path.name for path in Path().iterdir()) == ["notes.txt", "shops.csv"]


def test_a_folder_without_tables_is_refused(cli):
    status, _, err = cli("inspect", ".")
    assert status == 1
    assert "the folder holds no CSV" in err


def test_help_loads_no_heavy_library():
    code = "import sys; from tabatlas.cli import run; run(['fit', '--help']); "
    code += "print({'numpy', 'pandas', 'torch'} & set(sys.modules))"
    out = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert "--target" in out
    assert out.endswith("set()\n")


def test_the_demo_runs_the_whole_job(cli):
    status, out, _ = cli("demo", "-o", "kept")
    forecast = pd.read_csv("kept/forecast.csv")
    assert status == 0
    assert "blend" in out
    assert (forecast.prediction - forecast.sales).std() < 0.5 * forecast.sales.std()
    assert cli("demo", "-o", "kept")[0] == 1


@pytest.mark.parametrize(
    ("columns", "option", "rows"),
    [
        (["sales", "a", "b"], "auto", 280),
        (["sales", "a"], "auto", 280),
        (["sales", "a", "b"], "none", 300),
        (["sales"], "-200", 280),
    ],
)
def test_a_code_for_missing_is_left_out_unless_it_is_to_be_kept(cli, table, columns, option, rows):
    table = table.assign(a=table.price.abs(), b=table.price**2)
    table.loc[:19, columns] = -200
    table.to_csv("shops.csv", index=False)
    _, out, err = cli(*FIT, "sales", "--json", "--no-report", "--missing-target", option)
    assert json.loads(out)["rows"] == rows
    assert ("Left out 20 rows" in err) == (rows == 280)

"""The benchmark's protocol and summary, on tiny folders of tables."""

import importlib
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

BENCHMARKS = Path(__file__).parents[1] / "benchmarks"
ROWS = 53


@pytest.fixture
def protocol(monkeypatch):
    monkeypatch.syspath_prepend(BENCHMARKS)
    return importlib.import_module("protocol")


@pytest.fixture
def summary(protocol):
    return importlib.import_module("summary")


@pytest.fixture
def make_table(protocol, tmp_path):
    """Writes a folder with one table, whose column `row` numbers the rows, and returns the table."""

    def make(**changes):
        rng = np.random.default_rng(0)
        rows = pd.DataFrame(
            {
                "row": np.arange(ROWS),
                "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(10, size=ROWS), "D"),
                "amount": rng.normal(size=ROWS),
                "answer": rng.choice(["yes", "no"], ROWS),
                "colour": rng.choice(["red", "green", "blue"], ROWS),
            }
        )
        rows.to_parquet(tmp_path / "tiny.parquet")
        about = {"name": "tiny", "file": "tiny.parquet", "group": "small", "task": "regression", "target": "amount"}
        (tmp_path / "tables.json").write_text(json.dumps([about | changes]))
        return protocol.folder_tables(tmp_path)[0]

    return make


@pytest.mark.parametrize("time_column", [None, "day"])
def test_every_row_is_on_one_side_with_its_own_target(protocol, make_table, time_column):
    table = make_table(time_column=time_column)
    split = protocol.split(table)
    assert (len(split.X_train), len(split.X_test)) == (42, 11)
    assert sorted([*split.X_train.row, *split.X_test.row]) == list(range(ROWS))
    for X, y in (split.X_train, split.y_train), (split.X_test, split.y_test):
        assert "amount" not in X
        assert y.tolist() == table.read().amount[X.row].tolist()


def test_rows_are_shuffled_in_the_same_way_every_time(protocol, make_table):
    first = protocol.split(make_table()).X_train.row
    second = protocol.split(make_table()).X_train.row
    assert first.tolist() == second.tolist()
    assert not first.is_monotonic_increasing


def test_a_time_column_orders_the_rows_and_ties_keep_their_order(protocol, make_table):
    split = protocol.split(make_table(time_column="day"))
    rows = pd.concat([split.X_train, split.X_test])
    assert rows.row.tolist() == rows.sort_values(["day", "row"]).row.tolist()


def test_train_rows_divides_the_table_as_it_stands(protocol, make_table):
    split = protocol.split(make_table(train_rows=30, time_column="day"))
    assert split.X_train.row.tolist() == list(range(30))
    assert split.X_test.row.tolist() == list(range(30, ROWS))


def test_only_the_training_rows_are_thinned(protocol, make_table, monkeypatch):
    table = make_table(time_column="day")
    whole = protocol.split(table)
    monkeypatch.setattr(protocol, "TRAINING_ROW_LIMIT", 20)
    thinned = protocol.split(table)
    assert len(thinned.X_train) == thinned.X_train.row.nunique() == 20
    assert thinned.X_train.row.isin(whole.X_train.row).all()
    assert thinned.X_train.day.is_monotonic_increasing
    pd.testing.assert_frame_equal(thinned.X_test, whole.X_test)


def test_code_in_a_folder_is_not_run(protocol, make_table, tmp_path):
    (tmp_path / "protocol.py").write_text("raise RuntimeError")
    assert len(protocol.split(make_table()).X_test) == 11


def test_tables_are_selected_by_name_or_group(protocol, make_table):
    tables = [make_table(name="a"), make_table(name="b", group="wide"), make_table(name="c")]
    assert protocol.select(tables, ["a", "wide"]) == tables[:2]
    with pytest.raises(ValueError, match="is called smal"):
        protocol.select(tables, ["a", "smal"])


def test_regression_is_scored_by_rmse(protocol, make_table):
    split = protocol.split(make_table())
    predicted = np.linspace(-1, 1, 11)
    assert protocol.error(split, predicted) == pytest.approx(metrics.mean_squared_error(split.y_test, predicted) ** 0.5)


def test_two_classes_are_scored_by_one_minus_auc(protocol, make_table):
    split = protocol.split(make_table(task="binary", target="answer"))
    yes = np.random.default_rng(1).random(11) + (split.y_test == "yes") / 4
    yes /= yes.max()
    area = metrics.roc_auc_score(split.y_test, yes)
    assert area > 0.5
    assert protocol.error(split, np.column_stack([1 - yes, yes])) == pytest.approx(1 - area)


def test_more_classes_are_scored_by_log_loss_with_a_floor(protocol, make_table):
    split = protocol.split(make_table(task="multiclass", target="colour"))
    probabilities = np.random.default_rng(1).dirichlet([1, 1, 1], 11)
    assert protocol.error(split, probabilities) == pytest.approx(metrics.log_loss(split.y_test, probabilities))

    always_blue = np.tile([1, 0, 0], (11, 1))
    share_wrong = (split.y_test != "blue").mean()
    assert protocol.error(split, always_blue) == pytest.approx(-np.log(1e-7) * share_wrong)


def test_ratios_are_clipped_and_averaged_geometrically(protocol):
    assert protocol.mean_ratio([9, 16], [10, 10]) == pytest.approx(1.2)
    assert protocol.mean_ratio([100, 1], [1, 1]) == pytest.approx(2**0.5)
    assert protocol.mean_ratio([0, 1], [1, 1]) == pytest.approx(0.5**0.5)


def run(method, error, seconds=1.0):
    return {"method": method, "error": error, "fit_s": seconds, "predict_s": 0.1, "peak_mb": 100}


@pytest.mark.parametrize(
    ("measured", "recorded", "shown"),
    [(4, 8, "0.750"), (None, 8, "0.375"), (None, None, "3")],
)
def test_errors_are_shown_over_catboosts_where_that_is_known(
    summary, make_table, tmp_path, capsys, measured, recorded, shown
):
    if recorded:
        (tmp_path / "peers.json").write_text(json.dumps({"tiny": {"catboost": {"error": recorded}}}))
    table = make_table()
    runs = {"tabatlas": run("tabatlas", 3)}
    if measured:
        runs["catboost"] = run("catboost", measured)
    summary.print_summary([table], {table.key: runs})
    assert f"| {table.key} | {shown} (1.0 s) |" in capsys.readouterr().out


def test_two_labels_of_one_method_are_compared(summary, make_table, capsys):
    table = make_table()
    runs = {"tabatlas (old)": run("tabatlas", 4, seconds=2), "tabatlas (new)": run("tabatlas", 3, seconds=1)}
    summary.print_summary([table], {table.key: runs})
    expected = f"| tabatlas (new) | tabatlas (old) | 1 | 0.750 | 1 | 0 | 0.750 ({table.key}) | 0.50 |"
    assert expected in capsys.readouterr().out

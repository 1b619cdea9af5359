"""A file read in many pieces must give what it gives in one."""

import csv
import io
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tabatlas import AtlasError, AtlasRegressor, predict_file, read_table
from tabatlas.tables import files, text
from tabatlas.tables.files import read_cells
from tabatlas.tables.output import write_table


@pytest.fixture(scope="module")
def model(shops):
    X, y = shops()
    return AtlasRegressor(["additive"]).fit(X, y + X.day.dt.month)


@pytest.fixture(autouse=True)
def small_pieces(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(text, "BLOCK_CHARACTERS", 700)
    monkeypatch.setattr(files, "PARQUET_CELLS", 200)


@pytest.fixture
def new(shops):
    return shops(200, seed=1)[0]


@pytest.mark.parametrize("source", ["in.csv", "in.csv.gz", "in.parquet"])
@pytest.mark.parametrize("output", ["out.csv", "out.parquet", "out.jsonl.gz"])
def test_every_row_comes_back_in_order(model, new, source, output):
    new = new.assign(note=[None] * 150 + ['a "b",\nc'] * 50, count=[*range(199), None], flag=np.arange(200) > 120)
    write_table(new, Path(source))
    assert predict_file(model, source, output, interval=0.8) == 200
    low, high = model.predict_interval(new, 0.8).T
    expected = new.assign(prediction=model.predict(new), prediction_low=low, prediction_high=high)
    pd.testing.assert_frame_equal(read_table(output), expected, rtol=1e-5)


def test_a_date_order_that_shows_late_applies_from_the_first_row(model, new):
    new = new.iloc[np.argsort(new.day.dt.day.to_numpy() > 12, kind="stable")]
    for spelling in "%d/%m/%Y", "%m/%d/%Y":
        new.to_csv("in.csv", date_format=spelling, index=False)
        predict_file(model, "in.csv", "out.parquet")
        pd.testing.assert_frame_equal(
            read_table("out.parquet"), new.assign(prediction=model.predict(new)).reset_index(drop=True), rtol=1e-5
        )


def test_a_file_that_changes_its_spelling_midway_is_refused_and_writes_nothing(model, new):
    days = np.where(np.arange(200) < 150, new.day.dt.strftime("25/%m/%Y"), new.day.dt.strftime("%m/25/%Y"))
    new.assign(day=days).to_csv("in.csv", index=False)
    with pytest.raises(AtlasError, match=r"'day' has .* in row 151,"):
        predict_file(model, "in.csv", "out.csv")
    assert [path.name for path in Path().iterdir()] == ["in.csv"]


def test_a_model_fitted_without_names_reads_a_file_by_position(shops, new):
    X, y = shops()
    model = AtlasRegressor(["additive"]).fit(X.to_numpy(), y)
    new.to_csv("in.csv", index=False)
    predict_file(model, "in.csv", "out.parquet")
    pd.testing.assert_frame_equal(read_table("out.parquet"), new.assign(prediction=model.predict(new)), rtol=1e-5)


def test_counts_are_of_the_whole_file_and_told_once(model, new, notes):
    lines = new.assign(colour=["mauve", "red", "red", "red"] * 50).to_csv(index=False).splitlines()
    Path("in.csv").write_text("\n".join(line + "\n,,," * (i % 50 == 1) for i, line in enumerate(lines)))
    predict_file(model, "in.csv", "out.csv")
    assert sorted(notes) == [
        "25.0% of the rows (50) have a value of 'colour' that was not seen at fit.",
        "Skipped 4 empty rows.",
    ]


def test_an_unnamed_column_is_kept_if_any_piece_fills_it():
    Path("in.csv").write_text("a,,\n" + "1,,\n" * 900 + "2,,x\n")
    assert read_cells("in.csv").iloc[-1].to_dict() == {"a": "2", "column_2": "x"}


def test_a_late_fault_is_reported_by_its_line():
    Path("in.csv").write_text("Title\n\na,b\n" + '1,"x\ny"\n' * 400 + "2\n3,z\n")
    with pytest.raises(AtlasError, match=r"Line 804 has 1 cells .* column 'b'"):
        read_table("in.csv")
    assert read_table("in.csv", pad_rows=True).a.tolist()[-3:] == [1, 2, 3]


def test_a_late_accent_decides_the_encoding():
    Path("in.csv").write_bytes(("a,b\n" + "1,x\n" * 1_200_000 + "2,Köln\n").encode("cp1252"))
    assert text.find_encoding(Path("in.csv")) == "cp1252"


def test_parquet_types_pass_through_untouched(model, new):
    extras = {"tags": [None] * 100 + [[2**60, None]] * 100, "when": pa.array(new.day).cast(pa.date32())}
    table = pa.table({name: pa.array(column) for name, column in new.items()} | extras)
    pq.write_table(table, "in.parquet")
    predict_file(model, "in.parquet", "out.parquet")
    assert pq.read_table("out.parquet").drop_columns("prediction").equals(pq.read_table("in.parquet"))


def test_a_partitioned_folder_gives_a_folder(model, new):
    new.to_parquet("parts", partition_cols=["colour"], index=False)
    Path("parts/_SUCCESS").touch()
    assert predict_file(model, "parts", "scored") == 200
    scored = read_table("scored")
    np.testing.assert_allclose(scored.prediction, model.predict(scored), rtol=1e-5)
    assert sorted(scored.colour) == sorted(new.colour)
    for output in "parts", "parts/inner", ".", None:
        with pytest.raises(AtlasError, match="-o"):
            predict_file(model, "parts", output)


cells = st.text('ab,"\n\r|é1 ', min_size=1, max_size=9).map(lambda inner: f"x{inner}y")


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(rows=st.lists(st.tuples(cells, cells), min_size=1, max_size=30), block=st.integers(1, 60))
def test_quoted_cells_may_straddle_any_block(tmp_path_factory, rows, block):
    content, path = io.StringIO(), tmp_path_factory.getbasetemp() / "straddling.csv"
    csv.writer(content).writerows([("p", "q"), *rows])
    path.write_bytes(content.getvalue().encode())
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(text, "BLOCK_CHARACTERS", block)
        table = read_cells(path, files.FileOptions(separator=","))
    assert list(table.itertuples(index=False, name=None)) == rows
    write_table(table, path)
    assert list(csv.reader(io.StringIO(path.read_bytes().decode(), newline="")))[1:] == list(map(list, rows))

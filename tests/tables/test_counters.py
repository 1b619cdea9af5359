import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from tabatlas import read_table
from tabatlas.tables import files
from tabatlas.tables.frames import as_pandas
from tabatlas.tables.schema import Schema


def kind_of(values, name="c", **chosen):
    return Schema.infer(pd.DataFrame({name: values}), kinds=chosen).columns[0].kind


STORAGE = {
    "integers": lambda values: values,
    "floats with a gap": lambda values: [*values.astype(float), np.nan],
    "digits": lambda values: [f"{value:,}" for value in values * 1000 + 10**6],
    "padded": lambda values: [f"{value:012}" for value in values],
    "with a word": lambda values: [f"Case {value}" for value in values],
    "categorical": pd.Categorical,
}


@pytest.mark.parametrize("stored", STORAGE)
@pytest.mark.parametrize(("start", "step"), [(0, 1), (2001, 1), (500, 10), (73_000_004, 7)])
@pytest.mark.parametrize("kept", [400, 150])
def test_a_shuffled_counter_with_gaps_is_ignored(stored, start, step, kept):
    values = start + step * np.random.default_rng(0).permutation(400)[:kept]
    assert kind_of(STORAGE[stored](values)) == "ignore"


def test_counters_in_batches_with_uneven_steps_or_with_a_few_repeats_are_ignored():
    rng = np.random.default_rng(0)
    assert kind_of(np.r_[1000:1100, 90_000:90_200]) == "ignore"
    assert kind_of(rng.permutation(rng.integers(1, 500, 600).cumsum())) == "ignore"
    assert kind_of(np.r_[300:800, 300:330]) == "ignore"
    assert kind_of(np.arange(300, 800), c="number") == "number"


def test_a_thin_sample_of_a_counter_needs_its_order_or_its_name():
    values = np.random.default_rng(0).choice(10**6, 300, replace=False)
    assert kind_of(np.sort(values)) == kind_of(values, "record") == kind_of(values, "column_1") == "ignore"
    assert kind_of(values) == "number"


@pytest.mark.parametrize("rows", [25, 60, 200, 1000])
def test_measurements_that_happen_to_differ_stay_numbers(rows):
    rng = np.random.default_rng(rows)
    for scale in (30, 1000, 100_000):
        for _ in range(20):
            assert kind_of(rng.lognormal(np.log(scale * rows / 10), 0.5, rows).round()) == "number"


def test_a_short_series_that_grows_steadily_stays():
    growing = np.random.default_rng(0).normal(900, 100, 70).round().cumsum()
    assert kind_of(growing, "gdp") == kind_of(growing, "number_of_employees") == "number"


@pytest.mark.parametrize("name", ["t", "Day", "week_no", "time_idx", "period_id", "step", "age", "price", "dose"])
def test_a_count_that_is_named_as_time_or_as_a_quantity_stays(name):
    assert kind_of(np.arange(1, 200), name) == "number"


def test_years_months_and_unix_times_stay_whatever_their_name():
    months = [100 * year + month for year in range(2015, 2020) for month in range(1, 13)]
    for values in (np.arange(1950, 2021), months, 1_700_000_000 + 3600 * np.arange(100)):
        assert kind_of(values) == "number"


INDEXES = {
    "unnamed": (pd.Index([7, 3, 9]), []),
    "unnamed labels": (pd.Index(["x", "y", "z"]), []),
    "half named": (pd.MultiIndex.from_arrays([[4, 4, 5], [0, 1, 0]], names=["store", None]), ["store"]),
    "dates": (pd.date_range("2024-01-01", periods=3, name="date"), ["date"]),
    "years": (pd.RangeIndex(2001, 2007, 2, name="year"), ["year"]),
}


@pytest.mark.parametrize("index", INDEXES)
def test_a_saved_index_is_a_column_only_if_it_has_a_name(index, tmp_path, monkeypatch):
    monkeypatch.setattr(files, "PARQUET_CELLS", 8)
    labels, names = INDEXES[index]
    frame = pd.DataFrame({"a": [0.5, 1.5, 2.5]}, labels)
    frame.to_parquet(tmp_path / "t.parquet")
    for read in (read_table(tmp_path / "t.parquet"), as_pandas(pa.Table.from_pandas(frame))):
        assert list(read) == ["a", *names]
        for name in names:
            assert read[name].tolist() == labels.get_level_values(name).tolist()


def test_a_saved_index_that_another_reader_kept_is_ignored():
    assert kind_of([0, 1, 2] * 20, "__index_level_0__") == "ignore"

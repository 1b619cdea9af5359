import numpy as np
import pandas as pd
import pytest

from tabatlas.tables.target import shared_missing_code


@pytest.fixture
def readings():
    """Sensor readings of both signs. The target is `y`."""
    rng = np.random.default_rng(0)
    columns = {name: rng.uniform(-5, 15, 300).round(2) for name in ("y", "a", "b")}
    return pd.DataFrame(columns).assign(site="north")


def code_in(table):
    return shared_missing_code(table["y"].to_numpy(float), table.drop(columns="y"))


@pytest.mark.parametrize("code", [-999, -200, -99.99, 999, 9999])
def test_a_far_extreme_that_two_other_columns_share_is_a_missing_code(readings, code):
    readings.loc[:9, "y"] = code
    readings.loc[5:20, ["a", "b"]] = code
    readings.loc[30, "y"] = np.nan
    assert code_in(readings) == code
    assert code_in(readings.astype({"a": "str", "b": "float32"})) == code


def test_one_other_column_is_not_enough(readings):
    readings.loc[:9, ["y", "a"]] = -999
    readings.loc[:9, "b"] = -888
    assert code_in(readings) is None


def test_a_value_that_is_ordinary_in_the_other_columns_is_not_a_code(readings):
    readings[["a", "b"]] *= 60
    readings.loc[:9, ["y", "a", "b"]] = 999
    assert code_in(readings) is None


def test_zero_is_never_a_code(readings):
    readings[["y", "a", "b"]] += 1000
    readings.loc[:9, ["y", "a", "b"]] = 0
    assert code_in(readings) is None


@pytest.mark.parametrize("bound", [-10, 20])
def test_a_floor_or_a_cap_near_the_other_values_is_not_a_code(readings, bound):
    readings.loc[:49, ["y", "a", "b"]] = bound
    assert code_in(readings) is None


@pytest.mark.parametrize("seed", range(10))
def test_the_top_of_a_heavy_tail_is_not_a_code_even_where_other_columns_copy_it(seed):
    claims = np.random.default_rng(seed).pareto(0.5, 300)
    assert code_in(pd.DataFrame({"y": claims, "billed": claims, "approved": claims})) is None


def test_a_few_distinct_values_show_nothing():
    prices = np.tile([1.0, 2.0, 3.0, 100.0], 50)
    assert code_in(pd.DataFrame({"y": prices, "a": prices, "b": prices})) is None

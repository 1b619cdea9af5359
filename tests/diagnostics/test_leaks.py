"""Columns that restate the target are named, and honest ones are not."""

import numpy as np
import pandas as pd
import pytest

from tabatlas import AtlasClassifier, load
from tabatlas.core.runtime import Runtime
from tabatlas.diagnostics.leaks import LeakSearch
from tabatlas.estimators.base import training_data
from tabatlas.fitting.encoding import encode
from tabatlas.tables.schema import Schema
from tabatlas.tables.training import TypedTable
from tabatlas.validation.scheme import ValidationOptions, choose_scheme
from tabatlas.validation.splits import make_validation

ROWS = 600


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def suspects(columns, y, regression, **scheme):
    """What each caution names, in a table of these columns beside two of noise."""
    noise = np.random.default_rng(1).normal(size=(len(y), 2))
    data = training_data(pd.DataFrame(noise, columns=["u", "v"]).assign(**columns), y, regression)
    table = TypedTable.read(data, Schema.infer(data.frame, data.target_numbers))
    validation = make_validation(table, choose_scheme(table, ValidationOptions(**scheme)), seed=0)
    _, problem = encode(table, validation, 0, Runtime(1, "cpu", "bundled"))
    return [caution.split(" may leak")[0] for caution in LeakSearch.of(problem).cautions()]


@pytest.mark.parametrize("skewed", [False, True])
def test_every_restatement_of_a_number_is_named_at_once(rng, skewed):
    y = np.exp(rng.normal(4, 1, ROWS)) if skewed else rng.normal(60, 10, ROWS)
    leaks = {
        "cents": 100 * y,
        "logarithm": -np.log(y),
        "rounded": y.round(-1),
        "noisy": y + rng.normal(0, 0.08 * y.std(), ROWS),
        "half_given": np.where(rng.random(ROWS) < 0.5, y, np.nan),
        "band": np.array(["low", "middle", "high"])[np.digitize(y, [50, 70])],
        "band_code": np.array([7, 2, 4])[np.digitize(y, [50, 70])],
        "bonus": np.where(y > 70, rng.random(ROWS), np.nan),
    }
    assert suspects(leaks, y, regression=True) == [repr(name) for name in leaks]


@pytest.mark.parametrize("shares", [[0.5, 0.5], [0.95, 0.05], [0.4, 0.3, 0.2, 0.1]])
def test_every_restatement_of_a_class_is_named_at_once(rng, shares):
    y = rng.choice(len(shares), ROWS, p=shares)
    leaks = {
        "label": np.array(["w", "x", "y", "z"])[y],
        "mistyped": np.array(["w", "x", "y", "z"])[np.where(np.arange(ROWS) < 3, 1, y)],
        "reason": [f"reason {code}{rng.integers(3)}" for code in y],
        "code": np.array([30, 10, 40, 20])[y],
        "noisy": y + rng.normal(0, 0.15, ROWS),
        "refund": np.where(y == 1, rng.normal(size=ROWS), 0),
        "stay": np.where(y == 1, np.nan, rng.random(ROWS)),
        "closed": pd.Series(pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(99, size=ROWS), "D"))[y == 1],
    }
    assert suspects(leaks, y, regression=False) == [repr(name) for name in leaks]


@pytest.mark.parametrize("combine", [np.add, np.subtract, np.multiply])
def test_two_columns_that_give_the_target_together_are_named(rng, combine):
    first, second = rng.uniform(10, 90, ROWS), rng.uniform(5, 50, ROWS)
    y = combine(first, second).round(2)
    second[:30] = np.nan
    assert suspects({"first": first, "second": second}, y, regression=True) == ["'first' and 'second'"]


def test_strong_causes_are_no_leaks(rng):
    size, other = rng.normal(size=(2, ROWS))
    y = 10 * size + 3 * other + rng.normal(0, 0.5, ROWS)
    assert suspects({"size": size, "other": other}, y, regression=True) == []
    assert suspects({"size": size, "other": other}, y > 0, regression=False) == []
    shop = rng.integers(4, size=ROWS)
    assert suspects({"shop": np.array(list("abcd"))[shop]}, 8 * shop + other, regression=True) == []


def test_ids_and_repeated_rows_with_random_labels_are_no_leaks(rng):
    person = np.arange(ROWS) // 6
    columns = {"ticket": rng.permutation(ROWS) * 1.5, "person": [f"P{each}" for each in person]}
    columns["height"] = rng.normal(size=100)[person]
    assert suspects(columns, rng.integers(2, size=100)[person], regression=False) == []
    assert suspects(columns, rng.normal(size=100)[person], regression=True) == []


def test_the_time_and_the_series_of_a_forecast_are_no_leaks(rng):
    day, shop = np.divmod(np.arange(ROWS), 6)
    dates = pd.Timestamp("2024-01-01") + pd.to_timedelta(day, "D")
    assert suspects({"day": dates}, day + rng.normal(size=ROWS), regression=True, time="day") == []
    y = 100 * shop + day
    columns = {"day": dates, "shop": np.array(list("abcdef"))[shop], "area": 1.5 * shop, "tax": y / 5}
    assert suspects(columns, y, regression=True, time="day") == ["'tax'"]


def test_a_saved_model_still_names_its_leaks(rng, tmp_path):
    y = rng.random(100) < 0.5
    X = pd.DataFrame({"x": rng.random(100), "grade": np.where(y, "pass", "fail"), "code": np.where(y, "P", "F")})
    AtlasClassifier(["lightgbm"]).fit(X, y).save(tmp_path / "m.atlas")
    assert [caution.split()[0] for caution in load(tmp_path / "m.atlas").cautions_] == ["'grade'", "'code'"]

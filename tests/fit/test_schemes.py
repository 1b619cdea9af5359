"""What a table shows of itself: copies, entities and time. No learner is fitted here."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tabatlas.estimators.base import training_data
from tabatlas.features.fingerprints import cell_prints
from tabatlas.fitting.training_rows import typed_table, without_exact_copies
from tabatlas.validation.period_labels import number_periods
from tabatlas.validation.scheme import ValidationOptions, choose_scheme
from tabatlas.validation.sets import first_rows, sets_of
from tabatlas.validation.splits import make_validation


@pytest.fixture
def rng():
    return np.random.default_rng(7)


def validated(X, y, **options):
    """The validation, and for each of the given rows the position of the row that stands for it."""
    options = ValidationOptions(**options)
    y = np.asarray(y)
    table = typed_table(training_data(X, y, regression=y.dtype.kind == "f"), None, options)
    table = without_exact_copies(table, None, options)
    return make_validation(table, choose_scheme(table, options), seed=0), table.data.origins


def keeps_together(things, X, y):
    validation, origins = validated(X, y)
    folds = np.empty(len(validation.units), int)
    for number, split in enumerate(validation.splits):
        folds[split.valid] = number
    return pd.Series(folds[origins]).groupby(np.asarray(things)).nunique().max() == 1


def measurements(rng, rows, columns=4):
    return pd.DataFrame(rng.normal(size=(rows, columns))).add_prefix("x")


def answers(rng, rows, columns, levels):
    return pd.DataFrame(rng.choice(list("pqrst"[:levels]), (rows, columns))).add_prefix("q")


def listed(rng, X, y, times):
    things = rng.permutation(np.repeat(np.arange(len(X)), times))
    return things, X.iloc[things].reset_index(drop=True), y[things]


@given(st.lists(st.tuples(st.integers(0, 3), st.sampled_from([0.5, 2.0, np.nan])), min_size=1))
def test_rows_share_a_set_and_a_fingerprint_only_when_they_are_equal(rows):
    first, second = np.array(rows).T
    sets = sets_of(first, second)
    prints = cell_prints(first.astype(np.int32), 0) + cell_prints(sets_of(second).astype(np.int32), 1)
    spelled = np.array([str(row) for row in rows])
    for codes in sets, prints:
        np.testing.assert_array_equal(codes[:, None] == codes, spelled[:, None] == spelled)
    assert first_rows(sets).tolist() == [sets.tolist().index(code) for code in range(sets.max() + 1)]


@pytest.mark.parametrize("columns", ["measurements", "answers", "ten flags"])
def test_joined_rows_stay_together(rng, columns):
    X = {
        "measurements": measurements(rng, 300),
        "answers": answers(rng, 300, 9, 5),
        "ten flags": answers(rng, 300, 10, 2),
    }
    assert keeps_together(*listed(rng, X[columns], rng.integers(2, size=300), 3))


@pytest.mark.parametrize(("rare", "times"), [(40, 9), (5, 80)])
def test_an_oversampled_class_gets_its_own_size_back(rng, rare, times):
    y = (np.arange(400) < rare).astype(int)
    _, X, y = listed(rng, measurements(rng, 400), y, np.where(y, times, 1))
    validation, _ = validated(X, y)
    assert len(validation.units) == 400
    assert f"Exact copies of other rows ({rare * (times - 1)})" in validation.scheme.reason


@pytest.mark.parametrize("change", ["id", "column", "two columns", "any column", "target"])
def test_a_second_listing_stays_with_the_first(rng, change):
    things, X, y = listed(rng, measurements(rng, 300), rng.lognormal(size=300), 2)
    if change == "id":
        X["listing"] = [f"L{number}" for number in range(600)]
    elif change == "column":
        X["views"] = rng.random(600)
    elif change == "two columns":
        X = X.assign(views=rng.random(600), likes=rng.random(600))
        y = y * rng.normal(1, 0.02, 600)
    elif change == "any column":
        is_second = pd.Series(things).duplicated().to_numpy()
        X += np.eye(4)[rng.integers(4, size=600)] * is_second[:, None]
    else:
        y = y * rng.normal(1, 0.02, 600)
    assert keeps_together(things, X, y)


def test_a_measured_target_shows_copies_among_few_categories(rng):
    assert keeps_together(*listed(rng, answers(rng, 300, 2, 3), rng.normal(size=300), 3))


@pytest.mark.parametrize(("columns", "levels"), [(3, 4), (6, 3)])
@pytest.mark.parametrize("target", ["noisy class", "exact class", "noisy number", "exact number", "count"])
def test_rows_that_repeat_by_nature_are_left_alone(rng, columns, levels, target):
    X = answers(rng, 1500, columns, levels)
    effect = ((X == "p") @ rng.normal(size=columns) + (X == "q") @ rng.normal(size=columns)).to_numpy()
    targets = {
        "noisy class": effect + rng.normal(size=1500) > 0,
        "exact class": effect > np.median(effect),
        "noisy number": effect + rng.normal(size=1500),
        "exact number": effect,
        "count": rng.poisson(np.exp(effect / 2)).astype(float),
    }
    validation, _ = validated(X, targets[target])
    assert validation.scheme.is_random
    assert len(validation.units) == 1500


def test_one_recipe_at_several_ages_is_no_copy(rng):
    _, X, y = listed(rng, measurements(rng, 200), rng.normal(size=200), 4)
    X["age"] = rng.random(800)
    assert validated(X, y + 3 * X.age)[0].scheme.is_random


@pytest.mark.parametrize("label", ["text", "number", "e-mail", "none"])
def test_visits_that_share_an_outcome_stay_together(rng, label):
    people, X, y = listed(rng, measurements(rng, 80, 2), (rng.random(80) < 0.3).astype(int), 6)
    X = X.assign(pulse=rng.random(480), pressure=rng.random(480))
    labels = {"text": [f"c{n}" for n in people], "number": people + 7, "e-mail": [f"p{n}@example.org" for n in people]}
    if label != "none":
        X["who"] = labels[label]
    assert keeps_together(people, X, y)


def test_a_strong_effect_makes_new_patients_but_not_new_shops(rng):
    things, X, y = listed(rng, measurements(rng, 60, 1), 10 * rng.normal(size=60), 20)
    X["price"] = rng.random(1200)
    y = y + rng.normal(size=1200)
    assert validated(X.assign(shop_id=things), y)[0].scheme.is_random
    assert validated(X.assign(patient_id=things), y)[0].scheme.group_column == "patient_id"


def test_neither_a_cause_nor_a_leak_is_an_entity(rng):
    X = measurements(rng, 900).assign(dose=rng.integers(90, size=900))
    assert validated(X, np.sin(X.dose / 15))[0].scheme.is_random
    reason = rng.integers(12, size=900)
    assert validated(X.assign(reason=[f"r{number}" for number in reason]), reason % 2)[0].scheme.is_random


WRITINGS = {
    "date": lambda day: {"date": day},
    "text": lambda day: {"when": day.dt.strftime("%d %b %Y")},
    "parts": lambda day: {"DayOfWeek": day.dt.weekday, "Day": day.dt.day, "Month": day.dt.month, "Year": day.dt.year},
    "named months": lambda day: {"sale_year": day.dt.year, "sale_month": day.dt.month_name(), "sale_day": day.dt.day},
    "German": lambda day: {"Jahr": day.dt.year, "Monat": day.dt.month, "Tag": day.dt.day},
    "labels": lambda day: {"sheet": "d_" + (day - day.min()).dt.days.astype(str)},
    "clock times": lambda day: {"read": day + pd.to_timedelta(np.arange(len(day)) * 7919 % 80_000, "s")},
    "counter": lambda day: {"t": (day - day.min()).dt.days},
}


def is_by_time(times, X, y):
    validation, _ = validated(X, y)
    times = np.asarray(times)
    return all(times[train].max() < times[valid].min() for train, valid in validation.splits)


@pytest.mark.parametrize("writing", WRITINGS)
@pytest.mark.parametrize("share", [1, 0.25])
def test_a_shuffled_panel_is_validated_by_time_however_that_is_written(rng, writing, share):
    levels = {"store": list("abcde"), "item": [1, 2, 3], "day": pd.date_range("2023-11-01", periods=150)}
    X = pd.MultiIndex.from_product(levels.values(), names=levels).to_frame(index=False)
    X = X.sample(frac=share, random_state=0, ignore_index=True)
    day = X.pop("day")
    assert is_by_time(day, X.assign(**WRITINGS[writing](day)), rng.normal(size=len(X)))


@pytest.mark.parametrize(("series", "years"), [(1, 60), (30, 8)])
def test_a_year_alone_is_time(rng, series, years):
    country, year = np.divmod(rng.permutation(series * years), years)
    X = measurements(rng, len(year)).assign(country=[f"c{number}" for number in country], year=year + 1960)
    assert is_by_time(year, X, rng.normal(size=len(year)))


@pytest.mark.parametrize(
    ("name", "days", "is_forecast"), [("ordered", 900, True), ("dob", 900, False), ("since", 20_000, False)]
)
def test_a_sorted_log_is_a_forecast_and_a_sorted_list_is_not(rng, name, days, is_forecast):
    dates = pd.Timestamp("1960-01-01") + pd.to_timedelta(np.sort(rng.integers(days, size=800)), "D")
    validation, _ = validated(measurements(rng, 800).assign(**{name: dates}), rng.normal(size=800))
    assert validation.scheme.is_forecast == is_forecast


def test_a_year_among_other_facts_is_not_time(rng):
    X = answers(rng, 1500, 4, 5).assign(year=rng.integers(2000, 2020, 1500), month=rng.integers(1, 13, 1500))
    assert validated(X, rng.normal(size=1500))[0].scheme.is_random


def test_the_parts_of_a_time_can_be_named_beside_a_group(rng):
    X = pd.DataFrame({"a": rng.integers(3, size=600), "b": rng.integers(12, size=600), "g": rng.integers(9, size=600)})
    validation, _ = validated(X, rng.normal(size=600), time=["a", "b"], group="g")
    months = (12 * X.a + X.b).to_numpy()
    for train, valid in validation.splits:
        assert months[train].max() < months[valid].min()
        assert not set(X.g[train]) & set(X.g[valid])


def test_facts_that_are_common_alone_identify_a_patient_together(rng):
    facts = pd.DataFrame({name: rng.integers(20, 65, 120) for name in ("age", "height", "weight")})
    people, X, y = listed(rng, facts, rng.integers(2, size=120), 7)
    assert keeps_together(people, X.assign(pulse=rng.random(840), pressure=rng.random(840)), y)


@pytest.mark.parametrize("extra", ["some twice", "all twice", "some corrected", "two a day"])
def test_a_panel_with_extra_rows_is_still_a_panel(rng, extra):
    shop, day = np.divmod(np.arange(15 * 80), 80)
    y = rng.normal(size=1200)
    again = rng.permutation(1200)[: 110 if extra.startswith("some") else 1200]
    y = np.append(y, y[again] if extra.endswith("twice") else rng.normal(size=len(again)))
    order = rng.permutation(len(y))
    shop, day = (np.append(column, column[again])[order] for column in (shop, day))
    X = pd.DataFrame({"shop": [f"s{number}" for number in shop], "date": pd.to_datetime(day, unit="D")})
    assert is_by_time(day, X, y[order])


@pytest.mark.parametrize(("name", "values"), [("d", np.arange(30)), ("time", np.arange(5, 65, 5))])
def test_a_grid_of_ratings_or_of_settings_is_no_panel(rng, name, values):
    X = pd.MultiIndex.from_product([list("abcdefghijkl"), values], names=["s", name]).to_frame(index=False)
    assert not validated(X.sample(frac=1, random_state=0), rng.normal(size=len(X)))[0].scheme.is_forecast


@given(st.integers(1975, 2050), st.sampled_from(["%b-%y", "%B %y", "FY%Y", "%Y/%y"]), st.integers(2, 50))
def test_labels_of_periods_are_numbered_in_order(first_year, writing, count):
    periods = pd.date_range(str(first_year), periods=min(count, 18), freq="YS")
    if "%y" in writing and "%Y" not in writing:
        periods = pd.date_range(str(first_year), periods=count, freq="MS")
    numbers = number_periods([*periods.strftime(writing), ""])
    assert (np.diff(numbers[:-1]) > 0).all()
    assert np.isnan(numbers[-1])


@pytest.mark.parametrize("labels", [["marketing", "sales"], ["w1", "d2"], ["Mayor", "Junior"]])
def test_other_labels_are_no_periods(labels):
    assert number_periods(labels) is None

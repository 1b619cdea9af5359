import json
import pickle
import warnings

import numpy as np
import pandas as pd
import pytest

from tabatlas.core import progress
from tabatlas.core.display import showing_progress
from tabatlas.core.errors import DriftWarning
from tabatlas.model.drift import Reference
from tabatlas.tables.schema import Schema


def orders(rows, seed):
    rng = np.random.default_rng(seed)
    shop = rng.integers(0, 40, rows)
    return pd.DataFrame(
        {
            "shop": [f"s{number}" for number in shop],
            "rent": np.where(shop == 7, np.nan, 900.5 + 31 * shop),
            "channel": rng.choice(["web", "phone", "counter"], rows),
            "price": rng.lognormal(3, 0.8, rows),
            "kilograms": rng.normal(75, 13, rows),
            "fahrenheit": rng.normal(62, 12, rows),
            "change": rng.normal(0, 1, rows),
            "discount": np.where(rng.random(rows) < 0.8, 0, rng.uniform(1, 20, rows)),
            "rating": np.where(rng.random(rows) < 0.6, np.nan, rng.uniform(1, 5, rows)),
        }
    )


def fit(table, expected_new=(), kinds=None):
    schema = Schema.infer(table, kinds=kinds)
    return Reference.fit(schema, schema.read(table), expected_new)


def changes(reference, batch):
    return reference.changes(reference.schema.read(batch))


@pytest.fixture(scope="module")
def reference():
    return fit(orders(2000, 0))


@pytest.fixture
def batch():
    return orders(200, 1)


@pytest.mark.parametrize(
    ("column", "convert", "words"),
    [
        ("price", lambda x: x * 100, "100 times as large"),
        ("price", lambda x: x / 1000, "1,000 times as small"),
        ("price", lambda x: x * 31_000, "far larger"),
        ("change", lambda x: x * 100, "100 times as large"),
        ("discount", lambda x: x / 100, "100 times as small"),
        ("kilograms", lambda x: x * 2.2046, "pounds for kilograms"),
        ("fahrenheit", lambda x: (x - 32) / 1.8, "in Celsius"),
        ("price", lambda x: x * np.nan, "missing"),
        ("price", lambda x: x.where(x.index < 5), "missing"),
        ("rent", lambda x: x * np.nan, "missing"),
        ("channel", lambda x: None, "missing"),
        ("channel", lambda x: x.str[0], "not seen at fit"),
        ("channel", lambda x: "post", "such as 'post'"),
        ("shop", lambda x: "shop " + x, "not seen at fit"),
    ],
)
def test_a_changed_column_is_named_with_what_changed(reference, batch, column, convert, words):
    batch[column] = convert(batch[column])
    with pytest.warns(DriftWarning, match=f"'{column}' .*{words}") as caught:
        reference.warn(reference.schema.read(batch))
    assert [warning.message.column for warning in caught] == [column]


@pytest.mark.parametrize("rows", [20, 20_000])
def test_small_and_sampled_batches_are_judged_too(reference, rows):
    batch = orders(rows, 2).sort_values("price")
    assert not changes(reference, batch)
    assert list(changes(reference, batch.assign(price=batch.price * 100))) == ["price"]


@pytest.mark.parametrize("seed", [0, 1])
def test_slices_of_ordinary_rows_are_quiet(reference, seed):
    table = orders(2000, seed)
    slices = [rows for _, rows in table.groupby("shop")]
    slices += [table[start : start + 10] for start in range(0, 500, 10)]
    for column in table.select_dtypes("number"):
        slices += [table.nlargest(50, column), table.nsmallest(50, column)]
    slices.append(table[table.rating.isna()])
    assert [found for rows in slices if (found := changes(reference, rows))] == []


def test_a_few_rows_or_one_repeated_row_are_quiet(reference, batch):
    odd = batch.assign(price=batch.price * 1000, kilograms=np.nan, channel="post")
    assert not changes(reference, odd[:1])
    assert not changes(reference, odd[:9])
    assert not changes(reference, odd.iloc[[0] * 100])


def test_one_new_shop_is_quiet(reference, batch):
    assert not changes(reference, batch[:30].assign(shop="new", rent=50_000.5))


def test_levels_that_were_often_new_at_fit_may_be_new(batch):
    customers = np.random.default_rng(0).integers(0, 1500, 2000)
    reference = fit(orders(2000, 0).assign(customer=customers), kinds={"customer": "category"})
    assert not changes(reference, batch.assign(customer=np.arange(5000, 5200)))


def test_a_group_and_what_belongs_to_it_may_be_new(batch):
    table = orders(2000, 0).assign(manager=lambda t: "of " + t.shop)
    batch = batch.assign(shop="new " + batch.shop, manager="of new " + batch.shop)
    assert list(changes(fit(table), batch)) == ["shop", "manager"]
    assert not changes(fit(table, expected_new=["shop"]), batch)


@pytest.mark.parametrize("start", ["2022-08-01", "2021-03-01"])
def test_later_dates_and_their_parts_are_quiet(start):
    def days(first, last):
        date = pd.Series(pd.date_range(first, last)).repeat(5).reset_index(drop=True)
        parts = {"year": date.dt.year, "day": date.dt.day_of_year, "month": date.dt.strftime("%b of %y")}
        return pd.DataFrame({"date": date, **parts})

    reference = fit(days(start, "2022-12-31"), expected_new=["date"])
    assert not changes(reference, days("2023-01-01", "2023-01-30"))
    assert not changes(reference, days("2023-01-01", "2023-12-31"))


def test_the_state_is_plain_and_holds_no_single_value():
    table = orders(300, 0)
    reference = fit(table)
    state = json.loads(json.dumps(reference.state()))
    assert Reference.restore(state, reference.schema) == reference
    sizes = state["profiles"][list(table).index("price")]["sizes"]
    for figure in sizes["smallest"], sizes["largest"], *sizes["runs"]:
        assert not np.isclose(table.price, figure, rtol=1e-7).any()
    assert sizes["largest"] == pytest.approx(table.price.nlargest(5).mean())


def test_the_warning_keeps_its_column_between_processes():
    assert pickle.loads(pickle.dumps(DriftWarning("text", "price"))).column == "price"


def test_the_command_line_shows_one_plain_line_for_a_column(reference, batch, capsys):
    with pytest.warns(FutureWarning), showing_progress(), progress.summing():
        for factor in 100, 100, 1000:
            reference.warn(reference.schema.read(batch.assign(price=batch.price * factor)))
        warnings.warn("Other warnings pass.", FutureWarning, stacklevel=1)
    (line,) = capsys.readouterr().err.splitlines()
    assert line.startswith("Column 'price' seems to be 100 times as large")

import numpy as np
import pandas as pd
import pytest

from tabatlas.tables.schema import Schema

ROWS = 3000


def kind_of(values, y, name="c"):
    return Schema.infer(pd.DataFrame({name: values}), None if y is None else y[:, None]).columns[0].kind


def own_effects(values, rng):
    _, ranks = np.unique(values, return_inverse=True)
    return rng.normal(size=len(values))[ranks]


def partly_rounded(values, step, rng):
    return np.where(rng.random(len(values)) < 0.7, (values / step).round() * step, values.round())


AMOUNTS = {
    "a few loan sizes": lambda rng: rng.choice([1000, 2000, 2500, 5000, 7500, 10_000, 20_000, 35_000], ROWS),
    "prices": lambda rng: rng.integers(1, 30, ROWS) * 100 - 1,
    "salaries": lambda rng: (rng.lognormal(11, 0.3, ROWS) / 1000).round() * 1000,
    "mileage": lambda rng: partly_rounded(rng.gamma(4, 20_000, ROWS), 5000, rng),
    "garages": lambda rng: rng.normal(450, 60, ROWS).round() * (rng.random(ROWS) < 0.7),
    "bell": lambda rng: rng.normal(170, 10, ROWS).round(),
}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("amount", AMOUNTS)
def test_an_amount_with_popular_values_gets_no_levels_whatever_its_name(amount, seed):
    rng = np.random.default_rng(seed)
    values = AMOUNTS[amount](rng)
    noise = rng.normal(size=ROWS)
    with_bumps = values / values.std() + 0.3 * own_effects(values, rng) + noise
    for y in (None, noise, with_bumps):
        assert kind_of(values, y) == "number"


@pytest.mark.parametrize("name", ["price", "LoanAmount", "AMT_CREDIT", "saleprice", "rent_per_month", "deck_sqft"])
def test_the_name_of_an_amount_outweighs_the_target(name):
    rng = np.random.default_rng(0)
    values = rng.integers(200, 260, ROWS)
    assert kind_of(values, own_effects(values, rng), name) == "number"
    assert kind_of(rng.choice([250, 400], ROWS), None, name) == "number"


IDS = {
    "consecutive": lambda rng: rng.integers(1, 200, ROWS),
    "in tens": lambda rng: 10 * rng.integers(1, 40, ROWS),
    "scattered": lambda rng: rng.choice(rng.integers(1, 9999, 150), ROWS),
    "five digits": lambda rng: rng.choice(rng.integers(10_000, 99_999, 100), ROWS),
    "by popularity": lambda rng: rng.geometric(0.05, ROWS),
    "0 for none": lambda rng: rng.integers(1, 60, ROWS) * (rng.random(ROWS) < 0.6),
}


@pytest.mark.parametrize("name", ["c", "store", "price_zone", "cost_center", "sales_rep"])
@pytest.mark.parametrize("ids", IDS)
def test_ids_keep_their_levels(ids, name):
    rng = np.random.default_rng(0)
    values = IDS[ids](rng)
    assert kind_of(values, own_effects(values, rng) + rng.normal(size=ROWS), name) in ("category", "both")


def test_a_long_used_list_of_odd_amounts_with_their_own_effects_keeps_levels():
    rng = np.random.default_rng(0)
    odd = rng.choice(rng.integers(100, 20_000, 80), 20_000) * (rng.random(20_000) < 0.5)
    y = own_effects(odd, rng) + rng.normal(size=len(odd))
    assert kind_of(odd, y, "gain") == "both"
    assert kind_of(odd * 100, y, "gain") == kind_of(odd, odd / 5000, "gain") == "number"


def test_an_area_may_be_a_district():
    rng = np.random.default_rng(0)
    values = rng.integers(1, 78, ROWS)
    assert kind_of(values, own_effects(values, rng) + rng.normal(size=ROWS), "community_area") == "category"

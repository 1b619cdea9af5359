import numpy as np
import pandas as pd
import pytest

from tabatlas.cli.target import labelled_rows
from tabatlas.tables.outliers import find_outliers

ROWS = 600
TARGETS = {
    "narrow": lambda rng, rows: rng.normal(70, 4, rows),
    "skewed": lambda rng, rows: rng.lognormal(3, 0.6, rows).round(2),
    "whole": lambda rng, rows: rng.integers(18, 80, rows).astype(float),
}
TRUE_TARGETS = {
    "lognormal": lambda rng, rows: rng.lognormal(4, 1, rows),
    "very skewed": lambda rng, rows: rng.lognormal(4, 2.5, rows).round(),
    "pareto": lambda rng, rows: rng.pareto(1.2, rows) + 1,
    "mostly zeros": lambda rng, rows: (rng.random(rows) < 0.07) * rng.lognormal(7, 1.8, rows),
    "both tails": lambda rng, rows: rng.standard_t(3, rows),
    "top-coded": lambda rng, rows: np.minimum(rng.lognormal(8.5, 0.7, rows), 9999),
    "prices in nines": lambda rng, rows: rng.lognormal(5, 0.8, rows).round(-2) + 99,
    "price tiers": lambda rng, rows: rng.choice([4.99, 19.99, 49, 999], rows, p=[0.5, 0.3, 0.17, 0.03]),
    "few values": lambda rng, rows: rng.choice([1.0, 2, 3, 500], rows, p=[0.5, 0.3, 0.19, 0.01]),
    "signs": lambda rng, rows: rng.choice([-1.0, 0, 1], rows),
    "differences": lambda rng, rows: rng.normal(0, 2, rows).round(),
    "days late": lambda rng, rows: np.where(rng.random(rows) < 0.5, 0.0, rng.integers(-3, 20, rows)),
}


def plain_frame(rows):
    rng = np.random.default_rng(1)
    return pd.DataFrame({"size": rng.normal(50, 5, rows), "region": rng.choice(["north", "south", "west"], rows)})


def target(name, rows=ROWS):
    return TARGETS[name](np.random.default_rng(0), rows)


def rows_of(mask):
    return np.flatnonzero(mask).tolist()


@pytest.mark.parametrize("name", TARGETS)
@pytest.mark.parametrize("code", [-1, -99.99, -999, 9999, 99999])
@pytest.mark.parametrize("count", [1, 12, ROWS // 3])
def test_a_code_is_left_out_however_often_it_occurs(name, code, count):
    y = target(name)
    y[:count] = code
    found = find_outliers(y, plain_frame(ROWS))
    assert rows_of(found.left_out) == list(range(count))
    assert not found.wild.any()


def test_two_codes_and_a_slip_are_each_counted_and_named():
    y = target("narrow")
    y[:4], y[4:34], y[34] = -99.99, 9999, 71250
    found = find_outliers(y.astype(np.float32), plain_frame(ROWS))
    assert rows_of(found.coded) == list(range(34))
    assert rows_of(found.wild) == [34]
    expected = ["4 rows whose target is -99.99,", "30 rows whose target is 9999,", "1 row whose target (71250)"]
    for words, caution in zip(expected, found.cautions, strict=True):
        assert words in caution
        assert caution.endswith("keep_outliers=True (--keep-outliers).")
    assert "71250" not in " ".join(found.private_cautions)


def test_a_code_inside_a_long_tail_is_known_by_its_many_rows():
    y = np.random.default_rng(0).lognormal(7, 1.3, ROWS).round(2)
    assert y.max() > 9999
    y[:15] = 9999
    assert rows_of(find_outliers(y, plain_frame(ROWS)).left_out) == list(range(15))


@pytest.mark.parametrize("code", [-200, 5000])
@pytest.mark.parametrize("dtype", ["float32", "str"])
def test_any_far_extreme_that_two_other_columns_share_is_a_code(code, dtype):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({name: rng.uniform(-5, 15, ROWS).round(2) for name in ("y", "a", "b")})
    table.loc[:19, "y"] = code
    table.loc[10:40, ["a", "b"]] = code
    y = table.pop("y").to_numpy()
    assert rows_of(find_outliers(y, table.astype(dtype)).left_out) == list(range(20))
    assert not find_outliers(y, table[["a"]].astype(dtype)).cautions


@pytest.mark.parametrize(("shift", "bound"), [(1000, 0), (0, -10), (0, 20)])
def test_zero_or_a_near_bound_is_no_code_even_in_every_column(shift, bound):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({name: shift + rng.uniform(-5, 15, ROWS) for name in ("y", "a", "b")})
    table.loc[:49] = bound
    assert not find_outliers(table.pop("y").to_numpy(), table).cautions


@pytest.mark.parametrize("seed", range(10))
def test_the_top_of_a_heavy_tail_is_no_code_even_where_other_columns_copy_it(seed):
    claims = np.random.default_rng(seed).pareto(0.5, 300)
    assert not find_outliers(claims, pd.DataFrame({"billed": claims, "approved": claims})).cautions


def test_999_is_a_price_where_it_belongs_to_one_product():
    y = target("skewed")
    y[:20] = 999
    frame = plain_frame(ROWS)
    assert find_outliers(y, frame).left_out.sum() == 20
    frame["product"] = np.where(y == 999, "phone", "cable")
    assert not find_outliers(y, frame).cautions


@pytest.mark.parametrize(
    ("name", "factors"),
    [("narrow", [10]), ("narrow", [0.1]), ("narrow", [1000, 10, -1]), ("skewed", [1000]), ("whole", [100, 100])],
)
def test_slips_are_capped_and_nothing_else_changes(name, factors):
    y = target(name)
    count = len(factors)
    y[:count] *= factors
    found = find_outliers(y, plain_frame(ROWS))
    assert rows_of(found.wild) == list(range(count))
    assert not found.left_out.any()
    assert (found.capped[count:] == y[count:]).all()
    low, high = np.quantile(y[count:], [0.05, 0.95])
    assert ((low < found.capped[:count]) & (found.capped[:count] < high)).all()


@pytest.mark.parametrize("count", [1, 4])
@pytest.mark.parametrize("as_text", [False, True])
@pytest.mark.parametrize(("column", "value"), [("region", "capital"), ("size", 4000.0)])
def test_a_rare_group_that_a_column_explains_keeps_its_targets(count, as_text, column, value):
    y = target("narrow")
    y[:count] *= 200
    y[-1] *= 100
    frame = plain_frame(ROWS)
    frame.loc[: count - 1, column] = value
    assert rows_of(find_outliers(y, frame.astype(str) if as_text else frame).wild) == [ROWS - 1]


@pytest.mark.parametrize("name", TRUE_TARGETS)
def test_true_targets_are_left_alone(name):
    alarms = 0
    for rows in 8, 40, 300, 2000:
        frame = plain_frame(rows)
        for seed in range(25):
            y = TRUE_TARGETS[name](np.random.default_rng(seed), rows)
            alarms += bool(find_outliers(y, frame).cautions)
    assert alarms <= 1


def report(label, grand_total=True):
    """Sales of eight shops of unlike sizes, each followed by its subtotal. `is_total` marks the answer."""
    rng = np.random.default_rng(0)
    rows = []
    for shop in range(8):
        sales = rng.lognormal(3 + shop / 3, 0.5, 6 + shop).round(2)
        rows += [(f"shop {shop}", f"item {item}", amount, False) for item, amount in enumerate(sales)]
        rows.append((f"shop {shop}", label, sales.sum().round(2), True))
    if grand_total:
        rows.append((label, label, sum(row[2] for row in rows if row[3]), True))
    return pd.DataFrame(rows, columns=["shop", "item", "sales", "is_total"])


def assert_totals_are_found(table):
    found = find_outliers(table["sales"].to_numpy(), table[["shop", "item"]])
    assert rows_of(found.totals) == rows_of(table["is_total"])
    assert len(found.cautions) == 1


@pytest.mark.parametrize("label", ["Subtotal", "TOTAL:", "All items", None, "", "yhteensä"])
@pytest.mark.parametrize("grand_total", [False, True])
@pytest.mark.parametrize("step", [1, -1])
def test_subtotals_below_or_above_their_rows_are_left_out(label, grand_total, step):
    assert_totals_are_found(report(label, grand_total)[::step])


@pytest.mark.parametrize("label", ["Total", None])
def test_marked_subtotals_are_found_in_any_order(label):
    assert_totals_are_found(report(label).sample(frac=1, random_state=0))


def test_labelled_subtotals_of_only_some_groups_are_found():
    table = report("Total", grand_total=False)
    assert_totals_are_found(table[~(table["is_total"] & (table["shop"] < "shop 5"))])


@pytest.mark.parametrize("name", ["lognormal", "pareto", "mostly zeros"])
def test_a_rounded_total_needs_no_label_even_in_a_heavy_tail(name):
    y = TRUE_TARGETS[name](np.random.default_rng(0), ROWS)
    y[100] = 0
    y[100] = y.sum().round()
    assert rows_of(find_outliers(y, plain_frame(ROWS)).totals) == [100]


@pytest.mark.parametrize("summed_with_codes", [False, True])
def test_a_total_is_found_beside_codes(summed_with_codes):
    y = target("narrow")
    y[:10] = -999
    y[-1] = y[0 if summed_with_codes else 10 : -1].sum()
    found = find_outliers(y, plain_frame(ROWS))
    assert (rows_of(found.coded), rows_of(found.totals)) == (list(range(10)), [ROWS - 1])


def test_a_brand_named_total_is_no_total():
    y = target("skewed")
    frame = plain_frame(ROWS)
    frame.loc[y > np.quantile(y, 0.9), "region"] = "Total"
    assert not find_outliers(y, frame).cautions


@pytest.mark.parametrize("y", [[], [1.0], [np.nan] * 30, [5.0] * 30, [1.0, 2, 3], [1e308, -1e308, np.inf] * 10])
@pytest.mark.filterwarnings("error")
def test_degenerate_targets_have_no_outliers(y):
    found = find_outliers(np.array(y), plain_frame(len(y)))
    assert not found.cautions
    np.testing.assert_array_equal(found.capped, y)


@pytest.mark.parametrize(("missing", "rows"), [("auto", ROWS - 11), ("none", ROWS - 1), ("-999", ROWS - 11)])
def test_the_command_line_leaves_out_codes_and_never_caps(missing, rows, capsys):
    y = target("skewed")
    y[:10], y[10], y[11] = -999, 123456, np.nan
    cells = plain_frame(ROWS).assign(y=y).astype("str")
    X, kept = labelled_rows(cells, cells["y"], regression=True, missing=missing)
    assert len(X) == len(kept) == rows
    assert kept.max() == 123456
    assert ("--missing-target none" in capsys.readouterr().err) == (missing == "auto")


def test_the_command_line_can_leave_the_outliers_to_the_estimator():
    y = target("skewed")
    y[:10] = -999
    cells = plain_frame(ROWS).assign(y=y).astype("str")
    assert len(labelled_rows(cells, cells["y"], regression=True, keep_outliers=True)[1]) == ROWS


@pytest.mark.filterwarnings("error")
def test_columns_of_any_type_can_be_searched():
    y = target("narrow")
    y[0], y[1:20] = 70_000, 999
    counts = pd.array([None, *range(1, ROWS)], dtype="Int64")
    frame = pd.DataFrame(
        {
            "count": counts,
            "day": pd.to_datetime(counts, unit="D", utc=True),
            "flag": counts > 300,
            "group": pd.Categorical(counts % 3),
            "list": [[row % 3] for row in range(ROWS)],
            "empty": None,
        }
    )
    for columns in frame, frame[["count", "count"]], frame[[]]:
        found = find_outliers(y, columns)
        assert (rows_of(found.wild), rows_of(found.coded)) == ([0], list(range(1, 20)))

import json

import pandas as pd
import pyarrow as pa
import pytest

from tabatlas import AtlasError, read_table
from tabatlas.tables.frames import from_arrow
from tabatlas.tables.schema import Schema


def fitted(cells, name="c", **chosen):
    schema = Schema.infer(pd.DataFrame({name: cells}), kinds=chosen)
    return Schema.restore(json.loads(json.dumps(schema.state())))


def numbers(schema, cells):
    return schema.read(pd.DataFrame({"c": cells}))[0].numbers.tolist()


@pytest.mark.parametrize("chosen", [{}, {"c": "date"}])
@pytest.mark.parametrize(
    ("cell", "first_day"),
    [
        *[(cell, "2015-03-01") for cell in ("2015-03", "03/2015", "3-2015", "2015/03", "Mar 2015", "2015 Mar")],
        *[(cell, "2015-11-01") for cell in ("2015M11", "2015-November")],
        *[(cell, "2015-07-01") for cell in ("2015Q3", "Q3 2015", "2015-Q3", "q3/2015")],
        ("2015-W05", "2015-01-26"),
        ("2015W01", "2014-12-29"),
    ],
)
def test_a_period_is_the_date_on_which_it_starts(cell, first_day, chosen):
    schema = fitted([cell, cell.replace("2015", "2016"), None], **chosen)
    assert schema.columns[0].kind == "date"
    assert numbers(schema, [cell]) == [pd.Timestamp(first_day).timestamp()]


@pytest.mark.parametrize("frequency", ["Y", "Q", "M", "W", "D", "h"])
def test_pandas_periods_are_dates_and_may_come_back_as_text(frequency):
    periods = pd.period_range("2015-01-01", periods=30, freq=frequency)
    schema = fitted(periods)
    starts = [start.timestamp() for start in periods.start_time]
    assert schema.columns[0].kind == "date"
    assert numbers(schema, periods) == numbers(schema, periods.astype(str)) == starts


def test_periods_that_arrow_holds_as_integers_are_restored():
    metadata = {"ARROW:extension:name": "pandas.period", "ARROW:extension:metadata": '{"freq": "Q-DEC"}'}
    table = pa.table([[180, None]], schema=pa.schema([pa.field("c", pa.int64(), metadata=metadata)]))
    assert from_arrow(table)["c"].tolist() == [pd.Period("2015Q1"), pd.NaT]


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("c", ["Q1", "Q2", "Q3"]),
        ("c", [*map(str, range(2010, 2020))] * 3 + ["N.V."]),
        ("c", ["2015Q1", "2015Q7", "2015Q9"]),
        ("c", ["4410M03", "2015M04", "7730M11"]),
        ("c", [f"{number}/2020" for number in range(1, 19)]),
        ("product_code", ["2015M03", "2016M04", "2017M05"]),
    ],
)
def test_codes_that_resemble_periods_stay_codes(name, cells):
    assert fitted(cells * 5, name).columns[0].kind == "category"


def test_models_that_did_not_take_periods_for_dates_read_them_as_before(tmp_path):
    (tmp_path / "t.csv").write_text("c,x\n2015Q1,1\n2015Q2,2\n")
    as_levels = fitted(["2015Q1", "2015Q2"], c="category")
    assert as_levels.read(read_table(tmp_path / "t.csv"))[0].codes.tolist() == [1, 2]
    with pytest.raises(AtlasError, match="not a date"):
        numbers(fitted(["2015-01-01", "2015-04-01"]), ["2015Q1"])
    assert numbers(fitted([180, 181, 185]), pd.PeriodIndex(["2015Q2"], freq="Q")) == [181]
    assert numbers(fitted([2014, 2015, 2016]), pd.PeriodIndex(["2015"], freq="Y")) == [2015]

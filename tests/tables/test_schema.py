import datetime
import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tabatlas import AtlasError
from tabatlas.features.calendar import calendar_parts
from tabatlas.features.encoder import Encoder
from tabatlas.features.ngrams import fit_ngrams, ngram_features
from tabatlas.tables.formats import Conventions, Format
from tabatlas.tables.schema import Schema


def kinds(frame, y=None, **chosen):
    table = Schema.infer(pd.DataFrame(frame), None if y is None else y[:, None], chosen).table()
    return dict(zip(table.column, table.kind, strict=True))


def replay(fit, later, **chosen):
    return Schema.infer(pd.DataFrame({"c": fit}), kinds=chosen).read(pd.DataFrame({"c": later}))[0]


@pytest.mark.parametrize("seed", range(8))
def test_an_integer_id_is_a_category_and_an_ordered_integer_keeps_its_order(seed):
    rng = np.random.default_rng(seed)
    a, b, c, d = rng.integers(1, 61, size=(4, 4000))
    y = rng.normal(size=61)[a] + b / 20 + c / 12 + rng.normal(size=61)[c] + rng.normal(size=4000)
    assert kinds({"a": a, "b": b, "c": c, "d": d}, y) == {"a": "category", "b": "number", "c": "both", "d": "both"}
    assert kinds({"a": 1000 + 7 * a, "b": 1960 + a}, y) == {"a": "category", "b": "both"}
    assert kinds({"store_id": b}, y) == {"store_id": "both"}
    assert kinds({"storeId": d, "a": a}) == {"storeId": "category", "a": "both"}


def test_each_kind_is_recognised():
    rng, rows = np.random.default_rng(0), range(100)
    frame = {
        "No": rows,
        "line": range(1, 101),
        "customer": [f"{7000 + i}-AB" for i in rows],
        "note": [f"called back about order {i} twice" for i in rows],
        "amount": [f"{value:.2f} kg" for value in rng.random(100)],
        "stamp": [20240101 + i % 28 for i in rows],
        "clock": [f"{i % 24:02}.00.00" for i in rows],
        "zip": [f"{i % 9:05}" for i in rows],
        "year": range(1920, 2020),
        "same": 3.0,
        "flag": [True, False] * 50,
    }
    expected = "ignore ignore ignore text number date date category number ignore category"
    assert list(kinds(frame).values()) == expected.split()
    assert (
        kinds(frame, line="number", amount="ignore", year="category").items()
        >= {"line": "number", "amount": "ignore", "year": "category"}.items()
    )


def test_labels_match_across_case_padding_and_spellings_of_yes():
    assert replay(["Red", "red", "Blue", "?"], [" RED", "blue", "N/A", None, "green"]).codes.tolist() == [2, 1, 3, 3, 0]
    assert replay(["Yes", "No"], [True, False]).codes.tolist() == replay([1, 0], ["y", "N"]).codes.tolist() == [2, 1]
    assert len(set(replay(["aB3x", "Ab3X"], ["aB3x", "Ab3X"]).codes)) == 2


def test_a_date_order_is_fixed_at_fit_and_real_ambiguity_is_named():
    february = pd.Timestamp("2024-02-01").timestamp()
    assert replay(["13/01/2024", "01/01/2024"], ["01/02/2024"]).numbers == [february]
    assert replay(["01/13/2024", "01/01/2024"], ["02/01/2024"]).numbers == [february]
    assert replay(["01/02/2024", "03/04/2024"], ["01/02/2024"], c="date:dmy").numbers == [february]
    for fit in ["01/02/2024", "03/04/2024"], ["2024-01-01", "2024-01-02"]:
        with pytest.raises(AtlasError, match="'01/02/2024' could have the day or the month first"):
            replay(fit, ["01/02/2024"])


def test_cells_that_are_not_numbers_are_counted_or_refused(notes):
    numbers = [str(i / 7) for i in range(99)]
    assert "1 cells hold something else" in Schema.infer(pd.DataFrame({"c": [*numbers, "oops"]})).columns[0].reason
    assert np.isnan(replay([*numbers, "oops"], ["oops"]).numbers[0])
    assert "count as missing" in notes[-1]
    with pytest.raises(AtlasError, match="'oops' in row 2, which is not a number"):
        replay(numbers, ["1", "oops"])
    with pytest.raises(AtlasError, match="was in 'kg' at fit and is now in 'lb'"):
        replay(["1.5 kg", "2 kg"], ["3 lb"])
    assert replay([0.125, 0.25, 0.5], ["25%"]).numbers == replay(["12.5%", "50%"], ["0.25"]).numbers == [0.25]
    for fit, later in ([12.5, 25, 50], ["25%"]), (["12.5%", "50%"], ["25"]):
        with pytest.raises(AtlasError, match="percent signs"):
            replay(fit, later)


@given(
    st.lists(st.integers(-(10**11), 10**11), min_size=1, max_size=6),
    st.sampled_from(["", ",", " ", "'"]),
    st.sampled_from(["{}", "${}", "{} €", "{} kg"]),
    st.booleans(),
)
def test_numbers_read_back_from_any_spelling(cents, gap, frame, comma):
    texts = [frame.format(f"{cent / 100:,.2f}".replace(",", gap)) for cent in cents]
    texts = [text.translate(str.maketrans(",.", ".,")) for text in texts] if comma else texts
    assert Format("number", "," if comma else ".").read(pd.Series(texts), Conventions()).tolist() == [
        cent / 100 for cent in cents
    ]


SPELLINGS = "%Y-%m-%dT%H:%M:%S+02:00", "%d.%m.%Y %H:%M:%S", "%d/%m/%Y %I:%M:%S %p", "%A, %B %d, %Y %H:%M:%S"


@given(st.lists(st.datetimes(datetime.datetime(1000, 1, 1)), min_size=1, max_size=5), st.sampled_from(SPELLINGS))
def test_dates_read_back_with_the_right_calendar_parts(moments, spelling):
    seconds = Format("date", order="dmy").read(
        pd.Series([moment.strftime(spelling) for moment in moments]), Conventions()
    )
    parts = calendar_parts(seconds)
    found = zip(*(parts[name] for name in ("weekday", "month", "day", "hour", "minute")), strict=True)
    assert list(found) == [(m.weekday(), m.month - 1, m.day - 1, m.hour, m.minute) for m in moments]


anything = st.one_of(
    st.none(), st.integers(-(2**70), 2**70), st.floats(), st.text(max_size=5), st.booleans(), st.dates()
)


@given(st.lists(anything, min_size=2, max_size=30) | st.lists(st.floats(), min_size=2, max_size=30))
def test_any_column_encodes_alike_at_fit_alone_and_after_saving(values):
    frame = pd.DataFrame({"c": pd.Series(values, dtype=object)})
    schema = Schema.infer(frame)
    encoder, rows = Encoder.fit(schema, schema.read(frame), len(frame), forecasting=False)
    assert Schema.restore(json.loads(json.dumps(schema.state()))) == schema
    assert not np.isinf(rows.numbers).any()
    assert rows.codes.all()
    np.testing.assert_array_equal(encoder(frame[-1:]).numbers, rows.numbers[-1:])
    np.testing.assert_array_equal(encoder(frame[-1:]).codes, rows.codes[-1:])


@given(st.lists(st.text(max_size=12), min_size=1, max_size=6))
def test_a_texts_vector_does_not_depend_on_its_neighbours(texts):
    table = fit_ngrams([*texts, "police officer", "office clerk"], 4).astype(np.float32)
    np.testing.assert_allclose(
        ngram_features(texts, table), np.vstack([ngram_features([text], table) for text in texts]), atol=1e-6
    )

import csv
import gzip
import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import Workbook

from tabatlas import AtlasError, read_table
from tabatlas.tables.files import read_cells

CLEAN = """day,shop,town,sales,open
2024-01-31,007,Köln,1234.5,true
2024-02-01,012,São Paulo,-0.25,false
2024-02-02,100,,,true
"""
EXPECTED = pd.DataFrame(
    {
        "day": pd.to_datetime(["2024-01-31", "2024-02-01", "2024-02-02"]),
        "shop": ["007", "012", "100"],
        "town": ["Köln", "São Paulo", None],
        "sales": [1234.5, -0.25, np.nan],
        "open": [True, False, True],
    }
)


def with_dates(*spellings):
    text = CLEAN
    for old, new in zip(("2024-01-31", "2024-02-01", "2024-02-02"), spellings, strict=True):
        text = text.replace(old, new)
    return text


VARIANTS = {
    "clean": CLEAN,
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace("1234.5", "1.234,5").replace("0.25", "0,25"),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "spaces after commas": CLEAN.replace(",", ", "),
    "currency": CLEAN.replace("1234.5", '"$1,234.50"').replace("-0.25", "($0.25)"),
    "full-width digits": CLEAN.replace("1234", "\uff11\uff12\uff13\uff14"),
    "units": CLEAN.replace("1234.5", "1234.5 kg").replace("0.25", "0.25kg"),
    "some rows with a trailing comma": CLEAN.replace("false\n", "false,\n"),
    "trailing minus": CLEAN.replace("-0.25", "0.25-"),
    "percent": CLEAN.replace("1234.5", "123450%").replace("-0.25", "-25 %"),
    "missing words": CLEAN.replace(",,,", ",N/A,NULL,"),
    "upper case": CLEAN.replace("true", "TRUE").replace("false", "False"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "no last newline": CLEAN.rstrip(),
    "title": "Sales, by shop\n\n" + CLEAN,
    "padded title": "Sales,,,,\nExported,2024-03-01,,,\n,,,,\n" + CLEAN,
    "excel's hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "empty rows": "\n" + CLEAN.replace("\n2024-02", "\n\n,,,,\n  \n2024-02") + ",,,,\n\n",
    "empty last columns": CLEAN.replace("\n", ",,\n"),
    "trailing commas below the header": CLEAN.replace("e\n", "e,\n"),
    "day first": with_dates("31/01/2024", "01/02/2024", "02/02/2024"),
    "month first": with_dates("1/31/24", "2/1/24", "2/2/24"),
    "month names": with_dates("31-Jan-2024", '"February 1, 2024"', "Fri 2 Feb 2024"),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "windows-1252": CLEAN.encode("cp1252"),
}


@pytest.fixture
def saved(tmp_path):
    def save(content, name="table.csv"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return save


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_file_as_people_save_it_reads_as_the_clean_one(saved, variant):
    pd.testing.assert_frame_equal(read_table(saved(VARIANTS[variant])), EXPECTED)


def test_every_format_gives_the_same_table(saved, tmp_path):
    EXPECTED.to_parquet(tmp_path / "t.parquet")
    EXPECTED.to_json(tmp_path / "t.jsonl", orient="records", lines=True, date_format="iso")
    EXPECTED.to_excel(tmp_path / "t.XLSX", index=False, startrow=2, startcol=1, engine="openpyxl")
    saved(gzip.compress(CLEAN.encode()), "t.csv.gz")
    for name in "t.parquet", "t.jsonl", "t.XLSX", "t.csv.gz":
        pd.testing.assert_frame_equal(read_table(tmp_path / name), EXPECTED)


def test_a_workbook_with_several_tables_asks_which(tmp_path):
    book = Workbook()
    book.active.append(["Only a note"])
    for name, value in ("north", 1), ("south", 2):
        sheet = book.create_sheet(name)
        sheet.append(["a", "b"])
        sheet.append([value, "x"])
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(AtlasError, match=r"--sheet .* 'north', 'south'"):
        read_table(tmp_path / "t.xlsx")
    assert read_table(tmp_path / "t.xlsx", sheet="south").a.tolist() == [2]


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        ("a,b,c\n1,2,3\n4,5\n6,7,8\n", "t.csv", "Line 3 has 2 cells .* before column 'c'.* --pad-rows"),
        ("a,b\n1,2\n3,4,5\n6,7\n", "t.csv", "Line 3 has 3 cells where 2 are expected"),
        ("a,b\n" + "1,2\n" * 500 + "3", "t.csv", "Line 502 has 1 cells"),
        ('a,b\n1,x\n2,"y\n3,z\n', "t.csv", "never closes"),
        ("39,State,77\n50,Self,83\n38,Private,21\n", "t.data", "--no-header"),
        ("a,b\nx,1\ny,2\nTotal,3\n", "t.csv", "looks like a sum"),
        ("a,b\nkg,m\n1,2\n3,4\n", "t.csv", "units or a second header"),
        ("a,b,c\n,$,-\nx,1,2\ny,3,4\n", "t.csv", "units or a second header"),
        ("a,b\n1,2\n3", "t.csv", "cut short.* --pad-rows"),
        (gzip.compress(b"a,b\n1,2\n" * 99, mtime=0)[:-12], "t.csv.gz", "Truncated"),
        ("", "t.csv", "it is empty"),
        (b"\0\1\2\3" * 50, "t.csv", "not a text file"),
        ("a,b\n1,2\n", "t.parquet", "Cannot read"),
        ("a,b\n1,2\n", "t.xlsx", "Cannot read"),
        ('{"a": 1}\n{"a": \n', "t.jsonl", "Line 2 is not one JSON object"),
    ],
)
def test_a_broken_file_gets_a_message_with_the_cause(saved, content, name, message):
    with pytest.raises(AtlasError, match=message):
        read_table(saved(content, name))


def test_files_without_a_header_or_with_odd_ones(saved):
    assert read_table(saved("39, a\n50, b\n"), header=False).to_dict("list") == {
        "column_1": [39, 50],
        "column_2": ["a", "b"],
    }
    assert read_table(saved("town,2023,2024\nBonn,5,6\nKiel,7,9\n")).columns.tolist() == ["town", "2023", "2024"]
    assert read_table(saved(",a,a,a_2\n0,1,2,3\n")).columns.tolist() == ["column_1", "a", "a_3", "a_2"]
    assert read_table(saved("town\nNew York\nBonn\n")).town.tolist() == ["New York", "Bonn"]
    assert read_table(saved("a    long name\n1    2.5\n10   3\n")).to_dict("list") == {
        "a": [1, 10],
        "long name": [2.5, 3],
    }


def test_the_options_that_settle_a_file(saved, notes):
    assert read_table(saved("a:b\n1,5:x\n2,5:y\n"), separator=":").to_dict("list") == {"a": [1.5, 2.5], "b": ["x", "y"]}
    assert read_table(saved("Sales\n\na,b,c\n1,x,p\n2,y\n3,z,q\n"), pad_rows=True).c.isna().tolist() == [
        False,
        True,
        False,
    ]
    assert notes == ["Skipped 1 line above the table, from 'Sales'.", "Filled 1 short row with empty cells."]


def test_what_could_be_read_two_ways_stays_text_until_it_is_settled(saved, notes):
    path = saved("day;n\n01/02/2024;1,234\n03/04/2024;5,678\n")
    assert read_table(path).iloc[0].tolist() == ["01/02/2024", "1,234"]
    assert "--day-first" in notes[0]
    assert "--decimal" in notes[1]
    assert read_table(path, day_first=True, decimal=",").iloc[0].tolist() == [pd.Timestamp("2024-02-01"), 1.234]
    assert read_table(path, day_first=False, decimal=".").iloc[0].tolist() == [pd.Timestamp("2024-01-02"), 1234]


def test_long_ids_and_country_codes_lose_nothing(saved):
    table = read_table(saved(f"id,longer,land\n{2**53 + 1},{10**25 + 1},NA\n,{10**25 + 2},DE\n"))
    assert table.iloc[0].tolist() == [2**53 + 1, str(10**25 + 1), "NA"]


cells = st.text('ab,;"\n|é1 ', min_size=1, max_size=6).map(lambda text: f"x{text}y")


@given(rows=st.lists(st.tuples(cells, cells, cells), min_size=2, max_size=8), separator=st.sampled_from(",;\t|"))
def test_any_text_survives_any_separator(tmp_path_factory, rows, separator):
    text, path = io.StringIO(), tmp_path_factory.getbasetemp() / "property.csv"
    csv.writer(text, delimiter=separator).writerows([("p", "q", "r"), *rows])
    path.write_bytes(text.getvalue().encode())
    assert list(read_cells(path).itertuples(index=False, name=None)) == rows


@given(content=st.text('a1,;"\n\r\t .-/', max_size=40))
def test_no_text_crashes_the_reader(tmp_path_factory, content):
    path = tmp_path_factory.getbasetemp() / "noise.csv"
    path.write_bytes(content.encode())
    try:
        assert len(read_table(path)) <= len(content.splitlines())
    except AtlasError as error:
        assert str(error).startswith("Cannot read")

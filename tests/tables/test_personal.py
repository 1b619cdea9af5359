import json

import numpy as np
import pandas as pd
import pytest

from tabatlas.features.encoder import Encoder
from tabatlas.tables.schema import Schema

GIVEN = ["Anna", "José", "Priya", "Tom", "Oluwaseun", "Marit", "Wei", "Zbigniew"]
FAMILY = ["O'Brien", "Müller", "Quist", "van der Berg", "Tanaka"]
PEOPLE = [f"{given} {family}" for given in GIVEN for family in FAMILY]
RARE_PEOPLE = [f"{a}ru {b}vik" for a in ("Ka", "Lo", "Mi", "Ne", "Su") for b in ("Tor", "Hal", "Brei", "Sand")]


def numbered(template):
    return [template.format(number) for number in range(10, 50)]


def pairs(firsts, seconds):
    return [f"{first} {second}" for first in firsts.split() for second in seconds.split()]


PERSONAL = [
    ("c", numbered("user.{}@example.org")),
    ("login_id", numbered("Some One <one{}@example.co.uk>")),
    ("E-Mail", ["boss@localhost", "clerk@localhost"]),
    ("c", numbered("(202) 555-01{}")),
    ("c", numbered("202.555.01{} x12")),
    ("c", numbered("+44 20 7946 00{}")),
    ("c", numbered("+4420794600{}")),
    ("c", numbered("06 39 98 00 {}")),
    ("tel", numbered("555-01{}")),
    ("customer_phone_number", list(range(2025550110, 2025550150))),
    ("Mobile No.", [float(number) for number in range(7700900110, 7700900150)]),
    ("phone2", numbered("077009001{}")),
    ("contact", numbered("user{}@example.org")[:20] + numbered("202-555-01{}")[:20]),
    ("c", numbered("{} North Mill Road, Springfield")),
    ("c", numbered("Lindenstraße {}")),
    ("c", numbered("{} rue des Lilas")),
    ("address_line_1", numbered("Flat {}, Rose Cottage")),
    ("c", PEOPLE),
    ("name", PEOPLE),
    ("Name", [f"{family}, Mrs. {given}" for given in GIVEN for family in FAMILY]),
    ("store_manager", [person.upper() for person in PEOPLE[:3]]),
    ("assigned_to", PEOPLE),
    ("firstName", GIVEN),
    ("surname", FAMILY),
    ("patient_name", RARE_PEOPLE),
    ("full_name", RARE_PEOPLE),
    ("driver", RARE_PEOPLE),
]


@pytest.mark.parametrize("dtype", [None, "category", object])
@pytest.mark.parametrize("repeats", [1, 12])
@pytest.mark.parametrize(("name", "cells"), PERSONAL)
def test_personal_details_get_no_levels_and_are_not_stored(name, cells, repeats, dtype):
    frame = pd.DataFrame({name: pd.Series([*cells * repeats, None], dtype=dtype)})
    schema = Schema.infer(frame)
    assert schema.columns[0].kind in ("text", "ignore")
    stored = json.dumps(schema.state(), ensure_ascii=False)
    assert not any(str(cell).removesuffix(".0") in stored for cell in cells)


NOT_PERSONAL = [
    ("name", pairs("Oak Steel Glass Rose", "Table Chair Lamp Shelf Desk")),
    ("name", ["New York", "San Jose", "St Louis", "Los Angeles", "Salt Lake City", "Boston", "Port Arthur", "Leeds"]),
    ("shop_name", pairs("Anna's Tom's Miller", "Bakery Books Shoes")),
    ("brand", PEOPLE),
    ("c", pairs("Senior Junior Chief", "Baker Analyst Engineer Nurse")),
    ("customer_name", pairs("Apex Delta Miller Nova", "Ltd Inc GmbH Holdings")),
    ("owner", pairs("First Second Third", "Owner")),
    ("customer", numbered("C-00{}")),
    ("customer_number", numbered("202-555-01{}")),
    ("part_no", numbered("202-555-01{}")),
    ("customer_id", list(range(2025550110, 2025550150))),
    ("product", numbered("{} TB Hard Drive")),
    ("drive", ["2 Wheel Drive", "4 Wheel Drive"]),
    ("phone", ["yes", "no"]),
    ("phone", numbered("Model {} Pro")),
    ("contact", ["cellular", "telephone", "other"]),
    ("email_domain", ["example.org", "example.com", "example.net"]),
    ("street", ["Paved", "Gravel"]),
    ("icon", numbered("logo{}@2x.png")),
]


@pytest.mark.parametrize(("name", "cells"), NOT_PERSONAL)
def test_other_labels_keep_their_levels(name, cells):
    (column,) = Schema.infer(pd.DataFrame({name: cells * 12})).columns
    assert column.levels.count == len(cells)


@pytest.mark.parametrize("name", ["phone_price", "mobile_data_bytes", "last_contact"])
def test_long_numbers_about_phones_stay_numbers(name):
    values = np.random.default_rng(0).lognormal(18, 1, 100).round()
    assert Schema.infer(pd.DataFrame({name: values})).columns[0].kind == "number"


def test_a_chosen_kind_overrules_and_the_reason_says_why_otherwise():
    frame = pd.DataFrame({"email": numbered("user{}@example.org") * 3})
    assert "e-mail addresses, which are personal" in Schema.infer(frame).columns[0].reason
    assert Schema.infer(frame, kinds={"email": "category"}).columns[0].levels.count == 40


def test_phone_numbers_encode_alike_as_integers_floats_and_text():
    frame = pd.DataFrame({"phone": list(range(2025550110, 2025550150)) * 3})
    schema = Schema.infer(frame)
    encoder, rows = Encoder.fit(schema, schema.read(frame), len(frame), forecasting=False)
    assert {field.role for field in encoder.fields.numbers} == {"ngram"}
    for dtype in (float, str):
        np.testing.assert_array_equal(encoder(frame.astype(dtype)).numbers, rows.numbers)

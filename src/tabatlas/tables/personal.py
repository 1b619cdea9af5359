"""Recognises columns of personal details: e-mail addresses, phone numbers, street addresses and people's names.

Some shapes of cell leave no doubt. Others count only where the column's name points to the same kind of detail.
"""

import re
from collections.abc import Callable, Hashable

import numpy as np
import pandas as pd

from tabatlas import defaults
from tabatlas.tables.cells import NO_VALUE, Cells
from tabatlas.tables.common_names import GIVEN_NAMES, SURNAMES
from tabatlas.tables.formats import Format
from tabatlas.tables.names import head_of, is_named_like_an_id, without_accents, word_set, words_in

_EMAIL = re.compile(r"[\w.%+'-]@(?:[\w-]+\.)+(?!(?:png|jpe?g|gif|svg|webp)\b)[a-z]{2,}\b", re.IGNORECASE)

_EXTENSION = r"(?: ?(?:x|ext\.?) ?\d+)?"
_SURE_PHONE = re.compile(
    r"(?:\+\d(?:[-. ()]{0,2}\d){9,14}"  # +44 20 7946 0000
    r"|(?:(?:00)?1[-. ])?(?:\(\d{3}\) ?|\d{3}[-. ])\d{3}[-. ]\d{4}"  # (202) 555-0100
    r"|\(?0\d{1,4}\)?[ /](?: ?\d){6,9}"  # 020 7946 0000
    rf"){_EXTENSION}"
)
_POSSIBLE_PHONE = re.compile(rf"(?:tel:? ?)?[+(]{{0,2}}\d(?:[-./ ()]{{0,3}}\d){{6,14}}{_EXTENSION}", re.IGNORECASE)
_PHONE_NAME = re.compile(
    r"(?:\w*phone|ph|tel|telefono?|mob|mobile?|cell|fax|msisdn|whatsapp|landline|handy|caller|callee)"
    r"(?:number|nummer|num|no|nr)?"
)

_STREET_TYPES = (
    "street|st|road|rd|avenue|ave|lane|ln|drive|dr|boulevard|blvd|way|court|ct|place|pl|terrace|close|crescent|"
    "square|highway|hwy|parkway|pkwy|circle|trail|gardens|grove|row|mews"
)
_STREET_TYPES_FIRST = "rue|avenue|boulevard|chemin|calle|avenida|rua|via|viale|piazza|ulica"
_STREET_ENDINGS = "stra(?:ss|ß)e|str|weg|platz|gasse|allee|straat|laan|gatan|vej"
_SURE_ADDRESS = re.compile(
    rf"(?:^|, )\d{{1,6}}[a-z]?,? (?:[\w.'-]+ ){{1,4}}(?:{_STREET_TYPES})\b"  # 12 High Street
    rf"|^\d{{1,4}}[a-z]?,? (?:{_STREET_TYPES_FIRST}) \w"  # 12 rue Neuve
    rf"|^(?:{_STREET_TYPES_FIRST}) \D{{3,40}} \d{{1,4}}\b"  # Via Nuova 12
    rf"|^\D{{3,40}}(?:{_STREET_ENDINGS})\.? \d{{1,4}}[a-z]?\b"  # Hauptstraße 12
    r"|^p\.? ?o\.? box \d",
    re.IGNORECASE,
)
_POSSIBLE_ADDRESS = re.compile(r"(?=.*\d)(?=.*[^\W\d]{2}).* ")
_ADDRESS_WORDS = word_set("address addr street residence adresse anschrift strasse straße direccion endereco indirizzo")

_NAME_SHAPE = re.compile(r"[^\W\d_]+(?:[-'\u2019.,()\" ]{1,3}[^\W\d_]+){0,9}[.)]?")
_TITLES = word_set("mr mrs ms miss dr prof herr frau mme")
_PART_OF_NAME = re.compile(
    r"(?:first|last|given|family|middle|maiden|sur|fore|nick|vor|nach|\bf|\bl) ?name$|\b(?:prenom|apellidos?|cognome)$"
)
_ROLES = word_set(
    "person people customer client patient employee staff worker member user student pupil teacher instructor tutor "
    "doctor physician surgeon nurse manager supervisor owner host guest tenant landlord author driver passenger agent "
    "rep representative salesperson contact applicant candidate borrower holder cardholder policyholder buyer "
    "recipient sender donor player coach assignee reviewer officer spouse parent father mother guardian kin by"
)
_THINGS = word_set(
    "shop store branch outlet site product item article part model sku brand make company business firm vendor "
    "supplier manufacturer publisher employer bank hotel restaurant winery school university hospital team city town "
    "county state country region district neighbourhood neighborhood station airport job title position occupation "
    "department category type order invoice account serial"
)
_BUSINESS_WORDS = word_set(
    "inc ltd llc llp plc gmbh ag corp corporation co group holdings industries systems services solutions partners "
    "sons and trading logistics foods market mart cafe bakery pharmacy motors"
)
_GENERIC_WORDS = word_set(
    "name names nm nom nombre nome number no num nr # line office evening alt other secondary personal private"
)
"""These are passed over in a column's name, as they do not say what it is about."""
_NOT_IN_NAMES = _BUSINESS_WORDS | _THINGS | _ROLES
_LONGEST_CELL = 200
"""Only this many characters of a cell are examined."""


def personal_details(column: pd.Series, found: Format) -> str:
    """Say which personal details a column holds, such as "phone numbers", or return "" if it holds none."""
    if found.type == "number":
        return "phone numbers" if _are_phones_read_as_numbers(column) else ""
    if found.type != "words":
        return ""
    cells = _sample(column)
    if not cells:
        return ""
    if _are_emails(column.name, cells):
        return "e-mail addresses"
    if _are_phones(column.name, cells):
        return "phone numbers"
    if _are_addresses(column.name, cells):
        return "street addresses"
    if _are_people(column.name, cells):
        return "people's names"
    return ""


def _sample(column: pd.Series) -> list[str]:
    """Return some of the column's different cells, from all over it."""
    filled = column.dropna()
    rows = filled.iloc[:: max(1, len(filled) // defaults.PERSONAL_SAMPLE_ROWS)]
    cells = [text for text in Cells.of(rows).texts if text.lower() not in NO_VALUE]
    step = max(1, len(cells) // defaults.SCHEMA_LABEL_SAMPLE)
    return [cell[:_LONGEST_CELL] for cell in cells[::step]]


def _share(has_shape: Callable[[str], object], cells: list[str]) -> float:
    return float(np.mean([bool(has_shape(cell)) for cell in cells]))


def _subject(name: Hashable) -> str:
    """Return what a column is about: "shop" for "shop name", and "phone" for "home phone number"."""
    return head_of([word for word in words_in(name) if word.rstrip("0123456789") not in _GENERIC_WORDS])


def _shape_decides(name: Hashable, has_shape: Callable[[str], object], cells: list[str]) -> bool:
    """Tell whether the cells show a detail by their shape alone, and the column's name says nothing against it."""
    if len(cells) < defaults.PERSONAL_MIN_CELLS_WITHOUT_NAME or _subject(name) in _THINGS:
        return False
    return _share(has_shape, cells) >= defaults.PERSONAL_MIN_SHARE


def _are_emails(name: Hashable, cells: list[str]) -> bool:
    if any(word in str(name).lower() for word in ("mail", "contact")):
        return _share(lambda cell: "@" in cell, cells) >= defaults.PERSONAL_MIN_SHARE_WITH_NAME
    return _share(lambda cell: "@" in cell and _EMAIL.search(cell), cells) >= defaults.PERSONAL_MIN_SHARE


def _is_named_like_a_phone(name: Hashable) -> bool:
    subject = _subject(name)
    if subject == "contact":
        return "last" not in words_in(name)  # The last contact is a time.
    return bool(_PHONE_NAME.fullmatch(subject))


def _are_phones(name: Hashable, cells: list[str]) -> bool:
    if _is_named_like_a_phone(name):
        return _share(_POSSIBLE_PHONE.match, cells) >= defaults.PERSONAL_MIN_SHARE
    numbers_people = _subject(name) in _ROLES and words_in(name)[-1] in ("number", "no", "nr")
    if numbers_people or is_named_like_an_id(name):
        return False
    return _shape_decides(name, _SURE_PHONE.fullmatch, cells)


def _are_phones_read_as_numbers(column: pd.Series) -> bool:
    """Plain digits need the column's name to show that they are phone numbers, unless they start with a plus."""
    if not _is_named_like_a_phone(column.name) and not _starts_with_plus(column):
        return False
    cells = _sample(column)
    if not cells or any("." in cell for cell in cells):
        return False
    return _are_phones(column.name, cells)


def _starts_with_plus(column: pd.Series) -> bool:
    return column.dtype.kind == "O" and any(str(cell).startswith("+") for cell in column.dropna().head())


def _are_addresses(name: Hashable, cells: list[str]) -> bool:
    subject = _subject(name)
    if subject in _ADDRESS_WORDS or subject.endswith(("address", "addressline")):
        return _share(_POSSIBLE_ADDRESS.match, cells) >= defaults.PERSONAL_MIN_SHARE
    return _shape_decides(name, _SURE_ADDRESS.search, cells)


def _are_people(name: Hashable, cells: list[str]) -> bool:
    """The less the column's name says, the more of the cells must be names that are known to be common."""
    words = words_in(name)
    subject = _subject(name).removesuffix("name")
    if _PART_OF_NAME.search(" ".join(words)) and _THINGS.isdisjoint(words):
        return _share(_NAME_SHAPE.fullmatch, cells) >= defaults.PERSONAL_MIN_SHARE
    if subject in _ROLES or subject == "full":
        return _are_people_in_a_role(words, cells)
    if words and not subject:
        return _share(_is_common_name, cells) >= defaults.PERSONAL_MIN_SHARE_WITH_NAME
    return _shape_decides(name, _is_common_full_name, cells)


def _are_people_in_a_role(words: list[str], cells: list[str]) -> bool:
    """Judge a column such as "customer" or "driver name". The first could also hold firms, or kinds of customer."""
    if _share(_is_common_name, cells) >= defaults.PERSONAL_MIN_SHARE_WITH_NAME:
        return True
    if words[-1].endswith("name"):
        return _share(_parts_of_name, cells) >= 1 - defaults.PERSONAL_MIN_SHARE
    if len(cells) < defaults.PERSONAL_MIN_UNCOMMON_NAMES:
        return False
    return _share(lambda cell: len(_parts_of_name(cell)) > 1, cells) >= 1 - defaults.PERSONAL_MIN_SHARE


def _parts_of_name(cell: str) -> list[str]:
    """Return the words of a cell that could be a person's name, and otherwise none."""
    if not _NAME_SHAPE.fullmatch(cell):
        return []
    parts = re.findall(r"\w+", without_accents(cell).lower())
    is_possessive = re.search(r"['\u2019]s\b", cell.lower())
    if is_possessive or not _NOT_IN_NAMES.isdisjoint(parts):
        return []
    return parts


def _is_common_name(cell: str) -> bool:
    parts = _parts_of_name(cell)
    if len(parts) == 1:
        return parts[0] in GIVEN_NAMES or parts[0] in SURNAMES
    return _is_common_full_name(cell)


def _is_common_full_name(cell: str) -> bool:
    """Tell whether a cell starts with a title or a common given name, or ends in a common surname."""
    surname, comma, given = cell.partition(",")
    if comma:
        cell = f"{given.strip()} {surname.strip()}"
    parts = _parts_of_name(cell)
    if len(parts) < 2:
        return False
    return parts[0] in _TITLES or parts[0] in GIVEN_NAMES or parts[-1] in SURNAMES

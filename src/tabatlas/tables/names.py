"""What a column's name says about its values. Most rules look at the *head* of the name, which is its last noun."""

import re
import unicodedata
from collections.abc import Hashable


def word_set(text: str) -> frozenset[str]:
    """Make a set of the words in a text, which is shorter to write than a set of strings."""
    return frozenset(text.split())


_ID_WORDS = word_set("id uuid guid key code zip zipcode postcode postalcode plz sku ean isbn")
_ROW_NUMBER_NAMES = re.compile(r"(unnamed( \d+)?|index|idx|row|row ?(number|no|num|id)|(s|sr|serial) no|no|nr|#)?")
_NUMBERING_WORDS = word_set("number no num nr nbr #")
_RECORD_WORDS = word_set(
    "record rec row line entry case obs observation sample serial seq sequence counter ref reference ticket invoice "
    "order receipt transaction respondent participant subject"
)
_TIME_WORDS = word_set(
    "t time timestamp ts datetime date day week wk month quarter qtr year yr season period step timestep tick epoch "
    "cycle hour minute second jahr monat woche datum zeit annee mois jour semaine ano mes dia semana fecha anno"
)
_DURATION_WORDS = word_set("days weeks months quarters years periods steps hours minutes seconds elapsed")
_UNIT_WORDS = word_set("usd eur gbp chf dollars euros cents sf sqft sqfoot sqm m2 ft2 acres km miles kg lbs kwh amt")
_AMOUNT_WORDS = word_set(
    "price cost amount amnt salary wage income revenue turnover profit gain loss balance budget rent fee fare "
    "payment premium charge spend debt savings deposit bonus mileage odometer distance footage frontage weight "
    "height width length depth preis betrag gehalt prix montant salaire precio salario"
)
_MEASURE_WORDS = word_set(
    "area size value total sales pay loan limit tax rate volume quantity qty count population age duration score rank "
    "temperature temp pressure speed dose altitude elevation frequency wavelength angle voltage power"
)
"""These may name a quantity, but less surely: an area can be a district, and a loan can be a loan's number."""
_LABEL_WORDS = word_set(
    "store shop branch product item customer account flight route type class category group band zone region "
    "district postal department dept centre center model user patient employee manager agent rep vendor supplier "
    "seller brand movie school station site warehouse machine device city county state country"
)
_QUALIFIERS = word_set(
    "paid due owed requested approved net gross min max avg mean median annual monthly daily home work primary"
)
_PREPOSITIONS = word_set("per in of at since")
_MIN_JOINED_WORD_LENGTH = 5
"""A word of this length is also found at the end of a longer one, as in "saleprice"."""


def words_in(name: Hashable) -> list[str]:
    """Split a name into lower-case words without accents, so that "storeId" and "Store_ID" give "store" and "id"."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", without_accents(str(name)))
    return re.findall(r"[^\W_]+|#", spaced.lower())


def without_accents(text: str) -> str:
    if text.isascii():
        return text
    return "".join(part for part in unicodedata.normalize("NFKD", text) if not unicodedata.combining(part))


def head_of(words: list[str]) -> str:
    """Return the word that says what a column is: "price" in "unit price 2", "price paid" and "price per night"."""
    if words[1:2] == ["of"] and words[0] in _NUMBERING_WORDS:
        return "count"
    head = ""
    for word in words:
        if word in _PREPOSITIONS and head:
            break
        stem = word.rstrip("0123456789")
        if stem and stem not in _QUALIFIERS:
            head = stem
    return head


def is_named_like_an_id(name: Hashable) -> bool:
    words = words_in(name)
    if not words:
        return False
    return words[-1] in _ID_WORDS or words[0] == "id"


def is_named_like_a_row_number(name: Hashable) -> bool:
    return bool(_ROW_NUMBER_NAMES.fullmatch(" ".join(words_in(name))))


def is_named_like_a_record(name: Hashable) -> bool:
    """Tell whether the name could be that of a numbering. A file's first column is "column_1" if it has no name."""
    words = words_in(name)
    return words == ["column", "1"] or head_of(words) in _RECORD_WORDS | _NUMBERING_WORDS


def is_named_like_time(name: Hashable) -> bool:
    """Tell whether the name is that of a time, such as "week", "fiscal year", "day no" or "days since launch"."""
    words = [word for word in words_in(name) if word not in {"id", "key", "code", "index", "idx", *_NUMBERING_WORDS}]
    return head_of(words) in _TIME_WORDS | _DURATION_WORDS


def is_named_like_a_label(name: Hashable) -> bool:
    """Tell whether the name is that of something whose numbers only name it, as a shop's or a month's do."""
    return head_of(words_in(name)) in _LABEL_WORDS | _NUMBERING_WORDS | _TIME_WORDS


def is_named_like_an_amount(name: Hashable) -> bool:
    """Tell whether the name leaves no doubt that the values are money or a measurement."""
    if is_named_like_an_id(name) or is_named_like_a_label(name):
        return False
    words = words_in(name)
    return not _UNIT_WORDS.isdisjoint(words) or _ends_in(head_of(words), _AMOUNT_WORDS)


def is_named_like_a_quantity(name: Hashable) -> bool:
    """Tell whether the name suggests a quantity, surely or not."""
    if is_named_like_an_id(name):
        return False
    return is_named_like_an_amount(name) or _ends_in(head_of(words_in(name)), _MEASURE_WORDS | _DURATION_WORDS)


def _ends_in(word: str, endings: frozenset[str]) -> bool:
    if word in endings or word.removesuffix("s") in endings:
        return True
    long_endings = tuple(ending for ending in endings if len(ending) >= _MIN_JOINED_WORD_LENGTH)
    return word.endswith(long_endings) and not word.endswith("account")

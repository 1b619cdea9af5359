"""The terms under which pretrained weights may be used."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Licence:
    """`commercial` is None where the terms are unknown. `duty` is what a distributor must do."""

    name: str
    link: str
    commercial: bool | None
    duty: str = ""


def restrictions(licences: Mapping[str, Licence]) -> list[str]:
    """What someone who is handed a model must know before using it, from the licences of its parts."""
    bans = []
    duties = []
    for part, terms in licences.items():
        source = f"the {terms.name} ({terms.link})"
        if terms.commercial is False:
            bans.append(f"Not for commercial use: this model contains {part}, whose weights are under {source}.")
        elif terms.commercial and terms.duty:
            duties.append(f"This model contains {part}, under {source}. {terms.duty}")
    return bans + duties

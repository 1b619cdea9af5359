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
    return [
        f"Not for commercial use: this model contains {part}, whose weights are under the {terms.name} ({terms.link})."
        for part, terms in licences.items()
        if terms.commercial is False
    ] + [
        f"This model contains {part}, under the {terms.name} ({terms.link}). {terms.duty}"
        for part, terms in licences.items()
        if terms.commercial and terms.duty
    ]

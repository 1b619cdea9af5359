"""Errors and warnings that are the user's to fix. Each message names the cause and the remedy."""

from collections.abc import Hashable, Iterable
from difflib import get_close_matches


class AtlasError(ValueError):
    """A mistake in the input or the options. The command line prints it as one line."""


class TableError(AtlasError):
    """A table cannot be read, or does not match the model."""


class ModelFileError(AtlasError):
    """A model file or checkpoint cannot be opened."""


class DriftWarning(UserWarning):
    """The rows to predict are plainly unlike the training rows in one `column`. They are predicted all the same."""

    def __init__(self, message: str, column: Hashable = None) -> None:
        super().__init__(message)
        self.column = column


def suggest(wrong: object, choices: Iterable[object], most: int = 12) -> str:
    """The closest of `choices` as a question, or else a short list of them."""
    names = {str(choice).casefold(): choice for choice in choices}
    if close := get_close_matches(str(wrong).casefold(), names, n=1):
        return f"Did you mean {names[close[0]]!r}?"
    shown = ", ".join(repr(name) for name in list(names.values())[:most])
    if len(names) > most:
        shown += ", ..."
    return f"Choose from {shown}."

"""What a user can say about a file that the file itself does not show."""

from dataclasses import dataclass

from tabatlas.core.errors import TableError

_NAMED_SEPARATORS = {"tab": "\t", "\\t": "\t", "space": " "}
_FORBIDDEN_SEPARATORS = '"\r\n\0'


@dataclass(frozen=True)
class FileOptions:
    """The options for reading a file, which `read_table` describes. None leaves a choice to the reader."""

    header: bool | None = None
    sheet: str | None = None
    decimal: str | None = None
    day_first: bool | None = None
    separator: str | None = None
    pad_rows: bool = False

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise TableError(f"The decimal mark must be '.' or ',', not {self.decimal!r}.")
        if self.separator is not None:
            # A frozen dataclass can set its own field only in this way.
            object.__setattr__(self, "separator", _separator_character(self.separator))


def _separator_character(given: str) -> str:
    separator = _NAMED_SEPARATORS.get(given, given)
    if len(separator) != 1 or not separator.isascii() or separator in _FORBIDDEN_SEPARATORS:
        raise TableError(f"The separator must be one ASCII character, 'tab' or 'space', not {given!r}.")
    return separator

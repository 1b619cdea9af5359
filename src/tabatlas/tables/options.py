"""What a user can say about a file that the file does not show."""

from dataclasses import dataclass

from tabatlas.core.errors import TableError

_NAMED_SEPARATORS = {"tab": "\t", "\\t": "\t", "space": " "}


@dataclass(frozen=True)
class FileOptions:
    """See `read_table`."""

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
            separator = _NAMED_SEPARATORS.get(self.separator, self.separator)
            if len(separator) != 1 or not separator.isascii() or separator in '"\r\n\0':
                raise TableError(
                    f"The separator must be one ASCII character, 'tab' or 'space', not {self.separator!r}."
                )
            object.__setattr__(self, "separator", separator)

"""Reads a text file, which may be compressed, as blocks of whole lines."""

import io
from collections.abc import Generator
from pathlib import Path

import charset_normalizer
import pyarrow as pa

from tabatlas.core import limits
from tabatlas.core.errors import TableError

BLOCK_CHARACTERS = 16_000_000
"""About how much text is read in one block."""

_SCAN_BYTES = 1 << 22
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_ACCEPT_ANY_TEXT = 1.1
"""charset-normalizer rejects text whose "chaos", from 0 to 1, reaches its threshold. Tables can look chaotic."""


def find_encoding(path: Path) -> str:
    """Find a file's encoding from its first stretch that is not plain ASCII."""
    sample = _first_non_ascii_block(path)
    best = charset_normalizer.from_bytes(sample, cp_isolation=_ENCODINGS, threshold=_ACCEPT_ANY_TEXT).best()
    if best is None:
        raise TableError("It is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8.")
    if best.encoding == "utf_8":
        return "utf_8_sig"  # This also drops a byte order mark, if there is one.
    return best.encoding


def _first_non_ascii_block(path: Path) -> bytes:
    """Return that block, or no bytes. The rest is read too, to refuse a file that decompresses to too much."""
    file_bytes = path.stat().st_size
    unpacked_bytes = 0
    sample = b""
    with _open(path) as stream:
        while block := stream.read(_SCAN_BYTES):
            unpacked_bytes += len(block)
            limits.check_unpacked(unpacked_bytes, file_bytes)
            if sample or block.isascii():
                continue
            sample = block
            could_be_utf_16 = b"\0" in block
            if not could_be_utf_16:
                sample += stream.readline(_SCAN_BYTES)  # The block may have ended within a UTF-8 character.
    return sample


def text_blocks(path: Path, encoding: str) -> Generator[str, None, None]:
    """Yield the file's text in blocks that each end where a line does."""
    with io.TextIOWrapper(_open(path), encoding, newline="") as stream:
        try:
            while block := stream.read(BLOCK_CHARACTERS):
                rest_of_line = stream.readline(limits.LINE_CHARACTERS)
                if len(rest_of_line) == limits.LINE_CHARACTERS:
                    raise TableError(
                        f"It has a line of over {limits.LINE_CHARACTERS:,} characters, which is the limit. "
                        "Check that it is a table, with one row on each line."
                    )
                yield block + rest_of_line
        except UnicodeError as error:
            raise TableError("It starts in one text encoding and goes on in another. Save it as UTF-8.") from error


def count_lines(text: str) -> int:
    """Count the line endings. Files from old Macs have only carriage returns."""
    return text.count("\n") or text.count("\r")


def _open(path: Path) -> io.BufferedReader:
    return io.BufferedReader(pa.input_stream(str(path)))  # Arrow decompresses .gz, .bz2 and .zst files.
